//! Agent Network's CommHub: a node's link to one, and sending through one to a node elsewhere.

mod client;
mod ledger;
mod link;
mod row;
mod send;

use goal_sched::Setup;
use goal_store::{Config, Node, Settings};

pub use self::client::{Hub, HubError, check_url};
pub use self::link::serve;
pub use self::send::Errand;

const DEFAULT_URL: &str = "http://127.0.0.1:9200";
const URL_VARIABLE: &str = "COMMHUB_URL";
const TOKEN_VARIABLE: &str = "COMMHUB_TOKEN";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn is_same(url: &str, other: &str) -> bool {
    check_url(url).is_ok_and(|url| check_url(other).is_ok_and(|other| other.origin() == url.origin()))
}

/// `COMMHUB_TOKEN` is for the hub that `COMMHUB_URL` names, else for the user's own, and else for any.
fn exported_token(url: &str, users_hub: Option<&str>) -> Option<String> {
    variable(TOKEN_VARIABLE)
        .filter(|_| variable(URL_VARIABLE).as_deref().or(users_hub).is_none_or(|its| is_same(its, url)))
}

/// The token that some settings hold or name.
fn token(settings: &Settings, config: &Config) -> Result<Option<String>, HubError> {
    let named = |name: &String| {
        variable(name)
            .or(config.dot_env(name).map(Into::into))
            .or(settings.token.clone())
            .ok_or(HubError::Unset(name.clone()))
    };
    Ok(settings
        .token_env
        .as_ref()
        .map(named)
        .transpose()?
        .or(settings.token.clone())
        .filter(|token| !token.trim().is_empty()))
}

/// A node's name on its hub.
pub fn alias<'a>(setup: &'a Setup, node: &'a Node) -> &'a str {
    ["node_name", "name", "alias"]
        .into_iter()
        .find_map(|key| setup.own.get(key)?.as_str())
        .unwrap_or(&node.name)
}

impl Hub {
    /// Whether a node's own settings name a hub or hold a token. The user's alone link no node.
    pub fn is_set_for(setup: &Setup) -> bool {
        ["hub", "token", "token_env"].iter().any(|key| setup.own.get(key).is_some())
    }

    /// The hub that a node joins. A token of the user's counts only for the hub that it was set beside.
    pub fn of_node(setup: &Setup) -> Result<Hub, HubError> {
        let settings = &setup.settings;
        let url = settings.hub.clone().or(variable(URL_VARIABLE)).unwrap_or(DEFAULT_URL.into());
        let token = token(settings, &setup.config)?.or(exported_token(&url, setup.users_hub.as_deref()));
        Hub::new(&url, &token.ok_or(HubError::NoToken)?, settings.network_id.clone())
    }

    /// The hub that a person sends through: the one that the settings or `COMMHUB_URL` name, if any.
    /// `node_hub` outranks both.
    pub fn of_user(settings: &Settings, node_hub: Option<&str>) -> Result<Option<Hub>, HubError> {
        let exported = variable(URL_VARIABLE);
        let Some(url) = node_hub
            .or(exported.as_deref())
            .or(settings.hub.as_deref())
            .or(settings.token.as_ref().map(|_| DEFAULT_URL))
        else {
            return Ok(None);
        };
        let stored = token(settings, &Config::default())?
            .filter(|_| is_same(settings.hub.as_deref().unwrap_or(DEFAULT_URL), url));
        let token = exported_token(url, settings.hub.as_deref()).or(stored).ok_or(HubError::NoToken)?;
        Hub::new(url, &token, settings.network_id.clone()).map(Some)
    }
}

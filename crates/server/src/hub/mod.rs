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
const TOKEN_VARIABLE: &str = "COMMHUB_TOKEN";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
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
        let (url, exported) = (settings.hub.clone(), variable("COMMHUB_URL"));
        let is_for_it = exported.is_none() || url.is_none() || exported == url;
        let token = token(settings, &setup.config)?
            .or(variable(TOKEN_VARIABLE).filter(|_| is_for_it))
            .ok_or(HubError::NoToken)?;
        Hub::new(&url.or(exported).unwrap_or(DEFAULT_URL.into()), &token, settings.network_id.clone())
    }

    /// The hub that a person sends through: the one that the settings or `COMMHUB_URL` name, if any.
    /// `node_hub` outranks both.
    pub fn of_user(settings: &Settings, node_hub: Option<&str>) -> Result<Option<Hub>, HubError> {
        let exported = variable("COMMHUB_URL");
        let Some(url) = node_hub
            .or(exported.as_deref())
            .or(settings.hub.as_deref())
            .or(settings.token.as_ref().map(|_| DEFAULT_URL))
        else {
            return Ok(None);
        };
        let is_it = |other: &str| other.trim().trim_end_matches('/') == url.trim().trim_end_matches('/');
        let stored = token(settings, &Config::default())?
            .filter(|_| is_it(settings.hub.as_deref().unwrap_or(DEFAULT_URL)));
        let token = variable(TOKEN_VARIABLE)
            .filter(|_| exported.as_deref().is_none_or(is_it))
            .or(stored)
            .ok_or(HubError::NoToken)?;
        Hub::new(url, &token, settings.network_id.clone()).map(Some)
    }
}

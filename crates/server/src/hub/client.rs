//! Requests to a hub.

use std::time::Duration;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use goal_core::Timestamp;
use goal_core::text::{Secrets, one_line};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, DATE, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde_json::{Value, json};
use sse_stream::SseStream;

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// The hub sends a comment every 30 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(75);
/// A full inbox, or one connection's events.
const MOST_BYTES: usize = 16 * 1024 * 1024;

/// Why a hub did not do what was asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HubError {
    /// Its URL cannot be used.
    #[error("the hub's URL must start with http:// or https://, and hold no login or query")]
    Url,
    /// There is no token for it.
    #[error("there is no usable token for the hub")]
    NoToken,
    /// The variable that should hold its token is not set.
    #[error("the hub's token is to be in {0}, which is not set")]
    Unset(String),
    /// It does not take the token.
    #[error("the hub does not accept the token")]
    Unauthorized,
    /// It cannot be reached, or gave no proper answer. Asking again may help.
    #[error("the hub gave no answer: {0}")]
    Unreachable(String),
    /// It said no, with this code, and perhaps with the status that a task has already.
    #[error("the hub refused: {0}")]
    Refused(String, Option<String>),
    /// The node is not there, or did not answer.
    #[error("{0}")]
    Node(String),
}

/// A hub, and the one client that has its token.
#[derive(Clone)]
pub struct Hub {
    url: Url,
    client: Client,
    secrets: Secrets,
    pub(super) network: Option<String>,
}

/// What a hub answered, and its own time then.
pub(super) struct Answer {
    pub(super) body: Value,
    pub(super) at: Option<Timestamp>,
}

/// Reads a hub's URL.
pub fn check_url(url: &str) -> Result<Url, HubError> {
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    Url::parse(url.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url))
        .ok_or(HubError::Url)
}

impl Hub {
    pub(super) fn new(url: &str, token: &str, network: Option<String>) -> Result<Hub, HubError> {
        let url = check_url(url)?;
        let mut bearer =
            HeaderValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| HubError::NoToken)?;
        bearer.set_sensitive(true);
        let builder =
            goal_judge::client_for(&url).default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]));
        let client = builder.connect_timeout(ANSWER_WITHIN).read_timeout(LONGEST_SILENCE).build();
        let client = client.map_err(|error| HubError::Unreachable(error.to_string()))?;
        Ok(Hub { url, client, secrets: Secrets::new([token.into()]), network })
    }

    /// Its scheme, host and port.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn at(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().into_iter().for_each(|mut segments| _ = segments.pop_if_empty().extend(path));
        url
    }

    /// A hub's words, which could repeat the token.
    pub(super) fn quoted(&self, words: &str) -> String {
        one_line(&self.secrets.hide(words), 200)
    }

    fn unreachable(&self, error: &(dyn std::error::Error + 'static)) -> HubError {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        HubError::Unreachable(self.quoted(&cause.to_string()))
    }

    async fn respond(&self, request: RequestBuilder) -> Result<Response, HubError> {
        let response = request.send().await.map_err(|error| self.unreachable(&error.without_url()))?;
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(HubError::Unauthorized),
            status if status.is_server_error() || status.is_redirection() => {
                Err(HubError::Unreachable(format!("HTTP {status}")))
            }
            _ => Ok(response),
        }
    }

    /// The JSON values of a response, which is one, or a stream of events.
    fn values(&self, response: Response) -> impl Stream<Item = Result<Value, HubError>> + Unpin + use<> {
        let is_stream = response
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let (hub, status, mut left) = (self.clone(), response.status(), MOST_BYTES);
        let bytes = response.bytes_stream().map(move |bytes| {
            let bytes = bytes.map_err(|error| hub.unreachable(&error.without_url()))?;
            left = left
                .checked_sub(bytes.len())
                .ok_or(HubError::Unreachable("its answer is too long".into()))?;
            Ok::<_, HubError>(bytes)
        });
        let texts = match is_stream {
            true => {
                let events = SseStream::from_bytes_stream(bytes)
                    .map_err(|_| HubError::Unreachable("its event stream broke off".into()));
                events.try_filter_map(async |event| Ok(event.data.map(String::into_bytes))).boxed()
            }
            false => stream::once(bytes.map_ok(Vec::from).try_concat()).boxed(),
        };
        texts.map(move |text| {
            serde_json::from_slice(&text?)
                .map_err(|_| HubError::Unreachable(format!("HTTP {status}, and no JSON")))
        })
    }

    async fn ask(&self, request: RequestBuilder) -> Result<Answer, HubError> {
        let response = self.respond(request.timeout(ANSWER_WITHIN)).await?;
        let date = response
            .headers()
            .get(DATE)
            .and_then(|date| chrono::DateTime::parse_from_rfc2822(date.to_str().ok()?).ok());
        let body = self
            .values(response)
            .next()
            .await
            .ok_or(HubError::Unreachable("its answer is empty".into()))??;
        Ok(Answer { body, at: date.map(|date| date.to_utc()) })
    }

    pub(super) fn refusal(&self, body: &Value) -> HubError {
        HubError::Refused(
            self.quoted(body["error"].as_str().unwrap_or("no reason given")),
            body["task_status"].as_str().map(Into::into),
        )
    }

    /// Calls one of the hub's tools. Arguments that are null are left out, as it demands.
    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Result<Answer, HubError> {
        let params = json!({ "name": tool, "arguments": without_nulls(arguments) });
        let request =
            self.client.post(self.at(&["mcp"])).header(ACCEPT, "application/json, text/event-stream");
        let Answer { body, at } = self
            .ask(
                request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })),
            )
            .await?;
        let text =
            body["result"]["content"][0]["text"].as_str().filter(|_| body["result"]["isError"] != true);
        let payload = text.and_then(|text| serde_json::from_str::<Value>(text).ok());
        match payload
            .ok_or_else(|| HubError::Unreachable(format!("{tool} gave {}", self.quoted(&body.to_string()))))?
        {
            body if body["ok"] == false => Err(self.refusal(&body)),
            body => Ok(Answer { body, at }),
        }
    }

    pub(super) async fn get(&self, path: &str, query: &[(&str, Option<&str>)]) -> Result<Value, HubError> {
        let body = self.ask(self.client.get(self.at(&["api", path])).query(query)).await?.body;
        if body["ok"] == false { Err(self.refusal(&body)) } else { Ok(body) }
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Result<Value, HubError> {
        Ok(self.ask(self.client.post(self.at(&["api", path])).json(&without_nulls(body))).await?.body)
    }

    pub(super) async fn events(
        &self,
        alias: &str,
    ) -> Result<impl Stream<Item = Result<Value, HubError>> + Unpin + use<>, HubError> {
        let response = self
            .respond(self.client.get(self.at(&["events", alias])).header(ACCEPT, "text/event-stream"))
            .await?;
        match response.status() {
            StatusCode::OK => Ok(self.values(response)),
            status => Err(HubError::Unreachable(format!("HTTP {status} for its event stream"))),
        }
    }
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

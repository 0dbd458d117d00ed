//! Judges behind OpenAI's chat-completions API or Anthropic's Messages API.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use goal_core::{Failure, FailureClass, JudgeProvider, JudgeSetup, Timestamp, Usage, text, time};
use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Response, Url};
use serde_json::{Value, json};

use crate::{Call, Model, Stop};

const MOST_RESPONSE_BYTES: usize = 1024 * 1024;
/// Room for a reasoning model to think before its short answer.
const MOST_OUTPUT_TOKENS: u32 = 4096;

/// A [`Model`] that is reached over HTTP.
#[derive(Debug)]
pub struct HttpModel {
    anthropic: bool,
    endpoint: Url,
    model: String,
    headers: HeaderMap,
    takes_schema: bool,
    /// Made at the first request, since loading certificates takes time and memory.
    client: Option<Client>,
}

/// Why a judge cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HttpSetupError {
    /// The URL is not a plain `http` or `https` one.
    #[error("the judge's URL {0}")]
    Url(&'static str),
    /// The variable that should hold the key does not.
    #[error("the judge needs a key, but {0} is not set or is not a valid key")]
    NoKey(String),
    /// Nothing answers there.
    #[error("cannot reach the judge at {url}: {cause}")]
    Unreachable {
        /// The server.
        url: String,
        /// What the system said.
        cause: String,
    },
}

impl HttpModel {
    /// The variables that hold the keys for the providers' own URLs.
    pub const KEY_VARIABLES: [&str; 2] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];

    /// A provider's own key goes to its own URL only. Any other URL gets the key that `key_env` names,
    /// or none. `variable` reads the environment.
    pub fn new(
        setup: &JudgeSetup,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, HttpSetupError> {
        let anthropic = setup.provider == JudgeProvider::Anthropic;
        let (own_url, own_key, small_model, path) = match anthropic {
            true => ("https://api.anthropic.com", Self::KEY_VARIABLES[1], "claude-haiku-5-5", "/v1/messages"),
            false => ("https://api.openai.com/v1", Self::KEY_VARIABLES[0], "gpt-6-luna", "/chat/completions"),
        };
        let mut endpoint = Url::parse(setup.url.as_deref().unwrap_or(own_url).trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or(HttpSetupError::Url("must start with http:// or https://"))?;
        if !endpoint.username().is_empty() || endpoint.password().is_some() {
            return Err(HttpSetupError::Url("must not hold a login; name a key variable with judge.key_env"));
        }
        let base = endpoint.path().trim_end_matches('/').trim_end_matches(path);
        endpoint.set_path(&format!("{}{path}", if anthropic { base.trim_end_matches("/v1") } else { base }));

        let mut headers = HeaderMap::new();
        let is_own = Url::parse(own_url).is_ok_and(|own| own.origin() == endpoint.origin());
        if let Some(name) = setup.key_env.as_deref().or(is_own.then_some(own_key)) {
            let key = variable(name).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
            let value = key.and_then(|key| {
                HeaderValue::try_from(if anthropic { key } else { format!("Bearer {key}") }).ok()
            });
            let mut value = value.ok_or_else(|| HttpSetupError::NoKey(name.into()))?;
            value.set_sensitive(true);
            headers.insert(if anthropic { "x-api-key" } else { "authorization" }, value);
        }
        if anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let model = setup.model.clone().unwrap_or_else(|| small_model.into());
        Ok(HttpModel { anthropic, endpoint, model, headers, takes_schema: true, client: None })
    }

    /// Whether the server is on this machine, where an answer costs no money.
    pub fn is_local(&self) -> bool {
        is_loopback(&self.endpoint)
    }

    /// Sees whether the server takes connections, without asking it anything.
    pub async fn reach(&self) -> Result<(), HttpSetupError> {
        let proxies = ["https_proxy", "http_proxy", "all_proxy"];
        let is_proxy = |name: &std::ffi::OsStr| proxies.iter().any(|proxy| name.eq_ignore_ascii_case(proxy));
        if !self.is_local() && std::env::vars_os().any(|(name, _)| is_proxy(&name)) {
            return Ok(());
        }
        let (host, port) =
            (self.endpoint.host_str().unwrap_or_default(), self.endpoint.port_or_known_default());
        let connect = tokio::net::TcpStream::connect(format!("{host}:{}", port.unwrap_or(80)));
        let connected = tokio::time::timeout(Duration::from_secs(10), connect)
            .await
            .unwrap_or_else(|late| Err(late.into()));
        connected
            .map(drop)
            .map_err(|cause| HttpSetupError::Unreachable { url: self.server(), cause: cause.to_string() })
    }

    fn server(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }

    fn body(&self, prompt: &str, schema: Option<&Value>) -> Value {
        let mut body = json!({ "model": self.model, "messages": [{ "role": "user", "content": prompt }] });
        let is_openai_itself = self.endpoint.host_str() == Some("api.openai.com");
        // OpenAI's reasoning models refuse the older name, and most other servers know only that one.
        body[if is_openai_itself { "max_completion_tokens" } else { "max_tokens" }] =
            MOST_OUTPUT_TOKENS.into();
        match schema {
            Some(schema) if self.anthropic => {
                body["output_config"] = json!({ "format": { "type": "json_schema", "schema": schema } });
            }
            Some(schema) => {
                let format = json!({ "name": "verdict", "strict": true, "schema": schema });
                body["response_format"] = json!({ "type": "json_schema", "json_schema": format });
            }
            None => {}
        }
        body
    }

    async fn post(&mut self, body: &Value) -> Result<Response, reqwest::Error> {
        if self.client.is_none() {
            self.client = Some(client_for(&self.endpoint).build()?);
        }
        let client = self.client.get_or_insert_default();
        client.post(self.endpoint.clone()).headers(self.headers.clone()).json(body).send().await
    }

    async fn exchange(
        &mut self,
        prompt: &str,
        schema: Option<&Value>,
        call: &Call<'_>,
    ) -> Result<String, Failure> {
        let server = self.server();
        let outage = |error: reqwest::Error| {
            let error = error.without_url();
            let causes =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            Failure::new(FailureClass::Outage, format!("cannot reach the judge at {server}: {cause}"))
        };
        let schema = schema.filter(|_| self.takes_schema);
        let mut response = self.post(&self.body(prompt, schema)).await.map_err(outage)?;
        if schema.is_some() && matches!(response.status().as_u16(), 400 | 422) {
            self.takes_schema = false;
            response = self.post(&self.body(prompt, None)).await.map_err(outage)?;
        }

        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(outage)? {
            bytes.extend(chunk);
            if bytes.len() > MOST_RESPONSE_BYTES {
                return Err(Failure::other("the judge's answer is larger than 1 MiB"));
            }
        }
        let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if !response.status().is_success() || answer["error"].is_object() || answer.is_null() {
            return Err(failure(&server, &response, &answer, &String::from_utf8_lossy(&bytes)));
        }
        (call.spent)(usage(&answer["usage"]));
        Ok(match self.anthropic {
            true => answer["content"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|part| part["text"].as_str())
                .collect(),
            false => answer["choices"][0]["message"]["content"].as_str().unwrap_or_default().to_owned(),
        })
    }
}

fn usage(usage: &Value) -> Usage {
    let sum =
        |names: &[&str]| names.iter().filter_map(|name| usage[name].as_u64()).reduce(u64::saturating_add);
    let anthropic_input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Usage {
        input_tokens: sum(&["prompt_tokens"]).or_else(|| sum(&anthropic_input)),
        output_tokens: sum(&["completion_tokens"]).or_else(|| sum(&["output_tokens"])),
        cost_usd: None,
    }
}

fn failure(server: &str, response: &Response, answer: &Value, raw: &str) -> Failure {
    let error = &answer["error"];
    let is_billing = [&error["code"], &error["type"]]
        .iter()
        .any(|kind| *kind == "insufficient_quota" || *kind == "billing_error");
    let class = match FailureClass::of_http_status(response.status().as_u16()) {
        _ if is_billing => FailureClass::Auth,
        FailureClass::Limit { .. } => FailureClass::Limit { resets_at: retry_time(response.headers()) },
        class => class,
    };
    let words = error["message"].as_str().or(error.as_str()).unwrap_or(raw);
    Failure::new(
        class,
        format!("the judge at {server} answered {}: {}", response.status(), text::one_line(words, 400)),
    )
}

fn retry_time(headers: &HeaderMap) -> Option<Timestamp> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match value.parse::<f64>() {
        Ok(seconds) => {
            Some(time::after(SystemTime::now().into(), Duration::try_from_secs_f64(seconds).ok()?))
        }
        Err(_) => Some(chrono::DateTime::parse_from_rfc2822(value).ok()?.to_utc()),
    }
}

#[async_trait]
impl Model for HttpModel {
    async fn ask(&mut self, prompt: &str, schema: Option<&Value>, call: &Call<'_>) -> Result<String, Stop> {
        Ok(call
            .cancel
            .run_until_cancelled(self.exchange(prompt, schema, call))
            .await
            .ok_or(Stop::Cancelled)??)
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// An HTTP client that takes a key to this URL's host and to no other: it follows no redirect, and uses
/// no proxy for this machine.
pub fn client_for(url: &Url) -> ClientBuilder {
    // It fails only if the program has chosen a provider already.
    #[allow(deprecated, reason = "ring has no post-quantum exchange, but spares users a large C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = if is_loopback(url) { builder.no_proxy() } else { builder };
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

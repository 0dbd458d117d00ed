//! What every request must pass, and what every response carries.

use std::sync::{Arc, PoisonError};

use axum::extract::{Query, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::{Problem, Site, pages};
use crate::MAX_REQUEST_BYTES;
use crate::http::is_token;

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Default, Deserialize)]
struct Pass {
    token: Option<String>,
    ticket: Option<String>,
}

pub(super) async fn admit(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&site, &request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    let too_large =
        || Problem(StatusCode::PAYLOAD_TOO_LARGE, "The request is larger than the limit of 1 MiB.".into());
    let problem = response.extensions_mut().remove::<Problem>();
    if let Some(Problem(status, words)) =
        problem.or((response.status() == StatusCode::PAYLOAD_TOO_LARGE).then(too_large))
    {
        response = (status, pages::problem(&site, &words)).into_response();
    }
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn refusal(site: &Site, request: &Request) -> Option<Response> {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = text(header::HOST).unwrap_or_default();
    // Any port will do, since a tunnel may have its own. A name that is not loopback's may be an attacker's.
    let is_loopback = host
        .parse::<Authority>()
        .is_ok_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host()));
    if !is_loopback
        || host.contains('@')
        || text(header::ORIGIN).is_some_and(|origin| origin != format!("http://{host}"))
    {
        return Some(
            (StatusCode::FORBIDDEN, "The dashboard answers only its own pages, at 127.0.0.1.\n")
                .into_response(),
        );
    }
    let Query(pass) = Query::<Pass>::try_from_uri(request.uri()).unwrap_or_default();
    if !pass.token.is_some_and(|token| is_token(&token, &site.token)) {
        let mut unused = site.ticket.lock().unwrap_or_else(PoisonError::into_inner);
        return Some(
            match unused.take_if(|ticket| pass.ticket.is_some_and(|given| is_token(&given, ticket))) {
                Some(_) => Redirect::to(&site.url("/")).into_response(),
                None => (
                    StatusCode::UNAUTHORIZED,
                    "Open the whole address that `anet dashboard` printed; each start has a new token.\n",
                )
                    .into_response(),
            },
        );
    }
    let length = text(header::CONTENT_LENGTH).and_then(|length| length.parse::<u64>().ok());
    (length > Some(MAX_REQUEST_BYTES as u64)).then(|| StatusCode::PAYLOAD_TOO_LARGE.into_response())
}

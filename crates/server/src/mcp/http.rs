//! `POST /mcp`, with a bearer token, no sessions and plain JSON replies.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};

use hyper::{Request, StatusCode};

use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use super::{MAX_REQUEST_BYTES, Toolbox};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// Serves clients that know `token` and name a loopback host, until `stop`. Web pages are refused.
pub async fn serve_http(
    listener: TcpListener,
    token: String,
    toolbox: Arc<dyn Toolbox>,
    stop: CancellationToken,
) -> io::Result<()> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES)
        .enforce_origin_validation();
    let service = StreamableHttpService::new(move || Ok(Handler(toolbox.clone())), Arc::default(), config);
    let endpoint = Arc::new(Endpoint { token, service });
    let answer = move |request| {
        let endpoint = endpoint.clone();
        async move { endpoint.answer(request).await }
    };
    crate::http::serve(listener, stop, answer).await;
    Ok(())
}

struct Endpoint {
    token: String,
    service: StreamableHttpService<Handler, NeverSessionManager>,
}

impl Endpoint {
    async fn answer(&self, mut request: Request<Incoming>) -> Response {
        if request.uri().path() != "/mcp" {
            return refusal(StatusCode::NOT_FOUND, json!({"error": "not found"}));
        }
        if !self.is_authorized(&request) {
            let mut response = refusal(StatusCode::UNAUTHORIZED, json!({"error": "unauthorized"}));
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return response;
        }
        // The SDK insists on both headers, which a bare `curl` gets wrong.
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        request.headers_mut().insert(CONTENT_TYPE, JSON);
        self.service.handle(request).await
    }

    fn is_authorized(&self, request: &Request<Incoming>) -> bool {
        let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok());
        header.and_then(|header| header.split_once(' ')).is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("Bearer") && crate::http::is_token(token, &self.token)
        })
    }
}

fn refusal(status: StatusCode, body: Value) -> Response {
    let mut response = Response::new(Full::from(body.to_string()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, JSON);
    response
}

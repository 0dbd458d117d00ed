//! The dashboard: every goal and conversation of this machine, as pages that keep themselves up to date.
//!
//! The token is in every URL, and never in a cookie, which a browser would also hand to any other server on
//! this machine.

mod actions;
mod forms;
mod guard;
mod live;
mod nodes;
mod pages;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use goal_sched::Desk;
use goal_store::Node;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_service::Service;

use self::pages::{chat, form, goal, goals};

/// What a dashboard serves, and to whom.
pub struct Dashboard {
    /// The desk of the default node of the project that comes first, which need not exist.
    pub desk: Desk,
    /// Whether that is a project at all, and not just the folder in which the dashboard was started.
    pub has_project: bool,
    /// The `anet` that starts nodes and runs.
    pub program: PathBuf,
    /// Whoever has this is the owner.
    pub token: String,
    /// Leads to the token, once. Unlike that, it may be shown on a command line.
    pub ticket: Option<String>,
}

struct Site {
    desk: Desk,
    has_project: bool,
    program: PathBuf,
    token: String,
    ticket: Mutex<Option<String>>,
    rows: tokio::sync::Mutex<HashMap<String, goals::Row>>,
}

impl Site {
    fn url(&self, path: &str) -> String {
        format!("{path}{}token={}", if path.contains('?') { '&' } else { '?' }, self.token)
    }

    fn desk(&self, node: &Node) -> Desk {
        Desk { node: node.clone(), ..self.desk.clone() }
    }
}

/// Why a request got no page. [`guard`] makes one of it.
#[derive(Debug, Clone)]
struct Problem(StatusCode, String);

impl<E: std::error::Error + 'static> From<E> for Problem {
    fn from(error: E) -> Problem {
        let status = match (&error as &dyn std::error::Error).downcast_ref() {
            Some(goal_store::StoreError::NoGoal(_)) => StatusCode::NOT_FOUND,
            Some(goal_store::StoreError::Away { .. } | goal_store::StoreError::Database { .. }) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Problem(status, error.to_string())
    }
}

impl Problem {
    fn bad(words: impl Into<String>) -> Problem {
        Problem(StatusCode::BAD_REQUEST, words.into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, axum::Extension(self), ()).into_response()
    }
}

/// Serves the dashboard until `stop`.
pub async fn serve(listener: TcpListener, dashboard: Dashboard, stop: CancellationToken) {
    let Dashboard { desk, has_project, program, token, ticket } = dashboard;
    let site = Arc::new(Site {
        desk,
        has_project,
        program,
        token,
        ticket: Mutex::new(ticket),
        rows: Default::default(),
    });
    let asset =
        |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    let router = Router::new()
        .route("/", get(goals::page))
        .route("/live", get(goals::live))
        .route("/new", get(form::new).post(forms::create))
        .route("/goal", get(goal::page))
        .route("/goal/live", get(goal::live))
        .route("/goal/edit", get(form::edit).post(forms::edit))
        .route("/goal/act", post(actions::steer))
        .route("/chat", get(chat::page).post(actions::talk))
        .route("/chat/live", get(chat::live))
        .route("/node/start", post(actions::start_node))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("../../assets/style.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("../../assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async || Problem(StatusCode::NOT_FOUND, "There is no such page.".into()))
        .layer(DefaultBodyLimit::max(crate::MAX_REQUEST_BYTES))
        .layer(axum::middleware::from_fn_with_state(site.clone(), guard::admit))
        .with_state(site.clone());
    // The first page then finds its rows made. It reports any error itself.
    let _ = goals::parts(&site, false).await;
    crate::http::serve(listener, stop, move |request| {
        let response = router.clone().call(request.map(axum::body::Body::new));
        async move {
            let Ok(response) = response.await;
            response
        }
    })
    .await;
}

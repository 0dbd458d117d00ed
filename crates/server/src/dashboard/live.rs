//! A page's live region is a list of parts. Its stream sends those that have changed, when the page is
//! ready for them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use goal_core::text::digest;
use maud::{Markup, PreEscaped, html};
use serde_json::json;

use super::{Problem, Site};

/// A process that dies changes nothing in the store.
pub(super) const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A flood of changes costs a page no more than this allows.
const SHORTEST_GAP: Duration = Duration::from_millis(25);

/// One element, whose `id` is the same whenever it stands for the same thing.
#[derive(Clone)]
pub(super) struct Part {
    id: Arc<str>,
    html: Arc<str>,
    digest: u64,
}

impl Part {
    pub(super) fn new(id: &str, content: Markup) -> Part {
        let html = html! { div id=(id) { (content) } }.into_string();
        Part { id: id.into(), digest: digest(&html), html: html.into() }
    }
}

fn version(parts: &[Part]) -> u64 {
    parts.iter().fold(0, |all, part| all.rotate_left(5).wrapping_mul(31) ^ part.digest)
}

/// The region as it is first served. `source` is the path and query of its stream.
pub(super) fn region(site: &Site, source: &str, parts: &[Part]) -> Markup {
    html! {
        #live data-source=(site.url(source)) data-version=(version(parts)) {
            @for part in parts { (PreEscaped(&*part.html)) }
        }
    }
}

/// What a stream follows.
pub(super) trait Source: Send + 'static {
    fn parts(&mut self) -> impl Future<Output = Result<Vec<Part>, Problem>> + Send;

    /// Returns when the parts may differ.
    fn changed(&mut self) -> impl Future<Output = ()> + Send;
}

struct Follower<S> {
    source: S,
    /// What the page has, or `None` at the start.
    shown: Option<Vec<Part>>,
    version: Option<u64>,
}

/// `seen` is the version that the page has.
pub(super) fn stream(source: impl Source, seen: Option<u64>) -> Response {
    let events = futures_util::stream::unfold(
        Follower { source, shown: None, version: seen },
        async |mut follower| {
            let event = Event::default().data(follower.next().await.to_string());
            Some((Ok::<_, Infallible>(event), follower))
        },
    );
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

impl<S: Source> Follower<S> {
    async fn next(&mut self) -> serde_json::Value {
        loop {
            let is_first = self.shown.is_none();
            if !is_first {
                tokio::join!(self.source.changed(), tokio::time::sleep(SHORTEST_GAP));
            }
            let parts = match self.source.parts().await {
                Ok(parts) => parts,
                Err(Problem(_, words)) => {
                    (self.version, _) = (None, self.shown.get_or_insert_default());
                    return json!({ "problem": words });
                }
            };
            let (is_new, shown) = (
                self.version.replace(version(&parts)) != self.version,
                self.shown.take().unwrap_or_default(),
            );
            let parts = self.shown.insert(parts);
            if is_new {
                let had: HashMap<_, _> = shown.iter().map(|part| (&part.id, part.digest)).collect();
                let changed = parts.iter().filter(|part| had.get(&part.id) != Some(&part.digest));
                let order = (!parts.iter().map(|part| &part.id).eq(shown.iter().map(|part| &part.id)))
                    .then(|| Vec::from_iter(parts.iter().map(|part| &*part.id)));
                return json!({ "version": version(parts).to_string(), "parts": Vec::from_iter(changed.map(|part| &*part.html)), "order": order });
            } else if is_first {
                return json!({});
            }
        }
    }
}

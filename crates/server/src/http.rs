//! Serving HTTP on loopback, within bounds.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Further clients wait, so that they cannot use up the process's file descriptors.
const MOST_CONNECTIONS: usize = 64;

/// Answers requests until `stop`, which closes every connection.
pub(crate) async fn serve<B, F>(
    listener: TcpListener,
    stop: CancellationToken,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) where
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
    F: Future<Output = Response<B>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = stop.cancelled() => return,
            // An error concerns only its client.
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    let (answer, _) = (answer.clone(), stream.set_nodelay(true));
                    let service = service_fn(move |request| {
                        let response = answer(request);
                        async { Ok::<_, Infallible>(response.await) }
                    });
                    // With a timer, a connection that says nothing is closed.
                    connections.spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
                }
                // A client that gave up, or a lack of file descriptors: both pass.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
        }
    }
}

/// Compares in a time that tells nothing of the token.
pub(crate) fn is_token(given: &str, token: &str) -> bool {
    given.as_bytes().ct_eq(token.as_bytes()).into()
}

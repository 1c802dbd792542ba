//! Stopping on SIGTERM and Ctrl-C.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::Failure;

/// A token that the first signal cancels. The second ends the process at once, which loses nothing either.
pub fn stop_token() -> Result<CancellationToken, Failure> {
    let listen = |kind| signal(kind).map_err(Failure::failed);
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let stop = CancellationToken::new();
    let token = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if stop.is_cancelled() {
                std::process::exit(130);
            }
            tracing::warn!("stopping; what is committed stands");
            stop.cancel();
        }
    });
    Ok(token)
}

//! The socket that sqlx connects to.

use std::{io, sync::Arc, time::Duration};

use itertools::Itertools;
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};
use subtle::ConstantTimeEq;
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{UnixListener, UnixStream},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Failure, Options, dialer::Dialer};

/// Only part of the socket's name.
const PORT: u16 = 5432;
/// PostgreSQL's own limit.
const MAX_STARTUP_BYTES: u32 = 10_000;
const BUFFER_BYTES: usize = 64 << 10;
/// After accepting has failed, as it does while the process is out of file handles.
const PAUSE: Duration = Duration::from_millis(100);

/// Takes connections until it is dropped. Those that are open last until either side closes them.
///
/// It signs in for its clients, so it serves only this process's user, and only one who knows its random token.
pub(crate) struct Relay {
    client_options: PgConnectOptions,
    _accepting: AbortOnDropHandle<()>,
    _folder: Option<TempDir>,
}

impl Relay {
    pub fn start(options: Options) -> io::Result<Self> {
        let random = || format!("{:032x}", rand::random::<u128>());
        // Linux has sockets that are no files, which need no writable folder and leave nothing behind.
        let folder = if cfg!(target_os = "linux") { None } else { Some(TempDir::with_prefix_in("millrace-", "/tmp")?) };
        let place =
            folder.as_ref().map_or_else(|| format!("\0millrace-{}", random()).into(), |it| it.path().to_owned());
        let listener = UnixListener::bind(place.join(format!(".s.PGSQL.{PORT}")))?;
        let token = random();
        let client_options = PgConnectOptions::new_without_pgpass()
            .socket(place)
            .port(PORT)
            .username(&token)
            .ssl_mode(PgSslMode::Disable)
            // PgBouncer turns away a client that asks for float digits as it connects.
            .extra_float_digits(None)
            .disable_statement_logging();
        let accepting = tokio::spawn(accept(listener, Arc::new(Dialer::new(options)), token.into()));
        Ok(Self { client_options, _accepting: AbortOnDropHandle::new(accepting), _folder: folder })
    }

    pub fn client_options(&self) -> PgConnectOptions {
        self.client_options.clone()
    }
}

async fn accept(listener: UnixListener, dialer: Arc<Dialer>, token: Arc<str>) {
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        if client.peer_cred().is_ok_and(|peer| peer.uid() == nix::unistd::geteuid().as_raw()) {
            let dialer = dialer.clone();
            let token = token.clone();
            tokio::spawn(async move {
                match serve(client, &dialer, &token).await {
                    Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                        tracing::warn!("a database has stopped answering, so its connection is given up");
                    }
                    Err(error) => tracing::trace!("a connection to a database has ended: {error}"),
                    Ok(()) => {}
                }
            });
        }
    }
}

async fn serve(mut client: UnixStream, dialer: &Dialer, token: &str) -> io::Result<()> {
    let mut parameters = read_startup(&mut client).await?;
    if !parameters.iter().any(|(name, value)| name == "user" && value.as_bytes().ct_eq(token.as_bytes()).into()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // These are the URL's to say.
    parameters.retain(|(name, _)| !["user", "database", "options"].contains(&name.as_str()));
    let connected = tokio::select! {
        connected = dialer.connect(&parameters) => connected,
        // It has nothing more to say before it is answered, so it has given up.
        _ = client.read_u8() => return Ok(()),
    };
    let (backend, host) = match connected {
        Ok(connected) => connected,
        Err(failure) => return client.write_all(&error_response(&failure)).await,
    };
    client.write_all(&backend.greeting).await?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = tokio::io::split(backend.wire.stream);
    tokio::select! {
        ended = pass_on(from_server, to_client) => ended,
        ended = pass_on(from_client, to_server) => ended,
        () = host.replaced.cancelled() => Ok(()),
    }
}

async fn pass_on(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER_BYTES);
    while from.read_buf(&mut buffer).await? > 0 {
        to.write_all(&buffer).await?;
        to.flush().await?;
        buffer.clear();
    }
    Ok(())
}

/// The message has its length, the protocol's version, and then names and values that each end in a zero.
async fn read_startup(client: &mut UnixStream) -> io::Result<Vec<(String, String)>> {
    let length = client.read_u32().await?;
    let _version = client.read_u32().await?;
    let mut body = String::new();
    client.take(length.min(MAX_STARTUP_BYTES).saturating_sub(8).into()).read_to_string(&mut body).await?;
    Ok(body.split('\0').map(str::to_owned).tuples().filter(|(name, _): &(String, String)| !name.is_empty()).collect())
}

fn error_response(failure: &Failure) -> Vec<u8> {
    let fields = format!("SFATAL\0VFATAL\0C{}\0M{failure}\0\0", failure.code());
    [&b"E"[..], &(fields.len() as u32 + 4).to_be_bytes(), fields.as_bytes()].concat()
}

//! Opens sockets, and has the system notice a server that has vanished.

use std::{io, net::SocketAddr, path::PathBuf, time::Duration};

use nix::unistd::User;
use socket2::{SockRef, TcpKeepalive};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream, lookup_host},
};

use super::{
    Failure,
    keywords::{Invalid, Keywords},
    options::{Host, Options},
};

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

pub(super) enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl Address {
    pub async fn all_of(host: &Host) -> io::Result<Vec<Self>> {
        Ok(match (host.socket_path(), host.address) {
            (Some(path), _) => vec![Self::Unix(path)],
            (None, Some(address)) => vec![Self::Tcp(SocketAddr::new(address, host.port))],
            (None, None) => lookup_host((host.name.as_str(), host.port)).await?.map(Self::Tcp).collect(),
        })
    }

    pub async fn open(&self, options: &Options) -> Result<Box<dyn Stream>, Failure> {
        match self {
            Self::Tcp(address) => {
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                options.keepalive.apply(&SockRef::from(&stream))?;
                Ok(Box::new(stream))
            }
            Self::Unix(path) => {
                let stream = UnixStream::connect(path).await?;
                if let Some(wanted) = &options.peer {
                    let owner = User::from_uid(stream.peer_cred()?.uid().into()).map_err(io::Error::from)?;
                    if owner.is_none_or(|owner| owner.name != *wanted) {
                        return Err(Failure::Refused("the server does not run as the user in `requirepeer`".into()));
                    }
                }
                Ok(Box::new(stream))
            }
        }
    }
}

/// The defaults give up on a silent server after a minute, where the system's would take over two hours.
pub(super) struct Keepalive {
    probes: Option<TcpKeepalive>,
    /// Probes are sent only while there is nothing else to send. This bounds the wait for the rest to be received.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has it"))]
    user_timeout: Option<Duration>,
}

impl Keepalive {
    pub fn new(keywords: &Keywords) -> Result<Self, Invalid> {
        let positive = |keyword| keywords.number(keyword).map(|number| number.filter(|number| *number > 0));
        let idle = Duration::from_secs(positive("keepalives_idle")?.unwrap_or(10).into());
        let interval = Duration::from_secs(positive("keepalives_interval")?.unwrap_or(5).into());
        let count = positive("keepalives_count")?.unwrap_or(10);
        let is_on = keywords.number("keepalives")? != Some(0);
        Ok(Self {
            probes: is_on.then(|| TcpKeepalive::new().with_time(idle).with_interval(interval).with_retries(count)),
            user_timeout: match keywords.number("tcp_user_timeout")? {
                Some(milliseconds) => Some(Duration::from_millis(milliseconds.into())),
                None => is_on.then(|| idle + interval * count),
            },
        })
    }

    fn apply(&self, socket: &SockRef<'_>) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        socket.set_tcp_user_timeout(self.user_timeout)?;
        self.probes.as_ref().map_or(Ok(()), |probes| socket.set_tcp_keepalive(probes))
    }
}

//! Chooses among a URL's hosts, and opens connections that are signed in and fit to use.

use std::{
    io,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use bytes::BytesMut;
use itertools::Itertools;
use postgres_protocol::message::{backend::Message, frontend};
use tokio::sync::Mutex;
use tokio_rustls::TlsConnector;
use tokio_util::sync::CancellationToken;

use super::{
    Failure, Options, SessionKind,
    options::Host,
    pooler,
    sign_in::sign_in,
    socket::Address,
    tls::{Channel, Mode},
    wire::Wire,
};

/// Settings for the startup message, by name.
pub(super) type Parameters = [(String, String)];

/// Keeps all its connections on one host. Hosts may differ in what they have replayed, so a read must not go to
/// another than the one that said how far to read.
pub(super) struct Dialer {
    options: Options,
    /// The host that is tried first: the last one that worked.
    preferred: AtomicUsize,
    in_use: Mutex<Weak<HostInUse>>,
}

/// Lasts as long as any connection to the host.
pub(super) struct HostInUse {
    index: usize,
    /// Cancelled when another host takes its place. Its connections must then end.
    pub replaced: CancellationToken,
}

pub(super) struct Backend {
    pub wire: Wire,
    /// What the server sent from its word that we are in, up to being ready for a query.
    pub greeting: BytesMut,
    /// The process id in the greeting. A pooler makes one up.
    announced: Option<i32>,
}

impl Dialer {
    pub fn new(options: Options) -> Self {
        Self { options, preferred: AtomicUsize::new(0), in_use: Mutex::default() }
    }

    pub async fn connect(&self, parameters: &Parameters) -> Result<(Backend, Arc<HostInUse>), Failure> {
        let hosts = &self.options.hosts;
        let kinds = match self.options.session_kind {
            SessionKind::PreferStandby => vec![SessionKind::Standby, SessionKind::Any],
            kind => vec![kind],
        };
        let preferred = self.preferred.load(Ordering::Relaxed);
        let order = std::iter::once(preferred).chain((0..hosts.len()).filter(|index| *index != preferred));
        let attempts: Vec<(SessionKind, usize)> = kinds.into_iter().cartesian_product(order).collect();
        let mut failures = Vec::new();
        for (kind, index) in attempts {
            match self.try_host(index, kind, parameters).await {
                Ok(connected) => return Ok(connected),
                Err(failure) => {
                    let is_final = !failure.concerns_one_host();
                    failures.push((&hosts[index], failure));
                    if is_final {
                        break;
                    }
                }
            }
        }
        let message = failures.iter().map(|(host, failure)| format!("{host}: {failure}")).unique().join("; ");
        let (_, last) = failures.pop().expect("there is a host");
        Err(if hosts.len() == 1 { last } else { Failure::Server { code: last.code().to_owned(), message } })
    }

    async fn try_host(
        &self,
        index: usize,
        kind: SessionKind,
        parameters: &Parameters,
    ) -> Result<(Backend, Arc<HostInUse>), Failure> {
        let host = &self.options.hosts[index];
        let mut failure = Failure::Io(io::Error::other("the host has no address"));
        for address in self.in_time(async { Ok(Address::all_of(host).await?) }).await? {
            let attempt = self.in_time(async {
                let mut backend = self.open(host, &address, parameters).await?;
                if !is_of_kind(&mut backend.wire, kind).await? {
                    backend.wire.close().await;
                    return Err(Failure::OtherKind(kind.name()));
                }
                let in_use = self.take_into_use(index, &address, &mut backend, parameters).await?;
                Ok((backend, in_use))
            });
            match attempt.await {
                Err(other) if other.concerns_one_host() => failure = other,
                done => return done,
            }
        }
        Err(failure)
    }

    /// Looks for a pooler whenever no other connection to the host is open, as after a restart or a failover.
    async fn take_into_use(
        &self,
        index: usize,
        address: &Address,
        backend: &mut Backend,
        parameters: &Parameters,
    ) -> Result<Arc<HostInUse>, Failure> {
        let mut in_use = self.in_use.lock().await;
        let former = match in_use.upgrade() {
            Some(same) if same.index == index => return Ok(same),
            former => former,
        };
        if backend.wire.ask(pooler::WHICH_BACKEND).await?.parse().ok() != backend.announced {
            let mut other = self.open(&self.options.hosts[index], address, parameters).await?;
            let verdict = pooler::refuse_shared([&mut backend.wire, &mut other.wire]).await;
            other.wire.close().await;
            verdict?;
        }
        if let Some(former) = former {
            former.replaced.cancel();
        }
        let host = Arc::new(HostInUse { index, replaced: CancellationToken::new() });
        *in_use = Arc::downgrade(&host);
        self.preferred.store(index, Ordering::Relaxed);
        Ok(host)
    }

    /// Signs in. `sslmode=allow` and `prefer` try the other way too if the first is turned down.
    async fn open(&self, host: &Host, address: &Address, parameters: &Parameters) -> Result<Backend, Failure> {
        let mode = if matches!(address, Address::Unix(_)) { Mode::Disable } else { self.options.tls.mode };
        let connector = (mode != Mode::Disable).then(|| self.options.tls.connector(host)).transpose()?;
        let [first_way, second_way] =
            if mode == Mode::Allow { [None, connector.as_ref()] } else { [connector.as_ref(), None] };
        let first = match self.channel(host, address, first_way).await {
            Ok(channel) if mode == Mode::Prefer && channel.certificate.is_none() => {
                return self.start(channel, host, parameters).await;
            }
            Ok(channel) => self.start(channel, host, parameters).await,
            Err(failure) => Err(failure),
        };
        let first = match first {
            Err(failure) if matches!(mode, Mode::Allow | Mode::Prefer) && !failure.concerns_one_host() => failure,
            done => return done,
        };
        let second = async { self.start(self.channel(host, address, second_way).await?, host, parameters).await };
        second.await.map_err(|second| Failure::Server {
            code: first.code().to_owned(),
            message: [first.to_string(), second.to_string()].iter().unique().join("; then: "),
        })
    }

    async fn channel(&self, host: &Host, address: &Address, tls: Option<&TlsConnector>) -> Result<Channel, Failure> {
        let wire = Wire::new(address.open(&self.options).await?);
        match tls {
            Some(connector) => self.options.tls.secure(wire, connector, host).await,
            None => Ok(Channel { wire, certificate: None }),
        }
    }

    async fn start(&self, channel: Channel, host: &Host, parameters: &Parameters) -> Result<Backend, Failure> {
        let Channel { mut wire, certificate } = channel;
        let options = &self.options;
        let mut startup = vec![("user", options.user.as_str()), ("database", options.dbname.as_str())];
        startup.extend(options.backend_options.as_deref().map(|text| ("options", text)));
        startup.extend(parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        wire.send(|buffer| frontend::startup_message(startup, buffer)).await?;
        sign_in(&mut wire, options, host, certificate.as_deref()).await?;
        let mut backend = Backend { greeting: wire.last.clone(), wire, announced: None };
        loop {
            let message = backend.wire.receive().await?;
            backend.greeting.extend_from_slice(&backend.wire.last);
            match message {
                Message::BackendKeyData(key) => backend.announced = Some(key.process_id()),
                Message::ReadyForQuery(_) => return Ok(backend),
                _ => {}
            }
        }
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        match self.options.connect_timeout {
            Some(limit) => tokio::time::timeout(limit, work).await.map_err(io::Error::from)?,
            None => work.await,
        }
    }
}

async fn is_of_kind(wire: &mut Wire, kind: SessionKind) -> Result<bool, Failure> {
    let question = match kind {
        SessionKind::Any | SessionKind::PreferStandby => return Ok(true),
        SessionKind::ReadWrite => "select current_setting('transaction_read_only') = 'off'",
        SessionKind::ReadOnly => "select current_setting('transaction_read_only') = 'on'",
        SessionKind::Primary => "select not pg_is_in_recovery()",
        SessionKind::Standby => "select pg_is_in_recovery()",
    };
    Ok(wire.ask(question).await? == "t")
}

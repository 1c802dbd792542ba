//! The `ssl*` keywords, and the handshake.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use postgres_protocol::message::frontend;
use rustls::{
    ClientConfig, SupportedProtocolVersion,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use tokio::io::AsyncReadExt;
use tokio_rustls::TlsConnector;

use super::{
    Failure,
    certificate::{Trust, Verifier},
    keywords::{Invalid, Keywords, in_home},
    options::Host,
    wire::{Wire, unexpected},
};

pub(super) struct Tls {
    pub mode: Mode,
    /// `None` if the server's certificate is not verified.
    roots: Option<Roots>,
    revocations: Option<PathBuf>,
    client: Option<ClientFiles>,
    versions: Vec<&'static SupportedProtocolVersion>,
    sends_name: bool,
    /// Whether the handshake begins without asking first.
    is_direct: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

enum Roots {
    System,
    File(PathBuf),
}

struct ClientFiles {
    certificate: PathBuf,
    key: PathBuf,
}

/// A connection that is ready for its first message.
pub(super) struct Channel {
    pub wire: Wire,
    /// The server's, if TLS is in use.
    pub certificate: Option<CertificateDer<'static>>,
}

impl Tls {
    pub fn new(keywords: &Keywords, hosts: &[Host]) -> Result<Self, Invalid> {
        let modes = [
            ("disable", Mode::Disable),
            ("allow", Mode::Allow),
            ("prefer", Mode::Prefer),
            ("require", Mode::Require),
            ("verify-ca", Mode::VerifyCa),
            ("verify-full", Mode::VerifyFull),
        ];
        let trusts_system = keywords.get("sslrootcert") == Some("system");
        let mode = keywords.choice("sslmode", &modes)?;
        let mode = mode.unwrap_or(if trusts_system { Mode::VerifyFull } else { Mode::Prefer });
        let file = |keyword, default| {
            keywords.get(keyword).map(PathBuf::from).or_else(|| in_home(default).filter(|path| path.exists()))
        };
        let is_direct = keywords.choice("sslnegotiation", &[("postgres", false), ("direct", true)])? == Some(true);
        let roots = match file("sslrootcert", ".postgresql/root.crt") {
            // A Unix socket has no TLS.
            _ if hosts.iter().all(|host| host.socket_path().is_some()) => None,
            _ if is_direct && mode < Mode::Require => {
                return Err(keywords.invalid("sslnegotiation", "can be `direct` only from `sslmode=require` up"));
            }
            Some(_) if trusts_system && mode != Mode::VerifyFull => {
                return Err(keywords.invalid("sslrootcert", "can be `system` only with `sslmode=verify-full`"));
            }
            Some(_) if trusts_system => Some(Roots::System),
            Some(path) => Some(Roots::File(path)),
            None if mode == Mode::VerifyFull => Some(Roots::System),
            // Anyone can get a certificate for some name from one of the system's authorities.
            None if mode == Mode::VerifyCa => {
                return Err(keywords.invalid("sslmode", "can be `verify-ca` only with a file in `sslrootcert`"));
            }
            None => None,
        };
        let may_identify = keywords.choice("sslcertmode", &[("disable", false), ("allow", true)])? != Some(false);
        let client = match file("sslcert", ".postgresql/postgresql.crt").filter(|_| may_identify) {
            Some(certificate) => {
                let key = file("sslkey", ".postgresql/postgresql.key");
                let key = key.ok_or_else(|| keywords.invalid("sslkey", "is needed beside a client certificate"))?;
                Some(ClientFiles { certificate, key })
            }
            None => None,
        };
        Ok(Self {
            mode,
            roots,
            revocations: file("sslcrl", ".postgresql/root.crl"),
            client,
            versions: versions(keywords)?,
            sends_name: keywords.choice("sslsni", &[("0", false), ("1", true)])? != Some(false),
            is_direct,
        })
    }

    /// Reads the files, each time, so that they can be renewed under a server.
    pub fn connector(&self, host: &Host) -> Result<TlsConnector, Failure> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is what the other clients use")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let trust = match &self.roots {
            None => None,
            Some(roots) => Some(Trust {
                own_roots: match roots {
                    Roots::System => None,
                    Roots::File(path) => Some(read_all("sslrootcert", path)?),
                },
                revocations: self.revocations.as_ref().map_or(Ok(Vec::new()), |path| read_all("sslcrl", path))?,
                name: (self.mode == Mode::VerifyFull).then(|| host.name.clone()),
            }),
        };
        let verifier = Arc::new(Verifier::new(trust, &provider)?);
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(&self.versions);
        let builder = builder.map_err(failed)?.dangerous().with_custom_certificate_verifier(verifier);
        let mut config = match &self.client {
            Some(files) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(files.read(&provider)?))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_name;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Arc::new(config).into())
    }

    /// Goes on without TLS if the server has none and the mode allows that.
    pub async fn secure(&self, mut wire: Wire, connector: &TlsConnector, host: &Host) -> Result<Channel, Failure> {
        if !self.is_direct {
            wire.send(|buffer| {
                frontend::ssl_request(buffer);
                Ok(())
            })
            .await?;
            match wire.stream.read_u8().await? {
                b'S' => {}
                b'N' if self.mode < Mode::Require => return Ok(Channel { wire, certificate: None }),
                b'N' => return Err(Failure::Refused("the server has no TLS, which `sslmode` requires".to_owned())),
                _ => return Err(unexpected()),
            }
        }
        let name = ServerName::try_from(host.name.clone()).map_err(failed)?;
        let stream = connector.connect(name, wire.stream).await.map_err(|error| {
            match error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()) {
                Some(rustls::Error::General(reason)) => failed(reason),
                Some(cause) => failed(cause),
                None => error.into(),
            }
        })?;
        let (_, session) = stream.get_ref();
        if self.is_direct && session.alpn_protocol().is_none() {
            return Err(failed("the server does not take `sslnegotiation=direct`"));
        }
        let certificate = session.peer_certificates().and_then(|chain| chain.first().cloned());
        Ok(Channel { wire: Wire::new(Box::new(stream)), certificate })
    }
}

impl ClientFiles {
    /// Leaves it to the server to judge the certificate, which rustls would refuse if it is of version 1.
    fn read(&self, provider: &CryptoProvider) -> Result<CertifiedKey, Failure> {
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|error| {
            Failure::Refused(format!("cannot read a key, which must not be encrypted, from `sslkey`: {error}"))
        })?;
        let key = provider.key_provider.load_private_key(key).map_err(failed)?;
        Ok(CertifiedKey::new(read_all("sslcert", &self.certificate)?, key))
    }
}

fn versions(keywords: &Keywords) -> Result<Vec<&'static SupportedProtocolVersion>, Invalid> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let least = keywords.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2);
    let most = keywords.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
    let allowed = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor, _)| (least..=most).contains(minor));
    let versions: Vec<_> = allowed.map(|(_, version)| version).collect();
    if versions.is_empty() {
        return Err(keywords.invalid("ssl_max_protocol_version", "leaves neither TLSv1.2 nor TLSv1.3"));
    }
    Ok(versions)
}

/// At least one.
fn read_all<T: PemObject>(keyword: &str, path: &Path) -> Result<Vec<T>, Failure> {
    let cause = match T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<T>, _>>) {
        Ok(items) if !items.is_empty() => return Ok(items),
        Ok(_) => "it has nothing of that kind in PEM form".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Failure::Refused(format!("cannot read `{keyword}` from {}: {cause}", path.display())))
}

pub(super) fn failed(cause: impl Display) -> Failure {
    Failure::Refused(format!("TLS failed: {cause}"))
}

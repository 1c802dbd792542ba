//! TLS and SASL on a connection to a broker.

use std::{fmt::Display, sync::Arc};

use kafka_protocol::{
    ResponseError,
    messages::{SaslAuthenticateRequest, SaslHandshakeRequest},
};
use millrace_model::definition::SaslMechanism;
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsConnector;

use super::{Result, connection::Connection};
use crate::{ConnectorError, choose_cryptography};

/// The paths of PEM files, which are read for each connection.
pub struct Tls {
    /// The authorities to trust, in place of the system's.
    pub ca_file: Option<String>,
    pub identity: Option<Identity>,
}

/// A client certificate.
pub struct Identity {
    pub cert_file: String,
    pub key_file: String,
}

/// A SASL account.
pub struct Login {
    pub mechanism: SaslMechanism,
    pub user: String,
    pub password: String,
}

impl Tls {
    pub(super) fn connector(&self) -> Result<TlsConnector> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca_file {
            Some(file) => certificates(file)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        let versions = ClientConfig::builder_with_provider(choose_cryptography()).with_safe_default_protocol_versions();
        let trusting = versions.map_err(ConnectorError::lasting)?.with_root_certificates(roots);
        let config = match &self.identity {
            Some(Identity { cert_file, key_file }) => {
                let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| unusable(key_file, error))?;
                trusting
                    .with_client_auth_cert(certificates(cert_file)?, key)
                    .map_err(|error| unusable(cert_file, error))?
            }
            None => trusting.with_no_client_auth(),
        };
        Ok(Arc::new(config).into())
    }
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> =
        CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| unusable(file, error))?;
    if found.is_empty() { Err(unusable(file, "it holds no PEM certificate")) } else { Ok(found) }
}

fn unusable(file: &str, cause: impl Display) -> ConnectorError {
    ConnectorError::lasting(format!("cannot use `{file}`: {cause}"))
}

impl Login {
    pub(super) async fn sign_in(&self, connection: &mut Connection) -> Result<()> {
        let mechanism = match self.mechanism {
            SaslMechanism::Plain => "PLAIN",
            SaslMechanism::ScramSha256 => "SCRAM-SHA-256",
            SaslMechanism::ScramSha512 => "SCRAM-SHA-512",
        };
        let handshake = SaslHandshakeRequest::default().with_mechanism(mechanism.into());
        let offer = connection.call(&handshake, 1..=1).await?;
        if offer.error_code != 0 {
            let offered: Vec<&str> = offer.mechanisms.iter().map(|name| name.as_str()).collect();
            return Err(refused(format!("the broker takes no {mechanism}; its mechanisms are {offered:?}")));
        }
        let account = SASLConfig::with_credentials(None, self.user.clone(), self.password.clone()).map_err(refused)?;
        let name = Mechname::parse(mechanism.as_bytes()).map_err(refused)?;
        let mut exchange = SASLClient::new(account).start_suggested(&[name]).map_err(refused)?;
        let mut challenge = None;
        loop {
            let mut answer = Vec::new();
            let state = exchange.step(challenge.as_deref(), &mut answer).map_err(refused)?;
            if state.has_sent_message() {
                let request = SaslAuthenticateRequest::default().with_auth_bytes(answer.into());
                let reply = connection.call(&request, 0..=1).await?;
                if let Some(error) = ResponseError::try_from_code(reply.error_code) {
                    return Err(refused(reply.error_message.map_or(error.to_string(), |said| said.to_string())));
                }
                challenge = Some(reply.auth_bytes);
            }
            if state.is_finished() {
                return Ok(());
            }
        }
    }
}

fn refused(cause: impl Display) -> ConnectorError {
    ConnectorError::lasting(format!("signing in failed: {cause}"))
}

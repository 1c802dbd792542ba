//! Proves who we are, in no other way than `require_auth` and `channel_binding` allow.

use fallible_iterator::FallibleIterator;
use postgres_protocol::{
    authentication::{
        md5_hash,
        sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256},
    },
    message::{backend::Message, frontend},
};

use super::{
    Failure, certificate,
    keywords::{Invalid, Keywords},
    options::{Host, Options},
    password_file,
    wire::{Wire, unexpected},
};

/// The values of `require_auth`.
const METHODS: [&str; 7] = ["none", "password", "md5", "scram-sha-256", "gss", "sspi", "oauth"];

pub(super) struct Safeguards {
    methods: Vec<&'static str>,
    binding: Binding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    Disable,
    Prefer,
    Require,
}

impl Safeguards {
    pub fn new(keywords: &Keywords) -> Result<Self, Invalid> {
        let listed = keywords.list("require_auth");
        let forbidden: Vec<&str> = listed.iter().filter_map(|method| method.strip_prefix('!')).collect();
        let are_forbidden = forbidden.len() == listed.len();
        let named = if are_forbidden { forbidden } else { listed };
        if !named.iter().all(|method| METHODS.contains(method)) {
            let fault = format!("must list some of {}, either all with `!` or all without", METHODS.join(", "));
            return Err(keywords.invalid("require_auth", &fault));
        }
        let bindings = [("disable", Binding::Disable), ("prefer", Binding::Prefer), ("require", Binding::Require)];
        Ok(Self {
            methods: METHODS.into_iter().filter(|method| named.contains(method) != are_forbidden).collect(),
            binding: keywords.choice("channel_binding", &bindings)?.unwrap_or(Binding::Prefer),
        })
    }

    /// Asked before anything that is derived from the password is sent.
    fn allow(&self, method: &str, is_bound: bool) -> Result<(), Failure> {
        if !self.methods.contains(&method) {
            return Err(Failure::Refused(format!(
                "the server's way to sign in is `{method}`, which `require_auth` forbids"
            )));
        }
        if self.binding == Binding::Require && !is_bound {
            return Err(Failure::Refused(format!(
                "`channel_binding=require` needs SCRAM that is bound to a TLS connection, but the server's way to \
                 sign in is `{method}` with no binding"
            )));
        }
        Ok(())
    }
}

/// Answers the server's request, up to its word that we are in. `certificate` is the server's, if TLS is in use.
pub(super) async fn sign_in(
    wire: &mut Wire,
    options: &Options,
    host: &Host,
    certificate: Option<&[u8]>,
) -> Result<(), Failure> {
    let safeguards = &options.safeguards;
    let password = || {
        let found = options.password.clone().or_else(|| password_file::look_up(options, host));
        found.ok_or_else(|| Failure::Refused("the server asks for a password, and none is given".to_owned()))
    };
    match wire.receive().await? {
        Message::AuthenticationOk => return safeguards.allow("none", false),
        Message::AuthenticationCleartextPassword => {
            safeguards.allow("password", false)?;
            let password = password()?;
            wire.send(|buffer| frontend::password_message(password.as_bytes(), buffer)).await?;
        }
        Message::AuthenticationMd5Password(request) => {
            safeguards.allow("md5", false)?;
            let hash = md5_hash(options.user.as_bytes(), password()?.as_bytes(), request.salt());
            wire.send(|buffer| frontend::password_message(hash.as_bytes(), buffer)).await?;
        }
        Message::AuthenticationSasl(request) => {
            let offered: Vec<&str> = request.mechanisms().collect()?;
            let hash =
                certificate.filter(|_| safeguards.binding != Binding::Disable).and_then(certificate::binding_hash);
            let (mechanism, binding) = match hash {
                Some(hash) if offered.contains(&SCRAM_SHA_256_PLUS) => {
                    (SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash))
                }
                _ if !offered.contains(&SCRAM_SHA_256) => return Err(unsupported()),
                // Lets a server that did offer binding see that its offer was removed on the way.
                Some(_) => (SCRAM_SHA_256, ChannelBinding::unrequested()),
                None => (SCRAM_SHA_256, ChannelBinding::unsupported()),
            };
            safeguards.allow("scram-sha-256", mechanism == SCRAM_SHA_256_PLUS)?;
            scram(wire, mechanism, ScramSha256::new(password()?.as_bytes(), binding)).await?;
        }
        Message::AuthenticationGss | Message::AuthenticationSspi => return Err(unsupported()),
        _ => return Err(unexpected()),
    }
    let Message::AuthenticationOk = wire.receive().await? else { return Err(unexpected()) };
    Ok(())
}

/// Succeeds only once the server has proved that it knows the password too.
async fn scram(wire: &mut Wire, mechanism: &str, mut exchange: ScramSha256) -> Result<(), Failure> {
    let failed = |error| Failure::Refused(format!("signing in with SCRAM failed: {error}"));
    wire.send(|buffer| frontend::sasl_initial_response(mechanism, exchange.message(), buffer)).await?;
    let Message::AuthenticationSaslContinue(challenge) = wire.receive().await? else { return Err(unexpected()) };
    // The server chooses how many rounds of hashing this takes.
    let hashing = tokio::task::spawn_blocking(move || exchange.update(challenge.data()).map(|()| exchange));
    let mut exchange = hashing.await.map_err(std::io::Error::from)?.map_err(failed)?;
    wire.send(|buffer| frontend::sasl_response(exchange.message(), buffer)).await?;
    let Message::AuthenticationSaslFinal(proof) = wire.receive().await? else { return Err(unexpected()) };
    exchange.finish(proof.data()).map_err(failed)
}

fn unsupported() -> Failure {
    Failure::Refused("the server asks for GSSAPI, SSPI or OAuth, which are not supported".to_owned())
}

//! Judges a server's certificate as libpq does.
//!
//! rustls keeps to the rules of the web. PostgreSQL's manual makes certificates that break three of them: they are of
//! version 1, or their own authority, or have the host only as their common name.

use std::{
    net::IpAddr,
    sync::{Arc, LazyLock},
};

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, SubjectPublicKeyInfoDer, UnixTime},
};
use sha2::{Digest, Sha256, Sha384, Sha512};
use webpki::{RawPublicKeyEntity, anchor_from_trusted_cert, spki_for_anchor};
use x509_cert::{
    Certificate, Version,
    der::{
        self, Decode, Encode,
        oid::db::{rfc4519::COMMON_NAME, rfc5912},
    },
    ext::pkix::{SubjectAltName, name::GeneralName},
};

use super::{Failure, tls::failed};

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> =
    LazyLock::new(|| store_of(rustls_native_certs::load_native_certs().certs));

/// What a certificate is held to.
#[derive(Debug)]
pub(super) struct Trust {
    /// These alone are trusted. Default: the system's authorities.
    pub own_roots: Option<Vec<CertificateDer<'static>>>,
    pub revocations: Vec<CertificateRevocationListDer<'static>>,
    /// The host that it must be for, if any.
    pub name: Option<String>,
}

/// With no [`Trust`], it asks only that the server holds the key of the certificate that it shows.
#[derive(Debug)]
pub(super) struct Verifier {
    trust: Option<(Trust, Arc<WebPkiServerVerifier>)>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(trust: Option<Trust>, provider: &Arc<CryptoProvider>) -> Result<Self, Failure> {
        let with_chains = |trust: Trust| {
            let roots = trust.own_roots.clone().map_or_else(|| SYSTEM_ROOTS.clone(), store_of);
            let chains = WebPkiServerVerifier::builder_with_provider(roots, provider.clone());
            let chains = chains.with_crls(trust.revocations.clone()).enforce_revocation_expiration().build();
            chains.map(|chains| (trust, chains)).map_err(failed)
        };
        Ok(Self { trust: trust.map(with_chains).transpose()?, algorithms: provider.signature_verification_algorithms })
    }

    /// Whether a certificate of version 1 was signed by a root that is not limited to some names.
    fn is_signed_by(&self, certificate: &Certificate, root: &CertificateDer<'_>) -> Result<bool, Error> {
        let signed = certificate.tbs_certificate.to_der().map_err(malformed)?;
        let key = public_key(root)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(malformed)?;
        let signature = certificate.signature.raw_bytes();
        Ok(anchor_from_trusted_cert(root).is_ok_and(|anchor| anchor.name_constraints.is_none())
            && self.algorithms.all.iter().any(|algorithm| key.verify_signature(*algorithm, &signed, signature).is_ok()))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some((trust, chains)) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let certificate = Certificate::from_der(shown).map_err(malformed)?;
        let validity = &certificate.tbs_certificate.validity;
        if !(validity.not_before.to_unix_duration().as_secs()..=validity.not_after.to_unix_duration().as_secs())
            .contains(&now.as_secs())
        {
            return Err(refusal(&format!("is valid only from {} to {}", validity.not_before, validity.not_after)));
        }
        // Only a whole chain is checked against a list of revocations.
        let roots = trust.own_roots.as_deref().filter(|_| trust.revocations.is_empty()).unwrap_or_default();
        if roots.iter().any(|root| root[..] == shown[..]) {
            // It is trusted as it is.
        } else if certificate.tbs_certificate.version == Version::V1 {
            if !roots.iter().any(|root| self.is_signed_by(&certificate, root) == Ok(true)) {
                return Err(refusal(
                    "is of version 1, so its own signer must be in `sslrootcert`, and `sslcrl` cannot be used",
                ));
            }
        } else {
            match chains.verify_server_cert(shown, intermediates, server_name, ocsp_response, now) {
                // The name comes last, so the chain is sound.
                Ok(_)
                | Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                )) => {}
                Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                    return Err(refusal("is not signed by an authority that `sslrootcert` trusts"));
                }
                Err(error) => return Err(error),
            }
        }
        match &trust.name {
            Some(host) if !is_for(&certificate, host).map_err(malformed)? => {
                Err(refusal(&format!("is not for `{host}`")))
            }
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(malformed)?;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| algorithms.iter());
        if algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(certificate)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// What SCRAM is bound to (RFC 5929, `tls-server-end-point`), if the certificate's signature names a hash.
pub(super) fn binding_hash(certificate: &[u8]) -> Option<Vec<u8>> {
    Some(match Certificate::from_der(certificate).ok()?.signature_algorithm.oid {
        rfc5912::MD_5_WITH_RSA_ENCRYPTION
        | rfc5912::SHA_1_WITH_RSA_ENCRYPTION
        | rfc5912::SHA_256_WITH_RSA_ENCRYPTION
        | rfc5912::ECDSA_WITH_SHA_256 => Sha256::digest(certificate).to_vec(),
        rfc5912::SHA_384_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_384 => Sha384::digest(certificate).to_vec(),
        rfc5912::SHA_512_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_512 => Sha512::digest(certificate).to_vec(),
        _ => return None,
    })
}

/// The common name counts only if no alternative name is of the host's kind: a name, or an address.
fn is_for(certificate: &Certificate, host: &str) -> der::Result<bool> {
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let fits = |name: &[u8]| match (name.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, own_domain))) => {
            address.is_none() && domain.eq_ignore_ascii_case(own_domain.as_bytes())
        }
        _ => name.eq_ignore_ascii_case(host.as_bytes()),
    };
    let alternatives = certificate.tbs_certificate.get::<SubjectAltName>()?.map_or_else(Vec::new, |(_, names)| names.0);
    let mut has_hosts_kind = false;
    for alternative in &alternatives {
        match alternative {
            GeneralName::DnsName(name) if fits(name.as_bytes()) => return Ok(true),
            GeneralName::IpAddress(own) if address.as_deref() == Some(own.as_bytes()) => return Ok(true),
            GeneralName::DnsName(_) => has_hosts_kind |= address.is_none(),
            GeneralName::IpAddress(_) => has_hosts_kind |= address.is_some(),
            _ => {}
        }
    }
    let mut attributes = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    Ok(!has_hosts_kind && common_name.is_some_and(|name| fits(name.value.value())))
}

/// Reading a certificate as an anchor is the one way in which webpki takes version 1. It trusts nothing by that.
fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    Ok(spki_for_anchor(&anchor_from_trusted_cert(certificate).map_err(malformed)?))
}

fn store_of(roots: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    Arc::new(store)
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    refusal(&format!("cannot be read: {cause}"))
}

fn refusal(fault: &str) -> Error {
    Error::General(format!("the server's certificate {fault}"))
}

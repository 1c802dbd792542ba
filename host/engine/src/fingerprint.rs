//! Digests that are stored and compared, so that what goes into one is a stored format.

/// A short, stable digest of anything that can be written as JSON.
pub(crate) fn fingerprint(value: &impl serde::Serialize) -> String {
    let mut digest = millrace_sandbox::digest(&serde_json::to_vec(value).expect("plain data"));
    digest.truncate(16);
    digest
}

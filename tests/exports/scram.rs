//! A broker's side of SCRAM-SHA-512, as RFC 5802 has it.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha512};

const SALT: &[u8] = b"pinch";
const ITERATIONS: u32 = 4096;

/// One connection's exchange.
#[derive(Default)]
pub struct Exchange {
    /// The first message of each side, once they have been sent.
    opening: Option<String>,
    pub is_signed_in: bool,
}

impl Exchange {
    /// Gives `None` to refuse the client.
    pub fn answer(&mut self, message: &str, password: &str) -> Option<String> {
        let Some(opening) = self.opening.take() else {
            let bare = message.strip_prefix("n,,")?;
            let nonce = bare.strip_prefix("n=app,r=")?;
            let challenge = format!("r={nonce}broker,s={},i={ITERATIONS}", BASE64_STANDARD.encode(SALT));
            self.opening = Some(format!("{bare},{challenge}"));
            return Some(challenge);
        };
        let (without_proof, proof) = message.rsplit_once(",p=")?;
        let signed = format!("{opening},{without_proof}");
        let salted = salted(password);
        let client_key = mac(&salted, b"Client Key");
        let signature = mac(&Sha512::digest(&client_key), signed.as_bytes());
        self.is_signed_in = proof == BASE64_STANDARD.encode(xor(&client_key, &signature));
        let verifier = mac(&mac(&salted, b"Server Key"), signed.as_bytes());
        self.is_signed_in.then(|| format!("v={}", BASE64_STANDARD.encode(verifier)))
    }
}

fn salted(password: &str) -> Vec<u8> {
    let mut round = mac(password.as_bytes(), &[SALT, &1u32.to_be_bytes()].concat());
    let mut all = round.clone();
    for _ in 1..ITERATIONS {
        round = mac(password.as_bytes(), &round);
        all = xor(&all, &round);
    }
    all
}

fn mac(key: &[u8], message: &[u8]) -> Vec<u8> {
    Hmac::<Sha512>::new_from_slice(key).unwrap().chain_update(message).finalize().into_bytes().to_vec()
}

fn xor(left: &[u8], right: &[u8]) -> Vec<u8> {
    left.iter().zip(right).map(|(left, right)| left ^ right).collect()
}

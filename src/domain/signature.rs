//! Signatures on webhooks and callbacks, as Standard Webhooks defines them, so that its libraries
//! can check ours and make theirs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::Time;

pub const ID_HEADER: &str = "webhook-id";
pub const TIMESTAMP_HEADER: &str = "webhook-timestamp";
pub const SIGNATURE_HEADER: &str = "webhook-signature";

/// How far a request's timestamp may be from our clock, which bounds a replay.
const TOLERANCE_SECONDS: u64 = 300;

/// HMAC-SHA256, in Base64.
pub fn authenticate(key: &[u8], message: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key).map(|mac| mac.chain_update(message).finalize().into_bytes());
    STANDARD.encode(mac.expect("HMAC takes a key of any length"))
}

/// The signature header's value. A secret written `whsec_<Base64>` is decoded; any other is its own bytes.
pub fn sign(secret: &str, id: &str, timestamp: i64, body: &[u8]) -> String {
    let key = secret.strip_prefix("whsec_").and_then(|key| STANDARD.decode(key).ok()).unwrap_or_else(|| secret.into());
    format!("v1,{}", authenticate(&key, &[format!("{id}.{timestamp}.").as_bytes(), body].concat()))
}

/// Whether the three headers' values show that `body` was signed with `secret`, and lately.
pub fn verify(secret: &str, id: &str, timestamp: &str, signatures: &str, body: &[u8], now: Time) -> bool {
    timestamp.parse::<i64>().is_ok_and(|timestamp| {
        let expected = sign(secret, id, timestamp, body);
        timestamp.abs_diff(now.timestamp()) <= TOLERANCE_SECONDS
            && signatures.split(' ').any(|signature| signature.as_bytes().ct_eq(expected.as_bytes()).into())
    })
}

//! Hashing and comparing a word at a time.
//!
//! The usual hashers need a 128-bit product, which Wasm has to emulate, and there `==` on slices goes byte by byte.

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    let mixed = (hash ^ word).wrapping_mul(GOLDEN);
    mixed ^ mixed >> 32
}

#[inline(always)]
fn finish(hash: u64) -> u32 {
    (hash.wrapping_mul(GOLDEN) >> 32) as u32
}

#[inline(always)]
fn word(bytes: &[u8; 8]) -> u64 {
    u64::from_le_bytes(*bytes)
}

#[inline(always)]
pub fn hash_words(words: &[u32]) -> u32 {
    finish(words.iter().fold(GOLDEN, |hash, &word| mix(hash, word.into())))
}

#[inline(always)]
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    let end = bytes.last_chunk().map_or_else(|| bytes.iter().fold(0, |end, &byte| end << 8 | u64::from(byte)), word);
    let start = mix(mix(GOLDEN, bytes.len() as u64), end);
    finish(bytes.as_chunks().0.iter().fold(start, |hash, chunk| mix(hash, word(chunk))))
}

/// `hashbrown` takes bits from both ends of a pointer-sized hash.
#[inline(always)]
pub fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// One of `slots` places for a number. Neighbouring numbers land far apart.
#[inline(always)]
pub fn slot(number: u64, slots: usize) -> usize {
    ((u64::from(finish(number)) * slots as u64) >> 32) as usize
}

#[inline(always)]
pub fn equal(a: &[u8], b: &[u8]) -> bool {
    match (a.last_chunk(), b.last_chunk()) {
        _ if a.len() != b.len() => false,
        (Some(a_end), Some(b_end)) => {
            word(a_end) == word(b_end) && a.as_chunks().0.iter().zip(b.as_chunks().0).all(|(a, b)| word(a) == word(b))
        }
        _ => a.iter().zip(b).all(|(a, b)| a == b),
    }
}

//! Makes a guest's text safe to show in a terminal or a log.

pub use millrace_model::text::steers;

/// The most that is kept of a message.
pub const MESSAGE_BYTES: usize = 8 << 10;

/// A name or other short value, on one line.
pub fn name(text: &str) -> String {
    escape(text, 200, &[])
}

/// A message, which may have several lines.
#[cfg(feature = "runtime")]
pub fn message(text: &str) -> String {
    escape(text.trim(), MESSAGE_BYTES, &['\n', '\t'])
}

/// About `most_bytes` of the text, with all that could steer a terminal or reorder a line spelled out.
pub fn escape(text: &str, most_bytes: usize, allowed: &[char]) -> String {
    millrace_model::text::escape_within(text, most_bytes.min(MESSAGE_BYTES), allowed)
}

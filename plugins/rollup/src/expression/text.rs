//! Functions of text, which count in characters.

use super::Fault;

/// One character for another, as in a UTF-8 database with a glibc locale.
pub fn lower(text: &str) -> String {
    text.chars().map(|c| c.to_lowercase().next().unwrap_or(c)).collect()
}

pub fn upper(text: &str) -> String {
    text.chars().map(|c| if c.to_uppercase().len() == 1 { c.to_uppercase().next().unwrap_or(c) } else { c }).collect()
}

pub fn left(text: &str, count: i64) -> &str {
    &text[..boundary(text, count, count < 0)]
}

pub fn right(text: &str, count: i64) -> &str {
    &text[boundary(text, count, count >= 0)..]
}

/// The byte that lies so many characters from one end.
fn boundary(text: &str, count: i64, from_end: bool) -> usize {
    let count = count.unsigned_abs() as usize;
    let skipped = if from_end { text.chars().count().saturating_sub(count) } else { count };
    text.char_indices().nth(skipped).map_or(text.len(), |(at, _)| at)
}

pub fn split_part<'a>(text: &'a str, separator: &str, position: i64) -> Result<&'a str, Fault> {
    let skipped = position.unsigned_abs().checked_sub(1).ok_or(Fault::Invalid("there is no part 0"))? as usize;
    let parts: Vec<&str> = if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
    Ok(if position > 0 { parts.get(skipped) } else { parts.iter().nth_back(skipped) }.copied().unwrap_or_default())
}

pub fn like(text: &str, pattern: &str) -> Result<bool, Fault> {
    let mut text = text.chars();
    let mut pattern = pattern.chars();
    // What followed the last `%`, and the text that it was last tried on.
    let mut retry = None;
    loop {
        let matches = match pattern.next() {
            Some('%') => {
                retry = Some((pattern.clone(), text.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') => text.next() == Some(pattern.next().ok_or(Fault::Invalid("the pattern ends in a backslash"))?),
            Some(wanted) => text.next() == Some(wanted),
            None if text.as_str().is_empty() => return Ok(true),
            None => false,
        };
        if !matches {
            let Some((rest, tried)) = &mut retry else { return Ok(false) };
            if tried.next().is_none() {
                return Ok(false);
            }
            pattern = rest.clone();
            text = tried.clone();
        }
    }
}

//! Keeps users' text from steering a terminal or reordering a line.

/// Control characters, line separators, and the marks that change the direction of writing.
pub fn steers(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with each letter that [`steers`] spelled out, but for those that are `allowed`.
pub fn escape(text: &str, allowed: &[char]) -> String {
    escape_within(text, usize::MAX, allowed)
}

/// As [`escape`], but ends with `…` once it has `most_bytes`.
pub fn escape_within(text: &str, most_bytes: usize, allowed: &[char]) -> String {
    let mut shown = String::with_capacity(text.len().min(most_bytes));
    for letter in text.chars() {
        if shown.len() >= most_bytes {
            shown.push('…');
            break;
        }
        if steers(letter) && !allowed.contains(&letter) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_steers_is_spelled_out() {
        assert_eq!(super::escape("é\x1b[2J\u{202e}\n\t", &['\n']), "é\\u{1b}[2J\\u{202e}\n\\t");
    }
}

//! Classes and case, as a UTF-8 database with a glibc locale has them.

use std::sync::OnceLock;

use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, HirKind};

/// The characters that text may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alphabet {
    Ascii,
    Unicode,
}

#[derive(Clone, Copy)]
pub enum Class {
    Alnum,
    Alpha,
    Ascii,
    Blank,
    Cntrl,
    Digit,
    Graph,
    Lower,
    Print,
    Punct,
    Space,
    Upper,
    Word,
    Xdigit,
}

const NAMES: [(&str, Class); 14] = [
    ("alnum", Class::Alnum),
    ("alpha", Class::Alpha),
    ("ascii", Class::Ascii),
    ("blank", Class::Blank),
    ("cntrl", Class::Cntrl),
    ("digit", Class::Digit),
    ("graph", Class::Graph),
    ("lower", Class::Lower),
    ("print", Class::Print),
    ("punct", Class::Punct),
    ("space", Class::Space),
    ("upper", Class::Upper),
    ("word", Class::Word),
    ("xdigit", Class::Xdigit),
];

/// From here on there are no letters, digits or spaces.
const END_OF_LETTERS: char = '\u{40000}';
/// From here on nothing has a case.
const END_OF_CASES: char = '\u{1f000}';

impl Class {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(known, _)| *known == name).map(|(_, class)| *class)
    }

    /// Found from the standard library's tables on first use, which spares the plugin a second copy of them.
    pub fn members(self, alphabet: Alphabet) -> ClassUnicode {
        static KNOWN: [[OnceLock<ClassUnicode>; NAMES.len()]; 2] = [const { [const { OnceLock::new() }; _] }; _];
        let find = || {
            let last = if alphabet == Alphabet::Ascii { '\x7f' } else { END_OF_LETTERS };
            let mut ranges: Vec<(char, char)> = Vec::new();
            for letter in ('\0'..=last).filter(|&letter| self.has(letter)) {
                let end = if letter == END_OF_LETTERS { char::MAX } else { letter };
                match ranges.last_mut() {
                    Some(range) if range.1 as u32 + 1 == letter as u32 => range.1 = end,
                    _ => ranges.push((letter, end)),
                }
            }
            ClassUnicode::new(ranges.into_iter().map(|(start, end)| ClassUnicodeRange::new(start, end)))
        };
        KNOWN[alphabet as usize][self as usize].get_or_init(find).clone()
    }

    fn has(self, c: char) -> bool {
        match self {
            Self::Alnum => c.is_ascii_digit() || Self::Alpha.has(c),
            Self::Alpha => c.is_alphabetic() || !c.is_ascii() && c.is_numeric() && is_decimal(c),
            Self::Ascii => c.is_ascii(),
            Self::Blank => c == ' ' || c == '\t',
            Self::Cntrl => c.is_control(),
            Self::Digit => c.is_ascii_digit(),
            Self::Graph => Self::Print.has(c) && !is_space(c),
            Self::Lower => c.is_lowercase() || upper(c) != c,
            Self::Print => !c.is_control() && c != '\u{2028}' && c != '\u{2029}',
            Self::Punct => Self::Graph.has(c) && !Self::Alnum.has(c),
            Self::Space => is_space(c),
            Self::Upper => c.is_uppercase() || lower(c) != c,
            Self::Word => c == '_' || Self::Alnum.has(c),
            Self::Xdigit => c.is_ascii_hexdigit(),
        }
    }
}

/// Spaces that forbid a line break are not spaces here.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

fn is_decimal(c: char) -> bool {
    static DIGITS: OnceLock<ClassUnicode> = OnceLock::new();
    let digits = DIGITS.get_or_init(|| match regex_syntax::parse(r"\d").map(hir::Hir::into_kind) {
        Ok(HirKind::Class(hir::Class::Unicode(digits))) => digits,
        _ => unreachable!("`\\d` is a class"),
    });
    digits.iter().any(|range| (range.start()..=range.end()).contains(&c))
}

/// What one character matches.
pub fn letter(c: char, ignore_case: bool) -> ClassUnicode {
    let cases = if ignore_case { [lower(c), upper(c)] } else { [c, c] };
    ClassUnicode::new(cases.map(|c| ClassUnicodeRange::new(c, c)))
}

pub fn range(start: char, end: char, ignore_case: bool) -> ClassUnicode {
    let cased = (start..=end.min(END_OF_CASES)).take_while(|_| ignore_case);
    let others = cased.flat_map(|c| [lower(c), upper(c)]).filter(|c| !(start..=end).contains(c));
    ClassUnicode::new(others.map(|c| ClassUnicodeRange::new(c, c)).chain([ClassUnicodeRange::new(start, end)]))
}

/// Only `İ` has a longer lower case, and C takes the first character of it.
pub fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// C leaves alone a letter such as `ß`, whose upper case is longer.
fn upper(c: char) -> char {
    let mut letters = c.to_uppercase();
    if letters.len() == 1 { letters.next().unwrap_or(c) } else { c }
}

//! What follows a backslash.

use regex_syntax::hir::ClassUnicode;

use super::{Class, Parser, Result};

pub enum Escape {
    Letter(char),
    Class(ClassUnicode),
    Reference(usize),
}

impl Parser<'_> {
    /// After the backslash. Constraints such as `\y` have been taken already, wherever they are allowed.
    pub(super) fn escape(&mut self) -> Result<Escape> {
        let before = self.rest;
        let letter = self.next().ok_or("it ends with a backslash")?;
        let code = match letter {
            'a' => 7,
            'b' => 8,
            'B' => '\\'.into(),
            'c' => u32::from(self.next().ok_or("`\\c` needs a character after it")?) & 0x1f,
            'e' => 0x1b,
            'f' => 0xc,
            'n' => 0xa,
            'r' => 0xd,
            't' => 9,
            'v' => 0xb,
            'u' => self.digits(16, 4, 4).ok_or("`\\u` needs four hexadecimal digits")?,
            'U' => self.digits(16, 8, 8).ok_or("`\\U` needs eight hexadecimal digits")?,
            'x' => self.digits(16, 1, 255).ok_or("`\\x` needs hexadecimal digits, without braces")?,
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => {
                let class = match letter.to_ascii_lowercase() {
                    'd' => Class::Digit,
                    's' => Class::Space,
                    _ => Class::Word,
                };
                let mut members = class.members(self.alphabet);
                if letter.is_ascii_uppercase() {
                    members.negate();
                }
                return Ok(Escape::Class(members));
            }
            '0'..='9' => {
                self.rest = before;
                // One digit is always a backreference, and more are if there have been that many groups.
                let group = self.digits(10, 1, 255).unwrap_or(u32::MAX) as usize;
                if letter != '0' && (before.len() - self.rest.len() == 1 || group <= self.groups) {
                    return Ok(Escape::Reference(group));
                }
                self.rest = before;
                // Three octal digits count only if they fit a byte.
                self.digits(8, 1, if letter <= '3' { 3 } else { 2 }).ok_or("the escape is neither octal nor a group")?
            }
            _ if letter.is_ascii_alphanumeric() => {
                let hint = match letter {
                    'p' | 'P' => "; use a class such as `[[:alpha:]]`",
                    'Q' | 'E' => "; escape each character, or begin the pattern with `***=`",
                    'z' => "; use `\\Z`",
                    _ => "",
                };
                return Err(format!("PostgreSQL has no `\\{letter}` here{hint}"));
            }
            _ => letter.into(),
        };
        char::from_u32(code).map(Escape::Letter).ok_or_else(|| format!("U+{code:X} is not a character"))
    }

    fn digits(&mut self, radix: u32, least: usize, most: usize) -> Option<u32> {
        let count = self.rest.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(count);
        (count >= least).then(|| u32::from_str_radix(digits, radix).unwrap_or(u32::MAX))
    }
}

//! Quantifiers, comments and single characters.

use super::{Parser, Result, class};

/// PostgreSQL's limit on a bound.
const MAX_REPEATS: usize = 255;

impl Parser<'_> {
    pub(super) fn quantifier(&mut self) -> Result<Option<(usize, Option<usize>)>> {
        let before = self.rest;
        let bounds = match self.next() {
            Some('*') => Some((0, None)),
            Some('+') => Some((1, None)),
            Some('?') => Some((0, Some(1))),
            Some('{') => self.bounds()?,
            _ => None,
        };
        if bounds.is_some() {
            _ = self.eat("?")
        } else {
            self.rest = before
        }
        Ok(bounds)
    }

    /// After a `{`, which is an ordinary character unless a digit follows.
    fn bounds(&mut self) -> Result<Option<(usize, Option<usize>)>> {
        let Some(least) = self.number() else { return Ok(None) };
        let most = if self.eat(",") { self.number() } else { Some(least) };
        if !self.eat("}") || least > most.unwrap_or(MAX_REPEATS) || most > Some(MAX_REPEATS) {
            return Err(format!("a bound is `{{m}}`, `{{m,}}` or `{{m,n}}`, with m ≤ n ≤ {MAX_REPEATS}"));
        }
        Ok(Some((least, most)))
    }

    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        loop {
            self.skip_space();
            let Some(digit) = self.rest.chars().next().and_then(|digit| digit.to_digit(10)) else { return number };
            number = Some(number.unwrap_or(0usize).saturating_mul(10).saturating_add(digit as usize));
            self.next();
        }
    }

    pub(super) fn skip_comments(&mut self) {
        self.skip_space();
        while self.eat("(?#") {
            self.rest = self.rest.split_once(')').map_or("", |(_, rest)| rest);
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        while self.options.expanded {
            self.rest = self.rest.trim_start_matches(class::is_space);
            if !self.eat("#") {
                return;
            }
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
        }
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn next(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next();
        self.rest = letters.as_str();
        letter
    }
}

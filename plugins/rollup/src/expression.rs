//! The syntax of `by` and `columns`.
//!
//! ```text
//! key       = (term | "unnest(" name ")") ["as" name]
//! aggregate = "count" ["(" ["*"] ")"] | function "(" term ["by" term | "," number] ")"
//! term      = name | grain "(" name ")"
//! ```

use millrace_plugin::{Error, Grain, Result, closest};

/// A column, or its times in buckets.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub column: String,
    pub grain: Option<Grain>,
}

impl Term {
    pub fn column(name: impl Into<String>) -> Self {
        Self { column: name.into(), grain: None }
    }
}

/// One entry of `by`.
#[derive(Debug)]
pub struct Key {
    pub term: Term,
    pub unnest: bool,
    pub name: String,
}

/// One entry of `columns`.
#[derive(Debug)]
pub enum Call {
    CountRows,
    Of(Function, Term),
    /// `first(x by t)` or `last(x by t)`.
    Ranked(Function, Term, Term),
    Quantile(Term, f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Count,
    Sum,
    Min,
    Max,
    Avg,
    BitOr,
    Union,
    First,
    Last,
    Distinct,
    Quantile,
}

const FUNCTIONS: [(Function, &str); 11] = [
    (Function::Count, "count"),
    (Function::Sum, "sum"),
    (Function::Min, "min"),
    (Function::Max, "max"),
    (Function::Avg, "avg"),
    (Function::BitOr, "bit_or"),
    (Function::Union, "union"),
    (Function::First, "first"),
    (Function::Last, "last"),
    (Function::Distinct, "distinct"),
    (Function::Quantile, "quantile"),
];

impl Function {
    pub fn name(self) -> &'static str {
        FUNCTIONS.iter().find(|(function, _)| *function == self).map_or("", |(_, name)| name)
    }
}

pub fn key(text: &str) -> Result<Key> {
    let mut parser = Parser { rest: text };
    let unnest = parser.call("unnest");
    let term = if unnest { Term::column(parser.name()?) } else { parser.term()? };
    if unnest {
        parser.expect(')')?;
    }
    let default = term.grain.map_or(term.column.as_str(), |grain| grain.name()).to_owned();
    let name = if parser.keyword("as") { parser.name()? } else { default };
    parser.end(Key { term, unnest, name })
}

pub fn call(text: &str) -> Result<Call> {
    let mut parser = Parser { rest: text };
    let name = parser.word().to_ascii_lowercase();
    let Some(&(function, _)) = FUNCTIONS.iter().find(|(_, known)| *known == name) else {
        let hint = closest(&name, &FUNCTIONS.map(|(_, name)| name));
        return Err(Error::settings(format_args!("`{name}` is not a function; {hint}")));
    };
    if function == Function::Count {
        let rest: String = parser.rest.split_whitespace().collect();
        if ["", "()", "(*)"].contains(&rest.as_str()) {
            return Ok(Call::CountRows);
        }
    }
    parser.expect('(')?;
    let term = parser.term()?;
    let call = match function {
        Function::Quantile => {
            let rank = parser.symbol(',').then(|| parser.word().parse().ok()).flatten();
            let rank = rank.filter(|rank| (0.0..=1.0).contains(rank));
            Call::Quantile(term, rank.ok_or_else(|| parser.expected("a rank from 0 to 1, as in quantile(x, 0.95),"))?)
        }
        Function::First | Function::Last if parser.keyword("by") => Call::Ranked(function, term, parser.term()?),
        Function::Count if term.column.eq_ignore_ascii_case("distinct") && !parser.rest.trim().starts_with(')') => {
            return Err(Error::settings("write `distinct(x)` to count distinct values"));
        }
        _ => Call::Of(function, term),
    };
    parser.expect(')')?;
    parser.end(call)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn term(&mut self) -> Result<Term> {
        let name = self.name()?;
        if !self.symbol('(') {
            return Ok(Term::column(name));
        }
        let Some(grain) = Grain::named(&name.to_ascii_lowercase()) else {
            let grains: Vec<&str> = Grain::ALL.iter().map(|grain| grain.name()).collect();
            return Err(Error::settings(format_args!("`{name}` is not a time bucket; {}", closest(&name, &grains))));
        };
        let column = self.name()?;
        self.expect(')')?;
        Ok(Term { column, grain: Some(grain) })
    }

    /// A word, or anything in double quotes, where two of those stand for one.
    fn name(&mut self) -> Result<String> {
        if !self.symbol('"') {
            let word = self.word();
            return if word.is_empty() { Err(self.expected("a name")) } else { Ok(word.into()) };
        }
        let mut name = String::new();
        loop {
            let (part, rest) = self.rest.split_once('"').ok_or_else(|| Error::settings("a `\"` is not closed"))?;
            name.push_str(part);
            self.rest = rest.strip_prefix('"').unwrap_or(rest);
            if !rest.starts_with('"') {
                return Ok(name);
            }
            name.push('"');
        }
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || "(),\"".contains(c)).unwrap_or(text.len());
        self.rest = &text[end..];
        &text[..end]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.attempt(|parser| parser.word().eq_ignore_ascii_case(keyword))
    }

    fn call(&mut self, function: &str) -> bool {
        self.attempt(|parser| parser.keyword(function) && parser.symbol('('))
    }

    fn attempt(&mut self, read: impl FnOnce(&mut Self) -> bool) -> bool {
        let before = self.rest;
        read(self) || {
            self.rest = before;
            false
        }
    }

    fn symbol(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: char) -> Result<()> {
        if self.symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn end<T>(&self, parsed: T) -> Result<T> {
        if self.rest.trim().is_empty() { Ok(parsed) } else { Err(self.expected("the end")) }
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest.trim() {
            "" => Error::settings(format_args!("expected {what} at the end")),
            rest => Error::settings(format_args!("expected {what} before `{rest}`")),
        }
    }
}

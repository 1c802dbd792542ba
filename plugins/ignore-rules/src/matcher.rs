//! Matching text against sets of patterns.
//!
//! Opening only checks the patterns. A set is compiled when a row first needs it, and then for ASCII alone until
//! other text arrives, since Unicode's classes make programs a hundred times larger.

use std::rc::Rc;

use fancy_regex::RegexBuilder;
use millrace_plugin::{Column, Error, Result};
use regex_automata::{
    Input, MatchKind,
    meta::{Cache, Regex},
    nfa::thompson::WhichCaptures,
};

use crate::{
    Map,
    pattern::{Alphabet, lower, translate},
};

/// When programs and remembered answers pass this, all are forgotten.
const MAX_HELD_BYTES: usize = 32 << 20;
/// The steps back that one pattern with lookaround or backreferences may take on one value.
const MAX_BACKTRACKS: usize = 10_000_000;

/// A pattern that is known to compile.
#[derive(Clone)]
pub struct Pattern {
    text: Rc<str>,
    /// Names the rule in messages.
    place: String,
}

impl Pattern {
    pub fn new(text: &str, place: String) -> Result<Self> {
        let pattern = Self { text: text.into(), place };
        let translation = translate(text, Alphabet::Ascii).map_err(|cause| pattern.error(cause))?;
        // The backtracking engine has limits of its own, which only compiling finds.
        if translation.backtracks {
            pattern.backtracking(&translation.text)?;
        }
        Ok(pattern)
    }

    fn backtracking(&self, translation: &str) -> Result<fancy_regex::Regex> {
        let mut builder = RegexBuilder::new(translation);
        builder.backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(usize::MAX).backref_fold(Some(lower));
        builder.build().map_err(|cause| self.error(format_args!("it cannot be honoured here: {cause}")))
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::settings(format_args!("{}: pattern `{:.200}`: {cause}", self.place, self.text))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MatcherId(u32);

/// Every matcher, within one bound on memory.
#[derive(Default)]
pub struct Matchers {
    all: Vec<Matcher>,
    /// Tenants often have the same rules, and then share a matcher.
    by_patterns: Map<Vec<Rc<str>>, MatcherId>,
    held_bytes: usize,
}

impl Matchers {
    pub fn add(&mut self, patterns: Vec<Pattern>) -> MatcherId {
        *self.by_patterns.entry(patterns.iter().map(|pattern| pattern.text.clone()).collect()).or_insert_with(|| {
            self.all.push(Matcher { patterns, held: None });
            MatcherId(self.all.len() as u32 - 1)
        })
    }

    pub fn with<T>(&mut self, id: MatcherId, work: impl FnOnce(&mut Matcher) -> Result<T>) -> Result<T> {
        let matcher = &mut self.all[id.0 as usize];
        self.held_bytes -= matcher.held_bytes();
        let result = work(matcher);
        self.held_bytes += matcher.held_bytes();
        if self.held_bytes > MAX_HELD_BYTES {
            self.all.iter_mut().for_each(|matcher| matcher.held = None);
            self.held_bytes = 0;
        }
        result
    }
}

/// Says whether any of some patterns matches.
pub struct Matcher {
    patterns: Vec<Pattern>,
    held: Option<Box<Held>>,
}

#[derive(Default)]
struct Held {
    ascii: Option<Program>,
    unicode: Option<Program>,
    answers: Map<Box<[u8]>, bool>,
    answer_bytes: usize,
}

impl Matcher {
    /// A null matches nothing.
    pub fn matches(&mut self, column: &Column, entry: usize) -> Result<bool> {
        let Some(text) = column.raw(entry) else { return Ok(false) };
        let held = self.held.get_or_insert_default();
        // The host makes a dictionary of values that repeat. Remembering others would cost more than matching them.
        let repeats = column.keys().is_some();
        if let Some(&answer) = repeats.then(|| held.answers.get(text)).flatten() {
            return Ok(answer);
        }
        let (slot, alphabet) =
            if text.is_ascii() { (&mut held.ascii, Alphabet::Ascii) } else { (&mut held.unicode, Alphabet::Unicode) };
        let program = match slot {
            Some(program) => program,
            None => slot.insert(Program::new(&self.patterns, alphabet)?),
        };
        let answer = program.matches(text)?;
        if repeats {
            held.answers.insert(text.into(), answer);
            held.answer_bytes += text.len() + 48;
        }
        Ok(answer)
    }

    fn held_bytes(&self) -> usize {
        self.held.as_ref().map_or(0, |held| {
            held.answer_bytes + held.ascii.iter().chain(&held.unicode).map(Program::size_bytes).sum::<usize>()
        })
    }
}

struct Program {
    /// All the patterns that need no backtracking, matched in one pass.
    automaton: Regex,
    cache: Cache,
    others: Vec<(fancy_regex::Regex, Pattern)>,
}

impl Program {
    fn new(patterns: &[Pattern], alphabet: Alphabet) -> Result<Self> {
        let (mut plain, mut others) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let translation = translate(&pattern.text, alphabet).map_err(|cause| pattern.error(cause))?;
            if translation.backtracks {
                others.push((pattern.backtracking(&translation.text)?, pattern.clone()));
            } else {
                plain.push(translation.text);
            }
        }
        let config = Regex::config().nfa_size_limit(None).which_captures(WhichCaptures::Implicit);
        let mut builder = Regex::builder();
        builder.configure(config.match_kind(MatchKind::All).hybrid_cache_capacity(8 << 20));
        let alternatives = (!plain.is_empty()).then(|| plain.join("|"));
        let automaton = builder.build_many(alternatives.as_slice())?;
        Ok(Self { cache: automaton.create_cache(), automaton, others })
    }

    fn matches(&mut self, text: &[u8]) -> Result<bool> {
        if self.automaton.search_half_with(&mut self.cache, &Input::new(text).earliest(true)).is_some() {
            return Ok(true);
        }
        for (regex, pattern) in &self.others {
            if regex.is_match(str::from_utf8(text)?).map_err(|cause| pattern.error(cause))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The backtracking engine does not tell its size, so that part is a generous guess.
    fn size_bytes(&self) -> usize {
        let others: usize = self.others.iter().map(|(regex, _)| (16 << 10) + 16 * regex.as_str().len()).sum();
        size_of::<Self>() + self.automaton.memory_usage() + self.cache.memory_usage() + others
    }
}

//! Translates PostgreSQL's advanced regular expressions (AREs) into the syntax of `regex` and `fancy-regex`.
//!
//! Only whether a pattern matches is kept, not where, so greediness is dropped. Every character becomes an explicit
//! set, so that nothing rests on the two dialects agreeing about case, classes or newlines.

mod bracket;
mod class;
mod escape;
mod scan;

use std::fmt::Write;

use regex_syntax::hir::ClassUnicode;

pub use self::class::{Alphabet, lower};
use self::{class::Class, escape::Escape};

const MAX_DEPTH: usize = 24;
/// The most states that a pattern may need once its bounds are written out.
const MAX_STATES: usize = 250_000;
/// About what a class such as `\w` needs over all of Unicode.
const CLASS_STATES: usize = 400;

type Result<T> = std::result::Result<T, String>;

pub struct Translation {
    pub text: String,
    /// Whether it needs `fancy-regex`.
    pub backtracks: bool,
}

/// The translation is right for text in `alphabet`. Whether there is one does not depend on that.
pub fn translate(pattern: &str, alphabet: Alphabet) -> Result<Translation> {
    let translation = Parser::new(pattern, alphabet, alphabet == Alphabet::Ascii).run()?;
    if translation.backtracks && alphabet == Alphabet::Ascii {
        return Parser::new(pattern, alphabet, false).run();
    }
    Ok(translation)
}

#[derive(Default)]
struct Options {
    ignore_case: bool,
    expanded: bool,
    literal: bool,
    /// `.` and `[^…]` do not match a newline.
    newline_stops: bool,
    /// `^` and `$` match at a newline.
    newline_anchors: bool,
}

#[derive(Clone, Copy)]
enum Boundary {
    Start,
    End,
    Either,
    Neither,
}

struct Parser<'a> {
    rest: &'a str,
    options: Options,
    alphabet: Alphabet,
    /// Whether the ASCII word boundaries of `regex` will do.
    native_boundaries: bool,
    out: String,
    backtracks: bool,
    depth: usize,
    in_lookaround: bool,
    /// How many capturing groups have begun.
    groups: usize,
    /// The groups that have matched exactly once on every way to this point.
    certain: Vec<usize>,
}

impl<'a> Parser<'a> {
    fn new(rest: &'a str, alphabet: Alphabet, native_boundaries: bool) -> Self {
        Self {
            rest,
            options: Options::default(),
            alphabet,
            native_boundaries,
            out: String::new(),
            backtracks: false,
            depth: 0,
            in_lookaround: false,
            groups: 0,
            certain: Vec::new(),
        }
    }

    fn run(mut self) -> Result<Translation> {
        self.prefixes()?;
        let states = if self.options.literal {
            self.rest.chars().map(|letter| self.letter(letter)).sum()
        } else {
            let states = self.alternatives()?;
            if !self.rest.is_empty() {
                return Err("a `)` has no `(`".into());
            }
            states
        };
        if states > MAX_STATES {
            return Err("it is too large once its bounds are written out".into());
        }
        Ok(Translation { text: self.out, backtracks: self.backtracks })
    }

    fn prefixes(&mut self) -> Result<()> {
        self.options.literal = self.eat("***=");
        if self.options.literal {
            return Ok(());
        }
        self.eat("***:");
        let Some(letters) = self.rest.strip_prefix("(?").filter(|rest| rest.starts_with(char::is_alphabetic)) else {
            return Ok(());
        };
        self.rest = letters;
        while !self.eat(")") {
            let letter = self.next();
            let options = &mut self.options;
            match letter {
                Some(case @ ('c' | 'i')) => options.ignore_case = case == 'i',
                Some(syntax @ ('t' | 'x')) => options.expanded = syntax == 'x',
                Some('q') => options.literal = true,
                Some(mode @ ('m' | 'n' | 'p' | 's' | 'w')) => {
                    options.newline_stops = "mnp".contains(mode);
                    options.newline_anchors = "mnw".contains(mode);
                }
                Some('b' | 'e') => return Err("the basic and extended syntaxes cannot be honoured here".into()),
                _ => {
                    return Err(
                        "options are a leading `(?letters)`, of the letters c, i, m, n, p, q, s, t, w, x".into()
                    );
                }
            }
        }
        Ok(())
    }

    /// Reads up to a `)` or the end. This and the methods below return about how many states they wrote.
    fn alternatives(&mut self) -> Result<usize> {
        let certain = self.certain.len();
        let mut states = 0usize;
        loop {
            self.skip_comments();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                self.certain.truncate(certain);
                return Ok(states);
            }
            if self.eat("|") {
                self.out.push('|');
                self.certain.truncate(certain);
            } else {
                states = states.saturating_add(self.piece()?);
            }
        }
    }

    /// A constraint, or an atom and its quantifier.
    fn piece(&mut self) -> Result<usize> {
        if self.quantifier()?.is_some() {
            return Err("a quantifier follows nothing that can repeat".into());
        }
        if let Some(states) = self.constraint()? {
            return Ok(states);
        }
        let (start, group) = (self.out.len(), self.groups + 1);
        let captures = self.rest.starts_with('(') && !self.rest.starts_with("(?") && !self.in_lookaround;
        let states = self.atom()?;
        self.skip_comments();
        let Some((least, most)) = self.quantifier()? else {
            self.certain.extend(captures.then_some(group));
            return Ok(states);
        };
        // `fancy-regex` refuses to repeat what is plainly empty, or only a constraint. An alternative that never
        // matches hides that.
        if self.out[start..].starts_with("(?:") {
            self.out.pop();
            self.out.push('|');
            self.set(ClassUnicode::empty());
            self.out.push(')');
        }
        let _ = write!(self.out, "{{{least},{}}}", most.map_or(String::new(), |most| most.to_string()));
        Ok(states.saturating_add(1).saturating_mul(most.unwrap_or(least).max(1)))
    }

    fn constraint(&mut self) -> Result<Option<usize>> {
        let lines = self.options.newline_anchors;
        let anchors = [("^", if lines { "(?m:^)" } else { r"\A" }), ("$", if lines { "(?m:$)" } else { r"\z" })];
        if let Some((_, anchor)) = anchors.iter().chain(&[(r"\A", r"\A"), (r"\Z", r"\z")]).find(|(a, _)| self.eat(a)) {
            self.out.push_str(anchor);
            return Ok(Some(1));
        }
        let boundaries = [
            (r"\m", Boundary::Start),
            ("[[:<:]]", Boundary::Start),
            (r"\M", Boundary::End),
            ("[[:>:]]", Boundary::End),
            (r"\y", Boundary::Either),
            (r"\Y", Boundary::Neither),
        ];
        if let Some((_, boundary)) = boundaries.into_iter().find(|(text, _)| self.eat(text)) {
            self.boundary(boundary);
            return Ok(Some(4 * CLASS_STATES));
        }
        let Some(opening) = ["(?=", "(?!", "(?<=", "(?<!"].into_iter().find(|opening| self.eat(opening)) else {
            return Ok(None);
        };
        self.backtracks = true;
        let outer = std::mem::replace(&mut self.in_lookaround, true);
        let states = self.group(opening)?;
        self.in_lookaround = outer;
        Ok(Some(states))
    }

    fn boundary(&mut self, boundary: Boundary) {
        // `W` stands for the characters of words.
        let (native, spelled) = match boundary {
            Boundary::Start => (r"(?-u:\b{start})", "(?<!W)(?=W)"),
            Boundary::End => (r"(?-u:\b{end})", "(?<=W)(?!W)"),
            Boundary::Either => (r"(?-u:\b)", "(?:(?<!W)(?=W)|(?<=W)(?!W))"),
            Boundary::Neither => (r"(?-u:\B)", "(?:(?<=W)(?=W)|(?<!W)(?!W))"),
        };
        if self.native_boundaries {
            return self.out.push_str(native);
        }
        self.backtracks = true;
        for letter in spelled.chars() {
            if letter == 'W' { self.set(Class::Word.members(self.alphabet)) } else { self.out.push(letter) }
        }
    }

    fn atom(&mut self) -> Result<usize> {
        match self.next().unwrap_or_default() {
            '(' if self.eat("?:") => self.group("(?:"),
            '(' if self.rest.starts_with('?') => {
                Err("PostgreSQL has no such `(?`: groups have no names, and options stand only at the start".into())
            }
            '(' if self.in_lookaround => self.group("(?:"),
            '(' => {
                self.groups += 1;
                self.out.push_str("(?:");
                let states = self.group("(")?;
                self.out.push(')');
                Ok(states)
            }
            '.' => {
                let any = self.complement(ClassUnicode::empty());
                self.set(any);
                Ok(10)
            }
            '[' => self.bracket(),
            '\\' => match self.escape()? {
                Escape::Letter(letter) => Ok(self.letter(letter)),
                Escape::Class(members) => {
                    self.set(members);
                    Ok(CLASS_STATES)
                }
                Escape::Reference(group) => self.reference(group),
            },
            letter => Ok(self.letter(letter)),
        }
    }

    fn group(&mut self, opening: &str) -> Result<usize> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("groups nest more than {MAX_DEPTH} deep"));
        }
        self.out.push_str(opening);
        let states = self.alternatives()?;
        if !self.eat(")") {
            return Err("a `(` is not closed".into());
        }
        self.out.push(')');
        self.depth -= 1;
        Ok(states.saturating_add(1))
    }

    /// PostgreSQL settles what an inner, optional or repeated group matched before it looks at what follows, and
    /// never tries another way. A backtracking engine does, so the two agree only on the groups in `certain`.
    fn reference(&mut self, group: usize) -> Result<usize> {
        if self.in_lookaround {
            return Err("a lookahead or lookbehind cannot hold a backreference".into());
        }
        if group > self.groups {
            return Err(format!("`\\{group}` has no group before it"));
        }
        if !self.certain.contains(&group) {
            return Err(format!(
                "`\\{group}` cannot be honoured here: its group must come before it, and must not be optional, \
                 repeated, or inside another group or alternative"
            ));
        }
        self.backtracks = true;
        let _ = write!(self.out, "(?:(?{}:\\k<{group}>))", if self.options.ignore_case { "i" } else { "" });
        Ok(1)
    }

    fn letter(&mut self, letter: char) -> usize {
        if letter.is_ascii() && !self.options.ignore_case {
            self.write_letter(letter);
        } else {
            self.set(class::letter(letter, self.options.ignore_case));
        }
        letter.len_utf8()
    }

    /// What `[^…]` matches.
    fn complement(&self, mut members: ClassUnicode) -> ClassUnicode {
        if self.options.newline_stops {
            members.union(&class::letter('\n', false));
        }
        members.negate();
        members
    }

    fn set(&mut self, mut members: ClassUnicode) {
        if self.alphabet == Alphabet::Ascii {
            members.intersect(&Class::Ascii.members(Alphabet::Ascii));
        }
        if members.ranges().is_empty() {
            return self.out.push_str(r"[^\x00-\x{10ffff}]");
        }
        self.out.push('[');
        for range in members.iter() {
            self.write_letter(range.start());
            self.out.push('-');
            self.write_letter(range.end());
        }
        self.out.push(']');
    }

    fn write_letter(&mut self, letter: char) {
        if letter.is_ascii_alphanumeric() {
            self.out.push(letter);
        } else {
            let _ = write!(self.out, "\\x{{{:x}}}", u32::from(letter));
        }
    }
}

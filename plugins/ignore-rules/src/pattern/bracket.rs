//! Bracket expressions.

use regex_syntax::hir::ClassUnicode;

use super::{CLASS_STATES, Class, Escape, Parser, Result, class};

enum Item {
    Letter(char),
    /// `[.x.]`, which is `x` as a range of one.
    Element(char),
    Set(ClassUnicode),
    /// A `-` that is neither first nor last.
    Dash,
}

impl<'a> Parser<'a> {
    /// After the `[`.
    pub(super) fn bracket(&mut self) -> Result<usize> {
        let before = self.rest;
        let negated = self.eat("^");
        let ignore_case = self.options.ignore_case;
        let mut members = ClassUnicode::empty();
        let mut first = true;
        while first || !self.eat("]") {
            let item = self.item(first)?;
            first = false;
            let dash = self.rest.starts_with('-') && !self.rest.starts_with("-]");
            members.union(&match item {
                Item::Letter(start) | Item::Element(start) if dash => {
                    self.next();
                    let end = match self.item(false)? {
                        Item::Letter(end) | Item::Element(end) => Some(end),
                        Item::Dash => Some('-'),
                        Item::Set(_) => None,
                    };
                    let end =
                        end.filter(|&end| start <= end).ok_or("a range must run from a character to a later one")?;
                    class::range(start, end, ignore_case)
                }
                Item::Letter(letter) => class::letter(letter, ignore_case),
                Item::Element(letter) => class::range(letter, letter, ignore_case),
                Item::Set(set) => set,
                Item::Dash => return Err("a `-` in brackets must be first, last, or between two characters".into()),
            });
        }
        let members = if negated { self.complement(members) } else { members };
        self.set(members);
        let text = &before[..before.len() - self.rest.len()];
        let classes = ["[:", r"\w", r"\W"].iter().any(|class| text.contains(class));
        Ok(if classes { CLASS_STATES } else { 10 } + text.len())
    }

    fn item(&mut self, first: bool) -> Result<Item> {
        if let Some(name) = self.enclosed("[:", ":]")? {
            let class = match Class::named(name).ok_or_else(|| format!("`[:{name}:]` is not a class"))? {
                Class::Lower | Class::Upper if self.options.ignore_case => Class::Alpha,
                class => class,
            };
            return Ok(Item::Set(class.members(self.alphabet)));
        }
        if let Some(name) = self.enclosed("[.", ".]")? {
            return Ok(Item::Element(element(name)?));
        }
        if let Some(name) = self.enclosed("[=", "=]")? {
            return Ok(Item::Set(class::letter(element(name)?, self.options.ignore_case)));
        }
        Ok(match self.next().ok_or("a `[` is not closed")? {
            '-' if !first && !self.rest.starts_with(']') => Item::Dash,
            '\\' => match self.escape()? {
                Escape::Letter(letter) => Item::Letter(letter),
                Escape::Class(members) => Item::Set(members),
                Escape::Reference(_) => return Err("brackets cannot hold a backreference".into()),
            },
            letter => Item::Letter(letter),
        })
    }

    fn enclosed(&mut self, opening: &str, closing: &str) -> Result<Option<&'a str>> {
        if !self.eat(opening) {
            return Ok(None);
        }
        let name;
        (name, self.rest) = self.rest.split_once(closing).ok_or_else(|| format!("a `{opening}` is not closed"))?;
        Ok(Some(name))
    }
}

fn element(name: &str) -> Result<char> {
    name.parse().map_err(|_| format!("the collating element `{name}` cannot be honoured here; write the character"))
}

//! The rules in the settings.

use millrace_plugin::{Batch, Error, Input, Result, Setup};

use crate::{
    Map,
    equality::Equality,
    matcher::{MatcherId, Matchers, Pattern},
    read_text, report,
    settings::Rule,
};

/// A row is ignored if any of these holds.
pub struct Rules(Vec<Condition>);

/// True or false for every row: a null neither matches nor equals anything, so with `not` it holds.
struct Condition {
    test: Test,
    not: bool,
}

enum Test {
    Null(Input),
    Equals(Input, Equality, Map<Vec<u8>, ()>),
    Matches(Input, MatcherId),
    All(Vec<Condition>),
}

impl Rules {
    pub fn new(rules: &[Rule], setup: &mut Setup, matchers: &mut Matchers) -> Result<Self> {
        let mut problems = Vec::new();
        let mut conditions = Vec::new();
        // Plain rules on one column become one test, so that their number costs nothing for each row.
        let mut patterns: Vec<(Input, Vec<Pattern>)> = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let place = format!("with.rules[{index}]");
            let added = match rule {
                Rule { column: Some(name), matches: Some(text), equals: None, null: None, all: None, not: false } => {
                    pattern(name, text, &place, setup).map(|(input, pattern)| {
                        match patterns.iter_mut().find(|(known, _)| *known == input) {
                            Some((_, others)) => others.push(pattern),
                            None => patterns.push((input, vec![pattern])),
                        }
                    })
                }
                _ => Condition::new(rule, &place, setup, matchers).map(|new| add(&mut conditions, new)),
            };
            problems.extend(added.err());
        }
        report(problems)?;
        let tests = patterns.into_iter().map(|(input, patterns)| Test::Matches(input, matchers.add(patterns)));
        conditions.extend(tests.map(|test| Condition { test, not: false }));
        Ok(Self(conditions))
    }

    pub fn apply(&self, batch: &Batch, matchers: &mut Matchers, keep: &mut [bool]) -> Result<()> {
        for condition in &self.0 {
            keep.iter_mut().zip(condition.holds(batch, matchers)?).for_each(|(keep, holds)| *keep &= !holds);
        }
        Ok(())
    }
}

fn add(conditions: &mut Vec<Condition>, mut new: Condition) {
    for known in conditions.iter_mut().filter(|known| !known.not && !new.not) {
        if let (Test::Equals(a, _, values), Test::Equals(b, _, more)) = (&mut known.test, &mut new.test)
            && a == b
        {
            return values.extend(more.drain());
        }
    }
    conditions.push(new);
}

fn pattern(column: &str, text: &str, place: &str, setup: &mut Setup) -> Result<(Input, Pattern)> {
    Ok((read_text(setup, column).map_err(|error| error.within(place))?, Pattern::new(text, place.into())?))
}

impl Condition {
    fn new(rule: &Rule, place: &str, setup: &mut Setup, matchers: &mut Matchers) -> Result<Self> {
        let here = |error: Error| error.within(place);
        let test = match (&rule.column, &rule.matches, &rule.equals, rule.null, &rule.all) {
            (Some(name), Some(text), None, None, None) => {
                let (input, pattern) = pattern(name, text, place, setup)?;
                Test::Matches(input, matchers.add(vec![pattern]))
            }
            (Some(name), None, Some(values), None, None) => {
                let (input, ty) = setup.read_any(name).map_err(here)?;
                let equality = Equality::of(setup, name).map_err(here)?;
                let values = values.identities(ty, equality).map_err(here)?;
                Test::Equals(input, equality, values.into_iter().map(|value| (value, ())).collect())
            }
            (Some(name), None, None, Some(_), None) => Test::Null(setup.read_any(name).map_err(here)?.0),
            (None, None, None, None, Some(rules)) if rules.is_empty() => {
                return Err(here(Error::settings("`all` is empty, so it would hold for every row")));
            }
            (None, None, None, None, Some(rules)) => {
                let each = |(index, rule)| Self::new(rule, &format!("{place}.all[{index}]"), setup, matchers);
                Test::All(rules.iter().enumerate().map(each).collect::<Result<_>>()?)
            }
            _ => {
                return Err(here(Error::settings("give `column` and one of `matches`, `equals` and `null`; or `all`")));
            }
        };
        Ok(Self { test, not: rule.not != (rule.null == Some(false)) })
    }

    fn holds(&self, batch: &Batch, matchers: &mut Matchers) -> Result<Vec<bool>> {
        let mut holds = match &self.test {
            Test::Null(input) => {
                let column = batch.column(*input);
                column.map_entries(|entry| column.is_null(entry))
            }
            Test::Equals(input, equality, values) => {
                let (column, mut scratch) = (batch.column(*input), Vec::new());
                column.map_entries(|entry| {
                    equality.identity(column, entry, &mut scratch).is_some_and(|v| values.contains_key(v))
                })
            }
            Test::Matches(input, id) => {
                let column = batch.column(*input);
                matchers.with(*id, |matcher| column.try_map_entries(|entry| matcher.matches(column, entry)))?
            }
            Test::All(conditions) => {
                let mut all = vec![true; batch.rows()];
                for condition in conditions {
                    all.iter_mut().zip(condition.holds(batch, matchers)?).for_each(|(all, holds)| *all &= holds);
                }
                all
            }
        };
        holds.iter_mut().for_each(|holds| *holds ^= self.not);
        Ok(holds)
    }
}

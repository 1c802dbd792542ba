//! Ignores rows by patterns, values and nulls. `docs/standard-plugins.md` is the manual.

mod equality;
mod literal;
mod lookup;
mod matcher;
mod pattern;
mod rules;
mod settings;

use millrace_plugin::{Batch, Error, Filter, Input, Result, Setup, Type};

use crate::{lookup::LookupRules, matcher::Matchers, rules::Rules, settings::Settings};

/// Changes whenever the same input would give other results.
const BEHAVIOUR: &str = "1";

type Map<K, V> = hashbrown::HashMap<K, V, foldhash::fast::FixedState>;

/// The plugin.
pub struct IgnoreRules {
    rules: Rules,
    lookup: Option<LookupRules>,
    matchers: Matchers,
}

millrace_plugin::export!(filter: IgnoreRules);

impl Filter for IgnoreRules {
    fn open(setup: &mut Setup) -> Result<Self> {
        setup.behaviour(BEHAVIOUR);
        let settings: Settings = setup.settings()?;
        if settings.rules.is_none() && settings.lookup.is_none() {
            return Err(Error::settings("give `with.rules`, `with.lookup` or both"));
        }
        let mut matchers = Matchers::default();
        let rules = Rules::new(&settings.rules.unwrap_or_default(), setup, &mut matchers)?;
        let lookup = settings.lookup.map(|lookup| LookupRules::new(&lookup, setup, &mut matchers)).transpose()?;
        Ok(Self { rules, lookup, matchers })
    }

    fn keep(&mut self, batch: &Batch) -> Result<Vec<bool>> {
        let mut keep = vec![true; batch.rows()];
        self.rules.apply(batch, &mut self.matchers, &mut keep)?;
        if let Some(lookup) = &self.lookup {
            lookup.apply(batch, &mut self.matchers, &mut keep)?;
        }
        Ok(keep)
    }
}

/// Asks for a column that patterns are matched against.
fn read_text(setup: &mut Setup, name: &str) -> Result<Input> {
    if setup.property(name, "type").is_some_and(|ty| ty.ends_with("citext")) {
        return Err(Error::settings(format_args!(
            "`{name}` is `citext`, for which a pattern ignores case; cast it to `text` in the source's `computed`, and \
             begin the pattern with `(?i)`"
        )));
    }
    match setup.read_any(name)? {
        (input, Type::Text | Type::Json) => Ok(input),
        (_, ty) => Err(Error::settings(format_args!("a pattern needs text, but `{name}` is {ty}"))),
    }
}

/// One error for all the problems, if there are any.
fn report(mut problems: Vec<Error>) -> Result<()> {
    const MAX_SHOWN: usize = 10;
    if problems.len() > MAX_SHOWN {
        let more = problems.drain(MAX_SHOWN..).count();
        problems.push(Error::settings(format_args!("and {more} more")));
    }
    let lines: Vec<String> = problems.iter().map(Error::to_string).collect();
    if lines.is_empty() { Ok(()) } else { Err(Error::settings(lines.join("\n"))) }
}

//! The rules in a lookup.
//!
//! Rules with the same values in the `equals` columns form a *scope*, which has one matcher for each `matches`
//! column. A row finds its scope by hashing and meets no other rule, however many there are.

use millrace_plugin::{Batch, Column, Error, Input, Lookup, Result, Setup, Type, types::Text};

use crate::{
    Map,
    equality::Equality,
    matcher::{MatcherId, Matchers, Pattern},
    read_text, report, settings,
};

/// The scope of a row that no rule is about.
const NOWHERE: u32 = u32::MAX;

pub struct LookupRules {
    levels: Vec<Level>,
    texts: Vec<Input>,
    /// For each scope, the matcher of each of `texts`.
    scopes: Vec<Vec<Option<MatcherId>>>,
}

/// One `equals` column, which narrows the scopes of the columns before it.
struct Level {
    input: Input,
    equality: Equality,
    values: Map<Vec<u8>, u32>,
    /// From the wider scope and the value's number.
    scopes: Map<(u32, u32), u32>,
}

impl LookupRules {
    pub fn new(settings: &settings::Lookup, setup: &mut Setup, matchers: &mut Matchers) -> Result<Self> {
        if settings.equals.is_empty() && settings.matches.is_empty() {
            return Err(Error::settings("with.lookup: give `equals`, `matches` or both"));
        }
        let lookup = setup.lookup(&settings.name).map_err(|error| error.within("with.lookup.name"))?.clone();
        let ids = settings.id.as_ref().map(|id| lookup.column(id)).transpose();
        let ids = ids.map_err(|error| error.within("with.lookup.id"))?;

        let mut scope_of_rule = vec![0; lookup.rows()];
        let mut levels = Vec::new();
        for (ours, theirs) in &settings.equals {
            let level = Level::new(setup, ours, &lookup, theirs, &mut scope_of_rule);
            levels.push(level.map_err(|error| error.within(format_args!("with.lookup.equals.{ours}")))?);
        }
        let count = levels.last().map_or(1, |level| level.scopes.len());

        let mut problems = Vec::new();
        let mut texts = Vec::new();
        let mut scopes = vec![Vec::new(); count];
        for (ours, theirs) in &settings.matches {
            let here = |error: Error| error.within(format_args!("with.lookup.matches.{ours}"));
            texts.push(read_text(setup, ours).map_err(here)?);
            let mut patterns = vec![Vec::new(); count];
            for (rule, text) in lookup.get::<Text>(theirs).map_err(here)?.iter().enumerate() {
                let (Some(text), Some(scope)) = (text, patterns.get_mut(scope_of_rule[rule] as usize)) else {
                    continue;
                };
                match pattern(text, format!("{} of lookup `{}`, {theirs}", name(ids, rule), settings.name)) {
                    Ok(pattern) => scope.push(pattern),
                    Err(problem) => problems.push(problem),
                }
            }
            for (scope, patterns) in scopes.iter_mut().zip(patterns) {
                scope.push((!patterns.is_empty()).then(|| matchers.add(patterns)));
            }
        }
        report(problems)?;
        Ok(Self { levels, texts, scopes })
    }

    pub fn apply(&self, batch: &Batch, matchers: &mut Matchers, keep: &mut [bool]) -> Result<()> {
        let mut scopes: Vec<u32> = keep.iter().map(|&keep| if keep { 0 } else { NOWHERE }).collect();
        self.levels.iter().for_each(|level| level.narrow(batch.column(level.input), &mut scopes));
        if self.texts.is_empty() {
            keep.iter_mut().zip(scopes).for_each(|(keep, scope)| *keep &= scope == NOWHERE);
            return Ok(());
        }
        // Taking one scope at a time compiles its patterns at most once a batch, however tenants are interleaved.
        let mut rows: Vec<(u32, u32)> = scopes.into_iter().zip(0..).filter(|&(scope, _)| scope != NOWHERE).collect();
        if !rows.is_sorted() {
            rows.sort_unstable();
        }
        let runs: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
        for (index, &text) in self.texts.iter().enumerate() {
            let column = batch.column(text);
            let mut verdicts = vec![(None, false); column.entries()];
            for run in &runs {
                let Some(id) = self.scopes[run[0].0 as usize][index] else { continue };
                matchers.with(id, |matcher| {
                    for row in run.iter().map(|&(_, row)| row as usize) {
                        let entry = column.entry(row);
                        let verdict = &mut verdicts[entry];
                        if verdict.0 != Some(id) {
                            *verdict = (Some(id), matcher.matches(column, entry).map_err(|e| Error::row(row, e))?);
                        }
                        keep[row] &= !verdict.1;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

impl Level {
    /// Also narrows the scope of each rule.
    fn new(setup: &mut Setup, ours: &str, lookup: &Lookup, theirs: &str, scope_of_rule: &mut [u32]) -> Result<Self> {
        let ((input, ty), column) = (setup.read_any(ours)?, lookup.column(theirs)?);
        let float = |ty| matches!(ty, Type::Float32 | Type::Float64);
        let other = column.ty();
        if !(ty == other || ty.is_integer() && other.is_integer() || float(ty) && float(other)) {
            return Err(Error::settings(format_args!(
                "`{ours}` is {ty}, but the lookup's `{theirs}` is {other}; cast it in the lookup's query"
            )));
        }
        let equality = Equality::of(setup, ours)?;
        let mut level = Self { input, equality, values: Map::default(), scopes: Map::default() };
        let mut scratch = Vec::new();
        for (rule, scope) in scope_of_rule.iter_mut().enumerate().filter(|(_, scope)| **scope != NOWHERE) {
            *scope = equality.identity(column, column.entry(rule), &mut scratch).map_or(NOWHERE, |value| {
                let (next_value, next_scope) = (level.values.len() as u32, level.scopes.len() as u32);
                let value = *level.values.entry(value.to_vec()).or_insert(next_value);
                *level.scopes.entry((*scope, value)).or_insert(next_scope)
            });
        }
        Ok(level)
    }

    fn narrow(&self, column: &Column, scopes: &mut [u32]) {
        let mut scratch = Vec::new();
        let number = |entry| {
            self.equality.identity(column, entry, &mut scratch).and_then(|value| self.values.get(value).copied())
        };
        let mut last = ((NOWHERE, None), NOWHERE);
        for (scope, value) in scopes.iter_mut().zip(column.map_entries(number)) {
            if last.0 != (*scope, value) {
                let narrower = value.and_then(|value| self.scopes.get(&(*scope, value)).copied());
                last = ((*scope, value), narrower.unwrap_or(NOWHERE));
            }
            *scope = last.1;
        }
    }
}

/// An empty pattern matches everything, but in a table it is far more likely a field that was left blank.
fn pattern(text: &str, place: String) -> Result<Pattern> {
    if text.is_empty() {
        return Err(Error::settings(format_args!(
            "{place}: the pattern is empty, which would ignore every row; make it null, or `.*` if that is meant"
        )));
    }
    Pattern::new(text, place)
}

fn name(ids: Option<&Column>, rule: usize) -> String {
    let id = ids.and_then(|ids| {
        let entry = ids.entry(rule);
        match ids.ty() {
            Type::Int16 | Type::Int32 | Type::Int64 => (!ids.is_null(entry)).then(|| ids.integer(entry).to_string()),
            Type::Text | Type::Numeric => Some(String::from_utf8_lossy(ids.raw(entry)?).into()),
            Type::Uuid => Some(format!("{:032x}", u128::from_be_bytes(*ids.raw(entry)?.first_chunk()?))),
            _ => None,
        }
    });
    id.map_or_else(|| format!("row {}", rule + 1), |id| format!("rule {id}"))
}

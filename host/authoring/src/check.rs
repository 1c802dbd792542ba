//! Runs one case against a plugin, in every way that a pipeline might.

mod compare;
mod groups;
#[cfg(test)]
mod tests;
mod ways;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result};
use millrace_model::Batch;
use millrace_sandbox::{GuestLog, Opening, Plugin, PluginError};
use serde::Serialize;

use self::ways::{Made, Way};
pub(crate) use self::{
    compare::Pair,
    groups::Groups,
    ways::{dictionary_encoded, full_batch_rows, plain},
};
use crate::{
    case::{Case, Expect, Rows, show_row},
    count,
};

/// The most differing rows that a verdict holds.
const MOST_DIFFERENCES: usize = 20;

/// How a case went.
#[derive(Debug, Serialize)]
pub(crate) struct Verdict {
    pub case: PathBuf,
    pub status: Status,
    /// In how many ways the rows were fed.
    pub ways: usize,
    pub seconds: f64,
    #[serde(flatten)]
    pub fault: Option<Fault>,
    /// What the plugin printed: in the way that failed, or else in the first.
    pub log: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Passed,
    /// It passes now that its expectation is rewritten.
    Updated,
    Failed,
    /// The case's own files are at fault.
    Invalid,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Fault {
    pub message: String,
    /// Given if the case passes with its rows fed whole.
    pub way: Option<String>,
    pub help: Option<String>,
    /// The first of the rows that differ.
    pub differences: Vec<Difference>,
}

/// Rows are written as in a case.
#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    /// Counted from 1, among the expected rows if it is one of them.
    pub row: usize,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub columns: Vec<String>,
}

impl Fault {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::new(describe(&error))
    }
}

/// Checks the case at `path`. With `update`, an expectation that does not hold is rewritten first.
pub(crate) fn check(plugin: &Plugin, path: &Path, update: bool) -> Verdict {
    let started = Instant::now();
    let mut verdict =
        Verdict { case: path.to_owned(), status: Status::Passed, ways: 0, seconds: 0.0, fault: None, log: Vec::new() };
    if let Err(error) = verdict.decide(plugin, update) {
        (verdict.status, verdict.fault) = (Status::Invalid, Some(error.into()));
    } else if verdict.fault.is_some() {
        verdict.status = Status::Failed;
    }
    Verdict { seconds: started.elapsed().as_secs_f64(), ..verdict }
}

impl Verdict {
    fn decide(&mut self, plugin: &Plugin, update: bool) -> Result<()> {
        let mut case = Case::load(&self.case)?;
        let run = |way: Way, case: &Case| {
            let opening = Opening { log: GuestLog::new(), ..case.opening() };
            (way.run(plugin, &opening, &case.input), opening.log.take())
        };
        let first;
        (first, self.log) = run(Way::whole(&case.input), &case);
        self.ways = 1;
        if update && judge(&case, &first).is_err() && rewrite(&case, &first)? {
            case = Case::load(&self.case)?;
            self.status = Status::Updated;
        }
        self.fault = judge(&case, &first).err();
        let failed_to_open = matches!(plugin_error(&first), Some(PluginError::Settings(_)));
        // Smaller batches may rightly stay within a limit, and a larger one would only wait for it again.
        let passed_limit = matches!(plugin_error(&first), Some(PluginError::Limit(_)));
        if self.fault.is_some() || failed_to_open || passed_limit {
            return Ok(());
        }
        for way in Way::others(&case.input, first.as_ref().ok().map(|made| &made.plan)) {
            let (result, log) = run(way, &case);
            self.ways += 1;
            if let Err(fault) = judge(&case, &result) {
                self.fault = Some(Fault { way: Some(way.to_string()), help: Some(way.hint().into()), ..fault });
                self.log = log;
                break;
            }
        }
        Ok(())
    }
}

fn judge(case: &Case, result: &Result<Made>) -> Result<(), Fault> {
    match (&case.expect, result) {
        (Expect::Rows(expected), Ok(made)) => {
            compare::check_columns(&case.checks, &made.rows)?;
            let (expected, actual, pairs) = pair_up(case, expected, made)?;
            differences(&expected, &actual, &pairs).map_or(Ok(()), Err)
        }
        (Expect::Error { text, row }, Err(error)) => {
            let wanted = match row {
                _ if !format!("{error:#}").contains(text) => format!("an error with `{text}`"),
                Some(row) if blamed_row(result) != Some(*row) => format!("the error to blame input row {row}"),
                _ => return Ok(()),
            };
            Err(Fault::new(format!("expected {wanted}, but got: {}", describe(error))))
        }
        (Expect::Error { text, .. }, Ok(made)) => {
            let rows = count(made.rows.rows(), "row");
            Err(Fault::new(format!("expected an error with `{text}`, but the plugin made {rows}")))
        }
        (Expect::Nothing, Ok(_)) => Err(Fault {
            help: Some("add `rows` or `error` under [expect], or have `--update` write them".into()),
            ..Fault::new("the case expects nothing")
        }),
        (Expect::Nothing, Err(error)) => Err(Fault {
            help: Some("if the case should fail, give a part of the message as `error` under [expect]".into()),
            ..Fault::new(describe(error))
        }),
        (Expect::Rows(_), Err(error)) => Err(Fault::new(describe(error))),
    }
}

/// The expected and the actual rows without the ignored columns, and their pairs.
fn pair_up(case: &Case, expected: &Rows, made: &Made) -> Result<(Batch, Batch, Vec<Pair>)> {
    let actual = compared(case, &made.rows);
    let expected =
        expected.read_as(made.rows.fields()).context("cannot read the expected rows as the plugin's output")?;
    let expected = compared(case, &expected);
    let pairs = compare::pair_up(&expected, &actual, &made.plan, &case.checks);
    Ok((expected, actual, pairs))
}

fn compared(case: &Case, rows: &Batch) -> Batch {
    rows.retain(|field| !case.checks.ignore.contains(&field.name))
}

fn differences(expected: &Batch, actual: &Batch, pairs: &[Pair]) -> Option<Fault> {
    let wrong: Vec<&Pair> = pairs.iter().filter(|pair| !pair.agrees()).collect();
    let differences = wrong.iter().take(MOST_DIFFERENCES).map(|pair| Difference {
        row: pair.expected.or(pair.actual).map_or(0, |row| row + 1),
        expected: pair.expected.map(|row| show_row(expected, row)),
        actual: pair.actual.map(|row| show_row(actual, row)),
        columns: pair.differing.iter().map(|&place| actual.fields()[place].name.clone()).collect(),
    });
    let message = match wrong.len() {
        0 => return None,
        1 => "1 row differs".to_owned(),
        many if many > MOST_DIFFERENCES => format!("{many} rows differ, of which the first {MOST_DIFFERENCES} follow"),
        many => format!("{many} rows differ"),
    };
    Some(Fault { differences: differences.collect(), ..Fault::new(message) })
}

/// Returns whether it wrote. An error only ever replaces an expected error, since a script's stray exception looks
/// just like a refusal that was meant.
fn rewrite(case: &Case, result: &Result<Made>) -> Result<bool> {
    match (&case.expect, result, plugin_error(result)) {
        (expect, Ok(made), _) => {
            let (paired, old_rows) = match expect {
                Expect::Rows(rows @ Rows::Inline(old)) => (pair_up(case, rows, made).ok(), old.len()),
                _ => (None, 0),
            };
            let pairs = paired.map(|(.., pairs)| pairs).unwrap_or_else(|| {
                let alone = |expected, actual| Pair { expected, actual, differing: Vec::new() };
                let gone = (0..old_rows).map(|row| alone(Some(row), None));
                gone.chain((0..made.rows.rows()).map(|row| alone(None, Some(row)))).collect()
            });
            case.expect_rows(&compared(case, &made.rows), &pairs)?;
        }
        (Expect::Error { .. }, _, Some(PluginError::Settings(message) | PluginError::Row { message, .. })) => {
            case.expect_error(message.lines().next().unwrap_or_default(), blamed_row(result))?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn plugin_error(result: &Result<Made>) -> Option<&PluginError> {
    result.as_ref().err()?.downcast_ref()
}

/// Counted from 1.
fn blamed_row(result: &Result<Made>) -> Option<usize> {
    if let PluginError::Row { row, .. } = plugin_error(result)? { Some(row + 1) } else { None }
}

fn describe(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(PluginError::Row { row, message }) => format!("the plugin refused input row {}: {message}", row + 1),
        Some(PluginError::Settings(message)) => format!("the plugin refused to open: {message}"),
        _ => format!("{error:#}").trim_end().to_owned(),
    }
}

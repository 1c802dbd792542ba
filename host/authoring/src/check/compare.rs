//! Matches the rows that a plugin made with those that a case expects.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use bigdecimal::BigDecimal;
use itertools::Itertools;
use millrace_codec::{json, text};
use millrace_model::{Batch, Column, Field, StepKind, StepPlan, Type};
use serde_json::{Value as Json, value::RawValue};
use similar::{Algorithm, capture_diff_slices_deadline};

use crate::case::{ColumnChecks, no_column};

/// After this long, rows are paired by position. That changes how a difference is shown, not whether there is one.
const ALIGNING_TIME: Duration = Duration::from_secs(2);

/// JSON that lies deeper is compared as text.
const MAX_JSON_DEPTH: usize = 64;

/// An expected row with the actual row that stands for it, or either alone.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Pair {
    pub expected: Option<usize>,
    pub actual: Option<usize>,
    /// The columns in which the two differ.
    pub differing: Vec<usize>,
}

impl Pair {
    pub fn agrees(&self) -> bool {
        self.expected.is_some() && self.actual.is_some() && self.differing.is_empty()
    }
}

/// Checks that the columns that the case speaks of are in the output.
pub(super) fn check_columns(checks: &ColumnChecks, output: &Batch) -> Result<()> {
    let find = |name: &str| {
        let found = output.get(name).map(|(field, _)| &field.ty);
        found.with_context(|| format!("in the output, {}", no_column(name, output.fields())))
    };
    for Field { name, ty } in &checks.types {
        let found = find(name)?;
        ensure!(found == ty, "column `{name}` is {found}, where the case expects {ty}");
    }
    for name in checks.tolerance.keys() {
        let ty = find(name)?;
        ensure!(is_number(scalar(ty)), "column `{name}` is {ty}, and only numbers can have a tolerance");
    }
    checks.ignore.iter().try_for_each(|name| find(name).map(drop))
}

/// Pairs every row of two batches with the same fields, in the expected order. The order of an aggregator's or an
/// ordered step's rows means nothing, so they are paired by key, or by their values if they have none.
pub(super) fn pair_up(expected: &Batch, actual: &Batch, plan: &StepPlan, checks: &ColumnChecks) -> Vec<Pair> {
    let tolerances: Vec<f64> = actual.fields().iter().map(|field| tolerance(field, checks)).collect();
    let keyed = plan.kind == StepKind::Aggregator || !plan.key.is_empty();
    let identifies = |place: usize| match keyed {
        true => plan.key.contains(&actual.fields()[place].name),
        false => tolerances[place] == 0.0,
    };
    let [old, new] = [expected, actual].map(|batch| {
        let identity = |row| {
            let cells = batch.pairs().enumerate().filter(|(place, _)| identifies(*place));
            cells.map(|(_, (field, column))| canonical(&field.ty, column, row)).collect::<Vec<_>>()
        };
        (0..batch.rows()).map(identity).collect::<Vec<_>>()
    });

    let mut matched = Vec::new();
    if keyed || plan.kind == StepKind::Ordered {
        let mut unmatched: HashMap<_, VecDeque<usize>> = HashMap::new();
        new.iter().enumerate().for_each(|(row, key)| unmatched.entry(key).or_default().push_back(row));
        for (row, key) in old.iter().enumerate() {
            matched.push((Some(row), unmatched.get_mut(key).and_then(VecDeque::pop_front)));
        }
        matched.extend(unmatched.into_values().flatten().sorted().map(|row| (None, Some(row))));
    } else {
        for change in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + ALIGNING_TIME)) {
            let mut old = change.old_range();
            let mut new = change.new_range();
            matched.extend(std::iter::from_fn(|| Some((old.next(), new.next())).filter(|pair| *pair != (None, None))));
        }
    }

    let differs = |place: usize, old: usize, new: usize| {
        let ty = &actual.fields()[place].ty;
        let left = &expected.columns()[place];
        let right = &actual.columns()[place];
        canonical(ty, left, old) != canonical(ty, right, new)
            && !is_close(&json::to_value(ty, left, old), &json::to_value(ty, right, new), tolerances[place])
    };
    let pair = |(expected, actual): (Option<usize>, Option<usize>)| {
        let differing =
            expected.zip(actual).map(|(old, new)| (0..tolerances.len()).filter(move |&c| differs(c, old, new)));
        Pair { expected, actual, differing: differing.into_iter().flatten().collect() }
    };
    matched.into_iter().map(pair).collect()
}

/// Float sums differ in their last digits with the order of their terms.
fn tolerance(field: &Field, checks: &ColumnChecks) -> f64 {
    checks.tolerance.get(&field.name).copied().unwrap_or(match scalar(&field.ty) {
        Type::Float32 => 1e-5,
        Type::Float64 => 1e-9,
        _ => 0.0,
    })
}

/// The same text for values that PostgreSQL holds equal, such as `1.5` and `1.50`, or JSON with its keys reordered.
fn canonical(ty: &Type, column: &Column, row: usize) -> Option<String> {
    if column.is_null(row) || !matches!(scalar(ty), Type::Numeric | Type::Json) {
        return text::cell(ty, column, row);
    }
    Some(normalized(&json::to_string(ty, column, row), *scalar(ty) == Type::Numeric, MAX_JSON_DEPTH))
}

/// Works on the text, since parsing would round long numbers.
fn normalized(json: &str, strings_are_numbers: bool, depth: usize) -> String {
    let json = json.trim();
    let inner = |item: &RawValue| normalized(item.get(), strings_are_numbers, depth - 1);
    let number = |digits: &str| Some(digits.parse::<BigDecimal>().ok()?.normalized().to_scientific_notation());
    let rewritten = || match json.as_bytes().first().filter(|_| depth > 0)? {
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            Some(format!("[{}]", items.into_iter().map(inner).collect::<Vec<_>>().join(",")))
        }
        b'{' => {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
            let entries = entries.into_iter().map(|(key, item)| format!("{key:?}:{},", inner(item)));
            Some(format!("{{{}}}", entries.collect::<String>()))
        }
        b'"' if strings_are_numbers => number(json.trim_matches('"')),
        b'"' => Some(format!("{:?}", serde_json::from_str::<String>(json).ok()?)),
        _ => number(json),
    };
    rewritten().unwrap_or_else(|| json.to_owned())
}

/// Within `tolerance` of the expected number; of zero, within `tolerance` itself.
fn is_close(expected: &Json, actual: &Json, tolerance: f64) -> bool {
    let number = |value: &Json| value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|n| n.is_finite());
    match (expected, actual) {
        _ if tolerance == 0.0 => false,
        (Json::Array(expected), Json::Array(actual)) => {
            expected.len() == actual.len() && expected.iter().zip(actual).all(|(e, a)| is_close(e, a, tolerance))
        }
        _ => match (number(expected), number(actual)) {
            (Some(e), Some(a)) => (a - e).abs() <= tolerance * if e == 0.0 { 1.0 } else { e.abs() },
            _ => expected == actual,
        },
    }
}

fn scalar(ty: &Type) -> &Type {
    if let Type::Array(item) = ty { item } else { ty }
}

fn is_number(ty: &Type) -> bool {
    ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric)
}

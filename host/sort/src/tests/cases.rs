//! Limits, failures and results that are known.

use std::{
    error::Error,
    fmt,
    sync::{Arc, Mutex},
};

use millrace_model::{Batch, Column, Field, MergeRule, Type};

use super::{
    model::{Value, array},
    shown, sort,
};
use crate::{KeyColumn, Layout, PluginMerge, SortError, Sorted, Sorter};

const MIB: usize = 1 << 20;

/// An integer `key` and a `value`.
fn keyed(ty: Type, rule: MergeRule, keys: impl IntoIterator<Item = i64>, value: Column) -> (Layout, Batch) {
    let keys: Vec<_> = keys.into_iter().map(Value::Int).collect();
    let fields = [Field::new("key", Type::Int64), Field::new("value", ty)];
    let batch = Batch::new(fields, vec![Column::plain(array(&Type::Int64, &keys)), value], keys.len());
    let key = vec![KeyColumn { index: 0, blank_is_null: false }];
    (Layout { fields: batch.fields().clone(), key, rules: vec![None, Some(rule)], keyed: true }, batch)
}

fn texts(texts: &[&str]) -> Vec<Value> {
    texts.iter().map(|&text| Value::Text(text.into())).collect()
}

fn repeated(text: &str, rows: usize) -> Column {
    Column::dictionary(array(&Type::Text, &texts(&[text])), vec![0; rows])
}

/// The sum, or the error's message.
fn sum(ty: Type, values: &[Value]) -> String {
    let column = Column::plain(array(&ty, values));
    let (layout, batch) = keyed(ty, MergeRule::Sum, vec![0; values.len()], column);
    sort(&layout, MIB, None, &[batch], 1).map_or_else(|error| error.to_string(), |rows| shown(&rows)[0][2..].into())
}

/// The distinct keys in order, or the error's message.
fn distinct(ty: Type, values: &[&str]) -> Result<Vec<String>, String> {
    let column = Column::plain(array(&ty, &texts(values)));
    let batch = Batch::new([Field::new("key", ty)], vec![column], values.len());
    let key = vec![KeyColumn { index: 0, blank_is_null: false }];
    let layout = Layout { fields: batch.fields().clone(), key, rules: vec![None], keyed: true };
    sort(&layout, MIB, None, &[batch], 100).map(|rows| shown(&rows)).map_err(|error| error.to_string())
}

#[test]
fn a_sum_that_does_not_fit_names_its_column() {
    let overflow = |ty: &str| format!("the sum in column `value` does not fit {ty}");
    assert_eq!(sum(Type::Int16, &[32_767, 1].map(Value::Int)), overflow("smallint"));
    assert_eq!(sum(Type::Int64, &[i64::MIN, -1].map(Value::Int)), overflow("bigint"));
    assert_eq!(sum(Type::Int64, &[i64::MAX, 1, -1].map(Value::Int)), i64::MAX.to_string());
    assert_eq!(sum(Type::Float32, &[3e38, 3e38].map(Value::Float)), overflow("real"));
    assert_eq!(sum(Type::Float64, &[1e308, 1e308].map(Value::Float)), overflow("double precision"));
    assert_eq!(sum(Type::Interval, &[Value::interval(0, i32::MAX, 0), Value::interval(0, 1, 0)]), overflow("interval"));
    assert_eq!(sum(Type::Numeric, &texts(&["9e131071", "9e131071"])), overflow("numeric"));
}

#[test]
fn numeric_sums_are_exact_and_keep_their_scale() {
    for (terms, expected) in [
        (["7", "1e-30"], "7.000000000000000000000000000001"),
        (["0.000", "1e2"], "100.000"),
        (["1e2", "-1E+2"], "0"),
        (["-0.50", "0.5"], "0.00"),
        (["99999999999999999999999999999999999999999", "1"], "100000000000000000000000000000000000000000"),
        (["Infinity", "-Infinity"], "NaN"),
        (["1", "one"], "a value in column `value` is not a number"),
    ] {
        assert_eq!(sum(Type::Numeric, &texts(&terms)), expected);
    }
}

#[test]
fn numerics_that_postgresql_cannot_store_are_refused() {
    for absurd in ["1e999999999999", "1e-999999999999", "0e9223372036854775807", &"1".repeat(5 * MIB)] {
        let expected = "a value in column `value` has more digits than numeric can hold";
        assert_eq!(sum(Type::Numeric, &texts(&["1", absurd])), expected);
    }
}

#[test]
fn numeric_keys_are_equal_by_value() {
    let keys = ["100", "NaN", "1e2", "-0.11", "0.0", "-0", "-0.1", "100.00", "99.9", "-1e3", "1e-30", "NaN"];
    assert_eq!(
        distinct(Type::Numeric, &keys).unwrap(),
        ["-1e3", "-0.11", "-0.1", "0.0", "1e-30", "99.9", "100", "NaN"]
    );
}

#[test]
fn json_keys_that_cannot_be_compared_are_refused() {
    assert_eq!(distinct(Type::Json, &["1", "{"]).unwrap_err(), "a value in column `key` is not JSON");
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    assert!(distinct(Type::Json, &["1", &deep]).unwrap_err().contains("nested more than 256 deep"));
}

struct Merger<F>(F);

impl<F: FnMut(&Batch) -> Result<Batch, Box<dyn Error + Send + Sync>>> PluginMerge for Merger<F> {
    fn merge(&mut self, stored: &Batch, _: &Batch) -> Result<Batch, Box<dyn Error + Send + Sync>> {
        self.0(stored)
    }
}

#[test]
fn a_failing_plugin_is_reported() {
    let (layout, batch) = keyed(Type::Text, MergeRule::Plugin, [1, 1], repeated("a", 2));
    let fail = |merger| sort(&layout, MIB, merger, std::slice::from_ref(&batch), 1).unwrap_err();
    let error = fail(Some(Box::new(Merger(|_: &Batch| Err(fmt::Error.into())))));
    assert!(matches!(error, SortError::Plugin(cause) if cause.is::<fmt::Error>()));
    assert!(matches!(fail(Some(Box::new(Merger(|rows: &Batch| Ok(rows.slice(0, 0)))))), SortError::PluginShape));
    assert!(matches!(fail(None), SortError::BadRule { column } if column == "value"));
}

#[test]
fn plugin_calls_are_few_and_bounded() {
    for (state_bytes, rows, most_pairs, most_calls) in [(1, 20_001, 8192, 16), (100_000, 101, 20, 10)] {
        let calls = Arc::new(Mutex::new(Vec::new()));
        let seen = calls.clone();
        let merger = Merger(move |stored: &Batch| {
            seen.lock().unwrap().push(stored.rows());
            Ok(stored.clone())
        });
        let (layout, batch) =
            keyed(Type::Text, MergeRule::Plugin, vec![0; rows], repeated(&"a".repeat(state_bytes), rows));
        sort(&layout, 64 * MIB, Some(Box::new(merger)), &[batch], 1).unwrap();
        let calls = calls.lock().unwrap();
        assert_eq!(calls.iter().sum::<usize>(), rows - 1);
        assert_eq!(calls.iter().max(), Some(&most_pairs));
        assert!(calls.len() <= most_calls, "{calls:?}");
    }
}

#[test]
fn batches_are_bounded_in_bytes() {
    let (layout, batch) = keyed(Type::Text, MergeRule::Last, 0..17, repeated(&"a".repeat(MIB), 17));
    let batches = sort(&layout, 64 * MIB, None, &[batch], 1000).unwrap();
    assert_eq!(batches.iter().map(Batch::rows).collect::<Vec<_>>(), [7, 7, 3]);
}

#[test]
fn rows_are_spilled_only_if_combining_leaves_too_many() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let push = |distinct_keys: i64| {
        let (layout, batch) =
            keyed(Type::Text, MergeRule::Last, (0..20_000).map(|n| n % distinct_keys), repeated("a", 20_000));
        Sorter::new(layout, 64 << 10, file.path().into(), None).push(batch)
    };
    push(100).unwrap();
    let message = push(20_000).unwrap_err().to_string();
    assert_eq!(message, format!("cannot keep rows that are being sorted in `{}`", file.path().display()));
}

const _: fn() = || {
    fn is_send<T: Send>() {}
    is_send::<(Sorter, Sorted, SortError)>();
};

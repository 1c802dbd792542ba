//! What a step does for a guest that behaves.

use arrow::array::StringArray;
use millrace_model::Size;
use proptest::prelude::*;

use super::*;
use crate::{
    FlushAfter,
    boundary::tests::{any_batch, seeded},
};

fn names(batch: &Batch) -> Vec<&str> {
    batch.fields().iter().map(|field| field.name.as_str()).collect()
}

/// A hidden column before the ids, and not the column `unread` that the step was opened with.
fn with_other_columns(act: &str) -> Vec<Batch> {
    let mut opening = opening(act);
    opening.input.insert(0, Field::new("unread", Type::Text));
    let batch = numbers("#position", [10, 20, 30]).with_columns(&numbers("id", 1..=3));
    feed(&mut villain().open(opening).unwrap(), &batch).unwrap()
}

#[test]
fn other_columns_are_carried_round_each_kind() {
    let filtered = with_other_columns("behave");
    assert_eq!(names(&filtered[0]), ["#position", "id"]);
    assert_eq!(column(&filtered, "#position"), [10, 30]);

    let mapped = with_other_columns("text-nul");
    assert_eq!(names(&mapped[0]), ["#position", "id", "made"]);
    assert_eq!(column(&mapped, "#position"), [10, 20, 30]);
    assert_eq!(mapped[0].columns()[2].values.as_string::<i32>().value(1), "\0", "the sink is the judge of U+0000");

    let doubled = with_other_columns("twice");
    assert_eq!(column(&doubled, "#position"), [10, 10, 20, 20, 30, 30]);
    assert_eq!(column(&doubled, "made"), [0, 1, 0, 1, 0, 1]);
}

#[test]
fn no_batch_is_empty() {
    let mut step = villain().open(opening("behave")).unwrap();
    assert!(feed(&mut step, &numbers("id", [])).unwrap().is_empty());
    assert!(feed(&mut step, &numbers("id", [2, 4])).unwrap().is_empty());
}

#[test]
fn large_carried_rows_leave_a_transform_in_bounded_parts() {
    let mut opening = opening("twice");
    opening.limits.output = Size::kib(100);
    let pages = Column::plain(Arc::new(StringArray::from(vec!["x".repeat(30_000); 4])));
    let batch = numbers("id", 1..=4).with_columns(&Batch::from_pairs([(Field::new("page", Type::Text), pages)], 4));
    let parts = feed(&mut villain().open(opening).unwrap(), &batch).unwrap();
    assert_eq!(parts.iter().map(Batch::rows).collect::<Vec<_>>(), [3, 3, 2]);
    assert_eq!(column(&parts, "id"), [1, 1, 2, 2, 3, 3, 4, 4]);
    assert_eq!(column(&parts, "made"), [0, 1, 0, 1, 0, 1, 0, 1]);
}

#[test]
fn a_missing_or_changed_column_is_an_error() {
    let push = |batch| villain().open(opening("behave")).unwrap().push(&batch).unwrap_err().to_string();
    assert!(push(numbers("other", [1])).contains("needs a column `id`"));
    let texts = Batch::from_pairs([(Field::new("id", Type::Text), Column::nulls(&Type::Text, 1))], 1);
    assert!(push(texts).contains("`id` is text, but the plugin expects int64"));
}

#[test]
fn an_aggregator_that_keeps_a_mebibyte_a_batch_goes_on_in_fresh_instances() {
    let mut step = villain().open(opening("sum-hoard")).unwrap();
    let mut sums: Vec<_> = (1..=2000).flat_map(|id| feed(&mut step, &numbers("id", [id])).unwrap()).collect();
    step.flush().unwrap();
    sums.extend(drain(&mut step).unwrap());
    assert_eq!(column(&sums, "made").iter().sum::<i64>(), 2000 * 2001 / 2);
    let usage = step.usage();
    assert!(usage.peak_memory < 70 << 20 && (30..35).contains(&usage.instances), "{usage:?}");
}

#[test]
fn an_aggregator_is_flushed_after_so_many_rows_and_merges_between() {
    let flush_after = FlushAfter { rows: Some(3), ..FlushAfter::default() };
    let mut step = villain().open(Opening { flush_after, ..opening("sum") }).unwrap();
    let sums = |step: &mut Step, ids| column(&feed(step, &numbers("id", ids)).unwrap(), "made");
    assert_eq!(sums(&mut step, [1, 2]), [0; 0]);
    assert_eq!(sums(&mut step, [3, 4]), [10]);
    assert_eq!(sums(&mut step, [5, 6]), [0; 0]);

    let stored = numbers("key", [7, 8]).with_columns(&numbers("made", [4, 6]));
    let merged = step.merge(&stored, &numbers("made", [5, 1])).unwrap();
    assert_eq!(names(&merged), ["made"]);
    assert_eq!(column(&[merged], "made"), [9, 7]);

    step.flush().unwrap();
    assert_eq!(column(&drain(&mut step).unwrap(), "made"), [11]);
    assert_eq!(step.usage().instances, 2);
}

#[tokio::test]
async fn a_step_can_move_between_threads_and_be_called_inside_a_runtime() {
    let mut step = tokio::task::spawn_blocking(|| villain().open(opening("flood"))).await.unwrap().unwrap();
    assert_eq!(column(&feed(&mut step, &numbers("id", 1..=3)).unwrap(), "id"), [1, 3]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_rows_cross_and_return_unchanged(batch in any_batch()) {
        let opening = Opening { input: batch.fields().to_vec(), ..opening("echo") };
        let echoed = feed(&mut villain().open(opening).unwrap(), &batch).unwrap();
        prop_assert_eq!(echoed.len(), batch.rows().min(1));
        for echoed in echoed {
            prop_assert_eq!(echoed.to_record_batch(), batch.to_record_batch());
            for (back, sent) in echoed.columns().iter().zip(batch.columns()) {
                prop_assert_eq!(back.keys.is_some(), sent.keys.is_some());
                prop_assert!(back.values.len() <= batch.rows());
            }
        }
    }
}

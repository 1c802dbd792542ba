//! Settings and rows, shaped as the host delivers them.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, Int32Array, Int64Array, ListBuilder, StringArray, StringBuilder, TimestampMicrosecondArray,
};
use millrace_model::{Batch, Column, Field, Type};
use serde_json::{Value, json};

const BATCH_ROWS: u64 = 32_768;
const DAY: i64 = 86_400_000_000;

/// Ten builds of 9,000 methods, each covered by 1,000 tests: a wide key of joined columns, and short bit strings.
pub fn coverage() -> (Value, Vec<Batch>) {
    const ROWS: u64 = 2_000_000;
    const METHODS: u64 = 9000;
    let texts = ["group_id", "app_id", "build_id", "method_id", "branch", "env", "session", "task", "result"];
    let by = [&texts[..], &["unnest(tags) as tag", "day(created_at) as day"]].concat();
    let batches = batches(ROWS, |rows| {
        let text = |parent: fn(u64) -> u64, name: fn(u64) -> String| {
            joined(rows, parent, |parents| Arc::new(StringArray::from_iter_values(parents.iter().map(|&p| name(p)))))
        };
        let (build, test) = (|row| row / 200_000, |row| row / 200);
        let columns = [
            text(|_| 0, |_| "shop".into()),
            text(|_| 0, |_| "orders".into()),
            text(build, |build| format!("shop:orders:1.{build}")),
            text(|row| random(row) % METHODS, |method| format!("{:016x}{method:016x}", random(method))),
            text(build, |_| "main".into()),
            text(|_| 0, |_| "ci".into()),
            text(|row| row / 100_000, |session| format!("{:032x}", random(session))),
            text(|row| row / 100_000, |session| format!("task-{}", session % 2)),
            text(test, |test| if test % 50 == 0 { "FAILED" } else { "PASSED" }.into()),
        ];
        let tags = joined(rows, test, |tests| {
            let mut tags = ListBuilder::new(StringBuilder::new());
            tests
                .iter()
                .for_each(|test| tags.append_value([Some("unit"), Some("slow")].into_iter().take((test % 3) as usize)));
            Arc::new(tags.finish())
        });
        let times = TimestampMicrosecondArray::from_iter_values(rows.iter().map(|&row| row as i64 * (DAY / 200_000)));
        let probes = BinaryArray::from_iter_values(rows.iter().map(|&row| {
            let bytes = random(row).to_le_bytes();
            [&[0], &bytes[..1 + (random(row) % METHODS % 3) as usize]].concat()
        }));
        let others = [
            (Field::new("tags", Type::Array(Type::Text.into())), tags),
            (Field::new("created_at", Type::Timestamp), Column::plain(Arc::new(times))),
            (Field::new("probes", Type::Bits), Column::plain(Arc::new(probes))),
        ];
        texts.iter().map(|name| Field::new(*name, Type::Text)).zip(columns).chain(others).collect()
    });
    (json!({ "by": by, "columns": { "probes": "bit_or(probes)" } }), batches)
}

/// Thirty days of requests from a million users, by hour.
pub fn events() -> (Value, Vec<Batch>) {
    const ROWS: u64 = 10_000_000;
    let batches = batches(ROWS, |rows| {
        let numbers = |salt: u64, below: u64| rows.iter().map(move |row| random(row ^ salt << 32) % below);
        let at =
            TimestampMicrosecondArray::from_iter_values(rows.iter().map(|&row| row as i64 * (30 * DAY / ROWS as i64)));
        let columns: [(_, _, ArrayRef); 4] = [
            ("at", Type::Timestamptz, Arc::new(at.with_timezone("+00:00"))),
            ("user_id", Type::Int64, Arc::new(Int64Array::from_iter_values(numbers(1, 1_000_000).map(|n| n as i64)))),
            ("bytes", Type::Int32, Arc::new(Int32Array::from_iter_values(numbers(2, 100_000).map(|n| n as i32)))),
            ("ms", Type::Int32, Arc::new(Int32Array::from_iter_values(numbers(3, 2000).map(|n| n as i32)))),
        ];
        columns.map(|(name, ty, values)| (Field::new(name, ty), Column::plain(values))).into()
    });
    let columns =
        json!({ "n": "count", "bytes": "sum(bytes)", "users": "distinct(user_id)", "p95": "quantile(ms, 0.95)" });
    (json!({ "by": ["hour(at)"], "columns": columns }), batches)
}

fn batches(rows: u64, make: impl Fn(&[u64]) -> Vec<(Field, Column)>) -> Vec<Batch> {
    let batch = |start: u64| {
        let rows: Vec<u64> = (start..rows.min(start + BATCH_ROWS)).collect();
        Batch::from_pairs(make(&rows), rows.len())
    };
    (0..rows).step_by(BATCH_ROWS as usize).map(batch).collect()
}

/// A column as a join gives it, with an entry for each parent.
fn joined(rows: &[u64], parent: fn(u64) -> u64, values: impl Fn(&[u64]) -> ArrayRef) -> Column {
    let mut parents: Vec<u64> = rows.iter().map(|&row| parent(row)).collect();
    parents.sort_unstable();
    parents.dedup();
    let keys: Vec<u32> = rows.iter().map(|&row| parents.partition_point(|&known| known < parent(row)) as u32).collect();
    Column::dictionary(values(&parents), keys)
}

fn random(seed: u64) -> u64 {
    let mix = |value: u64| (value ^ value >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(seed + 1))) >> 8
}

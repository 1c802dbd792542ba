//! Times the sorter on rows shaped like per-test coverage, and reports the peak memory of the process.
//!
//! `cargo run --release -p millrace-sort --example benchmark -- [ROWS] [METHODS] [TESTS]`
//!
//! Rows come in random order. With 0 methods, every row has a method of its own.

use std::{
    error::Error,
    sync::Arc,
    time::{Duration, Instant},
};

use arrow::array::{BinaryArray, StringArray, TimestampMicrosecondArray};
use millrace_model::{Batch, Column, Field, MergeRule, Type};
use millrace_sort::{KeyColumn, Layout, Sorter};
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BATCH_ROWS: usize = 32_768;
const MEMORY_BYTES: usize = 32 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let argument = |place: usize, default: usize| std::env::args().nth(place).map_or(Ok(default), |text| text.parse());
    let (rows, methods, tests) = (argument(1, 2_000_000)?, argument(2, 50_000)?, argument(3, 1000)?);
    let varieties = [1, 2, 10, 3, methods, 2, tests, 4];
    let keys = (0..varieties.len()).map(|index| (Field::new(format!("key{index}"), Type::Text), None));
    let others = [
        ("first", Type::Timestamp, MergeRule::Min),
        ("last", Type::Timestamp, MergeRule::Max),
        ("probes", Type::Bits, MergeRule::BitOr),
    ];
    let (fields, rules): (Vec<_>, _) =
        keys.chain(others.map(|(name, ty, rule)| (Field::new(name, ty), Some(rule)))).unzip();
    let key = (0..varieties.len()).map(|index| KeyColumn { index, blank_is_null: false }).collect();
    let layout = Layout { fields: fields.into(), key, rules, keyed: true };

    let rng = &mut StdRng::seed_from_u64(0);
    let mut sorter = Sorter::new(layout.clone(), MEMORY_BYTES, std::env::temp_dir(), None);
    let mut pushing = Duration::ZERO;
    for start in (0..rows).step_by(BATCH_ROWS) {
        let rows = BATCH_ROWS.min(rows - start);
        let mut columns: Vec<_> = varieties.iter().map(|&variety| names(variety, rows, rng)).collect();
        let times = TimestampMicrosecondArray::from_iter_values((0..rows).map(|_| rng.random()));
        let probes = BinaryArray::from_iter_values((0..rows).map(|_| [0, rng.random()]));
        columns.extend([
            Column::plain(Arc::new(times.clone())),
            Column::plain(Arc::new(times)),
            Column::plain(Arc::new(probes)),
        ]);
        let began = Instant::now();
        sorter.push(Batch::new(layout.fields.clone(), columns, rows))?;
        pushing += began.elapsed();
    }
    let began = Instant::now();
    let mut sorted = sorter.finish()?;
    let mut keys = 0;
    while let Some(batch) = sorted.next(BATCH_ROWS)? {
        keys += batch.rows();
    }
    let [pushing, reading] = [pushing, began.elapsed()].map(|time| time.as_nanos() / rows.max(1) as u128);
    println!("{rows} rows, {keys} keys: {} ns a row ({pushing} to push, {reading} to read)", pushing + reading);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status
        .lines()
        .filter_map(|line| line.strip_prefix("VmHWM:"))
        .for_each(|peak| println!("peak memory: {}", peak.trim()));
    Ok(())
}

fn names(variety: usize, rows: usize, rng: &mut StdRng) -> Column {
    let name = |n: usize| format!("org/example/project/module{}/Class{}:{}{n}", n % 7, n % 997, "method".repeat(n % 9));
    if variety == 0 {
        let names = (0..rows).map(|_| name(rng.random::<u32>() as usize));
        return Column::plain(Arc::new(StringArray::from_iter_values(names)));
    }
    let keys: Vec<u32> = (0..rows).map(|_| rng.random_range(0..variety as u32)).collect();
    Column::dictionary(Arc::new(StringArray::from_iter_values((0..variety).map(name))), keys).compact()
}

//! Times `rollup` in the sandbox, with the copying and checking at its boundary, against the same code native.
//! Prints a line for each workload and round: its name, and the native and the Wasm time in ms.
//!
//! ```text
//! cargo run --release -p rollup-speed -- ROUNDS [PATH/TO/rollup.wasm]
//! ```

mod workloads;

use std::time::Duration;

use cpu_time::ThreadTime;
use millrace_model::{Batch, Column, Type};
use millrace_plugin as guest;
use millrace_sandbox::{Compiler, Opening, Plugin, Sandbox, SandboxOptions};
use serde_json::Value;

fn main() {
    let built = include_bytes!("../../../plugins/dist/rollup.wasm");
    let rounds: usize = std::env::args().nth(1).and_then(|text| text.parse().ok()).expect("a number of rounds");
    let wasm = std::env::args().nth(2).map_or(built.to_vec(), |path| std::fs::read(path).expect("a readable file"));
    let options = SandboxOptions { cache_dir: None, compiler: Compiler::InProcess, ..SandboxOptions::default() };
    let plugin = Sandbox::new(options).compile(&wasm).expect("the plugin compiles");

    for (name, make) in [("coverage", workloads::coverage as fn() -> _), ("events", workloads::events)] {
        let (settings, batches) = make();
        let setup = guest::Setup::for_columns(&columns(&batches[0])).with_settings(&settings);
        let open = || guest::Step::aggregator::<rollup::Rollup>(setup.clone()).expect("the settings are right");
        let reads = open().plan().reads.clone();
        let converted: Vec<_> = batches.iter().map(|batch| to_guest(batch, &reads)).collect();

        for _ in 0..rounds {
            let (native_time, native_groups) = timed(|| native(open(), &converted));
            let (wasm_time, groups) = timed(|| sandboxed(&plugin, &settings, &batches));
            assert_eq!(groups, native_groups);
            println!("{name} {} {}", native_time.as_millis(), wasm_time.as_millis());
        }
    }
}

/// In this thread's CPU time, which other work on the machine disturbs less than the clock.
fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = ThreadTime::now();
    let result = work();
    (started.elapsed(), result)
}

/// Gives the number of groups.
fn native(mut step: guest::Step, batches: &[guest::Batch]) -> usize {
    batches.iter().for_each(|batch| step.push(batch).expect("the rows are right"));
    step.flush();
    std::iter::from_fn(|| step.next_piece().expect("the flush works")).map(|piece| piece.rows().rows()).sum()
}

/// Gives the number of groups.
fn sandboxed(plugin: &Plugin, settings: &Value, batches: &[Batch]) -> usize {
    let settings = settings.as_object().cloned().unwrap_or_default();
    let opening = Opening { settings, input: batches[0].fields().to_vec(), ..Opening::default() };
    let mut step = plugin.open(opening).expect("the settings are right");
    let mut groups = 0;
    for batch in batches.iter().map(Some).chain([None]) {
        match batch {
            Some(batch) => step.push(batch).expect("the rows are right"),
            None => step.flush().expect("the flush works"),
        }
        while let Some(rows) = step.next().expect("the flush works") {
            groups += rows.rows();
        }
    }
    groups
}

fn to_guest(batch: &Batch, reads: &[String]) -> guest::Batch {
    let read = batch.select(reads).expect("the plan reads input columns");
    guest::Batch::new(batch.rows(), columns(&read).into_iter().map(|(_, column)| column).collect())
}

fn columns(batch: &Batch) -> Vec<(&str, guest::Column)> {
    batch.pairs().map(|(field, column)| (field.name.as_str(), convert(&field.ty, column))).collect()
}

fn convert(ty: &Type, column: &Column) -> guest::Column {
    let entries = guest::Column::from_arrow(ty.to_string().parse().expect("a known type"), &column.values);
    let entries = entries.expect("both sides give a type the same Arrow type");
    match &column.keys {
        Some(keys) => entries.with_keys(keys.to_vec()),
        None => entries,
    }
}

//! Times `rollup` in the sandbox, with the copying and checking at its boundary, against the same code native.
//!
//! ```text
//! cargo run --release -p rollup-speed [-- PATH/TO/rollup.wasm]
//! ```

mod workloads;

use std::time::Duration;

use cpu_time::ThreadTime;
use millrace_model::{Batch, Column, Type};
use millrace_plugin as guest;
use millrace_sandbox::{Compiler, Opening, Plugin, Sandbox, SandboxOptions};
use serde_json::Value;

const ROUNDS: usize = 9;

fn main() {
    let built = include_bytes!("../../../plugins/dist/rollup.wasm");
    let wasm = std::env::args().nth(1).map_or(built.to_vec(), |path| std::fs::read(path).expect("a readable file"));
    let options = SandboxOptions { cache_dir: None, compiler: Compiler::InProcess, ..SandboxOptions::default() };
    let plugin = Sandbox::new(options).compile(&wasm).expect("the plugin compiles");

    println!("workload      rows   groups  native ms  wasm ms  ratio (least to most)  wasm MiB");
    for (name, make) in [("coverage", workloads::coverage as fn() -> _), ("events", workloads::events)] {
        let (settings, batches) = make();
        let setup = guest::Setup::for_columns(&columns(&batches[0])).with_settings(&settings);
        let open = || guest::Step::aggregator::<rollup::Rollup>(setup.clone()).expect("the settings are right");
        let reads = open().plan().reads.clone();
        let converted: Vec<_> = batches.iter().map(|batch| to_guest(batch, &reads)).collect();

        let (mut natives, mut wasms, mut ratios, mut groups, mut memory) = (vec![], vec![], vec![], 0, 0);
        for _ in 0..ROUNDS {
            let (native_time, native_groups) = timed(|| native(open(), &converted));
            let wasm_time;
            (wasm_time, (groups, memory)) = timed(|| sandboxed(&plugin, &settings, &batches));
            assert_eq!(groups, native_groups);
            natives.push(native_time.as_secs_f64() * 1e3);
            wasms.push(wasm_time.as_secs_f64() * 1e3);
            ratios.push(wasm_time.div_duration_f64(native_time));
        }
        [&mut natives, &mut wasms, &mut ratios].into_iter().for_each(|values| values.sort_by(f64::total_cmp));
        let (rows, median) = (batches.iter().map(Batch::rows).sum::<usize>(), ROUNDS / 2);
        let ratio = format!("{:.2} ({:.2} to {:.2})", ratios[median], ratios[0], ratios[ROUNDS - 1]);
        println!(
            "{name:8} {rows:9} {groups:8} {:10.0} {:8.0}  {ratio:21} {:9}",
            natives[median],
            wasms[median],
            memory >> 20
        );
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

/// Gives the number of groups and the peak of the guest's memory.
fn sandboxed(plugin: &Plugin, settings: &Value, batches: &[Batch]) -> (usize, usize) {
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
    (groups, step.usage().peak_memory)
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

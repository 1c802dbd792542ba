//! The sandbox against the guest of `tests/guests`.

mod compiling;
mod freshness;
mod steps;
mod villains;

use std::sync::{Arc, LazyLock};

use arrow::{
    array::{AsArray, Int64Array},
    datatypes::Int64Type,
};
use millrace_model::{Batch, Column, Field, Type};

use crate::{Compiler, Opening, Plugin, PluginError, Sandbox, SandboxOptions, Step};

const VILLAIN: &[u8] = include_bytes!("../../../../tests/guests/villain.wasm");

fn options() -> SandboxOptions {
    SandboxOptions { cache_dir: None, compiler: Compiler::InProcess, ..SandboxOptions::default() }
}

fn villain() -> &'static Plugin {
    static PLUGIN: LazyLock<Plugin> = LazyLock::new(|| Sandbox::new(options()).compile(VILLAIN).unwrap());
    &PLUGIN
}

fn opening(act: &str) -> Opening {
    let mut opening = Opening { input: vec![Field::new("id", Type::Int64)], ..Opening::default() };
    opening.settings.insert("act".into(), act.into());
    opening
}

fn numbers(name: &str, values: impl IntoIterator<Item = i64>) -> Batch {
    let values = Int64Array::from_iter_values(values);
    let rows = values.len();
    Batch::from_pairs([(Field::new(name, Type::Int64), Column::plain(Arc::new(values)))], rows)
}

fn column(batches: &[Batch], name: &str) -> Vec<i64> {
    let values = |batch: &Batch| batch.get(name).unwrap().1.to_plain().as_primitive::<Int64Type>().values().to_vec();
    batches.iter().flat_map(values).collect()
}

fn drain(step: &mut Step) -> Result<Vec<Batch>, PluginError> {
    std::iter::from_fn(|| step.next().transpose()).collect()
}

fn feed(step: &mut Step, batch: &Batch) -> Result<Vec<Batch>, PluginError> {
    step.push(batch)?;
    drain(step)
}

/// Calls every export, with the ids 1, 2 and 3.
fn play(opening: Opening) -> Result<Vec<Batch>, PluginError> {
    let mut step = villain().open(opening)?;
    let mut batches = feed(&mut step, &numbers("id", 1..=3))?;
    step.flush()?;
    batches.extend(drain(&mut step)?);
    step.merge(&numbers("made", [1]), &numbers("made", [2]))?;
    Ok(batches)
}

//! `plugin bench`: a case's rows, repeated, through the production sandbox on one thread.

use std::{
    fmt,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use millrace_model::Batch;
use millrace_sandbox::{Plugin, PluginError, Step};
use serde::Serialize;

use crate::{
    case::{Case, Expect},
    check::{Groups, dictionary_encoded, full_batch_rows, plain},
    count, usage,
};

#[derive(Serialize)]
pub(crate) struct Measurement {
    case: PathBuf,
    batch_rows: usize,
    dictionary: bool,
    rows_in: usize,
    rows_out: usize,
    seconds: f64,
    rows_per_second: f64,
    open_seconds: f64,
    peak_memory_bytes: usize,
}

/// Feeds the rows of the largest of `cases` that expects no error, for at least `time`.
pub(crate) fn measure(plugin: &Plugin, cases: &[PathBuf], time: Duration, dictionary: bool) -> Result<Measurement> {
    let mut largest: Option<Case> = None;
    for path in cases {
        let case = Case::load(path).map_err(|error| usage!("{}: {error:#}", path.display()))?;
        let to_beat = largest.as_ref().map_or(0, |largest| largest.input.rows());
        if case.input.rows() > to_beat && !matches!(case.expect, Expect::Error { .. }) {
            largest = Some(case);
        }
    }
    let case = largest.ok_or_else(|| usage!("measuring needs a case that has input rows and expects no error"))?;

    let with_case = || format!("with the rows of {}", case.path.display());
    let input = pushed_rows(plugin, &case).with_context(with_case)?;
    let rows = input.rows();
    if rows == 0 {
        return Err(usage!(
            "the plugin leaves out every row of {}, so there is nothing to measure",
            case.path.display()
        ));
    }
    let batch_rows = full_batch_rows(&input);
    let encode = if dictionary { dictionary_encoded } else { plain };
    let batch = |start: usize| (start..start + batch_rows).map(|row| (row % rows) as u32).collect::<Vec<_>>();
    let batches: Vec<Batch> = (0..rows).step_by(batch_rows).map(|start| encode(&input.take(batch(start)))).collect();

    let run = || {
        let opened = Instant::now();
        let mut step = plugin.open(case.opening())?;
        let started = Instant::now();
        let mut rows_in = 0;
        let mut rows_out = 0;
        for batch in batches.iter().cycle() {
            step.push(batch)?;
            rows_in += batch.rows();
            rows_out += drain(&mut step)?;
            if started.elapsed() >= time {
                break;
            }
        }
        step.flush()?;
        rows_out += drain(&mut step)?;
        let seconds = started.elapsed().as_secs_f64();
        anyhow::Ok(Measurement {
            case: case.path.clone(),
            batch_rows,
            dictionary,
            rows_in,
            rows_out,
            seconds,
            rows_per_second: rows_in as f64 / seconds,
            open_seconds: (started - opened).as_secs_f64(),
            peak_memory_bytes: step.usage().peak_memory,
        })
    };
    run().with_context(with_case)
}

/// For an ordered step they are sorted and marked, so that each repetition is another set of groups.
fn pushed_rows(plugin: &Plugin, case: &Case) -> Result<Batch> {
    let step = plugin.open(case.opening())?;
    let Some(grouping) = &step.plan().grouping else { return Ok(case.input.clone()) };
    let groups = Groups::new(&case.input, grouping)?;
    Ok(groups.marked(groups.all()))
}

fn drain(step: &mut Step) -> Result<usize, PluginError> {
    std::iter::from_fn(|| step.next().transpose()).map(|batch| Ok(batch?.rows())).sum()
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoding = if self.dictionary { "dictionary-encoded" } else { "plain" };
        writeln!(f, "{}, repeated in {encoding} batches of {}", self.case.display(), count(self.batch_rows, "row"))?;
        writeln!(f, "rows per second  {}", crate::grouped(self.rows_per_second as usize))?;
        writeln!(f, "peak memory      {}", ByteSize(self.peak_memory_bytes as u64))?;
        write!(f, "time to open     {:.1} ms", self.open_seconds * 1000.0)
    }
}

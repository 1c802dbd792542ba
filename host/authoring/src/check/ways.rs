//! The ways in which a pipeline may feed the same rows to a plugin. All must give the same result.

use std::{
    collections::HashMap,
    convert::identity,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use arrow::{array::UInt32Array, compute::take};
use millrace_codec::text;
use millrace_model::{Batch, Column, MergeRule, Reach, StepKind, StepPlan};
use millrace_sandbox::{Opening, Plugin, PluginError, Step};
use millrace_sort::{KeyColumn, Layout, PluginMerge, SortError, Sorter, concat};

use super::groups::Groups;

/// The most rows and about the most bytes in a batch, as in a pipeline.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 << 20;

/// Bounds on the batches of one way, so that a large case stays quick: in general, and when each batch costs an
/// instance or a merge of all that came before.
const MOST_BATCHES: usize = 1000;
const MOST_COSTLY_BATCHES: usize = 8;

/// A result is held whole, to be compared.
const MAX_RESULT_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Way {
    batch_rows: usize,
    dictionary: bool,
    between: Between,
    /// Whether `merge` gets the later result as the stored one.
    swapped: bool,
}

/// What happens between two batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Between {
    Nothing,
    Flush,
    /// The results so far are merged while the plugin holds the batch's rows, and then it is flushed.
    MergeAndFlush,
    Restart,
    /// An ordered step is flushed, and the batches hold whole groups.
    FlushGroups,
    RestartGroups,
    /// An ordered step is flushed, and its groups are cut where its plan allows.
    CutGroups,
}

/// What a plugin made of a case's rows. An aggregator's partial results are merged.
pub(super) struct Made {
    pub plan: StepPlan,
    pub rows: Batch,
}

impl Way {
    /// The plainest way, by which expectations are written.
    pub fn whole(input: &Batch) -> Self {
        Self { batch_rows: full_batch_rows(input), dictionary: false, between: Between::Nothing, swapped: false }
    }

    /// The other ways that can make a difference. `plan` is missing if the plugin fails.
    pub fn others(input: &Batch, plan: Option<&StepPlan>) -> Vec<Self> {
        let whole = Self::whole(input);
        let rows = input.rows();
        let split = |batch_rows: usize, between| {
            let costly = matches!(between, Between::Restart | Between::RestartGroups | Between::MergeAndFlush);
            let least = rows.div_ceil(if costly { MOST_COSTLY_BATCHES } else { MOST_BATCHES });
            Self { batch_rows: batch_rows.max(least).min(whole.batch_rows), between, ..whole }
        };
        let sizes = [1, 2, 3, rows.div_ceil(2)];
        let mut ways = vec![whole, Self { dictionary: true, ..whole }];
        ways.extend(sizes.map(|size| split(size, Between::Nothing)));
        ways.push(Self { dictionary: true, ..split(2, Between::Nothing) });
        if let Some(plan) = plan.filter(|plan| plan.kind == StepKind::Aggregator) {
            let flushed = sizes.map(|size| split(size, Between::Flush));
            ways.extend(flushed);
            if plan.merge.values().any(|rule| *rule == MergeRule::Plugin) {
                ways.extend(flushed.map(|way| Self { swapped: true, ..way }));
                ways.push(split(1, Between::MergeAndFlush));
            }
        }
        if let Some(grouping) = plan.and_then(|plan| plan.grouping.as_ref()) {
            ways.extend([Between::FlushGroups, Between::RestartGroups].map(|between| split(1, between)));
            if grouping.reach != Reach::Group {
                ways.extend([1, 3].map(|size| split(size, Between::CutGroups)));
            }
        } else {
            ways.push(split(1, Between::Restart));
        }

        let differs = |way: &Self| way.batch_rows < rows || (rows > 0 && way.dictionary);
        let fresh = |&(place, way): &(usize, &Self)| differs(way) && !ways[..place].contains(way);
        ways.iter().enumerate().skip(1).filter(fresh).map(|(_, way)| *way).collect()
    }

    /// Errors of the plugin are [`PluginError`]s, whose rows count from the start of `input`.
    pub fn run(self, plugin: &Plugin, opening: &Opening, input: &Batch) -> Result<Made> {
        let guest = Guest { step: Arc::new(Mutex::new(plugin.open(opening.clone())?)), swapped: self.swapped };
        let plan = guest.step().plan().clone();
        if let Some(grouping) = &plan.grouping {
            let groups = Groups::new(input, grouping)?;
            let rows = self.run_ordered(&mut guest.step(), &groups, || plugin.open(opening.clone()))?;
            groups.check(&plan, &rows)?;
            return Ok(Made { plan, rows });
        }
        let input = self.encoded(input);
        let mut parts = Parts { batches: vec![Batch::empty(plan.fields_after(input.fields()))], bytes: 0 };
        for start in (0..input.rows()).step_by(self.batch_rows) {
            if self.between == Between::Restart && start > 0 {
                *guest.step() = plugin.open(opening.clone())?;
            }
            let batch = input.slice(start, self.batch_rows.min(input.rows() - start));
            parts.collect(&mut guest.step(), |step| step.push(&batch), |row| start + row)?;
            if self.between == Between::MergeAndFlush {
                parts.batches = vec![guest.combine(&plan, &parts.batches)?];
            }
            if self.between != Between::Nothing {
                parts.collect(&mut guest.step(), Step::flush, |row| start + row)?;
            }
        }
        parts.collect(&mut guest.step(), Step::flush, identity)?;
        Ok(Made { rows: guest.combine(&plan, &parts.batches)?, plan })
    }

    fn run_ordered(
        self,
        step: &mut Step,
        groups: &Groups,
        open: impl Fn() -> Result<Step, PluginError>,
    ) -> Result<Batch> {
        let all = groups.marked(groups.all());
        let (pieces, batch_rows) = match self.between {
            Between::Nothing => (groups.cut_between(all.rows()), self.batch_rows),
            Between::CutGroups => (groups.cut_within(self.batch_rows), full_batch_rows(&all)),
            _ => (groups.cut_between(self.batch_rows), full_batch_rows(&all)),
        };
        let mut parts = Parts { batches: vec![Batch::empty(step.plan().output.as_slice())], bytes: 0 };
        for piece in pieces {
            if matches!(self.between, Between::Restart | Between::RestartGroups) && piece.rows.start > 0 {
                *step = open()?;
            }
            let earlier = parts.batches.len();
            let rows = self.encoded(&groups.marked(piece.rows.clone()));
            for start in (0..rows.rows()).step_by(batch_rows) {
                let batch = rows.slice(start, batch_rows.min(rows.rows() - start));
                parts.collect(step, |step| step.push(&batch), |row| groups.origin(piece.rows.start + start + row))?;
            }
            parts.collect(step, Step::flush, identity)?;
            for made in &mut parts.batches[earlier..] {
                *made = groups.counted(&piece, made);
            }
        }
        Ok(concat(&parts.batches))
    }

    fn encoded(self, rows: &Batch) -> Batch {
        if self.dictionary { dictionary_encoded(rows) } else { plain(rows) }
    }

    /// What is probably wrong with a plugin that fails only in this way.
    pub fn hint(self) -> &'static str {
        match self.between {
            _ if self.swapped => "`merge` must give the same result whichever side is the stored one",
            _ if self.dictionary => "read a row's value through its key; entries may repeat or belong to no row",
            Between::Nothing => "the result must not depend on where one batch ends and the next begins",
            Between::Flush => "`flush` must forget what it yields, and partial results must merge to the whole",
            Between::MergeAndFlush => "`merge` must be associative, and leave alone what `push` has gathered",
            Between::Restart => "no state outlives a checkpoint, so a result must not depend on earlier rows",
            Between::FlushGroups => "`flush` must end the last group, and the next row begins another",
            Between::RestartGroups => "a group's result must not depend on the groups before it",
            Between::CutGroups => {
                "a row reaches further than the gap, or the number of preceding rows, that is declared"
            }
        }
    }
}

/// Completes "only ...".
impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = if self.dictionary { "dictionary-encoded " } else { "" };
        if !matches!(self.between, Between::FlushGroups | Between::RestartGroups | Between::CutGroups) {
            write!(f, "in {encoded}batches of {}", crate::count(self.batch_rows, "row"))?;
        }
        f.write_str(match self.between {
            Between::Nothing => "",
            Between::Flush => ", flushed after each and merged",
            Between::MergeAndFlush => ", with `merge` called between each `push` and `flush`",
            Between::Restart => ", each given to a new instance",
            Between::FlushGroups => "with a flush between groups",
            Between::RestartGroups => "in batches of whole groups, each given to a new instance",
            Between::CutGroups => "with groups cut where the plan allows",
        })?;
        f.write_str(if self.swapped { " in the opposite order" } else { "" })
    }
}

struct Parts {
    batches: Vec<Batch>,
    bytes: usize,
}

impl Parts {
    /// Makes a call, and keeps what it yields. `input_row` says which row of the case a pushed row is.
    fn collect(
        &mut self,
        step: &mut Step,
        call: impl FnOnce(&mut Step) -> Result<(), PluginError>,
        input_row: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let renumber = |error| match error {
            PluginError::Row { row, message } => PluginError::Row { row: input_row(row), message },
            other => other,
        };
        call(step).map_err(renumber)?;
        while let Some(batch) = step.next().map_err(renumber)? {
            let batch = batch.compact();
            self.bytes += used_bytes(&batch);
            anyhow::ensure!(self.bytes <= MAX_RESULT_BYTES, "the result takes more than the 512 MiB that a case may");
            self.batches.push(batch);
        }
        Ok(())
    }
}

/// One instance both gathers rows and merges, as it may in a pipeline.
#[derive(Clone)]
struct Guest {
    step: Arc<Mutex<Step>>,
    swapped: bool,
}

impl Guest {
    fn step(&self) -> MutexGuard<'_, Step> {
        self.step.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn combine(&self, plan: &StepPlan, parts: &[Batch]) -> Result<Batch> {
        if plan.kind != StepKind::Aggregator {
            return Ok(concat(parts));
        }
        let place = |name: &String| plan.output.iter().position(|field| field.name == *name);
        let layout = Layout {
            fields: plan.output.as_slice().into(),
            key: plan.key.iter().filter_map(place).map(|index| KeyColumn { index, blank_is_null: false }).collect(),
            rules: plan.output.iter().map(|field| plan.merge.get(&field.name).copied()).collect(),
            keyed: true,
        };
        let mut combined = vec![Batch::empty(layout.fields.clone())];
        let mut sorter = Sorter::new(layout, MAX_RESULT_BYTES, std::env::temp_dir(), Some(Box::new(self.clone())));
        let sort = || {
            parts.iter().try_for_each(|part| sorter.push(part.clone()))?;
            let mut sorted = sorter.finish()?;
            while let Some(batch) = sorted.next(BATCH_ROWS)? {
                combined.push(batch);
            }
            Ok(concat(&combined))
        };
        sort().map_err(|error| match error {
            SortError::Plugin(error) => {
                error.downcast::<PluginError>().map_or_else(anyhow::Error::from_boxed, |error| {
                    // A row of a merge is no row of the input.
                    match *error {
                        PluginError::Row { message, .. } => PluginError::Failed { message, stack: Vec::new() }.into(),
                        other => other.into(),
                    }
                })
            }
            other => other.into(),
        })
    }
}

impl PluginMerge for Guest {
    fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<Batch, Box<dyn std::error::Error + Send + Sync>> {
        let (stored, fresh) = if self.swapped { (fresh, stored) } else { (stored, fresh) };
        Ok(self.step().merge(stored, fresh)?)
    }
}

/// How many rows like these make a full batch.
pub(crate) fn full_batch_rows(input: &Batch) -> usize {
    let row_bytes = used_bytes(&plain(input)) / input.rows().max(1);
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}

fn used_bytes(batch: &Batch) -> usize {
    let bytes = |column: &Column| column.values.to_data().get_slice_memory_size().unwrap_or(0) + 4 * column.rows();
    batch.columns().iter().map(bytes).sum()
}

pub(crate) fn plain(batch: &Batch) -> Batch {
    Batch::from_pairs(batch.pairs().map(|(field, c)| (field.clone(), Column::plain(c.to_plain()))), batch.rows())
}

/// One entry for each distinct value, in the order of their last rows, latest first, so that no row's key is its
/// own number by luck.
pub(crate) fn dictionary_encoded(batch: &Batch) -> Batch {
    let pairs = batch.pairs().map(|(field, column)| {
        let mut known = HashMap::new();
        let mut entries = Vec::new();
        let mut keys = vec![0; batch.rows()];
        for row in (0..batch.rows()).rev() {
            keys[row] = *known.entry(text::cell(&field.ty, column, row)).or_insert_with(|| {
                entries.push(column.entry(row) as u32);
                entries.len() as u32 - 1
            });
        }
        let values = take(&column.values, &UInt32Array::from(entries), None).expect("the entries are the column's");
        (field.clone(), Column::dictionary(values, keys))
    });
    Batch::from_pairs(pairs, batch.rows())
}

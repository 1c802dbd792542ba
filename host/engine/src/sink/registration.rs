//! The terms on which an output writes its sink, so that no edit of a project counts rows twice.

use millrace_model::Problem;
use millrace_postgres::{
    source::Position,
    store::{StoredOutput, StoredPipeline, Terms},
};

use crate::{
    context::Context,
    error::{Error, Result},
    plan::{Plan, source_signature},
};

/// What to do with rows that an output did not write, or wrote on terms that no longer hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FilledSink {
    Refuse,
    /// Keep them.
    Adopt,
    /// Leave them until a reset replaces them all.
    Replace,
    /// As `Refuse`, for a reset of some rows. It records its own state format when it commits, and not before.
    ReplacePart,
}

pub(super) struct Request<'a> {
    pub cx: &'a Context,
    pub plan: &'a Plan,
    /// The pipelines in force.
    pub defined: &'a [StoredPipeline],
    pub filled: FilledSink,
    /// The position that adopted rows are taken to cover.
    pub adoptable: Option<Position>,
}

impl Request<'_> {
    pub fn filled_for(&self, output: usize) -> FilledSink {
        let adopts = self.filled != FilledSink::Replace && self.plan.definition_of(output).adopt;
        if adopts { FilledSink::Adopt } else { self.filled }
    }

    /// Whether it is of a name that its pipeline no longer has.
    pub fn is_former(&self, stored: &StoredOutput) -> bool {
        self.defined.iter().all(|it| it.name != stored.pipeline || !it.definition.outputs.contains_key(&stored.name))
    }
}

pub(super) fn of<'a>(all: &'a [StoredOutput], plan: &Plan, output: usize) -> Option<&'a StoredOutput> {
    all.iter().find(|stored| stored.pipeline == plan.name && stored.name == plan.outputs[output].name)
}

/// Fails with the [`obstacle`], if there is one.
pub(super) fn go_on(plan: &Plan, output: usize, stored: &StoredOutput) -> Result<()> {
    obstacle(plan, output, stored).map_or(Ok(()), |problem| Err(Error::refusing(problem)))
}

/// Why an output cannot go on from its checkpoints, if it cannot.
pub(super) fn obstacle(plan: &Plan, output: usize, stored: &StoredOutput) -> Option<Problem> {
    let name = &plan.outputs[output].name;
    let storage = plan.storage(output);
    let was = &stored.registration;
    let sink = &stored.registration.sink;
    let source = source_signature(&plan.source);
    let is_table = storage.export.is_none();
    let message = if let Terms::Reads(read) = &was.terms
        && *read != source
    {
        format!("the checkpoints of output `{name}` are positions in {read}, but the source is now {source}")
    } else if stored.is_recomputed_by_runs && !plan.recomputes() && !(is_table && storage.is_idempotent()) {
        format!("output `{name}` has counted rows that can change, and would count them again if it took them as new")
    } else if let Some((was, now)) = was.key.as_ref().zip(storage.row_key()).filter(|(was, now)| *was != now) {
        format!("table `{sink}` has {was}, but output `{name}` now gives {now}")
    } else if was.terms != Terms::Reserved
        && was.ordered_input() != storage.ordered_step.as_ref().map(|it| it.input.name())
    {
        format!("table `{sink}` was made from other columns or groups than output `{name}` now gives its ordered step")
    } else if is_table {
        let merger = storage.merger.as_ref()?;
        let is_readable =
            |it: &str| merger.plan.state_format == it || merger.plan.older_state_formats.iter().any(|f| f == it);
        let format = was.state_format.lines().find(|format| !is_readable(format))?;
        format!("{} cannot read the state that table `{sink}` holds, which has format `{format}`", merger.label)
    } else {
        let was = &was.state_format;
        let now = storage.state_format();
        (was != now).then(|| format!("{sink} has {was}, but output `{name}` now writes {now}"))?
    };
    let what = if is_table { "the table" } else { "it" };
    let help =
        format!("rebuild {what}: `millrace run {} --reset`, with `--allow-loss` if it has sealed figures", plan.name);
    Some(plan.place(output).problem(message).help(help))
}

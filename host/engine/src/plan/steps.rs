//! Opens each step once, to learn what it will do.

use std::sync::Arc;

use millrace_model::{Field, Place, Problem, StepKind, StepPlan, definition};
use millrace_postgres::{
    source::{Source, Tenant},
    store::StoredPlugin,
};
use millrace_sandbox::{FlushAfter, GuestLog, Opening, PluginError, Step};
use tokio_util::sync::CancellationToken;

use super::{
    PlanOptions, Stream,
    lookups::{Fetched, fetch_lookup},
    ordered,
};
use crate::{
    context::Context,
    error::{Error, Result},
    plugins::Resolved,
    run_log::printed_by,
    waiting::blocking,
};

/// A step that is known to open.
pub(crate) struct PlannedStep {
    /// Names it in messages.
    pub label: String,
    pub definition: definition::Step,
    pub code: Resolved,
    pub lookups: Vec<Fetched>,
    pub plan: StepPlan,
    input: Vec<Field>,
    extensions: Vec<(String, String)>,
}

/// What all of one run's instances share.
#[derive(Clone)]
pub(crate) struct PluginEnv {
    pub flush_after: FlushAfter,
    pub log: GuestLog,
    pub abort: CancellationToken,
}

impl PluginEnv {
    pub fn new(cx: &Context, abort: CancellationToken) -> Self {
        let flush_after = FlushAfter { memory_growth: cx.tuning.aggregate_memory.0, rows: cx.tuning.aggregate_rows };
        Self { flush_after, log: GuestLog::default(), abort }
    }
}

impl PlannedStep {
    /// A fresh instance, with the lookups of the given tenants. Default: of all.
    pub fn open(&self, tenants: Option<&[Tenant]>, env: &PluginEnv) -> Result<Step, PluginError> {
        let opening = opening(&self.definition, &self.input, &self.extensions, &self.lookups, tenants, env);
        let step = self.code.plugin.open(opening)?;
        if *step.plan() != self.plan {
            return Err(PluginError::Malformed("its plan differs from one tenant's lookups to another's".into()));
        }
        Ok(step)
    }

    /// An instance of a `rollup` that gives only its keys, and groups by one more column.
    pub fn open_for_keys(&self, more: Field, env: &PluginEnv) -> Result<Step, PluginError> {
        let mut opening = opening(&self.definition, &self.input, &self.extensions, &self.lookups, None, env);
        let mut by = opening.settings.get("by").and_then(|by| by.as_array()).cloned().unwrap_or_default();
        by.push(more.name.clone().into());
        opening.settings.insert("by".to_owned(), by.into());
        opening.settings.remove("columns");
        opening.input.push(more);
        self.code.plugin.open(opening)
    }

    pub fn versioned_label(&self) -> String {
        versioned(&self.label, &self.code)
    }
}

/// What a plugin complains of names its version, since the way out may be another.
fn versioned(label: &str, code: &Resolved) -> String {
    code.version.map_or_else(|| label.to_owned(), |version| format!("{label}, in version {version}"))
}

fn opening(
    definition: &definition::Step,
    input: &[Field],
    extensions: &[(String, String)],
    lookups: &[Fetched],
    tenants: Option<&[Tenant]>,
    env: &PluginEnv,
) -> Opening {
    Opening {
        settings: definition.with.clone(),
        input: input.to_vec(),
        lookups: lookups.iter().map(|lookup| lookup.for_tenants(tenants)).collect(),
        extensions: extensions.to_vec(),
        limits: definition.limits.clone(),
        flush_after: env.flush_after,
        log: env.log.with_prefix(&printed_by(&definition.plugin)),
        abort: env.abort.clone(),
    }
}

pub(super) struct StepPlanner<'a> {
    pub cx: &'a Context,
    pub stored: &'a [StoredPlugin],
    pub options: &'a PlanOptions,
    pub env: &'a PluginEnv,
}

impl StepPlanner<'_> {
    /// Plans the steps of an output, or else the shared ones, and moves `stream` past them.
    /// Gives `None` if one is wrong; `problems` then says why.
    pub async fn plan(
        &self,
        steps: &[definition::Step],
        output: Option<&String>,
        source: &Source,
        stream: &mut Stream,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Vec<Arc<PlannedStep>>>> {
        let mut planned = Vec::new();
        for (index, definition) in steps.iter().enumerate() {
            let place = place.at("steps").at(index);
            let owner = output.map_or(String::new(), |output| format!(" of output `{output}`"));
            let label = format!("step {} (`{}`){owner}", index + 1, definition.plugin);
            let code =
                self.cx.plugins.resolve(definition, self.stored, &self.options.candidates, &place, problems).await?;
            let mut lookups = Vec::new();
            for (name, lookup) in &definition.lookups {
                lookups.extend(
                    fetch_lookup(self.cx, name, lookup, source.database(), &place.at("lookups").at(name), problems)
                        .await?,
                );
            }
            let Some(code) = code.filter(|_| lookups.len() == definition.lookups.len()) else { return Ok(None) };

            let input = stream.fields();
            let extensions = stream.extensions();
            let tenants = (!self.options.all_tenants && source.definition.tenant.is_some()).then_some(&[][..]);
            let plugin = code.plugin.clone();
            let opening = opening(definition, &input, &extensions, &lookups, tenants, self.env);
            let plan = match blocking(move || plugin.open(opening).map(|step| step.plan().clone())).await {
                Ok(plan) => plan,
                Err(PluginError::Settings(message)) => {
                    problems.push(place.at("with").problem(format!("{}: {message}", versioned(&label, &code))));
                    return Ok(None);
                }
                Err(cause) => return Err(Error::of_plugin(versioned(&label, &code), cause)),
            };
            if let Some(problem) = misplaced(&plan, stream, output.is_some(), &place, &label) {
                problems.push(problem);
                return Ok(None);
            }
            let step =
                Arc::new(PlannedStep { label, definition: definition.clone(), code, lookups, plan, input, extensions });
            match step.plan.kind {
                StepKind::Ordered => stream.ordered = Some(step.clone()),
                _ => stream.pass_through(&step),
            }
            planned.push(step);
        }
        Ok(Some(planned))
    }
}

/// Whether the step's result would depend on how rows are split over batches and runs.
fn misplaced(plan: &StepPlan, stream: &Stream, in_output: bool, place: &Place, label: &str) -> Option<Problem> {
    if let Some(problem) = ordered::misplaced(plan.kind, stream, in_output, place, label) {
        return Some(problem);
    }
    if plan.kind == StepKind::Aggregator {
        let problem = place.problem(format!("{label} is an aggregator, which the shared steps cannot have"));
        return (!in_output).then(|| problem.help("move it to an output, and feed others from that one with `from`"));
    }
    let touched = plan.reads.iter().chain(plan.output.iter().map(|field| &field.name));
    let partial = touched.into_iter().find(|name| stream.column(name).is_some_and(|column| column.rule.is_some()))?;
    let problem =
        place.problem(format!("{label} uses `{partial}`, which holds only a part of its result until it is stored"));
    Some(problem.help("after an aggregator, use only its key; or read the stored table in another pipeline"))
}

//! The feed of a source with a cursor: the rows past the checkpoints are new, or in mode `updated` new or changed.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use async_trait::async_trait;
use itertools::Itertools;
use millrace_model::{Type, definition::Shard};
use millrace_postgres::{
    source::{Cursor, Guarantee, Memory, Position, Probe, Source, Watermark},
    store::Checkpoint,
};

use super::{
    changed_rows::{self, Identities},
    protocol::{ChangeFeed, Exclusion, Pending, Start, Update},
};
use crate::{
    change::{ChangeSet, Dirty, RowSet},
    context::Context,
    error::{Error, Result},
    findings::Findings,
    hints::{self, Look},
    load::{Goal, RunContext, SourceProbe},
    plan::{PipelineShard, Plan, source_signature},
    request::{CheckOptions, Purpose, RebuildRequest, RunRequest},
    run_log::RunLog,
    sink::{self, OpenOutput},
    source_state::SourceState,
};

pub(super) struct CursorFeed {
    cx: Context,
    at: PipelineShard,
    /// Whether a row can be committed behind one that is already visible.
    has_writers: bool,
    through: Option<Position>,
    phase: Phase,
    queued: VecDeque<Update>,
    identities: Identities,
}

#[derive(Clone, Copy)]
enum Phase {
    NewOutputs,
    DueRows,
    ChangedRows,
    Done,
}

impl CursorFeed {
    pub fn new(cx: &Context, at: &PipelineShard) -> Self {
        Self {
            cx: cx.clone(),
            at: at.clone(),
            has_writers: true,
            through: None,
            phase: Phase::NewOutputs,
            queued: VecDeque::new(),
            identities: Identities::default(),
        }
    }

    /// For rows that are committed one load at a time, in the order of their positions.
    pub fn in_order(cx: &Context, at: &PipelineShard) -> Self {
        Self { has_writers: false, ..Self::new(cx, at) }
    }

    /// As [`ChangeFeed::begin`], for a source that has been described.
    pub async fn begin_with(&mut self, source: Source, request: &RunRequest, log: &RunLog) -> Result<Option<Start>> {
        let store = &self.cx.store;
        let cursor = cursor_of(&source);
        let (is_ready, found) = self.probe(&source, request).await?;
        let before: SourceState = store.sources().state(&self.at.pipeline, &self.at.shard.name).await?;
        let mut state = SourceState {
            cursor_type: Some(cursor.ty.clone()),
            null_cursors: found.probe.null_cursors,
            ..before.clone()
        };
        self.recognise(&source, &mut state, log).await?;
        source.check_not_rewound(cursor, found.highest, &mut state.memory).await?;
        let watermark = self.watermark(&source, &found.probe, &mut state.memory, log).await?;
        let look = hints::look(&self.cx, &self.at, &source, watermark.through, request.checking).await?;
        state.held_by = watermark.held_by;
        if state != before {
            store.sources().put_state(&self.at.pipeline, &self.at.shard.name, &state).await?;
        }
        self.through = watermark.through;
        let is_idle =
            is_ready && self.through.is_none() && !found.has_backlog && !look.as_ref().is_some_and(Look::is_due);
        Ok((!is_idle).then_some(Start { source, adoptable: found.probe.newest, look }))
    }

    /// Also says whether every output is ready, with nothing to make or to deliver.
    async fn probe(&self, source: &Source, request: &RunRequest) -> Result<(bool, SourceProbe)> {
        let readiness = sink::readiness(&self.cx, &self.at, source).await?;
        let checkpoints = self.cx.store.checkpoints().of_shard(&readiness.ids, &self.at.shard.name, None).await?;
        let tenants = self.at.tenants_of(request);
        let found = SourceProbe::take(source, readiness.outputs, &checkpoints, tenants.as_ref()).await?;
        Ok((readiness.is_ready, found))
    }

    /// Waits briefly for the source's writers, and says in the log what is left unread.
    async fn watermark(&self, source: &Source, probe: &Probe, memory: &mut Memory, log: &RunLog) -> Result<Watermark> {
        if !self.has_writers {
            return Ok(Watermark { through: probe.newest, held_by: None });
        }
        log.doing("waiting for the source's writers");
        let cursor = cursor_of(source);
        let label = &source.label;
        let awaits_readers = probe.newest.is_some() && !self.can_repair().await?;
        let watermark = source.watermark(cursor, probe, memory, self.cx.tuning.writer_wait.0, awaits_readers).await?;
        if let Some(holder) = &watermark.held_by {
            log.warn(format!("the newest rows of {label} are left for a later run, because of {holder}"));
        }
        if probe.future_rows {
            log.warn(format!(
                "rows of {label} are stamped in the future, and are read only when that time comes; check the source's `zone`"
            ));
        }
        if probe.null_cursors > 0 {
            log.warn(format!(
                "{} row(s) of {label} are left out because `{}` is null",
                probe.null_cursors, cursor.name
            ));
        }
        Ok(watermark)
    }

    /// Whether a repair could bring every output a row that turns up behind the checkpoint.
    async fn can_repair(&self) -> Result<bool> {
        let store = &self.cx.store;
        let PipelineShard { pipeline, definition, .. } = &self.at;
        let has_exports = definition.outputs.values().any(|output| output.table.is_none() && output.target().is_some());
        Ok(!has_exports && !store.outputs().has_sealed_totals(pipeline).await?)
    }

    /// Learns which database a shard is. Refuses one that is or was read under another name, since its rows would
    /// count twice or be passed over.
    async fn recognise(&self, source: &Source, state: &mut SourceState, log: &RunLog) -> Result<()> {
        if state.database.is_some() && !source.definition.is_sharded() {
            return Ok(());
        }
        let PipelineShard { pipeline: name, shard, .. } = &self.at;
        let found = source.database().identity().await.ok();
        let label = source.database().label();
        let listed = source.definition.shards();
        let url = |shard: &Shard| self.cx.databases.expand(shard.url.as_ref()?, &Default::default()).ok();
        if let Some(twin) = listed.iter().find(|other| other.name != shard.name && url(other) == url(shard)) {
            return Err(Error::Refused(format!(
                "{label} is shard `{}` too, so its rows would count twice\n  help: check the shards' variables",
                twin.name
            )));
        }
        if found.is_none() || found == state.database {
            return Ok(());
        }
        let known = std::mem::replace(&mut state.database, found);
        let states: Vec<(String, SourceState)> = self.cx.store.sources().states(name).await?;
        let mut same = states.iter().filter(|(_, theirs)| theirs.database == state.database).map(|(other, _)| other);
        // A new shard may be a physical copy of a listed one, and then cannot be told from it.
        let former = same.find(|other| known.is_some() || listed.iter().all(|shard| shard.name != **other));
        if let Some(former) = former {
            return Err(Error::Refused(format!(
                "{label} was read before as shard `{former}`, and as shard `{}` its rows would count twice or be missed\n  \
                 help: list it in `shards` with `name = \"{former}\"`, or rebuild with `millrace run {name} --reset`",
                shard.name
            )));
        }
        if known.is_some() {
            log.warn(format!(
                "shard `{}` is now another database, {label}, and is read on from its checkpoint; unless that has the \
                 same rows at the same cursors, reset",
                shard.name
            ));
        }
        Ok(())
    }

    /// The updates of a pipeline whose tenants share one checkpoint, one phase at a time.
    async fn advance_phase(&mut self, live: &RunContext) -> Result<()> {
        let checkpoints = live.checkpoints().await?;
        let through = self.through.max(checkpoints.iter().filter_map(|checkpoint| checkpoint.position).max());
        match self.phase {
            Phase::NewOutputs => {
                let is_followed = |id| checkpoints.iter().any(|c| c.output_id == id && c.shared);
                let outputs = live.only(|output| !is_followed(output.id));
                self.queued.push_back(Update { outputs, changes: ChangeSet::unknown(through) });
                self.phase = Phase::DueRows;
            }
            Phase::DueRows => {
                self.queued.extend(changed_rows::due_rows(live).await?);
                self.phase = Phase::ChangedRows;
            }
            Phase::ChangedRows | Phase::Done => {
                self.phase = Phase::Done;
                let source = &live.plan.source;
                let cursor = cursor_of(&live.plan.source);
                let start = |c: &Checkpoint| if cursor.window > 0 { c.settled } else { c.position };
                let behind = checkpoints.iter().filter(|c| start(c) < self.through).collect_vec();
                let Some((after, through)) = behind.iter().map(|c| start(c)).min().zip(through) else { return Ok(()) };
                let outputs = live.only(|output| behind.iter().any(|checkpoint| checkpoint.output_id == output.id));
                let listed = changed_rows::has_mirrors(&outputs);
                let read = |changes| source.changed_rows(cursor, after, through, listed, changes);
                let (untold, mut changes, identities) = changed_rows::collect(&outputs, read).await?;
                if untold.any_time {
                    (changes.keys, changes.times) = (Dirty::Only(RowSet::Listed), Dirty::Unknown);
                }
                self.identities = identities;
                self.queued.push_back(Update { outputs, changes: ChangeSet { through: Some(through), ..changes } });
            }
        }
        Ok(())
    }

    /// How far a reset of whole tenants reads.
    async fn reset_position(&self, live: &RunContext, shadow: &RunContext) -> Result<Option<Position>> {
        let source = &live.plan.source;
        let found = SourceProbe::take(source, live.outputs.len(), &shadow.checkpoints().await?, None).await?;
        let watermark = self.watermark(source, &found.probe, &mut Memory::default(), &shadow.log).await?;
        let Some(holder) = watermark.held_by else { return Ok(watermark.through) };
        // What the live checkpoints have passed is safe. Without that, the reset would take rows from readers.
        let passed = live.checkpoints().await?.iter().filter_map(|checkpoint| checkpoint.position).max();
        let mut state: SourceState = self.cx.store.sources().state(&live.plan.name, &live.plan.shard).await?;
        let registered = self.cx.store.outputs().list().await?;
        let mut own = registered.iter().filter(|stored| live.output_ids().contains(&stored.id));
        let is_same_source = own.all(|stored| stored.registration.reads(&source_signature(source)));
        if passed.is_none()
            || !is_same_source
            || source.check_not_rewound(cursor_of(source), passed, &mut state.memory).await.is_err()
        {
            return Err(Error::Refused(format!(
                "{} cannot be read whole because of {holder}\n  help: reset again when that has ended",
                source.label
            )));
        }
        Ok(watermark.through.max(passed))
    }
}

#[async_trait]
impl ChangeFeed for CursorFeed {
    async fn describe(&self) -> Result<Source> {
        self.at.describe(&self.cx).await
    }

    async fn pending(&self, request: &RunRequest) -> Result<Pending> {
        let source = self.describe().await?;
        let (is_ready, found) = self.probe(&source, request).await?;
        let is_check_due = found.probe.newest.is_none() && hints::is_pending(&self.cx, &self.at, &source).await?;
        Ok(Pending {
            newest: found.probe.newest.map(|newest| newest.0),
            has_other_work: !is_ready || found.has_backlog || is_check_due,
        })
    }

    fn exclusion(&self) -> Exclusion {
        // Where rows change, a run may recompute for every tenant.
        if self.at.definition.source.capabilities().updates { Exclusion::Shard } else { Exclusion::Tenants }
    }

    async fn begin(&mut self, request: &RunRequest, log: &RunLog) -> Result<Option<Start>> {
        self.begin_with(self.describe().await?, request, log).await
    }

    async fn next(&mut self, live: &RunContext) -> Result<Option<Update>> {
        if !live.plan.recomputes() {
            let rows = RowSet::PastCheckpoint;
            let changes = match live.plan.overwrites() {
                true => ChangeSet { through: self.through, keys: Dirty::Only(rows), ..ChangeSet::unknown(None) },
                false => ChangeSet { through: self.through, appended: Some(rows), ..ChangeSet::default() },
            };
            let is_first = !matches!(std::mem::replace(&mut self.phase, Phase::Done), Phase::Done);
            return Ok(is_first.then(|| Update { outputs: live.clone(), changes }));
        }
        while self.queued.is_empty() && !matches!(self.phase, Phase::Done) {
            self.advance_phase(live).await?;
        }
        Ok(self.queued.pop_front())
    }

    async fn next_identities(&mut self, live: &RunContext) -> Result<Option<Vec<Vec<String>>>> {
        self.identities.next_page(live).await
    }

    async fn fill(&self, live: &RunContext, shadow: &RunContext, request: &RebuildRequest) -> Result<()> {
        let plan = &live.plan;
        let is_reset = request.purpose == Purpose::Reset;
        let moves_checkpoints = request.moves_checkpoints();
        let through = if moves_checkpoints { self.reset_position(live, shadow).await? } else { None };
        if plan.recomputes() {
            return shadow.load_region(through).await;
        }
        if moves_checkpoints {
            return shadow.load_new_rows(&Goal::Through(through)).await;
        }
        let checkpoints = live.checkpoints().await?;
        if plan.overwrites() {
            // A row that has changed since has left their range. Overwriting it early does no harm; losing it would.
            let found = SourceProbe::take(&plan.source, live.outputs.len(), &checkpoints, None).await?;
            if is_reset && found.probe.newest.is_some() {
                let watermark = self.watermark(&plan.source, &found.probe, &mut Memory::default(), &live.log).await?;
                return shadow.load_new_rows(&Goal::Through(watermark.through.max(found.highest))).await;
            }
            if found.probe.newest > found.highest {
                live.warn_of_later_changes();
            }
        }
        fill_to_live(shadow, &checkpoints, is_reset).await
    }

    async fn check(&self, plan: &Plan, _: CheckOptions, findings: &mut Findings) -> Result<()> {
        let source = &plan.source;
        let place = self.at.place();
        let cursor = cursor_of(source);
        let said = |what: String| place.problem(format!("pipeline `{}` reads {} {what}", plan.name, source.label));
        let eased = cursor.window > 0 || !source.definition.delay.0.is_zero();
        let is_repaired = plan.has_digests() && plan.exports().next().is_none();
        match &cursor.guarantee {
            Guarantee::Weak { reason, .. } if eased => findings.notes.push(said(format!(
                "exactly once, provided that no row is later than `delay` and `window` allow; {reason}"
            ))),
            Guarantee::Weak { reason, remedy } if is_repaired => {
                let note = said(format!("by a cursor that a late row can pass unseen, and repairs that: {reason}"));
                findings.notes.push(note.help(format!("to have fewer repairs, {remedy}")));
            }
            weak @ Guarantee::Weak { remedy, .. } => findings.warnings.push(said(weak.to_string()).help(*remedy)),
            exact => findings.notes.push(said(exact.to_string())),
        }
        if hints::is_costly(&self.cx, &self.at).await? {
            let note = place
                .problem(format!("{} is large, and keeps changing, so a repair may come minutes late", source.label));
            findings.notes.push(note.help("`mode = \"changes\"` follows each change at once"));
        }
        if cursor.ty == Type::Timestamp && source.definition.zone.is_none() {
            let problem = format!("`{}` has no time zone, and is taken to be in UTC", cursor.name);
            let help = "set `zone` to the writers' zone; until then any open transaction holds back all new rows";
            findings.warnings.push(place.at("cursor").problem(problem).help(help));
        }
        if source.definition.capabilities().updates {
            let how = match plan.recomputes() {
                true => "rebuilds the time buckets of the rows that changed",
                false => "overwrites the rows that changed",
            };
            let note = format!("pipeline `{}` {how}", plan.name);
            findings.notes.push(place.problem(note));
        }
        let scans = format!("each run of pipeline `{}` scans a table for want of an index", plan.name);
        findings.warnings.extend(source.missing_indexes().into_iter().map(|index| place.problem(&scans).help(index)));
        Ok(())
    }
}

/// Makes a rebuild cover exactly the rows of the `live` checkpoints, for where those stay.
async fn fill_to_live(shadow: &RunContext, live: &[Checkpoint], is_reset: bool) -> Result<()> {
    let goal =
        Goal::Live(live.iter().map(|c| ((c.output_id, c.tenant.clone()), c.position)).collect::<HashMap<_, _>>());
    if is_reset {
        // It brings its own ledger.
        return shadow.load_new_rows(&goal).await;
    }
    // Outputs share a read only if the same rows wait in each, as they do unless a run ended between their commits.
    let of = |output: &OpenOutput| live.iter().filter(|checkpoint| checkpoint.output_id == output.id).collect_vec();
    let ledger =
        |output: &OpenOutput| of(output).iter().fold(0, |digest, checkpoint| digest ^ checkpoint.ledger_digest);
    for outputs in shadow.outputs.iter().cloned().into_group_map_by(ledger).into_values() {
        let checkpoints = of(&outputs[0]).iter().map(|checkpoint| checkpoint.id).collect_vec();
        let withheld = Arc::new(shadow.cx.store.ledger().pending_rows(&checkpoints).await?);
        RunContext { outputs, withheld, ..shadow.clone() }.load_new_rows(&goal).await?;
    }
    Ok(())
}

fn cursor_of(source: &Source) -> &Cursor {
    source.cursor.as_ref().expect("this feed is opened only for a source with a cursor")
}

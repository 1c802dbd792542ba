//! Decides when a source is checked against its digests, from what PostgreSQL's counters show and from a budget.
//!
//! ```text
//! before each run:  hints --> a sign, if counted rows may have changed --> within the budget: a check, after the load
//! ```
//!
//! The counters say how many rows were inserted. Runs account for those that they are about to read, so a table that
//! only grows gives no sign, and a row behind the checkpoint does.

use std::time::Duration;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::definition::Tuning;
use millrace_postgres::{
    source::{Counters, Hints, Position, Source},
    store::Check,
};
use serde::{Deserialize, Serialize};

use crate::{
    context::Context, error::Result, fingerprint::fingerprint, load::RunContext, plan::PipelineShard, request::Checking,
};

/// A run that someone asks for makes any check that took less than this the last time.
const QUICK: Duration = Duration::from_secs(2);
/// How often a source without hints starts a run just to be checked.
const UNHINTED_PAUSE: Duration = Duration::from_secs(60);
/// The newest rows are checked on their own only where all take longer than this.
const WORTH_SPLITTING: Duration = Duration::from_millis(500);

/// How long PostgreSQL's counters may take to show a commit.
const COUNTERS_LAG: Duration = Duration::from_secs(11);

const FEW_ROWS: i64 = 100_000;

/// Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CheckState {
    /// The source's counters when it was last looked at.
    seen: Option<Counters>,
    /// What the counter of inserts would show if no row had come other than those known up to `counted_through`.
    accounted: i64,
    counted_through: Option<Position>,
    /// The source's identity and the pipeline's definition at the last whole check.
    identity: Option<String>,
    definition: Option<String>,
    /// Its counters then, and how far it had been read.
    checked: Option<Counters>,
    checked_through: Option<Position>,
    /// The parents' counters when they were last compared.
    parent_counters: Vec<Option<Counters>>,
    whole: Effort,
    recent: Effort,
    parents: Effort,
    /// The signs that the last check of the newest rows covered.
    recent_signs: i64,
    /// Why the last whole check failed. Each run says so until one succeeds.
    pub failure: Option<String>,
}

/// What the last check of one kind took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Effort {
    /// Without its repairs.
    reading: Duration,
    /// When the budget allows the next.
    next_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    Recent,
    Whole,
}

/// A source as it looked before a run read it.
#[derive(Clone)]
pub(crate) struct Look {
    hints: Hints,
    pub check: Check<CheckState>,
    definition: String,
    tuning: Tuning,
    /// Whether its rows are checked at all, and not only their parents.
    checks_rows: bool,
    /// Whether they can change without a sign.
    is_unhinted: bool,
    checking: Checking,
    is_forced: bool,
    may_lag: bool,
    /// Whether nothing had been counted.
    is_first: bool,
    /// The outputs whose tables have been emptied by something else.
    pub emptied: Vec<i64>,
}

/// Records any sign of a change. `through` is how far the run is about to read. Gives `None` if nothing is checked.
pub(crate) async fn look(
    cx: &Context,
    at: &PipelineShard,
    source: &Source,
    through: Option<Position>,
    checking: Checking,
) -> Result<Option<Look>> {
    let store = &cx.store;
    let Some(mut look) = Look::new(cx, at, source, checking).await? else { return Ok(None) };
    let mut own = store.outputs().list().await?;
    own.retain(|stored| stored.pipeline == at.pipeline && look.checks_rows);
    look.emptied = store.outputs().emptied(&own).await?;
    let is_known = look.check.state.definition.is_some();
    if is_known
        && look.emptied.is_empty()
        && look.check.state.seen == look.hints.rows
        && (through.is_none() || look.hints.rows.is_none())
    {
        return Ok(Some(look));
    }

    let mut tx = store.begin().await?;
    let mut check: Check<CheckState> = store.checks().lock(&mut tx, &at.pipeline, &at.shard.name).await?;
    let furthest = store.checkpoints().furthest(&at.pipeline, &at.shard.name).await?;
    let state = &mut check.state;
    let mut is_sign = !look.emptied.is_empty();
    if state.definition.is_none() {
        look.is_first = furthest.is_none();
        is_sign = !look.is_first;
        check.checked_at = look.is_first.then(Utc::now);
        state.counted_through = through.max(furthest);
        state.checked_through = state.counted_through;
        state.definition = Some(look.definition.clone());
        state.identity = Some(look.hints.identity.clone());
        state.checked = look.hints.rows.clone().filter(|_| look.is_first);
        state.parent_counters = look.hints.parents.iter().map(|it| it.clone().filter(|_| look.is_first)).collect();
    }
    if let Some((counters, cursor)) = look.hints.rows.as_ref().zip(source.cursor.as_ref()) {
        let through = through.max(state.counted_through);
        let (past, within) = source.count_past(cursor, state.counted_through, through).await?;
        let is_explained = state.seen.as_ref().is_some_and(|seen| !is_changed(seen, counters))
            && counters.inserted <= state.accounted + past;
        is_sign |= !is_explained && !look.is_first;
        state.accounted = if is_explained { state.accounted + within } else { counters.inserted - (past - within) };
        if look.is_first && counters.inserted < FEW_ROWS {
            // The counter may have yet to show the rows that are there. In a large table they would cost a scan.
            state.accounted = state.accounted.max(source.count_past(cursor, None, through).await?.1);
        }
        state.counted_through = through;
    }
    state.seen = look.hints.rows.clone();
    check.signs += i64::from(is_sign);
    for &output in &look.emptied {
        store.digests().distrust(&mut tx, output).await?;
    }
    store.checks().put(&mut tx, &at.pipeline, &check).await?;
    tx.commit().await?;
    Ok(Some(Look { check, ..look }))
}

/// Whether a run would check anything. It records nothing.
pub(crate) async fn is_pending(cx: &Context, at: &PipelineShard, source: &Source) -> Result<bool> {
    let Some(mut look) = Look::new(cx, at, source, Checking::WithinBudget).await? else { return Ok(false) };
    let state = &look.check.state;
    let counters = state.seen.as_ref().zip(look.hints.rows.as_ref());
    let is_sign =
        counters.is_some_and(|(seen, now)| is_changed(seen, now) || now.inserted > state.accounted.max(seen.inserted));
    let is_recent = |effort: Effort| effort.next_at.is_some_and(|next| Utc::now() < next + UNHINTED_PAUSE);
    let has_parent_hints = look.hints.parents.iter().all(Option::is_some);
    let parents_wait = !has_parent_hints && is_recent(state.parents);
    look.is_unhinted &= !is_recent(state.whole);
    Ok(is_sign || look.depth().is_some() || look.are_parents_due() && !parents_wait)
}

/// Whether another table or database is in the place of the one that was last checked.
pub(crate) async fn is_replaced(live: &RunContext) -> Result<bool> {
    let known = stored(&live.cx, &live.plan.name, &live.plan.shard).await?.state.identity;
    Ok(known.is_some() && known != Some(live.plan.source.hints().await?.identity))
}

/// Whether the source has changed again before the budget allows a check that is slow.
pub(crate) async fn is_costly(cx: &Context, at: &PipelineShard) -> Result<bool> {
    if !cx.store.schema().is_current().await? {
        return Ok(false);
    }
    let check = stored(cx, &at.pipeline, &at.shard.name).await?;
    Ok(check.has_unchecked_signs() && check.state.whole.reading > QUICK)
}

/// Whether Millrace itself has removed rows from the source since then.
pub(crate) async fn expects_removals(live: &RunContext) -> Result<bool> {
    Ok(stored(&live.cx, &live.plan.name, &live.plan.shard).await?.expects_removals())
}

pub(crate) async fn checked_through(live: &RunContext) -> Result<Option<Position>> {
    Ok(stored(&live.cx, &live.plan.name, &live.plan.shard).await?.state.checked_through)
}

/// How many deletes the counters show since the last whole check, if there are counters.
pub(crate) async fn deleted_since_check(live: &RunContext) -> Result<Option<i64>> {
    let then = stored(&live.cx, &live.plan.name, &live.plan.shard).await?.state.checked;
    Ok(then.zip(live.plan.source.hints().await?.rows).map(|(then, now)| now.deleted - then.deleted))
}

/// How many of the rows that are missing since the last whole check can have been deleted. A row whose cursor was raised
/// has been counted twice, and is missing once.
pub(crate) async fn deleted_at_most(live: &RunContext, missing: i64) -> Result<i64> {
    let source = &live.plan.source;
    let Some(then) = stored(&live.cx, &live.plan.name, &live.plan.shard).await?.state.checked else {
        return Ok(missing);
    };
    let deleted = |now: Option<Counters>| {
        let now = now.filter(|now| now.layout == then.layout && now.deleted >= then.deleted)?;
        Some(now.deleted - then.deleted).filter(|deleted| deleted + now.updated - then.updated >= missing)
    };
    if deleted(source.hints().await?.rows).is_some_and(|rows| rows < missing) && source.counters_may_lag().await? {
        live.log.sleep(COUNTERS_LAG).await;
    }
    Ok(deleted(source.hints().await?.rows).map_or(missing, |rows| rows.min(missing)))
}

pub(crate) async fn stored(cx: &Context, pipeline: &str, shard: &str) -> Result<Check<CheckState>> {
    let checks = cx.store.checks().list(pipeline).await?;
    Ok(checks.into_iter().find(|check| check.shard == shard).unwrap_or_default())
}

/// A longer metrics period lets rows count that were passed over.
async fn definition_with_periods(cx: &Context, at: &PipelineShard, source: &Source) -> Result<String> {
    let settings = cx.store.retention().settings(&at.pipeline).await?;
    let mut periods = settings.into_iter().map(|setting| (setting.tenant, setting.periods.metrics)).collect_vec();
    if let Some(query) = at.definition.retention.as_ref().and_then(|retention| retention.query.as_ref()) {
        // If it fails, so does the plan, which says why.
        let own = source.database().periods(query).await.unwrap_or_default();
        periods.extend(own.into_iter().map(|(tenant, periods)| (tenant, periods.metrics)));
    }
    Ok(fingerprint(&(&at.definition, periods)))
}

/// A counter falls when the server has lost its statistics.
fn is_changed(seen: &Counters, now: &Counters) -> bool {
    *seen != Counters { inserted: seen.inserted, ..now.clone() } || now.inserted < seen.inserted
}

impl Look {
    async fn new(cx: &Context, at: &PipelineShard, source: &Source, checking: Checking) -> Result<Option<Self>> {
        let checks_rows = source.definition.is_checked();
        if !checks_rows && source.joins.is_empty() {
            return Ok(None);
        }
        let may_lag = checking != Checking::WithinBudget && source.counters_may_lag().await?;
        let mut hints = source.hints().await?;
        // The log tells all that a table's counters would.
        let reads_log = source.definition.capabilities().names_deleted_rows();
        let is_unhinted = if reads_log { !source.has_steady_expressions().await? } else { hints.rows.is_none() };
        hints.rows = hints.rows.filter(|_| checks_rows && !reads_log);
        Ok(Some(Self {
            hints,
            check: stored(cx, &at.pipeline, &at.shard.name).await?,
            definition: definition_with_periods(cx, at, source).await?,
            tuning: cx.tuning.clone(),
            checks_rows,
            is_unhinted: is_unhinted && checks_rows,
            checking,
            is_forced: false,
            may_lag,
            is_first: false,
            emptied: Vec::new(),
        }))
    }

    /// Has the whole source checked, whatever the hints and the budget say.
    pub fn insist(&mut self) {
        self.is_forced = true;
    }

    /// Whether another table or database is in the place of the one that was last checked.
    pub fn is_replaced(&self) -> bool {
        self.check.state.identity.as_ref().is_some_and(|known| *known != self.hints.identity)
    }

    /// Whether the run has something to do even without new rows.
    pub fn is_due(&self) -> bool {
        self.depth().is_some() || self.are_parents_due() || self.check.state.failure.is_some()
    }

    /// How much of the source is to be checked now.
    pub fn depth(&self) -> Option<Depth> {
        let Check { checked_at, state, .. } = &self.check;
        let is_suspect = self.check.has_unchecked_signs() || state.failure.is_some();
        if !self.checks_rows || self.is_first {
            return is_suspect.then_some(Depth::Whole);
        }
        let is_overdue = checked_at.is_none_or(|checked| checked + self.tuning.sweep_interval.0 <= Utc::now());
        let is_unsure = self.may_lag && self.hints.rows.is_some();
        if state.definition.as_ref() != Some(&self.definition)
            || self.is_forced
            || is_suspect && self.checking == Checking::Always
            || self.is_replaced() && state.failure.is_none()
            || !self.emptied.is_empty()
            || (is_suspect || self.is_unhinted || is_overdue) && state.whole.is_allowed()
            || (is_suspect || self.is_unhinted || is_unsure) && self.is_quick(state.whole)
        {
            return Some(Depth::Whole);
        }
        self.is_recent_due().then_some(Depth::Recent)
    }

    pub fn is_recent_due(&self) -> bool {
        let Check { signs, state, .. } = &self.check;
        let is_suspect = *signs > state.recent_signs || self.is_unhinted;
        is_suspect && state.recent.is_allowed() && state.whole.reading > WORTH_SPLITTING && self.emptied.is_empty()
    }

    pub fn are_parents_due(&self) -> bool {
        let effort = self.check.state.parents;
        let is_quick = self.is_quick(effort) || self.checking == Checking::Always;
        let is_due = |join| self.parent_change(join).is_some() && (effort.is_allowed() || is_quick);
        !self.is_first && (0..self.hints.parents.len()).any(is_due)
    }

    /// What may have happened to a join's parents since they were last compared.
    pub fn parent_change(&self, join: usize) -> Option<ParentChange> {
        let state = &self.check.state;
        match state.parent_counters.get(join).and_then(Option::as_ref).zip(self.hints.parents[join].as_ref()) {
            _ if self.may_lag && self.is_quick(state.parents) => Some(ParentChange::Any),
            _ if state.definition.as_ref() != Some(&self.definition) => Some(ParentChange::Any),
            Some((seen, now)) if seen == now => None,
            Some((seen, now)) if !is_changed(seen, now) => Some(ParentChange::Inserts),
            _ => Some(ParentChange::Any),
        }
    }

    fn is_quick(&self, effort: Effort) -> bool {
        self.checking != Checking::WithinBudget && effort.reading < QUICK
    }

    /// Records that the parents were compared, and takes in the signs that this has given.
    pub async fn note_parents(&mut self, live: &RunContext, took: Duration) -> Result<()> {
        let effort = self.effort(took, took, 0.5);
        let counters = self.hints.parents.iter().cloned().collect_vec();
        self.update(live, |check| (check.state.parents, check.state.parent_counters) = (effort, counters)).await
    }

    /// Takes in the signs that others have given since the look.
    pub async fn refresh(&mut self, live: &RunContext) -> Result<()> {
        self.check = stored(&live.cx, &live.plan.name, &live.plan.shard).await?;
        Ok(())
    }

    /// After a first load: notes what a check is likely to take.
    pub async fn note_first_load(&mut self, live: &RunContext, took: Duration) -> Result<()> {
        if self.is_first { self.update(live, |check| check.state.whole.reading = took / 2).await } else { Ok(()) }
    }

    /// Records a check that began with this look's signs.
    pub async fn note_check(&mut self, live: &RunContext, done: Checked) -> Result<()> {
        let Checked { depth, began_at, reading, took, failure } = done;
        let is_split = reading > WORTH_SPLITTING;
        let share = if depth == Depth::Recent {
            0.25
        } else if is_split {
            0.75
        } else {
            1.0
        };
        let effort = self.effort(reading, took, share);
        let signs = self.check.signs;
        let identity = self.hints.identity.clone();
        let furthest = live.cx.store.checkpoints().furthest(&live.plan.name, &live.plan.shard).await?;
        let counters = self.hints.rows.clone();
        let definition = self.definition.clone();
        self.update(live, |check| {
            check.state.recent_signs = signs;
            if depth == Depth::Recent {
                check.state.recent = effort;
                return;
            }
            check.state.whole = effort;
            check.state.definition = Some(definition);
            if failure.is_none() {
                check.checked_signs = check.checked_signs.max(signs);
                check.checked_at = Some(began_at);
                check.state.identity = Some(identity);
                check.state.checked = counters;
                check.state.checked_through = furthest;
            }
            check.state.failure = failure;
        })
        .await
    }

    /// `share` is the part of the budget that such checks have.
    fn effort(&self, reading: Duration, took: Duration, share: f64) -> Effort {
        let pause = took.mul_f64((100.0 / (f64::from(self.tuning.check_percent) * share) - 1.0).max(0.0));
        Effort { reading, next_at: Some(Utc::now() + pause) }
    }

    async fn update(&mut self, live: &RunContext, change: impl FnOnce(&mut Check<CheckState>)) -> Result<()> {
        let store = &live.cx.store;
        let mut tx = store.begin().await?;
        self.check = store.checks().lock(&mut tx, &live.plan.name, &live.plan.shard).await?;
        change(&mut self.check);
        store.checks().put(&mut tx, &live.plan.name, &self.check).await?;
        Ok(tx.commit().await?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ParentChange {
    Inserts,
    Any,
}

pub(crate) struct Checked {
    pub depth: Depth,
    pub began_at: DateTime<Utc>,
    pub reading: Duration,
    /// With its repairs.
    pub took: Duration,
    pub failure: Option<String>,
}

impl Effort {
    fn is_allowed(self) -> bool {
        self.next_at.is_none_or(|next| next <= Utc::now())
    }
}

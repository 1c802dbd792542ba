//! Carries out what the balance and the planner decide.

use std::{
    collections::{HashMap, HashSet},
    panic::AssertUnwindSafe,
    time::Duration,
};

use chrono::{DateTime, TimeDelta, Utc};
use futures::FutureExt;
use itertools::Itertools;
use millrace_engine::{
    Call, Engine, Error, Outcome, Result, RetainRequest, RunRequest,
    store::{Cause, ClusterState, Holding, JobKind, MarkState, StoredPipeline},
    within,
};
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    STOP_PATIENCE, balance,
    node::{LeaseGuard, Node},
    planner::{self, Planner, Start, TaskGroupKey},
    poller::Pollers,
    sources::Address,
};

/// The least time between a round and one for news, which a busy cluster has all the time.
const NEWS_PAUSE: Duration = Duration::from_millis(100);
/// The longest between rounds, in case news was lost.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// How long to leave a database that has failed.
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);
/// How long a round may take before its connection counts as lost.
const ROUND_PATIENCE: Duration = Duration::from_secs(30);

/// Tells `held` of the shards whose tasks it holds.
pub async fn run(engine: &Engine, node: &Node, held: watch::Sender<Vec<Address>>, stop: &CancellationToken) {
    let mut dispatcher = Dispatcher {
        engine,
        node,
        held,
        planner: Planner::new(engine.tuning().parallel_pipelines),
        pollers: Pollers::new(engine.clone()),
        work: JoinSet::new(),
        unrecorded: Vec::new(),
        clock_offset: TimeDelta::zero(),
    };
    let mut is_out = false;
    while let Some(round) = stop.run_until_cancelled(within(ROUND_PATIENCE, "the database", dispatcher.round())).await {
        match (&round, std::mem::replace(&mut is_out, round.is_err())) {
            (Err(error), false) => tracing::warn!("nothing can be scheduled for now: {error}"),
            (Ok(_), true) => tracing::info!("scheduling again"),
            _ => {}
        }
        stop.run_until_cancelled(dispatcher.wait(round.unwrap_or(OUTAGE_PAUSE))).await;
    }
    dispatcher.pollers.keep([]);
    while let Some(ended) = dispatcher.work.join_next().await {
        ended.into_iter().for_each(|ended| dispatcher.note(ended));
    }
    if !matches!(timeout(STOP_PATIENCE, dispatcher.record()).await, Ok(Ok(()))) {
        tracing::warn!("the housekeeping that was cut short could not be recorded as due");
    }
}

struct Dispatcher<'a> {
    engine: &'a Engine,
    node: &'a Node,
    held: watch::Sender<Vec<Address>>,
    planner: Planner,
    pollers: Pollers,
    work: JoinSet<Ended>,
    /// Housekeeping that has ended here, with the state that its mark is to be left in.
    unrecorded: Vec<(String, JobKind, MarkState)>,
    /// How far the database's clock is ahead of this machine's.
    clock_offset: TimeDelta,
}

enum Ended {
    Run { key: TaskGroupKey, succeeded: bool },
    Housekeeping(String, JobKind, MarkState),
}

impl Dispatcher<'_> {
    /// Starts what is due, and gives the time until the next round.
    async fn round(&mut self) -> Result<Duration> {
        self.record().await?;
        let pipelines = self.engine.pipelines().list().await;
        // A newer release may have stored a definition that this one cannot read. Its nodes then take the tasks.
        self.node.serve(pipelines.as_ref().err().is_none_or(|error| error.is_transient()));
        let (pipelines, Some(guard)) = (pipelines?, self.node.guard()) else {
            self.pollers.keep([]);
            return Ok(LONGEST_WAIT);
        };
        let engine = self.engine.under(guard.lease);
        let cluster = engine.schedules().cluster_state().await?;
        self.clock_offset = cluster.now - Utc::now();
        if self.rebalance(&guard, &pipelines, &cluster).await? {
            return Ok(Duration::ZERO);
        }
        self.publish_held(&pipelines, &cluster);

        let by_name: HashMap<_, _> = pipelines.iter().map(|pipeline| (&pipeline.name, pipeline)).collect();
        let round = self.planner.decide(&pipelines, &cluster);
        self.pollers.keep(round.watch.into_iter().map(|(name, task_group)| (by_name[&name], task_group)));
        for start in round.starts {
            self.start_run(&guard, by_name[&start.pipeline].clone(), start);
        }
        for next in &round.moves {
            let is_housekeeping = next.job != JobKind::Run && next.to.state == MarkState::Started;
            // The move may be made though its answer is lost.
            self.unrecorded.extend(is_housekeeping.then(|| (next.pipeline.clone(), next.job, MarkState::Owed)));
            let is_ours = engine.schedules().move_mark(&next.pipeline, next.job, next.from, &next.to).await?;
            self.unrecorded.clear();
            if is_housekeeping && is_ours {
                self.start_housekeeping(&guard, by_name[&next.pipeline].clone(), next.job, &next.to.schedule);
            }
        }
        let wake_at = if round.moves.is_empty() { round.wake_at } else { Some(cluster.now) };
        Ok(wake_at.map_or(LONGEST_WAIT, |time| (time - self.now()).to_std().unwrap_or_default().min(LONGEST_WAIT)))
    }

    /// Gives whether any task moved.
    async fn rebalance(
        &self,
        guard: &LeaseGuard,
        pipelines: &[StoredPipeline],
        cluster: &ClusterState,
    ) -> Result<bool> {
        let active: HashSet<&String> =
            pipelines.iter().filter(|it| planner::is_active(it)).map(|it| &it.name).collect();
        // Each kind is shared out by itself, so that no node is left with only the tasks that never start.
        let (started, idle): (Vec<_>, Vec<_>) = cluster.holdings.iter().partition(|it| active.contains(&it.pipeline));
        let is_running = |holding: &Holding| self.planner.is_running(&holding.pipeline, &holding.shard);
        let transfers = [started, idle].map(|kind| balance::transfers(guard.lease, &cluster.nodes, &kind, is_running));
        let mut moved = false;
        for transfer in transfers.iter().flatten() {
            moved |= self.engine.tasks().transfer(transfer).await?;
        }
        Ok(moved)
    }

    fn publish_held(&self, pipelines: &[StoredPipeline], cluster: &ClusterState) {
        let own: HashSet<_> =
            cluster.task_groups.iter().map(|task_group| (&task_group.pipeline, &task_group.shard)).collect();
        let addresses = pipelines.iter().flat_map(Address::all);
        let addresses = addresses.filter(|it| own.contains(&(&it.pipeline, &it.shard))).collect_vec();
        if *self.held.borrow() != addresses {
            self.held.send_replace(addresses);
        }
    }

    async fn wait(&mut self, longest: Duration) {
        let node = self.node;
        let earliest = Instant::now() + NEWS_PAUSE;
        tokio::select! {
            Some(Ok(ended)) = self.work.join_next() => self.note(ended),
            key = self.pollers.found_work() => self.planner.found_work(&key, self.now()),
            () = node.news().then(|()| sleep_until(earliest)) => {}
            () = sleep(longest) => {}
        }
        while let Some(Ok(ended)) = self.work.try_join_next() {
            self.note(ended);
        }
    }

    fn start_run(&mut self, guard: &LeaseGuard, pipeline: StoredPipeline, Start { task_group, cause, .. }: Start) {
        let (trigger, text) = match cause {
            Cause::Schedule => ("schedule", format!("schedule {}", serde_json::json!(pipeline.definition.schedule))),
            Cause::After => ("after", format!("after {}", pipeline.definition.after.join(", "))),
            Cause::Continuous => ("continuous", "continuous".to_owned()),
        };
        let call = Call { trigger: trigger.to_owned(), text, cancel: guard.over.child_token(), ..Call::default() };
        let engine = self.engine.under(guard.lease);
        let key = (pipeline.name.clone(), task_group.shard.clone());
        self.planner.run_started(key.clone());
        self.work.spawn(async move {
            let request = RunRequest {
                tasks: Some(task_group),
                checking: millrace_engine::Checking::WithinBudget,
                ..RunRequest::default()
            };
            let outcome = AssertUnwindSafe(engine.run(&pipeline, &request, &call)).catch_unwind().await;
            let Outcome { runs, result } = outcome.unwrap_or_else(|_| bug().into());
            if let Some(error) = result.as_ref().err().filter(|_| !call.cancel.is_cancelled()) {
                tracing::warn!(pipeline = key.0, shard = Some(&key.1).filter(|name| !name.is_empty()), "{error}");
                if runs.is_empty() {
                    // With no run on record, its tasks are still due.
                    call.cancel.run_until_cancelled(sleep(OUTAGE_PAUSE)).await;
                }
            }
            Ended::Run { key, succeeded: result.is_ok() }
        });
    }

    fn start_housekeeping(&mut self, guard: &LeaseGuard, pipeline: StoredPipeline, job: JobKind, schedule: &str) {
        let trigger = "schedule".to_owned();
        let text = format!("schedule {schedule}");
        let engine = self.engine.clone();
        let call = Call { trigger, text, cancel: guard.over.child_token(), ..Call::default() };
        self.planner.housekeeping_started(&pipeline.name, job);
        self.work.spawn(async move {
            let work = async {
                match job {
                    JobKind::Retention => {
                        engine.retain(&pipeline.name, &RetainRequest::default(), &call).await.result.map(drop)
                    }
                    _ => engine.rebuild_stale(&pipeline, &call).await.result.map(drop),
                }
            };
            let state = match AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(bug())) {
                Ok(()) => MarkState::Started,
                Err(_) if call.cancel.is_cancelled() => MarkState::Owed,
                Err(error) => {
                    tracing::warn!(pipeline = pipeline.name, ?job, "{error}");
                    MarkState::Started
                }
            };
            Ended::Housekeeping(pipeline.name, job, state)
        });
    }

    fn note(&mut self, ended: Ended) {
        match ended {
            Ended::Run { key, succeeded } => self.planner.run_ended(&key, succeeded, self.now()),
            Ended::Housekeeping(pipeline, job, state) => {
                self.planner.housekeeping_ended(&pipeline, job);
                self.unrecorded.push((pipeline, job, state));
            }
        }
    }

    async fn record(&mut self) -> Result<()> {
        while let Some((pipeline, job, state)) = self.unrecorded.last() {
            self.engine.schedules().end_job(pipeline, *job, *state).await?;
            self.unrecorded.pop();
        }
        Ok(())
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.clock_offset
    }
}

fn bug() -> Error {
    Error::Host("a bug in Millrace".to_owned())
}

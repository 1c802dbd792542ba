//! Carries out what the balance and the agenda decide.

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
    store::{Cause, Duty, Holding, MarkState, Standings, StoredPipeline},
    within,
};
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    STOP_PATIENCE,
    agenda::{self, Agenda, ShareKey, Start},
    balance,
    lookout::Lookouts,
    node::{Node, Tenure},
    reach::Address,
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
        agenda: Agenda::new(engine.tuning().parallel_pipelines),
        lookouts: Lookouts::new(engine.clone()),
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
    dispatcher.lookouts.keep([]);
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
    agenda: Agenda,
    lookouts: Lookouts,
    work: JoinSet<Ended>,
    /// Housekeeping that has ended here, with the state that its mark is to be left in.
    unrecorded: Vec<(String, Duty, MarkState)>,
    /// How far the database's clock is ahead of this machine's.
    clock_offset: TimeDelta,
}

enum Ended {
    Run { key: ShareKey, succeeded: bool },
    Housekeeping(String, Duty, MarkState),
}

impl Dispatcher<'_> {
    /// Starts what is due, and gives the time until the next round.
    async fn round(&mut self) -> Result<Duration> {
        self.record().await?;
        let pipelines = self.engine.store().pipelines().await;
        // A newer release may have stored a definition that this one cannot read. Its nodes then take the tasks.
        self.node.serve(pipelines.as_ref().err().is_none_or(|error| error.is_passing()));
        let (pipelines, Some(tenure)) = (pipelines?, self.node.tenure()) else {
            self.lookouts.keep([]);
            return Ok(LONGEST_WAIT);
        };
        let store = self.engine.store().under(tenure.lease);
        let standings = store.standings().await?;
        self.clock_offset = standings.now - Utc::now();
        if self.rebalance(&tenure, &pipelines, &standings).await? {
            return Ok(Duration::ZERO);
        }
        self.publish_held(&pipelines, &standings);

        let by_name: HashMap<_, _> = pipelines.iter().map(|pipeline| (&pipeline.name, pipeline)).collect();
        let round = self.agenda.decide(&pipelines, &standings);
        self.lookouts.keep(round.watch.into_iter().map(|(name, share)| (by_name[&name], share)));
        for start in round.starts {
            self.start_run(&tenure, by_name[&start.pipeline].clone(), start);
        }
        for next in &round.moves {
            let is_housekeeping = next.duty != Duty::Run && next.to.state == MarkState::Started;
            // The move may be made though its answer is lost.
            self.unrecorded.extend(is_housekeeping.then(|| (next.pipeline.clone(), next.duty, MarkState::Owed)));
            let is_ours = store.move_mark(&next.pipeline, next.duty, next.from, &next.to).await?;
            self.unrecorded.clear();
            if is_housekeeping && is_ours {
                self.start_housekeeping(&tenure, by_name[&next.pipeline].clone(), next.duty, &next.to.schedule);
            }
        }
        let wake_at = if round.moves.is_empty() { round.wake_at } else { Some(standings.now) };
        Ok(wake_at.map_or(LONGEST_WAIT, |time| (time - self.now()).to_std().unwrap_or_default().min(LONGEST_WAIT)))
    }

    /// Gives whether any task moved.
    async fn rebalance(&self, tenure: &Tenure, pipelines: &[StoredPipeline], standings: &Standings) -> Result<bool> {
        let active: HashSet<&String> = pipelines.iter().filter(|it| agenda::is_active(it)).map(|it| &it.name).collect();
        // Each kind is shared out by itself, so that no node is left with only the tasks that never start.
        let (started, idle): (Vec<_>, Vec<_>) = standings.holdings.iter().partition(|it| active.contains(&it.pipeline));
        let is_running = |holding: &Holding| self.agenda.is_running(&holding.pipeline, &holding.shard);
        let transfers =
            [started, idle].map(|kind| balance::transfers(tenure.lease, &standings.nodes, &kind, is_running));
        let mut moved = false;
        for transfer in transfers.iter().flatten() {
            moved |= self.engine.store().transfer(transfer).await?;
        }
        Ok(moved)
    }

    fn publish_held(&self, pipelines: &[StoredPipeline], standings: &Standings) {
        let own: HashSet<_> = standings.shares.iter().map(|share| (&share.pipeline, &share.shard)).collect();
        let addresses = pipelines.iter().flat_map(Address::all);
        let addresses = addresses.filter(|it| own.contains(&(&it.pipeline, &it.shard))).collect_vec();
        if *self.held.borrow() != addresses {
            self.held.send_replace(addresses);
        }
    }

    async fn wait(&mut self, longest: Duration) {
        let (node, earliest) = (self.node, Instant::now() + NEWS_PAUSE);
        tokio::select! {
            Some(Ok(ended)) = self.work.join_next() => self.note(ended),
            key = self.lookouts.found_work() => self.agenda.found_work(&key, self.now()),
            () = node.news().then(|()| sleep_until(earliest)) => {}
            () = sleep(longest) => {}
        }
        while let Some(Ok(ended)) = self.work.try_join_next() {
            self.note(ended);
        }
    }

    fn start_run(&mut self, tenure: &Tenure, pipeline: StoredPipeline, Start { share, cause, .. }: Start) {
        let (trigger, text) = match cause {
            Cause::Schedule => ("schedule", format!("schedule {}", serde_json::json!(pipeline.definition.schedule))),
            Cause::After => ("after", format!("after {}", pipeline.definition.after.join(", "))),
            Cause::Continuous => ("continuous", "continuous".to_owned()),
        };
        let call = Call { trigger: trigger.to_owned(), text, cancel: tenure.over.child_token(), ..Call::default() };
        let (engine, key) = (self.engine.under(tenure.lease), (pipeline.name.clone(), share.shard.clone()));
        self.agenda.run_started(key.clone());
        self.work.spawn(async move {
            let request = RunRequest { tasks: Some(share), ..RunRequest::default() };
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

    fn start_housekeeping(&mut self, tenure: &Tenure, pipeline: StoredPipeline, duty: Duty, schedule: &str) {
        let (trigger, text) = ("schedule".to_owned(), format!("schedule {schedule}"));
        let (engine, call) =
            (self.engine.clone(), Call { trigger, text, cancel: tenure.over.child_token(), ..Call::default() });
        self.agenda.housekeeping_started(&pipeline.name, duty);
        self.work.spawn(async move {
            let work = async {
                match duty {
                    Duty::Retention => {
                        engine.retain(&pipeline.name, &RetainRequest::default(), &call).await.result.map(drop)
                    }
                    _ => engine.rebuild_stale(&pipeline, &call).await.result.map(drop),
                }
            };
            let state = match AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(bug())) {
                Ok(()) => MarkState::Started,
                Err(_) if call.cancel.is_cancelled() => MarkState::Owed,
                Err(error) => {
                    tracing::warn!(pipeline = pipeline.name, ?duty, "{error}");
                    MarkState::Started
                }
            };
            Ended::Housekeeping(pipeline.name, duty, state)
        });
    }

    fn note(&mut self, ended: Ended) {
        match ended {
            Ended::Run { key, succeeded } => self.agenda.run_ended(&key, succeeded, self.now()),
            Ended::Housekeeping(pipeline, duty, state) => {
                self.agenda.housekeeping_ended(&pipeline, duty);
                self.unrecorded.push((pipeline, duty, state));
            }
        }
    }

    async fn record(&mut self) -> Result<()> {
        while let Some((pipeline, duty, state)) = self.unrecorded.last() {
            self.engine.store().end_duty(pipeline, *duty, *state).await?;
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

//! Carries out what the agenda decides.

use std::{collections::HashMap, panic::AssertUnwindSafe, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use futures::FutureExt;
use millrace_engine::{
    Call, Engine, Error, Outcome, Result, RetainRequest, RunRequest,
    store::{Mark, MarkState, StoredPipeline, Task},
};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    agenda::{Agenda, Cause, Move},
    lookout::Lookouts,
};

/// How soon a change made elsewhere is noticed.
const ROUND: Duration = Duration::from_millis(250);
/// How long to leave a database that has failed.
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);
/// How long a round may take before its connection counts as lost.
const ROUND_PATIENCE: Duration = Duration::from_secs(30);
/// How long stopping waits for the database.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

pub async fn run(engine: &Engine, stop: &CancellationToken) {
    let mut dispatcher = Dispatcher {
        engine,
        stop,
        agenda: Agenda::new(engine.tuning().parallel_pipelines),
        lookouts: Lookouts::new(engine.clone()),
        tasks: JoinSet::new(),
        owed: Vec::new(),
        clock_offset: TimeDelta::zero(),
    };
    let mut is_out = false;
    while let Some(round) = stop.run_until_cancelled(timeout(ROUND_PATIENCE, dispatcher.round())).await {
        let round = round.unwrap_or_else(|_| Err(Error::Host("the database did not answer".to_owned())));
        match (&round, std::mem::replace(&mut is_out, round.is_err())) {
            (Err(error), false) => tracing::warn!("nothing can be scheduled for now: {error}"),
            (Ok(_), true) => tracing::info!("scheduling again"),
            _ => {}
        }
        stop.run_until_cancelled(dispatcher.wait(round.unwrap_or(OUTAGE_PAUSE))).await;
    }
    dispatcher.lookouts.keep([]);
    while let Some(ended) = dispatcher.tasks.join_next().await {
        ended.into_iter().for_each(|ended| dispatcher.note(ended));
    }
    if !matches!(timeout(STOP_PATIENCE, dispatcher.give_back()).await, Ok(Ok(()))) {
        tracing::warn!("what was cut short could not be recorded as due, and waits for its next time");
    }
}

struct Dispatcher<'a> {
    engine: &'a Engine,
    stop: &'a CancellationToken,
    agenda: Agenda,
    lookouts: Lookouts,
    tasks: JoinSet<(Move, Ending)>,
    /// Starts that this server took and did not see through.
    owed: Vec<Move>,
    /// How far the database's clock is ahead of this machine's.
    clock_offset: TimeDelta,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Succeeded,
    Failed,
    /// By the server's stop, or an outage of the metrics database.
    CutShort,
}

impl Dispatcher<'_> {
    /// Starts what is due, and gives the time until the next round.
    async fn round(&mut self) -> Result<Duration> {
        self.give_back().await?;
        let store = self.engine.store();
        let (pipelines, standings) = (store.pipelines().await?, store.standings().await?);
        self.clock_offset = standings.now - Utc::now();
        let by_name: HashMap<_, _> = pipelines.iter().map(|pipeline| (&pipeline.name, pipeline)).collect();
        let round = self.agenda.decide(&pipelines, &standings);
        self.lookouts.keep(round.watch.iter().map(|name| by_name[name]));
        for next in round.moves {
            // The move may be made though its answer is lost.
            self.owed.extend(next.cause.map(|_| next.clone()));
            let is_ours = store.move_mark(&next.pipeline, next.task, next.from, &next.to).await?;
            self.owed.clear();
            if let Some(cause) = next.cause.filter(|_| is_ours) {
                self.start(by_name[&next.pipeline].clone(), next, cause);
            }
        }
        Ok(round.wake_at.map_or(ROUND, |time| (time - self.now()).to_std().unwrap_or_default().min(ROUND)))
    }

    async fn wait(&mut self, longest: Duration) {
        tokio::select! {
            Some(Ok(ended)) = self.tasks.join_next() => self.note(ended),
            pipeline = self.lookouts.found_work() => self.agenda.found_work(&pipeline, self.now()),
            () = sleep(longest) => {}
        }
    }

    fn start(&mut self, pipeline: StoredPipeline, start: Move, cause: Cause) {
        let (trigger, text) = match cause {
            Cause::Schedule => ("schedule", format!("schedule {}", start.to.schedule)),
            Cause::After => ("after", format!("after {}", pipeline.definition.after.join(", "))),
            Cause::Continuous => ("continuous", "continuous".to_owned()),
        };
        let call = Call { trigger: trigger.to_owned(), text, cancel: self.stop.child_token(), ..Call::default() };
        let engine = self.engine.clone();
        self.agenda.started(&pipeline.name, start.task);
        self.tasks.spawn(async move {
            let outcome = AssertUnwindSafe(perform(&engine, &pipeline, start.task, &call)).catch_unwind().await;
            let Outcome { runs, result } =
                outcome.unwrap_or_else(|_| Error::Host("a bug in Millrace".to_owned()).into());
            let ending = match result {
                Ok(()) => Ending::Succeeded,
                Err(_) if call.cancel.is_cancelled() => Ending::CutShort,
                Err(error) => {
                    tracing::warn!(pipeline = pipeline.name, task = ?start.task, "{error}");
                    let never_began = start.task == Task::Run && runs.is_empty() && matches!(error, Error::Database(_));
                    if never_began {
                        call.cancel.run_until_cancelled(sleep(OUTAGE_PAUSE)).await;
                        Ending::CutShort
                    } else {
                        Ending::Failed
                    }
                }
            };
            (start, ending)
        });
    }

    fn note(&mut self, (start, ending): (Move, Ending)) {
        self.agenda.ended(&start.pipeline, start.task, ending == Ending::Succeeded, self.now());
        self.owed.extend((ending == Ending::CutShort).then_some(start));
    }

    /// Makes what is owed due again, for whichever server comes to it first.
    async fn give_back(&mut self) -> Result<()> {
        while let Some(Move { pipeline, task, to, .. }) = self.owed.last() {
            let owed = Mark { state: MarkState::Owed, ..to.clone() };
            self.engine.store().move_mark(pipeline, *task, Some(to.at), &owed).await?;
            self.owed.pop();
        }
        Ok(())
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.clock_offset
    }
}

async fn perform(engine: &Engine, pipeline: &StoredPipeline, task: Task, call: &Call) -> Outcome {
    match task {
        Task::Run => engine.run(pipeline, &RunRequest::default(), call).await,
        Task::Retention => {
            let result = engine.retain(&pipeline.name, &RetainRequest::default(), call).await;
            Outcome { runs: Vec::new(), result: result.map(drop) }
        }
        Task::RebuildStale => {
            let Outcome { runs, result } = engine.rebuild_stale(pipeline, call).await;
            Outcome { runs, result: result.map(drop) }
        }
    }
}

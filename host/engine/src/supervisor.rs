//! What every run has in common: its record, its abort and timeout, and trying again after a transient fault.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use chrono::Utc;
use futures::future::BoxFuture;
use millrace_model::Span;
use millrace_postgres::store::{NewRun, PipelineLocks, Run, RunFilter, RunKind, RunState, TaskOutcome};
use tokio::{
    sync::{Mutex, mpsc},
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    context::Context,
    error::{Error, MAX_FAILED_TENANTS, Result, RetryPolicy},
    guard::{Guarded, Permit},
    hooks::{Chain, on_success},
    plan::PluginEnv,
    run_log::RunLog,
    waiting::within,
};

/// How often a run records its progress, and so how soon it learns of an abort from another process.
const HEARTBEAT: Duration = Duration::from_millis(300);
/// How long bookkeeping may hold up a run that is ending.
const PATIENCE: Duration = Duration::from_secs(5);

/// Who asks for a run.
#[derive(Clone, Default)]
pub struct Call {
    /// Such as `cli`, `api` or `schedule`.
    pub trigger: String,
    /// The command or request, as it was given.
    pub text: String,
    /// The caller ends it, with [`crate::Engine::finish_chain`].
    pub chain: Option<Chain>,
    /// Aborts the run. What it has committed stands.
    pub cancel: CancellationToken,
    /// Is sent each run as it starts.
    pub started: Option<mpsc::UnboundedSender<Arc<RunLog>>>,
}

/// How some runs ended.
pub struct Outcome<T = ()> {
    /// Empty if the work failed before a run could be recorded.
    pub runs: Vec<Run>,
    pub result: Result<T>,
}

impl<T> From<Error> for Outcome<T> {
    fn from(error: Error) -> Self {
        Self { runs: Vec::new(), result: Err(error) }
    }
}

type Work<'a, T> = dyn Fn(Attempt) -> BoxFuture<'a, Result<T>> + Sync + 'a;

/// One try at some work, from the checkpoints as they then are.
#[derive(Clone)]
pub(crate) struct Attempt {
    /// One for each pipeline.
    pub logs: Vec<Arc<RunLog>>,
    /// Empty at first. Whatever is taken is held until the runs are recorded.
    pub locks: Arc<Mutex<PipelineLocks>>,
    /// Cancelled when the attempt ends, which stops any plugin that is still at work for it.
    pub abort: CancellationToken,
}

impl Attempt {
    pub fn plugin_env(&self, cx: &Context, log: &RunLog) -> PluginEnv {
        PluginEnv { log: log.guest_log.clone(), ..PluginEnv::new(cx, self.abort.clone()) }
    }
}

/// Does `work` as one run of each of the pipelines.
#[tracing::instrument(level = "debug", name = "run", skip_all, fields(pipelines = ?guarded.pipelines, kind = %guarded.kind))]
pub(crate) async fn supervise<T>(
    cx: &Context,
    guarded: Guarded<'_>,
    limit: Option<Span>,
    call: &Call,
    work: &Work<'_, T>,
) -> Outcome<T> {
    let kind = guarded.kind;
    let (mut runs, attempt) = match start_runs(cx, guarded, call).await {
        Ok(started) => started,
        Err(error) => return error.into(),
    };
    let abort = call.cancel.child_token();
    let done = CancellationToken::new();
    let mut permit = None;
    let admitted = async {
        permit = ask_guard(cx, &attempt, guarded).await?;
        let value = try_until_done(cx, &attempt, work).await?;
        if matches!(kind, RunKind::Incremental | RunKind::Reset) {
            on_success(cx, &attempt.logs).await?;
        }
        Ok(value)
    };
    let working = async {
        let _done = done.drop_guard_ref();
        tokio::select! {
            result = admitted => result,
            () = abort.cancelled() => Err(Error::Aborted),
            () = sleep(limit.unwrap_or_default().0), if limit.is_some() => Err(Error::Timeout(limit.unwrap_or_default())),
        }
    };
    let (result, ()) = tokio::join!(working, keep_record(cx, &attempt.logs, &abort, &done));

    let state = match &result {
        Ok(_) => RunState::Complete,
        Err(Error::Aborted) => RunState::Aborted,
        Err(Error::Timeout(_)) => RunState::Timeout,
        Err(_) => RunState::Error,
    };
    for (run, log) in runs.iter_mut().zip(&attempt.logs) {
        log.close(run, state, result.as_ref().err().map(Error::to_string));
        tracing::info!(
            pipeline = run.pipeline,
            run = run.id,
            rows = run.progress.rows_read,
            "{kind} run ended: {state}"
        );
    }
    let tenant_errors = match &result {
        // A reset writes all its tenants or none, and past the limit the others were not tried.
        Err(Error::Tenants(failures)) if kind == RunKind::Incremental && failures.len() < MAX_FAILED_TENANTS => {
            Some(failures.iter().map(|(tenant, error)| (tenant.clone(), error.to_string())).collect())
        }
        _ => None,
    };
    let task_outcome = TaskOutcome { is_seen_through: result.is_ok() || !call.cancel.is_cancelled(), tenant_errors };
    match within(PATIENCE, "the database", finish_runs(cx, &runs, &task_outcome)).await {
        Ok(recorded) => runs = recorded,
        Err(error) => tracing::warn!("the end of the run was not recorded: {error}"),
    }
    if let Some(permit) = permit {
        let left = within(PATIENCE, "the database", permit.leave(&runs, result.as_ref().err())).await;
        if let Err(error) = left {
            tracing::warn!("after the run: {error}");
        }
    }
    for (run, output) in runs.iter().flat_map(|run| run.outputs.iter().map(move |output| (run, output))) {
        let table = &output.table_name;
        let rows = output.balance.rows_written;
        let balance = output.balance;
        tracing::debug!(
            pipeline = run.pipeline,
            run = run.id,
            output = output.output,
            table,
            rows,
            ?balance,
            "output loaded"
        );
    }
    // After a failure a statement may still be waiting on the connection; dropping it frees the locks too.
    if let Some(locks) = Arc::into_inner(attempt.locks).filter(|_| result.is_ok()) {
        timeout(PATIENCE, locks.into_inner().release()).await.ok();
    }
    Outcome { runs, result }
}

async fn ask_guard(cx: &Context, attempt: &Attempt, guarded: Guarded<'_>) -> Result<Option<Box<dyn Permit>>> {
    let Some(guard) = &cx.guard else { return Ok(None) };
    try_until_done(cx, attempt, &|_| guard.enter(guarded)).await
}

async fn start_runs(cx: &Context, guarded: Guarded<'_>, call: &Call) -> Result<(Vec<Run>, Attempt)> {
    let Guarded { pipelines, kind, region, tasks } = guarded;
    let shard = tasks.map_or("", |tasks| &tasks.shard);
    let tenants = region.tenant.as_ref().map(std::slice::from_ref).or(tasks.and_then(|it| it.tenants.as_deref()));
    let region = (!region.is_whole()).then(|| serde_json::json!(region));
    let chain = call.chain.as_ref().map(|chain| chain.name.0.as_str());
    if let Some(chain) = chain {
        cx.store.outbox().start_chain(chain).await?;
    }
    let mut locks = cx.store.locks().await?;
    let mut runs = Vec::new();
    let mut logs = Vec::new();
    for pipeline in pipelines {
        let new = NewRun {
            pipeline,
            shard,
            tenants,
            kind,
            trigger: &call.trigger,
            call: &call.text,
            node: &cx.node,
            chain,
            scope: region.as_ref(),
        };
        let id = cx.store.runs().start(&mut locks, &new).await?;
        tracing::info!(pipeline, run = id, trigger = call.trigger, "{kind} run started");
        runs.push(new.recorded_as(id, Utc::now()));
        logs.push(Arc::new(RunLog::new(id, pipeline)));
    }
    for (started, log) in itertools::iproduct!(&call.started, &logs) {
        started.send(log.clone()).ok();
    }
    Ok((runs, Attempt { logs, locks: Arc::new(Mutex::new(locks)), abort: CancellationToken::new() }))
}

async fn try_until_done<T>(cx: &Context, first: &Attempt, work: &Work<'_, T>) -> Result<T> {
    let pauses =
        ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_delay(Duration::from_secs(10));
    let all_pauses = pauses.with_max_times(cx.tuning.retries).with_jitter();
    let mut pauses = all_pauses.build();
    let mut again = false;
    loop {
        let attempt = Attempt { abort: CancellationToken::new(), ..first.clone() };
        let tried = async {
            let _stop_plugins = attempt.abort.clone().drop_guard();
            if again {
                // The connection that held the locks may be what was lost.
                *attempt.locks.lock().await = cx.store.locks().await?;
                for log in &attempt.logs {
                    cx.store.runs().resume(&mut *attempt.locks.lock().await, log.id).await?;
                }
            }
            work(attempt).await
        };
        let error = match tried.await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        again = true;
        // A long load may meet any number of faults, as long as it gets further between them.
        if first.logs.iter().filter(|log| log.take_advance()).count() > 0 {
            pauses = all_pauses.build();
        }
        match error.retry_policy() {
            RetryPolicy::Restart => {}
            RetryPolicy::Retry => {
                let Some(pause) = pauses.next() else { return Err(error) };
                first.logs[0].warn(format!("{error}; trying again in {} ms", pause.as_millis()));
                sleep(pause).await;
            }
            RetryPolicy::Isolate | RetryPolicy::GiveUp => return Err(error),
        }
    }
}

/// Records progress until `done`. It is never interrupted, so that no late write can reopen a finished run.
async fn keep_record(cx: &Context, logs: &[Arc<RunLog>], abort: &CancellationToken, done: &CancellationToken) {
    let mut logged = Instant::now();
    while timeout(HEARTBEAT, done.cancelled()).await.is_err() {
        let is_due = logged.elapsed() >= cx.tuning.progress_interval.0;
        for log in logs {
            let progress = log.progress();
            if let Ok(Ok(true)) =
                timeout(PATIENCE, cx.store.runs().note_progress(log.id, log.is_processing(), progress)).await
            {
                abort.cancel();
            }
            if is_due {
                logged = Instant::now();
                let read = progress.rows_read;
                let expected = progress.rows_expected;
                tracing::info!(
                    pipeline = log.pipeline,
                    run = log.id,
                    "{}; read {read} of about {expected} rows",
                    log.activity()
                );
            }
        }
    }
}

async fn finish_runs(cx: &Context, runs: &[Run], task_outcome: &TaskOutcome) -> Result<Vec<Run>> {
    for run in runs {
        cx.store.runs().finish(run, task_outcome).await?;
    }
    let mut recorded = cx
        .store
        .runs()
        .list(&RunFilter { ids: Some(runs.iter().map(|run| run.id).collect()), ..RunFilter::default() })
        .await?;
    recorded.reverse();
    Ok(recorded)
}

//! Starting runs: to catch up, to reset, to verify, and to preview a plugin.

use axum::{
    Extension, Json,
    extract::{OriginalUri, Path, Query, State},
    http::{StatusCode, header::LOCATION},
    response::{IntoResponse, Response},
};
use millrace_engine::{
    self as engine, Candidates, Chain, ChainName, Outcome, Purpose, RebuildRequest, Region, RunRequest, Times,
};
use millrace_model::Time;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    PREFIX, Result, difference::TableDifference, history::stored_run, pipelines::stored_pipeline,
    plugins::stored_version, runs::Run,
};
use crate::{ApiError, Audited, Caller, Role, Server, Started, access::AuditedRun};

const MAX_SAMPLES: u32 = 100;

/// The first run that a request started.
#[derive(Serialize, ToSchema)]
pub struct RunReport {
    #[serde(flatten)]
    run: Run,
    /// The runs of the pipelines that were rebuilt with it, once they have ended.
    other_runs: Vec<Run>,
    /// What a rebuild found in each table, once it has ended.
    tables: Vec<TableDifference>,
}

/// Declares a query that has a scope beside its own parameters. Serde cannot flatten a query.
macro_rules! scoped_query {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Deserialize, IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub struct $name {
            $($fields)*
            /// Only this tenant's rows.
            tenant: Option<String>,
            /// Rebuilds only rows from this time on.
            #[param(value_type = Option<String>, format = DateTime)]
            from: Option<Time>,
            /// Rebuilds only rows before this time.
            #[param(value_type = Option<String>, format = DateTime)]
            to: Option<Time>,
        }

        impl $name {
            fn region(&self) -> Region {
                Region { tenant: self.tenant.clone().map(Some), times: Times::between(self.from.map(Time::utc), self.to.map(Time::utc)) }
            }
        }
    };
}

scoped_query!(RunQuery {
    /// Rebuilds aside, then writes what differs in one transaction.
    #[serde(default)]
    reset: bool,
    /// Replies only when the run has ended.
    #[serde(default)]
    wait: bool,
    /// Takes over tables that already have rows, and keeps those.
    #[serde(default)]
    adopt: bool,
    /// Lets a reset remove the figures of rows that have left the source.
    #[serde(default)]
    allow_loss: bool,
    /// Has the reset leave those figures as they are, and rebuild the rest.
    #[serde(default)]
    keep_history: bool,
    /// Names, with commas between: resets only these outputs.
    output: Option<String>,
    /// Names, with commas between: resets only these columns, in the rows that are not sealed.
    column: Option<String>,
    /// `PLUGIN@VERSION`: resets with that version, and activates it in the same transaction. The version `previous`
    /// makes that a rollback, and `previous:2` one that is refused unless it leads to version 2. Needs role `admin`.
    activate: Option<String>,
    /// Names the chain of runs that this is in, for `started` and `finished` events.
    #[param(value_type = Option<String>)]
    chain: Option<ChainName>,
    /// Leaves the chain unfinished, for a further request.
    #[serde(default)]
    chain_continues: bool,
});

scoped_query!(ResetQuery {
    /// Names, with commas between. Default: the users of the plugin in `activate`, or else all that are enabled and
    /// not paused.
    pipelines: Option<String>,
    /// Replies only when the reset has ended.
    #[serde(default)]
    wait: bool,
    /// Lets the reset remove the figures of rows that have left the source.
    #[serde(default)]
    allow_loss: bool,
    /// Has the reset leave those figures as they are, and rebuild the rest.
    #[serde(default)]
    keep_history: bool,
    /// Names, with commas between: resets only these outputs.
    output: Option<String>,
    /// Names, with commas between: resets only these columns, in the rows that are not sealed.
    column: Option<String>,
    /// `PLUGIN@VERSION`: resets with that version, and activates it in the same transaction. The version `previous`
    /// makes that a rollback, and `previous:2` one that is refused unless it leads to version 2. Needs role `admin`.
    activate: Option<String>,
    /// Names the chain of runs that this is in, for `started` and `finished` events.
    #[param(value_type = Option<String>)]
    chain: Option<ChainName>,
    /// Leaves the chain unfinished, for a further request.
    #[serde(default)]
    chain_continues: bool,
});

scoped_query!(VerifyQuery {
    /// Names, with commas between. Default: all that are enabled and not paused.
    pipelines: Option<String>,
    /// How many rows of each kind of change to show for each table. Default: 3.
    #[param(maximum = 100)]
    samples: Option<u32>,
});

scoped_query!(DiffQuery {
    /// Default: the latest.
    version: Option<u32>,
    /// Names, with commas between. Default: the enabled ones that use the plugin.
    pipelines: Option<String>,
    /// How many rows of each kind of change to show for each table. Default: 3.
    #[param(maximum = 100)]
    samples: Option<u32>,
});

/// Starts a run, which catches up with all that was committed before the request, or resets the pipeline.
#[utoipa::path(post, path = "/pipelines/{name}/runs", tag = "runs", params(RunQuery),
    responses((status = OK, description = "With `wait`: it has succeeded.", body = RunReport),
              (status = ACCEPTED, description = "It has started.", body = RunReport)))]
pub async fn start_run(
    State(server): State<Server>,
    caller: Caller,
    OriginalUri(uri): OriginalUri,
    Path(name): Path<String>,
    Query(query): Query<RunQuery>,
) -> Result<Response> {
    let pipeline = stored_pipeline(&server, &name).await?;
    let region = query.region();
    let call = format!("POST {uri}");
    if query.reset && query.adopt {
        return Err(ApiError::bad_request("`reset` replaces the rows that `adopt` would keep; choose one"));
    }
    let chain = chain(query.chain, query.chain_continues)?;
    let started = if query.reset {
        let request = resetting(&server, &caller, query.activate.as_deref()).await?;
        let request = RebuildRequest {
            pipelines: vec![name],
            region,
            allow_loss: query.allow_loss,
            keep_history: query.keep_history,
            outputs: names(&query.output),
            columns: names(&query.column),
            ..request
        };
        start_rebuild(&server, chain, call, request).await?
    } else if region.is_ranged()
        || query.allow_loss
        || query.keep_history
        || query.activate.or(query.output).or(query.column).is_some()
    {
        return Err(ApiError::bad_request(
            "`from`, `to`, `allow_loss`, `keep_history`, `output`, `column` and `activate` need `reset=true`",
        ));
    } else {
        let request = RunRequest { tenant: region.tenant, adopt: query.adopt, ..RunRequest::default() };
        let starting = server.start(chain, call, |engine, call| async move {
            let Outcome { runs, result } = engine.run(&pipeline, &request, &call).await;
            Outcome { runs, result: result.map(|()| Vec::new()) }
        });
        starting.await?
    };
    report(&server, started, query.wait).await
}

/// Resets several pipelines, or all. Readers see the old metrics, then the new.
#[utoipa::path(post, path = "/reset", tag = "runs", params(ResetQuery),
    responses((status = OK, description = "With `wait`: it has succeeded.", body = RunReport),
              (status = ACCEPTED, description = "It has started.", body = RunReport)))]
pub async fn reset(
    State(server): State<Server>,
    caller: Caller,
    OriginalUri(uri): OriginalUri,
    Query(query): Query<ResetQuery>,
) -> Result<Response> {
    let request = resetting(&server, &caller, query.activate.as_deref()).await?;
    let pipelines = chosen(&server, query.pipelines.as_deref(), &request.candidates).await?;
    let request = RebuildRequest {
        pipelines,
        region: query.region(),
        allow_loss: query.allow_loss,
        keep_history: query.keep_history,
        outputs: names(&query.output),
        columns: names(&query.column),
        ..request
    };
    let chain = chain(query.chain, query.chain_continues)?;
    report(&server, start_rebuild(&server, chain, format!("POST {uri}"), request).await?, query.wait).await
}

/// Drops an interrupted reset with the rows that it has gathered, so that the next one starts afresh.
#[utoipa::path(delete, path = "/pipelines/{name}/reset", tag = "runs",
    responses((status = NO_CONTENT, description = "It is gone.")))]
pub async fn drop_reset(State(server): State<Server>, Path(name): Path<String>) -> Result<StatusCode> {
    stored_pipeline(&server, &name).await?;
    server.engine().drop_reset(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Rebuilds aside and reports the rows that differ from the live ones, changing nothing.
#[utoipa::path(post, path = "/verify", tag = "runs", params(VerifyQuery),
    responses((status = OK, description = "What differs, if anything.", body = RunReport)))]
pub async fn verify(
    State(server): State<Server>,
    OriginalUri(uri): OriginalUri,
    Query(query): Query<VerifyQuery>,
) -> Result<Response> {
    let request = RebuildRequest {
        purpose: Purpose::Verify,
        samples: samples(query.samples)?,
        pipelines: chosen(&server, query.pipelines.as_deref(), &Candidates::new()).await?,
        region: query.region(),
        ..RebuildRequest::default()
    };
    compare(&server, format!("POST {uri}"), request).await
}

/// Shows what a version would make of the metrics, changing nothing.
#[utoipa::path(post, path = "/plugins/{name}/diff", tag = "plugins", params(DiffQuery),
    responses((status = OK, description = "What would differ.", body = RunReport)))]
pub async fn diff_plugin(
    State(server): State<Server>,
    OriginalUri(uri): OriginalUri,
    Path(name): Path<String>,
    Query(query): Query<DiffQuery>,
) -> Result<Response> {
    let candidates = candidate(&server, &name, query.version).await?;
    let request = RebuildRequest {
        purpose: Purpose::Diff,
        samples: samples(query.samples)?,
        pipelines: chosen(&server, query.pipelines.as_deref(), &candidates).await?,
        region: query.region(),
        candidates,
        ..RebuildRequest::default()
    };
    compare(&server, format!("POST {uri}"), request).await
}

type Work = Started<Vec<engine::TableDifference>>;

fn chain(name: Option<ChainName>, continues: bool) -> Result<Option<Chain>> {
    if continues && name.is_none() {
        return Err(ApiError::bad_request("`chain_continues` needs `chain`"));
    }
    Ok(name.map(|name| Chain { name, continues }))
}

async fn start_rebuild(server: &Server, chain: Option<Chain>, call: String, request: RebuildRequest) -> Result<Work> {
    server.start(chain, call, |engine, call| async move { engine.rebuild(&request, &call).await }).await
}

/// Only the reply holds the result, so the work stops if the client goes away.
async fn compare(server: &Server, call: String, request: RebuildRequest) -> Result<Response> {
    let started = start_rebuild(server, None, call, request).await?;
    let _stop = started.cancel.clone().drop_guard();
    report(server, started, true).await
}

async fn report(server: &Server, started: Work, wait: bool) -> Result<Response> {
    let (status, run, other_runs, tables) = match started.first {
        Some(id) if !wait => (StatusCode::ACCEPTED, stored_run(server, id).await?, Vec::new(), Vec::new()),
        _ => {
            let Outcome { runs, result } = started.outcome().await;
            let tables = result.map_err(|error| ApiError::of_runs(error, &runs))?;
            let mut runs = runs.into_iter();
            let first = runs.next().ok_or_else(|| ApiError::new(StatusCode::CONFLICT, "there is nothing to run"))?;
            (StatusCode::OK, first, runs.map(Run::from).collect(), tables.into_iter().map(Into::into).collect())
        }
    };
    let location = format!("{PREFIX}/runs/{}", run.id);
    let audited = Audited(format!("run {}", run.id));
    let audited_run = AuditedRun(run.id);
    let report = RunReport { run: run.into(), other_runs, tables };
    Ok((status, [(LOCATION, location)], Extension(audited), Extension(audited_run), Json(report)).into_response())
}

/// The pipelines that were named, or else the users of the candidates, or else all.
async fn chosen(server: &Server, names: Option<&str>, candidates: &Candidates) -> Result<Vec<String>> {
    if let Some(names) = names {
        return Ok(names.split(',').map(|name| name.trim().to_owned()).collect());
    }
    let Some(plugin) = candidates.keys().next() else {
        return Ok(server.engine().select(&[], &[]).await?.into_iter().map(|pipeline| pipeline.name).collect());
    };
    let mut users = server.engine().definitions().users_of(candidates).await?;
    users.retain(|_, pipeline| pipeline.enabled);
    if users.is_empty() {
        return Err(ApiError::new(StatusCode::CONFLICT, format!("no enabled pipeline uses plugin `{plugin}`")));
    }
    Ok(users.into_keys().collect())
}

/// A reset that has no pipelines yet.
async fn resetting(server: &Server, caller: &Caller, activate: Option<&str>) -> Result<RebuildRequest> {
    let request = RebuildRequest { purpose: Purpose::Reset, ..RebuildRequest::default() };
    let Some(activate) = activate else { return Ok(request) };
    caller.require(Role::Admin)?;
    let malformed =
        || ApiError::bad_request("write `activate` as PLUGIN@VERSION, as in `agents@2` or `agents@previous`");
    let (name, version) = activate.split_once('@').ok_or_else(malformed)?;
    let number = |text: &str| text.parse::<u32>().map_err(|_| malformed());
    let (rolls_back_from, version) = match version.strip_prefix("previous") {
        Some("") => rollback(server, name, None).await?,
        Some(rest) => rollback(server, name, Some(number(rest.strip_prefix(':').ok_or_else(malformed)?)?)).await?,
        None => (None, number(version)?),
    };
    Ok(RebuildRequest { candidates: candidate(server, name, Some(version)).await?, rolls_back_from, ..request })
}

async fn rollback(server: &Server, name: &str, expected: Option<u32>) -> Result<(Option<u32>, u32)> {
    Ok(server.engine().definitions().next_rollback(name, expected).await.map(|(from, to)| (Some(from), to))?)
}

async fn candidate(server: &Server, name: &str, version: Option<u32>) -> Result<Candidates> {
    let version = stored_version(server, name, version).await?.version;
    Ok(Candidates::from([(name.to_owned(), server.engine().definitions().plugin_version(name, version).await?)]))
}

fn samples(wanted: Option<u32>) -> Result<u32> {
    let samples = Some(wanted.unwrap_or(3)).filter(|samples| *samples <= MAX_SAMPLES);
    samples.ok_or_else(|| ApiError::bad_request(format!("`samples` must be {MAX_SAMPLES} at most")))
}

fn names(list: &Option<String>) -> Vec<String> {
    list.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect()
}

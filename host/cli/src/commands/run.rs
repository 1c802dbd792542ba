//! `millrace run`.

use std::time::Duration;

use millrace_engine::{
    Call, Chain, ChainName, Error, Purpose, RebuildRequest, Region, RunRequest, TableDifference, Times, store,
};
use millrace_model::Time;
use millrace_server::api;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    Failure,
    output::{self, Format},
    project::{Project, ProjectArgs, Work, with_call},
    signals,
};

/// The longest that publishing and pruning may keep the command from ending.
const TIDYING: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    selection: Selection,
    /// Rebuilds the metrics aside, then writes what differs in one transaction. Readers are never blocked.
    #[arg(long)]
    reset: bool,
    /// Lets a reset remove the figures of rows that have left the source.
    #[arg(long, requires = "reset")]
    allow_loss: bool,
    /// Has a reset leave those figures as they are, and rebuild the rest.
    #[arg(long, requires = "reset", conflicts_with = "allow_loss")]
    keep_history: bool,
    /// Resets only this output.
    #[arg(long = "output", value_name = "NAME", requires = "reset", value_delimiter = ',')]
    outputs: Vec<String>,
    /// Resets only this column, in the rows that are not sealed.
    #[arg(long = "column", value_name = "NAME", requires = "reset", value_delimiter = ',')]
    columns: Vec<String>,
    /// Takes over tables that already have rows, and keeps those.
    #[arg(long, conflicts_with = "reset")]
    adopt: bool,
    /// Names the chain of runs that these are in, for `started` and `finished` events.
    #[arg(long, value_name = "NAME")]
    chain: Option<ChainName>,
    /// Leaves the chain unfinished, for a further command.
    #[arg(long, requires = "chain")]
    chain_continues: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

/// Some pipelines, and a part of their rows.
#[derive(Default, clap::Args)]
pub struct Selection {
    /// Default: all that are enabled and not paused.
    #[arg(value_name = "PIPELINE")]
    pipelines: Vec<String>,
    /// Leaves out a pipeline.
    #[arg(long, value_name = "PIPELINE", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    region: RegionArgs,
    #[arg(skip)]
    chain: Option<Chain>,
}

#[derive(Default, clap::Args)]
pub struct RegionArgs {
    /// Only this tenant's rows.
    #[arg(long)]
    tenant: Option<String>,
    /// Rebuilds only rows from this time on, such as 2027-01-31 or 2027-01-31T08:00:00+01:00. Default zone: UTC.
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// Rebuilds only rows before this time.
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
}

impl RegionArgs {
    pub fn region(&self) -> Region {
        Region {
            tenant: self.tenant.clone().map(Some),
            times: Times::between(self.from.map(Time::utc), self.to.map(Time::utc)),
        }
    }
}

/// What a command's runs did.
#[derive(Default)]
pub struct Summary {
    pub runs: Vec<store::Run>,
    /// What a rebuild found.
    pub tables: Option<Vec<TableDifference>>,
    errors: Vec<(String, Error)>,
}

impl Run {
    pub async fn run(mut self) -> Result<(), Failure> {
        self.selection.chain = self.chain.map(|name| Chain { name, continues: self.chain_continues });
        let region = self.selection.region.region();
        if !self.reset && region.is_ranged() {
            return Err(Failure::usage("`--from` and `--to` say what to rebuild\n  help: add `--reset`"));
        }
        let stop = signals::stop_token()?;
        let project = prepared(&self.project, self.reset && region == Region::default(), &stop).await?;
        let summary = match self.reset {
            true => {
                let request = RebuildRequest {
                    purpose: Purpose::Reset,
                    allow_loss: self.allow_loss,
                    keep_history: self.keep_history,
                    outputs: self.outputs,
                    columns: self.columns,
                    ..RebuildRequest::default()
                };
                self.selection.rebuild(&project, request, &stop).await
            }
            false => self.selection.catch_up(&project, self.adopt, &stop).await,
        };
        let succeeded = summary.as_ref().is_ok_and(|summary| summary.errors.is_empty());
        project.engine.finish_chain(self.selection.chain.as_ref(), succeeded).await;
        let reported = summary.and_then(|summary| summary.report(&project, self.format));
        // It needs the database, which may be why the runs failed.
        tokio::time::timeout(TIDYING, project.tidy_up()).await.unwrap_or(Ok(())).and(reported)
    }
}

/// Opens the project and applies its file, unless the command is stopped first.
pub async fn prepared(
    arguments: &ProjectArgs,
    before_reset: bool,
    stop: &CancellationToken,
) -> Result<Project, Failure> {
    let preparing = async {
        let project = arguments.open().await?;
        project.prepare(if before_reset { Work::Reset } else { Work::Run }).await.map(|()| project)
    };
    stop.run_until_cancelled(preparing).await.unwrap_or_else(|| Err(Error::Aborted.into()))
}

/// Opens the project for a command that only looks, and so must leave a server's definitions alone.
pub async fn as_it_stands(arguments: &ProjectArgs, stop: &CancellationToken) -> Result<Project, Failure> {
    let opening = async {
        let project = arguments.open_stored().await?;
        if project.engine.pipelines().list().await?.is_empty() {
            return Err(Failure::failed("no pipeline is in force yet\n  help: `millrace run` starts"));
        }
        project.warn_if_unapplied().await.map(|()| project)
    };
    stop.run_until_cancelled(opening).await.unwrap_or_else(|| Err(Error::Aborted.into()))
}

impl Selection {
    fn chained(&self, call: &Call) -> Call {
        Call { chain: self.chain.clone(), ..call.clone() }
    }

    pub async fn catch_up(&self, project: &Project, adopt: bool, stop: &CancellationToken) -> Result<Summary, Failure> {
        let pipelines = project.engine.select(&self.pipelines, &self.skip).await?;
        let request = RunRequest { tenant: self.region.region().tenant, adopt, ..RunRequest::default() };
        let mut summary = Summary::default();
        for (pipeline, outcome) in
            with_call(stop, async |call| project.engine.run_all(&pipelines, &request, &self.chained(call)).await).await
        {
            summary.runs.extend(outcome.runs);
            summary.errors.extend(outcome.result.err().map(|error| (pipeline, error)));
        }
        Ok(summary)
    }

    pub async fn rebuild(
        &self,
        project: &Project,
        request: RebuildRequest,
        stop: &CancellationToken,
    ) -> Result<Summary, Failure> {
        let pipelines = project.engine.select(&self.pipelines, &self.skip).await?;
        let request = RebuildRequest {
            pipelines: pipelines.into_iter().map(|pipeline| pipeline.name).collect(),
            region: self.region.region(),
            ..request
        };
        let outcome = with_call(stop, async |call| project.engine.rebuild(&request, &self.chained(call)).await).await;
        Ok(match outcome.result {
            Ok(tables) => Summary { runs: outcome.runs, tables: Some(tables), errors: Vec::new() },
            Err(error) => Summary { runs: outcome.runs, tables: None, errors: vec![(String::new(), error)] },
        })
    }
}

impl Summary {
    /// Prints the summary, then the errors.
    pub fn report(self, project: &Project, format: Format) -> Result<(), Failure> {
        let mut shown = json!({ "runs": output::public::<api::runs::Run, _>(&self.runs) });
        if let Some(tables) = &self.tables {
            shown["tables"] = json!(output::public::<api::difference::TableDifference, _>(tables));
        }
        format.print(&shown, || match &self.tables {
            Some(tables) => {
                format!("{}\n\n{}", output::balances(&self.runs), output::differences(tables, output::REBUILT))
            }
            None => output::balances(&self.runs),
        })?;
        let codes = self.errors.into_iter().map(|(pipeline, error)| match error {
            error @ (Error::Definition(_) | Error::NotFound(_)) => project.explain(error).print(),
            error if pipeline.is_empty() => Failure::failed(error).print(),
            error => Failure::failed(format!("pipeline `{pipeline}`: {error}")).print(),
        });
        codes.max().map_or(Ok(()), |code| Err(Failure::reported(code)))
    }
}

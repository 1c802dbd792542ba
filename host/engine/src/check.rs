//! Holds definitions against their databases and plugins, changing nothing.

use futures::future::join_all;
use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::{Place, Problem, definition::Pipeline};
use millrace_postgres::{sink::StoreUse, source::or_problem};

use crate::{
    context::Context,
    error::{Error, Result, RetryPolicy},
    feed,
    findings::Findings,
    plan::{PipelineShard, Plan, PlanOptions},
    plugins::Candidates,
    request::CheckOptions,
    retention::check_retention,
    sink,
    staleness::check_watches,
};

/// Fails only if the metrics database does.
pub(crate) async fn check(
    cx: &Context,
    pipelines: &IndexMap<String, Pipeline>,
    candidates: &Candidates,
    options: CheckOptions,
) -> Result<Findings> {
    let registered = if cx.store.schema().is_current().await? { cx.store.outputs().list().await? } else { Vec::new() };
    let planning = PlanOptions { candidates: candidates.clone(), all_tenants: options.all_tenants, env: None };
    let each = pipelines.iter().map(|(name, definition)| async {
        let shards = PipelineShard::all(name, definition);
        let feed = feed::open(cx, &shards[0])?;
        feed.amend_findings(check_shards(cx, &shards, &planning, options).await).await
    });
    let each = join_all(each.collect_vec()).await;

    let mut findings = Findings::default();
    for ((name, definition), found) in pipelines.iter().zip(each) {
        let place = Place::pipeline(name);
        let has_run = |other: &String| registered.iter().any(|stored| stored.pipeline == *other && stored.table_exists);
        let is_of_source = |problem: &Problem| problem.place.0.get(2).is_some_and(|part| part == "source");
        match found {
            Ok(found) => findings.add(found),
            Err(Error::Definition(problems)) => match definition.after.iter().find(|other| !has_run(other)) {
                // It may read tables that do not exist until then.
                Some(other) if problems.iter().all(is_of_source) => {
                    let problem =
                        place.problem(format!("pipeline `{name}` can be checked only once `{other}` has run"));
                    findings.warnings.push(problem.help(format!("for now, {}", problems[0].message)));
                }
                _ => findings.errors.extend(problems),
            },
            Err(error @ (Error::Plugin { .. } | Error::Compile { .. })) if options.all_tenants => {
                findings.errors.push(place.problem(error.to_string()))
            }
            Err(error) => return Err(error),
        }
    }
    Ok(findings)
}

/// A shard that is down is only warned of, so that it holds back no change to the others.
async fn check_shards(
    cx: &Context,
    shards: &[PipelineShard],
    planning: &PlanOptions,
    options: CheckOptions,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut outages = Vec::new();
    let each = join_all(shards.iter().map(|at| check_shard(cx, at, planning, options)).collect_vec()).await;
    for (index, (at, found)) in shards.iter().zip(each).enumerate() {
        let shard = &at.shard.name;
        match found {
            Ok(found) => findings.add(found),
            Err(error) if error.retry_policy() == RetryPolicy::Retry && outages.len() + 1 < shards.len() => {
                let place = at.place().at("shards").at(index);
                outages.push(place.problem(format!("shard `{shard}` could not be checked: {error}")));
            }
            Err(Error::Definition(mut problems)) if at.definition.source.is_sharded() => {
                problems.iter_mut().for_each(|it| it.message = format!("shard `{shard}`: {}", it.message));
                return Err(Error::Definition(problems));
            }
            Err(error) => return Err(error),
        }
    }
    findings.warnings.extend(outages);
    Ok(findings)
}

async fn check_shard(
    cx: &Context,
    at: &PipelineShard,
    planning: &PlanOptions,
    options: CheckOptions,
) -> Result<Findings> {
    let feed = feed::open(cx, at)?;
    let plan = Plan::new(cx, at, feed.describe().await?, planning).await?;
    let mut findings = Findings { warnings: move_warnings(&plan), ..Findings::default() };
    feed.check(&plan, options, &mut findings).await?;
    check_retention(&plan, &mut findings).await?;
    check_watches(&plan, &mut findings).await?;
    let columns = plan.columns_for(plan.stored().map(|(output, _)| output)).into_iter().collect_vec();
    or_problem(plan.source.check_rights(&columns).await, &at.place(), &mut findings.errors)?;
    let usage = StoreUse { rebuilds: plan.recomputes(), keeps_ledger: plan.reason_for_ledger().is_some() };
    let mut connection = cx.store.database().connection().await?;
    findings.errors.extend(usage.obstacles(&mut connection, &Place::pipeline(&plan.name)).await?);
    if plan.has_digests() {
        findings.add_repair_obstacles(
            StoreUse { rebuilds: true, ..usage }.obstacles(&mut connection, &Place::pipeline(&plan.name)).await?,
        );
    }
    drop(connection);
    sink::check(cx, &plan, options, &mut findings).await?;
    // Several outputs can lack one right.
    findings.errors = findings.errors.into_iter().unique_by(|problem| problem.message.clone()).collect();
    Ok(findings)
}

/// Warns of each output in which a row that moves between shards would count twice, and of an identity that cannot
/// follow one.
fn move_warnings(plan: &Plan) -> Vec<Problem> {
    let source = &plan.definition.source;
    let is_exposed = source.is_sharded() && !plan.capabilities().updates && !source.follows_moves();
    let warn = |(output, _): (usize, _)| {
        let problem =
            format!("a row that moves to another shard would count twice in output `{}`", plan.outputs[output].name);
        let help = "if rows can move, name columns that are unique across all shards in `source.identity`";
        plan.place(output).problem(problem).help(help)
    };
    let local = source.cursor.iter().filter(|cursor| source.follows_moves() && source.identity.contains(cursor));
    let local = local.map(|cursor| {
        let problem = format!(
            "rows of two shards with the same `{cursor}` would be taken for one, and a row that moves gets a new one"
        );
        let place = Place::pipeline(&plan.name).at("source").at("identity");
        place.problem(problem).help("name columns that are unique across all shards, and stay as they are")
    });
    plan.stored().filter(|(_, storage)| is_exposed && !storage.is_idempotent()).map(warn).chain(local).collect()
}

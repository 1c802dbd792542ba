//! Holds definitions against their databases and plugins, changing nothing.

use futures::future::BoxFuture;
use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::{
    Place, Problem,
    definition::{Mode, Pipeline, Shard},
};
use millrace_postgres::{
    sink::Fit,
    source::{Guarantee, or_problem},
    store::{StoredOutput, StoredPlugin},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Candidates, Engine, Error, Result,
    claim::{obstacle, unalterable},
    error::Remedy,
    plan::{Plan, Planning},
};

#[derive(Debug, Default)]
pub struct Findings {
    /// What would fail a run.
    pub errors: Vec<Problem>,
    /// What may give wrong figures or slow runs.
    pub warnings: Vec<Problem>,
    /// Each source's guarantee.
    pub notes: Vec<Problem>,
}

impl Findings {
    /// Leaves out what has been said already, as of another shard.
    fn add(&mut self, other: Self) {
        let pairs =
            [(&mut self.errors, other.errors), (&mut self.warnings, other.warnings), (&mut self.notes, other.notes)];
        for (ours, mut theirs) in pairs {
            theirs.retain(|problem| !ours.contains(problem));
            ours.extend(theirs);
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Examination {
    /// Whether to try every tenant's lookups too, as a run does only for those that it reads.
    pub all_tenants: bool,
    /// Whether the tables are about to be replaced, so that what they hold does not matter.
    pub before_reset: bool,
}

impl Engine {
    /// Fails only if the metrics database does.
    pub fn examine<'a>(
        &'a self,
        pipelines: &'a IndexMap<String, Pipeline>,
        candidates: &'a Candidates,
        how: Examination,
    ) -> BoxFuture<'a, Result<Findings>> {
        Box::pin(async move {
            let (stored, claims) = match self.store().is_current().await? {
                true => (self.store().plugins().await?, self.store().outputs().await?),
                false => Default::default(),
            };
            let each = pipelines
                .iter()
                .map(|(name, definition)| self.examine_shards((name, definition), (&stored, &claims), candidates, how));
            let each = futures::future::join_all(each.collect_vec()).await;

            let mut findings = Findings::default();
            for ((name, definition), found) in pipelines.iter().zip(each) {
                let place = Place::pipeline(name);
                let has_run =
                    |other: &String| claims.iter().any(|claim| claim.pipeline == *other && claim.table_exists);
                match self.examine_inbox(name, definition, found).await {
                    Ok(found) => findings.add(found),
                    Err(Error::Definition(problems)) => match definition.after.iter().find(|other| !has_run(other)) {
                        // It may read tables that do not exist until then.
                        Some(other)
                            if problems
                                .iter()
                                .all(|problem| problem.place.0.get(2).is_some_and(|part| part == "source")) =>
                        {
                            let problem =
                                place.problem(format!("pipeline `{name}` can be checked only once `{other}` has run"));
                            findings.warnings.push(problem.help(format!("for now, {}", problems[0].message)));
                        }
                        _ => findings.errors.extend(problems),
                    },
                    Err(error @ (Error::Plugin { .. } | Error::Compile { .. })) if how.all_tenants => {
                        findings.errors.push(place.problem(error.to_string()))
                    }
                    Err(error) => return Err(error),
                }
            }
            Ok(findings)
        })
    }

    /// A shard that is down is only warned of, so that it holds back no change to the others.
    async fn examine_shards(
        &self,
        (name, definition): (&str, &Pipeline),
        stored: (&[StoredPlugin], &[StoredOutput]),
        candidates: &Candidates,
        how: Examination,
    ) -> Result<Findings> {
        let (shards, mut findings, mut outages) = (definition.source.shards(), Findings::default(), Vec::new());
        let each = shards.iter().map(|shard| self.examine_one((name, definition, shard), stored, candidates, how));
        for (index, found) in futures::future::join_all(each.collect_vec()).await.into_iter().enumerate() {
            let shard = &shards[index].name;
            match found {
                Ok(found) => findings.add(found),
                Err(error) if error.remedy() == Remedy::Retry && outages.len() + 1 < shards.len() => {
                    let place = Place::pipeline(name).at("source").at("shards").at(index);
                    outages.push(place.problem(format!("shard `{shard}` could not be checked: {error}")));
                }
                Err(Error::Definition(mut problems)) if !shard.is_empty() => {
                    problems.iter_mut().for_each(|it| it.message = format!("shard `{shard}`: {}", it.message));
                    return Err(Error::Definition(problems));
                }
                Err(error) => return Err(error),
            }
        }
        findings.warnings.extend(outages);
        Ok(findings)
    }

    async fn examine_one(
        &self,
        (name, definition, shard): (&str, &Pipeline, &Shard),
        (stored, claims): (&[StoredPlugin], &[StoredOutput]),
        candidates: &Candidates,
        how: Examination,
    ) -> Result<Findings> {
        let abort = CancellationToken::new();
        let (surroundings, _stop_plugins) = (self.surroundings(None, &abort), abort.drop_guard());
        let planning = Planning { stored, candidates, all_tenants: how.all_tenants, surroundings: &surroundings };
        let source = self.describe_source(name, definition, shard).await?;
        let plan = self.plan(name, definition, (shard, source), planning).await?;
        let mut findings = Findings { warnings: plan.shard_warnings(), ..Findings::default() };
        match definition.source.mode {
            Mode::Changes => self.examine_log(&plan, how, &mut findings).await?,
            _ => describe_source(&plan, &mut findings),
        }
        self.examine_retention(&plan, &mut findings).await?;
        self.examine_watches(&plan, &mut findings).await?;
        self.examine_exports(&plan, claims, how, &mut findings).await?;
        let columns = plan.columns_for(plan.stored().map(|(output, _)| output)).into_iter().collect_vec();
        or_problem(
            plan.source.check_rights(&columns).await,
            &Place::pipeline(name).at("source"),
            &mut findings.errors,
        )?;

        let mut connection = self.store().database().connection().await?;
        for (output, storage) in plan.tables() {
            let (place, output_name) = (plan.place(output).at("table"), &plan.outputs[output].name);
            let table = match storage.shape.fit(&mut connection, &place, &mut findings.errors).await? {
                Some(Fit::Fits(table)) => {
                    if table.key.as_ref().is_some_and(|key| !key.is_empty()) && !table.indexed {
                        let problem = place.problem(format!(
                            "table `{}` has no unique index on the output's key, so each run scans it",
                            table.name
                        ));
                        findings.warnings.push(problem);
                    }
                    let unclaimed = claims.iter().all(|claim| claim.pipeline != name || claim.name != *output_name);
                    if unclaimed && !definition.outputs[output_name].adopt && !table.is_empty(&mut connection).await? {
                        let problem = place.problem(format!(
                            "table `{}` already has rows, and output `{output_name}` has no checkpoint",
                            table.name
                        ));
                        findings.warnings.push(problem.help("its first run needs `--reset` or `--adopt`"));
                    }
                    table.name
                }
                Some(Fit::Lacks { table, columns }) => {
                    findings.errors.extend(unalterable(&plan, output, (&table, &columns), claims, false));
                    table
                }
                Some(Fit::Missing) | None => continue,
            };
            let claim = claims
                .iter()
                .find(|claim| claim.pipeline == name && claim.name == *output_name && claim.claim.table_name == table);
            findings
                .errors
                .extend(claim.filter(|_| !how.before_reset).and_then(|claim| obstacle(&plan, output, claim)));
        }
        Ok(findings)
    }
}

/// States the source's guarantee, and what would make it stronger or faster.
fn describe_source(plan: &Plan, findings: &mut Findings) {
    let (source, definition, place) = (&plan.source, &plan.definition.source, Place::pipeline(&plan.name).at("source"));
    let said = |what: String| place.problem(format!("pipeline `{}` reads {} {what}", plan.name, source.label));
    let Some(cursor) = &source.cursor else { return findings.notes.push(said("whole in each run".to_owned())) };
    let eased = cursor.window > 0 || !definition.delay.0.is_zero();
    match &cursor.guarantee {
        Guarantee::Weak { reason, .. } if eased => {
            findings.notes.push(said(format!(
                "exactly once, provided that no row is later than `delay` and `window` allow; {reason}"
            )));
        }
        weak @ Guarantee::Weak { remedy, .. } => findings.warnings.push(said(weak.to_string()).help(*remedy)),
        exact => findings.notes.push(said(exact.to_string())),
    }
    if cursor.ty == millrace_model::Type::Timestamp && definition.zone.is_none() {
        let problem =
            place.at("cursor").problem(format!("`{}` has no time zone, and is taken to be in UTC", cursor.name));
        findings.warnings.push(
            problem.help("set `zone` to the writers' zone; until then any open transaction holds back all new rows"),
        );
    }
    if definition.mode == Mode::Updated {
        let how = match plan.refreshes() {
            true => "rebuilds the time buckets of the rows that changed, so a row's `time` must not change",
            false => "overwrites the rows that changed",
        };
        findings.notes.push(place.problem(format!("pipeline `{}` {how}; it does not notice deleted rows", plan.name)));
    }
    for statement in source.missing_indexes() {
        findings.warnings.push(
            place
                .problem(format!("each run of pipeline `{}` scans a table for want of an index", plan.name))
                .help(statement),
        );
    }
}

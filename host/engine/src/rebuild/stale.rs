//! Rebuilds stale metrics without being asked.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{TimeDelta, Utc};
use futures::future::BoxFuture;
use itertools::Itertools;
use millrace_postgres::store::{Run, RunFilter, RunKind, RunState, StoredPipeline};

use super::{Purpose, RebuildRequest, Scope, TableDifference};
use crate::{Call, Engine, Error, Outcome, Result, error::show_tenant};

/// How long a rebuild that did not succeed is left alone, unless its causes change.
const PAUSE: TimeDelta = TimeDelta::minutes(15);

impl Engine {
    /// Resets what is stale, if the pipeline has `rebuild_stale` and no reset of it is running: tenant by tenant
    /// where that is possible, and never at a loss of history. It records no run if there is nothing to do.
    pub fn rebuild_stale<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        call: &'a Call,
    ) -> BoxFuture<'a, Outcome<Vec<TableDifference>>> {
        Box::pin(async move {
            let (scopes, recent) = match self.stale_scopes(pipeline).await {
                Ok(found) => found,
                Err(error) => return error.into(),
            };
            let (mut runs, mut tables, mut failure) = (Vec::new(), Vec::new(), None);
            for (scope, text) in scopes {
                if recent.iter().find(|run| run.call == text).is_some_and(|run| run.state != RunState::Complete) {
                    continue;
                }
                let request = RebuildRequest {
                    purpose: Purpose::Reset,
                    pipelines: vec![pipeline.name.clone()],
                    scope,
                    automatic: true,
                    ..Default::default()
                };
                let outcome = self.rebuild(&request, &Call { text, ..call.clone() }).await;
                runs.extend(outcome.runs);
                match outcome.result {
                    Ok(found) if request.scope.is_whole() => return Outcome { runs, result: Ok(found) },
                    Ok(found) => tables.extend(found),
                    Err(Error::Aborted) => return Outcome { runs, result: Err(Error::Aborted) },
                    Err(error) => failure = Some(error),
                }
            }
            Outcome { runs, result: failure.map_or(Ok(tables), Err) }
        })
    }

    /// The scopes to try in order, each with the text of its call; and the resets of late, newest first.
    async fn stale_scopes(&self, pipeline: &StoredPipeline) -> Result<(Vec<(Scope, String)>, Vec<Run>)> {
        if !pipeline.definition.rebuild_stale {
            return Ok(Default::default());
        }
        let status = self.status(pipeline).await?;
        let mut causes: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
        for checkpoint in status.outputs.iter().flat_map(|output| &output.checkpoints) {
            causes.entry(&checkpoint.tenant).or_default().extend(&checkpoint.stale);
        }
        let stale = causes.iter().filter(|(_, causes)| !causes.is_empty()).collect_vec();
        if stale.is_empty() || status.running.iter().any(|run| run.kind == RunKind::Reset) {
            return Ok(Default::default());
        }

        let plan = self.plan_in_force(&pipeline.name, &pipeline.definition).await?;
        let separable = plan.tenant().is_some() && plan.stored().all(|(_, storage)| storage.tenant.is_some());
        let mut scopes = Vec::new();
        // One read serves many tenants better. If it is refused, the tenants that are not at fault still get theirs.
        if !separable || stale.len() > 1 && stale.len() * 2 > causes.len() {
            let all = stale.iter().flat_map(|(_, causes)| causes.iter()).sorted().dedup().join("; ");
            scopes.push((Scope::default(), format!("rebuild everything, because {all}")));
        }
        scopes.extend(stale.iter().filter(|_| separable).map(|(tenant, causes)| {
            let text = format!("rebuild tenant {}, because {}", show_tenant(tenant), causes.iter().join("; "));
            (Scope { tenant: Some((**tenant).clone()), ..Scope::default() }, text)
        }));

        let resets = RunFilter {
            pipeline: Some(pipeline.name.clone()),
            kinds: Some(vec![RunKind::Reset]),
            since: Some(Utc::now() - TimeDelta::days(1)),
            ..RunFilter::default()
        };
        let mut recent = self.store().runs(&resets).await?;
        recent.retain(|run| run.finished_at.is_some_and(|ended| ended > Utc::now() - PAUSE));
        Ok((scopes, recent))
    }
}

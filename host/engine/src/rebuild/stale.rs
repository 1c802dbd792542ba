//! Which stale metrics to reset without being asked.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use millrace_model::Region;
use millrace_postgres::store::{RunFilter, RunKind, RunState, StoredPipeline};

use crate::{
    context::Context,
    error::{Result, show_tenant},
    feed,
    request::{Purpose, RebuildRequest},
    staleness, status,
};

/// How long a rebuild that did not succeed is left alone, unless its causes change.
const PAUSE: TimeDelta = TimeDelta::minutes(15);

/// Looks for what is stale, and gives the resets to try in order, each with the text of its call.
pub(crate) async fn due_resets(cx: &Context, pipeline: &StoredPipeline) -> Result<Vec<(RebuildRequest, String)>> {
    staleness::review_between_runs(cx, pipeline).await?;
    if !pipeline.definition.rebuild_stale {
        return Ok(Vec::new());
    }
    let status = status::status(cx, pipeline).await?;
    let mut causes: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
    for checkpoint in status.outputs.iter().flat_map(|output| &output.checkpoints) {
        causes.entry(&checkpoint.tenant).or_default().extend(&checkpoint.stale);
    }
    let stale = causes.iter().filter(|(_, causes)| !causes.is_empty()).collect_vec();
    if stale.is_empty() || status.running.iter().any(|run| run.kind == RunKind::Reset) {
        return Ok(Vec::new());
    }

    let mut own = cx.store.outputs().list().await?;
    own.retain(|stored| stored.pipeline == pipeline.name && pipeline.definition.source.is_checked());
    let checkpoints = cx.store.checkpoints().of(&own.iter().map(|stored| stored.id).collect_vec(), None).await?;
    // Until a run has taken the first digests, it is not known which figures count rows that have gone.
    if checkpoints.iter().any(|checkpoint| checkpoint.digested.as_deref() == Some("")) {
        return Ok(Vec::new());
    }

    let plan = feed::plan_any(cx, &pipeline.name, &pipeline.definition, &Default::default()).await?;
    let is_separable =
        plan.tenant().is_some() && plan.check_region(&plan.stored_indexes(), &Region::of_tenant(Some(None))).is_ok();
    let mut regions = Vec::new();
    // One read serves many tenants better. If it is refused, the tenants that are not at fault still get theirs.
    if !is_separable || stale.len() > 1 && stale.len() * 2 > causes.len() {
        let all = stale.iter().flat_map(|(_, causes)| causes.iter()).sorted().dedup().join("; ");
        regions.push((Region::default(), format!("rebuild everything, because {all}")));
    }
    regions.extend(stale.iter().filter(|_| is_separable).map(|(tenant, causes)| {
        let text = format!("rebuild tenant {}, because {}", show_tenant(tenant), causes.iter().join("; "));
        (Region::of_tenant(Some((**tenant).clone())), text)
    }));

    let resets = RunFilter {
        pipeline: Some(pipeline.name.clone()),
        kinds: Some(vec![RunKind::Reset]),
        since: Some(Utc::now() - TimeDelta::days(1)),
        ..RunFilter::default()
    };
    let mut recent = cx.store.runs().list(&resets).await?;
    recent.retain(|run| run.finished_at.is_some_and(|ended| ended > Utc::now() - PAUSE));
    regions.retain(|(_, text)| {
        recent.iter().find(|run| run.call == *text).is_none_or(|run| run.state == RunState::Complete)
    });
    // Otherwise the figures would stay stale, and the reset would be made again and again.
    let keep_history = plan.stored().all(|(_, storage)| storage.is_sealed_in_part());
    let pipelines = vec![pipeline.name.clone()];
    let request = RebuildRequest { purpose: Purpose::Reset, pipelines, keep_history, ..Default::default() };
    Ok(regions.into_iter().map(|(region, text)| (RebuildRequest { region, ..request.clone() }, text)).collect())
}

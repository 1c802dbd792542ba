//! Removes the shadow tables that nothing will finish.

use millrace_model::Tenant;
use millrace_postgres::store::{PipelineLocks, RunKind};

use crate::{
    context::Context,
    error::{Error, Result},
    feed,
};

pub(crate) async fn drop_reset(cx: &Context, name: &str) -> Result<()> {
    let reset = cx.store.rebuilds().list().await?.into_iter().find(|rebuild| rebuild.is_reset_of(name));
    let reset = reset.ok_or_else(|| Error::NotFound(format!("pipeline `{name}` has no interrupted reset")))?;
    let mut locks = cx.store.locks().await?;
    if !locks.try_rebuild(&reset.pipelines).await? {
        return Err(Error::Refused(format!(
            "pipeline `{name}` is being rebuilt\n  help: stop that with `millrace abort {name}`"
        )));
    }
    remove(cx, reset.id, locks).await
}

pub(crate) async fn drop_interrupted(cx: &Context, is_chosen: fn(&str) -> bool, tenant: &Tenant) -> Result<()> {
    let mut tx = cx.store.begin().await?;
    for rebuild in cx.store.rebuilds().list().await? {
        let has_tenant = rebuild.scope.get("tenant").is_none_or(|only| only.as_str() == tenant.as_deref());
        if has_tenant && rebuild.pipelines.iter().any(|name| is_chosen(name)) {
            cx.store.rebuilds().remove(&mut tx, rebuild.id).await?;
        }
    }
    Ok(tx.commit().await?)
}

pub(crate) async fn sweep(cx: &Context) -> Result<()> {
    feed::release_slots(cx).await?;
    let defined = cx.store.pipelines().list().await?;
    for rebuild in cx.store.rebuilds().list().await? {
        let is_pointless = rebuild.pipelines.iter().any(|name| defined.iter().all(|pipeline| pipeline.name != *name));
        let mut locks = cx.store.locks().await?;
        let is_left = match rebuild.kind {
            RunKind::Reset if !is_pointless => false,
            RunKind::Incremental => locks.try_run(&rebuild.pipelines).await?,
            _ => locks.try_rebuild(&rebuild.pipelines).await?,
        };
        if is_left { remove(cx, rebuild.id, locks).await? } else { locks.release().await? }
    }
    Ok(cx.store.outputs().drop_unused_inputs().await?)
}

async fn remove(cx: &Context, rebuild: i64, locks: PipelineLocks) -> Result<()> {
    let mut tx = cx.store.begin().await?;
    cx.store.rebuilds().remove(&mut tx, rebuild).await?;
    tx.commit().await?;
    Ok(locks.release().await?)
}

//! Removes the shadow tables that nothing will finish.

use millrace_postgres::store::{PipelineLocks, RunKind};

use crate::{
    context::Context,
    error::{Error, Result},
    feed,
};

pub(crate) async fn drop_reset(cx: &Context, name: &str) -> Result<()> {
    let reset = cx.store.rebuilds().await?.into_iter().find(|rebuild| rebuild.is_reset_of(name));
    let reset = reset.ok_or_else(|| Error::NotFound(format!("pipeline `{name}` has no interrupted reset")))?;
    let mut locks = cx.store.locks().await?;
    if !locks.try_rebuild(&reset.pipelines).await? {
        return Err(Error::Refused(format!(
            "pipeline `{name}` is being rebuilt\n  help: stop that with `millrace abort {name}`"
        )));
    }
    remove(cx, reset.id, locks).await
}

pub(crate) async fn sweep(cx: &Context) -> Result<()> {
    feed::release_slots(cx).await?;
    let defined = cx.store.pipelines().await?;
    for rebuild in cx.store.rebuilds().await? {
        let is_pointless = rebuild.pipelines.iter().any(|name| defined.iter().all(|pipeline| pipeline.name != *name));
        let mut locks = cx.store.locks().await?;
        let is_left = match rebuild.kind {
            RunKind::Reset if !is_pointless => false,
            RunKind::Incremental => locks.try_run(&rebuild.pipelines).await?,
            _ => locks.try_rebuild(&rebuild.pipelines).await?,
        };
        if is_left { remove(cx, rebuild.id, locks).await? } else { locks.release().await? }
    }
    Ok(())
}

async fn remove(cx: &Context, rebuild: i64, locks: PipelineLocks) -> Result<()> {
    let mut tx = cx.store.begin().await?;
    cx.store.remove_rebuild(&mut tx, rebuild).await?;
    tx.end("commit").await?;
    Ok(locks.release().await?)
}

//! Where the engine's runs, polls and rebuilds turn to the files.

use std::{sync::Arc, time::Instant};

use futures::{FutureExt, future::BoxFuture};
use millrace_model::definition::Pipeline;
use millrace_postgres::{
    source::{Position, Source},
    store::StoredPipeline,
};

use super::Inbox;
use crate::{
    Engine, Error, Journal, Pending, Purpose, RebuildRequest, Result, RunRequest, Share, error::Remedy, pass::Pass,
    supervisor::Attempt,
};

impl Engine {
    /// The landing table as a source, or a stand-in for it while it lacks the columns that the definition asks for.
    pub(crate) fn describe_inbox<'a>(
        &'a self,
        name: &'a str,
        definition: &'a Pipeline,
    ) -> BoxFuture<'a, Result<Source>> {
        Box::pin(async move {
            let inbox = Inbox::open(self, name, definition)?;
            let stored = inbox.stored().await?;
            let columns = match stored.as_ref().and_then(|stored| stored.columns.as_ref()) {
                Some(kept) => inbox.with_declared(kept),
                None => inbox.foresee_columns().await?.unwrap_or_else(|| inbox.with_declared(&[])),
            };
            inbox.source(stored.as_ref(), &columns).await
        })
    }

    /// One try at a run. It always covers every tenant that `request` does, since a load closes for all at once.
    pub(crate) fn try_inbox_run<'a>(
        &'a self,
        pipeline: &'a StoredPipeline,
        request: &'a RunRequest,
        attempt: Attempt,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (name, journal) = (&pipeline.name, attempt.journals[0].clone());
            attempt.locks.lock().await.run(std::slice::from_ref(name)).await?;
            let definition = self.definition_of(name).await?;
            if definition.source.files.is_none() {
                return Err(Error::Refused(format!("pipeline `{name}` no longer reads files\n  help: run it again")));
            }
            let inbox = Arc::new(Inbox::open(self, name, &definition)?);
            inbox.remember(|memory| memory.polled = None);
            let (stored, mut troubles) = inbox.take_in(&journal).await?;
            if stored.columns.is_some() {
                if inbox.has_new_reader(&stored).await? {
                    inbox.reload(&stored, &self.store().loaded_files(stored.id, false).await?, true, &journal).await?;
                    if self.store().removals(name).await?.is_set() {
                        journal.warn("a new output lacks the rows of the files that have left `done/`".to_owned());
                    }
                }
                if let Err(error) = self.try_run(pipeline, &Share::default(), request, attempt).await {
                    if error.remedy() == Remedy::Isolate || matches!(error, Error::Tenants(_)) {
                        inbox.name_open_files(&stored, &journal).await?;
                    }
                    return Err(error);
                }
                if self.definition_of(name).await? != definition {
                    return Err(Error::Superseded);
                }
                if request.tenant.is_none() || definition.source.tenant.is_none() {
                    inbox.close(&stored, false).await?;
                    troubles.extend(inbox.file_away(&stored, &journal).await?);
                    troubles.extend(inbox.tidy(&stored, true).await?);
                }
            }
            inbox.account_for(troubles, &journal)
        })
    }

    /// Whether a pipeline has nothing to run for, because those that it comes `after` read files and have closed no
    /// interval for it. `among` names the pipelines with files that are run together with it.
    pub(crate) async fn awaits_files(&self, pipeline: &StoredPipeline, among: &[String]) -> Result<bool> {
        let mut news = Vec::new();
        for name in pipeline.definition.after.iter().filter(|name| among.contains(name)) {
            news.push(self.store().inbox(name).await?.and_then(|stored| stored.news_at));
        }
        if news.is_empty() {
            return Ok(false);
        }
        let caught_up_at = self.store().caught_up_at(&pipeline.name).await?;
        let follows_others = news.len() < pipeline.definition.after.len();
        let waits = news.contains(&None) || !follows_others && news.iter().all(|at| *at < caught_up_at);
        if waits {
            tracing::info!(pipeline = pipeline.name, "not run, because no new files are complete");
        }
        Ok(waits)
    }

    /// The position that a filled table is taken to cover. Files that have only just landed cannot be in it.
    pub(crate) async fn adoptable(
        &self,
        name: &str,
        definition: &Pipeline,
        newest: Option<Position>,
    ) -> Result<Option<Position>> {
        if definition.source.files.is_none() {
            return Ok(newest);
        }
        let (inbox, stored) = (Inbox::open(self, name, definition)?, self.store().open_inbox(name).await?);
        // An output that was added in the last moment must not start past the rows that have left the table.
        if inbox.has_new_reader(&stored).await? && self.store().is_trimmed(stored.id).await? {
            return Err(Error::Superseded);
        }
        Ok(self.store().closed_through(stored.id).await?.map(Position))
    }

    /// Looks for work every `poll`, and in between gives what it last found. It also cleans `done/`.
    pub(crate) fn poll_inbox<'a>(&'a self, pipeline: &'a StoredPipeline) -> BoxFuture<'a, Result<Pending>> {
        Box::pin(async move {
            let last = self.0.inboxes.0.lock().expect("never poisoned").get(&pipeline.name).and_then(|it| it.polled);
            if let Some((pending, next, defined_at)) = last
                && Instant::now() < next
                && defined_at == pipeline.updated_at
            {
                return Ok(pending);
            }
            let inbox = Inbox::open(self, &pipeline.name, &pipeline.definition)?;
            let (pending, pause) = inbox.poll().await?;
            inbox.remember(|memory| memory.polled = Some((pending, Instant::now() + pause, pipeline.updated_at)));
            Ok(pending)
        })
    }

    /// Puts every row back in the table. The caller holds the rebuild's lock, which keeps them there.
    pub(crate) fn before_rebuild<'a>(
        &'a self,
        definition: &'a Pipeline,
        request: &'a RebuildRequest,
        journal: &'a Journal,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if definition.source.files.is_none() {
                return Ok(());
            }
            let inbox = Arc::new(Inbox::open(self, &journal.pipeline, definition)?);
            let mut locks = self.store().locks().await?;
            locks.run(std::slice::from_ref(&inbox.name)).await?;
            let (store, stored) = (self.store(), inbox.shaped().await?);
            let may_lose = request.allow_loss && request.purpose == Purpose::Reset;
            // Under the lock, since a run would move these files.
            inbox.reload(&stored, &store.loaded_files(stored.id, true).await?, may_lose, journal).await?;
            let (stored, mut troubles) = match is_whole_reset(request) {
                true => inbox.take_in(journal).await?,
                false => (stored, Vec::new()),
            };
            troubles.extend(inbox.file_away(&stored, journal).await?);
            let closed = store.loaded_files(stored.id, false).await?;
            locks.release().await?;
            inbox.account_for(troubles, journal)?;
            if stored.columns.is_none() && !inbox.target_columns().await?.is_empty() {
                return Err(Error::Refused(format!(
                    "pipeline `{}` has had no file with rows, so there is nothing to rebuild its tables from",
                    inbox.name
                )));
            }
            inbox.reload(&stored, &closed, may_lose, journal).await
        })
    }

    /// The caller holds the run's and the rebuild's locks. What fails here is left to the next run.
    pub(crate) fn after_rebuild<'a>(&'a self, live: &'a [Pass], request: &'a RebuildRequest) -> BoxFuture<'a, ()> {
        let finish = async |pass: &Pass| {
            let inbox = Inbox::open(self, &pass.plan.name, &pass.plan.definition)?;
            let stored = self.store().open_inbox(&inbox.name).await?;
            if stored.columns.is_none() {
                return Ok(());
            }
            if is_whole_reset(request) {
                inbox.close(&stored, true).await?;
            } else if request.purpose == Purpose::Reset {
                self.store().note_news(stored.id).await?;
            }
            let troubles = inbox.file_away(&stored, &pass.journal).await?;
            self.store().trim_landing(&stored).await?;
            inbox.account_for(troubles, &pass.journal)
        };
        let each: Vec<_> = live.iter().filter(|pass| pass.plan.definition.source.files.is_some()).collect();
        async move {
            for pass in each {
                if let Err(error) = finish(pass).await {
                    pass.journal.warn(format!("the files are left for the next run to put away: {error}"));
                }
            }
        }
        .boxed()
    }
}

fn is_whole_reset(request: &RebuildRequest) -> bool {
    request.purpose == Purpose::Reset && request.scope.is_whole()
}

//! The feed of files: the cursor feed over the landing table, with the intake before a run and the filing after it.

use std::{sync::Arc, time::Instant};

use async_trait::async_trait;
use millrace_connectors::ConnectorError;
use millrace_postgres::{
    source::{Position, Source},
    store::{StoredPipeline, inbox::StoredInbox},
};

use super::Inbox;
use crate::{
    context::Context,
    error::{Error, Result, RetryPolicy},
    feed::{
        cursor::CursorFeed,
        protocol::{ChangeFeed, Exclusion, Pending, Start, Update},
    },
    findings::Findings,
    load::RunContext,
    plan::{PipelineShard, Plan},
    request::{CheckOptions, Purpose, RebuildRequest, RunRequest},
    run_log::RunLog,
};

pub(in crate::feed) struct FilesFeed {
    inbox: Arc<Inbox>,
    landed: CursorFeed,
    /// What the run has taken in, unless no file with rows has come yet.
    stored: Option<StoredInbox>,
    /// What it could not reach.
    troubles: Vec<ConnectorError>,
}

impl FilesFeed {
    pub fn open(cx: &Context, at: &PipelineShard) -> Result<Self> {
        let inbox = Arc::new(Inbox::open(cx, &at.pipeline, &at.definition)?);
        Ok(Self { inbox, landed: CursorFeed::in_order(cx, at), stored: None, troubles: Vec::new() })
    }

    /// What fails here is left to the next run.
    async fn file_after_rebuild(&self, request: &RebuildRequest, log: &RunLog) -> Result<()> {
        let inbox = &self.inbox;
        let store = &self.inbox.cx.store;
        let stored = store.inboxes().open(&inbox.name).await?;
        if stored.columns.is_none() {
            return Ok(());
        }
        if request.is_whole_reset() {
            inbox.close(&stored, true).await?;
            if request.allow_loss {
                store.inboxes().note_dropped(stored.id).await?;
            }
        } else if request.purpose == Purpose::Reset {
            store.inboxes().note_news(stored.id).await?;
        }
        let troubles = inbox.file_away(&stored, log).await?;
        store.inboxes().trim_landing(&stored).await?;
        inbox.account_for(troubles, log)
    }
}

#[async_trait]
impl ChangeFeed for FilesFeed {
    /// The landing table, or a stand-in for it while it lacks the columns that the definition asks for.
    async fn describe(&self) -> Result<Source> {
        let inbox = &self.inbox;
        let stored = inbox.stored().await?;
        let columns = match stored.as_ref().and_then(|stored| stored.columns.as_ref()) {
            Some(kept) => inbox.with_declared(kept),
            None => inbox.foresee_columns().await?.unwrap_or_else(|| inbox.with_declared(&[])),
        };
        inbox.source(stored.as_ref(), &columns).await
    }

    /// Looks every `poll`, and in between gives what it last found. It also cleans `done/`.
    async fn pending(&self, _: &RunRequest) -> Result<Pending> {
        let inbox = &self.inbox;
        let last = inbox.remember(|memory| {
            let (pending, next, definition) = memory.polled.as_ref()?;
            (Instant::now() < *next && *definition == inbox.definition).then_some(*pending)
        });
        if let Some(pending) = last {
            return Ok(pending);
        }
        let (pending, pause) = inbox.poll().await?;
        inbox.remember(|memory| memory.polled = Some((pending, Instant::now() + pause, inbox.definition.clone())));
        Ok(pending)
    }

    fn exclusion(&self) -> Exclusion {
        // A load closes for all tenants at once.
        Exclusion::Pipeline
    }

    async fn begin(&mut self, request: &RunRequest, log: &RunLog) -> Result<Option<Start>> {
        let inbox = self.inbox.clone();
        let store = &inbox.cx.store;
        inbox.remember(|memory| memory.polled = None);
        let stored;
        (stored, self.troubles) = inbox.take_in(log).await?;
        if stored.columns.is_none() {
            return Ok(None);
        }
        if inbox.has_new_reader(&stored).await? {
            inbox.reload(&stored, &store.inboxes().loaded_files(stored.id, false).await?, true, log).await?;
            if store.history().removals(&inbox.name).await?.is_set() {
                log.warn("a new output lacks the rows of the files that have left `done/`".to_owned());
            }
        }
        // Files that have only just landed cannot be in a table that is adopted.
        let adoptable = store.inboxes().closed_through(stored.id).await?.map(Position);
        self.stored = Some(stored);
        let request = RunRequest { tasks: None, ..request.clone() };
        let start = self.landed.begin_with(self.describe().await?, &request, log).await?;
        Ok(start.map(|start| Start { adoptable, ..start }))
    }

    async fn next(&mut self, live: &RunContext) -> Result<Option<Update>> {
        let update = self.landed.next(live).await?;
        Ok(update.map(|it| Update { outputs: RunContext { tenants: None, ..it.outputs }, ..it }))
    }

    async fn end(&mut self, result: Result<()>, request: &RunRequest, log: &RunLog) -> Result<()> {
        let inbox = &self.inbox;
        let mut troubles = std::mem::take(&mut self.troubles);
        let Some(stored) = &self.stored else { return result.and_then(|()| inbox.account_for(troubles, log)) };
        if let Err(error) = result {
            if error.retry_policy() == RetryPolicy::Isolate || matches!(error, Error::Tenants(_)) {
                inbox.name_open_files(stored, log).await?;
            }
            return Err(error);
        }
        if inbox.cx.definition_of(&inbox.name).await? != inbox.definition {
            return Err(Error::Superseded);
        }
        if request.tenant.is_none() {
            inbox.close(stored, false).await?;
            troubles.extend(inbox.file_away(stored, log).await?);
            troubles.extend(inbox.tidy(stored, true).await?);
        }
        inbox.account_for(troubles, log)
    }

    /// Puts every row back in the table. The rebuild's lock keeps them there.
    async fn before_rebuild(&self, request: &RebuildRequest, log: &RunLog) -> Result<()> {
        let inbox = &self.inbox;
        let store = &self.inbox.cx.store;
        let mut locks = store.locks().await?;
        locks.run(std::slice::from_ref(&inbox.name)).await?;
        let stored = inbox.shaped().await?;
        let may_lose = request.allow_loss && request.purpose == Purpose::Reset;
        // Under the lock, since a run would move these files.
        inbox.reload(&stored, &store.inboxes().loaded_files(stored.id, true).await?, may_lose, log).await?;
        let (stored, mut troubles) =
            if request.is_whole_reset() { inbox.take_in(log).await? } else { (stored, Vec::new()) };
        troubles.extend(inbox.file_away(&stored, log).await?);
        let closed = store.inboxes().loaded_files(stored.id, false).await?;
        locks.release().await?;
        inbox.account_for(troubles, log)?;
        if stored.columns.is_none() && !inbox.target_columns().await?.is_empty() {
            return Err(Error::Refused(format!(
                "pipeline `{}` has had no file with rows, so there is nothing to rebuild its tables from",
                inbox.name
            )));
        }
        inbox.reload(&stored, &closed, may_lose, log).await
    }

    async fn fill(&self, live: &RunContext, shadow: &RunContext, request: &RebuildRequest) -> Result<()> {
        self.landed.fill(live, shadow, request).await
    }

    async fn after_rebuild(&self, request: &RebuildRequest, log: &RunLog) {
        if let Err(error) = self.file_after_rebuild(request, log).await {
            log.warn(format!("the files are left for the next run to put away: {error}"));
        }
    }

    async fn check(&self, plan: &Plan, options: CheckOptions, findings: &mut Findings) -> Result<()> {
        self.landed.check(plan, options, findings).await
    }

    async fn amend_findings(&self, found: Result<Findings>) -> Result<Findings> {
        self.inbox.amend_findings(found).await
    }
}

/// Whether a pipeline has nothing to run for, because those that it comes `after`, among the ones that are run
/// `together` with it, read files and have closed no interval for it.
pub(crate) async fn awaits_files(cx: &Context, pipeline: &StoredPipeline, together: &[StoredPipeline]) -> Result<bool> {
    let after = &pipeline.definition.after;
    let mut news = Vec::new();
    for other in together {
        if other.definition.source.files.is_some() && after.contains(&other.name) {
            news.push(cx.store.inboxes().get(&other.name).await?.and_then(|stored| stored.news_at));
        }
    }
    if news.is_empty() {
        return Ok(false);
    }
    let caught_up_at = cx.store.tasks().caught_up_at(&pipeline.name).await?;
    let waits = news.contains(&None) || news.len() == after.len() && news.iter().all(|at| *at < caught_up_at);
    if waits {
        tracing::info!(pipeline = pipeline.name, "not run, because no new files are complete");
    }
    Ok(waits)
}

//! Outputs that write files or messages. No transaction spans those and a checkpoint, so:
//!
//! ```text
//! begin   stage files, unseen     record them, or the messages themselves     commit
//!                                 begin   publish, or send     record that    commit
//! ```
//!
//! What is recorded is delivered by the same run or else by the next. What is staged and not recorded is swept.
//! A rebuild's files and messages are recorded under its generation, and so are held back until it is promoted.

mod check;
mod claim;
pub(crate) mod files;
pub(crate) mod messages;

use std::{collections::HashSet, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use millrace_connectors::{
    ConnectorError,
    folder::{self, ExportFolder},
    kafka::{Login, Producer},
};
use millrace_model::{
    Place,
    definition::{FilesOutput, KafkaDestination, KafkaLogin},
};
use millrace_postgres::{Session, store::StoredOutput};

use crate::{
    Engine, Error, Journal, Result,
    claim::Sink,
    fault,
    pass::Pass,
    plan::{ExportPlan, FileLayout, Form, MessageLayout, Plan},
};

/// How many files are moved at once.
pub(crate) const PARALLEL_FILES: usize = 8;
/// How much one transaction delivers, and so the most that is done again after a crash.
const FILES_PER_TURN: u32 = 256;
const PARCELS_PER_TURN: u32 = 8;

/// A folder or a topic, ready for use. Nothing is connected until then.
pub(crate) struct Export {
    pub plan: ExportPlan,
    /// `project/pipeline/output`.
    pub owner: String,
    pub outlet: Outlet,
}

pub(crate) enum Outlet {
    Folder(Arc<FileLayout>, ExportFolder),
    Topic(Arc<MessageLayout>, Producer),
}

impl Export {
    pub fn failed(&self, error: ConnectorError) -> Error {
        error.of(&self.plan.label).into()
    }
}

impl Engine {
    /// A client for a topic, which connects when it is first used.
    pub fn producer(&self, definition: &KafkaDestination, place: &Place) -> Result<Producer> {
        let login = |login: &KafkaLogin| {
            let (user, password) = (place.at("sasl").at("user"), place.at("sasl").at("password"));
            let (user, password) = (self.expand(&login.user, &user)?, self.expand(&login.password, &password)?);
            Ok::<_, Error>(Login { mechanism: login.mechanism, user, password })
        };
        let (brokers, login) =
            (self.expand(&definition.brokers, &place.at("brokers"))?, definition.sasl.as_ref().map(login).transpose()?);
        Producer::new(&brokers, &definition.topic, definition.tls, login).ok_or_else(|| {
            let problem = place.at("brokers").problem("these are not the addresses of brokers");
            Error::Definition(vec![problem.help("write them as `kafka-1:9092,kafka-2:9092`")])
        })
    }

    /// The output must have a folder or a topic.
    pub(crate) fn open_export(&self, plan: &Plan, output: usize) -> Result<Export> {
        let (export, place) = (plan.storage(output).export.clone().expect("an export"), plan.place(output));
        let outlet = match &export.form {
            Form::Files(layout) => {
                let place = place.at("files").at("folder");
                let folder = ExportFolder::open(&self.folder_location(&layout.definition, &place)?);
                let folder = folder.map_err(|error| Error::Definition(vec![place.problem(error.to_string())]))?;
                Outlet::Folder(layout.clone(), folder)
            }
            Form::Messages(layout) => {
                Outlet::Topic(layout.clone(), self.producer(&layout.definition.destination(), &place.at("kafka"))?)
            }
        };
        let owner = format!("{}/{}/{}", self.store().project(), plan.name, plan.outputs[output].name);
        Ok(Export { plan: export, owner, outlet })
    }

    /// A URL, or an absolute path.
    fn folder_location(&self, files: &FilesOutput, place: &Place) -> Result<String> {
        match self.expand(&files.folder, place)?.trim() {
            "" => Err(Error::Definition(vec![place.problem("`folder` is empty")])),
            url if url.contains("://") => Ok(url.to_owned()),
            path => Ok(self.dir().join(path).to_string_lossy().into_owned()),
        }
    }

    /// Whether an export of a pipeline has committed something that is yet to be delivered.
    pub(crate) async fn has_undelivered(&self, pipeline: &str, claims: &[StoredOutput]) -> Result<bool> {
        let own = claims.iter().filter(|claim| claim.pipeline == pipeline && claim.is_export).map(|claim| claim.id);
        let own = own.collect_vec();
        Ok(!own.is_empty() && self.store().has_undelivered(&own).await?)
    }

    /// Hands over all that a sink has committed, whoever committed it. A table has nothing to hand over.
    pub(crate) async fn deliver(&self, sink: &Sink, journal: Option<&Journal>) -> Result<()> {
        let Some(export) = sink.export() else { return Ok(()) };
        let store = self.store();
        loop {
            let mut tx = store.begin().await?;
            store.take_delivery_turn(&mut tx, sink.id).await?;
            let any = match &export.outlet {
                Outlet::Folder(_, folder) => self.publish(&mut tx, (sink.id, export), folder, journal).await?,
                Outlet::Topic(layout, producer) => {
                    let parcels = store.take_parcels(&mut tx, sink.id, PARCELS_PER_TURN).await?;
                    let records = parcels.into_iter().flat_map(|due| messages::records(due, &export.owner));
                    let (records, most) = (records.collect_vec(), layout.definition.max_message_size.0);
                    let any = !records.is_empty();
                    if any {
                        producer.send(records, most).await.map_err(|error| export.failed(error))?;
                    }
                    any
                }
            };
            if !any {
                return Ok(tx.end("commit").await?);
            }
            fault::point("export.delivered").await?;
            tx.end("commit").await?;
        }
    }

    /// Removes or else publishes some files, so that readers never see a row twice. Gives whether there were any.
    async fn publish(
        &self,
        tx: &mut Session,
        (id, export): (i64, &Export),
        folder: &ExportFolder,
        journal: Option<&Journal>,
    ) -> Result<bool> {
        let (store, failed) = (self.store(), |error| export.failed(error));
        let due = store.due_files(tx, id, FILES_PER_TURN).await?;
        let removing = due.retired.iter().map(|path| async move {
            folder.remove(path).await.map_err(failed)?;
            fault::point("export.removed").await
        });
        stream::iter(removing.collect_vec()).buffer_unordered(PARALLEL_FILES).try_collect::<()>().await?;
        for path in due.retired.iter().unique_by(|path| path.rsplit_once('/').map(|(folders, _)| folders)).collect_vec()
        {
            folder.tidy(path).await;
        }

        let publishing = due.staged.iter().map(|path| async move {
            let found = folder.publish(path).await.map_err(failed)?;
            fault::point("export.published").await.map(|()| found)
        });
        let found: Vec<bool> = stream::iter(publishing.collect_vec()).buffered(PARALLEL_FILES).try_collect().await?;
        // Something may have taken it away just after a run that then crashed had published it, so this is no error.
        if let Some(missing) = found.iter().position(|found| !found) {
            let (label, stem) = (&export.plan.label, folder::stem_of(&due.staged[missing]));
            let warning = format!("{label}: the committed file {stem} is neither staged nor published");
            journal.map_or_else(|| tracing::warn!("{warning}"), |journal| journal.warn(warning.clone()));
            store.mark_stale(tx, &[id], &[None], label).await?;
        }
        let moved = if due.retired.is_empty() { &due.staged } else { &due.retired };
        if !moved.is_empty() {
            folder.flush(moved).await.map_err(failed)?;
            store.settle_files(tx, id, &due).await?;
        }
        Ok(!moved.is_empty())
    }

    /// Finishes what earlier runs left: delivers what they committed, and sweeps what they only staged.
    pub(crate) async fn resume_export(&self, sink: &Sink, journal: Option<&Journal>) -> Result<()> {
        self.check_folder(sink).await?;
        self.deliver(sink, journal).await?;
        let Some(export @ Export { outlet: Outlet::Folder(_, folder), .. }) = sink.export() else { return Ok(()) };
        let staged = folder.staged().await.map_err(|error| export.failed(error))?;
        if staged.is_empty() {
            return Ok(());
        }
        let commits = staged.iter().filter_map(|stem| folder::commit_of(stem)).unique().map(str::to_owned);
        let (ended, recorded) = self.store().ended_stagings(sink.id, &commits.collect_vec()).await?;
        let ended: HashSet<&str> = ended.iter().map(String::as_str).collect();
        let recorded: HashSet<&str> = recorded.iter().map(|path| folder::stem_of(path)).collect();
        for stem in &staged {
            if folder::commit_of(stem).is_some_and(|commit| ended.contains(commit)) && !recorded.contains(&**stem) {
                folder.discard(stem).await.map_err(|error| export.failed(error))?;
            }
        }
        Ok(())
    }
}

impl Pass {
    /// Resumes each export. One that cannot be resumed is left out of the pass, so that it holds back no other output
    /// and what waits for it does not grow; the run is to end with the error that this gives.
    pub(crate) async fn resume_exports(&mut self) -> Result<Option<Error>> {
        let mut failure = None;
        for sink in self.sinks.clone().iter().filter(|sink| sink.export().is_some()).collect_vec() {
            self.journal.doing("delivering");
            if let Err(error) = self.engine.resume_export(sink, Some(&self.journal)).await {
                self.sinks.retain(|other| other.id != sink.id);
                failure.iter().for_each(|earlier: &Error| self.journal.warn(earlier.to_string()));
                failure = Some(error);
            }
        }
        match failure {
            Some(error) if self.sinks.is_empty() => Err(error),
            // Each further try would rebuild the other outputs again.
            Some(Error::Outage(message)) if self.plan.refreshes() => Ok(Some(Error::Host(message))),
            failure => Ok(failure),
        }
    }
}

//! Lands the files that are due, and turns away those that cannot or must not be loaded.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use itertools::Itertools;
use millrace_connectors::{
    ConnectorError,
    inbox::{Fetched, digest},
};
use millrace_model::Size;
use millrace_postgres::store::inbox::{FileOutcome, LoadedFile, StoredFile, StoredInbox};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Inbox,
    land::FetchedFile,
    survey::{Arrival, Delivery, Readiness, Survey},
};
use crate::{
    error::{Error, Result},
    fault,
    run_log::RunLog,
    waiting::blocking,
};

/// The longest that a run waits for files to settle. Those that need longer are left to a later run.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What came of fetching a file.
pub(super) enum Download {
    Whole(Arc<Fetched>),
    /// It has changed or gone since it was listed.
    Changed,
    /// The file is at fault, for this reason.
    Refused(String),
    /// The storage is.
    Failed(ConnectorError),
}

/// One run's intake.
struct Intake<'a> {
    inbox: &'a Arc<Inbox>,
    stored: StoredInbox,
    log: &'a RunLog,
    troubles: Vec<ConnectorError>,
}

impl Inbox {
    /// Gives the inbox as it then is, and what could not be reached. The caller holds the run's lock.
    pub(super) async fn take_in(self: &Arc<Self>, log: &RunLog) -> Result<(StoredInbox, Vec<ConnectorError>)> {
        log.doing("looking for files");
        let mut stored = self.shaped().await?;
        let survey = self.settled_survey(&stored, log).await?;
        let mut intake_plan = self.intake_plan(&survey).await?;
        let mut troubles = survey.troubles;
        if stored.columns.is_none() {
            log.doing("learning the files' columns");
            let due = intake_plan.deliveries.iter().flat_map(|delivery| &delivery.files).collect_vec();
            let sample = self.sample(&due).await?;
            match sample.columns {
                Some(columns) => {
                    stored = self.keep_columns(&stored, &columns).await?;
                    let kept = columns.iter().map(|it| format!("{:?} {}", it.field.name, it.field.ty)).join(", ");
                    tracing::info!(pipeline = self.name, "the files' columns are kept as {kept}");
                }
                None => {
                    if due.len() > sample.refused.len() + sample.troubles.len() {
                        log.warn("files with no rows are left until one with rows shows the columns".to_owned());
                    }
                    for (index, cause) in sample.refused {
                        self.reject(&stored, due[index], FileOutcome::Imperror, cause, log).await?;
                    }
                    troubles.extend(sample.troubles);
                    intake_plan.deliveries.clear();
                }
            }
        }

        let mut intake = Intake { inbox: self, stored: stored.clone(), log, troubles };
        for file in &intake_plan.late {
            let start = file.interval.unwrap_or_default().format("%F %T UTC");
            self.reject(&stored, file, FileOutcome::Skipped, format!("its interval, {start}, is closed"), log).await?;
        }
        intake.land_all(&intake_plan.deliveries).await?;
        let mut troubles = intake.troubles;
        // What is turned away need not wait for the outputs.
        troubles.extend(self.file_away(&stored, log).await?);
        Ok((self.cx.store.inboxes().open(&self.name).await?, troubles))
    }

    /// A file that was put there just before the run is the run's to load, so it waits once for such files.
    async fn settled_survey(&self, stored: &StoredInbox, log: &RunLog) -> Result<Survey> {
        let mut survey = self.survey(stored).await?;
        let settling = survey.arrivals.iter().filter_map(|file| match file.readiness {
            Readiness::Settling(left) if left <= LONGEST_WAIT => Some(left),
            _ => None,
        });
        if let Some(longest) = settling.max() {
            log.doing("waiting for files to settle");
            // The clock of file times is coarser than that of timers.
            tokio::time::sleep(longest + Duration::from_millis(20)).await;
            survey = self.survey(stored).await?;
        }
        for (_, folder) in self.folders.iter().filter(|(_, folder)| folder.is_missing()) {
            log.warn(format!("there is no folder `{}`", folder.label));
        }
        for file in &survey.arrivals {
            let why = match file.readiness {
                Readiness::Ready => continue,
                Readiness::Unmarked => "its marker is not there".to_owned(),
                Readiness::Settling(_) => format!("it has not been still for {}", self.settings.settle),
                Readiness::Unended(left) => format!(
                    "its last line has no line break, so it may be unfinished; if it stays as it is, it is read in {} s",
                    left.as_secs() + 1
                ),
            };
            log.warn(format!("{} is left for a later run: {why}", self.show(file)));
        }
        Ok(survey)
    }

    pub(super) async fn download(&self, file: &Arrival) -> Download {
        let limit = self.limits().max_file_bytes;
        if file.entry.bytes > limit {
            return Download::Refused(format!("the file is larger than the limit of {}", Size(limit as usize)));
        }
        match self.folders[file.folder].1.fetch(&file.entry, &self.cx.spill_dir).await {
            Ok(Some(fetched)) => Download::Whole(Arc::new(fetched)),
            Ok(None) => Download::Changed,
            Err(error) => Download::Failed(error),
        }
    }

    async fn reject(
        &self,
        stored: &StoredInbox,
        file: &Arrival,
        outcome: FileOutcome,
        why: String,
        log: &RunLog,
    ) -> Result<()> {
        let record = StoredFile { outcome, note: Some(why.clone()), ..file.record() };
        self.cx.store.inboxes().reject(stored.id, &record).await?;
        log.warn(format!("{} goes to `{outcome}/`: {why}", self.show(file)));
        fault::point("inbox.turned_away").await
    }
}

impl Intake<'_> {
    /// With `overlap`, up to `downloads` files are on their way while earlier ones land. Without, the two alternate.
    async fn land_all(&mut self, mut deliveries: &[Delivery]) -> Result<()> {
        let inbox = self.inbox;
        let settings = &self.inbox.settings;
        while !deliveries.is_empty() {
            let mut files = 0;
            let fills_a_round = |delivery: &Delivery| {
                files += delivery.files.len();
                !settings.overlap && files >= settings.downloads
            };
            let round;
            (round, deliveries) = deliveries
                .split_at(deliveries.iter().position(fills_a_round).map_or(deliveries.len(), |last| last + 1));

            let files = round.iter().flat_map(|delivery| delivery.files.clone()).collect_vec();
            let owner = inbox.clone();
            let start = move |file: Arrival| {
                let inbox = owner.clone();
                AbortOnDropHandle::new(tokio::spawn(async move { inbox.download(&file).await }))
            };
            let mut downloads = stream::iter(files).map(start).buffered(settings.downloads).boxed();
            self.log.doing("fetching files");
            if !settings.overlap {
                downloads = stream::iter(downloads.collect::<Vec<_>>().await).boxed();
            }
            for delivery in round {
                self.log.doing("fetching files");
                let mut fetched = Vec::new();
                while fetched.len() < delivery.files.len() {
                    let next = downloads.next().await.expect("one download a file");
                    fetched.push(next.map_err(|panic| Error::Host(panic.to_string()))?);
                }
                fault::point("inbox.fetched").await?;
                self.land(delivery, fetched).await?;
            }
        }
        Ok(())
    }

    /// A file that is turned away was not delivered, so its interval goes on waiting unless it is overdue.
    async fn land(&mut self, delivery: &Delivery, downloads: Vec<Download>) -> Result<()> {
        let inbox = self.inbox;
        let mut whole = Vec::new();
        let mut held_back = false;
        for (file, download) in delivery.files.iter().zip(downloads) {
            match download {
                Download::Whole(fetched) => match self.objection(file, &fetched).await? {
                    Some((outcome, why)) => {
                        held_back |= outcome == FileOutcome::Imperror;
                        inbox.reject(&self.stored, file, outcome, why, self.log).await?
                    }
                    None => whole.push((file.clone(), fetched)),
                },
                Download::Refused(why) => {
                    held_back = true;
                    inbox.reject(&self.stored, file, FileOutcome::Imperror, why, self.log).await?
                }
                Download::Changed => {
                    held_back = true;
                    self.log.warn(format!("{} is left for a later run: it changed as it was read", inbox.show(file)));
                }
                Download::Failed(trouble) => {
                    held_back = true;
                    self.troubles.push(trouble);
                }
            }
        }
        loop {
            let files = whole.iter().map(|(file, _)| file.clone()).collect_vec();
            if files.is_empty() || !delivery.overdue && (held_back || !inbox.is_complete(&files)) {
                // The status table is to show who is missing now.
                if let Some(interval) = inbox.attendance(&files) {
                    inbox.cx.store.inboxes().open_intervals(&inbox.name, &[interval], false).await?;
                }
                return Ok(());
            }
            let Some((index, why)) = self.try_to_land(&whole, &files).await? else { return Ok(()) };
            inbox.reject(&self.stored, &whole.remove(index).0, FileOutcome::Imperror, why, self.log).await?;
            held_back = true;
        }
    }

    /// Lands all of the files, or else gives the first that is at fault.
    async fn try_to_land(
        &mut self,
        whole: &[(Arrival, Arc<Fetched>)],
        files: &[Arrival],
    ) -> Result<Option<(usize, String)>> {
        self.log.doing("landing files");
        let inbox = self.inbox;
        let mut landing = inbox.cx.store.inboxes().begin_load(&self.stored).await?;
        let mut columns = self.stored.columns.clone().unwrap_or_default();
        let mut after = landing.after;
        let mut records = Vec::new();
        for (index, (file, fetched)) in whole.iter().enumerate() {
            let record = StoredFile { digest: Some(fetched.digest.clone()), after, ..file.record() };
            let fetched_file = FetchedFile { file: record.clone(), interval: file.interval, fetched: fetched.clone() };
            match inbox.copy(&mut landing, &mut columns, fetched_file, self.log).await? {
                Ok(rows) => {
                    after += rows;
                    records.push(StoredFile { rows, ..record });
                }
                Err(why) => return Ok(Some((index, why))),
            }
        }
        let duplicates = if inbox.settings.distinct { landing.drop_duplicates(after).await? } else { 0 };
        let interval = inbox.attendance(files);
        if self.stored.columns.as_ref() != Some(&columns) {
            landing.note_columns(&columns).await?;
        }
        fault::point("inbox.before_commit").await?;
        landing.commit(&records, interval.as_ref(), duplicates).await?;
        self.stored.columns = Some(columns);
        if let Some(interval) = interval.filter(|interval| !interval.missing.is_empty()) {
            let start = interval.starts_at.format("%F %T UTC");
            let missing = interval.missing.join("`, `");
            self.log.warn(format!("interval {start} has timed out, and is loaded without `{missing}`"));
        }
        fault::point("inbox.landed").await.map(|()| None)
    }

    /// Why loading a file would count rows twice, if it would.
    async fn objection(&self, file: &Arrival, fetched: &Arc<Fetched>) -> Result<Option<(FileOutcome, String)>> {
        let earlier = self.inbox.cx.store.inboxes().loaded_as(self.stored.id, &file.record(), &fetched.digest).await?;
        let Some(LoadedFile { file: earlier, is_open, .. }) = earlier else { return Ok(None) };
        if earlier.digest.as_ref() == Some(&fetched.digest) {
            return Ok(Some((FileOutcome::Skipped, "it has been loaded already".to_owned())));
        }
        if is_open {
            let why = format!(
                "the rows of an earlier file of that name wait for the outputs; if this one mends it, put it back and run \
                 `millrace run {} --reset --allow-loss`, and otherwise deliver it under another name",
                self.inbox.name
            );
            return Ok((!earlier.gone).then_some((FileOutcome::Imperror, why)));
        }
        if earlier.rows == 0 {
            return Ok(None);
        }
        if !self.inbox.settings.reuse_names {
            let why = format!(
                "another file of that name has been loaded; if this one corrects it, remove {}, run `millrace run {} \
                 --reset --allow-loss` and deliver it again; if it has only new rows, rename it or set `reuse_names = true`",
                self.inbox.show_done(&earlier),
                self.inbox.name
            );
            return Ok(Some((FileOutcome::Imperror, why)));
        }
        if earlier.bytes as u64 >= file.entry.bytes {
            return Ok(None);
        }
        let fetched = fetched.clone();
        let bytes = earlier.bytes as u64;
        let start =
            blocking(move || digest(&fetched.file, bytes)).await.map_err(|error| Error::Host(error.to_string()))?;
        let why = format!(
            "it has grown since its first {} row(s) were loaded; deliver only the new rows, in a file of their own",
            earlier.rows
        );
        Ok((Some(start) == earlier.digest).then_some((FileOutcome::Imperror, why)))
    }
}

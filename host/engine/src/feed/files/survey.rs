//! Which files are there, which are whole, and which are due to be loaded together.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
    time::{Duration, Instant},
};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use futures::future::join_all;
use itertools::Itertools;
use millrace_connectors::{
    ConnectorError,
    files::FileFormat,
    inbox::{Entry, InboxFolder, Kind},
};
use millrace_postgres::store::inbox::{OpenInterval, StoredFile, StoredInbox};

use super::Inbox;
use crate::error::{Error, Result};

/// How many times `settle` a text file must rest if its last line has no end, as when its writer has only paused.
const UNENDED_FACTOR: u32 = 12;
/// How far a server's clock may be behind this machine's.
const CLOCK_ERROR: Duration = Duration::from_secs(15 * 60);
/// How many of the latest files in `imperror/` can keep their intervals waiting.
const REFUSALS: i64 = 1000;

/// A file in an inbox.
#[derive(Clone)]
pub(super) struct Arrival {
    /// Its index in [`Inbox::folders`].
    pub folder: usize,
    pub collector: String,
    pub interval: Option<DateTime<Utc>>,
    pub entry: Entry,
    pub readiness: Readiness,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readiness {
    Ready,
    /// It must stay as it is for so much longer.
    Settling(Duration),
    /// The same, because its last line has no end.
    Unended(Duration),
    Unmarked,
}

#[derive(Default)]
pub(super) struct Survey {
    /// In the order in which they would load.
    pub arrivals: Vec<Arrival>,
    /// The files that the pattern does not match.
    pub strays: Vec<String>,
    /// Why folders could not be listed.
    pub troubles: Vec<ConnectorError>,
    /// Whether the ledger has files that are yet to be moved.
    pub has_unmoved: bool,
    /// The intervals of the files that were turned away, and have not come again.
    unmended: HashSet<DateTime<Utc>>,
}

/// Files that load together.
pub(super) struct Delivery {
    pub files: Vec<Arrival>,
    /// Whether it goes ahead whoever is missing.
    pub overdue: bool,
}

#[derive(Default)]
pub(super) struct IntakePlan {
    pub deliveries: Vec<Delivery>,
    /// Those whose interval takes no more files.
    pub late: Vec<Arrival>,
    /// When a file will have settled, or an interval timed out.
    pub changes_in: Option<Duration>,
}

impl Arrival {
    pub fn record(&self) -> StoredFile {
        let Entry { name, bytes, stamp, .. } = self.entry.clone();
        StoredFile { collector: self.collector.clone(), name, bytes: bytes as i64, stamp, ..StoredFile::default() }
    }
}

impl Inbox {
    /// The files that the ledger does not have yet. Fails if no folder can be listed.
    pub(super) async fn survey(&self, stored: &StoredInbox) -> Result<Survey> {
        // Asked first: a file that is moved in between is then either known here or not listed.
        let unmoved = self.cx.store.inboxes().unmoved_files(stored.id).await?;
        let known: HashSet<_> = unmoved.iter().map(|it| (&it.file.collector, &it.file.name, &it.file.stamp)).collect();
        let mut survey = self.list().await;
        if survey.troubles.len() == self.folders.len() {
            return Err(Error::of_connectors(&survey.troubles));
        }
        survey.arrivals.retain(|file| !known.contains(&(&file.collector, &file.entry.name, &file.entry.stamp)));
        if self.pattern.has_interval() && !survey.arrivals.is_empty() {
            let there: HashSet<_> = survey.arrivals.iter().map(|file| (&file.collector, &file.entry.name)).collect();
            let refused = self.cx.store.inboxes().refused_files(stored.id, REFUSALS).await?;
            let absent = refused.iter().filter(|file| !there.contains(&(&file.collector, &file.name)));
            survey.unmended =
                absent.filter_map(|file| Some(self.instant(self.pattern.matches(&file.name)?.interval?))).collect();
        }
        Ok(Survey { has_unmoved: !unmoved.is_empty(), ..survey })
    }

    pub(super) async fn list(&self) -> Survey {
        let listings = join_all(self.folders.iter().map(|(_, folder)| folder.list()).collect_vec()).await;
        let before = self.remember(|memory| memory.seen.clone());
        let mut seen = HashMap::new();
        let mut survey = Survey::default();
        for (index, listing) in listings.into_iter().enumerate() {
            let (owner, folder) = &self.folders[index];
            let entries = listing.map_err(|error| survey.troubles.push(error)).unwrap_or_default();
            let names: HashSet<&str> = entries.iter().map(|entry| entry.name.as_str()).collect();
            let marker = self.settings.marker.as_deref();
            for entry in &entries {
                if marker.is_some_and(|marker| entry.name.ends_with(marker)) {
                    continue;
                }
                let Some(matched) = self.pattern.matches(&entry.name) else {
                    survey.strays.push(folder.name(&entry.name));
                    continue;
                };
                if owner.as_ref().zip(matched.collector.as_ref()).is_some_and(|(owner, named)| owner != named) {
                    continue;
                }
                let key = (index, entry.name.clone(), entry.stamp.clone());
                let since = before.get(&key).copied().unwrap_or_else(Instant::now);
                seen.insert(key, since);
                let readiness = match marker {
                    Some(marker) if names.contains(format!("{}{marker}", entry.name).as_str()) => Readiness::Ready,
                    Some(_) => Readiness::Unmarked,
                    None => self.readiness(folder, entry, since.elapsed()).await,
                };
                survey.arrivals.push(Arrival {
                    folder: index,
                    collector: owner.clone().or(matched.collector).unwrap_or_default(),
                    interval: matched.interval.map(|start| self.instant(start)),
                    entry: entry.clone(),
                    readiness,
                });
            }
        }
        self.remember(|memory| memory.seen = seen);
        // An interval's files go by name, so that which of two equal rows stays does not depend on who was first.
        let arrived = |file: &Arrival| file.entry.modified.filter(|_| file.interval.is_none());
        survey.arrivals.sort_by_cached_key(|file| (file.interval, arrived(file), file.folder, file.entry.name.clone()));
        survey
    }

    /// `watched` is how long this process has seen the file as it is.
    async fn readiness(&self, folder: &InboxFolder, entry: &Entry, watched: Duration) -> Readiness {
        let age = watched.max(entry.modified.and_then(|modified| modified.elapsed().ok()).unwrap_or_default());
        let still = match folder.kind {
            Kind::Bucket => return Readiness::Ready,
            Kind::Local => age,
            Kind::Server => watched.max(age.saturating_sub(CLOCK_ERROR)),
        };
        let settle = self.settings.settle.0;
        let longer = self.settings.settle.0 * UNENDED_FACTOR;
        let is_text = self.format_of(&entry.name).is_ok_and(|format| format != FileFormat::Parquet)
            && Path::new(&entry.name).extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("gz"));
        if age < longer && is_text && !folder.ends_a_line(entry).await {
            Readiness::Unended(longer - age)
        } else if still < settle {
            Readiness::Settling(settle - still)
        } else {
            Readiness::Ready
        }
    }

    /// An hour that the clocks repeat is the earlier, and one that they skip is read as if they had not.
    fn instant(&self, start: NaiveDateTime) -> DateTime<Utc> {
        let zone = self.definition.source.zone.unwrap_or_default().0;
        let day = TimeDelta::days(1);
        let shown = |time: NaiveDateTime| time.and_local_timezone(zone).earliest().map(|time| time.to_utc());
        let as_the_day_before = || shown(start.checked_sub_signed(day)?)?.checked_add_signed(day);
        shown(start).or_else(as_the_day_before).unwrap_or(start.and_utc())
    }

    /// Also opens the intervals that have their first file, which starts their timeouts.
    pub(super) async fn intake_plan(&self, survey: &Survey) -> Result<IntakePlan> {
        let mut intake_plan = IntakePlan::default();
        let mut groups: BTreeMap<DateTime<Utc>, (Vec<Arrival>, bool)> = BTreeMap::new();
        for file in &survey.arrivals {
            if let Readiness::Settling(left) | Readiness::Unended(left) = file.readiness {
                intake_plan.expect(left);
            }
            match (file.interval, file.readiness == Readiness::Ready) {
                (Some(start), true) => groups.entry(start).or_default().0.push(file.clone()),
                (Some(start), false) => groups.entry(start).or_default().1 = true,
                (None, true) => intake_plan.deliveries.push(Delivery { files: vec![file.clone()], overdue: true }),
                (None, false) => {}
            }
        }
        if !self.pattern.has_interval() {
            return Ok(intake_plan);
        }
        groups.retain(|_, (files, _)| !files.is_empty());
        let found = groups.values().filter_map(|(files, _)| self.attendance(files)).collect_vec();
        let open = self.cx.store.inboxes().open_intervals(&self.name, &found, survey.troubles.is_empty()).await?;
        let open: HashMap<_, _> = open.into_iter().collect();
        for (start, (files, has_unready)) in groups {
            let Some(&seconds) = open.get(&start) else {
                intake_plan.late.extend(files);
                continue;
            };
            let left = self.settings.timeout.0.saturating_sub(Duration::try_from_secs_f64(seconds).unwrap_or_default());
            if left.is_zero() || !has_unready && !survey.unmended.contains(&start) && self.is_complete(&files) {
                intake_plan.deliveries.push(Delivery { files, overdue: left.is_zero() });
            } else {
                intake_plan.expect(left);
            }
        }
        Ok(intake_plan)
    }

    /// Who has delivered and who has not, if the files are an interval's.
    pub(super) fn attendance(&self, files: &[Arrival]) -> Option<OpenInterval> {
        let named = files.iter().map(|file| file.collector.clone()).filter(|collector| !collector.is_empty());
        let delivered = named.sorted().dedup().collect_vec();
        let missing = self.settings.collector_names().into_iter().filter(|name| !delivered.contains(name)).collect();
        Some(OpenInterval { starts_at: files.first()?.interval?, delivered, missing })
    }

    /// Collectors that are not listed may always be more, so their intervals wait for the timeout.
    pub(super) fn is_complete(&self, files: &[Arrival]) -> bool {
        let are_known = self.settings.collectors.is_some() || !self.pattern.has_collector();
        are_known && self.attendance(files).is_some_and(|interval| interval.missing.is_empty())
    }

    /// Names a file for people.
    pub(super) fn show(&self, file: &Arrival) -> String {
        self.folders[file.folder].1.name(&file.entry.name)
    }
}

impl IntakePlan {
    fn expect(&mut self, change: Duration) {
        self.changes_in = Some(self.changes_in.map_or(change, |sooner| sooner.min(change)));
    }
}

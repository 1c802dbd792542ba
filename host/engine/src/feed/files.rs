//! Files as a source: an intake in front of the cursor feed. `docs/collectors.md` has the rules.
//!
//! ```text
//! list --> fetch --> land ==> the pipeline reads the table ==> close ==> move to done/ --> trim, clean
//!                    rows, ledger and interval                 loads and
//!                    in one transaction                        intervals
//! ```
//!
//! Each `==>` follows a commit, and whatever comes after it is safe to repeat. To the rest of the engine the landing
//! table is a source in mode `append`, whose old rows come back from `done/` when something needs them.

mod columns;
mod filing;
mod intake;
mod land;
mod reload;
mod report;
mod stages;
mod survey;

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use millrace_connectors::{
    ConnectorError,
    inbox::{InboxFolder, Pattern, split},
};
use millrace_model::{
    Place, Template,
    definition::{self, Collectors, Pipeline},
    url::folder_name,
};
use millrace_postgres::{
    source::{Guarantee, Source},
    store::inbox::{FileColumn, POSITION, StoredInbox, landing_stand_in},
};
pub use report::InboxStatus;
pub(crate) use report::inbox_status;
pub(super) use stages::FilesFeed;
pub(crate) use stages::awaits_files;

use super::protocol::Pending;
use crate::{
    context::Context,
    error::{Error, Result},
    fault,
    fingerprint::fingerprint,
    run_log::RunLog,
};

/// A pipeline's source of files, for one piece of work. Its connections to servers end with it.
struct Inbox {
    cx: Context,
    name: String,
    definition: Pipeline,
    settings: definition::Inbox,
    pattern: Pattern,
    /// Each with the collector whose own it is.
    folders: Vec<(Option<String>, InboxFolder)>,
}

/// What this process remembers of each pipeline's files. Forgetting it only costs time.
#[derive(Default)]
struct Memories(Mutex<HashMap<String, Memory>>);

#[derive(Default)]
struct Memory {
    /// Since when each file, by its folder, name and stamp, has been seen as it is.
    seen: HashMap<(usize, String, String), Instant>,
    /// What the last poll found, when the next is due, and the definition that it went by.
    polled: Option<(Pending, Instant, Pipeline)>,
    /// What the last poll could not reach.
    troubles: Vec<ConnectorError>,
    /// The columns of a sample of files, by its fingerprint.
    sampled: Option<(String, Vec<FileColumn>)>,
}

impl Inbox {
    /// Checks the paths, and connects to nothing yet.
    fn open(cx: &Context, name: &str, definition: &Pipeline) -> Result<Self> {
        let settings = definition.source.files.as_ref().expect("only for sources of files").inbox();
        let place = Self::place(name);
        let wrong = |place: &Place, message: String| Error::Definition(vec![place.problem(message)]);
        let path = cx.databases.expand(&settings.path, &place)?;
        let (shared, pattern) = split(&path);
        let pattern = Pattern::new(pattern, &settings.collector_names()).map_err(|why| wrong(&place, why))?;
        let open = |location: &str, place: &Place| match location.split('?').next().unwrap_or_default() {
            folder if ["*", "{collector}", "{interval"].iter().any(|part| folder.contains(part)) => Err(wrong(
                place,
                "only a file's name can be a pattern; give each collector its folder in `collectors`".to_owned(),
            )),
            _ => InboxFolder::open(location, &cx.dir).map_err(|error| wrong(place, error.to_string())),
        };
        let own = |(collector, location): (&String, &Template)| {
            let place = place.at("collectors").at(collector);
            Ok((Some(collector.clone()), open(&cx.databases.expand(location, &place)?, &place)?))
        };
        let folders = match &settings.collectors {
            Some(Collectors::Folders(_)) if !shared.is_empty() => {
                return Err(wrong(&place, "each collector has its own folder, so `path` is only a pattern".to_owned()));
            }
            Some(Collectors::Folders(folders)) => folders.iter().map(own).collect::<Result<_>>()?,
            Some(Collectors::Names(_)) if !pattern.has_collector() => {
                return Err(wrong(&place, "the collectors share a folder, so `path` needs `{collector}`".to_owned()));
            }
            _ => vec![(None, open(&shared, &place)?)],
        };
        let distinct = |(_, folder): &(Option<String>, InboxFolder)| folder.label.trim_end_matches('/').to_owned();
        let twice = itertools::Itertools::duplicates(folders.iter().map(distinct)).next();
        if let Some(label) = twice.filter(|_| !pattern.has_collector()) {
            return Err(wrong(&place, format!("two collectors share `{label}`, so `path` needs `{{collector}}`")));
        }
        let inbox =
            Self { cx: cx.clone(), name: name.to_owned(), definition: definition.clone(), settings, pattern, folders };
        inbox.check_exports_go_elsewhere().map(|()| inbox)
    }

    /// Asked on each node, since a folder may come from a variable.
    fn check_exports_go_elsewhere(&self) -> Result<()> {
        let exports = self.definition.outputs.iter().filter_map(|(name, it)| Some((name, it.files.as_ref()?)));
        for (output, files) in exports.filter(|(_, files)| files.partition_by.is_empty()) {
            let place = Place::pipeline(&self.name).at("outputs").at(output).at("files").at("folder");
            let written = folder_name(&self.cx.databases.expand(&files.folder, &place)?);
            if self.folders.iter().any(|(_, folder)| folder_name(&folder.label) == written) {
                let problem = place.problem("this is the pipeline's inbox, so its own files would be loaded again");
                return Err(Error::Definition(vec![problem]));
            }
        }
        Ok(())
    }

    fn place(name: &str) -> Place {
        Place::pipeline(name).at("source").at("files")
    }

    /// None before the first run. It changes nothing, and works before the schema is there.
    async fn stored(&self) -> Result<Option<StoredInbox>> {
        let store = &self.cx.store;
        Ok(if store.schema().is_current().await? { store.inboxes().get(&self.name).await? } else { None })
    }

    async fn source(&self, stored: Option<&StoredInbox>, columns: &[FileColumn]) -> Result<Source> {
        let table = stored.filter(|stored| stored.columns.as_deref() == Some(columns)).map(StoredInbox::table);
        let landed = definition::Source {
            query: table.is_none().then(|| landing_stand_in(columns)),
            table,
            cursor: Some(POSITION.to_owned()),
            identity: vec![POSITION.to_owned()],
            ..self.definition.source.clone()
        };
        let place = Place::pipeline(&self.name).at("source");
        let mut problems = Vec::new();
        let database = self.cx.databases.source(None, &place).await?;
        let source = Source::describe(&database, &landed, &place, &mut problems).await?;
        let mut source = source.ok_or(Error::Definition(problems))?;
        // It is part of what the checkpoints are positions in, so it names no folder.
        source.label = "the files".to_owned();
        source.cursor.iter_mut().for_each(|cursor| cursor.guarantee = Guarantee::Sequence);
        Ok(source)
    }

    fn folder_of(&self, collector: &str) -> Option<&InboxFolder> {
        let is_its = |owner: &Option<String>| owner.as_ref().is_none_or(|owner| owner == collector);
        self.folders.iter().find(|(owner, _)| is_its(owner)).map(|(_, folder)| folder)
    }

    fn remember<T>(&self, change: impl FnOnce(&mut Memory) -> T) -> T {
        change(self.cx.cache::<Memories>().0.lock().expect("never poisoned").entry(self.name.clone()).or_default())
    }

    /// Names each output together with what it has written to, so that one which starts anew has a new name.
    async fn readers(&self) -> Result<Vec<String>> {
        let registered = self.cx.store.outputs().list().await?;
        let reader = |(name, output): (&String, &definition::Output)| {
            let stored = registered.iter().find(|stored| stored.pipeline == self.name && stored.name == *name);
            fingerprint(&(name, output.target(), stored.map(|stored| (stored.id, stored.table_exists))))
        };
        Ok(self.definition.outputs.iter().map(reader).collect())
    }

    async fn has_new_reader(&self, stored: &StoredInbox) -> Result<bool> {
        Ok(self.readers().await?.iter().any(|reader| !stored.readers.contains(reader)))
    }

    /// Closes every load. The caller holds the run's lock, and has brought every output up to date under it.
    async fn close(&self, stored: &StoredInbox, reset: bool) -> Result<()> {
        fault::point("inbox.loaded").await?;
        let store = &self.cx.store;
        let source = self.source(Some(stored), stored.columns.as_deref().unwrap_or_default()).await?;
        store.inboxes().close_loads(stored, &source, stored.landed, &self.readers().await?, reset).await?;
        fault::point("inbox.closed").await
    }

    /// What could not be reached fails the run, unless intervals have a timeout for just that.
    fn account_for(&self, troubles: Vec<ConnectorError>, log: &RunLog) -> Result<()> {
        let can_time_out = self.pattern.has_interval() && self.folders.len() > 1;
        if !troubles.is_empty() && !can_time_out {
            return Err(Error::of_connectors(&troubles));
        }
        troubles.into_iter().for_each(|trouble| log.warn(trouble.message));
        Ok(())
    }

    /// What a run would find to do, and how soon that may change.
    async fn poll(&self) -> Result<(Pending, Duration)> {
        let store = &self.cx.store;
        let stored = store.inboxes().open(&self.name).await?;
        let survey = self.survey(&stored).await?;
        let intake_plan = self.intake_plan(&survey).await?;
        let mut troubles = survey.troubles;
        if !troubles.is_empty() && !self.pattern.has_interval() {
            return Err(Error::of_connectors(&troubles));
        }
        troubles.extend(self.tidy(&stored, false).await?);
        let known = self.remember(|memory| std::mem::replace(&mut memory.troubles, troubles.clone()));
        for trouble in troubles.iter().filter(|trouble| !known.contains(trouble)) {
            tracing::warn!(pipeline = self.name, "{trouble}");
        }

        let due = intake_plan.deliveries.iter().flat_map(|delivery| &delivery.files).chain(&intake_plan.late);
        let due: Vec<_> = due.map(|file| (file.folder, &file.entry.name, &file.entry.stamp)).collect();
        let newest = i64::from_str_radix(&fingerprint(&due)[1..], 16).ok().filter(|_| !due.is_empty());
        let has_other_work = survey.has_unmoved
            || stored.columns.is_some()
                && (self.has_new_reader(&stored).await? || store.inboxes().has_rows_to_retry(&self.name).await?);
        Ok((
            Pending { newest, has_other_work },
            intake_plan.changes_in.unwrap_or(Duration::MAX).min(self.settings.poll.0),
        ))
    }
}

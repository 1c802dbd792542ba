//! What `check`, `status` and a failed run say of a source of files.

use itertools::Itertools;
use millrace_model::{Place, definition::Pipeline};
use millrace_postgres::store::inbox::{FileColumn, FileCounts, Interval, LoadedFile, StoredInbox};

use super::Inbox;
use crate::{
    context::Context,
    error::{Error, Result},
    findings::Findings,
    run_log::RunLog,
};

/// How many intervals and files a status lists.
const LISTED: i64 = 10;

#[derive(Clone, Debug, Default)]
pub struct InboxStatus {
    /// How many files went to each folder.
    pub counts: FileCounts,
    /// The first that are not closed, and the latest that is.
    pub intervals: Vec<Interval>,
    /// The latest that went to `imperror/` and have not been loaded since.
    pub refused: Vec<RefusedFile>,
}

#[derive(Clone, Debug)]
pub struct RefusedFile {
    pub collector: String,
    pub name: String,
    pub cause: String,
}

impl InboxStatus {
    /// For people, one line each.
    pub fn remarks(&self) -> Vec<String> {
        let FileCounts { done, imperror, skipped, .. } = self.counts;
        let interval = |interval: &Interval| {
            let start = interval.starts_at.format("%F %T UTC");
            let missing = interval.missing.join("`, `");
            match (interval.state.as_str(), missing.is_empty()) {
                ("open", true) => format!("interval {start} is open"),
                ("open", false) => format!("interval {start} waits for `{missing}`"),
                ("loaded", _) => format!("interval {start} waits for the outputs to commit"),
                (_, true) => format!("interval {start} is the latest that is closed"),
                (_, false) => format!("interval {start} is the latest that is closed, without `{missing}`"),
            }
        };
        let refused = |file: &RefusedFile| format!("`{}` went to `imperror/`: {}", file.name, file.cause);
        let counts = format!("{done} file(s) loaded, {imperror} refused, {skipped} skipped");
        [counts]
            .into_iter()
            .chain(self.intervals.iter().map(interval))
            .chain(self.refused.iter().map(refused))
            .collect()
    }
}

/// None unless the pipeline reads files. It asks only the database.
pub(crate) async fn inbox_status(cx: &Context, name: &str, definition: &Pipeline) -> Result<Option<InboxStatus>> {
    if definition.source.files.is_none() {
        return Ok(None);
    }
    let store = &cx.store;
    let Some(stored) = store.inboxes().get(name).await? else { return Ok(Some(InboxStatus::default())) };
    let refused = store.inboxes().refused_files(stored.id, LISTED).await?.into_iter().map(|file| RefusedFile {
        collector: file.collector,
        name: file.name,
        cause: file.note.unwrap_or_default(),
    });
    let refused = refused.collect();
    let counts = store.inboxes().file_counts(stored.id).await?;
    let intervals = store.inboxes().current_intervals(name, LISTED).await?;
    Ok(Some(InboxStatus { counts, intervals, refused }))
}

impl Inbox {
    /// Amends what was `found` of the landing table to speak of the files.
    pub(super) async fn amend_findings(&self, found: Result<Findings>) -> Result<Findings> {
        let columns = match self.stored().await?.and_then(|stored| stored.columns) {
            Some(kept) => Some(self.with_declared(&kept)),
            None => self.foresee_columns().await?,
        };
        let found = match found {
            Err(Error::Definition(errors)) => Findings { errors, ..Findings::default() },
            found => found?,
        };
        Ok(self.amend(found, columns.as_deref()).await)
    }

    /// Tells which files hold the rows that an output has refused, and the ways out.
    pub(super) async fn name_open_files(&self, stored: &StoredInbox, log: &RunLog) -> Result<()> {
        let open = self.cx.store.inboxes().loaded_files(stored.id, true).await?;
        let show = |LoadedFile { file, .. }: &LoadedFile| {
            format!("`{}` (`_position` {} to {})", file.name.escape_debug(), file.after + 1, file.after + file.rows)
        };
        if !open.is_empty() {
            // Withdrawing a file takes a reset, which would also drop the figures of the files that have been cleaned.
            let can_withdraw = !self.cx.store.history().removals(&self.name).await?.is_set();
            let withdraw = format!(
                "if one is at fault, mend or remove it, and then run `millrace run {} --reset --allow-loss`; or ",
                self.name
            );
            log.warn(format!(
                "these files wait for the outputs: {}\n  help: {}set `on_error = \"set_aside\"`",
                open.iter().take(LISTED as usize).map(show).join(", "),
                if can_withdraw { &withdraw } else { "" },
            ));
        }
        Ok(())
    }

    async fn amend(&self, mut found: Findings, columns: Option<&[FileColumn]>) -> Findings {
        let name = &self.name;
        let place = Self::place(&self.name);
        let settings = &self.settings;
        if columns.is_none() && !found.errors.is_empty() {
            let problem =
                place.problem(format!("pipeline `{name}` can be checked only once a file with rows has come"));
            found.warnings.push(problem.help(format!("for now, {}", found.errors[0].message)));
            found.errors.clear();
        }
        let whole = match &settings.marker {
            Some(marker) => format!("its `{marker}` marker is written after it"),
            None if settings.settle.0.is_zero() => "it is renamed into place when it is whole".to_owned(),
            None => format!("its writer never pauses for {}; a rename or a `marker` is sure", settings.settle),
        };
        found.notes.retain(|note| note.place != Place::pipeline(name).at("source"));
        found
            .notes
            .push(place.problem(format!("pipeline `{name}` loads each file exactly once, provided that {whole}")));
        let inferred = columns.unwrap_or_default().iter().filter(|column| column.inferred);
        let inferred = inferred.map(|column| format!("`{}` {}", column.field.name, column.field.ty)).join(", ");
        if !inferred.is_empty() {
            let note = place.problem(format!("pipeline `{name}` takes these types from its first files: {inferred}"));
            found.notes.push(note.help("declare any that is wrong in `columns`"));
        }

        let survey = self.list().await;
        let missing = self.folders.iter().filter(|(_, folder)| folder.is_missing());
        let missing = missing.map(|(_, folder)| format!("there is no folder `{}`", folder.label));
        let strays = survey.strays.iter().min().map(|first| {
            format!("{} file(s) do not match the pattern, and are left alone, such as {first}", survey.strays.len())
        });
        found.warnings.extend(
            missing.chain(survey.troubles.iter().map(ToString::to_string)).map(|message| place.problem(message)),
        );
        found.notes.extend(strays.map(|message| place.problem(message)));
        if self.pattern.has_interval() && self.pattern.has_collector() && settings.collectors.is_none() {
            let problem = place.problem(format!("each interval waits for its whole timeout of {}", settings.timeout));
            found.warnings.push(problem.help("list the `collectors`, so that it is loaded once all have delivered"));
        }
        found
    }
}

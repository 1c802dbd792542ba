//! The files' columns: declared, or else the target table's, or else inferred from the first files; and then kept.

use itertools::Itertools;
use millrace_connectors::{
    ConnectorError,
    files::{FileError, FileFormat, ReadOptions, letters, shortened, wider},
    inbox::Fetched,
};
use millrace_model::{Field, Type, definition::MarkUse};
use millrace_postgres::store::inbox::{FileColumn, StoredInbox, can_land};

use super::{
    Inbox,
    intake::Download,
    land::open,
    survey::{Arrival, Readiness},
};
use crate::{
    error::{Error, Result},
    fingerprint::fingerprint,
    plan::{PipelineShard, Plan},
    waiting::blocking,
};

/// How many files with rows are looked at, unless fewer are this large together.
const SAMPLE_FILES: usize = 5;
const SAMPLE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Sample {
    /// None if no file had rows.
    pub columns: Option<Vec<FileColumn>>,
    /// The indexes of the files that cannot be read, each with the cause.
    pub refused: Vec<(usize, String)>,
    pub troubles: Vec<ConnectorError>,
}

/// A file's columns, each with whether it was seen to hold a value.
type Header = Vec<(Field, bool)>;

pub(super) type MarkUses = Vec<(String, MarkUse)>;

/// The name under which a file's column is loaded.
pub(super) fn kept_name(name: &str) -> String {
    let name = shortened(name);
    if can_land(&name) { name } else { name + "_" }
}

/// Adds the decimal marks that a file was read with to those of earlier files. Gives the objection to the file if it
/// shows that those were misread.
pub(super) fn learn_marks(columns: &mut [FileColumn], uses: &[(String, MarkUse)]) -> Result<(), String> {
    let most = columns.iter().filter_map(|column| Some((column.mark_use?, &column.field.name))).max();
    if let Some((MarkUse::AssumedPoint, name)) = most
        && uses.iter().any(|(_, mark_use)| *mark_use == MarkUse::Comma)
    {
        return Err(format!(
            "it has decimal commas, but in column `{name}` of earlier files a value such as `2.000` was read as 2; set \
             `decimal_mark` to `comma`, and run with `--reset`"
        ));
    }
    for (name, mark_use) in uses {
        if let Some(column) = columns.iter_mut().find(|column| column.field.name == *name) {
            column.mark_use = column.mark_use.max(Some(*mark_use));
        }
    }
    Ok(())
}

impl Inbox {
    /// What is declared wins over what is kept, and adds to it.
    pub(super) fn with_declared(&self, kept: &[FileColumn]) -> Vec<FileColumn> {
        let mut columns = kept.to_vec();
        for (name, ty) in self.settings.columns.iter().filter_map(|(name, ty)| Some((name, ty.parse().ok()?))) {
            let declared = FileColumn::declared(Field::new(kept_name(name), ty));
            match columns.iter_mut().find(|column| column.field.name == declared.field.name) {
                Some(column) => *column = FileColumn { mark_use: column.mark_use, ..declared },
                None => columns.push(declared),
            }
        }
        columns
    }

    /// The inbox, once its table has what is declared. The caller holds the run's lock.
    pub(super) async fn shaped(&self) -> Result<StoredInbox> {
        let stored = self.cx.store.inboxes().open(&self.name).await?;
        match stored.columns.as_ref().map(|kept| self.with_declared(kept)) {
            Some(wanted) if stored.columns.as_ref() != Some(&wanted) => self.keep_columns(&stored, &wanted).await,
            _ => Ok(stored),
        }
    }

    /// Fails, and keeps nothing, if the pipeline does not work with them; a stray first file then does no harm.
    pub(super) async fn keep_columns(&self, stored: &StoredInbox, columns: &[FileColumn]) -> Result<StoredInbox> {
        if stored.columns.is_none() {
            let at = PipelineShard::all(&self.name, &self.definition).remove(0);
            let plan = Plan::new(&self.cx, &at, self.source(None, columns).await?, &Default::default()).await?;
            let is_read = |name: &String| plan.steps().any(|step| step.plan.reads.contains(name));
            if let Some(blank) = columns.iter().find(|column| column.is_blank && is_read(&column.field.name)) {
                return Err(Error::Refused(format!(
                    "column `{}` is empty in the first files, so its type is not known, and a step reads it\n  \
                     help: declare it in `files.columns`",
                    blank.field.name
                )));
            }
        }
        self.cx.store.inboxes().shape_landing(stored, columns).await.map_err(|error| match error.is_data() {
            true => Error::Refused(format!(
                "{error}\n  help: a row that waits or is set aside has that value; first reset with `nulls` that cover it, \
                 and then declare the type"
            )),
            false => error.into(),
        })?;
        Ok(StoredInbox { columns: Some(columns.to_vec()), ..stored.clone() })
    }

    /// The columns that a first run would be likely to keep, if there are files to tell by.
    pub(super) async fn foresee_columns(&self) -> Result<Option<Vec<FileColumn>>> {
        let survey = self.list().await;
        let is_whole = |file: &&Arrival| matches!(file.readiness, Readiness::Ready | Readiness::Settling(_));
        Ok(self.sample(&survey.arrivals.iter().filter(is_whole).collect_vec()).await?.columns)
    }

    pub(super) async fn sample(&self, files: &[&Arrival]) -> Result<Sample> {
        let mut known = self.target_columns().await?;
        // Two names that differ only in spelling would match neither.
        known.retain(|column| {
            self.settings.columns.keys().all(|name| letters(&kept_name(name)) != letters(&column.field.name))
        });
        let known = self.with_declared(&known);
        let stamps = files.iter().map(|file| (file.folder, &file.entry.name, &file.entry.stamp)).collect_vec();
        let key = fingerprint(&(stamps, &known, &self.settings));
        if let Some((_, columns)) = self.remember(|memory| memory.sampled.clone()).filter(|(same, _)| *same == key) {
            return Ok(Sample { columns: Some(columns), ..Sample::default() });
        }

        let mut sample = Sample::default();
        let mut headers = Vec::new();
        let mut bytes = 0;
        let mut with_commas = Vec::new();
        for (index, file) in files.iter().enumerate() {
            if headers.len() == SAMPLE_FILES || bytes >= SAMPLE_BYTES {
                break;
            }
            let options = self.read_options(&file.entry.name, &known);
            match self.download(file).await {
                Download::Whole(fetched) => match blocking(move || header(&fetched, options?)).await {
                    Ok(None) => {}
                    Ok(Some((header, uses))) => {
                        let commas = uses.into_iter().filter(|(_, mark_use)| *mark_use == MarkUse::Comma);
                        with_commas.extend(commas.map(|(name, _)| letters(&kept_name(&name))));
                        bytes += file.entry.bytes;
                        headers.push(header);
                    }
                    Err(FileError::Io(error)) => sample
                        .troubles
                        .push(ConnectorError::from(error).of(&format!("cannot read {}", self.show(file)))),
                    Err(wrong) => sample.refused.push((index, wrong.to_string())),
                },
                Download::Changed => {}
                Download::Refused(why) => sample.refused.push((index, why)),
                Download::Failed(trouble) => sample.troubles.push(trouble),
            }
        }
        let described = |field: Field| FileColumn {
            inferred: known.iter().all(|column| column.field != field),
            is_blank: field.ty == Type::Text
                && known.iter().all(|column| column.field != field)
                && !headers
                    .iter()
                    .flatten()
                    .any(|(it, has_values)| *has_values && letters(&kept_name(&it.name)) == letters(&field.name)),
            mark_use: with_commas.contains(&letters(&field.name)).then_some(MarkUse::Comma),
            field,
        };
        let is_json = |file: &&Arrival| self.format_of(&file.entry.name).is_ok_and(|it| it == FileFormat::Jsonl);
        let columns = agree(&headers, files.iter().all(is_json))
            .into_iter()
            .map(|field| Field::new(kept_name(&field.name), field.ty))
            .filter(|field| can_land(&field.name))
            .map(described)
            .collect_vec();
        sample.columns = (!columns.is_empty()).then(|| self.with_declared(&columns));
        self.remember(|memory| memory.sampled = sample.columns.clone().map(|columns| (key, columns)));
        Ok(sample)
    }

    /// The columns of the tables that take the source's rows as they are, by the names that the source has for them.
    pub(super) async fn target_columns(&self) -> Result<Vec<FileColumn>> {
        let mut columns = Vec::new();
        for output in self.definition.outputs.values() {
            let Some(table) = output.table.as_ref().filter(|_| output.from.is_none() && output.steps.is_empty()) else {
                continue;
            };
            for Field { name, ty } in self.cx.store.inboxes().fields_of(table).await? {
                let name = match &output.columns {
                    Some(chosen) => chosen.iter().find(|it| it.name() == name).map(|it| it.source().to_owned()),
                    None => Some(name),
                };
                // A computed column of that name says nothing of the file's.
                let name = name.filter(|name| !self.definition.source.computed.contains_key(name));
                columns.extend(name.map(|name| FileColumn::declared(Field::new(name, ty))));
            }
        }
        Ok(columns.into_iter().unique_by(|column| column.field.name.clone()).collect())
    }
}

/// None if the file has no rows.
fn header(fetched: &Fetched, options: ReadOptions) -> Result<Option<(Header, MarkUses)>, FileError> {
    let mut reader = open(fetched, &ReadOptions { allow_missing: true, ..options })?;
    let Some(batch) = reader.next().transpose()? else { return Ok(None) };
    let has_values = |column: &millrace_model::Column| column.values.null_count() < column.values.len();
    let header = batch.pairs().map(|(field, column)| (field.clone(), has_values(column))).collect();
    Ok(Some((header, reader.mark_uses().to_vec())))
}

/// The columns that at least half of the files have, each of a type that holds the values of all. Unless files
/// `may_lack` columns, these are the columns of one file, so that not every file is turned away.
fn agree(headers: &[Header], may_lack: bool) -> Vec<Field> {
    let namesakes = headers.iter().flatten().into_group_map_by(|(field, _)| letters(&field.name));
    let is_common = |field: &&Field| namesakes[&letters(&field.name)].len() * 2 >= headers.len();
    let common = |header| fields_of(header).filter(is_common);
    let fields = match may_lack {
        true => headers.iter().flat_map(common).unique_by(|field| letters(&field.name)).collect_vec(),
        false => {
            headers.iter().rev().map(|header| common(header).collect_vec()).max_by_key(Vec::len).unwrap_or_default()
        }
    };
    let widened = |field: &Field| {
        // Text is also what a column of nulls is taken for.
        let typed =
            namesakes[&letters(&field.name)].iter().filter(|(it, has_values)| *has_values || it.ty != Type::Text);
        Field::new(&field.name, typed.map(|(it, _)| it.ty.clone()).reduce(wider).unwrap_or(Type::Text))
    };
    fields.into_iter().map(widened).collect()
}

fn fields_of(header: &Header) -> impl Iterator<Item = &Field> {
    header.iter().map(|(field, _)| field)
}

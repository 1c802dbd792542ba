//! How an output's rows become files or messages.
//!
//! Neither can be changed once it is out. So each commit gives its own partial result, which readers combine, and a
//! row that has gone is told by a later row that says so.

use std::sync::Arc;

use itertools::Itertools;
use millrace_connectors::{files::NumericForms, hive};
use millrace_model::{
    Field, Fields, Grain, MergeRule, Place, Problem, Region, Type,
    definition::{FileFormat, FilesOutput, KafkaOutput, Output, Selection},
};
use millrace_postgres::sink::ShapeColumn;
use millrace_sort::{KeyColumn, Layout};

use super::{Plan, Storage, TimeColumn};
use crate::change::UpdateStrategy;

/// The column of files that has the time of a row's commit.
pub(crate) const MODIFIED: &str = "_modified";
/// The column that says that a key's row has gone.
pub(crate) const DELETED: &str = "_deleted";

#[derive(Clone)]
pub(crate) struct ExportPlan {
    /// Such as `folder lake/requests`.
    pub label: String,
    /// The stored columns, and how those of one commit combine.
    pub rows: Layout,
    /// Whether rows can go. Each then has a further column, [`DELETED`].
    pub deletes: bool,
    pub form: Form,
}

#[derive(Clone)]
pub(crate) enum Form {
    Files(Arc<FileLayout>),
    Messages(Arc<MessageLayout>),
}

pub(crate) struct FileLayout {
    pub definition: FilesOutput,
    pub partitions: Vec<Partition>,
    /// The rows' columns that are in the files. As in Hive, those that name a folder are not.
    pub kept: Vec<usize>,
    /// Those, and then [`MODIFIED`] if it is wanted.
    pub fields: Fields,
    /// How Parquet is to store the `numeric` ones among them, unless the folder has them otherwise.
    pub numeric_forms: NumericForms,
    /// The column that has the tenant, if it names a folder.
    pub tenant: Option<usize>,
    /// The column that tells the source's `time`.
    pub time: Option<(usize, TimeColumn)>,
    /// What must not differ between the files of one folder.
    pub signature: String,
}

/// One level of folders.
pub(crate) struct Partition {
    pub name: String,
    pub column: usize,
    /// Set if the folders are buckets of the column's times, and not its values.
    pub bucket: Option<TimeColumn>,
}

pub(crate) struct MessageLayout {
    pub definition: KafkaOutput,
    /// The columns of a message's key.
    pub key: Vec<usize>,
}

impl Plan {
    /// The outputs that have a table, with their indexes.
    pub fn tables(&self) -> impl Iterator<Item = (usize, &Storage)> {
        self.stored().filter(|(_, storage)| storage.export.is_none())
    }

    /// The outputs that have a folder or a topic, with their indexes.
    pub fn exports(&self) -> impl Iterator<Item = (usize, &ExportPlan)> {
        self.stored().filter_map(|(output, storage)| Some((output, storage.export.as_ref()?)))
    }

    /// Whether an output is a folder to which each version of a row is added.
    pub fn keeps_versions(&self, output: usize) -> bool {
        self.storage(output).is_folder() && self.capabilities().keys && self.strategy(output) == UpdateStrategy::ByKey
    }

    /// If an output is a folder, and a region would cut through its files or part a row's versions: why, and the way out.
    pub fn inseparable(&self, output: usize, region: &Region) -> Option<(&'static str, &'static str)> {
        let storage = Some(self.storage(output)).filter(|storage| storage.is_folder())?;
        let source = &self.definition.source;
        let may_change = |column: &Option<String>| {
            self.keeps_versions(output) && storage.found_by.iter().all(|(name, _)| Some(name) != column.as_ref())
        };
        let has_tenant = region.tenant.is_some();
        let obstacles = [
            (
                has_tenant && may_change(&source.tenant),
                "may have versions of one row under several tenants",
                "leave out the tenant, or have its column in the output's key and in `partition_by`",
            ),
            (
                has_tenant && storage.tenant.is_none(),
                "has files with the rows of several tenants",
                "leave out the tenant, or add its column to `partition_by` and to the output's key if it has one",
            ),
            (
                region.is_ranged() && may_change(&source.time),
                "may have versions of one row at several times",
                "leave out the range",
            ),
            (
                region.is_ranged() && storage.time.is_none(),
                "has files with rows of any time",
                "leave out the range, or add a bucket of the source's `time` to `partition_by`, such as `day(at)`",
            ),
        ];
        obstacles.into_iter().find_map(|(holds, why, help)| holds.then_some((why, help)))
    }
}

impl Storage {
    /// Makes it the storage of an export, if the output is one. Its `tenant` and `time` then say which part of the
    /// export can be replaced on its own.
    pub(super) fn plan_export(&mut self, output: &Output, plan: &Plan, place: &Place, problems: &mut Vec<Problem>) {
        let Some(label) = output.target().filter(|_| output.table.is_none()) else { return };
        let rules = self.shape.columns.iter().map(|column| column.rule).collect_vec();
        let key = self.shape.key.iter().flatten().map(|&index| KeyColumn { index, blank_is_null: false }).collect_vec();
        // Which rows a source row gave before it changed is not known, unless it gave one.
        self.mirrors &= !self.leaves_rows || self.found_by.len() == key.len();
        let deletes = self.mirrors && self.leaves_rows;
        let fields = self.shape.columns.iter().map(exported).collect();
        let rows = Layout { fields, key, rules, keyed: self.shape.key.is_some() };

        // Only a rebuild from one database gives each key in a single commit.
        let source = &plan.definition.source;
        if self.merger.is_some() && (!source.capabilities().updates || source.is_sharded()) {
            let merged = rows.rules.iter().positions(|rule| *rule == Some(MergeRule::Plugin));
            let problem = place.problem(format!(
                "each commit would give its own part of `{}`, and only the plugin could combine those",
                merged.map(|index| &rows.fields[index].name).join("`, `")
            ));
            problems.push(problem.help("leave them out of `columns`, or store them in a table and export that"));
        }
        let form = match (&output.files, &output.kafka) {
            (Some(files), _) => {
                let layout = self.plan_files(files, &rows, deletes, plan, &place.at("files"), problems);
                Form::Files(Arc::new(layout))
            }
            (None, Some(kafka)) => {
                Form::Messages(Arc::new(plan_messages(kafka, &rows, deletes, &place.at("kafka"), problems)))
            }
            (None, None) => return,
        };
        self.export = Some(ExportPlan { label, rows, deletes, form });
    }

    fn is_folder(&self) -> bool {
        matches!(self.export, Some(ExportPlan { form: Form::Files(_), .. }))
    }

    /// The column that tells the source's `time`, whether or not a range of it can be replaced.
    pub fn time_of_rows(&self) -> Option<TimeColumn> {
        match self.export.as_ref().map(|export| &export.form) {
            Some(Form::Files(files)) => files.time.map(|(_, time)| time),
            _ => self.time.as_ref().map(|(_, time)| *time),
        }
    }

    fn plan_files(
        &mut self,
        definition: &FilesOutput,
        rows: &Layout,
        deletes: bool,
        plan: &Plan,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> FileLayout {
        let index = |name: &String| rows.fields.iter().position(|field| field.name == *name);
        let time = self.time.as_ref().and_then(|(field, time)| Some((index(&field.name)?, *time)));
        let mut partitions = Vec::new();
        for (number, selection) in definition.partition_by.iter().enumerate() {
            match self.partition(selection, rows, time, plan, &place.at("partition_by").at(number)) {
                Ok(partition) => partitions.push(partition),
                Err(problem) => problems.push(problem),
            }
        }
        let names_a_folder = |column: &usize| partitions.iter().any(|it| it.column == *column && it.bucket.is_none());
        let all = with_deleted(&rows.fields, deletes);
        let kept = (0..all.len()).filter(|column| !names_a_folder(column)).collect_vec();
        let modified = definition.last_modified.then(|| Field::new(MODIFIED, Type::Timestamptz));
        let fields: Fields = kept.iter().map(|&column| all[column].clone()).chain(modified).collect();

        // Hive, Spark and DuckDB read names in any case.
        let names = fields.iter().map(|field| &field.name).chain(partitions.iter().map(|partition| &partition.name));
        for name in names.duplicates_by(|name| name.to_lowercase()) {
            let problem = place.problem(format!("readers would find two columns named `{name}`"));
            problems.push(problem.help("rename one with `as`, in `columns` or `partition_by`"));
        }
        if fields.is_empty() {
            let problem = place.at("partition_by").problem("every column names a folder, so the files would have none");
            problems.push(problem.help("partition by fewer columns"));
        }
        let in_order = rows.rules.iter().flatten().any(|rule| rule.needs_order()) || deletes;
        if in_order && !definition.last_modified && (plan.capabilities().keys || !plan.capabilities().updates) {
            let problem =
                place.at("last_modified").problem("a key can come again, and readers need to tell the latest");
            problems.push(problem.help("remove `last_modified`, or the output's `key`"));
        }

        // A row that has gone leaves only its key, and so could not be put in the folder that it was in.
        let is_placed = |column: &usize| !deletes || rows.key.iter().any(|key| key.index == *column);
        let tenant = self.tenant.as_ref().and_then(index).filter(|column| names_a_folder(column) && is_placed(column));
        let buckets = time.filter(|(column, _)| is_placed(column)).and_then(|(column, time)| {
            let own = partitions.iter().filter(|partition| partition.column == column);
            let grains = own.filter_map(|partition| partition.grain(time, &rows.fields[column].ty));
            Some((rows.fields[column].clone(), TimeColumn { width: Some(grains.min()?.into()), ..time }))
        });
        (self.tenant, self.time) = (tenant.map(|column| rows.fields[column].name.clone()), buckets);

        let levels = partitions.iter().map(|Partition { name, column, bucket }| match bucket {
            Some(TimeColumn { width: Some(grain), zone, .. }) => {
                format!("{grain}({}) in {zone} as {name}", rows.fields[*column].name)
            }
            _ => name.clone(),
        });
        let marked = if deletes { format!(" with `{DELETED}`") } else { String::new() };
        let signature = format!("{} files{marked} in folders by [{}]", extension(definition), levels.format(", "));
        let numeric_forms = self.plan_numeric_forms(definition, &fields, &place.at("numeric"), problems);
        FileLayout { definition: definition.clone(), partitions, kept, fields, numeric_forms, tenant, time, signature }
    }

    fn partition(
        &self,
        selection: &Selection,
        rows: &Layout,
        time: Option<(usize, TimeColumn)>,
        plan: &Plan,
        place: &Place,
    ) -> Result<Partition, Problem> {
        let source = selection.source();
        let names = || rows.fields.iter().map(|field| field.name.as_str());
        let call =
            source.strip_suffix(')').and_then(|call| call.split_once('(')).filter(|_| !names().contains(&source));
        let (function, argument) = call.map_or((None, source), |(f, argument)| (Some(f.trim()), argument.trim()));
        let Some(column) = names().position(|name| name == argument) else {
            return Err(place.problem(format!("the output stores no column `{argument}`")).suggest(argument, names()));
        };
        let ty = &rows.fields[column].ty;
        let bucket = function.map(|function| {
            let grain = function.to_lowercase().parse::<Grain>().map_err(|_| {
                let problem = place.problem(format!("`{function}` is not a time bucket"));
                problem.help("use `year`, `quarter`, `month`, `week`, `day`, `hour` or `minute`")
            })?;
            if !matches!(ty, Type::Timestamp | Type::Timestamptz | Type::Date) {
                return Err(place.problem(format!("`{argument}` is {}, not a timestamp or date", ty.sql())));
            }
            let own = time.filter(|(index, _)| *index == column).map(|(_, time)| time.zone);
            Ok(TimeColumn::new(Some(grain), own.or(plan.definition.source.zone).unwrap_or_default()))
        });
        let bucket = bucket.transpose()?;
        let name = function.filter(|_| selection.name() == source).unwrap_or(selection.name());
        if bucket.is_none() && name != source {
            return Err(place.problem("only a time bucket is named with `as` here").help("rename it in `columns`"));
        }
        if !hive::is_plain(name) {
            let problem = place.problem(format!("`{name}` cannot be part of a folder's name"));
            return Err(problem.help("rename it with `as`, to letters, digits and `_`"));
        }
        if let Some(rule) = rows.rules[column].filter(|rule| !rule.needs_order()) {
            let problem = place.problem(format!("`{argument}` merges by `{rule}`, so no commit knows its value"));
            return Err(problem.help("partition by columns of the key"));
        }
        Ok(Partition { name: name.to_owned(), column, bucket })
    }
}

impl Partition {
    /// The buckets of time that its folders are, if no stored row reaches over two of them.
    fn grain(&self, rows: TimeColumn, ty: &Type) -> Option<Grain> {
        let own = if rows.width.is_some() { Some(rows.grain()?) } else { (*ty == Type::Date).then_some(Grain::Day) };
        match (self.bucket.and_then(|bucket| bucket.grain()), own) {
            (Some(folders), Some(Grain::Week)) if folders > Grain::Week => None,
            (folders, own) => folders.max(own),
        }
    }
}

impl FileLayout {
    pub fn format(&self) -> FileFormat {
        self.definition.format
    }

    pub fn extension(&self) -> String {
        extension(&self.definition)
    }
}

fn extension(files: &FilesOutput) -> String {
    format!("{}{}", files.format, if files.gzip { ".gz" } else { "" })
}

/// With [`DELETED`] at the end, if rows can go.
pub(crate) fn with_deleted(fields: &[Field], deletes: bool) -> Fields {
    fields.iter().cloned().chain(deletes.then(|| Field::new(DELETED, Type::Bool))).collect()
}

/// As a table that Millrace creates would have it.
fn exported(column: &ShapeColumn) -> Field {
    let widened = column.rule == Some(MergeRule::Sum) && column.field.ty.is_integer();
    Field::new(&column.field.name, if widened { Type::Int64 } else { column.field.ty.clone() })
}

fn plan_messages(
    definition: &KafkaOutput,
    rows: &Layout,
    deletes: bool,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> MessageLayout {
    let own = rows.key.iter().map(|key| key.index).collect_vec();
    let place = place.at("message_key");
    let names = || rows.fields.iter().map(|field| field.name.as_str());
    let mut key = if definition.message_key.is_some() { Vec::new() } else { own.clone() };
    for (number, name) in definition.message_key.iter().flatten().enumerate() {
        match names().position(|stored| stored == name) {
            Some(column) => key.push(column),
            None => problems
                .push(place.at(number).problem(format!("the output stores no column `{name}`")).suggest(name, names())),
        }
    }
    let in_order = rows.rules.iter().flatten().any(|rule| rule.needs_order());
    let wrong = if deletes {
        (!key.iter().sorted().eq(own.iter().sorted())).then_some("a message says by its key alone that a row has gone")
    } else {
        let scatters = key.is_empty() && !own.is_empty() || key.iter().any(|column| !own.contains(column));
        (in_order && scatters).then_some("the messages for one row must stay in order, and so in one partition")
    };
    problems.extend(wrong.map(|why| place.problem(why).help("remove `message_key`, to use the output's key")));
    MessageLayout { definition: definition.clone(), key }
}

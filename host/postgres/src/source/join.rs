//! Adds parents' columns to rows. The database sends each parent once, not once for each of its rows.

use arrow::{
    array::{Array, AsArray},
    buffer::ScalarBuffer,
    compute::concat,
};
use futures::TryStreamExt;
use hashbrown::HashMap;
use itertools::Itertools;
use millrace_codec::{Decoder, text};
use millrace_model::{Batch, Column, Place, Problem, Type, definition};
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::{Origin, Position, RowError, Snapshot, Source, no_column, parents::Parents};
use crate::{
    Database, Doing, Error, Result, SqlColumn,
    query::{decode_row, finish_whole},
    snapshot::{Input, ReadTransaction},
    sql,
};

/// A join's definition, checked against its database.
pub struct Join {
    pub definition: definition::Join,
    /// Names the parent for people and in the ledger.
    pub label: String,
    /// The columns that it adds, under their new names.
    pub columns: Vec<SqlColumn>,
    /// For each part of the key, the row's columns of which the first that is not null gives it.
    pub key: Vec<Vec<String>>,
    /// What reads each of `columns`.
    select: Vec<String>,
    /// The numbered keys, `k`, joined to the parent, `p`.
    from: String,
    parent: Origin,
    /// For each part of the key, the parent's column and the type that a value is cast to for it.
    parent_key: Vec<(String, String)>,
    pub(super) missing_index: Option<String>,
}

impl Join {
    pub(super) async fn describe(
        connection: &mut PgConnection,
        definition: &definition::Join,
        known: &[SqlColumn],
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Self>> {
        let before = problems.len();
        let origin = Origin::describe(connection, &definition.table, &definition.query, place, problems);
        let Some(parent) = origin.await? else { return Ok(None) };
        let find = |columns: &[SqlColumn], name: &str| columns.iter().find(|column| column.name == name).cloned();

        let mut key = Vec::new();
        let mut parent_key = Vec::new();
        for (ours, theirs) in &definition.on {
            let place = place.at("on").at(ours);
            let Some(theirs) = find(&parent.columns, theirs) else {
                problems.push(no_column(&place, &parent.label, theirs, &parent.columns));
                continue;
            };
            let listed = ours.strip_prefix("coalesce(").and_then(|list| list.strip_suffix(')'));
            let names = listed.map_or(vec![ours.as_str()], |list| list.split(',').map(str::trim).collect());
            let first = find(known, names[0]).map(|column| column.sql_type.ty);
            for name in &names {
                let Some(column) = find(known, name) else {
                    problems.push(no_column(&place, "the source", name, known));
                    continue;
                };
                let ours = &column.sql_type;
                let their_type = &theirs.sql_type;
                let alike = ours.ty == their_type.ty || ours.ty.is_integer() && their_type.ty.is_integer();
                if !alike || first.as_ref().is_some_and(|first| *first != ours.ty) {
                    let message = format!("`{name}` is {}, but `{}` is {}", ours.name, theirs.name, their_type.name);
                    problems.push(place.problem(message).help("cast it in a `computed` column"));
                }
            }
            let cast = if theirs.sql_type.ty.is_integer() { "bigint" } else { &theirs.sql_type.name };
            parent_key.push((format!("p.{}", sql::name(&theirs.name)), cast.to_owned()));
            key.push(names.into_iter().map(str::to_owned).collect());
        }

        let mut columns = Vec::new();
        let mut select = Vec::new();
        for (index, selection) in definition.columns.iter().enumerate() {
            let place = place.at("columns").at(index);
            let name = selection.name();
            match find(&parent.columns, selection.source()) {
                None => problems.push(no_column(&place, &parent.label, selection.source(), &parent.columns)),
                Some(_) if find(known, name).or(find(&columns, name)).is_some() => problems.push(
                    place
                        .problem(format!("the rows already have a column `{name}`"))
                        .help(format!("give it another name: \"{} as parent_{name}\"", selection.source())),
                ),
                Some(column) => {
                    select.push(column.read_from("p"));
                    columns.push(SqlColumn { name: name.to_owned(), not_null: false, ..column });
                }
            }
        }

        let parts = 0..definition.on.len();
        let from = format!(
            "unnest({}) with ordinality as k ({}, number) join (select * from {}) as p on {}",
            parts.clone().map(|part| format!("${}::text[]", part + 1)).join(", "),
            parts.map(|part| format!("part{part}")).join(", "),
            parent.from,
            sql::all(
                parent_key.iter().enumerate().map(|(part, (column, cast))| format!("{column} = k.part{part}::{cast}"))
            ),
        );
        let table = parent.relation.as_ref().filter(|relation| relation.is_table);
        let missing_index = table
            .filter(|table| {
                !table.indexes.iter().any(|index| definition.on.values().any(|name| index.starts_with(&[name])))
            })
            .map(|table| {
                format!(
                    "create index on {} ({})",
                    table.name,
                    definition.on.values().map(|name| sql::name(name)).join(", ")
                )
            });
        let unnamed = format!("query {}", place.0.last().map_or("", String::as_str));
        let name = parent.relation.as_ref().map_or(&unnamed, |table| &table.name);
        let label = format!("{name} ({})", definition.on.values().join(", "));
        let definition = definition.clone();
        let join = Self { definition, label, columns, key, select, from, parent, parent_key, missing_index };
        Ok((problems.len() == before).then_some(join))
    }

    /// The parent, as the connection with the given index reads it.
    pub(super) fn input(&self, connection: usize) -> Input<'_> {
        let allow_row_security = self.definition.allow_row_security;
        Input { connection, from: &self.parent.from, columns: &self.parent.columns, allow_row_security }
    }

    /// The positions in `keys` of those whose parent is there now. If the parent's query fails at some row, that is all
    /// of them, so that a read of their rows finds out which.
    pub async fn existing(&self, database: &Database, keys: &[Vec<String>]) -> Result<Vec<usize>> {
        let keys: Vec<String> = keys.iter().map(|parts| parts.join(SEPARATOR)).collect();
        let mut read = database.short_read(self.definition.allow_row_security).await?;
        loop {
            let found = match self.fetch(read.attempt().await?, &keys, &[]).await {
                Err(error) if error.is_failed_expression() && !keys.is_empty() => return Ok((0..keys.len()).collect()),
                other => other?.0,
            };
            if read.succeeded().await? {
                return read.end().await.map(|()| found);
            }
        }
    }

    /// Fetches the parents that `parents` does not know yet. Where an expression in the parent's query or view fails,
    /// the keys are halved until each failure is one parent's.
    async fn fetch_unknown(
        &self,
        transaction: &mut ReadTransaction,
        parents: &mut Parents,
        wanted: &[usize],
    ) -> Result<()> {
        transaction.allow_row_security(self.definition.allow_row_security).await?;
        let mut parts = Vec::new();
        parts.push(0..parents.unknown().len());
        while let Some(part) = parts.pop() {
            match self.fetch(&mut transaction.session, &parents.unknown()[part.clone()], wanted).await {
                Ok((found, rows)) => parents.learn(&found.iter().map(|at| part.start + at).collect_vec(), &rows),
                Err(error) if error.is_failed_expression() => {
                    transaction.recover().await?;
                    let middle = part.start.midpoint(part.end);
                    match part.len() {
                        1 => parents.fail(part.start, error.to_string()),
                        _ => parts.extend([middle..part.end, part.start..middle]),
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The wanted columns of the parents with the given keys, and the position in `keys` of each.
    async fn fetch(
        &self,
        connection: &mut PgConnection,
        keys: &[String],
        wanted: &[usize],
    ) -> Result<(Vec<usize>, Batch)> {
        let select = wanted.iter().map(|&index| format!(", {}", self.select[index])).join("");
        // Said outright, one key is tested before the parent's own conditions, which may fail at other rows.
        let only =
            if let [key] = keys { self.parent_key.iter().zip(key.split(SEPARATOR)).collect() } else { Vec::new() };
        let only =
            only.into_iter().map(|((column, cast), value)| format!("{column} = {}::{cast}", sql::literal(value)));
        let statement = format!("select k.number{select} from {} where {}", self.from, sql::all(only));
        let mut query = sqlx::query(AssertSqlSafe(statement)).persistent(false);
        for part in 0..self.key.len() {
            query = query.bind(keys.iter().map(|key| key.split(SEPARATOR).nth(part)).collect::<Vec<_>>());
        }
        let mut decoder = Decoder::new(wanted.iter().map(|&index| self.columns[index].field()).collect());
        let fetched: Result<_> = async {
            let mut found = Vec::new();
            let mut seen = vec![false; keys.len()];
            let mut rows = query.fetch(connection);
            while let Some(row) = rows.try_next().await? {
                let position = row.try_get::<i64, _>(0)? as usize - 1;
                if std::mem::replace(&mut seen[position], true) {
                    return Err(Error::Data(
                        "two parents have the same key, so their rows would count twice".to_owned(),
                    ));
                }
                found.push(position);
                decode_row(&mut decoder, &row, 1);
            }
            Ok((found, finish_whole(&mut decoder)?))
        }
        .await;
        fetched.doing(|| format!("joining {}", self.label))
    }
}

/// Stands between the parts of a key. No text from PostgreSQL holds it.
const SEPARATOR: &str = "\0";

/// Rows with their parents' columns.
pub struct Joined {
    /// Every row; those without a parent have nulls.
    pub batch: Batch,
    pub unmatched: Vec<Unmatched>,
    /// The rows whose parent cannot be read. They have nulls, and are not unmatched.
    pub failed: Vec<RowError>,
}

/// The rows that name one parent which is not there.
pub struct Unmatched {
    pub key: Vec<String>,
    pub rows: Vec<u32>,
}

/// Does a source's joins in one snapshot.
pub struct Joiner<'a> {
    source: &'a Source,
    transaction: Option<ReadTransaction>,
    /// For each join, the columns that are in use and the parents fetched so far.
    caches: Vec<(Vec<usize>, Parents)>,
}

impl<'a> Joiner<'a> {
    /// Adds only the columns in `wanted`, and keeps up to `cache_rows` parents of each join.
    pub fn new(source: &'a Source, snapshot: &mut Snapshot, wanted: &[String], cache_rows: usize) -> Self {
        let cache = |join: &Join| {
            let used: Vec<usize> = join.columns.iter().positions(|column| wanted.contains(&column.name)).collect();
            let fields = used.iter().map(|&index| join.columns[index].field()).collect();
            (used, Parents::new(fields, cache_rows))
        };
        Self { source, transaction: snapshot.parents.take(), caches: source.joins.iter().map(cache).collect() }
    }

    /// Does the join with the given index. A row with a null in its key names no parent, and is not unmatched.
    pub async fn join(&mut self, index: usize, batch: &Batch) -> Result<Joined> {
        let join = &self.source.joins[index];
        let (wanted, parents) = &mut self.caches[index];
        let key: Vec<(Type, Column)> = join.key.iter().map(|names| first_present(batch, names)).collect();
        let (examples, group_of_row) = group_rows(&key, batch.rows());

        parents.begin_batch();
        let mut text = String::new();
        let entries: Vec<u32> = examples
            .iter()
            .map(|&row| if write_key(&mut text, &key, row) { parents.entry(&text) } else { Parents::NONE })
            .collect();
        if !parents.unknown().is_empty() {
            let transaction = self.transaction.as_mut().expect("a source with joins shares its snapshot");
            join.fetch_unknown(transaction, parents, wanted).await?;
        }

        let keys: ScalarBuffer<u32> = group_of_row.iter().map(|&group| entries[group as usize]).collect();
        let mut unmatched: HashMap<u32, Vec<u32>> = HashMap::new();
        let mut failed = Vec::new();
        for (row, &entry) in keys.iter().enumerate().filter(|&(_, &entry)| parents.is_missing(entry)) {
            match parents.failure(entry) {
                Some(cause) => failed.push(RowError { row, cause: cause.to_owned() }),
                None => unmatched.entry(entry).or_default().push(row as u32),
            }
        }
        let unmatched = unmatched.into_values().map(|rows| {
            write_key(&mut text, &key, rows[0] as usize);
            Unmatched { key: text.split(SEPARATOR).map(str::to_owned).collect(), rows }
        });
        Ok(Joined { unmatched: unmatched.collect(), failed, batch: batch.with_columns(&parents.columns(&keys)) })
    }

    /// Nothing that was joined counts unless this succeeds.
    pub async fn end(self) -> Result<()> {
        let Some(mut transaction) = self.transaction else { return Ok(()) };
        transaction.confirm().await?;
        transaction.session.end("rollback").await
    }
}

/// For each row, the first of the named columns that is not null.
fn first_present(batch: &Batch, names: &[String]) -> (Type, Column) {
    let mut columns = names.iter().map(|name| batch.get(name).expect("a join's key is always read"));
    let (field, first) = columns.next().expect("a part of a key names a column");
    let column = columns.fold(first.clone(), |ours, (_, theirs)| {
        let entry =
            |row| if ours.is_null(row) { ours.values.len() + theirs.entry(row) } else { ours.entry(row) } as u32;
        let values = concat(&[&*ours.values, &*theirs.values]).expect("the columns are of one type");
        Column::dictionary(values, (0..batch.rows()).map(entry).collect::<Vec<_>>())
    });
    (field.ty.clone(), column)
}

/// Puts rows with the same dictionary entries in one group. Gives a row of each group, and each row's group.
fn group_rows(key: &[(Type, Column)], rows: usize) -> (Vec<usize>, Vec<u32>) {
    let varying = key.iter().map(|(_, column)| column).filter(|column| column.values.len() > 1);
    let mut codes = vec![0_u64; rows];
    let mut range = 1_u64;
    for column in varying {
        let size = column.values.len() as u64;
        let Some((keys, wider)) = column.keys.as_ref().zip(range.checked_mul(size)) else {
            return ((0..rows).collect(), (0..rows as u32).collect());
        };
        codes.iter_mut().zip(keys).for_each(|(code, &entry)| *code = *code * size + u64::from(entry));
        range = wider;
    }
    let mut examples = Vec::new();
    let mut groups = HashMap::new();
    let mut previous = None;
    let group_of_row = codes.iter().enumerate().map(|(row, &code)| match previous {
        Some((same, group)) if same == code => group,
        _ => {
            let group = *groups.entry(code).or_insert_with(|| {
                examples.push(row);
                examples.len() as u32 - 1
            });
            previous = Some((code, group));
            group
        }
    });
    let group_of_row = group_of_row.collect();
    (examples, group_of_row)
}

/// Replaces `text` with a row's key. Gives false if a part is null.
fn write_key(text: &mut String, key: &[(Type, Column)], row: usize) -> bool {
    text.clear();
    for (part, (ty, column)) in key.iter().enumerate() {
        if column.is_null(row) {
            return false;
        }
        if part > 0 {
            text.push_str(SEPARATOR);
        }
        match ty {
            Type::Text => text.push_str(column.values.as_string::<i32>().value(column.entry(row))),
            _ if ty.is_integer() => text.extend(Position::of(column, ty, row).map(|id| id.0.to_string())),
            _ => text.push_str(&text::format(ty, &column.values, column.entry(row))),
        }
    }
    true
}

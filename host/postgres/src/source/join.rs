//! A join to a parent table. The database sends each parent once, not once for each of its rows.

use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::Decoder;
use millrace_model::{Batch, Place, Problem, Zone, definition};
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::{Origin, as_of::AsOf, no_column, parents::Parents};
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
    pub(super) as_of: Option<AsOf>,
    /// What reads each of `columns`.
    pub(super) select: Vec<String>,
    /// The numbered keys, `k`, joined to the parent, `p`.
    pub(super) from: String,
    pub(super) parent: Origin,
    /// For each part of the key, the parent's column and the type that a value is cast to for it.
    parent_key: Vec<(String, String)>,
    pub(super) missing_index: Option<String>,
}

impl Join {
    pub(super) async fn describe(
        connection: &mut PgConnection,
        definition: &definition::Join,
        known: &[SqlColumn],
        zone: Zone,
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
        let as_of = AsOf::describe(&definition, known, &parent, zone, place, problems);
        let join = Self { definition, label, columns, key, as_of, select, from, parent, parent_key, missing_index };
        Ok((problems.len() == before).then_some(join))
    }

    /// The row's columns that find its parent.
    pub fn reads(&self) -> impl Iterator<Item = &String> {
        self.key.iter().flatten().chain(self.definition.as_of.keys())
    }

    /// The indexes of those of its columns that are wanted.
    pub(super) fn used(&self, wanted: &[String]) -> Vec<usize> {
        self.columns.iter().positions(|column| wanted.contains(&column.name)).collect()
    }

    /// The parent, as the connection with the given index reads it.
    pub(super) fn input(&self, connection: usize) -> Input<'_> {
        let allow_row_security = self.definition.allow_row_security;
        Input { connection, from: &self.parent.from, columns: &self.parent.columns, allow_row_security }
    }

    /// The positions in `keys` of those whose parent is there now. If the parent's query fails at some row, that is all
    /// of them, so that a read of their rows finds out which.
    pub async fn existing(&self, database: &Database, keys: &[Vec<String>]) -> Result<Vec<usize>> {
        if self.as_of.is_some() {
            return self.in_force(database, keys).await;
        }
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
    pub(super) async fn fetch_unknown(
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
    pub(super) async fn fetch(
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
pub(super) const SEPARATOR: &str = "\0";

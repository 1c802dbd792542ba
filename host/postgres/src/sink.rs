//! An output's table: whether it fits, how it is made, and how rows get into it.

mod difference;
mod distributed;
mod figure;
mod load;
mod locks;
mod long_keys;
mod merge;
mod ordered;
mod prefix;
mod rekey;
mod replace;
mod rights;
mod sealed_rows;
mod update;
mod widening;

use std::time::Duration;

pub use difference::{Change, ChangedPlace, Difference, Extent, Sample};
pub use figure::{Cell, ReplacedRow};
use itertools::Itertools;
pub(crate) use load::copy_in;
pub use load::{Encoded, Load};
pub use locks::Tenants;
use millrace_codec::{Target, can_convert};
use millrace_model::{Field, MergeRule, Place, Problem, Type};
pub use ordered::{Groups, INPUT_PREFIX, OrderedInput, OutputGroups};
pub use replace::Replaced;
pub use rights::{StoreUse, TableUse};
pub use sealed_rows::SealedRows;
use sqlx::{AssertSqlSafe, PgConnection, postgres::types::Oid};
pub use widening::Widening;

use crate::{
    Doing, Result, SqlColumn, Transaction,
    catalog::{
        self, Digest, Distribution, Index, Relation,
        policies::{self, Command, OwnRows},
    },
    source::or_problem,
    sql::{self, TableName},
};

/// How long a change of a table waits for its readers.
const BRIEFLY: Duration = Duration::from_millis(50);

/// What an output needs of its table.
#[derive(Clone, Debug)]
pub struct Shape {
    pub name: TableName,
    pub columns: Vec<ShapeColumn>,
    /// Indexes of `columns`. Without a key rows are appended; with an empty one there is one row in all.
    pub key: Option<Vec<usize>>,
    /// The column by which Citus is to spread its rows.
    pub distribute_by: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ShapeColumn {
    pub field: Field,
    /// The type to create it with.
    pub type_name: String,
    /// The scale that a `numeric` has in the source.
    pub scale: Option<i16>,
    /// If its values are added up, the most digits that follow their point, or `i16::MAX` for any number.
    pub sum_scale: Option<i16>,
    /// None for a key column, and where rows are appended.
    pub rule: Option<MergeRule>,
    /// Whether an index that is created for it makes null and `''` one key.
    pub blank_is_null: bool,
}

/// How a table compares with a [`Shape`] that it does not contradict.
#[expect(clippy::large_enum_variant, reason = "it is only returned, never kept")]
pub enum Fit {
    Missing,
    /// It lacks these columns of the shape.
    Lacks {
        table: String,
        columns: Vec<usize>,
    },
    Fits(Table),
}

/// A table that fits an output. Its columns are in the order of the output's.
#[derive(Clone, Debug)]
pub struct Table {
    /// With its schema, and quoted where needed.
    pub name: String,
    oid: Oid,
    columns: Vec<SqlColumn>,
    pub rules: Vec<Option<MergeRule>>,
    /// In the order of the table's index.
    pub key: Option<Vec<KeyPart>>,
    /// Whether a unique index covers the key.
    pub indexed: bool,
    /// The names of all its columns, written or not.
    pub all_columns: Vec<String>,
    /// The columns in which a null stays, with the condition for the stored rows in which it does.
    unfilled: Option<(Vec<String>, String)>,
    /// The live table that it is a rebuild of, and whose limits it shares.
    shadows: Option<String>,
    /// The columns of each further unique constraint in which a row could take over another's value.
    contested: Vec<Vec<String>>,
    /// For a hypertable of TimescaleDB, the column by which it is cut into chunks.
    chunked_by: Option<String>,
    distribution: Option<Distribution>,
    /// Set under row-level security, which refuses COPY.
    policies: Option<OwnRows>,
    /// COPY passes rules over, and MERGE is refused.
    has_rules: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyPart {
    pub column: usize,
    /// Whether the index has `coalesce(column, '')`, which makes null and `''` one key.
    pub blank_is_null: bool,
    /// What the index has in place of the value, so that it can be of any length.
    digest: Option<Digest>,
}

impl Shape {
    /// Gives `None` if the table contradicts the shape; `problems` then says how.
    pub async fn fit(
        &self,
        connection: &mut PgConnection,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Fit>> {
        self.fit_with(None, connection, place, problems).await
    }

    /// As [`Self::fit`], but lets the table whose full name is `rekeyed` have another key, until [`Table::change_key`].
    pub async fn fit_with(
        &self,
        rekeyed: Option<&str>,
        connection: &mut PgConnection,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Fit>> {
        let Some(found) = or_problem(catalog::relation(connection, &self.name).await, place, problems)? else {
            return Ok(None);
        };
        let before = problems.len();
        let Some(mut relation) = found else {
            problems.extend(self.lack_of_citus(connection, place).await?);
            return Ok((problems.len() == before).then_some(Fit::Missing));
        };
        distributed::forbid_nulls(&mut relation);
        let mut refuse = |message: String, help: &str| {
            problems.push(place.problem(format!("table `{}` {message}", relation.name)).help(help));
        };
        if !relation.is_table {
            refuse("is not an ordinary table".into(), "name a table, or one that is missing");
        }
        let mut columns = Vec::new();
        let mut lacking = Vec::new();
        for (index, wanted) in self.columns.iter().enumerate() {
            let Some(column) = relation.columns.iter().find(|column| column.name == wanted.field.name) else {
                lacking.push(index);
                continue;
            };
            let name = &column.name;
            let given = &wanted.field.ty;
            let stored = &column.sql_type;
            let takes = if wanted.rule == Some(MergeRule::Plugin) {
                *given == stored.ty
            } else {
                can_convert(given, &stored.ty)
            };
            if !takes
                || wanted.rule.is_some_and(|rule| {
                    !rule.suits(&stored.ty) || given != &stored.ty && stored.ty == Type::Text && !rule.needs_order()
                })
            {
                let help = "change the column's type, or give it another name in the output";
                refuse(format!("has `{name}` as {}, but the output gives {}", stored.name, given.sql()), help);
            }
            let rounds = match stored.ty {
                Type::Float32 => *given != Type::Float32,
                _ => stored.scale.zip(wanted.sum_scale).is_some_and(|(kept, given)| kept < given),
            };
            if rounds && wanted.sum_scale.is_some() {
                let kept = stored.scale.map_or("a `real`".to_owned(), |scale| format!("a scale of {scale}"));
                refuse(
                    format!("would round the sum `{name}` to {kept} at each run, and the errors would add up"),
                    "make the column plain `numeric` or `double precision`, or round each term, as in `sum(round(x, 2))`",
                );
            }
            if column.generated {
                refuse(format!("generates `{name}` itself"), "leave it out of the output's `columns`");
            }
            columns.push(column.clone());
        }
        let written = |name: &str| self.columns.iter().any(|column| column.field.name == name);
        for column in relation.columns.iter().filter(|c| c.refuses_null && c.default.is_none() && !written(&c.name)) {
            refuse(format!("needs `{}`, which the output does not give", column.name), "add it, or give it a default");
        }
        let index = self.key.as_ref().and_then(|key| relation.indexes.iter().find_map(|index| self.key_in(index, key)));
        let own = |index: &&Index| index.unique && index.columns().all(|name| name.is_some_and(written));
        if let Some((key, other)) = self.key.as_ref().zip(relation.indexes.iter().find(own))
            && index.is_none()
            && rekeyed != Some(&relation.name)
        {
            let ours = key.iter().map(|&c| &self.columns[c].field.name).join(", ");
            let theirs = other.columns().flatten().join(", ");
            let help = "make them the same, or give the output a new `table`";
            refuse(format!("is unique on ({theirs}), but the output's key is ({ours})"), help);
        }
        if let Some((message, help)) = self.distribution_misfit(&relation, index.is_some()) {
            refuse(message, &help);
        }
        let (writable,): (bool,) =
            sqlx::query_as("select bool_and(has_table_privilege($1, privilege)) from unnest($2::text[]) privilege")
                .bind(relation.oid)
                .bind(if self.key.is_some() { &["select", "insert", "update"][..] } else { &["select", "insert"] })
                .fetch_one(&mut *connection)
                .await?;
        if !writable {
            refuse("may not be written by this role".into(), "grant select, insert, update and delete on it");
        }
        let policies =
            if relation.row_security { Some(policies::own_rows(connection, relation.oid).await?) } else { None };
        // Rows that the role cannot see would be loaded again by a renamed output, and by a reset.
        let needed = [Command::Select].into_iter().chain(self.updates().then_some(Command::Update));
        problems.extend(needed.filter_map(|command| Some(policies?.lack(&relation.name, command)?.problem(place))));
        let unique = update::unique_columns(connection, relation.oid).await?;
        Ok(match () {
            () if problems.len() > before => None,
            () if !lacking.is_empty() => Some(Fit::Lacks { table: relation.name, columns: lacking }),
            () => Some(Fit::Fits(self.table(relation, columns, index, unique, policies))),
        })
    }

    /// Whether a row with a stored key changes the stored row.
    fn updates(&self) -> bool {
        self.columns.iter().any(|column| column.rule.is_some())
    }

    /// The shape without some of its columns.
    pub fn without(&self, left_out: &[usize]) -> Self {
        let kept: Vec<usize> = (0..self.columns.len()).filter(|column| !left_out.contains(column)).collect();
        let renumbered =
            |key: &Vec<usize>| key.iter().filter_map(|column| kept.iter().position(|kept| kept == column)).collect();
        let columns = kept.iter().map(|&column| self.columns[column].clone()).collect();
        Self {
            name: self.name.clone(),
            columns,
            key: self.key.as_ref().map(renumbered),
            distribute_by: self.distribute_by.clone(),
        }
    }

    fn table(
        &self,
        relation: Relation,
        columns: Vec<SqlColumn>,
        index: Option<Vec<KeyPart>>,
        mut unique: Vec<Vec<String>>,
        policies: Option<OwnRows>,
    ) -> Table {
        let names = |merged: bool| {
            self.columns.iter().filter(move |column| column.rule.is_some() == merged).map(|column| &column.field.name)
        };
        unique.retain(|among| {
            names(true).any(|name| among.contains(name)) && !names(false).all(|name| among.contains(name))
        });
        Table {
            name: relation.name,
            oid: relation.oid,
            columns,
            rules: self.columns.iter().map(|column| column.rule).collect(),
            indexed: index.is_some(),
            all_columns: relation.columns.into_iter().map(|column| column.name).collect(),
            key: index.or(self.own_key()),
            unfilled: None,
            shadows: None,
            contested: unique,
            chunked_by: relation.chunked_by,
            distribution: relation.distribution,
            policies,
            has_rules: relation.has_rules,
        }
    }

    /// The key in the index's order, if the index is unique on just its columns.
    fn key_in(&self, index: &Index, key: &[usize]) -> Option<Vec<KeyPart>> {
        KeyPart::all_of(
            index,
            &key.iter().map(|&column| (column, self.columns[column].field.name.as_str())).collect_vec(),
        )
    }

    /// Creates the table, and its schema if that is missing too.
    pub async fn create(&self, tx: &mut Transaction) -> Result<()> {
        let created: Result<()> = async {
            if let Some(schema) = &self.name.schema {
                // Asked first, since `if not exists` needs the right to create even when there is nothing to do.
                let missing = sqlx::query_scalar("select to_regnamespace($1) is null").bind(sql::name(schema));
                if missing.fetch_one(&mut **tx).await? {
                    tx.run(format!("create schema {}", sql::name(schema))).await?;
                }
            }
            let columns = self.columns.iter().map(ShapeColumn::declaration).join(", ");
            tx.run(format!("create table {} ({columns})", self.name)).await?;
            give_replica_identity(tx, &self.name).await?;
            self.create_index(tx, &self.name, self.own_key()).await?;
            distributed::distribute(tx, &self.name, self.distribute_by.as_ref(), None).await
        }
        .await;
        created.doing(|| format!("creating table {}", self.name))
    }

    pub async fn add_columns(&self, tx: &mut Transaction, columns: &[usize]) -> Result<()> {
        let added =
            columns.iter().map(|&column| format!("add column {}", self.columns[column].declaration())).join(", ");
        let altered = tx.alter(format!("alter table {} {added}", self.name), BRIEFLY).await;
        altered.doing(|| format!("adding a column to {}", self.name))
    }

    /// Creates an empty table for a rebuild, with the columns of all the shapes that share one live table.
    /// It takes their types and its index and checks from the live table, where that has them.
    pub async fn create_shadow(shapes: &[&Self], tx: &mut Transaction, name: &TableName) -> Result<()> {
        let first = shapes[0];
        let live = catalog::relation(tx, &first.name).await?;
        let has = |name: &str| live.iter().flat_map(|live| &live.columns).any(|column| column.name == name);
        let columns =
            shapes.iter().flat_map(|shape| &shape.columns).unique_by(|column| &column.field.name).map(|column| {
                let name = sql::name(&column.field.name);
                if has(&column.field.name) { name } else { format!("null::{} as {name}", column.type_name) }
            });
        let from = live.as_ref().map_or(String::new(), |live| format!("from {}", live.name));
        tx.run(format!("create table {name} as select {} {from} with no data", { columns }.join(", "))).await?;
        give_replica_identity(tx, name).await?;
        if let Some(live) = &live {
            // A row that the live table refuses must be set aside by the rebuild too.
            let checks = sqlx::query_scalar(
                "select pg_get_constraintdef(oid) from pg_constraint where conrelid = $1 and contype = 'c' and conkey <@ array(
                     select live.attnum from pg_attribute live join pg_attribute aside using (attname)
                     where (live.attrelid, aside.attrelid) = ($1, $2::regclass) and live.attnum > 0)",
            );
            let checks: Vec<String> = checks.bind(live.oid).bind(name.to_string()).fetch_all(&mut **tx).await?;
            for check in checks {
                tx.run(format!("alter table {name} add {check}")).await?;
            }
        }
        let live_key = first
            .key
            .as_ref()
            .zip(live.as_ref())
            .and_then(|(key, live)| live.indexes.iter().find_map(|index| first.key_in(index, key)));
        first.create_index(tx, name, live_key.or(first.own_key())).await?;
        let column = live.as_ref().and_then(Relation::distributed_by);
        distributed::distribute(tx, name, column, live.as_ref()).await
    }

    /// The key as a table that Millrace creates has it.
    fn own_key(&self) -> Option<Vec<KeyPart>> {
        let part =
            |&column: &usize| KeyPart { column, blank_is_null: self.columns[column].blank_is_null, digest: None };
        self.key.as_ref().map(|key| key.iter().map(part).collect())
    }

    async fn create_index(&self, tx: &mut Transaction, table: &TableName, key: Option<Vec<KeyPart>>) -> Result<()> {
        let parts =
            key.iter().flatten().map(|part| part.indexed(sql::name(&self.columns[part.column].field.name))).join(", ");
        if !parts.is_empty() {
            tx.run(format!("create unique index on {table} ({parts}) nulls not distinct")).await?;
        }
        Ok(())
    }
}

/// A table without one refuses updates and deletes once it is published, as by a publication of all tables. An index
/// will not do, since a key may have nulls.
async fn give_replica_identity(tx: &mut Transaction, table: &TableName) -> Result<()> {
    tx.run(format!("alter table {table} replica identity full")).await.map(drop)
}

impl ShapeColumn {
    fn declaration(&self) -> String {
        format!("{} {}", sql::name(&self.field.name), self.type_name)
    }
}

impl KeyPart {
    /// The parts of an index, if it is unique on just the given columns, each with its number.
    fn all_of(index: &Index, key: &[(usize, &str)]) -> Option<Vec<Self>> {
        let parts = index.parts.iter().map(|part| {
            let part = part.as_ref()?;
            let (column, _) = key.iter().find(|(_, name)| *name == part.column)?;
            Some(Self { column: *column, blank_is_null: part.blank_is_null, digest: part.digest })
        });
        parts.collect::<Option<Vec<_>>>().filter(|parts| index.unique && parts.len() == key.len())
    }

    /// The part as the index has it.
    fn indexed(&self, column: String) -> String {
        let value = self.expression(column);
        self.digest.map_or(value.clone(), |digest| digest.apply(&value))
    }

    /// The value by which keys are equal.
    fn expression(&self, column: String) -> String {
        if self.blank_is_null { format!("coalesce({column}, '')") } else { column }
    }
}

impl Table {
    /// What the codec must turn each column into.
    pub fn targets(&self) -> Vec<Target> {
        let target = |column: &SqlColumn| Target {
            name: column.name.clone(),
            ty: column.sql_type.ty.clone(),
            jsonb: column.sql_type.jsonb,
            item_oid: column.sql_type.item_oid,
            max_chars: column.sql_type.max_chars,
            not_null: column.refuses_null,
        };
        self.columns.iter().map(target).collect()
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(SqlColumn::field).collect()
    }

    /// With the columns of another view of the same table that this one lacks.
    pub fn merged_with(&self, other: &Self) -> Self {
        let mut merged = self.clone();
        merged.contested = self.contested.iter().chain(&other.contested).unique().cloned().collect();
        for (column, rule) in other.columns.iter().zip(&other.rules) {
            if merged.columns.iter().all(|known| known.name != column.name) {
                merged.columns.push(column.clone());
                merged.rules.push(*rule);
            }
        }
        merged
    }

    /// Refusing the nulls and long keys that another table refuses, so that rows fail or are set aside in both alike.
    pub fn refusing_like(mut self, other: &Self) -> Self {
        self.shadows = Some(other.name.clone());
        for column in &mut self.columns {
            column.refuses_null |= other.columns.iter().any(|theirs| theirs.name == column.name && theirs.refuses_null);
        }
        self
    }

    pub async fn is_empty(&self, connection: &mut PgConnection) -> Result<bool> {
        let question = format!("select not exists (select 1 from {})", self.name);
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).fetch_one(connection).await?)
    }

    /// Even a unique index allows that, for keys with a null. Scans the table.
    pub async fn repeats_a_key(&self, connection: &mut PgConnection) -> Result<bool> {
        let Some(key) = &self.key else { return Ok(false) };
        let parts = key.iter().map(|part| part.expression(self.column("t", part.column))).join(", ");
        let group = if key.is_empty() { String::new() } else { format!("group by {parts}") };
        let question = format!("select exists (select 1 from {} as t {group} having count(*) > 1)", self.name);
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).fetch_one(connection).await?)
    }

    fn column(&self, alias: &str, index: usize) -> String {
        format!("{alias}.{}", sql::name(&self.columns[index].name))
    }

    fn column_list(&self) -> String {
        self.columns.iter().map(|column| sql::name(&column.name)).join(", ")
    }
}

//! Tables that Citus spreads over its nodes.
//!
//! Citus joins such a table to a local one in a query, by sending the local rows to the nodes. But it has no `MERGE`
//! from a local table, and in an update or a delete it refuses functions that are not immutable, such as a cast of a
//! time to text. So a query first works out which rows change and how, and a plain statement then finds them again.

use std::collections::BTreeSet;

use itertools::Itertools;
use millrace_model::{Place, Problem};
use sqlx::{AssertSqlSafe, PgConnection};

use super::{
    Shape, Table,
    merge::NullPattern,
    update::{Assignment, Matched},
};
use crate::{
    Error, Result, Transaction,
    catalog::Relation,
    sql::{self, TableName},
};

/// Has the key of each row that the last query found, and its new values.
const MATCHED: &str = "pg_temp.millrace_matched";
const ROWS_PER_DELETE: usize = 10_000;

/// Does nothing without a column. `beside` is a table whose rows with the same value are to be on the same node.
pub(super) async fn distribute(
    tx: &mut Transaction,
    table: &TableName,
    column: Option<&String>,
    beside: Option<&Relation>,
) -> Result<()> {
    let Some(column) = column.filter(|_| !table.is_temporary()) else { return Ok(()) };
    let create = sqlx::query("select create_distributed_table($1::regclass, $2, colocate_with => $3)");
    let create = create.bind(table.to_string()).bind(column).bind(beside.map_or("default", |other| &other.name));
    Ok(create.execute(&mut **tx).await.map(drop)?)
}

/// Citus has no place for a row whose distribution column is null, whatever the table's constraints say.
pub(super) fn forbid_nulls(table: &mut Relation) {
    let name = table.distributed_by().cloned();
    for column in table.columns.iter_mut().filter(|column| Some(&column.name) == name.as_ref()) {
        column.not_null = true;
        column.refuses_null = true;
    }
}

impl Shape {
    pub(super) async fn lack_of_citus(&self, connection: &mut PgConnection, place: &Place) -> Result<Option<Problem>> {
        let is_missing = sqlx::query_scalar("select not exists (select from pg_extension where extname = 'citus')");
        if self.distribute_by.is_none() || !is_missing.fetch_one(connection).await? {
            return Ok(None);
        }
        let problem = place.problem("`distribute_by` needs the extension Citus, which the metrics database lacks");
        Ok(Some(problem.help("connect to the coordinator of a Citus cluster, or remove `distribute_by`")))
    }

    /// What is wrong with how a table is spread, to follow its name, and what to do.
    pub(super) fn distribution_misfit(&self, table: &Relation, is_indexed: bool) -> Option<(String, String)> {
        let column = table.distributed_by();
        let names = || self.columns.iter().map(|column| &column.field.name);
        let is_in_key = |index: &usize| self.key.as_ref().is_none_or(|key| key.contains(index));
        let is_own = self.name.is_temporary() || self.name.schema.as_deref() == Some("millrace");
        if let Some(wanted) = self.distribute_by.as_ref().filter(|wanted| column != Some(wanted) && !is_own) {
            let function = if column.is_some() { "alter_distributed_table" } else { "create_distributed_table" };
            let help = format!("select {function}('{}', '{wanted}'), or remove `distribute_by`", table.name);
            return Some((format!("is not distributed by `{wanted}`"), help));
        }
        if let Some(column) = column.filter(|it| !names().positions(|name| name == *it).any(|index| is_in_key(&index)))
        {
            let help = "store that column, and have it in the key".to_owned();
            return Some((format!("is distributed by `{column}`, which does not identify the output's rows"), help));
        }
        let is_replicated = table.distribution.as_ref().is_some_and(|it| it.is_replicated);
        if is_replicated && column.is_none() {
            let help = format!("select undistribute_table('{}'), or give the output a new `table`", table.name);
            return Some(("is a reference table, which Citus cannot update from local rows".to_owned(), help));
        }
        (is_replicated && !is_indexed).then(|| {
            let help = "give the output a key, and the table a unique index on it".to_owned();
            ("has copies on several nodes, in which a row cannot be found again".to_owned(), help)
        })
    }
}

impl Table {
    pub fn is_distributed(&self) -> bool {
        self.distribution.is_some()
    }

    /// The index of the column by which its rows are spread.
    pub(super) fn distribution_column(&self) -> Option<usize> {
        let name = self.distribution.as_ref()?.column.as_ref()?;
        self.columns.iter().position(|column| column.name == *name)
    }

    /// A local table, in a form that can be joined to this one.
    pub(super) fn joinable(&self, local: &str) -> String {
        if self.is_distributed() { format!("(select * from {local} offset 0)") } else { local.to_owned() }
    }

    /// A table with the keys of these stored rows, and perhaps of others, that a query of local rows can look into.
    pub(super) async fn keys_among(&self, tx: &mut Transaction, rows: &Matched) -> Result<String> {
        if !self.is_distributed() {
            return Ok(self.name.clone());
        }
        self.list_matched(tx, rows, &[]).await.map(|_| MATCHED.to_owned())
    }

    /// Counts the rows.
    pub(super) async fn update_distributed(
        &self,
        tx: &mut Transaction,
        rows: &Matched,
        assignments: &[Assignment],
    ) -> Result<u64> {
        let listed = self.list_matched(tx, rows, assignments).await?;
        let assign = |(number, assignment): (usize, &Assignment)| Assignment {
            column: assignment.column.clone(),
            value: format!("s.\"#{number}\""),
        };
        tx.run(self.updating(&listed, &assignments.iter().enumerate().map(assign).collect_vec())).await
    }

    /// Counts the rows.
    pub(super) async fn delete_distributed(&self, tx: &mut Transaction, rows: &Matched) -> Result<u64> {
        if self.indexed {
            let listed = self.list_matched(tx, rows, &[]).await?;
            return tx.run(self.deleting(&listed)).await;
        }
        // Copies of a row differ only in their places, which Citus takes only as constants.
        let shard = self.distribution_column();
        let value = shard.map_or("true".to_owned(), |index| self.column("t", index));
        let type_name = shard.map_or("bool", |index| &self.columns[index].sql_type.name);
        let places = self.selecting(rows, &format!("distinct {value}::text, t.tableoid::text, t.ctid::text"));
        tx.run(format!("declare millrace_places no scroll cursor for {places}")).await?;
        let mut deleted = 0;
        loop {
            let fetch = sqlx::query_as(AssertSqlSafe(format!("fetch {ROWS_PER_DELETE} from millrace_places")));
            let page: Vec<(String, String, String)> = fetch.persistent(false).fetch_all(&mut **tx).await?;
            if page.is_empty() {
                return tx.run("close millrace_places").await.map(|_| deleted);
            }
            let delete = format!(
                "delete from {} as t where t.ctid = any({places}::tid[]) and (({value}, t.tableoid, t.ctid) in (
                     select * from unnest({}::{type_name}[], {}::oid[], {places}::tid[]))) is true",
                self.name,
                sql::text_array(page.iter().map(|(value, _, _)| value.as_str())),
                sql::text_array(page.iter().map(|(_, table, _)| table.as_str())),
                places = sql::text_array(page.iter().map(|(_, _, place)| place.as_str())),
            );
            // Someone has updated a row since, and so moved it.
            if tx.run(delete).await? != page.len() as u64 {
                return Err(Error::Altered);
            }
            deleted += page.len() as u64;
        }
    }

    /// Fills [`MATCHED`], and gives the same rows as they are found from there.
    async fn list_matched(&self, tx: &mut Transaction, rows: &Matched, assignments: &[Assignment]) -> Result<Matched> {
        let key = self.key.as_deref().unwrap_or_default();
        let values = assignments.iter().enumerate().map(|(number, it)| format!("{} as \"#{number}\"", it.value));
        let select = key.iter().map(|part| self.column("t", part.column)).chain(values).chain(["true".to_owned()]);
        let query = self.selecting(rows, &{ select }.join(", "));
        tx.run(format!("drop table if exists {MATCHED}; create temp table {MATCHED} on commit drop as {query}"))
            .await?;
        let nulls = key.iter().map(|part| format!("{} is null", part.expression(self.column("s", part.column))));
        let patterns = format!("select distinct array[{}]::bool[] from {MATCHED} as s", { nulls }.join(", "));
        let patterns: Vec<NullPattern> =
            sqlx::query_scalar(AssertSqlSafe(patterns)).persistent(false).fetch_all(&mut **tx).await?;
        Ok(self.matching(MATCHED, &BTreeSet::from_iter(patterns), "true"))
    }

    fn selecting(&self, Matched { others, conditions }: &Matched, select: &str) -> String {
        let query = |condition| format!("(select {select} from {} as t, {others} where {condition})", self.name);
        conditions.iter().map(query).join(" union all ")
    }
}

//! Updates and removals of stored rows, in tables that a plain statement would fail in or harm.
//!
//! A unique index is checked row by row, so two rows cannot swap their values in it, even in one statement. Such rows
//! are first given values that no row has. If a check refuses those, they are deleted and inserted again, with all
//! their columns, provided that no foreign key or trigger would act on that.

use std::fmt;

use itertools::Itertools;
use millrace_model::{MergeRule, Type};
use sqlx::{AssertSqlSafe, PgConnection, postgres::types::Oid};

use super::Table;
use crate::{Result, Transaction, catalog::policies::Command, sql};

/// Up to this many times are listed one by one, which spares the chunks between them.
const MAX_LISTED_TIMES: usize = 1000;

/// Some stored rows, `t`, found by a join.
#[derive(Clone)]
pub(super) struct Matched {
    /// What they are joined to.
    pub others: String,
    /// Any of these finds a row. They are kept apart, since an index serves each but not all at once.
    pub conditions: Vec<String>,
}

impl Matched {
    pub fn all_where(condition: String) -> Self {
        Self { others: "(select 1) as \"#one\"".to_owned(), conditions: vec![condition] }
    }
}

/// A new value for a column.
pub(super) struct Assignment {
    pub column: String,
    pub value: String,
}

impl fmt::Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", sql::name(&self.column), self.value)
    }
}

impl Assignment {
    /// Marks a row as being there again.
    pub fn not_gone(column: &str) -> Self {
        Self { column: column.to_owned(), value: "null::timestamptz".to_owned() }
    }
}

/// For each unique or exclusion constraint of a table, the columns that it depends on.
pub(super) async fn unique_columns(connection: &mut PgConnection, table: Oid) -> Result<Vec<Vec<String>>> {
    let found = sqlx::query_scalar(
        "select array_agg(distinct attname::text) from pg_index join pg_attribute on attrelid = indrelid
         where (indisunique or indisexclusion)
           and indrelid = any(array(select relid::oid from pg_partition_tree($1)) || $1)
           and (attnum = any((indkey::int2[])[0:indnkeyatts - 1]) or (indexprs is not null or indpred is not null) and attnum in (
               select refobjsubid from pg_depend where (classid, objid, refobjid) = ('pg_class'::regclass, indexrelid, indrelid)))
           and attnum > 0
         group by indexrelid",
    );
    Ok(found.bind(table).fetch_all(connection).await?.into_iter().unique().collect())
}

impl Table {
    /// Counts the rows.
    pub(super) async fn update(&self, tx: &mut Transaction, rows: Matched, assignments: &[Assignment]) -> Result<u64> {
        let Some(rows) = self.narrow(tx, rows).await? else { return Ok(0) };
        self.need_policy(Command::Update)?;
        if self.is_distributed() {
            return self.update_distributed(tx, &rows, assignments).await;
        }
        let update = self.updating(&rows, assignments);
        if self.contested.is_empty() {
            return tx.run(update).await;
        }
        tx.run("savepoint swap").await?;
        let mut updated = tx.run(update.clone()).await;
        if updated.as_ref().is_err_and(|error| error.is_conflict()) {
            tx.run("rollback to savepoint swap").await?;
            let mut again = self.park(tx, &rows, assignments).await;
            if again.is_ok() {
                again = tx.run(update.clone()).await;
            }
            if again.as_ref().is_err_and(|error| error.is_data()) {
                tx.run("rollback to savepoint swap").await?;
                again = match self.reinserting(tx, &rows, assignments).await? {
                    Some(statement) => tx.run(statement).await,
                    None => return updated,
                };
            }
            updated = again;
        }
        let updated = updated?;
        tx.run("release savepoint swap").await.map(|_| updated)
    }

    /// Deletes the rows, or sets their `gone` column. Counts them.
    pub(super) async fn remove(&self, tx: &mut Transaction, rows: Matched, gone: Option<&str>) -> Result<u64> {
        if let Some(gone) = gone {
            let unmarked = |condition| format!("{condition} and t.{} is null", sql::name(gone));
            let rows = Matched { conditions: rows.conditions.iter().map(unmarked).collect(), ..rows };
            return self.update(tx, rows, &[Assignment { column: gone.to_owned(), value: "now()".to_owned() }]).await;
        }
        let Some(rows) = self.narrow(tx, rows).await? else { return Ok(0) };
        self.need_policy(Command::Delete)?;
        if self.is_distributed() {
            self.delete_distributed(tx, &rows).await
        } else {
            tx.run(self.deleting(&rows)).await
        }
    }

    /// Fails where row-level security could have the command pass over rows.
    pub(super) fn need_policy(&self, command: Command) -> Result<()> {
        self.policies.and_then(|own| own.lack(&self.name, command)).map_or(Ok(()), |lack| Err(lack.into()))
    }

    /// TimescaleDB decompresses every chunk that a statement's constants do not rule out, so for a hypertable the
    /// rows' times are looked up and said outright. Gives `None` if there are known to be no rows.
    async fn narrow(&self, tx: &mut Transaction, rows: Matched) -> Result<Option<Matched>> {
        let Some(time) = &self.chunked_by else { return Ok(Some(rows).filter(|rows| !rows.conditions.is_empty())) };
        let time = format!("t.{}", sql::name(time));
        let mut conditions = Vec::new();
        for condition in &rows.conditions {
            let question = format!(
                "select {time}::text from {} as t, {} where {condition} group by {time} order by {time}",
                self.name, rows.others
            );
            let times: Vec<String> =
                sqlx::query_scalar(AssertSqlSafe(question)).persistent(false).fetch_all(&mut **tx).await?;
            let Some((first, last)) = times.first().zip(times.last()) else { continue };
            let mut narrowed =
                format!("{condition} and {time} between {} and {}", sql::literal(first), sql::literal(last));
            if times.len() <= MAX_LISTED_TIMES {
                narrowed += &format!(" and {time} in ({})", times.iter().map(|time| sql::literal(time)).join(", "));
            }
            conditions.push(narrowed);
        }
        Ok(Some(Matched { conditions, ..rows }).filter(|rows| !rows.conditions.is_empty()))
    }

    pub(super) fn deleting(&self, Matched { others, conditions }: &Matched) -> String {
        let delete = |condition| format!("delete from {} as t using {others} where {condition}", self.name);
        conditions.iter().map(delete).join(";\n")
    }

    pub(super) fn updating(&self, Matched { others, conditions }: &Matched, assignments: &[Assignment]) -> String {
        let set = assignments.iter().join(", ");
        conditions
            .iter()
            .map(|condition| format!("update {} as t set {set} from {others} where {condition}", self.name))
            .join(";\n")
    }

    /// For each contested constraint, gives one column a value that no row has or will have, in the rows that change.
    async fn park(&self, tx: &mut Transaction, rows: &Matched, assignments: &[Assignment]) -> Result<u64> {
        tx.run("create temp sequence if not exists millrace_spare; select setval('pg_temp.millrace_spare', 1)").await?;
        let mut parked = 0;
        for columns in &self.contested {
            let assigned = || assignments.iter().filter(|assignment| columns.contains(&assignment.column));
            let Some(spare) = assigned().find_map(|assignment| self.spare(rows, assignment)) else { continue };
            let changes = assigned().map(|Assignment { column, value }| {
                format!("t.{}::text is distinct from ({value})::text", sql::name(column))
            });
            let changes = sql::any(changes);
            let conditions = rows.conditions.iter().map(|condition| format!("{condition} and {changes}")).collect();
            parked += tx.run(self.updating(&Matched { conditions, others: rows.others.clone() }, &[spare])).await?;
        }
        Ok(parked)
    }

    /// `None` if the column's new value depends on its old one, or its type has no values to spare.
    fn spare(&self, rows: &Matched, Assignment { column, value }: &Assignment) -> Option<Assignment> {
        const NEXT: &str = "nextval('pg_temp.millrace_spare')::int";
        let index = self.columns.iter().position(|stored| stored.name == *column)?;
        let sql_type = Some(&self.columns[index].sql_type).filter(|_| self.rules[index] == Some(MergeRule::Last))?;
        let table = &self.name;
        let old = self.column("t", index);
        let new = rows
            .conditions
            .iter()
            .map(|condition| format!("(select max({value}) from {table} as t, {} where {condition})", rows.others));
        let greatest = format!("greatest((select max({old}) from {table} as t), {})", { new }.join(", "));
        let value = match &sql_type.ty {
            // A character of Unicode's private planes comes first, so that even a `char(1)` has room.
            Type::Text if sql_type.binary || sql_type.name.ends_with("citext") => format!(
                "left(chr(983040 + {NEXT} % 131000) || {old}, {})",
                sql_type.max_chars.unwrap_or(i32::MAX as u32)
            ),
            Type::Uuid => "gen_random_uuid()".to_owned(),
            Type::Timestamp | Type::Timestamptz => format!("{greatest} + {NEXT} * interval '1 second'"),
            Type::Int16 | Type::Int32 | Type::Int64 | Type::Numeric | Type::Float32 | Type::Float64 | Type::Date => {
                format!("{greatest} + {NEXT}")
            }
            _ => return None,
        };
        Some(Assignment { column: column.clone(), value })
    }

    /// The statement that deletes the rows and inserts them as they are to be, unless anything would notice.
    async fn reinserting(
        &self,
        tx: &mut Transaction,
        rows: &Matched,
        assignments: &[Assignment],
    ) -> Result<Option<String>> {
        let columns = sqlx::query_scalar(
            "with family as (select unnest(array(select relid::oid from pg_partition_tree($1)) || $1) as oid)
             select attname::text from pg_attribute
             where attrelid = $1 and attnum > 0 and not attisdropped and attgenerated = ''
               and has_table_privilege($1, 'delete')
               and not exists (select from pg_constraint where confrelid in (table family) and confdeltype <> 'a')
               and not exists (select from pg_trigger where tgrelid in (table family) and not tgisinternal)",
        );
        let columns: Vec<String> = columns.bind(self.oid).fetch_all(&mut **tx).await?;
        let value = |column: &String| {
            let assigned = assignments.iter().find(|assignment| assignment.column == *column);
            assigned.map_or(format!("t.{}", sql::name(column)), |assignment| assignment.value.clone())
        };
        // The order has every row deleted before the first is inserted.
        Ok((!columns.is_empty() && self.need_policy(Command::Delete).is_ok()).then(|| {
            format!(
                "with deleted as (delete from {table} as t using {} where {} returning {})
             insert into {table} ({}) overriding system value select * from deleted order by random()",
                rows.others,
                sql::any(rows.conditions.clone()),
                columns.iter().map(value).join(", "),
                columns.iter().map(|column| sql::name(column)).join(", "),
                table = self.name,
            )
        }))
    }
}

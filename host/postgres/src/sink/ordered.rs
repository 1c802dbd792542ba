//! The table in which Millrace keeps an ordered step's input, so that it can read any group again, whole and in order.
//!
//! Triggers note each change of it in `millrace.changed_groups`, in the transaction that makes the change. Whoever
//! writes the table or takes those notes holds its lock.

use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::Decoder;
use millrace_model::{Batch, Field, Grouping, Reach, STARTS_GROUP, Type};
use tokio::sync::mpsc;

use super::{Extent, Shape, Table};
use crate::{Horizon, Result, Transaction, query::finish_whole, sql};

/// How the name of every input table begins. They are in schema `millrace`.
pub const INPUT_PREFIX: &str = "ordered_";

/// Has each changed group's columns, the times between which its output is replaced (`#from`, `#to`), and the time
/// from which its input is read for that (`#start`).
const SPANS: &str = "pg_temp.millrace_spans";

#[derive(Clone, Debug)]
pub struct OrderedInput {
    pub shape: Shape,
    pub grouping: Grouping,
    /// The columns that order the rows which `grouping` leaves tied.
    pub ties: Vec<String>,
    pub output: OutputGroups,
}

/// The names that the output's table has for a grouping's columns.
#[derive(Clone, Debug)]
pub struct OutputGroups {
    pub by: Vec<String>,
    pub time: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Groups {
    All,
    /// Those that [`OrderedInput::take_changes`] has just listed in this transaction.
    Changed,
}

impl OrderedInput {
    /// Without its schema.
    pub fn name(&self) -> &str {
        &self.shape.name.table
    }

    /// Gives a table that has just been created its index and triggers.
    pub async fn equip(&self, tx: &mut Transaction) -> Result<()> {
        let table = &self.shape.name;
        let spans = sql::literal(&self.spans_of("changed", self.time().map(|time| [time, time])));
        for (event, side) in [("insert", "new"), ("update", "old"), ("update", "new"), ("delete", "old")] {
            tx.run(format!(
                "create trigger {event}_{side} after {event} on {table} referencing {side} table as changed
                 execute function millrace.note_changed_groups({spans})"
            ))
            .await?;
        }
        create_index(tx, &table.to_string(), &self.grouping.by, self.time()).await?;
        self.note_all_changed(tx).await
    }

    /// Lets the rows of a span be found in an output's table.
    pub async fn index_output(&self, tx: &mut Transaction, output: &Table) -> Result<()> {
        create_index(tx, &output.name, &self.output.by, self.time().and(self.output.time.as_deref())).await
    }

    pub async fn clear(&self, tx: &mut Transaction) -> Result<()> {
        self.note_all_changed(tx).await?;
        tx.run(format!("delete from {}", self.shape.name)).await.map(drop)
    }

    pub async fn note_all_changed(&self, tx: &mut Transaction) -> Result<()> {
        let note = sqlx::query("insert into millrace.changed_groups values ($1, null)").bind(self.name());
        Ok(note.execute(&mut **tx).await.map(drop)?)
    }

    /// Gives the groups whose output must be made again, if there are any, and forgets that they have changed.
    pub async fn take_changes(&self, tx: &mut Transaction) -> Result<Option<Groups>> {
        let found = sqlx::query_scalar("select bool_or(span is null) from millrace.changed_groups where input = $1");
        let groups = match found.bind(self.name()).fetch_one(&mut **tx).await? {
            None => return Ok(None),
            Some(true) => Groups::All,
            Some(false) => self.list_spans(tx).await.map(|()| Groups::Changed)?,
        };
        let forget = sqlx::query("delete from millrace.changed_groups where input = $1").bind(self.name());
        forget.execute(&mut **tx).await?;
        Ok(Some(groups))
    }

    /// Widens each group's changed times to all that they can affect.
    async fn list_spans(&self, tx: &mut Transaction) -> Result<()> {
        let table = &self.shape.name;
        let by = &self.grouping.by;
        let typed = |name: &str, like: &str| format!("{} {}", sql::name(name), self.field(like).ty.sql());
        let ends = self.time().into_iter().flat_map(|time| [typed("#from", time), typed("#to", time)]);
        let noted = format!(
            "millrace.changed_groups as \"#noted\", jsonb_to_record(\"#noted\".span) as changed({})",
            by.iter().map(|name| typed(name, name)).chain(ends).chain(["\"#rows\" bigint".to_owned()]).join(", "),
        );
        let noted = format!(
            "(select changed.* from {noted} where \"#noted\".input = {}) as changed",
            sql::literal(self.name())
        );
        let changed = self.spans_of(&noted, self.time().map(|_| ["#from", "#to"]));

        let time = format!("t.{}", sql::name(&self.grouping.order[0]));
        let rows = format!("from {table} as t where {} and {}", same_group("t", by, "c", by), self.is_given());
        let ends = match self.grouping.reach {
            Reach::Group => "null".to_owned(),
            Reach::Gap { microseconds } => {
                let gap = format!("interval '{microseconds} microseconds'");
                // Each step leaps to the furthest row within the gap, until there is none.
                let walk = |start: &str, extreme: &str, near: String| {
                    format!(
                        "(with recursive walk(at) as (
                             select c.\"{start}\" union all
                             select (select {extreme}({time}) {rows} and {near}) from walk where walk.at is not null)
                          select {extreme}(walk.at) from walk)"
                    )
                };
                let from = walk("#from", "min", format!("{time} < walk.at and {time} >= walk.at - {gap}"));
                let to = walk("#to", "max", format!("{time} > walk.at and {time} <= walk.at + {gap}"));
                format!(
                    "at as \"#from\", {to} as \"#to\", at as \"#start\" from (select {from} as at offset 0) as first"
                )
            }
            Reach::Preceding { rows: count } => {
                let nearest = |end: &str, extreme: &str, side: &str, direction: &str| {
                    format!(
                        "coalesce((select {extreme}(at) from (select {time} as at {rows} and {time} {side} c.\"{end}\"
                                   order by {time} {direction} limit {count}) as near), c.\"{end}\")"
                    )
                };
                let to = nearest("#to", "max", ">", "asc");
                format!("c.\"#from\", {to} as \"#to\", {} as \"#start\"", nearest("#from", "min", "<", "desc"))
            }
        };
        let kept = by.iter().map(|name| format!("c.{}, ", sql::name(name))).join("");
        let widened = if self.time().is_some() { "ends.*" } else { "c.\"#rows\"" };
        // Compiling these plans would take longer than following the index.
        tx.run(format!(
            "set local jit = off; set local random_page_cost = 1; drop table if exists {SPANS};
             create temp table {SPANS} on commit drop as
             select {kept}{widened} from ({changed}) as c, lateral (select {ends}) as ends;
             analyze {SPANS}"
        ))
        .await
        .map(drop)
    }

    /// A query of each group among some rows. Given two columns, it has the least of one and the greatest of the other.
    fn spans_of(&self, rows: &str, ends: Option<[&str; 2]>) -> String {
        let by = self.grouping.by.iter().map(|name| sql::name(name)).collect_vec();
        let ends = ends.map(|ends| ends.map(sql::name));
        let span = ends.iter().map(|[from, to]| format!("min({from}) as \"#from\", max({to}) as \"#to\""));
        format!(
            "select {} from {rows} group by ({}) having count({}) > 0",
            by.iter().cloned().chain(span).chain(["count(*) as \"#rows\"".to_owned()]).join(", "),
            by.join(", "),
            ends.as_ref().map_or("*", |[from, _]| from),
        )
    }

    /// The condition for the rows `t` of the output that some groups give.
    pub fn output_of(&self, groups: Groups) -> Option<String> {
        let same = same_group("t", &self.output.by, "\"#span\"", &self.grouping.by);
        let time = self.time().and(self.output.time.as_deref());
        let during =
            time.map(|time| format!("t.{} between \"#span\".\"#from\" and \"#span\".\"#to\"", sql::name(time)));
        let within = sql::all([same].into_iter().chain(during));
        // The planner cannot go from the spans to an index by that condition, but it can by these wider ones.
        let hash =
            |alias: &str, names: &[String]| hash_of(names.iter().map(|name| format!("{alias}.{}", sql::name(name))));
        let by = Some(&self.output.by).filter(|by| !by.is_empty());
        let by =
            by.map(|by| format!("{} in (select {} from {SPANS} as s)", hash("t", by), hash("s", &self.grouping.by)));
        let times = time.map(|time| {
            format!(
                "t.{} between (select min(\"#from\") from {SPANS}) and (select max(\"#to\") from {SPANS})",
                sql::name(time)
            )
        });
        let exact = format!("exists (select from {SPANS} as \"#span\" where {within})");
        (groups == Groups::Changed).then(|| sql::all(by.into_iter().chain(times).chain([exact])))
    }

    /// Sends the groups' rows in order, with [`STARTS_GROUP`]. `table` is this one or its shadow.
    pub async fn read(
        &self,
        tx: &mut Transaction,
        table: &Table,
        groups: Groups,
        is_full: impl Fn(&Decoder) -> bool,
        batches: mpsc::Sender<Batch>,
    ) -> Result<()> {
        let Grouping { by, order, .. } = &self.grouping;
        let sorted = |name: &String| match self.field(name).ty {
            Type::Text => format!("t.{} collate \"C\"", sql::name(name)),
            Type::Json | Type::Array(_) if !by.contains(name) && !order.contains(name) => {
                format!("t.{}::text collate \"C\"", sql::name(name))
            }
            _ => format!("t.{}", sql::name(name)),
        };
        let during = self.time().map(|time| format!("t.{} between s.\"#start\" and s.\"#to\"", sql::name(time)));
        let spans = match groups {
            Groups::All => String::new(),
            Groups::Changed => {
                format!("join {SPANS} as s on {}", sql::all([same_group("t", by, "s", by)].into_iter().chain(during)))
            }
        };
        let partition =
            if by.is_empty() { String::new() } else { format!("partition by {}", by.iter().map(sorted).join(", ")) };
        let statement = format!(
            "copy (select {}, row_number() over ({partition} order by {}) = 1 from {} as t {spans} where {} order by {})
             to stdout (format binary)",
            table.columns.iter().map(|column| column.read_from("t")).join(", "),
            order.iter().chain(&self.ties).map(sorted).join(", "),
            table.name,
            self.is_given(),
            by.iter().chain(order).chain(&self.ties).map(sorted).join(", "),
        );
        let mut decoder =
            Decoder::new(table.fields().into_iter().chain([Field::new(STARTS_GROUP, Type::Bool)]).collect());
        tx.run("set local work_mem = '64MB'".to_owned()).await?;
        let mut messages = tx.copy_out_raw(&statement).await?;
        while let Some(message) = messages.try_next().await? {
            decoder.push_copy(&message)?;
            // A receiver that has gone has its own error to report.
            if decoder.rows() > 0 && is_full(&decoder) && batches.send(finish_whole(&mut decoder)?).await.is_err() {
                return Ok(());
            }
        }
        batches.send(finish_whole(&mut decoder)?).await.ok();
        Ok(())
    }

    /// Removes the rows behind a horizon, other than those on which the output of a later row depends. The extent
    /// names their tenant and time.
    pub async fn expire(&self, tx: &mut Transaction, input: &Table, extent: &Extent, horizon: &Horizon) -> Result<()> {
        let table = &input.name;
        let by = &self.grouping.by;
        let time = format!("t.{}", sql::name(&self.grouping.order[0]));
        let names = by.iter().map(|name| format!("t.{}", sql::name(name))).join(", ");
        let partition = if by.is_empty() { String::new() } else { format!("partition by {names}") };
        let is_expired = format!("not ({})", extent.ahead_of(horizon));
        let can_cut = match self.grouping.reach {
            Reach::Group => format!("bool_and({is_expired}) over ({partition})"),
            Reach::Gap { microseconds } => format!(
                "bool_and({is_expired}) over w and (lead({time}) over w > {time} + interval '{microseconds} microseconds') is not false"
            ),
            Reach::Preceding { rows } => format!(
                "bool_and({is_expired}) over (w rows between unbounded preceding and {rows} following)
                 and lead({time}, {rows}) over w is not null and lead({time}) over w > {time}"
            ),
        };
        let kept = by.iter().map(|name| format!("t.{}, ", sql::name(name))).join("");
        let (last, before) = match self.time() {
            Some(_) => ("max(t.\"#at\")", format!("and {time} <= cuts.\"#at\"")),
            None => ("true", String::new()),
        };
        tx.run(format!(
            "delete from {table} as t where {is_expired} and not ({given});
             delete from {table} as t using (
                 select {kept}{last} as \"#at\" from (
                     select {kept}{time} as \"#at\", {can_cut} as \"#cut\" from {table} as t
                     window w as ({partition} order by {time})) as t
                 where t.\"#cut\" group by ({names}) having count(*) > 0) as cuts
             where {} {before}",
            same_group("t", by, "cuts", by),
            given = self.is_given(),
        ))
        .await
        .map(drop)
    }

    /// The column by which a group can be cut, if it can.
    fn time(&self) -> Option<&str> {
        (self.grouping.reach != Reach::Group).then(|| self.grouping.order[0].as_str())
    }

    /// The condition for the rows `t` that the step is given.
    fn is_given(&self) -> String {
        sql::all(self.grouping.not_null.iter().map(|name| format!("t.{} is not null", sql::name(name))))
    }

    fn field(&self, name: &str) -> &Field {
        let mut fields = self.shape.columns.iter().map(|column| &column.field);
        fields.find(|field| field.name == name).expect("the table has all columns of the grouping")
    }
}

impl Table {
    /// Tells the planner of rows that were written all at once.
    pub async fn analyze(&self, tx: &mut Transaction) -> Result<()> {
        tx.run(format!("analyze {}", self.name)).await.map(drop)
    }

    pub async fn drop_table(&self, tx: &mut Transaction) -> Result<()> {
        tx.run(format!("drop table {}", self.name)).await.map(drop)
    }
}

/// An index finds a group by this, so that its values may be null, and of any length.
fn hash_of(columns: impl Iterator<Item = String>) -> String {
    format!("hash_record_extended(row({}), 0)", { columns }.join(", "))
}

async fn create_index(tx: &mut Transaction, table: &str, by: &[String], time: Option<&str>) -> Result<()> {
    let hash = (!by.is_empty()).then(|| hash_of(by.iter().map(|name| sql::name(name))));
    let parts = hash.into_iter().chain(time.map(sql::name)).join(", ");
    if !parts.is_empty() {
        tx.run(format!("create index on {table} ({parts})")).await?;
    }
    Ok(())
}

fn same_group(alias: &str, names: &[String], other_alias: &str, other_names: &[String]) -> String {
    let ours = names.iter().map(|name| format!("{alias}.{}", sql::name(name)));
    let theirs = other_names.iter().map(|name| format!("{other_alias}.{}", sql::name(name)));
    let hash = (!names.is_empty()).then(|| format!("{} = {}", hash_of(ours.clone()), hash_of(theirs.clone())));
    sql::all(
        hash.into_iter().chain(ours.zip(theirs).map(|(ours, theirs)| format!("{ours} is not distinct from {theirs}"))),
    )
}

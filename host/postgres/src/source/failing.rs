//! Finds the rows at which an expression in `computed` or `where` fails, and keeps statements from them.
//!
//! The server does not say at which row a statement failed. So once one has, an anonymous block tries the
//! expressions on one row at a time. That writes nothing, and works on a standby.

use itertools::Itertools;
use sqlx::{AssertSqlSafe, PgConnection, types::Json};

use super::{KEEP, Reading, Source, read::Candidates};
use crate::{Error, Result, sql};

/// The hidden column that says why an expression fails at a row.
pub(super) const CAUSE: &str = "#cause";

/// What a read does about the rows at which `computed` or `where` fails. Looking for them is slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailingRows {
    /// It fails with [`Error::Expression`].
    NotSought,
    /// It fails with the name of the first.
    NameFirst,
    /// They come as errors in a chunk.
    ReportAll,
}

/// The rows that a search has found.
pub(super) struct Failures {
    /// A jsonb literal with the [`Failure`] of each and its computed `column`, by [`Source::row_key`].
    by_key: String,
    pub first: Option<Failure>,
}

#[derive(serde::Deserialize)]
pub(super) struct Failure {
    /// Its cursor and identity, for people. Empty if it has neither.
    row: String,
    cause: String,
}

impl Failure {
    pub fn into_error(self) -> Error {
        let row = if self.row.is_empty() { "a row".to_owned() } else { format!("the row with {}", self.row) };
        Error::Data(format!("at {row}: {}", self.cause))
    }
}

impl Source {
    /// Tries what a reading works out for its candidates.
    pub(super) async fn failures_of_read(
        &self,
        connection: &mut PgConnection,
        candidates: &Candidates,
        reading: &Reading,
    ) -> Result<Failures> {
        let row = self.current_row();
        let kept = format!("\"#column\" := null; perform from {row} where {}; continue when not found;", self.keep());
        let in_time = self.computed_time().map_or(String::new(), |time| {
            let outline = self.select_with(|name, value| self.places_rows(name).then_some(value));
            let trial = format!("perform from (select {outline} from {row}) as s where {}", candidates.by_time);
            format!("{} {trial}; continue when not found;", self.trial(time))
        });
        // In the order of the read. The failure of a later column then shows the time to be sound.
        let mut trials = if reading.unfiltered { in_time + &kept } else { kept + &in_time };
        trials.extend(reading.columns.iter().filter(|name| self.is_computed(name)).map(|name| self.trial(name)));
        let rows = self.numbered_rows(Some(&candidates.certain));
        self.search(connection, &rows, &trials, reading.failing_rows == FailingRows::NameFirst).await
    }

    /// A question's text, changed so that a row whose `time` or `where` fails has no time and does not meet `where`.
    /// Reading that row will name it or set it aside. A row whose cursor or tenant fails has no checkpoint to be set
    /// aside under, and is an error.
    pub(super) async fn tolerating_failures(&self, question: &str) -> Result<String> {
        let definition = &self.definition;
        let placing = definition.cursor.iter().chain(&definition.tenant).filter(|name| self.is_computed(name));
        let placing = placing.map(|name| self.trial(name)).join("");
        let time = self.computed_time().map(|time| self.trial(time)).unwrap_or_default();
        let others = format!("{time} \"#column\" := null; perform from {} where {};", self.current_row(), self.keep());
        let rows = self.numbered_rows(None);

        let mut read = self.database.short_read(definition.allow_row_security).await?;
        let connection = read.attempt().await?;
        if !placing.is_empty()
            && let Some(failure) = self.search(connection, &rows, &placing, true).await?.first
        {
            return Err(failure.into_error());
        }
        let Failures { by_key, .. } = self.search(connection, &rows, &others, false).await?;
        read.end().await?;

        let unless_failing = |value: String| format!("case when not {by_key} ? {} then {value} end", self.row_key());
        let select =
            self.select_with(|name, value| Some(if self.is_key(name) { value } else { unless_failing(value) }));
        let keep = format!("({}) is true as {}", unless_failing(self.keep()), sql::name(KEEP));
        let tolerant = format!("(select {select}, {keep} from {}) as s", self.origin.from);
        Ok(question.replace(&self.from, &tolerant).replace(&self.outline, &tolerant))
    }

    /// The source's table or query with only the candidates that did not fail. No expression can reach another row.
    pub(super) fn sound_rows(&self, candidates: &Candidates, Failures { by_key, .. }: &Failures) -> String {
        let rows = self.numbered_rows(Some(&candidates.certain));
        self.as_origin("s", &format!("from {rows} as s where not {by_key} ? s.\"#key\""))
    }

    /// A subquery, `s`, of the candidates that failed, with nulls for what cannot be computed, and [`CAUSE`].
    pub(super) fn failed_rows(&self, candidates: &Candidates, Failures { by_key, .. }: &Failures) -> String {
        let failure = format!("{by_key} -> {}", self.row_key());
        let select = self.select_with(|name, value| {
            Some(match self.computed_time() {
                Some(time) if time == name => {
                    format!("case when {failure} ->> 'column' <> {} then {value} end", sql::literal(time))
                }
                _ if self.is_key(name) => value,
                _ => "null".to_owned(),
            })
        });
        let rows = self.numbered_rows(Some(&candidates.certain));
        let rows = self.as_origin("s", &format!("from {rows} as s where {by_key} ? s.\"#key\""));
        let keep = sql::name(KEEP);
        let cause = sql::name(CAUSE);
        format!("(select {select}, true as {keep}, {failure} ->> 'cause' as {cause} from {rows}) as s")
    }

    /// Runs `trials` for each of `rows`.
    async fn search(
        &self,
        connection: &mut PgConnection,
        rows: &str,
        trials: &str,
        only_first: bool,
    ) -> Result<Failures> {
        let block = format!(
            r##"#variable_conflict use_column
            declare
                "#row" record; "#column" text; "#keys" text[] := '{{}}'; "#failures" jsonb[] := '{{}}';
            begin
                for "#row" in select * from {rows} as s loop
                    begin
                        {trials}
                    exception when data_exception or cardinality_violation or integrity_constraint_violation
                                or plpgsql_error then
                        "#keys" := array_append("#keys", "#row"."#key");
                        "#failures" := array_append("#failures", jsonb_build_object(
                            'row', "#row"."#shown", 'column', "#column",
                            'cause', coalesce('computed column `' || "#column" || '`', '`where`') || ': ' || sqlerrm));
                        exit when {only_first};
                    end;
                end loop;
                perform set_config('millrace.failures', coalesce(jsonb_object_agg(key, failure), '{{}}')::text, true)
                from unnest("#keys", "#failures") as failing (key, failure);
            end"##
        );
        sqlx::raw_sql(AssertSqlSafe(format!("do {}", sql::literal(&block)))).execute(&mut *connection).await?;
        let found = sqlx::query_as(
            "select found, (select value from jsonb_each(found::jsonb) limit 1)
             from current_setting('millrace.failures') as found",
        );
        let (found, first): (String, Option<Json<Failure>>) = found.fetch_one(connection).await?;
        Ok(Failures { by_key: format!("{}::jsonb", sql::literal(&found)), first: first.map(|first| first.0) })
    }

    /// The statements that work out a computed column for the current row.
    fn trial(&self, name: &str) -> String {
        format!("\"#column\" := {}; perform {} from {};", sql::literal(name), self.expression(name), self.current_row())
    }

    /// The row that a search is at, as the source's table or query.
    fn current_row(&self) -> String {
        self.as_origin("\"#row\"", "")
    }

    /// A subquery of the rows that meet a condition over their keys and a stored time. The columns of the table or
    /// query go by numbers, since computed ones may have taken their names.
    fn numbered_rows(&self, condition: Option<&str>) -> String {
        let own = || self.origin.columns.iter().enumerate();
        let numbering =
            own().map(|(number, column)| format!("{} as \"#{number}\"", sql::name(&column.name))).join(", ");
        let keys = self.select_with(|name, value| (condition.is_some() && self.is_key(name)).then_some(value));
        let cursor = self.definition.cursor.iter().filter(|name| !self.is_computed(name));
        let shown = cursor.chain(&self.identity).unique();
        let shown =
            shown.map(|name| format!("{} || {}::text", sql::literal(&format!("{name} = ")), self.expression(name)));
        format!(
            "(select {}, \"#key\", \"#shown\" from (
                 select {numbering}, {} as \"#key\", array_to_string(array[{}]::text[], ', ') as \"#shown\", {keys} from {}) as s
             where {})",
            own().map(|(number, _)| format!("\"#{number}\"")).join(", "),
            self.row_key(),
            { shown }.join(", "),
            self.origin.from,
            condition.unwrap_or("true"),
        )
    }

    /// Gives the numbered columns of `alias` their names back. `offset` keeps the planner from moving expressions in,
    /// and from working out, for one row's values, a branch that would not be taken.
    fn as_origin(&self, alias: &str, rest: &str) -> String {
        let columns = self.origin.columns.iter().enumerate();
        let columns = columns.map(|(number, column)| format!("{alias}.\"#{number}\" as {}", sql::name(&column.name)));
        format!("(select {} {rest} offset 0) as {}", { columns }.join(", "), sql::name(&self.origin.alias()))
    }

    /// A row's identity, or else all of it, as one text over the table or query.
    fn row_key(&self) -> String {
        let parts = match self.identity.is_empty() {
            true => self.origin.columns.iter().map(|column| sql::name(&column.name)).join(", "),
            false => self.identity.iter().map(|name| self.expression(name)).join(", "),
        };
        format!("(row({parts})::text)")
    }
}

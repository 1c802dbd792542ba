//! Finds the rows at which an expression in `computed` or `where` fails.
//!
//! The server does not say at which row a statement failed. So once a read has, an anonymous block tries the
//! expressions on one row at a time. That writes nothing, and works on a standby.

use itertools::Itertools;
use sqlx::PgConnection;

use super::{KEEP, Reading, Source};
use crate::{Result, sql};

/// The hidden column of a row's identity as one text.
const KEY: &str = "\"#key\"";

/// Rows at which an expression fails.
pub(super) struct FailingRows {
    /// For each row, by [`Source::row_key`], what is wrong with it. It is a jsonb literal.
    by_key: String,
    /// That of the first row, if there is one.
    pub first: Option<Failure>,
}

#[derive(serde::Deserialize)]
pub(super) struct Failure {
    /// The row's cursor and identity, for people.
    pub row: String,
    pub cause: String,
}

impl FailingRows {
    /// The condition that a row of `s` is one of them.
    pub fn includes_row(&self) -> String {
        format!("{} ? s.{KEY}", self.by_key)
    }

    /// The expression for why a row of `s` fails.
    pub fn cause(&self) -> String {
        format!("{} -> s.{KEY} ->> 'cause'", self.by_key)
    }

    /// The expression for the computed column at which a row of `s` fails; null for `where`.
    pub fn column(&self) -> String {
        format!("{} -> s.{KEY} ->> 'column'", self.by_key)
    }
}

/// The rows to try, as conditions over `s`.
pub(super) struct Candidates {
    /// It cannot fail.
    pub certain: String,
    /// It may use a computed `time`, and fail with that.
    pub by_time: String,
}

impl Source {
    /// Stops at the first unless the reading reports them all.
    pub(super) async fn failing_rows(
        &self,
        connection: &mut PgConnection,
        candidates: &Candidates,
        reading: &Reading,
    ) -> Result<FailingRows> {
        let own = || self.origin.columns.iter().map(|column| sql::name(&column.name)).enumerate();
        // `offset` keeps the planner from working out, for this row's values, a branch that would not be taken.
        let one_row = format!(
            "(select {} offset 0) as {}",
            own().map(|(number, name)| format!("\"#row\".\"#{number}\" as {name}")).join(", "),
            sql::name(&self.origin.alias()),
        );
        let computed = self.definition.computed.iter().filter(|(name, _)| reading.columns.contains(name));
        // The time comes first, so that the failure of any other column shows it to be sound.
        let computed = computed.sorted_by_key(|(name, _)| self.definition.time.as_ref() != Some(name));
        let trials = computed.map(|(name, expression)| {
            format!("\"#column\" := {}; perform {} from {one_row};", sql::literal(name), sql::enclosed(expression))
        });
        let shown = self.cursor.iter().map(|cursor| &cursor.name).chain(&self.identity).unique();
        let shown = shown.map(|name| format!("{} || s.{}::text", sql::literal(&format!("{name} = ")), sql::name(name)));
        let block = format!(
            r##"#variable_conflict use_column
            declare
                "#row" record; "#column" text; "#keys" text[] := '{{}}'; "#failures" jsonb[] := '{{}}';
            begin
                for "#row" in
                    select {numbered}, s.{KEY}, array_to_string(array[{shown}]::text[], ', ') as "#shown"
                    from (select {numbering}, {outline}, {key} as {KEY} from {origin}) as s where {certain}
                loop
                    begin
                        "#column" := null;
                        perform from {one_row} where {keep};
                        continue when not found;
                        {time_trial}
                        {trials}
                    exception when data_exception or cardinality_violation or integrity_constraint_violation
                                or plpgsql_error then
                        "#keys" := array_append("#keys", "#row".{KEY});
                        "#failures" := array_append("#failures", jsonb_build_object(
                            'row', "#row"."#shown", 'column', "#column",
                            'cause', coalesce('computed column `' || "#column" || '`', '`where`') || ': ' || sqlerrm));
                        exit when {only_first};
                    end;
                end loop;
                perform set_config('millrace.failing_rows', coalesce(jsonb_object_agg(key, failure), '{{}}')::text, true)
                from unnest("#keys", "#failures") as failing (key, failure);
            end"##,
            numbered = own().map(|(number, _)| format!("s.\"#{number}\"")).join(", "),
            numbering = own().map(|(number, name)| format!("{name} as \"#{number}\"")).join(", "),
            key = self.row_key(),
            shown = { shown }.join(", "),
            outline = self.outline_list(),
            origin = self.origin.from,
            certain = candidates.certain,
            keep = self.keep(),
            time_trial = self.computed_time().map_or(String::new(), |time| format!(
                "\"#column\" := {}; perform from (select {} from {one_row}) as s where {}; continue when not found;",
                sql::literal(time),
                self.outline_list(),
                candidates.by_time
            )),
            trials = { trials }.join("\n"),
            only_first = !reading.report_failing_rows,
        );
        sqlx::raw_sql(sqlx::AssertSqlSafe(format!("do {}", sql::literal(&block)))).execute(&mut *connection).await?;
        let found = sqlx::query_as(
            "select found, (select value from jsonb_each(found::jsonb) limit 1)
             from current_setting('millrace.failing_rows') as found",
        );
        let (found, first): (String, Option<sqlx::types::Json<Failure>>) = found.fetch_one(connection).await?;
        Ok(FailingRows { by_key: format!("{}::jsonb", sql::literal(&found)), first: first.map(|first| first.0) })
    }

    /// The source's `time`, if it is computed and nothing else finds a row by it.
    pub(super) fn computed_time(&self) -> Option<&String> {
        let definition = &self.definition;
        let is_key = |name: &String| definition.cursor.as_ref() == Some(name) || self.identity.contains(name);
        definition.time.as_ref().filter(|time| definition.computed.contains_key(*time) && !is_key(time))
    }

    /// The outline, in which [`FailingRows`] can find its rows.
    pub(super) fn keyed_outline(&self) -> String {
        format!("(select {}, {} as {KEY} from {}) as s", self.outline_list(), self.row_key(), self.origin.from)
    }

    /// A subquery, `s`, that works out no expression for a row that `where` refuses or that is `failing`, and none
    /// that the reading does not need. The planner cannot be left to see to that, if a function is volatile.
    pub(super) fn subquery(&self, reading: &Reading, failing: Option<&FailingRows>) -> String {
        let keep = self.keep();
        let guarded = reading.unfiltered && self.definition.condition.is_some();
        let mut select = vec![self.outline_list()];
        for (name, text) in &self.definition.computed {
            if reading.columns.contains(name) && !self.places_rows(name) {
                let value = sql::enclosed(text);
                let value = if guarded { format!("case when {keep} then {value} end") } else { value };
                select.push(format!("{value} as {}", sql::name(name)));
            }
        }
        select.extend(reading.unfiltered.then(|| format!("{keep} as {}", sql::name(KEEP))));
        let mut wanted = if reading.unfiltered { "true".to_owned() } else { keep };
        if let Some(FailingRows { by_key, .. }) = failing {
            let key = self.row_key();
            select.push(format!("{key} as {KEY}"));
            // Only `case` promises which condition is tried first.
            wanted = format!("case when {by_key} ? {key} then false else {wanted} end");
        }
        format!("(select {} from {} where {wanted}) as s", select.join(", "), self.origin.from)
    }

    /// A row's identity as one text, over the table or query.
    fn row_key(&self) -> String {
        let part =
            |name: &String| self.definition.computed.get(name).map_or(sql::name(name), |text| sql::enclosed(text));
        format!("(row({})::text)", self.identity.iter().map(part).join(", "))
    }
}

//! The SQL of the merge rules. `t` is the table and `s` the staged rows.
//!
//! `MERGE` rather than `ON CONFLICT`: commits that could meet in a key take turns anyway, and it needs no particular index,
//! finds null keys in any table, and leaves a row that does not change untouched, even by a lock. Where it will not
//! do, an update and an insert take its place.

use std::collections::BTreeSet;

use itertools::Itertools;
use millrace_model::{MergeRule, Type};

use super::{
    Extent, KeyPart, Table,
    update::{Assignment, Matched},
};
use crate::{Result, Transaction, sql};

/// For each part of the key, whether it is null. An index finds `= x` and `is null`, but not "either".
pub(super) type NullPattern = Vec<bool>;

impl Table {
    /// The same table, in whose stored rows in an extent a null in one of these columns stays. They have missed the
    /// earlier source rows, so a merge would give a part of the figure for the whole.
    pub fn with_unfilled(self, columns: Vec<String>, extent: &Extent) -> Self {
        Self { unfilled: Some((columns, self.within(extent))), ..self }
    }

    /// The type of a column in a staging table: one that the codec can write.
    pub(super) fn staged_type(&self, index: usize) -> String {
        let sql_type = &self.columns[index].sql_type;
        if sql_type.binary { sql_type.name.clone() } else { sql_type.ty.sql() }
    }

    /// A value of the staged type, as the column's own.
    pub(super) fn stored(&self, index: usize, value: String) -> String {
        let sql_type = &self.columns[index].sql_type;
        if sql_type.binary { value } else { format!("({value})::{}", sql_type.name) }
    }

    /// A stored value without its domain. An array of a domain, or a domain of an enum, has no operators of its own.
    pub(super) fn undomained(&self, index: usize, value: &str) -> String {
        let sql_type = &self.columns[index].sql_type;
        if sql_type.copyable { value.to_owned() } else { format!("({value})::{}", sql_type.name) }
    }

    pub(super) fn insert_from(&self, staging: &str) -> String {
        format!(
            "insert into {} ({}) select {} from {staging} as s",
            self.name,
            self.column_list(),
            self.staged_values()
        )
    }

    /// Merges the staged rows, whose keys have the given nulls, and counts the rows that were added or changed.
    pub(super) async fn merge(
        &self,
        tx: &mut Transaction,
        staging: &str,
        nulls: &BTreeSet<NullPattern>,
    ) -> Result<u64> {
        let mut assignments = Vec::new();
        let mut differences = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let Some(value) = self.merged(index).map(|value| self.stored(index, value)) else { continue };
            let value = match self.unfilled.as_ref().filter(|(names, _)| names.contains(&column.name)) {
                Some((_, rows)) => {
                    format!("case when {} is null and {rows} then null else {value} end", self.column("t", index))
                }
                None => value,
            };
            differences.push(self.differs(index, &self.column("t", index), &value));
            assignments.push(Assignment { column: column.name.clone(), value });
        }
        let differs = sql::any(differences);
        if self.contested.is_empty() && self.chunked_by.is_none() && !self.has_rules && !self.is_distributed() {
            let update = match assignments.is_empty() {
                true => String::new(),
                false => format!("when matched and {differs} then update set {}", assignments.iter().join(", ")),
            };
            let merge = |nulls| {
                format!(
                    "merge into {} as t using (select * from {staging} as s where {}) as s on {} {update}
                     when not matched then insert ({}) values ({})",
                    self.name,
                    self.has_nulls(nulls),
                    self.same_key(nulls),
                    self.column_list(),
                    self.staged_values(),
                )
            };
            return tx.run(nulls.iter().map(merge).join(";\n")).await;
        }

        let mut written = 0;
        if !assignments.is_empty() {
            let changed = self.matching(staging, nulls, &differs);
            written += self.update(tx, changed, &assignments).await?;
        }
        let keys = self.keys_among(tx, &self.matching(staging, nulls, "true")).await?;
        for nulls in nulls {
            let stored = format!("select from {keys} as t where {}", self.same_key(nulls));
            let insert =
                format!("{} where {} and not exists ({stored})", self.insert_from(staging), self.has_nulls(nulls));
            written += tx.run(insert).await?;
        }
        Ok(written)
    }

    /// The stored rows that have the key of a staged one, and meet a condition.
    pub(super) fn matching(&self, staging: &str, nulls: &BTreeSet<NullPattern>, condition: &str) -> Matched {
        let found = |nulls| format!("{} and {} and {condition}", self.has_nulls(nulls), self.same_key(nulls));
        Matched { others: format!("{} as s", self.joinable(staging)), conditions: nulls.iter().map(found).collect() }
    }

    /// The condition for staged rows whose key has the given nulls.
    pub(super) fn has_nulls(&self, nulls: &NullPattern) -> String {
        self.has_nulls_in(self.key.as_deref().unwrap_or_default(), nulls)
    }

    pub(super) fn has_nulls_in(&self, parts: &[KeyPart], nulls: &NullPattern) -> String {
        let parts = parts.iter().zip(nulls).filter(|(part, _)| !part.blank_is_null);
        sql::all(parts.map(|(part, &null)| {
            format!("{} is {}", self.column("s", part.column), if null { "null" } else { "not null" })
        }))
    }

    pub(super) fn same_key(&self, nulls: &NullPattern) -> String {
        self.same_in(self.key.as_deref().unwrap_or_default(), nulls)
    }

    pub(super) fn same_in(&self, parts: &[KeyPart], nulls: &NullPattern) -> String {
        sql::all(parts.iter().zip(nulls).map(|(part, &null)| {
            let stored = self.undomained(part.column, &self.column("t", part.column));
            let staged = self.stored(part.column, self.column("s", part.column));
            if null && !part.blank_is_null {
                return format!("{} is null", part.indexed(stored));
            }
            let same = format!("{} = {}", part.indexed(stored.clone()), part.indexed(staged.clone()));
            match part.digest {
                Some(_) => format!("{same} and {} = {}", part.expression(stored), part.expression(staged)),
                None => same,
            }
        }))
    }

    /// Whether two values of a column differ in any way, such as 1.0 and 1.00.
    pub(super) fn differs(&self, index: usize, one: &str, other: &str) -> String {
        let sql_type = &self.columns[index].sql_type;
        match sql_type.has_equality() && !matches!(sql_type.ty, Type::Numeric | Type::Interval) {
            true => format!("{} is distinct from {}", self.undomained(index, one), self.undomained(index, other)),
            false => format!("({one})::text is distinct from ({other})::text"),
        }
    }

    fn staged_values(&self) -> String {
        (0..self.columns.len()).map(|index| self.stored(index, self.column("s", index))).join(", ")
    }

    /// What a column becomes when a staged row meets a stored one, unless it stays as it is.
    pub(super) fn merged(&self, index: usize) -> Option<String> {
        let sql_type = &self.columns[index].sql_type;
        let s = self.column("s", index);
        let t = if sql_type.binary {
            self.undomained(index, &self.column("t", index))
        } else {
            self.columns[index].read_from("t")
        };
        let item = if let Type::Array(item) = &sql_type.ty { item } else { &sql_type.ty };
        let by_bytes = if *item == Type::Text { " collate \"C\"" } else { "" };
        let unless_null = |both: String| format!("coalesce({both}, {t}, {s})");
        let Some(rule) = self.rules[index] else {
            let blank_is_null = self.key.iter().flatten().any(|part| part.column == index && part.blank_is_null);
            return blank_is_null.then(|| format!("coalesce({t}, {s})"));
        };
        Some(match rule {
            MergeRule::First => return None,
            MergeRule::Last | MergeRule::Plugin => s,
            MergeRule::Sum => unless_null(format!("{t} + {s}")),
            MergeRule::Min => format!("least({t}{by_bytes}, {s})"),
            MergeRule::Max => format!("greatest({t}{by_bytes}, {s})"),
            MergeRule::BitOr if *item == Type::Bool => unless_null(format!("{t} or {s}")),
            MergeRule::BitOr if *item == Type::Bits => {
                let padded = |one: &str, other: &str| format!("({one} || repeat('0', length({other}) - length({one}))::varbit)");
                let padded_t = padded(&t, &s);
                let padded_s = padded(&s, &t);
                unless_null(format!("(case when length({t}) = length({s}) then {t} | {s} else {padded_t} | {padded_s} end)::varbit"))
            }
            MergeRule::BitOr => unless_null(format!("{t} | {s}")),
            MergeRule::Union => format!(
                "case when num_nonnulls({t}, {s}) > 0 then array(
                     select item from unnest({t} || {s}) item where item is not null group by item order by item{by_bytes}) end"
            ),
        })
    }
}

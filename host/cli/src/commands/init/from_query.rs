//! Projects whose table equals a GROUP BY query, from the plainest to the most general.
//!
//! | Draft | Reads | Expressions are worked out by |
//! |---|---|---|
//! | plain | the first table, and its parents as `joins` | `rollup` |
//! | computed | the only table | PostgreSQL, in `computed` |
//! | general | a `query` with the same FROM and WHERE | PostgreSQL, in that query |

use indexmap::IndexMap;
use itertools::Itertools;
use millrace_model::Type;
use millrace_postgres::{SqlColumn, sql};
use sqlparser::{
    ast::{BinaryOperator, Expr, Join, JoinConstraint, JoinOperator},
    tokenizer::Token,
};

use super::{
    draft::{self, Draft, Naming, identifier, setting},
    from_table::{cursor_of, is_time, note_on_reading, reading, time_of},
    grouped::{Aggregate, Grouped, Piece, Reference},
    lexemes::{self, Lexeme},
};

/// The units of `date_trunc` that `rollup` has buckets for.
const UNITS: &[&str] = &["second", "minute", "hour", "day", "week", "month", "quarter", "year"];

/// In the order in which to try them. The last has no cursor, and suits any FROM.
pub fn drafts(query: &Grouped, naming: &Naming) -> Vec<Draft> {
    let drafter = Drafter { query, naming };
    let own_cursor = cursor_of(&query.tables[0].profile);
    let mut drafts = Vec::new();
    if !query.needs_own_query {
        drafts.extend(drafter.plain(own_cursor));
        drafts.extend((query.tables.len() == 1).then(|| drafter.computed(own_cursor)));
    }
    let driver = drafter.driver();
    drafts.extend(driver.map(|table| drafter.general(table, cursor_of(&query.tables[table].profile))));
    drafts.push(drafter.general(0, None));
    drafts
}

struct Drafter<'a> {
    query: &'a Grouped,
    naming: &'a Naming,
}

/// The entries of a rollup.
struct Rollup {
    by: Vec<String>,
    columns: Vec<(String, String)>,
}

/// Expressions for PostgreSQL to work out, by the names that they get.
struct Pushed {
    expressions: IndexMap<String, String>,
    /// Names that they may not have.
    taken: Vec<String>,
}

impl Drafter<'_> {
    /// Gives `None` unless each further table is a parent of the first, and `where` reads only the first.
    fn plain(&self, cursor: Option<&SqlColumn>) -> Option<Draft> {
        let query = self.query;
        let [from] = &query.from[..] else { return None };
        let mut parents_columns = vec![Vec::new(); query.tables.len()];
        let mut expose = |reference: &Reference<'_>| {
            let own = &reference.column.name;
            let has_own = |table: usize| query.tables[table].profile.columns.iter().any(|it| it.name == *own);
            let is_shared = (0..query.tables.len()).any(|table| table != reference.table && has_own(table));
            let is_renamed = reference.table > 0 && is_shared;
            let name = if is_renamed { format!("{}_{own}", query.tables[reference.table].alias) } else { own.clone() };
            parents_columns[reference.table].push(if is_renamed { format!("{own} as {name}") } else { name.clone() });
            (is_renamed || reference.length > 1).then(|| identifier(&name))
        };
        let rollup = self.rollup(false, |lexemes, _| query.renamed(lexemes, &mut expose));

        let mut reads_parent = false;
        let condition = query.renamed(&query.condition, |reference| {
            reads_parent |= reference.table > 0;
            unqualified(reference)
        });
        if reads_parent {
            return None;
        }
        let mut conditions = Vec::new();
        let mut joins = Vec::new();
        for (index, join) in from.joins.iter().enumerate() {
            let (is_inner, on) = self.parent_key(join, index + 1)?;
            // A null names no parent, and would go on.
            conditions.extend(
                on.iter()
                    .filter(|it| is_inner && !it.0.not_null)
                    .map(|(own, _)| format!("{} is not null", sql::name(&own.name))),
            );
            joins.push(format!(
                "  {{ {}, on = {{ {} }}, columns = {}, {} }},\n",
                setting("table", &query.tables[index + 1].profile.name),
                on.iter().map(|(own, parent)| setting(&draft::key(&own.name), &parent.name)).join(", "),
                draft::list(&parents_columns[index + 1].iter().unique().cloned().collect_vec()),
                setting("missing", if is_inner { "drop" } else { "null" }),
            ));
        }
        if !condition.is_empty() {
            conditions.push(if conditions.is_empty() { condition } else { format!("({condition})") });
        }
        let mut source = self.table_source(cursor, &conditions.join(" and "));
        source.extend((!joins.is_empty()).then(|| format!("joins = [\n{}]", joins.concat())));
        Some(self.draft(source, cursor, rollup))
    }

    fn computed(&self, cursor: Option<&SqlColumn>) -> Draft {
        let query = self.query;
        let taken = query.tables[0].profile.columns.iter().map(|column| column.name.clone()).collect();
        let mut pushed = Pushed { expressions: IndexMap::new(), taken };
        let rollup = self.rollup(true, |lexemes, owner| match self.whole_column(lexemes) {
            Some(reference) => identifier(&reference.column.name),
            None => identifier(&pushed.add(query.renamed(lexemes, unqualified), owner)),
        });
        let mut source = self.table_source(cursor, &query.renamed(&query.condition, unqualified));
        let computed = pushed.expressions.iter();
        source.extend(computed.map(|(name, text)| setting(&format!("computed.{}", draft::key(name)), text)));
        self.draft(source, cursor, rollup)
    }

    fn general(&self, driver: usize, cursor: Option<&SqlColumn>) -> Draft {
        let query = self.query;
        let qualified = |table: usize, column: &SqlColumn| {
            format!("{}.{}", sql::name(&query.tables[table].alias), sql::name(&column.name))
        };
        let mut pushed = Pushed { expressions: IndexMap::new(), taken: Vec::new() };
        let cursor_name = cursor.map(|cursor| pushed.add(qualified(driver, cursor), &cursor.name));
        let time = self.time(driver).map(|time| pushed.add(qualified(driver, time), &time.name));
        let rollup = self.rollup(true, |lexemes, owner| {
            // The merged column of an outer join's USING is no one table's.
            let column = self.whole_column(lexemes).filter(|it| it.length > 1 || self.driver().is_some());
            identifier(&match column {
                Some(it) => pushed.add(qualified(it.table, it.column), &it.column.name),
                None => pushed.add(lexemes::join(lexemes), owner),
            })
        });
        if pushed.expressions.is_empty() {
            pushed.add("1".to_owned(), "one");
        }
        let selected = pushed.expressions.iter().map(|(name, text)| format!("{text} as {}", sql::name(name)));
        let mut text = format!("select {}\nfrom {}", { selected }.join(",\n       "), query.tables_text());
        if !query.condition.is_empty() {
            text += &format!("\nwhere {}", lexemes::join(&query.condition));
        }
        let mut source = vec![setting("query", &text), reading(cursor_name.as_deref())];
        let is_filled_by_database = cursor.is_some_and(|cursor| cursor.default.is_some());
        source.extend(is_filled_by_database.then(|| "trust_cursor = true".to_owned()));
        source.extend(time.map(|time| setting("time", &time)));
        self.draft(source, cursor, rollup)
    }

    fn table_source(&self, cursor: Option<&SqlColumn>, condition: &str) -> Vec<String> {
        let table = &self.query.tables[0].profile;
        let mut source = vec![setting("table", &table.name), reading(cursor.map(|cursor| cursor.name.as_str()))];
        source.extend(self.time(0).map(|time| setting("time", &time.name)));
        source.extend((!condition.is_empty()).then(|| setting("where", condition)));
        source
    }

    fn draft(&self, mut source: Vec<String>, cursor: Option<&SqlColumn>, Rollup { by, columns }: Rollup) -> Draft {
        let zone = self.query.zone;
        let mut notes = vec![format!("It keeps {} equal to the query.", self.naming.table), note_on_reading(cursor)];
        if cursor.is_some() {
            source.insert(
                2,
                "deletes = \"follow\"  # as in the query; without this, a purge leaves the figures".to_owned(),
            );
            notes.push(
                "As in the query, deleted rows leave the figures. To keep history, take `deletes` out.".to_owned(),
            );
        }
        notes.push(format!("The query's time zone is {}.", zone.unwrap_or_default()));
        Draft { naming: self.naming.clone(), source, zone, by, columns, notes }
    }

    /// `operand` gives what `rollup` is to read for an expression, which is part of the named column.
    fn rollup(&self, is_pushed: bool, mut operand: impl FnMut(&[Lexeme], &str) -> String) -> Rollup {
        let mut by = Vec::new();
        for key in &self.query.keys {
            let value = match self.bucket(&key.expression) {
                Some((unit, time)) => format!("{unit}({})", operand(time, &key.name)),
                None => operand(&key.expression, &key.name),
            };
            let name = identifier(&key.name);
            by.push(if value == name { value } else { format!("{value} as {name}") });
        }
        let mut columns = Vec::new();
        for figure in &self.query.figures {
            let mut parts = Vec::new();
            for piece in &figure.pieces {
                parts.push(match piece {
                    Piece::Other(lexeme) => lexeme.clone(),
                    Piece::Aggregate(first, aggregate) => {
                        first.replaced(call(aggregate, is_pushed, |lexemes| operand(lexemes, &figure.name)))
                    }
                });
            }
            columns.push((figure.name.clone(), lexemes::join(&parts)));
        }
        Rollup { by, columns }
    }

    /// The unit and the column of `date_trunc('unit', column)`, where that is a timestamp.
    fn bucket<'e>(&self, expression: &'e [Lexeme]) -> Option<(String, &'e [Lexeme])> {
        let [function, _, unit, _, time @ .., _] = expression else { return None };
        let Token::SingleQuotedString(unit) = &unit.token else { return None };
        let unit = unit.to_lowercase();
        let is_instant = matches!(self.whole_column(time)?.column.sql_type.ty, Type::Timestamp | Type::Timestamptz);
        (function.is("date_trunc") && UNITS.contains(&unit.as_str()) && is_instant).then_some((unit, time))
    }

    fn whole_column(&self, expression: &[Lexeme]) -> Option<Reference<'_>> {
        expression.first()?;
        self.query.reference_at(expression, 0).filter(|reference| reference.length == expression.len())
    }

    /// A table's time: one that a key is made of, if any is.
    fn time(&self, table: usize) -> Option<&SqlColumn> {
        for key in &self.query.keys {
            for index in 0..key.expression.len() {
                let reference = self.query.reference_at(&key.expression, index);
                if let Some(found) = reference.filter(|it| it.table == table && is_time(it.column)) {
                    return Some(found.column);
                }
            }
        }
        time_of(&self.query.tables[table].profile)
    }

    /// The table that has a row in each of the query's: the largest, if all have.
    fn driver(&self) -> Option<usize> {
        let query = self.query;
        let mut is_all_inner = true;
        for join in query.from.iter().flat_map(|from| &from.joins) {
            match join.join_operator {
                JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_) => {}
                JoinOperator::Left(_) | JoinOperator::LeftOuter(_) => is_all_inner = false,
                _ => return None,
            }
        }
        let candidates = 0..if is_all_inner { query.tables.len() } else { 1 };
        candidates.rev().max_by_key(|&table| query.tables[table].profile.bytes)
    }

    /// Whether a join is inner, and its pairs of the first table's column and the parent's. Gives `None` unless
    /// those are its whole condition, and find one parent at most.
    fn parent_key(&self, join: &Join, parent: usize) -> Option<(bool, Vec<(&SqlColumn, &SqlColumn)>)> {
        let (is_inner, on) = match &join.join_operator {
            JoinOperator::Join(JoinConstraint::On(on)) | JoinOperator::Inner(JoinConstraint::On(on)) => (true, on),
            JoinOperator::Left(JoinConstraint::On(on)) | JoinOperator::LeftOuter(JoinConstraint::On(on)) => (false, on),
            _ => return None,
        };
        let mut pairs = Vec::new();
        let mut left_to_read = vec![on];
        while let Some(expr) = left_to_read.pop() {
            match expr {
                Expr::Nested(inner) => left_to_read.push(inner),
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => left_to_read.extend([&**right, &**left]),
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                    let one = self.whole_column(&lexemes::split(&left.to_string()).ok()?)?;
                    let other = self.whole_column(&lexemes::split(&right.to_string()).ok()?)?;
                    let (own, theirs) = if one.table == 0 { (one, other) } else { (other, one) };
                    if own.table != 0 || theirs.table != parent {
                        return None;
                    }
                    pairs.push((own.column, theirs.column));
                }
                _ => return None,
            }
        }
        let is_matched = |name: &String| pairs.iter().any(|(_, theirs)| theirs.name == *name);
        let is_unique = self.query.tables[parent].profile.keys.iter().any(|key| key.iter().all(is_matched));
        is_unique.then_some((is_inner, pairs))
    }
}

impl Pushed {
    /// Gives its name, which is `wanted` unless that is taken.
    fn add(&mut self, expression: String, wanted: &str) -> String {
        if let Some((name, _)) = self.expressions.iter().find(|(_, known)| **known == expression) {
            return name.clone();
        }
        let stem: String = wanted.chars().take(12).collect();
        let mut name = wanted.to_owned();
        let mut number = 0;
        while self.taken.contains(&name) || self.expressions.contains_key(&name) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.expressions.insert(name.clone(), expression);
        name
    }
}

fn unqualified(reference: &Reference<'_>) -> Option<String> {
    (reference.length > 1).then(|| sql::name(&reference.column.name))
}

/// Where PostgreSQL works out an argument, a `case` keeps it from the rows that the filter leaves out.
fn call(aggregate: &Aggregate, is_pushed: bool, mut operand: impl FnMut(&[Lexeme]) -> String) -> String {
    let Aggregate { function, is_distinct, argument, filter } = aggregate;
    let distinct = if *is_distinct { "distinct " } else { "" };
    if is_pushed && !filter.is_empty() {
        let word = |text: &str| vec![Lexeme::spaced(text)];
        let value = if argument.is_empty() { word("1") } else { argument.clone() };
        let guarded = [word("case when"), filter.clone(), word("then ("), value, word(") end")].concat();
        return format!("{function}({distinct}{})", operand(&guarded));
    }
    let value = if argument.is_empty() { "*".to_owned() } else { operand(argument) };
    match filter.is_empty() {
        true => format!("{function}({distinct}{value})"),
        false => format!("{function}({distinct}{value}) filter (where {})", operand(filter)),
    }
}

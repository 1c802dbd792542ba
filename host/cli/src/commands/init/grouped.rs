//! A GROUP BY query, taken apart. Whatever a table could not be kept equal to is refused here, by name.

use std::fmt::Display;

use itertools::Itertools;
use millrace_model::{Type, Zone};
use millrace_postgres::{Database, Functions, SqlColumn, TableProfile};
use sqlparser::{
    ast::{Expr, GroupByExpr, Query, Select, SelectItem, SetExpr, Statement, TableFactor, TableWithJoins},
    dialect::PostgreSqlDialect,
    parser::Parser,
    tokenizer::Token,
};

use super::{
    draft::usual_zone,
    lexemes::{self, Lexeme, call_at, closing},
};
use crate::{Failure, output::printable};

/// The aggregates of PostgreSQL that `rollup` has under the same name.
const AGGREGATES: &[&str] = &[
    "count",
    "sum",
    "avg",
    "min",
    "max",
    "bool_and",
    "bool_or",
    "bit_or",
    "stddev",
    "stddev_samp",
    "stddev_pop",
    "variance",
    "var_samp",
    "var_pop",
];
const CLOCK_WORDS: &[&str] = &["current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"];
const CLOCK_FUNCTIONS: &[&str] = &["now", "statement_timestamp", "transaction_timestamp"];
const CLOCK_TEXTS: &[&str] = &["now", "today", "yesterday", "tomorrow"];

pub struct Grouped {
    /// Never empty, and in the order of `from`.
    pub tables: Vec<Relation>,
    pub from: Vec<TableWithJoins>,
    /// The `where`. Empty if there is none.
    pub condition: Vec<Lexeme>,
    pub keys: Vec<Key>,
    pub figures: Vec<Figure>,
    /// Whether it has a subquery, or a function that returns rows.
    pub needs_own_query: bool,
    pub zone: Option<Zone>,
}

pub struct Relation {
    /// The name that qualifies its columns.
    pub alias: String,
    pub profile: TableProfile,
}

pub struct Key {
    pub name: String,
    pub expression: Vec<Lexeme>,
}

/// A selected column with aggregates in it.
pub struct Figure {
    pub name: String,
    pub pieces: Vec<Piece>,
}

pub enum Piece {
    Other(Lexeme),
    /// With the lexeme that it begins at.
    Aggregate(Lexeme, Aggregate),
}

pub struct Aggregate {
    pub function: String,
    pub is_distinct: bool,
    /// Empty for `count(*)`.
    pub argument: Vec<Lexeme>,
    /// Empty if there is none.
    pub filter: Vec<Lexeme>,
}

/// A column that an expression names.
pub struct Reference<'a> {
    /// Its index in `tables`.
    pub table: usize,
    pub column: &'a SqlColumn,
    /// How many lexemes name it.
    pub length: usize,
}

impl Grouped {
    pub async fn read(database: &Database, text: &str) -> Result<Self, Failure> {
        let statements = Parser::parse_sql(&PostgreSqlDialect {}, text)
            .map_err(|error| Failure::usage(format!("cannot read the query: {error}")))?;
        let [Statement::Query(query)] = &statements[..] else {
            return Err(Failure::usage("`--sql` takes one SELECT statement"));
        };
        let select = only_select(query)?;
        let whole = lexemes::split(text)?;
        let functions = database.functions().await?;
        refuse_changing(&whole, &functions)?;
        let named = database.columns_of(&query.to_string()).await;
        let named = named.map_err(|error| Failure::usage(format!("the database refuses the query: {error}")))?;

        let returns_rows = |index| call_at(&whole, index).is_some_and(|name| functions.set_returning.contains(&name));
        let mut grouped = Self {
            tables: relations(database, &select.from).await?,
            from: select.from.clone(),
            condition: lexemes::split(&select.selection.iter().join(""))?,
            keys: Vec::new(),
            figures: Vec::new(),
            needs_own_query: whole.iter().filter(|it| it.is("select")).count() > 1
                || (0..whole.len()).any(returns_rows),
            zone: usual_zone(database).await?,
        };
        if let Some(twice) = named.iter().map(|column| &column.name).duplicates().next() {
            return Err(refusal(format!("two columns named `{twice}`"), "name each with `as`"));
        }
        for (item, column) in select.projection.iter().zip(&named) {
            grouped.add_column(item, column.name.clone(), &functions)?;
        }
        grouped.check_grouping(&select.group_by)?;
        grouped.check_text_order(database).await?;
        Ok(grouped)
    }

    /// The column that is named at `index`, if one is.
    pub fn reference_at(&self, lexemes: &[Lexeme], index: usize) -> Option<Reference<'_>> {
        if index > 0 && matches!(lexemes[index - 1].token, Token::DoubleColon | Token::Period) {
            return None;
        }
        let mut parts = vec![lexemes[index].name()?];
        let mut end = index + 1;
        while lexemes.get(end).is_some_and(|it| it.token == Token::Period) {
            parts.push(lexemes.get(end + 1)?.name()?);
            end += 2;
        }
        if lexemes.get(end).is_some_and(|it| matches!(it.token, Token::LParen | Token::SingleQuotedString(_))) {
            return None;
        }
        let name = parts.pop()?;
        let qualifier = parts.pop();
        self.tables.iter().enumerate().find_map(|(table, relation)| {
            let column = relation.profile.columns.iter().find(|column| column.name == name)?;
            let is_meant = qualifier.as_ref().is_none_or(|qualifier| *qualifier == relation.alias);
            is_meant.then_some(Reference { table, column, length: end - index })
        })
    }

    /// An expression with other text in the place of the columns for which `rename` gives any.
    pub fn renamed(&self, lexemes: &[Lexeme], mut rename: impl FnMut(&Reference<'_>) -> Option<String>) -> String {
        let mut changed = Vec::new();
        let mut index = 0;
        while index < lexemes.len() {
            let found = self.reference_at(lexemes, index).and_then(|it| Some((rename(&it)?, it.length)));
            match found {
                Some((text, length)) => {
                    changed.push(lexemes[index].replaced(text));
                    index += length;
                }
                None => {
                    changed.push(lexemes[index].clone());
                    index += 1;
                }
            }
        }
        lexemes::join(&changed)
    }

    pub fn tables_text(&self) -> String {
        self.from.iter().join(", ")
    }

    fn add_column(&mut self, item: &SelectItem, name: String, functions: &Functions) -> Result<(), Failure> {
        let (SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) = item else {
            return Err(refusal(format!("`{item}`"), "list the columns"));
        };
        if name == "?column?" {
            return Err(refusal(format!("`{expr}`, which has no name"), "name it with `as`"));
        }
        let expression = lexemes::split(&expr.to_string())?;
        if expression.iter().any(|it| it.is("select")) {
            return Err(refusal(format!("the subquery in `{expr}`"), "join its table"));
        }
        if expression.windows(2).any(|pair| pair[0].token == Token::RParen && pair[1].is("over")) {
            return Err(refusal(format!("the window function `{expr}`"), "work it out when you query the table"));
        }
        let pieces = pieces(&expression, functions)?;
        match pieces.iter().any(|piece| matches!(piece, Piece::Aggregate(..))) {
            true => self.figures.push(Figure { name, pieces }),
            false => self.keys.push(Key { name, expression }),
        }
        Ok(())
    }

    /// The selected columns without aggregates become the key, so all that is grouped by must be among them.
    fn check_grouping(&self, group_by: &GroupByExpr) -> Result<(), Failure> {
        let GroupByExpr::Expressions(grouped, _) = group_by else {
            return Err(refusal(format!("`{group_by}`"), "list the columns"));
        };
        if grouped.is_empty() && self.figures.is_empty() {
            return Err(refusal("a query with no GROUP BY and no aggregate", "`millrace init --table` chooses some"));
        }
        let spelling =
            |lexemes: &[Lexeme]| self.renamed(lexemes, |it| Some(format!("{}.{}", it.table, it.column.name)));
        for expr in grouped {
            if matches!(expr, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_)) {
                return Err(refusal(
                    format!("GROUP BY `{expr}`"),
                    "group by the columns, and add totals in your query",
                ));
            }
            let own = lexemes::split(&expr.to_string())?;
            let is_selected = match &own[..] {
                [only] if matches!(only.token, Token::Number(..)) => true,
                // As in SQL, a table's column comes before a selected one of its name.
                [only] if self.reference_at(&own, 0).is_none() && self.has_key(only) => true,
                _ => self.keys.iter().any(|key| spelling(&key.expression).eq_ignore_ascii_case(&spelling(&own))),
            };
            if !is_selected {
                return Err(refusal(format!("GROUP BY `{expr}`, which is not selected"), "select it too"));
            }
        }
        Ok(())
    }

    fn has_key(&self, word: &Lexeme) -> bool {
        word.name().is_some_and(|name| self.keys.iter().any(|key| key.name == name))
    }

    /// `rollup` compares text by its bytes.
    async fn check_text_order(&self, database: &Database) -> Result<(), Failure> {
        for piece in self.figures.iter().flat_map(|figure| &figure.pieces) {
            let Piece::Aggregate(_, Aggregate { function, argument, .. }) = piece else { continue };
            if function != "min" && function != "max" {
                continue;
            }
            let argument = lexemes::join(argument);
            let query = format!("select {argument} from {}", self.tables_text());
            let sql_type = database.columns_of(&query).await?.remove(0).sql_type;
            let is_text = sql_type.ty == Type::Text && matches!(sql_type.disguised(), None | Some("bpchar"));
            if is_text && !database.sorts_by_bytes(&query).await? {
                return Err(refusal(
                    format!("`{function}({argument})`, whose order is a collation's"),
                    &format!("write `{function}({argument} collate \"C\")`"),
                ));
            }
        }
        Ok(())
    }
}

fn refusal(part: impl Display, help: &str) -> Failure {
    Failure::usage(printable(&format!("cannot take {part}\n  help: {help}")))
}

fn only_select(query: &Query) -> Result<&Select, Failure> {
    let afterwards = "leave it out, and apply it when you query the table";
    if query.with.is_some() {
        return Err(refusal("WITH", "make a view of it, and select from that"));
    }
    if query.limit_clause.is_some() || query.fetch.is_some() {
        return Err(refusal("LIMIT, OFFSET or FETCH", afterwards));
    }
    let select = match &*query.body {
        SetExpr::Select(select) => select,
        SetExpr::Query(inner) => return only_select(inner),
        SetExpr::SetOperation { op, .. } => return Err(refusal(op, "make a project of each side")),
        other => return Err(refusal(format!("`{other}`"), "write a SELECT with GROUP BY")),
    };
    if let Some(having) = &select.having {
        return Err(refusal(format!("`HAVING {having}`"), afterwards));
    }
    if let Some(distinct) = &select.distinct {
        return Err(refusal(format!("SELECT {distinct}"), "use GROUP BY"));
    }
    if select.from.is_empty() {
        return Err(refusal("a query with no FROM", "name the table to read"));
    }
    Ok(select)
}

/// Refuses what would give other rows later, although no table had changed.
fn refuse_changing(whole: &[Lexeme], functions: &Functions) -> Result<(), Failure> {
    for (index, lexeme) in whole.iter().enumerate() {
        let called = call_at(whole, index);
        let is_age_today = called.as_deref() == Some("age")
            && whole[index..lexemes::closing(whole, index + 1)].iter().all(|lexeme| lexeme.token != Token::Comma);
        let changes = is_age_today
            || CLOCK_WORDS.iter().any(|word| lexeme.is(word))
            || called
                .is_some_and(|name| CLOCK_FUNCTIONS.contains(&name.as_str()) || functions.volatile.contains(&name))
            || matches!(&lexeme.token, Token::SingleQuotedString(text) if CLOCK_TEXTS.contains(&text.as_str()));
        if changes {
            return Err(refusal(
                format!("`{}`, whose value changes by itself", lexemes::join(&whole[index..=index])),
                "group by a time bucket, and choose the times when you query the table",
            ));
        }
    }
    Ok(())
}

async fn relations(database: &Database, from: &[TableWithJoins]) -> Result<Vec<Relation>, Failure> {
    let mut relations = Vec::new();
    for joined in from {
        for factor in [&joined.relation].into_iter().chain(joined.joins.iter().map(|join| &join.relation)) {
            let unknown = || refusal(format!("`{factor}` in FROM"), "make a view of it, and select from that");
            let TableFactor::Table { name, alias, args: None, sample: None, inheritance: None, .. } = factor else {
                return Err(unknown());
            };
            if alias.as_ref().is_some_and(|alias| !alias.columns.is_empty()) {
                return Err(unknown());
            }
            let own = alias.as_ref().map_or_else(|| name.to_string(), |alias| alias.name.to_string());
            let alias = lexemes::split(&own)?.last().and_then(Lexeme::name).ok_or_else(unknown)?;
            relations.push(Relation { alias, profile: database.profile(&name.to_string()).await? });
        }
    }
    Ok(relations)
}

/// Finds the calls of aggregates in an expression.
fn pieces(expression: &[Lexeme], functions: &Functions) -> Result<Vec<Piece>, Failure> {
    let mut pieces = Vec::new();
    let mut index = 0;
    while index < expression.len() {
        let first = expression[index].clone();
        let Some(function) = call_at(expression, index).filter(|name| functions.aggregates.contains(name)) else {
            pieces.push(Piece::Other(first));
            index += 1;
            continue;
        };
        let mut end = closing(expression, index + 1);
        let call = lexemes::join(&expression[index..=end]);
        let inside = &expression[index + 2..end];
        let is_distinct = inside.first().is_some_and(|it| it.is("distinct"));
        let has_quantifier = is_distinct || inside.first().is_some_and(|it| it.is("all"));
        let argument = match &inside[usize::from(has_quantifier)..] {
            [only] if only.token == Token::Mul => Vec::new(),
            argument => argument.to_vec(),
        };
        let function = if function == "every" { "bool_and".to_owned() } else { function };
        if function.starts_with("percentile_") {
            return Err(refusal(
                format!("`{call}`, which needs all of a group's rows at once"),
                "leave it out, then add a column such as `quantile(x, 0.95)`, which is within 1%",
            ));
        }
        let is_ordered = argument.windows(2).any(|pair| pair[0].is("order") && pair[1].is("by"));
        if !AGGREGATES.contains(&function.as_str()) || is_distinct && function != "count" || is_ordered {
            let help = format!("the aggregates that it can take are count(distinct x), {}", AGGREGATES.join(", "));
            return Err(refusal(format!("`{call}`"), &help));
        }
        let mut filter = Vec::new();
        if expression.get(end + 1).is_some_and(|it| it.is("filter")) {
            let close = closing(expression, end + 2);
            filter = expression[end + 4..close].to_vec();
            end = close;
        }
        pieces.push(Piece::Aggregate(first, Aggregate { function, is_distinct, argument, filter }));
        index = end + 1;
    }
    Ok(pieces)
}

//! How a row that was listed is found again to be deleted.

use itertools::Itertools;
use millrace_model::Type;

use crate::{
    SqlColumn,
    catalog::{DECOMPRESS_FREELY, Relation},
    sql,
};

#[derive(Clone)]
pub(super) enum Finder {
    /// By a unique key without nulls.
    Key(Vec<SqlColumn>),
    /// By ranges of the column that cuts a hypertable into chunks. Compressed rows have no `ctid`, and TimescaleDB
    /// decompresses every chunk that a statement's constants do not rule out.
    Time(String),
    /// By `ctid`, which changes when the row is updated.
    Place,
}

impl Finder {
    pub fn of(table: &Relation) -> Self {
        if let Some(time) = &table.chunked_by {
            return Self::Time(sql::name(time));
        }
        let listable = |name: Option<&str>| {
            let column = table.columns.iter().find(|column| Some(column.name.as_str()) == name)?;
            (column.not_null && !matches!(column.sql_type.ty, Type::Array(_))).then(|| column.clone())
        };
        let mut unique = table.indexes.iter().filter(|index| index.unique && index.is_plain());
        unique.find_map(|index| index.columns().map(listable).collect()).map_or(Self::Place, Self::Key)
    }

    /// The query that gives an array of text for each row that meets a condition.
    pub fn listing(&self, table: &str, condition: &str) -> String {
        let (parts, order) = match self {
            Self::Key(key) => {
                (key.iter().map(|column| format!("{}::text", sql::name(&column.name))).join(", "), String::new())
            }
            Self::Time(time) => (format!("{time}::text"), format!("order by {table}.{time}")),
            Self::Place => ("ctid::text, tableoid::text".to_owned(), String::new()),
        };
        format!("select array[{parts}] from {table} where {condition} {order}")
    }

    /// The condition for some listed rows, which follow each other. It may take in others.
    pub fn finding(&self, listed: &[Vec<String>]) -> String {
        let values = |part: usize| sql::text_array(listed.iter().map(|row| row[part].as_str()));
        match self {
            Self::Key(key) => format!(
                "({}) in (select * from unnest({}))",
                key.iter().map(|column| sql::name(&column.name)).join(", "),
                key.iter()
                    .enumerate()
                    .map(|(part, column)| format!("{}::{}[]", values(part), column.sql_type.name))
                    .join(", "),
            ),
            Self::Time(time) => {
                format!(
                    "{time} between {} and {}",
                    sql::literal(&listed[0][0]),
                    sql::literal(&listed[listed.len() - 1][0])
                )
            }
            Self::Place => format!(
                "ctid = any({0}::tid[]) and ((ctid, tableoid) in (select * from unnest({0}::tid[], {1}::oid[]))) is true",
                values(0),
                values(1)
            ),
        }
    }

    /// Statements for the start of a transaction that deletes.
    pub fn settings(&self) -> &'static str {
        if matches!(self, Self::Time(_)) { DECOMPRESS_FREELY } else { "" }
    }
}

//! B-tree indexes, and the expressions in them that still identify a row by its columns.

use millrace_model::Type;
use sqlx::{PgConnection, postgres::types::Oid};

use super::{SqlColumn, SqlType};
use crate::{Result, sql};

/// A valid B-tree index over all of a table's rows.
#[derive(Clone, Debug)]
pub(crate) struct Index {
    pub oid: Oid,
    pub unique: bool,
    pub primary: bool,
    /// `None` for an expression that is no [`IndexPart`].
    pub parts: Vec<Option<IndexPart>>,
}

/// A column as an index has it.
#[derive(Clone, Debug)]
pub(crate) struct IndexPart {
    pub column: String,
    /// Whether it is in `coalesce(column, '')`.
    pub blank_is_null: bool,
    pub digest: Option<Digest>,
}

/// What stands in an index for a value that may be too long for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Digest {
    Text,
    Bytes,
    Bits,
    Jsonb,
    Array,
}

impl Digest {
    /// `None` for a type whose values are short, or that has no immutable function to digest them.
    pub fn of(sql_type: &SqlType) -> Option<Self> {
        match &sql_type.ty {
            _ if !sql_type.has_equality() => None,
            Type::Text => Some(Self::Text),
            Type::Bytes => Some(Self::Bytes),
            Type::Bits => Some(Self::Bits),
            Type::Json => Some(Self::Jsonb),
            Type::Array(item) if **item != Type::Bits => Some(Self::Array),
            _ => None,
        }
    }

    pub fn apply(self, value: &str) -> String {
        match self {
            // `convert_to` is not immutable. The cast is, and takes a backslash for an escape.
            Self::Text => format!("sha256(replace({value}, chr(92), repeat(chr(92), 2))::bytea)"),
            Self::Bytes => format!("sha256({value})"),
            Self::Bits => format!("sha256(varbit_send({value}))"),
            Self::Jsonb => format!("jsonb_hash_extended({value}, 0)"),
            Self::Array => format!("hash_array_extended({value}, 0)"),
        }
    }
}

impl IndexPart {
    fn is_plain(&self) -> bool {
        !self.blank_is_null && self.digest.is_none()
    }

    /// The part that the server writes as `definition`, if any.
    fn parse(definition: &str, columns: &[SqlColumn]) -> Option<Self> {
        let bare = |text: &str| {
            let casts = ["::text", "::character varying", "::bytea", "::bigint", "::bit varying"];
            casts.iter().fold(text.to_owned(), |text, cast| text.replace(cast, "")).replace(['(', ')', '"'], "")
        };
        let wanted = bare(definition);
        for column in columns {
            for blank_is_null in [false, true] {
                let name = sql::name(&column.name);
                let value = if blank_is_null { format!("COALESCE({name}, '')") } else { name };
                let digests = Digest::of(&column.sql_type).into_iter().map(Some).chain(blank_is_null.then_some(None));
                for digest in digests {
                    if bare(&digest.map_or(value.clone(), |digest| digest.apply(&value))) == wanted {
                        return Some(Self { column: column.name.clone(), blank_is_null, digest });
                    }
                }
            }
        }
        None
    }
}

impl Index {
    /// The column of each part that has one.
    pub fn columns(&self) -> impl Iterator<Item = Option<&str>> {
        self.parts.iter().map(|part| Some(part.as_ref()?.column.as_str()))
    }

    /// Whether each part is a column as it is.
    pub fn is_plain(&self) -> bool {
        self.parts.iter().all(|part| part.as_ref().is_some_and(IndexPart::is_plain))
    }

    pub fn starts_with(&self, names: &[&str]) -> bool {
        let plain = self.parts.iter().map(|part| Some(part.as_ref().filter(|part| part.is_plain())?.column.as_str()));
        plain.take(names.len()).eq(names.iter().copied().map(Some))
    }
}

#[derive(sqlx::FromRow)]
struct Found {
    oid: Oid,
    unique: bool,
    primary: bool,
    /// For each part; null for an expression.
    names: Vec<Option<String>>,
    definitions: Vec<String>,
}

/// The primary key's comes first.
pub(super) async fn indexes(connection: &mut PgConnection, table: Oid, columns: &[SqlColumn]) -> Result<Vec<Index>> {
    let found = sqlx::query_as(
        "select i.indexrelid as oid, i.indisunique as unique, i.indisprimary as primary,
                array_agg(a.attname::text order by part) as names,
                array_agg(coalesce(pg_get_indexdef(i.indexrelid, part, true), '') order by part) as definitions
         from pg_index i
         join pg_class c on c.oid = i.indexrelid and c.relam = (select oid from pg_am where amname = 'btree')
         cross join generate_series(1, i.indnkeyatts) part
         left join pg_attribute a on a.attrelid = i.indrelid and a.attnum = i.indkey[part - 1]
         where i.indrelid = $1 and i.indisvalid and i.indpred is null
         group by 1, 2, 3 order by i.indisprimary desc, i.indexrelid",
    );
    let found: Vec<Found> = found.bind(table).fetch_all(connection).await?;
    let part = |(name, definition): (Option<String>, String)| match name {
        Some(column) => Some(IndexPart { column, blank_is_null: false, digest: None }),
        None => IndexPart::parse(&definition, columns),
    };
    let index = |Found { oid, unique, primary, names, definitions }| Index {
        oid,
        unique,
        primary,
        parts: names.into_iter().zip(definitions).map(part).collect(),
    };
    Ok(found.into_iter().map(index).collect())
}

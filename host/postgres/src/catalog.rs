//! What PostgreSQL knows about tables, queries and types.

mod index;
pub(crate) mod policies;

pub(crate) use index::{Digest, Index};
use millrace_model::{Field, Type};
use sqlx::{AssertSqlSafe, Column, Executor, PgConnection, Row, SqlSafeStr, postgres::types::Oid};

use crate::{
    Result,
    sql::{self, TableName},
};

/// Lifts TimescaleDB's limit on how many compressed rows one transaction may touch.
pub(crate) const DECOMPRESS_FREELY: &str = "set local timescaledb.max_tuples_decompressed_per_dml_transaction = 0";

/// A table or view.
#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub oid: Oid,
    /// With its schema, and quoted where needed.
    pub name: String,
    pub is_table: bool,
    /// Whether row-level security applies to this role.
    pub row_security: bool,
    pub has_rules: bool,
    /// For a hypertable of TimescaleDB, the column by which it is cut into chunks.
    pub chunked_by: Option<String>,
    pub distribution: Option<Distribution>,
    pub columns: Vec<SqlColumn>,
    pub indexes: Vec<Index>,
}

impl Relation {
    /// The column by which Citus spreads its rows.
    pub fn distributed_by(&self) -> Option<&String> {
        self.distribution.as_ref()?.column.as_ref()
    }
}

/// How Citus spreads a table, whose rows are then in other tables, on any of its nodes.
#[derive(Clone, Debug, sqlx::FromRow)]
pub(crate) struct Distribution {
    /// None if it is in one piece.
    pub column: Option<String>,
    /// Whether several nodes have each row, as for a reference table.
    pub is_replicated: bool,
}

/// A column of a table or query.
#[derive(Clone, Debug)]
pub struct SqlColumn {
    pub name: String,
    pub sql_type: SqlType,
    /// Whether no row has a null in it.
    pub not_null: bool,
    /// Whether no new row may. Older ones can, under a constraint that is `not valid`.
    pub refuses_null: bool,
    /// The expression that fills it when an insert does not.
    pub default: Option<String>,
    /// Whether the database fills it and refuses any other value.
    pub generated: bool,
}

impl SqlColumn {
    pub fn field(&self) -> Field {
        Field::new(&self.name, self.sql_type.ty.clone())
    }

    /// The column of `alias` as text, which for an instant is in UTC whatever the session's zone.
    pub(crate) fn text_from(&self, alias: &str) -> String {
        let column = format!("{alias}.{}", sql::name(&self.name));
        match self.sql_type.ty {
            Type::Timestamptz => {
                format!("regexp_replace(({column} at time zone 'UTC')::text, '(?<=[0-9])(?=(?: BC)?$)', '+00')")
            }
            _ => format!("{column}::text"),
        }
    }

    /// The expression that reads the column of `alias` in the form that the decoder expects.
    pub(crate) fn read_from(&self, alias: &str) -> String {
        let column = format!("{alias}.{}", sql::name(&self.name));
        match &self.sql_type.ty {
            _ if self.sql_type.binary && !self.sql_type.is_json() => column,
            Type::Array(_) => format!("{column}::text[]"),
            _ => format!("{column}::text"),
        }
    }
}

/// A PostgreSQL type, and the type that it travels as.
#[derive(Clone, Debug)]
pub struct SqlType {
    pub ty: Type,
    /// Its name, without a length and with a domain's base in its place.
    pub name: String,
    /// Whether every database has it.
    pub built_in: bool,
    /// The digits after the point of a `numeric`, or of the items of an array of it, if it says.
    pub scale: Option<i16>,
    /// Those of an enum, in its order.
    pub labels: Vec<String>,
    /// Whether its binary form is the one that the codec has for `ty`. If not, it is cast to and from text.
    pub(crate) binary: bool,
    pub(crate) jsonb: bool,
    /// Whether binary COPY can write straight into it, which an array of a domain does not allow either.
    pub(crate) copyable: bool,
    /// For an array, the type that its items travel as.
    pub(crate) item_oid: u32,
    pub(crate) max_chars: Option<u32>,
    /// How many digits of a second a timestamp is rounded to, if it says.
    pub(crate) second_digits: Option<u32>,
}

impl SqlType {
    /// The name of its values' type, if they travel as text or JSON but do not compare as those do.
    pub fn disguised(&self) -> Option<&str> {
        let name = self.name.trim_end_matches("[]");
        let item = if let Type::Array(item) = &self.ty { item } else { &self.ty };
        let is_plain = ["text", "character varying", "name", "\"char\"", "jsonb"].contains(&name);
        (matches!(item, Type::Text | Type::Json) && !is_plain).then_some(name)
    }

    /// The condition that a column of this type has one of the values. An enum's label may have been renamed.
    pub(crate) fn is_one_of(&self, column: &str, values: &[Option<String>]) -> String {
        let exists =
            |value: &&Option<String>| self.labels.is_empty() || value.iter().all(|it| self.labels.contains(it));
        sql::one_of(column, &self.name, &values.iter().filter(exists).cloned().collect::<Vec<_>>())
    }

    fn is_json(&self) -> bool {
        self.ty == Type::Json || self.ty == Type::Array(Box::new(Type::Json))
    }

    /// Whether a value is read just as a cast to text gives it. The cast drops the padding of a `char(n)`.
    pub(crate) fn travels_as_its_text(&self) -> bool {
        self.ty == Type::Text && self.name != "bpchar"
    }

    /// Whether values that are equal always have the same text, unlike 1.0 and 1.00.
    pub(crate) fn has_one_spelling(&self) -> bool {
        let plain =
            self.ty.is_integer() || matches!(self.ty, Type::Text | Type::Uuid | Type::Bool | Type::Date | Type::Bytes);
        plain && !self.name.ends_with("citext")
    }

    /// Whether two values can be compared as they are.
    pub(crate) fn has_equality(&self) -> bool {
        self.binary && (self.jsonb || !self.is_json())
    }
}

pub(crate) async fn relation(connection: &mut PgConnection, name: &TableName) -> Result<Option<Relation>> {
    #[derive(sqlx::FromRow)]
    struct Found {
        oid: Oid,
        name: String,
        is_table: bool,
        row_security: bool,
        has_rules: bool,
        has_timescale: bool,
        has_citus: bool,
    }
    let found = sqlx::query_as(
        "select c.oid, format('%I.%I', n.nspname, c.relname) as name, c.relkind in ('r', 'p') as is_table,
                row_security_active(c.oid) as row_security, c.relhasrules as has_rules,
                exists (select from pg_extension where extname = 'timescaledb') as has_timescale,
                exists (select from pg_extension where extname = 'citus') as has_citus
         from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass($1)",
    );
    let found = found.bind(name.to_string()).fetch_optional(&mut *connection).await?;
    let Some(Found { oid, name, is_table, row_security, has_rules, has_timescale, has_citus }) = found else {
        return Ok(None);
    };
    let chunked_by = if has_timescale { time_dimension(connection, &name).await? } else { None };
    let distribution = if has_citus { distribution(connection, oid).await? } else { None };
    let columns = columns(connection, oid).await?;
    let indexes = index::indexes(connection, oid, &columns).await?;
    Ok(Some(Relation { oid, name, is_table, row_security, has_rules, chunked_by, distribution, columns, indexes }))
}

async fn distribution(connection: &mut PgConnection, table: Oid) -> Result<Option<Distribution>> {
    let found = sqlx::query_as(
        "select case when partkey is not null then column_to_column_name(logicalrelid, partkey) end as column,
                repmodel <> 's' as is_replicated
         from pg_dist_partition where logicalrelid = $1",
    );
    Ok(found.bind(table).fetch_optional(connection).await?)
}

async fn time_dimension(connection: &mut PgConnection, table: &str) -> Result<Option<String>> {
    let found = sqlx::query_scalar(
        "select column_name::text from timescaledb_information.dimensions
         where format('%I.%I', hypertable_schema, hypertable_name) = $1 and dimension_number = 1",
    );
    Ok(found.bind(table).fetch_optional(connection).await?)
}

async fn columns(connection: &mut PgConnection, table: Oid) -> Result<Vec<SqlColumn>> {
    #[derive(sqlx::FromRow)]
    struct Attribute {
        name: String,
        type_oid: Oid,
        modifier: i32,
        not_null: bool,
        refuses_null: bool,
        default: Option<String>,
        generated: bool,
    }
    // A foreign table's constraints are taken on trust, and from PostgreSQL 18 so can a table's be, or its children's.
    let found = sqlx::query_as(
        "select attname::text as name, atttypid as type_oid, atttypmod as modifier, attnotnull as refuses_null,
                attnotnull and relkind <> 'f' and not exists (
                    select from pg_constraint where (conrelid, contype) = (attrelid, 'n') and conkey = array[attnum]
                       and (not convalidated or connoinherit and relhassubclass)) as not_null,
                case when attidentity <> '' then 'identity' else pg_get_expr(adbin, adrelid) end as default,
                attgenerated <> '' or attidentity = 'a' as generated
         from pg_attribute join pg_class c on c.oid = attrelid
         left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
         where attrelid = $1 and attnum > 0 and not attisdropped order by attnum",
    );
    let attributes: Vec<Attribute> = found.bind(table).fetch_all(&mut *connection).await?;
    let types = types(connection, attributes.iter().map(|attribute| (attribute.type_oid, attribute.modifier))).await?;
    let column = |(Attribute { name, not_null, refuses_null, default, generated, .. }, sql_type)| SqlColumn {
        name,
        sql_type,
        not_null,
        refuses_null,
        default,
        generated,
    };
    Ok(attributes.into_iter().zip(types).map(column).collect())
}

/// The names of the tables and views that a missing one may be a misspelling of.
pub(crate) async fn relation_names(connection: &mut PgConnection) -> Result<Vec<String>> {
    let names = sqlx::query_scalar(
        "select format('%I.%I', n.nspname, c.relname) from pg_class c join pg_namespace n on n.oid = c.relnamespace
         where c.relkind in ('r', 'p', 'v', 'm', 'f') and n.nspname !~ '^(pg_|information_schema$|millrace$)'",
    );
    Ok(names.fetch_all(connection).await?)
}

/// The columns of a query, which reads no row.
pub(crate) async fn query_columns(connection: &mut PgConnection, query: &str) -> Result<Vec<SqlColumn>> {
    // Preparing proves that the text is one statement. It is given none of its columns, since the driver would look up
    // their types and fail on a multirange. For a plain statement it does not, so they come from one row of nulls.
    connection.prepare(AssertSqlSafe(format!("select 1 from ({query}) as q")).into_sql_str()).await?;
    result_columns(connection, query).await
}

/// As [`query_columns`], for text that is known to be one statement.
pub(crate) async fn result_columns(connection: &mut PgConnection, query: &str) -> Result<Vec<SqlColumn>> {
    let nulls =
        format!("select q.* from (select 1) as one left join (select * from ({query}) as q limit 0) as q on true");
    let row = sqlx::raw_sql(AssertSqlSafe(nulls)).fetch_one(&mut *connection).await?;
    let oids = row.columns().iter().map(|column| (column.type_info().oid().unwrap_or(Oid(TEXT)), -1));
    let types = types(connection, oids).await?;
    let columns = row.columns().iter().zip(types).map(|(column, sql_type)| SqlColumn {
        name: column.name().to_owned(),
        sql_type,
        not_null: false,
        refuses_null: false,
        default: None,
        generated: false,
    });
    Ok(columns.collect())
}

const TEXT: u32 = 25;
const NUMERIC: u32 = 1700;
const JSONB: u32 = 3802;
const FIRST_USER_OID: u32 = 16_384;

/// Looks through domains, and through one level of array, to the type whose values are sent.
async fn types(connection: &mut PgConnection, types: impl Iterator<Item = (Oid, i32)>) -> Result<Vec<SqlType>> {
    let (oids, modifiers): (Vec<_>, Vec<_>) = types.unzip();
    #[derive(sqlx::FromRow)]
    struct Found {
        oid: Oid,
        modifier: i32,
        item: Option<Oid>,
        name: String,
        labels: Vec<String>,
    }
    let found: Vec<Found> = sqlx::query_as(
        "with recursive step (n, depth, oid, modifier, item) as (
             select n, 0, oid, modifier, null::oid from unnest($1::oid[], $2::int[]) with ordinality given (oid, modifier, n)
             union all
             select n, depth + 1, case when typtype = 'd' then typbasetype else typelem end,
                    greatest(modifier, typtypmod), case when typtype = 'd' then item else typelem end
             from step join pg_type t using (oid)
             where typtype = 'd' or item is null and typinput = 'array_in'::regproc)
         select distinct on (n) oid, modifier, item, format_type(oid, -1) as name,
                array(select enumlabel::text from pg_enum where enumtypid = step.oid order by enumsortorder) as labels
         from step order by n, depth desc",
    )
    .bind(oids)
    .bind(modifiers)
    .fetch_all(connection)
    .await?;
    let describe = |Found { oid: Oid(oid), modifier, item, name, labels }| {
        let known = known_type(oid);
        let scalar = known.clone().unwrap_or(Type::Text);
        SqlType {
            ty: if item.is_some() { Type::Array(Box::new(scalar)) } else { scalar },
            name: if item.is_some() { format!("{name}[]") } else { name },
            built_in: oid < FIRST_USER_OID,
            // After a four-byte header, it is the modifier's low 11 bits, with a sign.
            scale: (oid == NUMERIC && modifier >= 4).then(|| ((modifier - 4) as i16) << 5 >> 5),
            labels,
            binary: known.is_some(),
            jsonb: oid == JSONB,
            copyable: known.is_some() && item.is_none_or(|item| item.0 == oid),
            item_oid: if known.is_some() { oid } else { TEXT },
            // The modifier of `char(n)` and `varchar(n)` counts their four-byte header too.
            max_chars: (matches!(oid, 1042 | 1043) && modifier >= 4).then(|| modifier as u32 - 4),
            second_digits: u32::try_from(modifier).ok().filter(|_| matches!(oid, 1114 | 1184)),
        }
    };
    Ok(found.into_iter().map(describe).collect())
}

fn known_type(oid: u32) -> Option<Type> {
    Some(match oid {
        16 => Type::Bool,
        17 => Type::Bytes,
        20 => Type::Int64,
        21 => Type::Int16,
        23 => Type::Int32,
        TEXT | 1042 | 1043 => Type::Text,
        114 | JSONB => Type::Json,
        700 => Type::Float32,
        701 => Type::Float64,
        1082 => Type::Date,
        1083 => Type::Time,
        1114 => Type::Timestamp,
        1184 => Type::Timestamptz,
        1186 => Type::Interval,
        1560 | 1562 => Type::Bits,
        1700 => Type::Numeric,
        2950 => Type::Uuid,
        _ => return None,
    })
}

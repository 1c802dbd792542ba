//! What `init` asks of a database in order to draft a project for it.

use itertools::Itertools;
use millrace_model::{Type, closest_name};
use sqlx::AssertSqlSafe;

use crate::{
    Database, Error, Result, SqlColumn, catalog,
    sql::{self, TableName},
};

/// How many rows [`Database::variety`] looks at.
const SAMPLE_ROWS: u32 = 10_000;

/// A table or view.
#[derive(Clone, Debug)]
pub struct TableProfile {
    /// With its schema, and quoted where needed.
    pub name: String,
    pub columns: Vec<SqlColumn>,
    /// The columns of each unique index, the primary key's first.
    pub keys: Vec<Vec<String>>,
    /// The columns that are part of a foreign key.
    pub references: Vec<String>,
    /// The timestamps that some row has in the future. Looked for only if no sequence fills a column.
    pub future_times: Vec<String>,
    /// With its partitions.
    pub bytes: i64,
}

/// The names of a database's functions of some kinds.
#[derive(Debug, sqlx::FromRow)]
pub struct Functions {
    pub aggregates: Vec<String>,
    pub set_returning: Vec<String>,
    /// The built-in ones that may answer otherwise at each call.
    pub volatile: Vec<String>,
}

/// What the first rows of a table hold.
pub struct Variety {
    pub rows: i64,
    /// For each column, how many values; for a time, how many days.
    pub distinct: Vec<i64>,
}

impl SqlColumn {
    /// Whether a sequence fills it.
    pub fn is_serial(&self) -> bool {
        self.default.as_deref().is_some_and(|default| default == "identity" || default.starts_with("nextval("))
    }
}

impl Database {
    pub async fn profile(&self, table: &str) -> Result<TableProfile> {
        let mut connection = self.connection().await?;
        let name = TableName::parse(table).map_err(Error::Unsuitable)?;
        let Some(relation) = catalog::relation(&mut connection, &name).await? else {
            let names = catalog::relation_names(&mut connection).await?;
            let elsewhere = names.iter().map(String::as_str).find(|name| name.ends_with(&format!(".{table}")));
            let help = match elsewhere {
                Some(qualified) => format!("write it as `{qualified}`"),
                None => closest_name(table, names.iter().map(String::as_str)).map_or_else(
                    || "check that this is the right database, and that the name has its schema".to_owned(),
                    |closest| format!("the closest name is `{closest}`"),
                ),
            };
            return Err(Error::Unsuitable(format!("there is no table `{table}`\n  help: {help}")));
        };
        let found = sqlx::query_as(
            "select array(select distinct attname::text from pg_constraint join pg_attribute on attrelid = conrelid
                          where conrelid = $1 and contype = 'f' and attnum = any (conkey)),
                    coalesce((select sum(pg_relation_size(relid)) from pg_partition_tree($1::regclass)),
                             pg_relation_size($1::regclass))::bigint",
        );
        let (references, bytes): (Vec<String>, i64) = found.bind(relation.oid).fetch_one(&mut *connection).await?;
        let unique = relation.indexes.iter().filter(|index| index.unique && index.is_plain());
        let keys = unique.map(|index| index.columns().flatten().map(str::to_owned).collect()).collect();
        let mut future_times = Vec::new();
        let has_serial = relation.columns.iter().any(SqlColumn::is_serial);
        for column in relation.columns.iter().filter(|column| column.not_null && !has_serial) {
            let margin = match column.sql_type.ty {
                Type::Timestamptz => "1 minute",
                // Its clock may be ahead of UTC.
                Type::Timestamp => "15 hours",
                _ => continue,
            };
            let name = sql::name(&column.name);
            let any = format!("select exists (select 1 from {} where {name} > now() + '{margin}')", relation.name);
            if sqlx::query_scalar(AssertSqlSafe(any)).fetch_one(&mut *connection).await? {
                future_times.push(column.name.clone());
            }
        }
        Ok(TableProfile { name: relation.name, columns: relation.columns, keys, references, future_times, bytes })
    }

    pub async fn has_table(&self, name: &TableName) -> Result<bool> {
        let found = sqlx::query_scalar(
            "select exists (select from pg_class c join pg_namespace n on n.oid = relnamespace
                            where relname = $2 and nspname = coalesce($1, nspname))",
        );
        Ok(found.bind(&name.schema).bind(&name.table).fetch_one(&mut *self.connection().await?).await?)
    }

    pub async fn variety(&self, table: &TableProfile) -> Result<Variety> {
        let count = |column: &SqlColumn| match column.sql_type.ty {
            Type::Timestamp | Type::Timestamptz => format!("count(distinct {}::date)", sql::name(&column.name)),
            _ => format!("count(distinct left({}::text, 200))", sql::name(&column.name)),
        };
        let question = format!(
            "select count(*), array[{}]::bigint[] from (select * from {} limit {SAMPLE_ROWS}) as sample",
            table.columns.iter().map(count).join(", "),
            table.name
        );
        let (rows, distinct): (i64, Vec<i64>) =
            sqlx::query_as(AssertSqlSafe(question)).fetch_one(&mut *self.connection().await?).await?;
        Ok(Variety { rows, distinct })
    }

    /// The columns of a query, which reads no row.
    pub async fn columns_of(&self, query: &str) -> Result<Vec<SqlColumn>> {
        let query = format!("select * from {} as q", sql::enclosed(query));
        catalog::query_columns(&mut *self.connection().await?, &query).await
    }

    /// Whether the text in a query's one column is in the order of its bytes.
    pub async fn sorts_by_bytes(&self, query: &str) -> Result<bool> {
        let question = format!(
            "select coalesce(case pg_collation_for(q.value)
                                 when '\"default\"' then case when datlocprovider = 'c' then datcollate end
                                 else btrim(pg_collation_for(q.value), '\"') end collate \"C\"
                             ~* '^(c|posix|ucs_basic|c[.]utf-?8)$', false)
             from pg_database left join (select * from {} as q limit 0) as q (value) on true
             where datname = current_database()",
            sql::enclosed(query)
        );
        Ok(sqlx::query_scalar(AssertSqlSafe(question)).fetch_one(&mut *self.connection().await?).await?)
    }

    pub async fn functions(&self) -> Result<Functions> {
        let found = sqlx::query_as(
            "select array_agg(name) filter (where is_aggregate) as aggregates,
                    array_agg(name) filter (where returns_set) as set_returning,
                    array_agg(name) filter (where is_volatile) as volatile
             from (select proname::text as name, bool_or(prokind = 'a') as is_aggregate, bool_or(proretset) as returns_set,
                          bool_and(provolatile = 'v' and pronamespace = 'pg_catalog'::regnamespace) as is_volatile
                   from pg_proc group by 1) functions",
        );
        Ok(found.fetch_one(&mut *self.connection().await?).await?)
    }

    /// The zone that this role's other sessions are likely to have. Millrace's own are in UTC, and only a superuser
    /// can read the server's default, so that is taken to be the zone of its log, as `initdb` leaves it.
    pub async fn usual_zone(&self) -> Result<String> {
        let found = sqlx::query_scalar(
            "select coalesce(
                 (select substr(setting, 10) from pg_db_role_setting, unnest(setconfig) setting
                  where setting ilike 'timezone=%'
                    and setdatabase in (0, (select oid from pg_database where datname = current_database()))
                    and setrole in (0, (select oid from pg_roles where rolname = session_user))
                  order by setrole desc, setdatabase desc limit 1),
                 current_setting('log_timezone'))",
        );
        Ok(found.fetch_one(&mut *self.connection().await?).await?)
    }
}

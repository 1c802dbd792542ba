//! Whether the role may do all that a run will, asked of the catalog so that nothing is changed.

use millrace_model::{Place, Problem};
use sqlx::PgConnection;

use super::Shape;
use crate::{
    Result,
    catalog::{
        self,
        policies::{self, Command},
    },
    sql,
};

/// What a pipeline's runs do in the metrics database besides loading rows.
#[derive(Clone, Copy, Debug)]
pub struct StoreUse {
    /// Whether they rebuild tables, which is done in schema `millrace`.
    pub rebuilds: bool,
    pub keeps_ledger: bool,
}

/// What runs do to an output's table besides adding and merging rows.
#[derive(Clone, Copy, Debug)]
pub struct TableUse<'a> {
    pub removes_rows: bool,
    /// The column that marks a row as removed, in place of deleting it.
    pub gone: Option<&'a str>,
}

#[derive(sqlx::FromRow)]
struct DatabaseRights {
    role: String,
    database: String,
    read_only: bool,
    may_create_schemas: bool,
    may_stage: bool,
}

impl DatabaseRights {
    async fn of(connection: &mut PgConnection) -> Result<Self> {
        let found = sqlx::query_as(
            "select quote_ident(current_user) as role, quote_ident(current_database()) as database,
                    current_setting('transaction_read_only')::bool as read_only,
                    has_database_privilege(current_database(), 'create') as may_create_schemas,
                    has_database_privilege(current_database(), 'temporary') as may_stage",
        );
        Ok(found.fetch_one(connection).await?)
    }

    fn lack(&self, place: &Place, what: &str, grant: &str) -> Problem {
        place.problem(format!("role `{}` may not {what}", self.role)).help(format!("grant {grant} to {}", self.role))
    }

    fn lack_of_staging(&self, place: &Place) -> Option<Problem> {
        let grant = format!("temporary on database {}", self.database);
        (!self.may_stage).then(|| self.lack(place, "create the temporary tables in which rows are staged", &grant))
    }

    /// What keeps the role from creating a table in a schema. Default: the first in its search path.
    async fn lack_of_schema(
        &self,
        connection: &mut PgConnection,
        schema: Option<&str>,
        place: &Place,
    ) -> Result<Option<Problem>> {
        let found = sqlx::query_as(
            "select quote_ident(nspname), has_schema_privilege(oid, 'create') and has_schema_privilege(oid, 'usage')
             from pg_namespace where nspname = coalesce($1, current_schema())",
        );
        let found: Option<(String, bool)> = found.bind(schema).fetch_optional(connection).await?;
        Ok(match (found, schema) {
            (Some((name, allowed)), _) => (!allowed).then(|| {
                self.lack(
                    place,
                    &format!("create tables in schema `{name}`"),
                    &format!("usage, create on schema {name}"),
                )
            }),
            (None, Some(name)) => (!self.may_create_schemas).then(|| {
                self.lack(place, &format!("create schema `{name}`"), &format!("create on database {}", self.database))
            }),
            (None, None) => Some(
                place.problem("the search path has no schema to create the table in").help("name it with its schema"),
            ),
        })
    }
}

impl StoreUse {
    /// What stands in the way of keeping the pipeline's state.
    pub async fn obstacles(self, connection: &mut PgConnection, place: &Place) -> Result<Vec<Problem>> {
        let rights = DatabaseRights::of(connection).await?;
        if rights.read_only {
            let problem = place.problem("the metrics database is read-only for this role");
            return Ok(vec![problem.help("name a primary, with `default_transaction_read_only` off")]);
        }
        let writable = sqlx::query_scalar(
            "select bool_and(has_table_privilege(c.oid, privilege))
             from pg_class c join pg_namespace n on n.oid = relnamespace,
                  unnest(array['select', 'insert', 'update', 'delete']) as privilege
             where nspname = 'millrace' and relkind = 'r' and relname in
                 ('pipelines', 'sources', 'outputs', 'checkpoints', 'ledger', 'runs', 'run_outputs', 'run_stages')",
        );
        let writable: Option<bool> = writable.fetch_one(&mut *connection).await?;
        let mut problems = Vec::new();
        if writable == Some(false) {
            let grant = "select, insert, update, delete on all tables in schema millrace";
            problems.push(rights.lack(place, "write the tables of schema `millrace`", grant));
        }
        if writable.is_none() || self.rebuilds {
            problems.extend(rights.lack_of_schema(connection, Some("millrace"), place).await?);
        }
        problems.extend(rights.lack_of_staging(place).filter(|_| self.rebuilds || self.keeps_ledger));
        Ok(problems)
    }
}

#[derive(sqlx::FromRow)]
struct TableRights {
    owns: bool,
    may_delete: bool,
    /// Those that fill columns which the output does not write, and that the role may not use.
    sequences: Vec<String>,
    /// It, or partitions of it, that are published and have no replica identity.
    unidentified: Vec<String>,
}

impl Shape {
    /// What stands in the way of creating or writing the table, other than what [`Self::fit`] finds.
    pub async fn obstacles(
        &self,
        connection: &mut PgConnection,
        usage: TableUse<'_>,
        place: &Place,
    ) -> Result<Vec<Problem>> {
        let rights = DatabaseRights::of(connection).await?;
        let mut problems = Vec::new();
        let found = match catalog::relation(connection, &self.name).await {
            Err(error) if error.is_refusal() => return Ok(problems),
            found => found?,
        };
        let Some(table) = found else {
            problems.extend(rights.lack_of_schema(connection, self.name.schema.as_deref(), place).await?);
            problems.extend(rights.lack_of_staging(place).filter(|_| self.key.is_some()));
            return Ok(problems);
        };
        let written: Vec<&str> = self.columns.iter().map(|column| column.field.name.as_str()).collect();
        let found = sqlx::query_as(
            "select pg_has_role(relowner, 'usage') as owns, has_table_privilege(t.oid, 'delete') as may_delete,
                    array(select refobjid::regclass::text
                          from pg_attrdef a join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
                          join pg_depend on (classid, objid) = ('pg_attrdef'::regclass, a.oid)
                          join pg_sequence on (refclassid, refobjid) = ('pg_class'::regclass, seqrelid)
                          where adrelid = t.oid and attname <> all($2)
                            and not has_sequence_privilege(seqrelid, 'usage, update')) as sequences,
                    array(select c.oid::regclass::text from pg_class c
                          where c.oid = any(array(select relid::oid from pg_partition_tree(t.oid)) || t.oid)
                            and c.relkind = 'r' and c.relreplident <> 'f' and pg_get_replica_identity_index(c.oid) is null
                            and exists (
                                select from pg_publication p, pg_get_publication_tables(p.pubname::text) as published
                                where (p.pubupdate or p.pubdelete) and (published.relid = c.oid
                                    or published.relid in (select relid from pg_partition_ancestors(c.oid))))) as unidentified
             from pg_class t where t.oid = $1",
        );
        let found: TableRights = found.bind(table.oid).bind(&written).fetch_one(&mut *connection).await?;

        let name = &table.name;
        let stored = |wanted: &str| table.columns.iter().find(|column| column.name == wanted);
        let staged = self.key.is_some()
            || table.row_security
            || written.iter().filter_map(|name| stored(name)).any(|column| !column.sql_type.copyable);
        problems.extend(rights.lack_of_staging(place).filter(|_| staged));
        if usage.removes_rows && usage.gone.is_none() && !found.may_delete {
            problems.push(rights.lack(place, &format!("delete from table `{name}`"), &format!("delete on {name}")));
        }
        for sequence in found.sequences {
            let what = format!("use sequence `{sequence}`, which fills a column of `{name}`");
            problems.push(rights.lack(place, &what, &format!("usage on sequence {sequence}")));
        }
        if let Some(column) =
            written.iter().copied().chain(usage.gone).find(|name| !found.owns && stored(name).is_none())
        {
            let problem = place.problem(format!(
                "role `{}` may not add column {} to table `{name}`",
                rights.role,
                sql::name(column)
            ));
            problems.push(problem.help("have the table's owner add it"));
        }
        if usage.removes_rows && table.row_security {
            let own = policies::own_rows(connection, table.oid).await?;
            let needed = if usage.gone.is_some() { Command::Update } else { Command::Delete };
            problems.extend(own.lack(name, needed).map(|lack| lack.problem(place)));
        }
        for part in found.unidentified.iter().filter(|_| self.updates() || usage.removes_rows) {
            let problem = place.problem(format!(
                "table `{part}` is published and has no replica identity, so its updates and deletes would fail"
            ));
            problems.push(problem.help(format!("alter table {part} replica identity full")));
        }
        Ok(problems)
    }
}

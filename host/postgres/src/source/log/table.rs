//! Whether a table can be published, what its log tells, and what changes it without a trace there.

use std::collections::BTreeSet;

use millrace_model::{Place, Problem, Type};
use serde::{Deserialize, Serialize};

use super::{Log, Position};
use crate::{Result, sql};

/// From here on an update fails if its replica identity has a generated column that is not published.
const STRICT_ABOUT_GENERATED: i32 = 180_000;

/// What the log says of a row that was updated or deleted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traces {
    pub identity: bool,
    pub time: bool,
}

/// A table's columns and files. A new column's default, a rewrite, or a partition that is attached, detached or
/// dropped changes rows, but the log names none of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// As [`Log::publication`] gives it.
    pub publication: Option<String>,
    columns: String,
    files: BTreeSet<String>,
    empty_files: BTreeSet<String>,
    /// A failover begins a new one.
    #[serde(default)]
    timeline: Option<String>,
}

impl Layout {
    /// Whether the log surely has all that happened to the rows since `earlier`.
    pub fn follows(&self, earlier: &Self) -> bool {
        (earlier.timeline.is_none() || earlier.timeline == self.timeline) && self.continues_files_of(earlier)
    }

    fn continues_files_of(&self, earlier: &Self) -> bool {
        self.columns == earlier.columns
            && self.files.is_superset(&earlier.files)
            && self.files.difference(&earlier.files).all(|file| self.empty_files.contains(file))
    }
}

/// The table, or one of its partitions, that holds rows.
#[derive(sqlx::FromRow)]
struct Part {
    name: String,
    logged: bool,
    has_heirs: bool,
    /// Its file, and the transactions that attached it and its parents.
    file: String,
    empty: bool,
    /// Empty if it has none.
    replica_identity: Vec<String>,
    generated: Vec<String>,
    has_virtual_identity: bool,
}

#[derive(sqlx::FromRow)]
struct Server {
    wal_level: String,
    standby: bool,
    role: String,
    may_replicate: bool,
    may_publish: bool,
    has_room: bool,
}

impl Log<'_> {
    /// Adds to `problems` whatever stands in the way of reading the log. It changes nothing.
    pub async fn check(&self, place: &Place, problems: &mut Vec<Problem>) -> Result<Traces> {
        let source = self.source;
        let mut refuse = |key: &str, message: String, help: &str| {
            problems.push(place.at(key).problem(message).help(help));
        };
        if !self.table.is_table {
            let message = format!("`{}` is not an ordinary table, so it has no log", self.table.name);
            refuse("table", message, "name the table behind it, and use `where`, `computed` and `joins`");
            return Ok(Traces::default());
        }
        if self.table.distribution.is_some() {
            let message = format!("Citus keeps the rows of `{}` in shards, so its own log is empty", self.table.name);
            refuse("mode", message, "use a `cursor`, or set `mode = \"full\"`");
            return Ok(Traces::default());
        }
        let parts = self.parts().await?;
        for Part { name, logged, has_heirs, replica_identity, has_virtual_identity, .. } in &parts {
            if !logged {
                let message = format!("`{name}` is unlogged or foreign, so its changes are not in the log");
                refuse("table", message, "make it an ordinary table, or set `mode = \"full\"`");
            } else if *has_heirs {
                let message = format!("other tables inherit from `{name}`, and the log would miss those added later");
                refuse("table", message, "partition it, or give each table a pipeline");
            } else if replica_identity.is_empty() || *has_virtual_identity {
                let lack = if *has_virtual_identity { "a virtual column in its" } else { "no" };
                let message = format!(
                    "`{name}` has {lack} replica identity, so its updates and deletes would fail once it is published"
                );
                let help = format!("give it a primary key, or: alter table {name} replica identity full");
                let other = format!("give it a primary key, and: alter table {name} replica identity default");
                refuse("table", message, if *has_virtual_identity { &other } else { &help });
            }
        }

        let server = self.server().await?;
        let database = source.database.label();
        if server.standby {
            refuse("mode", format!("{database} is a standby"), "read the changes from its primary");
        } else if server.wal_level != "logical" {
            let message =
                format!("{database} has `wal_level = {}`, which leaves changes out of the log", server.wal_level);
            refuse("mode", message, "alter system set wal_level = logical, then restart the server");
        } else if !server.has_room {
            let help = "drop one that is not in use, or raise `max_replication_slots` and restart the server";
            refuse("mode", format!("{database} has no free replication slot"), help);
        }
        if !server.may_replicate {
            let message = format!("role `{}` may not use replication slots", server.role);
            refuse("mode", message, &format!("alter role {} replication", server.role));
        }
        if !server.may_publish && self.publication().await?.is_none() {
            let message = format!(
                "role `{}` may not publish {}, which takes owning it and the right to create in the database",
                server.role, source.label
            );
            let help = match parts.iter().any(|part| part.replica_identity.is_empty()) {
                true => "give the table a replica identity first".to_owned(),
                false => format!("have its owner run: {}", self.publishing().await?),
            };
            problems.push(place.at("mode").problem(message).help(help));
        }

        let traced = |name: &String| {
            let logged = |part: &Part| part.replica_identity.contains(name) && !part.generated.contains(name);
            !source.definition.computed.contains_key(name) && parts.iter().all(logged)
        };
        let listable = |name: &String| source.column(name).is_some_and(|c| !matches!(c.sql_type.ty, Type::Array(_)));
        Ok(Traces {
            identity: source.identity.iter().all(|name| traced(name) && listable(name)),
            time: source.definition.time.as_ref().is_some_and(traced),
        })
    }

    /// As [`Layout::follows`], for a reader whose furthest position is `read`. A standby that takes over may lack the
    /// last transactions that were read, and writes others in their place. It had all that its copy of the slot has
    /// passed.
    pub async fn follows(&self, present: &Layout, earlier: &Layout, read: Option<Position>) -> Result<bool> {
        Ok(present.follows(earlier)
            || present.continues_files_of(earlier)
                && self.slot.state().await?.and_then(|state| state.confirmed) >= read)
    }

    pub async fn layout(&self) -> Result<Layout> {
        let question = format!(
            "select md5(coalesce(string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod), ',' order by attnum), '')),
                    left(pg_walfile_name(pg_current_wal_lsn()), 8)
             from pg_attribute where attrelid = {} and attnum > 0 and not attisdropped",
            self.table.oid.0
        );
        let (columns, timeline) = self.source.ask_one(question).await?;
        let parts = self.parts().await?;
        Ok(Layout {
            publication: self.publication().await?,
            columns,
            timeline,
            files: parts.iter().map(|part| part.file.clone()).collect(),
            empty_files: parts.iter().filter(|part| part.empty).map(|part| part.file.clone()).collect(),
        })
    }

    /// If the publication has every change of the table and nothing else, a text that any change to it changes.
    pub async fn publication(&self) -> Result<Option<String>> {
        // Published through their root, partitions would leave out their own TRUNCATE.
        let question = format!(
            "select case when bool_and(prrelid = {} and prqual is null and prattrs is null and not pubviaroot
                                       and pubinsert and pubupdate and pubdelete and pubtruncate)
                         then min(concat_ws('/', p.xmin, r.oid)) end
             from pg_publication p join pg_publication_rel r on prpubid = p.oid where pubname = {}",
            self.table.oid.0,
            sql::literal(&self.slot.name)
        );
        Ok(self.source.ask_one::<(Option<String>,)>(question).await?.0)
    }

    /// The statement that creates the publication.
    pub(super) async fn publishing(&self) -> Result<String> {
        let question = format!("select current_setting('server_version_num')::int >= {STRICT_ABOUT_GENERATED}");
        let (strict,) = self.source.ask_one(question).await?;
        let options = if strict { " with (publish_generated_columns = stored)" } else { "" };
        Ok(format!("create publication {} for table {}{options}", self.slot.name, self.table.name))
    }

    async fn parts(&self) -> Result<Vec<Part>> {
        let question = format!(
            "select format('%s.%I', relnamespace::regnamespace, relname) as name,
                    relkind = 'r' and relpersistence = 'p' as logged,
                    exists (select from pg_inherits where inhparent = c.oid) as has_heirs,
                    concat_ws('/', relfilenode, (select string_agg(i.xmin::text, '/' order by inhrelid)
                        from pg_partition_ancestors(c.oid) up join pg_inherits i on inhrelid = up.relid)) as file,
                    pg_relation_size(c.oid) is not distinct from 0 as empty, a.*
             from pg_class c, lateral (
                 select coalesce(array_agg(attname::text) filter (where identifies), '{{}}') as replica_identity,
                        coalesce(array_agg(attname::text) filter (where attgenerated <> ''), '{{}}') as generated,
                        bool_or(identifies and attgenerated = 'v') is true as has_virtual_identity
                 from pg_attribute, lateral (select relreplident = 'f' or exists (
                     select from pg_index where indexrelid = pg_get_replica_identity_index(c.oid)
                        and attnum = any((indkey::int2[])[0:indnkeyatts - 1])) as identifies) i
                 where attrelid = c.oid and attnum > 0 and not attisdropped) a
             where c.oid = any(array(select relid::oid from pg_partition_tree({0})) || {0}::oid) and relkind <> 'p'
             order by 1",
            self.table.oid.0
        );
        self.source.ask(question).await
    }

    async fn server(&self) -> Result<Server> {
        let question = format!(
            "select current_setting('wal_level') as wal_level, pg_is_in_recovery() as standby,
                    quote_ident(current_user) as role,
                    -- Amazon RDS grants it through a role.
                    rolsuper or rolreplication or pg_has_role(to_regrole('rds_replication'), 'usage') is true as may_replicate,
                    has_database_privilege(current_database(), 'create')
                        and (select pg_has_role(relowner, 'usage') from pg_class where oid = {}) as may_publish,
                    (select count(*) filter (where slot_name <> {}) < current_setting('max_replication_slots')::int
                     from pg_replication_slots) as has_room
             from pg_roles where rolname = current_user",
            self.table.oid.0,
            sql::literal(&self.slot.name)
        );
        self.source.ask_one(question).await
    }
}

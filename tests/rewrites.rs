//! Reads beside a `TRUNCATE` or a rewriting `ALTER TABLE`, after which a table looks empty to an older snapshot;
//! and rebuilds beside an edit of their table.

use crate::support::{Db, Project, Server, Sums};

const TABLES: &str = "
    create table events (id serial primary key, kind int, n int) partition by range (id);
    create table early partition of events for values from (0) to (6);
    create table late partition of events default;
    insert into events (kind, n) select 1, n from generate_series(1, 10) n;
    create table kinds (id int primary key, name text); insert into kinds values (1, 'a');
    create table heir () inherits (kinds); insert into heir values (2, 'b');
    create view seen as table events;
    create function name_of(kind int) returns text stable language plpgsql
        as 'begin return (select name from kinds where id = kind); end'";

fn project(db: &Db, source: &str) -> Project {
    let file = format!(
        "version = 1\nname = 'rewrites'\n[pipelines.p]\nsource = {{ {source} }}\n\
         outputs.sums = {{ table = 'sums', columns = ['name', 'n'], key = ['name'], merge.n = 'sum' }}"
    );
    Project::new(db, &file)
}

fn reload(table: &str) -> String {
    format!("create temp table kept on commit drop as table {table}; truncate {table}; insert into {table} table kept;")
}

fn wait_for_queue(db: &Db) {
    db.wait_until(
        "select count(*) > 0 from pg_stat_activity where datname = current_database() and wait_event = 'relation'",
    );
}

/// Starts a run, and commits `change` while that waits to read. A gate on the checkpoints holds the run between its
/// planning, which would wait for the change itself, and its read.
fn run_across(project: &Project, db: &Db, change: &str) {
    run_across_servers(project, &Databases { metrics: db, primary: db, read: db }, change);
}

struct Databases<'a> {
    metrics: &'a Db,
    /// Where the source is changed.
    primary: &'a Db,
    read: &'a Db,
}

fn run_across_servers(project: &Project, databases: &Databases<'_>, change: &str) {
    let Databases { metrics, primary, read } = databases;
    let gate = metrics.session();
    gate.execute("begin; lock millrace.checkpoints in share mode");
    let mut run = project.spawn(&["run"]);
    wait_for_queue(metrics);
    let migration = primary.session();
    migration.execute(&format!("begin; {change}"));
    // A standby learns of the locks once they are flushed.
    primary.execute("select pg_logical_emit_message(true, 'flush', '')");
    read.wait_until("select count(*) > 0 from pg_locks where mode = 'AccessExclusiveLock' and relation >= 16384");
    gate.execute("commit");
    read.wait_until(
        "select count(*) > 0 from pg_stat_activity
         where datname = current_database() and wait_event = 'relation' and application_name = 'millrace source'",
    );
    migration.execute("commit");
    run.wait().success();
}

#[test]
fn a_table_that_is_reloaded_beside_a_read_is_read_whole() {
    let named = "mode = 'full', computed.name = \"'a'\"";
    let join = "mode = 'full', table = 'events', joins = [{ table = 'kinds', on.kind = 'id', columns = ['name'], missing = 'drop' }]";
    let swap = "create table fresh (like kinds including all); insert into fresh table kinds;
                alter table kinds rename to stale; alter table fresh rename to kinds";
    let changes = [
        (format!("{named}, table = 'events'"), reload("events")),
        (format!("{named}, table = 'events'"), reload("early")),
        (
            format!("{named}, table = 'events'"),
            "alter table events detach partition early; insert into events table early".into(),
        ),
        (format!("{named}, table = 'seen'"), "alter table events add uid uuid default gen_random_uuid()".into()),
        (format!("{named}, query = 'select n from seen'"), reload("late")),
        (format!("{named}, table = 'events', where = 'kind + 1 in (select id from kinds)'"), reload("heir")),
        ("mode = 'full', table = 'events', computed.name = 'name_of(kind)'".into(), reload("kinds")),
        (join.into(), reload("kinds")),
        (join.into(), swap.into()),
    ];
    for (source, change) in changes {
        let db = Db::new();
        db.execute(TABLES);
        let project = project(&db, &source);
        project.millrace(&["run"]).success();
        run_across(&project, &db, &change);
        assert_eq!(db.rows("table sums"), ["a|55"], "{source}\n{change}");
    }
}

#[test]
fn a_role_that_may_not_lock_and_a_standby_read_whole_too() {
    let server = Server::start(&[]);
    let db = server.db();
    db.execute(&format!(
        "{TABLES}; create role reader login; grant select (n) on events to reader; grant select on seen to reader"
    ));
    let standby = server.standby(&[]);
    for (origin, read) in [("query = 'select n from events'", db.clone()), ("table = 'seen'", db.on(&standby))] {
        let metrics = Db::new();
        let source =
            format!("database = '{}', {origin}, mode = 'full', computed.name = \"'a'\"", read.url_as("reader"));
        let project = project(&metrics, &source);
        project.millrace(&["run"]).success();
        run_across_servers(&project, &Databases { metrics: &metrics, primary: &db, read: &read }, &reload("events"));
        assert_eq!(metrics.rows("table sums"), ["a|55"], "{source}");
    }
}

#[test]
fn a_cursor_passes_no_row_of_a_rewritten_table() {
    for isolation in ["read committed", "repeatable read"] {
        let sums = Sums::new(Db::new(), "id", &["{}.source.tenant = 'key'"]);
        sums.db
            .execute(&format!("alter database {} set default_transaction_isolation = '{isolation}'", sums.db.name()));
        sums.add(3).project.millrace(&["run"]).success();
        sums.add(20);
        let rewrite = "alter table events add uid uuid default gen_random_uuid()";
        run_across(&sums.project, &sums.db, rewrite);
        sums.assert_exact();
    }
}

#[test]
fn a_column_that_changes_its_type_beside_a_read_is_not_misread() {
    let db = Db::new();
    db.execute("create table events (name text, n bigint); insert into events values ('a', 55); create table sums (name text primary key, n float8)");
    let project = project(&db, "table = 'events', mode = 'full'");
    project.millrace(&["run"]).success();
    run_across(&project, &db, "alter table events alter n type float8");
    assert_eq!(db.rows("table sums"), ["a|55"]);
}

/// The migration holds the parent, and asks for the source only once the run waits for that.
#[test]
fn a_migration_of_source_and_parent_does_not_deadlock_with_a_read() {
    let db = Db::new();
    db.execute(TABLES);
    let project = project(
        &db,
        "mode = 'full', table = 'events', joins = [{ table = 'kinds', on.kind = 'id', columns = ['name'] }]",
    );
    project.millrace(&["run"]).success();
    let gate = db.session();
    gate.execute("begin; lock millrace.checkpoints in share mode");
    let mut run = project.spawn(&["run"]);
    wait_for_queue(&db);
    let migration = db.session();
    migration.execute(&format!("begin; {}", reload("kinds")));
    gate.execute("commit");
    db.wait_until("select count(*) > 0 from pg_locks where relation = 'kinds'::regclass and not granted");
    migration.execute("alter table events add uid uuid default gen_random_uuid(); commit");
    run.wait().success();
    assert_eq!(db.rows("table sums"), ["a|55"]);
}

#[test]
fn a_rebuild_writes_the_rows_that_someone_edits_meanwhile() {
    for output in ["key = ['id']", "key = ['id'], gone = 'gone'", "columns = ['id', 'n']"] {
        let db = Db::new();
        db.execute("create table events (id int primary key, n int); insert into events values (1, 1), (2, 2), (3, 3)");
        let file = format!(
            "version = 1\nname = 'edits'\n[pipelines.p]\nsource = {{ table = 'events', mode = 'full' }}\n\
             outputs.copy = {{ table = 'copy', {output} }}"
        );
        let project = Project::new(&db, &file);
        project.millrace(&["run"]).success();
        db.execute(
            "alter table copy add note text, add if not exists gone timestamptz;
             update events set n = 10 where id = 1; delete from events where id = 2",
        );
        if !output.contains("key") {
            db.execute("insert into copy values (3, 3)");
        }
        let editor = db.session();
        editor.execute("begin; update copy set note = 'checked'");
        let mut run = project.spawn(&["run"]);
        db.wait_until("select count(*) > 0 from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'");
        editor.execute("commit");
        run.wait().success();
        assert_eq!(db.rows("select id, n from copy where gone is null order by id"), ["1|10", "3|3"], "{output}");
        assert_eq!(db.value("select note from copy where id = 3"), "checked");
    }
}

//! Nodes of two releases on one database. The tests play the other release by what it would store.

use super::{BRIEF, CONTINUOUS, Cluster};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

impl Cluster {
    /// A migration that adds a column to every table.
    fn migrate_further(&self, oldest_release: &str) {
        let tables = self.metrics.rows("select tablename from pg_tables where schemaname = 'millrace'");
        // Table by table, so that it cannot deadlock with a run.
        for table in tables {
            self.metrics.execute(&format!("alter table millrace.{table} add column if not exists novelty text"));
        }
        self.metrics.execute(&format!(
            "insert into millrace.migrations (version, oldest_release)
             select max(version) + 1, '{oldest_release}' from millrace.migrations"
        ));
    }
}

#[test]
fn a_node_serves_on_through_a_migration_that_allows_it_and_stands_down_after_one_that_does_not() {
    let it = Cluster::with_shards(1, &[CONTINUOUS]);
    it.add(0, 2);
    let mut old = it.start("old", BRIEF);
    it.wait_for_total(2);
    old.get("pipelines/events").expect(200);

    it.migrate_further(RELEASE);
    it.add(0, 2);
    it.wait_for_total(4);
    old.get("/readyz").expect(200);
    crate::support::wait_for("new statements", || old.get("pipelines/events").status == 200);
    it.project.millrace(&["run"]).success();
    it.project.millrace(&["run", "--reset"]).success();

    it.migrate_further("999.0.0");
    old.process.wait_for_log("takes no more tasks");
    it.metrics.wait_until("select lease is null from millrace.nodes");
    old.get("/readyz").problem(503, "cannot be used");
    old.process.terminate().success();

    it.add(0, 2);
    it.define(&[CONTINUOUS, "{}.timeout = '1h'"]);
    let state = "select (select count(*) from millrace.runs), (select count(*) from millrace.nodes), updated_at from millrace.pipelines";
    let before = it.metrics.value(state);
    for command in [&["run"][..], &["serve", "--listen", "127.0.0.1:0"], &["status"]] {
        it.project.millrace(command).failure(1).says("needs release 999.0.0 or later");
    }
    assert_eq!(it.metrics.value(state), before);
}

#[test]
fn a_migration_is_refused_while_it_would_shut_out_a_node() {
    let it = Cluster::with_shards(1, &[]);
    it.project.millrace(&["apply"]).success();
    it.metrics.execute(
        "delete from millrace.migrations where version = (select max(version) from millrace.migrations);
         insert into millrace.nodes (process, project, name, release, term) values (1, 'other', 'ancient', '0.0.9', '1 hour')",
    );
    it.project.millrace(&["apply"]).failure(1).says("these are older: `ancient` (0.0.9)");
}

#[test]
fn a_node_that_cannot_read_a_definition_leaves_the_tasks_to_others() {
    let it = Cluster::with_shards(1, &[CONTINUOUS]);
    let _old = it.start("old", BRIEF);
    it.wait_for_loads("old 1");
    it.metrics.execute(r#"update millrace.pipelines set definition = definition::jsonb || '{"novelty": 1}'"#);
    it.metrics.wait_until("select lease is null from millrace.nodes");
    it.metrics.execute("update millrace.pipelines set definition = applied");
    it.add(0, 1);
    it.wait_for_total(1);
}

#[test]
fn a_migration_gives_way_to_work_in_progress() {
    let it = Cluster::with_shards(1, &[]);
    let work = it.metrics.session();
    work.execute("create schema millrace; create table millrace.migrations (version integer, oldest_release text)");
    work.execute("begin; lock table millrace.migrations in share mode");
    let mut apply = it.project.spawn(&["apply"]);
    apply.wait_for_log("trying again");
    drop(work);
    apply.wait().success();
}

//! A keyed export, when its feed reports some changes and misses others.

use super::{EVENTS, Fixture, has_duckdb};
use crate::support::{Project, Server};

const LAKE: &str = "outputs.lake = { files.folder = 'lake', key = ['id'], columns = ['id', 'tenant', 'at', 'n'] }";
const BY_DAY: &str =
    "outputs.lake = { files = { folder = 'lake', partition_by = ['tenant', 'day(at)'] }, key = ['id'] }";
const DAILY: &str = "outputs.daily = { table = 'daily', steps = [{ plugin = 'rollup', with = \
                     { by = ['day(at) as day'], columns.n = 'sum(n)' } }] }";
/// Each hour gets as many new rows as it has, and some old ones move their cursor.
const TRAFFIC: &str = "select add(60); update events set n = n + 1, version = default where id % 10 = 5";

/// Further keys of the source, and the outputs. `DAILY` makes runs recompute.
type Pipeline = (&'static str, &'static [&'static str]);

const PLAIN: [Pipeline; 2] = [("", &[LAKE]), (", time = 'at'", &[LAKE])];
const FILTERED: [Pipeline; 2] =
    [(", where = 'n < 100'", &[LAKE]), (", time = 'at', where = 'n < 100'", &[LAKE, DAILY])];

/// Each has had its first run.
fn each_of(pipelines: &[Pipeline], test: impl Fn(&Fixture)) {
    if has_duckdb() {
        pipelines.iter().for_each(|(source, outputs)| test(&loaded(source, outputs)));
    }
}

fn loaded(source: &str, outputs: &[&str]) -> Fixture {
    let source =
        format!("source = {{ table = 'events', cursor = 'version', mode = 'updated', tenant = 'tenant'{source} }}");
    let it = Fixture::new(&[&[source.as_str()], outputs].concat());
    it.db.execute("alter table events add version serial");
    it.run(&["run"]).success();
    it
}

impl Fixture {
    fn change_and_run(&self, sql: &str) {
        self.db.execute(sql);
        self.run(&["run"]).success();
    }

    /// Expects readers to find the rows of `from`, under a clean status.
    #[track_caller]
    fn assert_latest(&self, from: &str) {
        let latest = "select * from (from 'lake/*.parquet' union all by name select false as _deleted where false)
                      qualify row_number() over (partition by id order by _modified desc) = 1";
        assert_eq!(
            self.duck(&format!(
                "select id, tenant, epoch(\"at\")::int, n from ({latest}) where _deleted is not true order by id"
            )),
            self.db.rows(&format!("select id, tenant, extract(epoch from at)::int, n from {from} order by id"))
        );
        self.run(&["status"]).success().never_says("stale");
    }

    fn sent(&self) -> usize {
        self.duck("select id from 'lake/*.parquet'").len()
    }
}

#[test]
fn an_edit_is_sent_and_no_other_row_is_sent_twice() {
    each_of(&[PLAIN, FILTERED].concat(), |it| {
        it.change_and_run(&format!("update events set n = -1 where id in (7, 8); {TRAFFIC}"));
        it.assert_latest("events");
        assert_eq!(it.sent(), 60 + 60 + 6 + 2);

        it.change_and_run(&format!(
            "update events set at = at + '30 h', tenant = 'new' where id in (11, 12);
             update events set tenant = 'a', version = default where id = 14;
             insert into events values (0, 'b', '2020-01-02Z', 5, 0); {TRAFFIC}"
        ));
        it.assert_latest("events");
    });
}

#[test]
fn a_row_leaves_and_returns_by_the_condition() {
    each_of(&FILTERED, |it| {
        it.change_and_run(&format!("update events set n = 100 where id in (7, 8); {TRAFFIC}"));
        it.assert_latest("events where n < 100");
        // The export no longer has the rows that are deleted.
        it.change_and_run(&format!("update events set n = 7 where id = 7; delete from events where id = 8; {TRAFFIC}"));
        it.assert_latest("events where n < 100");
    });
}

#[test]
fn a_changed_parent_reaches_the_export() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[
        "source = { table = 'events', cursor = 'version', mode = 'updated', \
                    joins = [{ table = 'plans', on.tenant = 'tenant', columns = ['plan'], missing = 'null' }] }",
        "outputs.lake = { files.folder = 'lake', key = ['id'] }",
    ]);
    it.db.execute("create table plans (tenant text primary key, plan text); insert into plans values ('a', 'free')");
    it.change_and_run("alter table events add version serial");
    it.change_and_run("update plans set plan = 'paid'");
    let plans = "select arg_max(plan, _modified) as plan from 'lake/*.parquet' where tenant = 'a' group by id";
    assert_eq!(it.duck(&format!("select plan, count(*) from ({plans}) group by 1")), ["paid|20"]);
    assert_eq!(it.sent(), 60 + 20);
    it.run(&["status"]).success().never_says("stale");
}

#[test]
fn so_does_a_change_that_is_not_in_the_log() {
    if !has_duckdb() {
        return;
    }
    let server = Server::start(&[]);
    let db = server.db();
    db.execute(&format!("{EVENTS}; alter table events add version serial; create table hidden (id int)"));
    let it = Fixture { project: Project::new(&db, ""), db };
    it.define(
        "",
        &["source = { table = 'events', mode = 'changes', where = 'id not in (select id from hidden)' }", LAKE],
    );
    it.change_and_run("insert into hidden values (7)");
    it.change_and_run(&format!("update hidden set id = 8; delete from events where id = 30; {TRAFFIC}"));
    it.assert_latest("events where id <> 8");
}

#[test]
fn a_delete_makes_it_stale_until_a_reset() {
    each_of(&[PLAIN, FILTERED].concat(), |it| {
        it.change_and_run(&format!("delete from events where id = 30; {TRAFFIC}"));
        it.run(&["status"]).says("an export cannot take back what it has sent");
        it.run(&["run", "--reset"]).success();
        it.change_and_run(&format!("update events set n = -1 where id = 7; {TRAFFIC}"));
        it.assert_latest("events");
    });
}

#[test]
fn so_does_a_move_to_another_key() {
    let it = loaded("", &["outputs.lake = { files.folder = 'lake', key = ['tenant', 'id'] }"]);
    it.change_and_run(&format!("update events set tenant = 'b', version = default where id = 31; {TRAFFIC}"));
    it.run(&["status"]).says("an export cannot take back what it has sent");
}

#[test]
fn and_a_row_that_is_no_longer_read() {
    let cases = [("at = '1900-01-01Z', version = default", ""), ("version = null", ", null_cursor = 'skip'")];
    for (change, source) in cases {
        let it = loaded(&format!(", time = 'at'{source}"), &[LAKE, "retention.metrics = '20000d'"]);
        it.change_and_run(&format!(
            "alter table events alter version drop not null; update events set {change} where id = 30"
        ));
        it.run(&["status"]).says("an export cannot take back what it has sent");
    }
}

#[test]
fn and_retention_that_uncovers_an_earlier_version() {
    for (shift, is_uncovered) in [("+ '1 day'", false), ("- interval '5000 days'", true)] {
        let it = loaded(", time = 'at'", &[BY_DAY]);
        it.change_and_run(&format!("update events set at = at {shift}, version = default where id = 30"));
        let days = it.db.value("select current_date - '2019-12-01'");
        let file = format!("{}retention.metrics = '{days}d'", it.project.read("millrace.toml"));
        it.project.write("millrace.toml", file);
        it.run(&["retention"]).success();
        assert_eq!(it.run(&["status"]).stdout.contains("left an earlier one"), is_uncovered);
    }
}

#[test]
fn a_reset_never_parts_the_versions_of_a_row() {
    let it = loaded(", time = 'at'", &[BY_DAY]);
    it.run(&["run", "--reset", "--tenant", "a"]).failure(1).says("versions of one row under several tenants");
    it.run(&["run", "--reset", "--from", "2020-01-02"]).failure(1).says("versions of one row at several times");
    it.change_and_run("delete from events where at < '2020-01-01 20:00Z'");
    it.run(&["run", "--reset"]).failure(1).says("--allow-loss").never_says("--from");

    let it = loaded(", time = 'at'", &[&BY_DAY.replace("['id']", "['tenant', 'id']")]);
    it.run(&["run", "--reset", "--tenant", "a"]).success();
}

#[test]
fn rows_that_are_purged_or_kept_stay() {
    if !has_duckdb() {
        return;
    }
    for (source, gone) in [(", time = 'at'", "at < '2020-01-01 20:00Z'"), (", deletes = 'keep'", "id = 30")] {
        let it = loaded(source, &[LAKE]);
        it.change_and_run(&format!(
            "create table gone as select * from events where {gone}; delete from events where {gone};
             update events set n = -1 where id = 10; update events set version = default where id = 20"
        ));
        it.assert_latest("(table events union all table gone) t");
    }
}

#[test]
fn an_edit_that_was_found_is_sent_after_a_kill() {
    each_of(&[PLAIN, FILTERED].concat(), |it| {
        it.db.execute("update events set n = -1 where id = 7");
        it.kill("export.staged", &["run"]);
        it.run(&["run"]).success();
        it.assert_latest("events");
    });
}

#[test]
fn an_export_of_an_earlier_release_is_not_sent_again() {
    each_of(&[PLAIN, FILTERED].concat(), |it| {
        it.db.execute(
            "truncate millrace.ledger, millrace.digests, millrace.checks; update millrace.checkpoints set digested = ''",
        );
        it.run(&["run"]).success();
        it.change_and_run(&format!("update events set n = -1 where id = 7; {TRAFFIC}"));
        it.assert_latest("events");
        assert_eq!(it.sent(), 60 + 60 + 6 + 1);
    });
}

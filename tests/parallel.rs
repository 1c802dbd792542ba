//! What goes on at the same time: the connections of a read, a read and a commit, and the commits of two tenants.

use crate::support::{Db, Project, Sums, wait_for};

#[test]
fn a_large_read_takes_several_connections_in_one_snapshot() {
    for (cursor, mode) in [("id", "append"), ("at", "append"), ("at", "updated")] {
        let db = Db::new();
        db.execute(
            "create table events (id bigserial primary key, at timestamptz not null default now(), n int);
             create index on events (at);
             insert into events (at, n) select now() - i * i * interval '1 s', i from generate_series(1, 2000) i",
        );
        let file = format!(
            "version = 1\nname = 'p'\ntuning = {{ workers = 3, batch_rows = 50 }}
             [pipelines.events.source]\ntable = 'events'\ncursor = '{cursor}'\nmode = '{mode}'
             computed = {{ pid = 'pg_backend_pid()', seen = 'pg_current_snapshot()::text' }}
             [pipelines.events.outputs.copy]\ntable = 'copy'\nkey = ['id']"
        );
        Project::new(&db, &file).millrace(&["run"]).success();
        assert_eq!(db.rows("select id, at, n from copy order by 1"), db.rows("table events order by 1"));
        assert_eq!(db.value("select count(distinct pid) > 1, count(distinct seen) from copy"), "t|1");
    }
}

#[test]
fn many_rows_are_cut_into_commits_without_being_counted() {
    for gaps in ["", "delete from events where id % 3 > 0", "delete from events where id between 60000 and 120000"] {
        let sums = Sums::new(Db::new(), "id", &["tuning.commit_rows = 55000"]);
        sums.add(200_000).db.execute(gaps);
        sums.project.millrace(&["run"]).success();
        sums.assert_exact();
        let commits = "select revision = (select ceil(count(*) / 55000.0) from events) from millrace.checkpoints";
        assert_eq!(sums.db.value(commits), "t", "{gaps}");
    }
}

#[test]
fn the_next_rows_are_read_while_a_commit_waits() {
    let sums = Sums::new(Db::new(), "id", &["tuning.commit_rows = 10"]);
    sums.add(5).project.millrace(&["run"]).success();
    let obstacle = sums.add(50).db.session();
    obstacle.execute("begin; select from metrics.sums for update");
    let mut run = sums.project.spawn(&["run", "--log", "debug"]);
    wait_for("a second read", || run.stderr().matches("source read").count() == 2);
    assert_eq!(sums.db.value("select position from millrace.checkpoints"), "5");
    obstacle.execute("commit");
    run.wait().success();
    sums.assert_exact();
}

#[test]
fn commits_to_one_table_take_turns_only_if_they_share_a_tenant() {
    let db = Db::new();
    let mut file = "version = 1\nname = 'p'\n".to_owned();
    for (name, org) in [("slow", "a"), ("other", "b"), ("same", "a")] {
        db.execute(&format!(
            "create table {name} (id bigserial primary key, org text default '{org}', key int, n int default 1);
             insert into {name} (key) values (1)"
        ));
        file += &format!(
            "[pipelines.{name}]\nsource = {{ table = '{name}', cursor = 'id', tenant = 'org' }}
             outputs.sums = {{ table = 'sums', columns = ['org', 'key', 'n'], key = ['org', 'key'], merge.n = 'sum' }}\n"
        );
    }
    let project = Project::new(&db, &file);
    project.millrace(&["run"]).success();
    db.execute(
        "insert into slow (key) values (1), (2); insert into other (key) values (2); insert into same (key) values (2)",
    );
    let obstacle = db.session();
    obstacle.execute("begin; select from sums where org = 'a' for update");
    let waits = |event: &str| {
        db.wait_until(&format!(
            "select true from pg_stat_activity where datname = current_database() and wait_event = '{event}'"
        ))
    };
    let mut slow = project.spawn(&["run", "slow"]);
    waits("transactionid");
    project.millrace(&["run", "other"]).success();
    let mut same = project.spawn(&["run", "same"]);
    waits("advisory");
    obstacle.execute("commit");
    slow.wait().success();
    same.wait().success();
    assert_eq!(db.rows("table sums order by 1, 2"), ["a|1|3", "a|2|2", "b|1|1", "b|2|1"]);
}

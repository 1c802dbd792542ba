//! What tasks cost the metrics database. `docs/scale.md` has the figures.

use std::{env, fs, thread, time::Duration};

use super::{CONTINUOUS, Cluster, YEARLY};
use crate::support::{Db, Server};

const WINDOW: Duration = Duration::from_secs(30);
/// PostgreSQL publishes an idle backend's counts this late at most.
const SETTLING: Duration = Duration::from_secs(11);
const FIRINGS: u32 = 10;

/// Transactions, CPU milliseconds and WAL bytes so far.
fn meter(server: &Server, db: &Db) -> [f64; 3] {
    let postmaster = fs::read_to_string(server.data_dir().join("postmaster.pid")).unwrap();
    let postmaster = postmaster.lines().next().unwrap();
    let children = fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children")).unwrap();
    // Its own time and that of its ended children, in hundredths of a second.
    let ticks = |pid: &str| -> Option<f64> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Some(stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4).map(|field| field.parse::<f64>().unwrap()).sum())
    };
    let cpu: f64 = children.split_whitespace().chain([postmaster]).filter_map(ticks).sum();
    let counted = format!("select xact_commit + xact_rollback from pg_stat_database where datname = '{}'", db.name());
    let number = |sql: &str| server.admin().value(sql).parse().unwrap();
    [number(&counted), cpu * 10.0, number("select pg_current_wal_insert_lsn() - '0/0'")]
}

#[test]
#[ignore = "a measurement; `LOAD_TASKS` says of how many tasks"]
fn of_tasks_on_three_nodes() {
    let tasks: u32 = env::var("LOAD_TASKS").map_or(1000, |text| text.parse().unwrap());
    let server = Server::start(&[("fsync", "on"), ("full_page_writes", "on")]);
    let it = Cluster::new(server.db(), (0..4).map(|_| Db::new()).collect(), &[YEARLY]);
    let add = || (0..4).for_each(|shard| it.add(shard, tasks / 4));
    add();
    it.project.millrace(&["run"]).success();
    it.metrics.execute("analyze");
    let _nodes = ["a", "b", "c"].map(|name| it.start(name, "10s"));
    let report = |what: &str, per: f64, work: &dyn Fn()| {
        let before = meter(&server, &it.metrics);
        work();
        let after = meter(&server, &it.metrics);
        let [transactions, cpu, wal] = [0, 1, 2].map(|index| (after[index] - before[index]) / per);
        println!(
            "{tasks} tasks, {what}: {transactions:.0} transactions, {cpu:.1} ms of CPU, {:.1} kB of WAL",
            wal / 1000.0
        );
    };
    let idle = |what| {
        thread::sleep(SETTLING);
        report(what, WINDOW.as_secs_f64(), &|| thread::sleep(WINDOW));
        let connections = "select count(*) from pg_stat_activity where application_name like 'millrace%'";
        println!("{} connections", it.metrics.value(connections));
    };
    idle("a second, idle on a schedule");

    report("a firing with a new row for each", FIRINGS.into(), &|| {
        let watcher = it.metrics.session();
        for firing in 0..FIRINGS {
            add();
            watcher.execute("update millrace.schedule_marks set at = at - interval '1 year'");
            // Asked seldom, since asking is measured too.
            while watcher.value(&format!("select sum(n) < {} from sums", (firing + 2) * tasks)) == "t" {
                thread::sleep(Duration::from_secs(1));
            }
        }
    });
    it.wait_for_total((FIRINGS + 1) * tasks);

    it.define(&[CONTINUOUS]);
    it.project.millrace(&["apply"]).success();
    idle("a second, idle and continuous");
}

//! A node dies or freezes at the worst moment, and another goes on.

use std::net::TcpListener;

use super::{BRIEF, CONTINUOUS, Cluster, FOR_EVER, YEARLY};
use crate::support::{Service, Signal};

impl Cluster {
    /// A node that will hang at a fault point, with whatever it then holds.
    fn hanging_at(&self, point: &str) -> Service {
        self.project.env("MILLRACE_FAULTS", format!("{point}=hang@1"));
        self.start("a", BRIEF)
    }
}

fn freeze_when_hanging(node: &mut Service) {
    node.process.wait_for_log("hanging");
    node.process.signal(Signal::SIGSTOP);
}

#[test]
fn a_run_that_is_stopped_killed_or_frozen_in_its_commit_goes_on_elsewhere() {
    let it = Cluster::with_shards(1, &[YEARLY, "{}.node = 'a'"]);
    let _b = it.start("b", BRIEF);
    for (round, signal) in (1..).zip([Signal::SIGTERM, Signal::SIGKILL, Signal::SIGSTOP]) {
        let mut a = it.hanging_at("sink.before_commit");
        it.wait_for_loads("a 1");
        it.add(0, 1);
        it.fire();
        a.process.wait_for_log("hanging");
        a.process.signal(signal);
        it.wait_for_total(round);
        it.wait_until_served();
        assert_eq!(it.metrics.value("select state from millrace.last_runs"), "complete");
        if signal == Signal::SIGSTOP {
            a.process.signal(Signal::SIGCONT);
            a.process.wait_for_log("taken for lost");
            it.wait_for_loads("a 1");
            a.process.terminate().success();
            it.wait_for_total(round);
        }
    }
}

#[test]
fn a_node_that_has_lost_its_lease_unawares_cannot_commit_however_it_retries() {
    let it = Cluster::with_shards(1, &[YEARLY]);
    it.add(0, 1);
    it.project.millrace(&["run"]).success();
    let mut a = it.start("a", FOR_EVER);
    it.wait_for_loads("a 1");
    it.add(0, 1);
    // It stops the run inside its commit, after the check of the lease.
    let obstacle = it.metrics.session();
    obstacle.execute("begin; lock table sums in share mode");
    it.fire();
    let waiting = "from pg_locks where relation = 'sums'::regclass and not granted
                   and database = (select oid from pg_database where datname = current_database())";
    it.metrics.wait_until(&format!("select count(*) > 0 {waiting}"));
    let end_lease = "update millrace.nodes set lease = null";
    let error = it.metrics.try_rows(&format!("set lock_timeout = '50ms'; {end_lease}")).unwrap_err();
    assert!(error.contains("lock timeout"), "{error}");

    // As a takeover does. The node renews too seldom to notice, and its run tries again.
    it.metrics.execute(&format!("select pg_terminate_backend(pid) {waiting}; {end_lease}"));
    drop(obstacle);
    it.metrics.wait_until("select count(*) = 1 from millrace.runs where error like '%lost its lease%'");
    assert_eq!(it.metrics.value("select sum(n) from sums"), "1");
    assert_eq!(it.metrics.value("select count(due_at) from millrace.tasks"), "1");
    a.process.terminate().success();
    assert_eq!(it.metrics.value("select count(*) from millrace.runs where trigger = 'schedule'"), "1");
}

#[test]
fn a_node_frozen_in_a_reset_holds_up_no_run() {
    let it = Cluster::with_shards(1, &[CONTINUOUS]);
    it.add(0, 2);
    let mut a = it.hanging_at("rebuild.before_commit");
    it.wait_for_total(2);
    a.post("pipelines/events/runs?reset=true").expect(202);
    freeze_when_hanging(&mut a);
    let b = it.start("b", BRIEF);
    it.add(0, 2);
    it.wait_for_total(4);
    b.post("pipelines/events/runs?reset=true&wait=true").expect(200);
    it.wait_for_total(4);
}

#[test]
fn a_node_frozen_in_retention_frees_the_source_and_the_job() {
    let retention = "{}.retention = { raw = '1d', schedule = '@yearly' }";
    let it = Cluster::with_shards(1, &[retention, "{}.source.time = 'at'"]);
    it.shards[0].execute("insert into events (team, at) values ('t1', now() - interval '2 days'), ('t1', now())");
    it.project.millrace(&["run"]).success();
    let mut a = it.hanging_at("retention.before_commit");
    it.fire();
    freeze_when_hanging(&mut a);
    let _b = it.start("b", BRIEF);
    it.shards[0].wait_until("select array_agg(id) = '{2}' from events");
}

#[test]
fn a_node_frozen_with_the_setup_lock_before_it_serves_is_taken_over_from() {
    let it = Cluster::with_shards(1, &[CONTINUOUS]);
    let _b = it.start("b", BRIEF);
    let obstacle = it.metrics.session();
    obstacle.execute("begin; select from millrace.pipelines for share");
    it.define(&[CONTINUOUS, "{}.timeout = '1h'"]);
    let mut a = it.project.env("MILLRACE_NODE", "a").spawn(&["serve", "--listen", "127.0.0.1:0"]);
    let held = "from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'";
    it.metrics.wait_until(&format!("select count(*) = 1 and (select count(*) = 2 from millrace.nodes) {held}"));
    let backend = it.metrics.value(&format!("select pid {held}"));
    a.signal(Signal::SIGSTOP);
    // While the backend waits for a lock, no timeout for idleness can be what ends it.
    it.metrics.wait_until(&format!("select count(*) = 0 from pg_stat_activity where pid = {backend}"));
    drop(obstacle);
    it.add(0, 1);
    it.wait_for_total(1);
}

#[test]
fn a_node_frozen_in_a_delivery_loses_the_destination() {
    let endpoint = TcpListener::bind("127.0.0.1:0").unwrap();
    let publish = format!("publish.silent.url = 'http://{}/'", endpoint.local_addr().unwrap());
    let it = Cluster::with_shards(1, &[CONTINUOUS, &publish]);
    let mut a = it.start("a", BRIEF);
    let _unanswered = endpoint.accept().unwrap();
    a.process.signal(Signal::SIGSTOP);
    it.metrics.execute("update millrace.destinations set due_at = now() + interval '1 hour'");
    let _b = it.start("b", BRIEF);
    it.metrics.wait_until(
        "select name = 'b' from millrace.nodes where process = (select process from millrace.destinations)",
    );
}

//! Rows that move between shards count once.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Sharded, TENANTS};
use crate::support::Db;

const IDENTITY: &str = r#"{}.source.identity = ["uid"]"#;

impl Sharded {
    /// Writes the rows that meet `condition` to another shard, where they get new ids.
    fn copy(&self, from: usize, to: usize, condition: &str) {
        let rows = format!("select concat_ws(',', uid, at, team, key, n) from events where {condition}");
        let rows = self.shards[from].rows(&rows).join("\n");
        self.shards[to].copy_in("copy events (uid, at, team, key, n) from stdin (format csv)", rows);
    }

    fn shift(&self, from: usize, to: usize, condition: &str) {
        self.copy(from, to, condition);
        self.shards[from].execute(&format!("delete from events where {condition}"));
    }
}

#[test]
fn totals_stay_exact_through_moves_kills_and_resets() {
    let it = Sharded::new(vec![Db::new(), Db::new(), Db::new()], &[IDENTITY, TENANTS, "tuning.commit_rows = 40"]);
    it.project.millrace(&["check"]).success().never_says("count twice");
    (0..3).for_each(|shard| it.add(shard, 60));
    it.project.millrace(&["run"]).success();
    let mut random = StdRng::seed_from_u64(8);
    let resets: [&[&str]; 3] = [&[], &["--tenant", "t0"], &["--from", "2027-01-02"]];
    for round in 0..6 {
        let from = random.random_range(0..3);
        it.add(from, 30);
        it.shift(from, (from + random.random_range(1..3)) % 3, &format!("key = {}", random.random_range(0..5)));
        if round % 2 == 0 {
            let point = ["sink.before_commit", "sink.after_commit"][random.random_range(0..2)];
            it.project.env("MILLRACE_FAULTS", format!("{point}=kill@{}", random.random_range(1..4)));
            it.project.millrace(&["run"]).failure(137);
            it.project.unset("MILLRACE_FAULTS");
        } else {
            it.project.millrace(&[&["run", "--reset"], resets[round / 2]].concat()).success();
        }
        it.project.millrace(&["run"]).success();
        it.assert_exact();
    }
    it.project.millrace(&["verify"]).success();
}

#[test]
fn a_row_that_two_shards_read_at_the_same_time_counts_once() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[IDENTITY]);
    it.add(0, 1);
    it.project.millrace(&["run"]).success();
    it.add(0, 50);
    it.copy(0, 1, "true");
    it.copy(0, 1, "key = 1");
    let obstacle = it.metrics.session();
    obstacle.execute("begin; lock table sums, copies in share mode");
    let mut run = it.project.spawn(&["run"]);
    it.metrics.wait_until(
        "select count(*) = 4 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
    );
    obstacle.execute("commit");
    run.wait().success();
    it.assert_exact();
}

#[test]
fn oldest_rows_that_move_on_while_they_are_looked_for_are_not_taken_for_purged() {
    let it = Sharded::new(vec![Db::new(), Db::new(), Db::new()], &[IDENTITY]);
    it.add(0, 30);
    it.project.millrace(&["run"]).success();
    it.shift(0, 2, "true");
    let rows = it.shards[2].rows("select concat_ws(',', uid, at, team, key, n) from events").join("\n");
    let mover = it.shards[2].session();
    mover.execute("begin; lock table events");
    let mut run = it.project.spawn(&["run"]);
    // The shard's own run, and the one that has lost the rows.
    it.shards[2].wait_until(
        "select count(*) >= 2 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
    );
    it.shards[1].copy_in("copy events (uid, at, team, key, n) from stdin (format csv)", rows);
    mover.execute("delete from events; commit");
    run.wait().success().never_says("sealed");
    it.project.millrace(&["run"]).success();
    it.assert_exact();
}

#[test]
fn outputs_that_have_counted_different_rows_each_get_the_rest() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[IDENTITY]);
    it.add(0, 20);
    it.project.millrace(&["run"]).success();
    it.add(0, 20);
    it.metrics.execute("alter table copies add constraint closed check (false) not valid");
    it.project.millrace(&["run"]).failure(1).says("closed");
    it.metrics.execute("alter table copies drop constraint closed");
    it.shift(0, 1, "id between 11 and 39");
    it.project.millrace(&["run"]).success();
    it.assert_exact();
}

#[test]
fn a_row_that_was_set_aside_is_not_taken_as_counted() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[IDENTITY, r#"{}.on_error = "set_aside""#]);
    it.metrics.execute("create table copies (team text, at timestamptz, n smallint)");
    it.add(0, 10);
    it.shards[0].execute("update events set n = 40000 where id in (2, 3)");
    it.project.millrace(&["run"]).success();
    assert_eq!(it.metrics.value("select count(*) from copies"), "8");
    it.metrics.execute("alter table copies alter n type bigint");
    it.shift(0, 1, "id = 2");
    it.project.millrace(&["set-aside", "events", "--replay"]).success();
    it.project.millrace(&["run"]).success();
    it.assert_exact();
}

#[test]
fn identities_are_forgotten_once_their_rows_can_no_longer_move() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[IDENTITY, r#"{}.source.moves_within = "1h""#]);
    it.add(0, 10);
    it.project.millrace(&["run"]).success();
    it.metrics.execute("update millrace.counted set recorded_at = now() - interval '61 minutes'");
    it.add(1, 3);
    it.project.millrace(&["run"]).success();
    assert_eq!(it.metrics.value("select count(*) from millrace.counted"), "6");
}

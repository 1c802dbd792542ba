//! Lists of shards that would lose or double rows.

use super::{Sharded, TENANTS};
use crate::support::Db;

fn loaded() -> Sharded {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[]);
    it.add(0, 10);
    it.add(1, 20);
    it.project.millrace(&["run"]).success();
    it
}

#[test]
fn a_ranged_reset_does_not_drop_a_renamed_shard() {
    let it = loaded();
    it.define("{}.source.shards = ['${S0}', { name = 'new', url = '${S1}' }]", &[]);
    let ranged = ["run", "--reset", "--from", "2027-01-01", "--to", "2027-01-02"];
    it.project.millrace(&ranged).failure(1).says("rows of shard `S1`");
    it.assert_exact();
}

#[test]
fn a_shard_that_is_listed_again_brings_back_the_tenant_that_was_reset_without_it() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[TENANTS]);
    (0..2).for_each(|shard| it.add(shard, 20));
    it.project.millrace(&["run"]).success();
    it.define("{}.source.shards = ['${S0}']", &[TENANTS]);
    it.project.millrace(&["run", "--reset", "--tenant", "t0", "--allow-loss"]).success();
    it.define("{}.source.shards = ['${S0}', '${S1}']", &[TENANTS]);
    it.project.millrace(&["run"]).success();
    it.assert_exact();
}

#[test]
fn a_new_output_does_not_begin_without_a_retired_shard() {
    let it = loaded();
    it.define("{}.source.shards = ['${S0}', { url = '${S1}', retired = true }]", &["{}.outputs.later.table = 'later'"]);
    for _ in 0..2 {
        it.project.millrace(&["run"]).failure(1).says("would lack the rows of the retired shard `S1`");
    }
    it.project.millrace(&["run", "--reset"]).success();
    it.add(0, 1);
    it.project.millrace(&["run"]).success();
    assert_eq!(it.metrics.value("select count(*) from later"), "31");
}

#[test]
fn variables_that_are_equal_or_swapped_are_refused() {
    let it = loaded();
    it.add(1, 5);
    it.project.env("S0", it.shards[1].url());
    it.project.millrace(&["run"]).failure(1).says("is shard `S0` too");
    it.project.env("S1", it.shards[0].url());
    it.project.millrace(&["run"]).failure(1).says("was read before as shard `S1`");
    it.project.env("S0", it.shards[0].url()).env("S1", it.shards[1].url()).millrace(&["run"]).success();
    it.assert_exact();
}

#[test]
fn the_cursor_is_no_identity() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &["{}.source.identity = ['id']"]);
    it.project.millrace(&["check"]).success().says("with the same `id` would be taken for one");
}

#[test]
fn a_comparison_keeps_what_one_shard_has_counted_when_another_meets_the_same_row() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &["{}.source.identity = ['uid']"]);
    for shard in 0..2 {
        it.add(shard, 300);
        it.shards[shard].execute("update events set uid = md5('both')::uuid, n = 1 where id = 1");
    }
    it.project.millrace(&["run"]).success();
    let report = it.project.millrace(&["verify", "--json"]).success().json();
    // Each output of the later shard can lose the race once.
    assert!(report["runs"][0]["rows_read"].as_u64().unwrap() <= 600 + 4 * 300, "{report}");
    assert_eq!(report["runs"][0]["outputs"][0]["rows_read"], 600);
}

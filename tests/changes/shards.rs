//! Changes captured from several shards into the same tables.

use super::{Captured, DAILY, FULL, HUNDRED, MIRROR, ORDERS};
use crate::support::Db;

#[test]
fn rows_move_between_shards_and_one_shard_is_truncated() {
    let captured = Captured::new(&[ORDERS], &[]);
    let [east, west] = [0, 1].map(|rest| {
        let shard = captured.server.db();
        shard.execute(&format!("{ORDERS}; {FULL}; {HUNDRED}; delete from orders where id % 2 = {rest}"));
        shard
    });
    let define = |west_too: &str| {
        let shards = format!(
            "source.shards = [{{ name = 'east', url = '{}' }}, {{ name = 'west', url = '{}'{west_too} }}]",
            east.url(),
            west.url()
        );
        captured.define(&[&shards, "source.identity = ['id']", MIRROR, DAILY]);
    };
    let assert_equal = |command: &str| {
        captured.millrace(command).success();
        let rows = |shard: &Db| shard.value("select coalesce(json_agg(orders), '[]') from orders");
        captured.db.execute("truncate orders");
        for rows in [&east, &west].map(rows) {
            captured
                .db
                .execute(&format!("insert into orders select * from json_populate_recordset(null::orders, '{rows}')"));
        }
        captured.assert_mirrored();
        captured.assert_summed();
    };
    define("");
    assert_equal("run");
    assert_eq!(captured.traces(), "2|0");

    // One each way, so that whichever shard runs second has lost a row that the first has loaded.
    east.execute("delete from orders where id in (1, 3); insert into orders values (2, '2027-01-07', 't0', 22)");
    west.execute("delete from orders where id = 2; insert into orders values (1, '2027-01-08', 't1', 11)");
    captured.millrace("verify").success();
    assert_equal("run");
    west.execute("truncate orders; insert into orders values (500, '2027-01-01', 't0', 1)");
    east.execute("update orders set n = 0 where id = 5");
    assert_equal("run");
    assert_equal("run --reset");

    define(", retired = true");
    east.execute("truncate orders");
    assert_equal("run");
    assert_equal("run --reset");
    assert_eq!(captured.traces(), "1|0");
}

//! Rows that leave the source, and the figures that stay.

use super::{BY_ID, DAILY, MIRROR, Sales, TOTALS};

const TO_NOON: &str = "at < '2020-01-03 12:00Z'";
const MANY: &str = "insert into sales (at, shop, n) select '2020-01-05Z', 's0', 1 from generate_series(1, 1500)";

#[test]
fn a_purge_seals_its_buckets_and_the_others_go_on_following() {
    let sales = Sales::loaded(BY_ID, &[DAILY, MIRROR].concat());
    sales.purge(TO_NOON).millrace("run").success().says("sealed");
    sales.sql(
        "update sales set n = 0 where id = 73; insert into sales (at, shop, n) values ('2020-01-03 20:00Z', 's0', 9)",
    );
    sales.millrace("run").success().never_says("sealed");
    sales.assert_daily("ever");
    sales.assert_mirror("ever");
    let status = sales.status();
    assert!(
        status["stale"] == false && status["sealed"][0]["to"].as_str().unwrap().starts_with("2020-01-03T11"),
        "{status:#}"
    );

    sales.sql("update sales set n = 0 where id = 70").millrace("run").success().says("not repaired");
    sales.assert_mirror("ever");
    assert_eq!(sales.status()["stale"], true);
}

#[test]
fn a_reset_keeps_history_or_loses_it_as_asked() {
    let sales = Sales::loaded(BY_ID, DAILY);
    sales.purge(TO_NOON).define(&format!("{BY_ID}\nwhere = 'n % 5 > 0'"), DAILY);
    sales.millrace("run --reset").failure(1).says("2020-01-03").says("--keep-history").says("--allow-loss");
    sales.millrace("run --reset --keep-history").success();
    sales.assert_daily("ever where n % 5 > 0 or at < '2020-01-04Z'");
    assert_eq!(sales.status()["stale"], false);

    sales.millrace("run --reset --allow-loss").success();
    sales.assert_daily("sales where n % 5 > 0");
    assert_eq!(sales.status()["sealed"].as_array().unwrap().len(), 0);
}

#[test]
fn totals_of_a_purged_tenant_stay_and_those_of_the_others_are_repaired() {
    let sales = Sales::loaded(&format!("{BY_ID}\ntenant = 'shop'"), TOTALS);
    sales.purge("shop = 's0' and id < 5").sql("update sales set n = 0 where id = 100").run();
    sales.assert_totals("ever");
    assert_eq!(sales.status()["stale"], false);
    sales.millrace("run --reset").failure(1).says("`s0`").never_says("`s1`");

    sales.sql("update sales set n = 0 where id = 101").millrace("run").success().says("not repaired");
    assert_eq!(sales.status()["stale"], true);
}

#[test]
fn many_deletes_fail_the_run_until_the_project_says_what_they_mean() {
    for (deletes, counted) in [("follow", "sales"), ("keep", "ever")] {
        let sales = Sales::new(BY_ID, DAILY);
        sales.sql(MANY).run();
        sales.purge("id > 240").sql("insert into sales (at, shop, n) values ('2020-01-11Z', 's0', 9)");
        for _ in 0..2 {
            sales.millrace("run").failure(1).says("1500 counted rows").says("\"follow\"").says("\"keep\"");
        }
        sales.assert_daily("ever");
        sales.define(&format!("{BY_ID}\ndeletes = '{deletes}'"), DAILY).run();
        sales.assert_daily(counted);
    }
}

#[test]
fn the_setting_settles_purges_and_single_deletes_too() {
    for (deletes, counted) in [("follow", "sales"), ("keep", "ever")] {
        let sales = Sales::loaded(&format!("{BY_ID}\ndeletes = '{deletes}'"), &[DAILY, TOTALS, MIRROR].concat());
        for condition in ["id = 200", TO_NOON] {
            sales.purge(condition).run();
            sales.assert_daily(counted);
            sales.assert_totals(counted);
            sales.assert_mirror(counted);
        }
    }
}

#[test]
fn another_table_in_the_sources_place_is_no_purge() {
    let sales = Sales::loaded(BY_ID, DAILY);
    sales.sql("alter table sales rename to old; create table sales (like old including all); insert into sales select * from old where id > 200");
    sales.millrace("run").failure(1).says("another table");
    sales.assert_daily("old");
}

#[test]
fn a_table_that_names_its_earliest_time_is_sealed_row_by_row() {
    let seen = "[pipelines.sales.outputs.seen]\ntable = 'seen'\nearliest = 'first'
        steps = [{ plugin = 'rollup', with.by = ['customer'], with.columns = { first = 'min(at)', most = 'max(n)' } }]";
    let sales = Sales::new(BY_ID, seen);
    let assert_right = || {
        sales.assert_same(
            "select customer, first, most from seen",
            "select customer, min(at), max(n) from ever group by 1",
        );
    };
    sales.sql("update sales set customer = 7 where id in (200, 210); update sales set customer = 8 where id = 1").run();
    sales.purge(TO_NOON).sql("delete from sales where id = 210; update sales set n = 5000 where id = 100").run();
    assert_right();
    assert_eq!(sales.status()["stale"], true, "a sealed row could have had too great a value");
    sales.millrace("run --reset --keep-history").success();
    assert_right();
    assert_eq!(sales.status()["stale"], false);

    sales.define(BY_ID, &seen.replace("max(n)", "sum(n)")).millrace("check").failure(2).says("loaded twice");
}

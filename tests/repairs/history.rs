//! Rows that leave the source, and the figures that stay.

use super::{BY_CHANGE, BY_ID, DAILY, MIRROR, Sales, TOTALS};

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
fn a_purge_is_noticed_although_an_old_row_is_spared_or_comes_late() {
    let late = "insert into sales (at, shop, n) values ('2020-01-01Z', 's0', 5)";
    let sources = [BY_ID, BY_CHANGE];
    for source in sources {
        let sales = Sales::loaded(source, DAILY);
        sales.purge("id between 2 and 72").run();
        sales.assert_daily("ever");
    }
    let sales = Sales::loaded(&format!("{BY_ID}\nwhere = 'n % 2 = 1'"), DAILY);
    sales.purge("n % 2 = 1 and id <= 72").run();
    sales.assert_daily("ever where n % 2 = 1");

    let sales = Sales::loaded(BY_ID, DAILY);
    sales.purge("id <= 48").sql(late).run();
    sales.assert_daily("ever");
    sales.purge("id <= 96").run();
    sales.assert_daily("ever");
}

#[test]
fn a_backdated_row_does_not_hide_a_purge_from_a_run_that_recomputes() {
    for day in ["2020-01-01Z", "2020-01-02Z"] {
        let sales = Sales::loaded(BY_CHANGE, DAILY);
        sales.purge("id <= 48").sql(&format!("insert into sales (at, shop, n) values ('{day}', 's0', 1000)"));
        sales.millrace("run").failure(1).says("raw rows that were purged");
        sales.assert_daily("ever where n <> 1000");
    }
}

#[test]
fn retention_repairs_the_figures_before_it_seals_them() {
    let sales = Sales::loaded(BY_ID, &format!("{DAILY}[pipelines.sales.retention]\nraw = '1d'"));
    sales.sql(
        "update sales set n = 9999 where id = 30; delete from sales where id = 60; create table ever as table sales",
    );
    sales.millrace("retention").success();
    assert_eq!(sales.db.value("select count(*) from sales"), "0");
    sales.run();
    sales.assert_daily("ever");
}

#[test]
fn old_rows_that_move_cease_to_count_or_are_loaded_anew_are_no_purge() {
    let sales = Sales::loaded(&format!("{BY_ID}\nwhere = 'n >= 0'"), DAILY);
    let edits = [
        "update sales set n = -1 where id <= 24",
        "update sales set at = at + interval '20 days' where id <= 48",
        "with gone as (delete from sales where id between 49 and 72 returning *) insert into sales (at, shop, n) select at, shop, n from gone",
        "create table copied as table sales; truncate sales; insert into sales (at, shop, n) select at, shop, n + 1 from copied where n > 0",
    ];
    for edit in edits {
        sales.sql(edit).run();
        sales.assert_daily("sales where n >= 0");
    }
}

#[test]
fn a_later_change_in_a_sealed_bucket_does_not_pass_for_part_of_the_purge() {
    let monthly = DAILY.replace("day(at)", "month(at)");
    let changes =
        [(&*monthly, "delete from sales where id = 100"), (DAILY, "update sales set at = '2020-01-08Z' where id = 70")];
    for (output, change) in changes {
        let sales = Sales::loaded(BY_ID, output);
        sales.purge(TO_NOON).run();
        assert_eq!(sales.status()["stale"], false);
        sales.sql(change).millrace("run").success().says("not repaired");
    }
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
fn without_a_time_a_later_delete_does_not_pass_for_part_of_the_purge() {
    let sales = Sales::new("table = 'sales'\ncursor = 'id'", TOTALS);
    sales.sql(MANY).run();
    sales.purge("id < 5").run();
    sales.assert_totals("ever");
    assert_eq!(sales.status()["stale"], false);
    sales.sql("delete from sales where id = 1500").millrace("run").success().says("not repaired");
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

#[test]
fn a_reset_gives_a_table_more_keys_or_other_buckets_and_loses_no_history_unasked() {
    let source = format!("{BY_ID}\ntenant = 'shop'");
    let by_day = DAILY.replace("'shop', ", "");
    let by_month = DAILY.replace("day(at) as day", "month(at) as month");
    for (before, is_purged) in [(&by_day, false), (&by_day, true), (&by_month, false), (&by_month, true)] {
        let sales = Sales::loaded(&source, before);
        if is_purged {
            sales.purge(TO_NOON).run();
        }
        let stored = sales.db.rows("table daily");
        sales.define(&source, DAILY).millrace("run").failure(2).says("--reset");
        if is_purged {
            sales.millrace("run --reset --keep-history").failure(1).says("a row for each");
            assert_eq!(sales.db.rows("table daily"), stored);
            sales.millrace("run --reset").failure(1).says("would lose history").never_says("--keep-history");
        }
        sales.millrace(if is_purged { "run --reset --allow-loss" } else { "run --reset" }).success();
        sales.sql("insert into sales (at, shop, n) values ('2020-01-09Z', 's0', 5), ('2020-01-09Z', 'new', 6)").run();
        sales.assert_daily("sales");
        assert_eq!(sales.status()["stale"], false);
        assert_eq!(sales.db.value("select count(*) from pg_indexes where tablename = 'daily'"), "1");
    }
}

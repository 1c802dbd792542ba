//! New columns and outputs, and resets of just those.

use super::{BY_ID, DAILY, MIRROR, Sales, TOTALS};

#[test]
fn a_new_column_is_null_until_it_is_filled_and_stays_so_where_sealed() {
    let sales = Sales::loaded(BY_ID, DAILY);
    sales.purge("at < '2020-01-02 12:00Z'").define(BY_ID, &DAILY.replace("total =", "sales = 'count', total ="));
    sales.sql("insert into sales (at, shop, n) values ('2020-01-10Z', 's0', 1), ('2020-01-11Z', 's0', 1)").run();
    let counts = |condition: &str| {
        let expected =
            format!("select shop, date_trunc('day', at, 'UTC'), count(*) from sales where {condition} group by 1, 2");
        sales.assert_same("select shop, day, sales from daily where sales is not null", &expected);
        sales.assert_daily("ever");
    };
    counts("at >= '2020-01-11Z'");
    sales.millrace("status").success().says("the earlier rows have no `sales`");

    sales.millrace("run --reset --column sales").success();
    sales.sql("insert into sales (at, shop, n) values ('2020-01-02 20:00Z', 's0', 1)").run();
    counts("at >= '2020-01-03Z'");
    sales.millrace("status").success().never_says("have no").never_says("stale");
    sales.millrace("run --reset --column slaes").failure(2).says("slaes");
}

#[test]
fn a_reset_of_one_output_leaves_the_others_alone() {
    let sales = Sales::loaded(BY_ID, &[DAILY, TOTALS].concat());
    sales
        .sql("update daily set total = 0; update totals set total = 0")
        .millrace("run --reset --output daily")
        .success();
    sales.assert_daily("sales");
    assert_eq!(sales.db.value("select sum(total) from totals"), "0");
}

#[test]
fn after_a_purge_a_new_output_is_filled_from_a_finer_table_or_else_is_stale() {
    let sales = Sales::loaded(BY_ID, DAILY);
    sales.purge("at < '2020-01-05 12:00Z'").run();
    let fed = TOTALS.replace("sum(n)", "sum(total)") + "from = 'daily'\n";
    sales
        .sql("insert into sales (at, shop, n) values ('2020-01-11Z', 's0', 1)")
        .define(BY_ID, &[DAILY, &fed].concat())
        .run();
    sales.assert_totals("ever");
    assert_eq!(sales.status()["stale"], false);

    sales.define(BY_ID, &[DAILY, &fed, &TOTALS.replace("totals", "lacking")].concat()).run();
    assert_eq!(sales.status()["stale"], true);
}

#[test]
fn a_range_is_widened_to_each_outputs_buckets() {
    let weekly = DAILY.replace("daily", "weekly").replace("day(at)", "week(at)");
    let sales = Sales::loaded(BY_ID, &[DAILY, &weekly].concat());
    sales.sql("update weekly set total = 0").millrace("run --reset --from 2020-01-08").success();
    let expected = "select shop, sum(n) from sales where at >= '2020-01-06Z' group by 1";
    sales.assert_same("select shop, total from weekly where total > 0", expected);
}

#[test]
fn a_reset_of_a_part_takes_in_a_mirrored_row_that_has_moved_there() {
    for (edit, scope) in [("shop = 's1'", "--tenant s1"), ("at = '2020-01-09Z'", "--from 2020-01-08")] {
        let sales = Sales::loaded(&format!("{BY_ID}\ntenant = 'shop'"), MIRROR);
        sales.sql(&format!("update sales set {edit} where id = 51"));
        sales.millrace(&format!("run --reset {scope}")).success();
        sales.assert_mirror("sales");
    }
}

//! Ordered steps get each group whole and in order, whenever its rows came and whatever became of them.

use super::{BY_ID, Sales};

const VISITS: &str = "[pipelines.sales.outputs.visits]\ntable = 'visits'
    steps = [{ plugin = 'sessions', with = { by = ['shop', 'customer'], time = 'at', gap = '7h' } }]\n";
const USED: &str =
    "[pipelines.sales.outputs.used]\ntable = 'used'\ncolumns = ['shop as meter', 'at as read_at', 'delta']
    steps = [{ plugin = 'deltas', with = { by = ['shop'], time = 'at', value = 'n' } }]\n";

/// Each shop's customer buys every 6 hours, so these leave gaps.
fn loaded(source: &str) -> Sales {
    let sales = Sales::new(source, &format!("{VISITS}{USED}"));
    sales.sql("delete from sales where id % 11 = 5").run();
    sales
}

fn visits(rows: &str, gap: &str) -> String {
    format!(
        "select shop, customer, min(at) as started_at, max(at) as ended_at, count(*) as events from (
             select *, count(*) filter (where pause > '{gap}') over (partition by shop, customer order by at) as visit
             from (select *, at - lag(at) over (partition by shop, customer order by at) as pause from {rows}) t
         ) t group by shop, customer, visit"
    )
}

fn used(rows: &str) -> String {
    format!(
        "select shop, at, case when n >= lag(n) over w then n - lag(n) over w when n < lag(n) over w then n end
         from {rows} where n is not null window w as (partition by shop order by at, id)"
    )
}

#[track_caller]
fn assert_right(sales: &Sales, rows: &str) {
    sales.assert_same("select shop, customer, started_at, ended_at, events from visits", &visits(rows, "7 h"));
    sales.assert_same("select meter, read_at, delta from used", &used(rows));
}

#[test]
fn late_edited_and_deleted_rows_mend_their_neighbours() {
    let updated = "table = 'sales'\nmode = 'updated'\ncursor = 'changed'\ntime = 'at'";
    for source in [BY_ID, "table = 'sales'\ncursor = 'id'", updated, "table = 'sales'\nmode = 'full'"] {
        let sales = loaded(source);
        assert_right(&sales, "sales");
        let edits = [
            // It joins two visits, and resets a counter.
            "insert into sales (at, shop, customer, n) values ('2020-01-02 02:00Z', 's0', 2, 3)",
            "insert into sales (at, shop, customer, n) values ('2019-12-31 20:00Z', 's0', 0, 0), ('2020-02-01Z', null, null, 1),
                 ('2020-02-01Z', null, null, 5), ('2020-01-05Z', 's0', 0, null), ('2020-01-05Z', repeat(md5('s'), 999), 1, 1)",
            "update sales set customer = 1, shop = 's1', changed = now() where id in (61, 67)",
            "update sales set at = at + '3 days', changed = now() where id = 100",
            "delete from sales where id in (120, 121, 240) or shop is null",
        ];
        for edit in edits {
            sales.sql(edit).run();
            assert_right(&sales, "sales");
        }
        sales.millrace("verify").success();
    }
}

#[test]
fn a_new_row_rewrites_only_what_it_reaches() {
    let sales = loaded(BY_ID);
    let run = sales.sql("insert into sales (at, shop, customer, n) values ('2020-01-04 00:30Z', 's0', 0, 73)").run();
    let written = |name: &str| {
        let outputs = run["outputs"].as_array().unwrap();
        outputs.iter().find(|output| output["output"] == name).unwrap()["rows_written"].clone()
    };
    // Its own delta is added, and the next one is removed and added anew.
    assert_eq!((written("visits"), written("used")), (1.into(), 3.into()));
    assert_right(&sales, "sales");
}

#[test]
fn purged_rows_go_on_counting_also_with_new_settings() {
    let sales = loaded(BY_ID);
    sales.purge("at < '2020-01-04 10:30Z'").run();
    sales.sql("update sales set n = n + 1, at = at + '5 min' where at = (select min(at) from sales)").run();
    sales.sql("insert into sales (at, shop, customer, n) values ('2020-01-02 02:00Z', 's0', 2, 3)").run();
    assert_right(&sales, "ever");
    sales.millrace("verify").success();
    sales.millrace("run --reset").failure(1).says("--keep-history");

    sales.define(BY_ID, &format!("{}{USED}", VISITS.replace("7h", "13h")));
    sales.millrace("run --reset --keep-history").success();
    sales.assert_same("select shop, customer, started_at, ended_at, events from visits", &visits("ever", "13 h"));
    assert_eq!(sales.status()["stale"], false);

    // Other groups need other columns of the purged rows.
    sales.define(BY_ID, &format!("{VISITS}{}", USED.replace("value = 'n'", "value = 'customer'")));
    sales.millrace("run --reset --keep-history").failure(1);
    let refusal = sales.millrace("run --reset").failure(1).says("--allow-loss");
    assert!(!refusal.stderr.contains("--keep-history"), "{refusal}");
    sales.assert_same("select meter, read_at, delta from used", &used("ever"));
    sales.millrace("run --reset --allow-loss").success();
    sales.assert_same(
        "select meter, read_at, delta from used",
        &used("(select id, at, shop, customer as n from sales) s"),
    );
    assert_eq!(sales.db.value("select count(*) from pg_tables where tablename like 'ordered%'"), "2");
}

#[test]
fn a_table_that_is_spoilt_emptied_or_dropped_is_made_again() {
    let sales = loaded(BY_ID);
    sales.sql("update visits set events = 0 where shop = 's0'").millrace("verify").failure(1).says("visits");
    sales.millrace("run --reset").success();
    assert_right(&sales, "sales");
    for loss in ["truncate visits, used", "drop table visits, used"] {
        sales.sql(loss).run();
        assert_right(&sales, "sales");
    }
}

#[test]
fn a_run_that_is_killed_after_its_load_is_finished_by_the_next() {
    let sales = loaded(BY_ID);
    sales.sql("insert into sales (at, shop, customer, n) values ('2020-03-01Z', 's0', 2, 3)");
    sales.project.env("MILLRACE_FAULTS", "ordered.before_commit=kill@1").millrace(&["run"]).failure(137);
    sales.project.unset("MILLRACE_FAULTS");
    assert_eq!(sales.run()["rows_read"], 0);
    assert_right(&sales, "sales");
}

#[test]
fn expired_rows_go_without_changing_the_figures_that_stay() {
    let sales = Sales::new(BY_ID, &format!("{VISITS}{USED}"));
    sales.sql(
        "delete from sales where id % 11 = 5; update sales set at = at + (date_trunc('day', now()) - '2020-01-11Z')",
    );
    sales.run();
    sales.define(BY_ID, &format!("{VISITS}{USED}[pipelines.sales.retention]\nmetrics = '5d'"));
    sales.millrace("apply").success();
    sales.millrace("retention").success();
    let cutoff = "date_trunc('day', now(), 'UTC') - interval '120 h'";
    let edit = format!("update sales set n = n - 1 where at between {cutoff} - interval '4 h' and {cutoff}");
    for (sql, command) in [
        ("", "verify"),
        (&edit, "run"),
        ("", "run --reset"),
        ("drop schema millrace cascade; drop table visits, used", "run"),
    ] {
        sales.sql(sql).millrace(command).success();
        let kept = format!("select * from ({}) v where ended_at >= {cutoff}", visits("sales", "7 h"));
        sales.assert_same("select shop, customer, started_at, ended_at, events from visits", &kept);
        sales.assert_same(
            "select meter, read_at, delta from used",
            &format!("select * from ({}) u where at >= {cutoff}", used("sales")),
        );
    }
    let inputs = sales.db.rows("select 'millrace.' || tablename from pg_tables where tablename like 'ordered%'");
    let old = inputs
        .iter()
        .map(|input| sales.db.value(&format!("select count(*) from {input} where at < {cutoff} - interval '4 days'")));
    assert_eq!(old.collect::<Vec<_>>(), ["0", "0"]);
}

#[test]
fn other_settings_show_in_a_diff_and_a_ranged_reset_cuts_no_group() {
    let sales = loaded(BY_ID);
    sales.define(BY_ID, &format!("{}{USED}", VISITS.replace("7h", "13h")));
    let found = sales.millrace("diff --json").success().json();
    let visits_found = found["tables"].as_array().unwrap().iter().find(|it| it["table"] == "public.visits").unwrap();
    let fewer = format!("select (select count(*) from visits) - count(*) from ({}) v", visits("sales", "13 h"));
    let net = visits_found["removed"].as_i64().unwrap() - visits_found["added"].as_i64().unwrap();
    assert_eq!(net.to_string(), sales.db.value(&fewer));

    sales.millrace("run --reset --from 2020-01-04").success();
    sales.assert_same("select shop, customer, started_at, ended_at, events from visits", &visits("sales", "13 h"));
    sales.millrace("explain used meter=s0 read_at=2020-01-02").success().says("ordered step");
}

#[test]
fn the_table_feeds_a_further_rollup() {
    let daily = |source: &str| {
        format!(
            "{VISITS}[pipelines.daily]\nafter = ['sales']\nsource = {{ table = 'visits', time = 'started_at', {source} }}
             outputs.o.table = 'daily_visits'
             outputs.o.steps = [{{ plugin = 'rollup', with.by = ['day(started_at) as day'], with.columns.n = 'sum(events)' }}]"
        )
    };
    for source in ["mode = 'full'", "cursor = 'started_at', deletes = 'follow'"] {
        let sales = Sales::new(BY_ID, &daily(source));
        for edit in [
            "delete from sales where id % 11 = 5",
            "insert into sales (at, shop, customer) values ('2019-12-31 20:00Z', 's0', 0)",
        ] {
            sales.sql(edit).run();
            let expected = format!(
                "select date_trunc('day', started_at, 'UTC'), sum(events) from ({}) v group by 1",
                visits("sales", "7 h")
            );
            sales.assert_same("select day, n from daily_visits", &expected);
        }
    }
}

#[test]
fn what_could_not_be_right_is_refused() {
    let rollup = "{ plugin = 'rollup', with.by = ['shop', 'customer', 'day(at) as at'], with.columns.n = 'count' }";
    let cases = [
        (VISITS.replace("steps = [", &format!("steps = [{rollup}, ")), "gives only parts of its results"),
        (VISITS.replace("} }]", &format!("}} }}, {rollup}]")), "which is ordered"),
        (format!("{VISITS}[pipelines.sales.outputs.fed]\nfrom = 'visits'\ntable = 'fed'"), "feeds no output"),
        (
            VISITS.replace(
                "[pipelines.sales.outputs.visits]\ntable = 'visits'",
                "[pipelines.sales]\noutputs.o.table = 'o'",
            ),
            "shared steps",
        ),
        (VISITS.replace("table = 'visits'", "files = { folder = 'lake', format = 'csv' }"), "needs a `table`"),
        (format!("{VISITS}columns = ['shop', 'customer', 'events']"), "`started_at`, so it must be stored"),
        (format!("{VISITS}key = ['shop']"), "`key` does not apply"),
    ];
    let sales = Sales::new(BY_ID, "");
    for (outputs, refusal) in cases {
        sales.define(BY_ID, &outputs).millrace("check").failure(2).says(refusal);
    }
    sales.define(BY_ID, &format!("{VISITS}{}", VISITS.replace("outputs.visits", "outputs.again")));
    sales.millrace("run").failure(1).says("another output also writes");
}

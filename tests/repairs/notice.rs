//! Changes that no cursor shows.

use std::process::Command;

use millrace_embedded::Binaries;
use serde_json::json;

use super::{BY_CHANGE, BY_ID, DAILY, MIRROR, Sales, TOTALS};
use crate::support::{Child, Db, Server, Service};

const EDITS: [&str; 5] = [
    "update sales set n = -n where id = 100",
    "update sales set at = at + interval '3 days', shop = 'new' where id = 50",
    "delete from sales where id in (77, 240)",
    "insert into sales (id, at, shop, n, changed) values (-1, '2020-01-04Z', 's0', 1000, '2020-01-01Z')",
    "update sales set n = n + 1, changed = now() where id % 10 = 0",
];

#[test]
fn every_kind_of_edit_is_repaired_in_every_kind_of_source() {
    let sources = [
        BY_ID,
        "table = 'sales'\ncursor = 'changed'\ntime = 'at'\ntenant = 'shop'",
        BY_CHANGE,
        "query = 'select * from sales'\nidentity = ['id']\ncursor = 'id'",
    ];
    for source in sources {
        let sales = Sales::loaded(source, &[DAILY, TOTALS, MIRROR].concat());
        for edit in EDITS {
            sales.sql(edit).run();
            sales.assert_daily("sales");
            sales.assert_totals("sales");
            sales.assert_mirror("sales");
        }
        let status = sales.status();
        assert!(status["stale"] == false && status["sealed"] == json!([]), "{source}: {status:#}");
    }
}

#[test]
fn a_repair_reads_one_bucket_and_is_on_record() {
    let sales = Sales::loaded(BY_ID, DAILY);
    assert_eq!(sales.sql("update sales set note = 'unused'").run()["repairs"], json!([]));

    let before = sales.db.value("select total from daily where (shop, day) = ('s1', '2020-01-05Z')");
    let repairs = sales.sql(EDITS[0]).run()["repairs"].take();
    let [repair] = &repairs.as_array().unwrap()[..] else { panic!("{repairs:#}") };
    assert_eq!(repair["cause"], "counted rows changed");
    assert_eq!([&repair["region"]["from"], &repair["region"]["to"]], ["2020-01-05T00:00:00Z", "2020-01-06T00:00:00Z"]);
    assert_eq!([&repair["rows_read"], &repair["changed"]], [24, 1]);
    assert_eq!(sales.db.rows("select data ->> 'total' from millrace.replaced_rows"), [before]);

    let status = sales.status();
    assert!(status["checked_at"].is_string() && status["unchecked_changes"] == false, "{status:#}");
    let metrics = Service::start(&sales.project).get("/metrics").text();
    assert!(metrics.contains("millrace_checked_timestamp_seconds{"), "{metrics}");
}

#[test]
fn a_server_repairs_unasked_and_does_not_scan_a_table_that_only_grows() {
    let sales = Sales::loaded(BY_ID, &format!("{DAILY}[pipelines.sales]\nschedule = 'continuous'"));
    let _server = Service::start(&sales.project);
    let is_right = "select (select sum(total) from daily) = (select sum(n) from sales)";
    let checks = || sales.db.value("select count(*) from millrace.run_stages where stage = 'check'");
    for _ in 0..3 {
        sales.sql("insert into sales (at, shop, n) values (now(), 's0', 1)").db.wait_until(is_right);
    }
    assert_eq!(checks(), "0");
    sales.sql(EDITS[0]).db.wait_until(is_right);
    sales.assert_daily("sales");
}

#[test]
fn a_reset_calls_for_a_check_only_if_one_has_overtaken_it() {
    let sales = Sales::loaded(BY_ID, DAILY);
    sales.millrace("run --reset").success();
    assert_eq!(sales.status()["unchecked_changes"], false);

    // A reset has read the rows, and waits to note their digests, while one is edited and repaired.
    sales.sql(
        "create function pause() returns trigger language plpgsql as
             $$ begin perform pg_advisory_xact_lock(1) from millrace.rebuilds where (id, kind) = (new.generation, 'reset'); return new; end $$;
         create trigger pause before insert on millrace.digests for each row execute function pause()",
    );
    let obstacle = sales.db.session();
    obstacle.execute("select pg_advisory_lock(1)");
    let mut reset = sales.project.spawn(&["run", "--reset"]);
    sales
        .db
        .wait_until("select true from pg_stat_activity where datname = current_database() and wait_event = 'advisory'");
    sales.sql(EDITS[0]).run();
    sales.assert_daily("sales");
    drop(obstacle);
    reset.wait().success();
    assert_eq!(sales.status()["unchecked_changes"], true);
    sales.run();
    sales.assert_daily("sales");
}

#[test]
fn a_bulk_update_that_raises_the_cursor_is_no_mass_delete() {
    let sales = Sales::new("table = 'sales'\ncursor = 'changed'\ntime = 'at'", DAILY);
    sales.sql("insert into sales (at, shop, n) select '2020-01-05Z', 's0', 1 from generate_series(1, 1500)").run();
    sales.sql("update sales set n = 2, changed = now()").run();
    sales.assert_daily("sales");
}

#[test]
fn a_standby_is_checked_although_its_counters_stand_still() {
    let primary = Server::start(&[]);
    let sales = Sales::in_db(primary.db(), &format!("{BY_ID}\ndatabase = '${{STANDBY}}'"), DAILY);
    let standby = primary.standby(&[]);
    let replica = sales.db.on(&standby);
    sales.project.env("STANDBY", replica.url());
    sales.run();
    sales.sql(EDITS[0]);
    replica.wait_until("select n < 0 from sales where id = 100");
    sales.run();
    sales.assert_daily("sales");
}

#[test]
fn a_repair_is_handed_down_a_chain() {
    let chained = "[pipelines.next]\nafter = ['sales']\nsource = { table = 'mirror', cursor = 'id', time = 'at' }";
    let sales = Sales::new(BY_ID, &format!("{MIRROR}{chained}\n{}", DAILY.replace(".sales.", ".next.")));
    sales.sql("create table mirror (id bigint primary key, at timestamptz, shop text, n int)").run();
    for edit in &EDITS[..3] {
        sales.sql(edit).run();
        sales.assert_daily("sales");
    }
}

#[test]
fn a_tenant_whose_enum_label_is_renamed_counts_once() {
    let sales = Sales::new("table = 'sales'\ncursor = 'changed'\ntime = 'at'\ntenant = 'shop'", DAILY);
    sales.sql("create type shop as enum ('s0', 's1'); alter table sales alter shop type shop using shop::shop");
    sales.sql("insert into sales (at, shop, n) select '2020-01-05Z', 's0', 1 from generate_series(1, 1500)").run();
    sales
        .sql("alter type shop rename value 's0' to 'first'")
        .sql("insert into sales (at, shop, n) values (now(), 'first', 1)")
        .run();
    sales.assert_daily("sales");
}

#[test]
fn a_longer_metrics_period_loads_the_rows_that_it_now_covers() {
    let retention = "[pipelines.sales.retention]\nquery = 'select null::text, null::int, days from period'";
    let sales = Sales::new(BY_ID, &format!("{DAILY}{retention}"));
    sales.sql("create table period as select 7 as days; insert into sales (at, shop, n) values (now(), 's0', 1)").run();
    sales.assert_daily("sales where id > 240");
    sales.sql("update period set days = 90000").run();
    sales.assert_daily("sales");
}

#[test]
fn an_emptied_table_is_filled_again() {
    let sales = Sales::loaded(BY_ID, DAILY);
    sales.sql("truncate daily; insert into sales (at, shop, n) values ('2020-01-02Z', 's0', 5)").run();
    sales.assert_daily("sales");
}

#[test]
fn a_reader_holds_nothing_back_and_what_it_writes_later_is_repaired() {
    let sales = Sales::loaded("table = 'sales'\ncursor = 'changed'\ntime = 'at'", DAILY);
    let reader = sales.db.session();
    reader.execute("begin; select count(*) from sales");
    sales.sql("insert into sales (at, shop, n) values ('2020-01-02Z', 's0', 5)").run();
    sales.assert_daily("sales");
    reader.execute("insert into sales (at, shop, n) values ('2020-01-03Z', 's0', 7); commit");
    sales.run();
    sales.assert_daily("sales");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build has fault points")]
fn a_repair_that_is_killed_is_made_by_the_next_run() {
    let sales = Sales::loaded(BY_ID, &[DAILY, TOTALS].concat());
    for point in ["repair.scanned", "rebuild.before_commit", "rebuild.after_commit"] {
        sales.sql("update sales set n = n + 1 where id = 100");
        sales.project.env("MILLRACE_FAULTS", format!("{point}=kill@1")).millrace(&["run"]).failure(137);
        sales.project.unset("MILLRACE_FAULTS");
        sales.run();
        sales.assert_daily("sales");
        sales.assert_totals("sales");
    }
}

#[test]
fn digests_survive_a_dump_and_restore() {
    let sales = Sales::loaded(BY_ID, DAILY);
    let restored = Db::new();
    let dump = sales.project.path("dump");
    let run = |program, arguments: [&str; 3], db: &Db| {
        let mut command = Command::new(Binaries::installed(None).unwrap().program(program));
        command.args(arguments).args(["-d", &db.url()]);
        Child::spawn(command).wait().success();
    };
    run("pg_dump", ["-Fc", "-f", dump.to_str().unwrap()], &sales.db);
    run("pg_restore", ["-e", "-O", dump.to_str().unwrap()], &restored);
    sales.project.env("DATABASE_URL", restored.url());
    let sales = Sales { db: restored, ..sales };
    let repairs = sales.sql(EDITS[0]).run()["repairs"].take();
    assert_eq!(repairs[0]["rows_read"], 24, "{repairs:#}");
    sales.assert_daily("sales");
}

#[test]
fn digests_grow_with_the_rows_and_not_with_the_runs() {
    let sales = Sales::loaded(BY_ID, DAILY);
    let digests = || sales.db.value("select count(*) from millrace.digests");
    let before = digests();
    for _ in 0..4 {
        sales.sql("insert into sales (at, shop, n) values ('2020-01-10 12:00Z', 's0', 1)").run();
    }
    assert_eq!(digests(), before);
}

#[test]
fn a_row_whose_cursor_becomes_null_is_skipped_from_then_on() {
    for outputs in [MIRROR.to_owned(), format!("{MIRROR}{DAILY}")] {
        let sales = Sales::loaded(&format!("{BY_CHANGE}\nnull_cursor = 'skip'"), &outputs);
        sales
            .sql("alter table sales alter changed drop not null; update sales set changed = null where id = 100")
            .run();
        sales.assert_mirror("sales where id <> 100");
        sales.millrace("verify").success();
    }
}

//! What each kind of change does to each kind of output, and how much is read for it.

use super::{Captured, DAILY, FLAGGED, FULL, HUNDRED, MIRROR, ORDERS, same};
use crate::support::Service;

#[test]
fn a_mirror_reads_only_the_rows_that_changed() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[MIRROR, FLAGGED]);
    let db = &captured.db;
    assert_eq!(captured.after("update orders set note = repeat('x', 50000) where id = 1"), "flagged 100, mirror 100");
    assert_eq!(captured.after("create table other as select 1"), "");
    db.execute("alter table mirror add remark text; update mirror set remark = 'mine' where id = 1");

    // The log has no value for the note, which stays.
    assert_eq!(
        captured.after("update orders set n = 7 where id = 1; update orders set n = 8 where id = 1"),
        "flagged 1, mirror 1"
    );
    assert_eq!(db.value("select n, length(note), remark from mirror where id = 1"), "8|50000|mine");
    db.execute("alter table mirror drop remark");
    assert_eq!(
        captured.after("update orders set id = 1000 where id = 1; delete from orders where id = 2"),
        "flagged 1, mirror 1"
    );
    captured.assert_mirrored();
    assert_eq!(db.rows("select id, n from flagged where gone_at is not null order by id"), ["1|8", "2|2"]);

    let flagged_at = db.value("select gone_at from flagged where id = 1");
    captured.after("insert into orders (id, n) values (1, 0), (2, 2); delete from orders where id = 1");
    assert_eq!(db.rows("select id, gone_at from flagged where gone_at is not null"), [format!("1|{flagged_at}")]);
    captured.after("truncate orders; insert into orders (id) values (3)");
    captured.assert_mirrored();
    captured.assert_flagged();
    assert_eq!(db.value("select count(*), count(gone_at) from flagged"), "101|100");
    captured.after("set synchronous_commit = off; insert into orders (id) values (4)");
    captured.assert_mirrored();
}

#[test]
fn an_aggregate_rebuilds_the_old_and_the_new_buckets() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[DAILY]);
    captured
        .millrace("check")
        .success()
        .says("has the whole source checked after an update or a delete")
        .says("replica identity full");
    for (change, read) in [
        ("select", 100),
        ("insert into orders values (101, '2027-01-03 12:00', 't1', 5)", 11),
        ("update orders set at = '2027-01-10' where id = 101", 21),
        (&format!("{FULL}; update orders set at = '2027-01-01' where id = 101"), 21),
        ("delete from orders where at::date = '2027-01-05'", 0),
        ("update orders set at = null where id = 101", 91),
        ("update orders set at = 'infinity' where id = 101", 91),
    ] {
        assert_eq!(captured.after(change), format!("daily {read}"), "{change}");
        captured.assert_summed();
    }
    captured.millrace("check").success().never_says("whole source checked");
}

#[test]
fn what_the_log_does_not_show_is_noticed() {
    let setup = "create table orders (id int, at timestamptz, team text, n bigint, primary key (id, at)) partition by range (at);
        create table early partition of orders for values from ('2027-01-01') to ('2027-01-06');
        create table late (n bigint, team text, at timestamptz not null, id int not null);
        alter table orders attach partition late for values from ('2027-01-06') to ('2027-02-01')";
    let captured =
        Captured::new(&[setup, HUNDRED], &[r#"outputs.mirror = { table = "mirror", key = ["id", "at"] }"#, DAILY]);
    for (change, read) in [
        ("select", "daily 100, mirror 100"),
        ("update orders set at = '2027-01-09' where id = 1", "daily 20, mirror 1"),
        ("update orders set n = 0 where id = 100", "daily 10, mirror 1"),
        ("create table next partition of orders for values from ('2027-02-01') to ('2027-03-01')", ""),
        ("insert into orders values (200, '2027-02-02', 't1', 1)", "daily 1, mirror 1"),
        ("truncate next", "daily 100, mirror 100"),
        ("alter table orders detach partition early", "daily 51, mirror 51"),
        ("alter table orders attach partition early default", "daily 100, mirror 100"),
        ("alter table orders alter n type bigint using n * 2", "daily 100, mirror 100"),
        ("alter table orders add source text default 'web'", "daily 100, mirror 100"),
    ] {
        assert_eq!(captured.after(change), read, "{change}");
        captured.assert_mirrored();
        captured.assert_summed();
    }
}

#[test]
fn rows_are_filtered_joined_and_set_aside_as_in_other_modes() {
    let setup = "create table teams (name text primary key, city text); insert into teams values ('t0', 'Oslo'), ('t1', 'Lima')";
    let lines = [
        "on_error = 'set_aside'\nsource.where = 'n >= 0'\nsource.tenant = 'team'\nsource.computed.twice = 'n * 2'",
        "source.joins = [{ table = 'teams', on = { team = 'name' }, columns = ['city'] }]",
        "outputs.mirror = { table = 'mirror', columns = ['id as number', 'team', 'twice', 'city'], key = ['number'] }",
        DAILY,
    ];
    let captured = Captured::new(&[ORDERS, FULL, HUNDRED, setup], &lines);
    let (db, rows) = (&captured.db, "from orders join teams on name = team where n >= 0");
    let step = |change: &str, ledger: &str| {
        captured.after(change);
        same(db, "select * from mirror", &format!("select id, team, n * 2, city {rows} and n <> 1000"));
        same(
            db,
            "select day, team, n from daily",
            &format!("select date_trunc('day', at), team, sum(n)::bigint {rows} group by 1, 2"),
        );
        assert_eq!(db.rows("select kind || identity from millrace.ledger order by 1").join(" "), ledger, "{change}");
    };
    step("select", "");
    step("update orders set n = -1 where id = 1; update orders set team = 't1' where id = 2", "");
    step(
        "update orders set team = 't9' where id in (3, 44)",
        r#"waiting["3"] waiting["3"] waiting["44"] waiting["44"]"#,
    );
    step("delete from orders where id = 3", r#"waiting["44"] waiting["44"]"#);
    step("insert into teams values ('t9', 'Pune')", "");
    db.execute("alter table mirror add check (twice <> 2000)");
    step("update orders set n = 995 + id where id < 10; delete from orders where id = 20", r#"set_aside["5"]"#);
    step("update orders set n = 5 where id = 5", "");
}

#[test]
fn identities_of_any_type_find_their_rows() {
    let setup = r#"create type size as enum ('s', 'l');
        create table orders (at timestamptz, "Odd ""one""" text, host inet, size size, code char(4), raw bytea, price numeric, n int,
            primary key (at, "Odd ""one""", host, size, code, raw, price));
        alter table orders alter "Odd ""one""" set storage external;
        insert into orders select '2027-01-01 10:00:00.5+02', name, '10.0.0.1', 'l', 'a', '\x00ff', 1.50, 0
        from unnest(array['', 'NULL', e'a\\b"c,{é}\n''', repeat('k', 2100)]) name"#;
    let key =
        r#"outputs.mirror = { table = "mirror", key = ["at", 'Odd "one"', "host", "size", "code", "raw", "price"] }"#;
    let captured = Captured::new(&[setup], &[key]);
    for (change, read) in
        [("select", 4), ("update orders set n = 1", 4), ("update orders set size = 's'", 4), ("delete from orders", 0)]
    {
        assert_eq!(captured.after(change), format!("mirror {read}"), "{change}");
        same(&captured.db, "select mirror::text from mirror", "select orders::text from orders");
    }
}

#[test]
fn a_transaction_may_be_larger_than_memory() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[MIRROR, "[tuning]\nsort_memory = '64KiB'\ncommit_rows = 5000"]);
    captured.after("select");
    captured.db.execute("insert into orders (id) select generate_series(101, 12000); delete from orders where id = 99");
    captured.project.env("MILLRACE_FAULTS", "sink.after_commit=kill@1").millrace(&["run"]).failure(137);
    assert_eq!(captured.db.value("select count(*) between 1000 and 11000 from mirror"), "t");
    captured.project.unset("MILLRACE_FAULTS");
    assert_eq!(captured.after("select"), "mirror 11900");
    captured.assert_mirrored();
}

#[test]
fn verify_overlooks_what_no_run_has_seen_and_a_reset_mends_the_rest() {
    let captured = Captured::new(&[ORDERS, FULL, HUNDRED], &[FLAGGED, DAILY]);
    let db = &captured.db;
    captured.millrace("run --reset").success();
    captured.after("delete from orders where id = 50");
    db.execute("update orders set n = 0, at = '2027-01-02' where id = 1; delete from orders where id = 2; insert into orders values (50, '2027-03-01')");
    captured.millrace("verify").success();

    db.execute("update flagged set n = -1 where id in (15, 95); delete from daily where day = '2027-01-10'");
    let report = captured.millrace("verify --json").failure(1).json();
    let counts = |table: &serde_json::Value| format!("+{} -{} ~{}", table["added"], table["removed"], table["changed"]);
    assert_eq!(report["tables"].as_array().unwrap().iter().map(counts).collect::<Vec<_>>(), ["+2 -0 ~0", "+0 -0 ~2"]);

    // Row 1 has moved into this range, and is still stored outside it.
    captured.millrace("run --reset --from 2027-01-02 --to 2027-01-03").success();
    assert_eq!(db.rows("select id from flagged where n = -1"), ["95"]);
    captured.millrace("run --reset").success();
    captured.assert_flagged();
    captured.assert_summed();
    assert_eq!(db.rows("select id from flagged where gone_at is not null"), ["2"]);
    assert_eq!(captured.after("update orders set n = 1 where id = 99"), "daily 10, flagged 1");

    captured.define(&[FLAGGED, DAILY, MIRROR]);
    assert_eq!(captured.after("update orders set n = 2 where id = 99"), "daily 10, flagged 1, mirror 99");
    captured.assert_mirrored();
}

#[test]
fn a_new_plugin_is_compared_before_it_is_activated() {
    let lines =
        ["steps = [{ plugin = 'keep' }]\nsource.computed.status = 'n * 5'", MIRROR, "[plugins]\nkeep = 'old.wasm'"];
    let captured = Captured::new(&[ORDERS, HUNDRED], &lines);
    captured.project.write("old.wasm", include_bytes!("../../examples/api-walkthrough/below-500.wasm"));
    captured.after("select");
    let service = Service::start(&captured.project);
    service.upload("plugins/keep", include_bytes!("../../examples/api-walkthrough/below-400.wasm")).expect(200);
    captured.db.execute("delete from orders where id = 1");
    let report = captured.millrace("plugin diff keep --json").success().json();
    assert_eq!((&report["tables"][0]["removed"], &report["tables"][0]["added"]), (&20.into(), &0.into()), "{report}");
    assert_eq!(captured.db.value("select count(*) from mirror"), "99");
}

#[test]
fn a_keyed_export_gets_each_version_and_a_mark_for_each_row_that_has_gone() {
    let lake = "outputs.lake = { files = { folder = 'lake', format = 'csv' }, columns = ['id', 'n'], key = ['id'] }";
    let captured = Captured::new(&[ORDERS, HUNDRED, "delete from orders where id > 3"], &[lake, MIRROR]);
    let exported = || {
        let files = std::fs::read_dir(captured.project.path("lake")).unwrap().map(|entry| entry.unwrap().path());
        let texts =
            files.filter(|path| path.extension().is_some_and(|it| it == "csv")).map(|it| captured.project.read(it));
        let without_time = |line: &str| line.rsplit_once(',').unwrap().0.to_owned();
        let mut rows: Vec<_> =
            texts.flat_map(|text| text.lines().skip(1).map(without_time).collect::<Vec<_>>()).collect();
        rows.sort();
        rows.join(" ")
    };
    captured.millrace("check").success().says("unless that has `_deleted`");
    captured.after("select");
    assert_eq!(
        captured.after("update orders set n = 9 where id = 1; delete from orders where id = 2"),
        "lake 1, mirror 1"
    );
    assert_eq!(exported(), "1,1,false 1,9,false 2,,true 2,2,false 3,3,false");
    captured.millrace("verify").success();
    captured.after("truncate orders; insert into orders (id, n) values (4, 4)");
    assert_eq!(exported(), "4,4,false");
}

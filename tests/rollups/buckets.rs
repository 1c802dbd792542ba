//! Buckets of any width and zone, through ranged resets and changes of the source.

use super::*;

/// A row every 7 minutes around the night on which Berlin repeats an hour.
fn table() -> Db {
    let db = Db::new();
    db.execute(
        "create table ev (id serial primary key, at timestamptz not null, wall timestamp, tz text, n int default 1,
                          updated_at timestamptz not null default now());
         insert into ev (at, wall, tz)
         select at, at at time zone 'UTC', (array['America/New_York', 'Pacific/Auckland'])[1 + extract(minute from at)::int % 2]
         from generate_series(timestamptz '2026-10-20Z', '2026-10-30Z', '7 min') at",
    );
    db
}

#[test]
fn changed_rows_mend_buckets_of_any_width_and_zone() {
    let db = table();
    let wall = "at at time zone 'Europe/Berlin'";
    let keys = [
        ("bucket(at, '5m')", "date_bin('5 min', at, '2001-01-01Z')".to_owned()),
        ("bucket(at, '45m')", format!("date_bin('45 min', {wall}, '2001-01-01') at time zone 'Europe/Berlin'")),
        ("bucket(at, '3d')", format!("date_bin('3 days', {wall}, '2001-01-01') at time zone 'Europe/Berlin'")),
        ("bucket(at, '20m', 'Europe/Berlin')", format!("date_bin('20 min', {wall}, '2001-01-01')")),
        ("at::date", format!("({wall})::date")),
        ("day(at, tz)", "(at at time zone tz)::date".to_owned()),
    ];
    let pipeline = |(number, (key, _)): (usize, &(&str, String))| {
        let settings = format!("by = [\"{key} as t\"], columns.n = 'sum(n)', zone = 'Europe/Berlin'");
        let source = "source = { table = 'ev', mode = 'updated', cursor = 'updated_at', time = 'at' }";
        format!("[pipelines.p{number}]\n{source}\n{}", output(&format!("o{number}"), "", &settings))
    };
    let pipelines: String = keys.iter().enumerate().map(pipeline).collect();
    let project = Project::new(&db, &format!("version = 1\nname = 'r'\n{pipelines}"));
    for time in ["2026-10-22 23:50Z", "2026-10-25 00:15Z", "2026-10-25 01:35Z", "2026-10-27 11:00Z"] {
        db.execute(&format!(
            "update ev set n = n + 10, updated_at = now() where at >= '{time}' and at < timestamptz '{time}' + '7 min'"
        ));
        project.millrace(&["run"]).success();
        for (number, (_, key)) in keys.iter().enumerate() {
            assert_same(&db, &format!("table o{number}"), &format!("select {key}, sum(n) from ev group by 1"));
        }
    }
}

#[test]
fn a_range_that_would_cut_a_bucket_is_refused() {
    let computed = ", computed.t = \"date_bin('5 minutes', at, '2001-01-01Z')\"";
    for (computed, declared, key) in
        [("", "", "bucket(at, '5m') as t"), (computed, "time = 't', grain = 'minute',", "t")]
    {
        let db = table();
        let source = format!("source = {{ table = 'ev', cursor = 'id', time = 'at'{computed} }}\n");
        let project =
            project(&db, &(source + &output("o", declared, &format!("by = [\"{key}\"], columns.n = 'count'"))));
        project.millrace(&["run"]).success();
        db.execute("update o set n = 0");
        let reset = |to| project.millrace(&["run", "--reset", "--from", "2026-10-21T12:00Z", "--to", to]);
        reset("2026-10-21T12:03Z").says("inside one 5-minute bucket");
        reset("2026-10-21T12:35Z").success();
        let expected = "select date_bin('5 min', at, '2001-01-01Z'), count(*) from ev
                        where at >= '2026-10-21 12:00Z' and at < '2026-10-21 12:35Z' group by 1";
        assert_same(&db, "select * from o where n > 0", expected);
    }
}

#[test]
fn an_unstated_zone_is_inherited_and_a_wall_clock_is_moved() {
    let db = table();
    let days = output("days", "", "by = ['day(at)'], columns.n = 'count', zone = 'Pacific/Auckland'");
    let weeks = output("weeks", "from = 'days',", "by = ['week(day)'], columns.n = 'sum(n)'");
    let moved = output("moved", "", "by = ['day(wall)'], columns.n = 'count', zone = 'Asia/Tokyo'");
    let source = "source = { table = 'ev', cursor = 'id', time = 'wall', zone = 'UTC' }\n";
    project(&db, &format!("{source}{days}{weeks}{moved}")).millrace(&["run"]).success();
    assert_same(&db, "table weeks", "select date_trunc('week', at, 'Pacific/Auckland'), count(*) from ev group by 1");
    assert_same(
        &db,
        "table moved",
        "select date_trunc('day', at at time zone 'Asia/Tokyo'), count(*) from ev group by 1",
    );
}

#[test]
fn a_sources_own_sql_runs_in_its_zone() {
    let db = table();
    db.execute("alter table ev drop constraint ev_pkey, add primary key (id, at)");
    let project = project(
        &db,
        "source = { table = 'ev', mode = 'updated', cursor = 'updated_at', zone = 'Asia/Tokyo', computed.day = 'at::date', where = 'n > 0 and extract(hour from at) < 12' }
         outputs.copy = { table = 'copy', columns = ['id', 'at', 'day'], key = ['id', 'at'] }
         outputs.total = { table = 'total', steps = [{ plugin = 'rollup', with.columns.n = 'count' }] }",
    );
    for change in ["select", "update ev set n = 0, updated_at = now() where id % 5 = 0"] {
        db.execute(change);
        project.millrace(&["run"]).success();
        let expected =
            "select id, at, wall::date from (select id, at, n, at at time zone 'Asia/Tokyo' as wall from ev) ev
                        where n > 0 and extract(hour from wall) < 12";
        assert_same(&db, "table copy", expected);
    }
}

#[test]
fn so_does_that_of_a_view_which_is_its_table_or_a_parent() {
    let parent = "table = 'ev', joins = [{ table = 'dated', on.id = 'id', columns = ['day'] }]";
    for source in ["table = 'dated'", parent] {
        let db = table();
        db.execute("create view dated as select id, at::date as day from ev");
        let source = format!("source = {{ {source}, cursor = 'id', zone = 'Asia/Tokyo' }}\n");
        project(&db, &(source + &output("o", "", "by = ['day'], columns.n = 'count'"))).millrace(&["run"]).success();
        assert_same(&db, "table o", "select (at at time zone 'Asia/Tokyo')::date, count(*) from ev group by 1");
    }
}

#[test]
fn another_zone_makes_the_figures_of_a_view_stale() {
    let db = table();
    db.execute("create view dated as select id, at::date as day from ev");
    let days = output("o", "", "by = ['day'], columns.n = 'count'");
    let in_zone =
        |zone| project(&db, &format!("source = {{ table = 'dated', cursor = 'id', zone = '{zone}' }}\n{days}"));
    in_zone("Asia/Tokyo").millrace(&["run"]).success();
    let moved = in_zone("America/Denver");
    moved.millrace(&["run"]).success();
    moved.millrace(&["status"]).says("the source's zone");
    moved.millrace(&["run", "--reset"]).success();
    assert_same(&db, "table o", "select (at at time zone 'America/Denver')::date, count(*) from ev group by 1");
}

#[test]
fn local_days_survive_a_ranged_reset_a_purge_and_retention() {
    let db = table();
    db.execute("update ev set at = at + (date_trunc('day', now()) - '2026-10-30Z')");
    let source = "source = { table = 'ev', cursor = 'id', time = 'at' }\n";
    let days = output("days", "", "by = ['day(at, tz) as day'], columns.n = 'sum(n)'");
    let pipeline = project(&db, &format!("{source}{days}"));
    let expected = "select (at at time zone tz)::date as day, sum(n) from counted group by 1";
    pipeline.millrace(&["run"]).success();
    db.execute("create table counted as table ev; update days set n = 0 where day = current_date - 4");
    let [from, to] = [4, 3].map(|ago| db.value(&format!("select current_date - {ago}")));
    pipeline.millrace(&["run", "--reset", "--from", &from, "--to", &to]).success();
    assert_same(&db, "table days", expected);

    // The day that Auckland has begun at the purge counts purged rows, though in UTC it lies after all of them.
    db.execute("delete from ev where at < current_date - 8 + time '20:00'");
    pipeline.millrace(&["run"]).success();
    let edit = "set n = 5 where at between current_date - 2 and current_date - 1";
    db.execute(&format!("update ev {edit}; update counted {edit}"));
    pipeline.millrace(&["run"]).success();
    assert_same(&db, "table days", expected);
    pipeline.millrace(&["run", "--reset", "--keep-history"]).success();
    assert_same(&db, "table days", expected);

    let expiring = project(&db, &format!("{source}retention.metrics = '3d'\n{days}"));
    for command in [&["run"][..], &["retention"], &["run", "--reset", "--keep-history"]] {
        expiring.millrace(command).success();
    }
    assert_same(&db, "table days", &format!("select * from ({expected}) days where day >= current_date - 4"));
}

#[test]
fn rows_without_a_zone_keep_their_purged_share() {
    let db = table();
    db.execute("update ev set tz = null where id % 5 = 0");
    let days = output("days", "", "by = ['day(at, tz) as day'], columns.t = 'sum(n)'");
    let pipeline = project(&db, &format!("source = {{ table = 'ev', cursor = 'id', time = 'at' }}\n{days}"));
    pipeline.millrace(&["run"]).success();
    db.execute("create table counted as table ev; delete from ev where at < '2026-10-22Z'");
    pipeline.millrace(&["run"]).success();
    db.execute("update ev set n = 5 where id = 1501; update counted set n = 5 where id = 1501");
    for command in [&["run"][..], &["run", "--reset", "--keep-history"]] {
        pipeline.millrace(command).success();
        assert_same(&db, "table days", "select (at at time zone tz)::date, sum(n) from counted group by 1");
    }
    pipeline.millrace(&["status"]).success().never_says("stale");
    db.execute("update ev set n = 5 where id = 1500");
    pipeline.millrace(&["run"]).success();
    pipeline.millrace(&["status"]).success().says("stale");
}

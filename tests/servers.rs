//! What only newer servers, or those with an extension, have. `.ci/postgres-18` runs these on PostgreSQL 18.

use crate::support::{Db, Project, Server, Sums, server_has};

fn server_is_at_least(major: u32) -> bool {
    server_has(&format!("PostgreSQL {major}"), &format!("current_setting('server_version_num')::int >= {major}0000"))
}

#[test]
fn a_constraint_that_is_not_valid_hides_no_null_cursor() {
    if !server_is_at_least(18) {
        return;
    }
    let sums = Sums::new(Db::new(), "at", &[]);
    sums.add(3).db.execute(
        "alter table events alter at drop not null; update events set at = null where id = 2;
         alter table events add not null at not valid",
    );
    sums.project.millrace(&["run"]).failure(1).says("`at` is null in 1 row");
}

#[test]
fn a_slot_survives_a_failover_and_what_the_standby_never_got_is_taken_back() {
    if !server_is_at_least(17) {
        return;
    }
    for loses_a_commit in [false, true] {
        let primary = Server::start(&[]);
        let (source, metrics) = (primary.db(), Db::new());
        source.execute("create table orders (id int primary key, n int); insert into orders select id, 0 from generate_series(1, 10) id");
        source.execute("select pg_create_physical_replication_slot('standby', true)");
        let standby = primary.standby(&[("primary_slot_name", "standby"), ("hot_standby_feedback", "on")]);
        let copy = source.on(&standby);
        source.wait_until("select xmin is not null from pg_replication_slots where slot_name = 'standby'");
        let file = "version = 1\nname = 'shop'\n[pipelines.orders]\noutputs.mirror = { table = 'mirror', key = ['id'] }
                    source = { database = '${SOURCE}', table = 'orders', mode = 'changes' }";
        let project = Project::new(&metrics, file);
        project.env("SOURCE", source.url()).millrace(&["run"]).success();

        let slot = "from pg_replication_slots where slot_type = 'logical'";
        crate::support::wait_for("the standby's copy of the slot", || {
            source.execute("select pg_log_standby_snapshot()");
            project.millrace(&["run"]).success();
            copy.wait_until(&format!(
                "select pg_last_wal_replay_lsn() >= '{}'",
                source.value("select pg_current_wal_flush_lsn()")
            ));
            copy.execute("select pg_sync_replication_slots()");
            let position = format!("select confirmed_flush_lsn {slot} and not temporary");
            copy.rows(&position) == source.rows(&position)
        });
        standby.promote();
        if loses_a_commit {
            source.execute("update orders set n = -1 where id = 1");
            project.millrace(&["run"]).success();
        }
        // The new log must reach past the checkpoint, or that alone would give it away.
        copy.execute("update orders set n = 2 where id = 2; create table filler as select generate_series(1, 20000)");
        let report = project.env("SOURCE", copy.url()).millrace(&["run", "--json"]).success().json();
        assert_eq!(metrics.rows("table mirror order by id"), copy.rows("table orders order by id"));
        assert_eq!(report["runs"][0]["outputs"][0]["rows_read"], if loses_a_commit { 10 } else { 1 });
    }
}

#[test]
fn compressed_chunks_are_merged_into_rebuilt_and_expired_and_the_others_stay_compressed() {
    if !server_has("TimescaleDB", "exists (select from pg_available_extensions where name = 'timescaledb')") {
        return;
    }
    let server =
        Server::start(&[("shared_preload_libraries", "timescaledb"), ("timescaledb.max_background_workers", "0")]);
    let db = server.db();
    db.execute("create extension timescaledb");
    db.execute(
        "create table events (id bigserial, at timestamptz not null); select create_hypertable('events', 'at');
         create table hourly (hour timestamptz primary key, n bigint); select create_hypertable('hourly', 'hour');
         alter table events set (timescaledb.compress); alter table hourly set (timescaledb.compress);
         insert into events (at) select now() - hours * interval '1h' from generate_series(2000, 0, -1) hours",
    );
    let file = "version = 1\nname = 'chunks'\n[pipelines.events]\nretention.raw = '70d'
        source = { table = 'events', cursor = 'id', time = 'at' }
        outputs.hourly = { table = 'hourly', steps = [{ plugin = 'rollup', with = { by = ['hour(at) as hour'], columns.n = 'count' } }] }";
    let project = Project::new(&db, file);
    let assert_exact = || {
        let recent = "> date_trunc('day', now()) - interval '65 days'";
        let expected = db.rows(&format!("select date_trunc('hour', at), count(*) from events where date_trunc('hour', at) {recent} group by 1 order by 1"));
        assert_eq!(db.rows(&format!("select * from hourly where hour {recent} order by 1")), expected);
    };
    project.millrace(&["run"]).success();
    db.execute("select compress_chunk(show_chunks('events')); select compress_chunk(show_chunks('hourly'))");

    db.execute(
        "insert into events (at) values (now() - interval '60 days'), (now() - interval '1h'), (now() + interval '2h')",
    );
    project.millrace(&["run"]).success();
    assert_exact();
    project.millrace(&["verify"]).success();
    db.execute("delete from events where id = 1000; insert into events (at) select at from events where id = 1001");
    project.millrace(&["run", "--reset"]).success();
    assert_exact();
    let decompressed = "select count(*) from timescaledb_information.chunks
                        where hypertable_name = 'hourly' and pg_relation_size(format('%I.%I', chunk_schema, chunk_name)) > 0";
    assert!(db.value(decompressed).parse::<u32>().unwrap() <= 6, "of 12 chunks or more");

    project.millrace(&["retention"]).success();
    assert_eq!(
        db.value("select min(at) between now() - interval '72 days' and now() - interval '69 days' from events"),
        "t"
    );
    assert_eq!(db.value("select sum(n) from hourly"), "2004");
}

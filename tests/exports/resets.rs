//! What resets, renames, modes and retention do to a folder.

use std::{collections::BTreeSet, fs};

use millrace_engine::{Call, Candidates, Purpose, RebuildRequest, STANDARD_PLUGINS};

use super::{Fixture, LAKE, SOURCE, has_duckdb};
use crate::support::block_on;

#[test]
fn a_reset_replaces_just_the_files_of_its_tenant_and_range() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SOURCE, LAKE, "outputs.all.table = 'copy'"]);
    it.run(&["run"]).success();
    it.project.write("lake/notes.txt", "mine").write("lake/tenant=a/part-0.csv", "mine");
    let before = it.files("lake");
    let replaced = || before.iter().filter(|path| !it.project.path("lake").join(path).exists()).count();

    it.db.execute("update events set n = -n where tenant = 'a' and at >= '2020-01-03Z'");
    it.run(&["verify", "--tenant", "b"]).success();
    it.run(&["verify", "--to", "2020-01-03"]).success();
    it.run(&["verify", "--tenant", "a"]).failure(1).says("folder lake");
    it.run(&["run", "--reset", "--output", "lake", "--from", "2020-01-03T12:00"])
        .failure(1)
        .says("is inside one day of output `lake`");
    it.run(&["run", "--reset", "--tenant", "a", "--from", "2020-01-03"]).success();
    assert_eq!(replaced(), 1);
    it.assert_exported("lake");
    it.run(&["run", "--reset", "--tenant", "b"]).success();
    assert_eq!(replaced(), 4);

    it.db.execute("delete from events where at < '2020-01-02Z'");
    it.run(&["run", "--reset"]).failure(1).says("a reset would lose history: folder lake counts raw rows");
    it.run(&["run", "--reset", "--allow-loss"]).success();
    assert_eq!(replaced(), 9);
    it.assert_exported("lake");
    assert!(!it.project.path("lake/tenant=a/day=2020-01-01").exists());
    assert_eq!(it.project.read("lake/notes.txt") + &it.project.read("lake/tenant=a/part-0.csv"), "minemine");
}

#[test]
fn a_folder_is_replaced_only_as_it_is_partitioned() {
    let it = Fixture::new(&[SOURCE, "outputs.lake.files.folder = 'lake'"]);
    it.run(&["run"]).success();
    it.run(&["run", "--reset", "--tenant", "a"]).failure(1).says("has files with the rows of several tenants");
    it.run(&["run", "--reset", "--from", "2020-01-02"]).failure(1).says("has files with rows of any time");
    it.define("", &[SOURCE, LAKE]);
    it.run(&["run"]).failure(2).says("folder lake has parquet files in folders by []").says("--reset");
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.files("lake").len(), 1 + 9);
    it.run(&["verify"]).success();
}

#[test]
fn a_folder_has_one_writer_and_a_rename_doubles_nothing() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SOURCE, LAKE]);
    it.run(&["run"]).success();
    let renamed = LAKE.replace("outputs.lake", "outputs.renamed");
    it.define("", &[SOURCE, LAKE, &renamed.replace("'lake'", "'x/../lake'")]);
    it.run(&["run", "--reset"]).failure(1).says("belongs to output `out/events/lake`");

    it.define("", &[SOURCE, LAKE]);
    it.db.execute("select add(3)");
    it.kill("sink.after_commit", &["run"]);
    it.define("", &[SOURCE, &renamed]);
    it.run(&["run"]).failure(1).says("folder lake already has files, but output `renamed` has no checkpoint");
    it.run(&["run", "--adopt"]).success();
    it.db.execute("select add(3)");
    it.run(&["run"]).success();
    it.assert_exported("lake");
    it.run(&["run", "--reset", "--tenant", "a"]).success();

    // As after the loss of the metrics database.
    it.db.execute("drop schema millrace cascade");
    it.run(&["run"]).failure(1).says("already has files");
    it.run(&["run", "--adopt"]).success();
    it.run(&["run", "--reset", "--tenant", "a"]).failure(1).says("adopted file(s), which may hold any tenant");
    it.run(&["run", "--reset"]).success();
    it.assert_exported("lake");

    fs::remove_dir_all(it.project.path("lake")).unwrap();
    it.db.execute("select add(3)");
    it.run(&["run"]).failure(1).says("has none of the files that were written to it");
    it.run(&["run", "--reset"]).success();
    it.assert_exported("lake");

    let files = it.files("lake");
    it.project.write("millrace.toml", "version = 1\nname = 'out'");
    it.run(&["apply", "--prune"]).success();
    assert_eq!((it.files("lake"), &*it.db.value("select count(*) from millrace.export_files")), (files, "0"));
}

#[test]
fn runs_that_rebuild_replace_all_files_or_those_of_the_buckets_that_changed() {
    if !has_duckdb() {
        return;
    }
    let extract = "outputs.lake.files = { folder = 'extract', format = 'csv', last_modified = false }";
    let it = Fixture::new(&["source = { table = 'events', mode = 'full', where = 'id < 3' }", extract]);
    it.run(&["run"]).success();
    it.db.execute("delete from events where id = 1");
    it.run(&["run"]).success();
    let files = it.files("extract");
    assert_eq!(files.len(), 2);
    assert_eq!(it.project.read(format!("extract/{}", files[1])), "id,tenant,at,n\n2,b,2020-01-01 07:00:00+00,1\n");

    it.db.execute("alter table events add version serial");
    let daily = "outputs.daily.files = { folder = 'lake', partition_by = ['month(day) as month', 'day'] }
                 outputs.daily.steps = [{ plugin = 'rollup', with.by = ['day(at) as day'], with.columns.total = 'sum(n)' }]";
    it.define("", &["source = { table = 'events', cursor = 'version', mode = 'updated', time = 'at' }", daily]);
    it.run(&["run"]).success();
    let before = it.files("lake");
    it.db.execute("update events set version = default, n = 1000 where at = '2020-01-03 01:00Z'");
    it.run(&["run"]).success();
    let after = it.files("lake");
    assert!(before[..3] == after[..3] && before[3] != after[3], "{before:?} {after:?}");
    assert_eq!(
        it.duck("select month, day::date, total from 'lake/**/*.parquet' order by day"),
        it.db.rows("select '2020-01-01', (at at time zone 'UTC')::date, sum(n) from events group by 2 order by 2")
    );
}

#[test]
fn retention_removes_expired_buckets_and_no_row_that_is_yet_to_be_exported() {
    let it = Fixture::new(&[SOURCE, LAKE]);
    it.db.execute("update events set at = now() where at >= '2020-01-03Z'");
    it.run(&["run"]).success();
    it.db.execute("select add(3); insert into events (at) values (now())");
    it.define("", &[SOURCE, LAKE, "retention.raw = '10d'"]);
    it.run(&["retention"]).success().says("has yet to read them");
    assert_eq!(it.db.value("select count(*) from events where at < '2021-01-01Z'"), "3");

    it.define("", &[SOURCE, LAKE, "retention.metrics = '10d'"]);
    it.run(&["retention", "--dry-run"]).success().says("folder lake");
    assert_eq!(it.files("lake").len(), 1 + 9);
    it.run(&["retention", "--tenant", "a"]).success();
    assert_eq!(it.files("lake").len(), 1 + 7);
    it.run(&["retention"]).success();
    let left = it.files("lake");
    assert!(left.len() == 1 + 3 && !left.iter().any(|path| path.contains("day=2020")), "{left:?}");
}

#[test]
fn a_reset_leaves_the_files_of_an_output_whose_folder_lies_within_its_own() {
    let inner = "[pipelines.inner]\noutputs.lake.files.folder = 'lake/kind=inner'";
    let it = Fixture::new(&[SOURCE, "outputs.lake.files.folder = 'lake'", inner, SOURCE]);
    it.run(&["run", "inner"]).success();
    let before = it.files("lake/kind=inner");
    it.run(&["run", "events"]).success();
    it.run(&["run", "events", "--reset"]).success();
    assert_eq!((before.len(), &before), (2, &it.files("lake/kind=inner")));
}

#[test]
fn a_plugin_version_is_previewed_for_a_folder_and_writes_no_file() {
    let it = crate::reset::fixture::Fixture::loaded(
        "[pipelines.events]
         source = { table = 'events', cursor = 'id' }
         outputs.lake.files.folder = 'lake'
         outputs.lake.steps = [{ plugin = 'rollup', with.by = ['tenant'], with.columns.n = 'count' }]",
    );
    it.db.execute("delete from events where id = 30");
    let files =
        || fs::read_dir(it.project.path("lake")).unwrap().map(|entry| entry.unwrap().path()).collect::<BTreeSet<_>>();
    let (before, engine) = (files(), it.engine());
    let version = block_on(engine.definitions().upload("rollup", STANDARD_PLUGINS[1].1.into(), "test")).unwrap();
    let candidates = Candidates::from([(
        "rollup".to_owned(),
        block_on(engine.definitions().plugin_version("rollup", version)).unwrap(),
    )]);
    let pipelines = vec!["events".to_owned()];
    let request = RebuildRequest { purpose: Purpose::Diff, pipelines, candidates, ..Default::default() };
    let found = block_on(engine.rebuild(&request, &Call::default())).result.unwrap();
    assert_eq!((&*found[0].table, found[0].added, found[0].removed, found[0].changed), ("folder lake", 0, 0, 0));
    assert_eq!((files(), it.tables_aside()), (before, 0));
}

#[test]
fn after_a_purge_the_advised_range_begins_with_a_whole_file() {
    let it = Fixture::new(&[SOURCE, LAKE]);
    it.run(&["run"]).success();
    it.db.execute("delete from events where at < '2020-01-01 20:00Z'");
    it.run(&["run", "--reset"]).failure(1).says("reset `--from 2020-01-02T00:00:00+00:00`");
    it.run(&["run", "--reset", "--from", "2020-01-02T00:00:00+00:00"]).success();
}

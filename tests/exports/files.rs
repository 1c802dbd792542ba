//! What the files hold, and what `check` refuses.

use super::{Fixture, LAKE, SOURCE, has_duckdb};
use crate::support::{Child, S3};

#[test]
fn parquet_stands_beside_a_table_and_each_run_adds_its_own_files() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SOURCE, LAKE, "outputs.all.table = 'copy'"]);
    it.run(&["check"]).success().says("output `lake` shows each commit once in folder lake");
    assert!(!it.project.path("lake").exists());
    // The folder is found from the project file, wherever the command runs.
    let mut elsewhere = it.project.command(&["run", "-f", "../millrace.toml"]);
    it.project.write("other/file", "");
    elsewhere.current_dir(it.project.path("other"));
    Child::spawn(elsewhere).wait().success();
    let first = it.files("lake");
    assert_eq!(first.len(), 1 + 3 * 3, "{first:?}");
    assert!(first[1].starts_with("tenant=__HIVE_DEFAULT_PARTITION__/day=2020-01-01/millrace-"), "{first:?}");

    it.run(&["run"]).success();
    assert_eq!(it.files("lake"), first);
    it.db.execute("select add(2)");
    let output = &it.run(&["run", "--json"]).success().json()["runs"][0]["outputs"];
    let lake = output.as_array().unwrap().iter().find(|output| output["output"] == "lake").unwrap();
    assert_eq!((&lake["table"], &lake["rows_written"]), (&"folder lake".into(), &2.into()));
    it.assert_exported("lake");
    assert_eq!(it.db.value("select count(*) from copy"), "62");
    assert_eq!(
        it.duck("select min(id), count(*) from 'lake/**/*.parquet' group by _modified order by _modified"),
        ["1|60", "61|2"]
    );
    it.run(&["status"]).success().says("folder lake");
    it.run(&["verify"]).success().says("folder lake");
}

#[test]
fn any_value_names_a_folder_and_every_type_reads_back_in_every_format() {
    if !has_duckdb() {
        return;
    }
    let output = |format: &str, more: &str| {
        format!("outputs.{format}.files = {{ folder = '{format}', format = '{format}', partition_by = ['k']{more} }}")
    };
    let outputs = [output("parquet", ""), output("csv", ""), output("tsv", ", gzip = true"), output("jsonl", "")];
    let it = Fixture::new(&["source = { table = 'odd', cursor = 'id' }", &outputs.join("\n")]);
    it.db.execute(
        r#"create table odd (id serial primary key, k text, note text, amount numeric, ratio float8, ok bool, day date,
                             at timestamptz, span interval, tag uuid, doc jsonb, data bytea, list int[]);
           insert into odd (k, note)
           select k, k from unnest(array['../up', 'a=b/c', '%41 *?', '', null, 'NULL', '__HIVE_DEFAULT_PARTITION__',
                                         'Zürich ', '=1+1', 'it''s "x", y']) k;
           insert into odd values (default, 'all', '007', 12.50, 0.1, true, 'infinity', '2020-01-01 10:00:00.000001Z',
                                   '1 day', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1]}', '\x00ff', '{1,null}')"#,
    );
    it.run(&["run"]).success();
    let expected = it.db.rows("select id, k, note from odd order by id");
    assert_eq!(it.duck("select id, k, note from 'parquet/**/*.parquet' order by id"), expected);
    assert_eq!(
        it.duck("select amount, ratio, ok, day, \"at\", tag, doc, hex(data), list from 'parquet/*/*.parquet' where k = 'all'"),
        [r#"12.50000000000000000000|0.1|true|infinity|2020-01-01 10:00:00.000001+00|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"a": [1]}|00FF|[1, NULL]"#]
    );
    assert_eq!(it.duck("select count(*), count(k) from read_csv('tsv/*/*.tsv.gz', all_varchar = true)"), ["11|10"]);
    let formula = it.files("csv").into_iter().find(|path| path.starts_with("k=%3D1+1/")).unwrap();
    assert!(it.project.read(format!("csv/{formula}")).contains("\n9,\"'=1+1\","));
    it.run(&["verify"]).success();

    it.db.execute("insert into odd (k) values (repeat('x', 300)), ('fine')");
    it.run(&["run"]).failure(1).says("column `k`: the value would name a folder with more than the limit of 255 bytes");
    it.define("", &["on_error = 'set_aside'", "source = { table = 'odd', cursor = 'id' }", &outputs[0]]);
    it.run(&["run"]).success();
    assert_eq!(it.duck("select k from 'parquet/**/*.parquet' where id > 11"), ["fine"]);
    it.run(&["set-aside", "events"]).success().says("255 bytes");
}

#[test]
fn many_partitions_spill_and_a_large_one_is_split() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[]);
    it.db.execute("truncate events; insert into events (n) select least(i % 400, 150) from generate_series(1, 8000) i");
    let lake = "outputs.lake.files = { folder = 'lake', partition_by = ['n'], file_size = '4KiB' }";
    it.define("sort_memory = '64KiB'\nbatch_rows = 500\nload_rows = 500", &[SOURCE, lake]);
    it.run(&["run"]).success();
    assert_eq!(
        it.duck("select n, count(*), sum(id), count(distinct filename) > 1 from read_parquet('lake/**/*.parquet', filename = true) group by 1 order by 1"),
        it.db.rows("select n, count(*), sum(id), (n = 150)::text from events group by 1 order by 1")
    );
}

#[test]
fn partial_results_combine_by_the_query_that_check_describes() {
    if !has_duckdb() {
        return;
    }
    let rollup = |columns: &str| {
        format!(
            "outputs.lake.files = {{ folder = 'lake', partition_by = ['day'] }}
             outputs.lake.steps = [{{ plugin = 'rollup', with.by = ['day(at) as day'], with.columns = {{ {columns} }} }}]"
        )
    };
    let it = Fixture::new(&[SOURCE, &rollup("users = 'distinct(n)'")]);
    it.run(&["check"]).failure(2).says("only the plugin could combine those");
    it.define("commit_rows = 25", &[SOURCE, &rollup("events = 'count', top = 'max(n)'")]);
    it.run(&["check"]).success().says("readers must group by (day) with sum(events), max(top)");
    it.run(&["run"]).success();
    assert!(it.files("lake").len() > 1 + 3);
    assert_eq!(
        it.duck("select day::date, sum(events), max(top) from 'lake/**/*.parquet' group by 1 order by 1"),
        it.db.rows("select (at at time zone 'UTC')::date, count(*), max(n) from events group by 1 order by 1")
    );
    it.run(&["verify"]).success();
}

#[test]
fn updated_rows_come_again_and_those_that_leave_are_marked() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[
        "source = { table = 'events', cursor = 'version', mode = 'updated', where = 'n < 100' }",
        "outputs.lake = { files.folder = 'lake', key = ['id'] }",
    ]);
    it.db.execute("alter table events add version serial");
    it.run(&["check"])
        .success()
        .says("keep only the last row by `_modified` for each (id), unless that has `_deleted`");
    it.run(&["run"]).success();
    for change in ["n = n + 50 where id % 2 = 0", "n = 7 where id = 60"] {
        it.db.execute(&format!("update events set version = default, {change}"));
        it.run(&["run"]).success();
    }
    let latest = "from 'lake/*.parquet' qualify row_number() over (partition by id order by _modified desc) = 1";
    let current = it.db.rows("select id, n from events where n < 100 order by id");
    assert_eq!(current.len(), 56);
    assert_eq!(it.duck(&format!("select id, n from ({latest}) where not _deleted order by id")), current);
    it.run(&["verify"]).success();
}

#[test]
fn mistakes_are_named() {
    let it = Fixture::new(&[]);
    let cases = [
        ("files.folder = 'x', table = 't'", "only one of `table`, `files` and `kafka`"),
        ("files = { folder = 'x', gzip = true }", "Parquet is compressed already"),
        ("files.folder = 'x', retain_by = 'at'", "`retain_by` needs rows that can be changed"),
        ("files.folder = 'ftp://x/y'", "`ftp` is not a kind of storage"),
        ("files = { folder = 'x', partition_by = ['tenat'] }", "the closest name is `tenant`"),
        ("files = { folder = 'x', partition_by = ['days(at)'] }", "`days` is not a time bucket"),
        ("files = { folder = 'x', partition_by = ['day(n)'] }", "`n` is integer, not a timestamp or date"),
        ("files = { folder = 'x', partition_by = ['day(at) as N'] }", "two columns named `N`"),
        ("files = { folder = 'x', partition_by = ['day(at) as a/b'] }", "`a/b` cannot be part of a folder's name"),
        ("files = { folder = 'x', last_modified = false }, key = ['id']", "readers need to tell the latest"),
        (
            "files = { folder = 'x', partition_by = ['n'] }, columns = ['tenant', 'n'], key = ['tenant'], merge.n = 'sum'",
            "`n` merges by `sum`, so no commit knows its value",
        ),
        ("kafka = { brokers = 'x', topic = 'a b' }", "`a b` is not a topic's name"),
        ("kafka = { brokers = 'x', topic = 't' }", "these are not the addresses of brokers"),
        ("kafka = { brokers = 'x', topic = 't', message_key = ['n'] }, key = ['id']", "must stay in order"),
    ];
    for (output, message) in cases {
        it.define("", &[SOURCE, &format!("outputs.o = {{ {output} }}")]);
        it.run(&["check"]).failure(2).says(message);
    }
}

#[test]
fn a_bucket_gets_each_row_once_through_kills_and_its_secret_is_not_stored() {
    let Some(s3) = has_duckdb().then(S3::start).flatten() else { return };
    let lake = LAKE.replace("'lake'", &format!("'{}'", s3.url("some/lake")));
    let it = Fixture::new(&[SOURCE, &lake]);
    let assert_exported = || {
        std::fs::remove_dir_all(it.project.path("some")).ok();
        s3.keys("some/").iter().for_each(|key| _ = it.project.write(key, s3.get(key)));
        it.assert_exported("some/lake");
    };
    it.db.execute("update events set tenant = 'b/ %2F+é' where tenant = 'b'");
    for fault in ["export.staged@3", "export.published@2", "export.delivered"] {
        it.kill(fault, &["run"]);
    }
    it.run(&["run"]).success().never_says(S3::SECRET);
    assert_exported();
    it.db.execute("update events set n = -n");
    it.run(&["verify"]).failure(1).says("folder s3://bucket/some/lake");
    it.kill("export.removed@4", &["run", "--reset"]);
    it.run(&["run"]).success();
    assert_exported();
    assert!(!it.db.value("select schema_to_xml('millrace', true, false, '')").contains(S3::SECRET));

    it.define("", &[SOURCE, &lake.replace(S3::SECRET, "wrong-secret")]);
    it.db.execute("select add(1)");
    it.run(&["run"]).failure(1).says("folder s3://bucket/some/lake: ").never_says("wrong-secret");
}

//! The same filter and the same aggregator give the same table in every language: the one that SQL gives.

use super::starter;
use crate::support::{Child, Db, Project};

const PROJECT: &str = r#"
version = 1
name = "languages"

[plugins]
ignore = "filter.wasm"
paths = "aggregator.wasm"

[pipelines.requests]
source = { table = "requests", cursor = "id" }
steps = [{ plugin = "ignore", with = { prefixes = ["/health", "/é"] } }]
outputs.paths = { table = "metrics.paths", steps = [{ plugin = "paths" }] }
"#;

const IN_SQL: &str = "
    SELECT path, count(*), max(ms), (array_agg(id ORDER BY ms DESC, id) FILTER (WHERE ms IS NOT NULL))[1]
    FROM requests WHERE path IS NULL OR path !~ '^/(health|é)' GROUP BY path ORDER BY path";

pub fn gives_what_sql_gives(language: &str) {
    let Some(filter) = starter(language, "filter") else { return };
    let db = Db::new();
    db.execute("CREATE TABLE requests (id bigserial PRIMARY KEY, path text, ms integer)");
    let project = Project::new(&db, PROJECT);
    project.write("filter.wasm", filter).write("aggregator.wasm", starter(language, "aggregator").unwrap());

    // The second run's rows are slower on some paths, as slow on others and faster on the rest, so that the plugin's
    // `merge` has to choose between them and the stored ones.
    for (rows, shift) in [(20_000, "0"), (3_000, "n % 40 % 3 - 1")] {
        db.execute(&format!(
            "INSERT INTO requests (path, ms)
             SELECT CASE n % 40 WHEN 0 THEN NULL WHEN 1 THEN '' WHEN 2 THEN '/health/db' WHEN 3 THEN '/été'
                                ELSE '/日本/' || n % 40 END,
                    CASE WHEN n % 40 <> 4 AND n % 11 > 0 THEN n % 7 * 100 + {shift} END
             FROM generate_series(1, {rows}) n"
        ));
        project.millrace(&["run"]).success();
        let stored = db.rows("SELECT path, requests, slowest_ms, slowest_id FROM metrics.paths ORDER BY path");
        assert_eq!(stored.len(), 38);
        assert_eq!(stored, db.rows(IN_SQL));
    }
}

#[test]
fn a_sample_of_real_rows_becomes_a_case() {
    let Some(filter) = starter("c", "filter") else { return };
    let db = Db::new();
    db.execute("CREATE TABLE requests (id bigserial PRIMARY KEY, path text, ms integer)");
    db.execute("INSERT INTO requests (path) VALUES ('/health/db'), ('/shop'), (NULL), ('/beyond')");
    let project = Project::new(&db, PROJECT);
    project.millrace(&["plugin", "new", "ignore", "--lang", "c", "--kind", "filter"]).success();
    project.write("ignore/ignore.wasm", &filter).write("filter.wasm", &filter);
    project.write("aggregator.wasm", starter("c", "aggregator").unwrap()).millrace(&["apply"]).success();

    let inside = |command: &str| Child::spawn(project.shell(&format!("cd ignore; millrace plugin {command}"))).wait();
    let sample = "sample requests --rows 3 -f ../millrace.toml";
    inside(sample).success().says("Wrote 3 row(s)");
    inside("test --update").success();
    let case = project.read("ignore/tests/requests.toml");
    let (given, expected) = case.split_once("[expect").unwrap();
    assert!(given.contains("prefixes") && given.contains("/health/db") && !given.contains("/beyond"), "{case}");
    assert!(expected.contains("/shop") && !expected.contains("/health/db"), "{case}");

    inside(sample).failure(1).says("is there already");
    assert_eq!(project.read("ignore/tests/requests.toml"), case);

    inside("sample requests --row 4 --case fourth -f ../millrace.toml").success().says("Wrote 1 row(s)");
    assert!(project.read("ignore/tests/fourth.toml").contains("/beyond"));
}

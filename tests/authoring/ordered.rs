//! Ordered steps: what `plugin test` and `plugin bench` do with them, and their starters against SQL.

use std::{fs, sync::LazyLock};

use super::{build, checkout, plugin_folder, starter};
use crate::support::{Db, Outcome, Project};

static SUMS: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
    let project = plugin_folder();
    project.millrace(&["plugin", "new", "sums", "--lang", "c"]).success();
    project.write("sums/plugin.c", fs::read(checkout("tests/guests/ordered.c")).unwrap());
    build(&project, "sums").map(|_| fs::read(project.path("sums/sums.wasm")).unwrap())
});

const CASE: &str = r#"
input.columns = { tags = "text[]", at = "timestamptz", n = "int64" }
input.rows = [
  { at = 2027-01-01T00:00:00Z, n = 16 },
  { tags = ["a"], at = 2027-01-01T00:01:00Z, n = 8 },
  { tags = ["a"], at = 2027-01-01T00:00:01Z, n = 2 },
  { tags = ["a"], n = 32 },
  { tags = ["a"], at = 2027-01-01T00:00:01Z, n = 4 },
  { tags = ["a"], at = 2027-01-01T00:00:00Z, n = 1 },
]
expect.rows = [
  { at = 2027-01-01T00:00:00Z, sum = 16 },
  { tags = ["a"], at = 2027-01-01T00:01:00Z, sum = 14 },
  { tags = ["a"], at = 2027-01-01T00:00:01Z, sum = 7 },
  { tags = ["a"], at = 2027-01-01T00:00:01Z, sum = 3 },
  { tags = ["a"], at = 2027-01-01T00:00:00Z, sum = 1 },
]
"#;

fn plugin(command: &[&str], wasm: &[u8], case: &str) -> Outcome {
    let project = Project::empty();
    project.write("it.wasm", wasm).write("case.toml", case);
    project.millrace(&[&["plugin"][..], command, &["--wasm", "it.wasm", "case.toml"]].concat())
}

fn test(settings: &str, case: &str) -> Option<Outcome> {
    Some(plugin(&["test"], SUMS.as_ref()?, &format!("settings = {{ {settings} }}\n{case}")))
}

#[test]
fn true_claims_pass_whatever_the_order_of_the_rows() {
    for settings in ["", "preceding = 2", "preceding = 9", "gap = 59000000"] {
        let Some(outcome) = test(settings, CASE) else { return };
        outcome.success();
    }
}

#[test]
fn false_claims_fail() {
    for (settings, fault) in [
        ("preceding = 1", "with groups cut where the plan allows"),
        ("gap = 58999999", "with groups cut where the plan allows"),
        ("shift = 1", "no input row has its `tags` and `at`"),
        ("one_row = true", "has the key of an earlier row"),
    ] {
        let Some(outcome) = test(settings, CASE) else { return };
        outcome.failure(1).says(fault);
    }
    let Some(outcome) = test("remembers = true", &CASE.replace("sum = 16", "sum = 17")) else { return };
    outcome.failure(1).says("each given to a new instance");
}

#[test]
fn an_error_names_the_row_as_the_case_has_it() {
    let (input, _) = CASE.split_once("expect.rows").unwrap();
    let case = input.replace("n = 8", "n = -8") + "expect = { error = 'n is negative', row = 2 }";
    let Some(outcome) = test("", &case) else { return };
    outcome.success();
}

#[test]
fn an_ordered_step_can_be_measured() {
    let Some(wasm) = SUMS.as_ref() else { return };
    let report = plugin(&["bench", "--time", "10ms", "--json"], wasm, CASE).success().json();
    assert!(report["rows_in"].as_u64().unwrap() > 0);
    assert_eq!(report["rows_out"], report["rows_in"]);
}

/// One path has most of the rows, so that its group spans batches.
pub(super) fn the_starter_gives_what_sql_gives(language: &str) {
    let Some(wasm) = starter(language, "ordered") else { return };
    let db = Db::new();
    db.execute(
        "SELECT setseed(0.5);
         CREATE TABLE requests AS
         SELECT id, CASE WHEN id % 4 > 0 THEN '/é' ELSE nullif('/' || id % 100, '/0') END AS path,
                timestamptz '2027-01-01' + floor(random() * 12000) * interval '1 minute' AS at,
                (ARRAY[200, 500, 500, 503, NULL])[1 + floor(random() * 5)] AS status
         FROM generate_series(1, 14000) id",
    );
    let outages = "
        WITH marked AS (
            SELECT *, (lag(status) OVER w < 500 OR at - lag(at) OVER w >= '5 minutes')::int AS begins
            FROM requests WHERE status IS NOT NULL WINDOW w AS (PARTITION BY path ORDER BY at, id)
        ), numbered AS (
            SELECT *, sum(coalesce(begins, 1)) OVER (PARTITION BY path ORDER BY at, id) AS outage FROM marked
        )
        SELECT path, min(at) AS started_at, count(*) AS failures FROM numbered WHERE status >= 500 GROUP BY path, outage";
    let lines = |query: &str| db.rows(&format!("SELECT row_to_json(r) FROM ({query}) r")).join("\n");

    let project = Project::empty();
    project.write("it.wasm", wasm);
    project.write("in.jsonl", lines("SELECT path, at, status FROM requests ORDER BY id"));
    project.write("out.jsonl", lines(outages));
    project.write(
        "case.toml",
        "settings.min_failures = 1
         input = { file = 'in.jsonl', columns = { path = 'text', at = 'timestamptz', status = 'int32' } }
         expect.file = 'out.jsonl'",
    );
    project.millrace(&["plugin", "test", "--wasm", "it.wasm", "case.toml"]).success().says("1 passed");
}

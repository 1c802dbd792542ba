//! `plugin test` and `plugin bench`, on the map that labels requests as fast or slow.

use super::starter;
use crate::support::{Outcome, Project};

const INPUT: &str = "[input]\ncolumns = { id = \"int64\", ms = \"int32\" }\n";
const ROWS: &str = "rows = [{ id = 1, ms = 5 }, { id = 2, ms = 900 }]\n";
const RIGHT: &str = "[expect]\nrows = [{ id = 1, ms = 5, speed = \"fast\" }, { id = 2, ms = 900, speed = \"slow\" }]\n";

fn project() -> Option<Project> {
    let project = Project::empty();
    project.write("speed.wasm", starter("rust", "map")?);
    Some(project)
}

fn run(project: &Project, command: &str, more: &[&str]) -> Outcome {
    project.millrace(&[&["plugin", command, "--wasm", "speed.wasm", "cases"], more].concat())
}

#[test]
fn reports_say_how_each_case_went() {
    let Some(project) = project() else { return };
    project.write("cases/right.toml", [INPUT, ROWS, RIGHT].concat());
    project.write("cases/wrong <&>.toml", [INPUT, ROWS, &RIGHT.replace("slow", "fast")].concat());
    run(&project, "test", &[])
        .failure(1)
        .says("row 2, in speed:\n    - { id = 2, ms = 900, speed = \"fast\" }\n    + { id = 2, ms = 900, speed = \"slow\" }")
        .says("1 passed, 1 failed");

    project.write("cases/more/broken.toml", "[input");
    let report = run(&project, "test", &["--json", "--junit", "out/junit.xml"]).failure(2).json();
    let statuses: Vec<_> = report["cases"].as_array().unwrap().iter().map(|case| &case["status"]).collect();
    assert_eq!(statuses, ["invalid", "passed", "failed"]);
    assert_eq!(report["cases"][2]["differences"][0]["columns"][0], "speed");
    let junit = project.read("out/junit.xml");
    for part in ["tests=\"3\"", "failures=\"1\"", "errors=\"1\"", "wrong &lt;&amp;&gt;.toml", "row 2, in speed"] {
        assert!(junit.contains(part), "no {part} in {junit}");
    }
}

#[test]
fn update_writes_what_is_missing_or_wrong_and_nothing_else() {
    let Some(project) = project() else { return };
    let right = [INPUT, ROWS, RIGHT].concat();
    project.write("cases/new.toml", [INPUT, ROWS].concat()).write("cases/right.toml", &right);
    project.write("cases/wrong.toml", right.replace("slow", "fast"));
    run(&project, "test", &[]).failure(1).says("the case expects nothing");
    run(&project, "test", &["--update"]).success().says("1 passed, 2 updated");
    assert_eq!([project.read("cases/right.toml"), project.read("cases/wrong.toml")], [right.clone(), right]);
    run(&project, "test", &[]).success().says("3 passed");
}

#[test]
fn rows_come_from_and_go_to_files_of_each_format() {
    let Some(project) = project() else { return };
    project.write("cases/in.csv", "ID;ms\r\n1;5\r\n2;n/a\r\n");
    for format in ["csv", "jsonl", "parquet"] {
        let first = format!("{INPUT}file = 'in.csv'\nnulls = ['n/a']\n[expect]\nfile = 'out.{format}'\n");
        project.write(format!("cases/{format}_1.toml"), first);
        let rows = "[expect]\nrows = [{ id = 1, ms = 5, speed = 'fast' }, { id = 2 }]";
        project.write(format!("cases/{format}_2.toml"), format!("{INPUT}file = 'out.{format}'\n{rows}"));
    }
    run(&project, "test", &["--update"]).success().says("3 passed, 3 updated");
    project.write("cases/out.csv", "id,ms,sped\n1,5,fast\n2,,\n");
    run(&project, "test", &[]).failure(1).says("no column `sped`").says("the closest name is `speed`");
}

#[test]
fn update_never_overwrites_the_input() {
    let Some(project) = project() else { return };
    project.write("cases/a.csv", "id,ms\n1,5\n");
    project.write("cases/a.toml", [INPUT, "file = 'a.csv'\n[expect]\nfile = './a.csv'"].concat());
    run(&project, "test", &["--update"]).failure(2).says("is not rewritten");
    assert_eq!(project.read("cases/a.csv"), "id,ms\n1,5\n");
}

#[test]
fn a_large_case_is_checked_to_its_last_row() {
    let Some(project) = project() else { return };
    let rows: String = (1..=10_000).map(|id| format!("{{ id = {id}, ms = {} }},\n", 9_999 - id)).collect();
    project.write("cases/large.toml", format!("{INPUT}rows = [{rows}]\n[expect]\nerror = 'negative'\nrow = 10_000"));
    run(&project, "test", &[]).success();
}

#[test]
fn bench_counts_the_rows_of_the_largest_case() {
    let Some(project) = project() else { return };
    project.write("cases/error.toml", [INPUT, "rows = [{}, {}, { ms = -1 }]\n[expect]\nerror = 'negative'"].concat());
    run(&project, "bench", &[]).failure(2).says("needs a case");
    project.write("cases/one.toml", [INPUT, "rows = [{}]"].concat()).write("cases/two.toml", [INPUT, ROWS].concat());
    let report = run(&project, "bench", &["--time", "0s", "--json"]).success().json();
    assert_eq!(report["case"], "cases/two.toml");
    assert_eq!([&report["rows_in"], &report["rows_out"]], [8192, 8192]);
    assert!(report["peak_memory_bytes"].as_u64().unwrap() >= 1 << 16);
    run(&project, "bench", &["--time", "10ms", "--dictionary"]).success().says("rows per second").says("peak memory");
}

//! What a right file means.

use millrace_model::{
    Place, Span,
    definition::{Step, Window},
};
use serde_json::json;

use super::*;
use crate::{Severity, pipeline_from_json};

fn plugins(steps: &[Step]) -> Vec<&str> {
    steps.iter().map(|step| step.plugin.as_str()).collect()
}

#[test]
fn keeps_the_order_of_keys_and_writes_dates_as_text() {
    let text = example().replace("with.by", "with.since = 2027-01-02T03:04:05Z\nwith.mask = 0xff\nwith.by");
    let project = loaded(&text, &[]).project;
    let with = serde_json::to_string(&project.pipelines["requests"].outputs["hourly"].steps[0].with).unwrap();
    let expected = r#"{"since":"2027-01-02T03:04:05Z","mask":255,"by":["plan","hour(at) as hour"],"columns":{"n":"count","bytes":"sum(bytes)"}}"#;
    assert_eq!(with, expected);
}

#[test]
fn reads_a_file_from_windows_the_same() {
    let text = example().replace("time = \"at\"", "where = '''\nbytes > 0\nAND true'''");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert!(loaded(&windows, &[]).project == loaded(&text, &[]).project);
}

#[test]
fn variables_take_the_type_that_is_wanted() {
    let text = r#"version = "${V}"
        name = "${N}"
        database = "${UNSET:-}"
        tuning = { batch_rows = "${N}", retries = "${UNSET:-}" }
        [pipelines.p]
        enabled = "${OFF}"
        after = ["${UNSET:-}"]
        source = { table = "t", cursor = "id", database = "${URL}", window = "${N}", delay = "${N}s" }
        steps = [{ plugin = "x", with = { n = "${N}", gone = "${UNSET:-}", empty = "", re = ['a$', '$${N}'] } }]
        outputs.o.table = "o""#;
    let project = loaded(text, &[("V", "1"), ("N", "42"), ("OFF", "False"), ("URL", "postgres://u:secret@h")]).project;
    assert_eq!((project.name.as_str(), project.database), ("42", None));
    assert_eq!((project.tuning.batch_rows, project.tuning.retries), (42, 8));
    let pipeline = &project.pipelines["p"];
    assert!(!pipeline.enabled && pipeline.after.is_empty());
    assert_eq!((pipeline.source.window, pipeline.source.delay), (Some(Window::Ids(42)), Span::seconds(42)));
    assert_eq!(pipeline.source.database.as_ref().unwrap().0, "${URL}");
    assert_eq!(json!(pipeline.steps[0].with), json!({ "n": "42", "empty": "", "re": ["a$", "${N}"] }));
}

const EXTENDING: &str = r#"extends = "base"
plugins.own = "own.wasm"
tuning = { batch_rows = "${UNSET:-}", retries = 5 }
[[steps.ignore]]
use = "mine"
[[steps.mine]]
plugin = "own"
[pipelines.first]
source = { table = "t", mode = "full" }
outputs.o.table = "o"
[pipelines.a]
outputs.o.key = ["z"]
"#;

#[test]
fn extends_a_preset() {
    let Loaded { project, dir, .. } = loaded(EXTENDING, &[("RETRIES", "not looked at")]);
    assert_eq!((project.name.as_str(), project.tuning.batch_rows, project.tuning.retries), ("base", 10, 5));
    assert_eq!(project.plugins["own"], dir.join("own.wasm"));
    assert_eq!(project.pipelines.keys().collect::<Vec<_>>(), ["a", "b", "first"]);
    let (a, b) = (&project.pipelines["a"], &project.pipelines["b"]);
    assert_eq!((a.outputs["o"].table.as_deref(), &a.outputs["o"].key[..]), (Some("o"), &["z".to_owned()][..]));
    assert_eq!(plugins(&a.steps), ["ignore-rules", "own", "last"]);
    assert_eq!(plugins(&b.outputs["o"].steps), ["ignore-rules", "own"]);
    assert_eq!(a.steps[2].with["steps"], json!([{ "use": "mine" }]));
}

#[test]
fn a_preset_alone_equals_a_file_that_only_extends_it() {
    let preset =
        |name: &str| load(Input::Preset(name.into()), &[Preset { name: "base", toml: PRESET }], &Variables::default());
    assert!(preset("base").unwrap().project == loaded("extends = 'base'", &[]).project);
    let report = preset("bsae").unwrap_err().to_string();
    assert_eq!(report, "error: preset bsae: there is no preset `bsae`\n  help: the closest name is `base`");
}

#[test]
fn locates_places_in_the_file_the_preset_and_the_lists() {
    let locator = loaded(EXTENDING, &[]).locator;
    let problem = |place: &str| Place(place.split('.').map(String::from).collect()).problem("odd");
    let at = |place| printed(locator.report(vec![problem(place)]));
    assert_eq!(at("pipelines.a.outputs.o.key.0"), "error: p.toml:12: odd");
    assert_eq!(at("pipelines.a.outputs.o.table"), "error: preset base:9: odd");
    assert_eq!(at("pipelines.a.steps.0.plugin"), "error: preset base:5: odd");
    assert_eq!(at("pipelines.a.steps.1.with.absent"), "error: p.toml:6: odd");
    assert_eq!(at("pipelines.a.steps.2"), "error: preset base:8: odd");
    assert_eq!(at("pipelines.by_api.source"), "error: p.toml: pipelines.by_api.source: odd");

    let shared = ["pipelines.a.steps.0", "pipelines.b.outputs.o.steps.0"].map(|place| problem(place).help("even it"));
    let report = locator.report(shared.into()).with_severity(Severity::Warning);
    assert_eq!(report.to_string(), "warning: preset base:4: odd\n  help: even it");
}

#[test]
fn a_pipeline_reads_back_from_its_json_without_being_expanded_again() {
    let text = example().replace("with.by", "with.pattern = '$${HOME}'\nwith.by");
    let mut pipeline = loaded(&text, &[]).project.pipelines["requests"].clone();
    pipeline.steps[0].with.insert("nothing".into(), json!(null));
    assert_eq!(pipeline_from_json("requests", &json!(pipeline)), Ok(pipeline));
}

#[test]
fn json_gets_the_same_checks() {
    let wrong = json!({ "timeout": 5, "source": { "tabel": "t" }, "outputs": { "o": { "from": "o" } } });
    let problems = pipeline_from_json("p", &wrong).unwrap_err();
    let places: Vec<String> = problems.iter().map(|problem| problem.place.0[2..].join(".")).collect();
    assert_eq!(places, ["timeout", "source.tabel", "source.cursor", "outputs.o.from"]);
    for not_a_table in [json!(null), json!([]), json!("x")] {
        assert_eq!(pipeline_from_json("p", &not_a_table).unwrap_err().len(), 1);
    }
}

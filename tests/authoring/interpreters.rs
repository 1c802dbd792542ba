//! The Python and JavaScript SDKs within their real engines. Their unit tests run on other versions, without bindings.

use std::fs;

use super::{build, checkout, plugin_folder};

#[test]
fn python_keeps_every_value_and_reports_its_failures() {
    probe("python", "plugin.py");
}

#[test]
fn js_keeps_every_value_and_reports_its_failures() {
    probe("js", "plugin.js");
}

fn probe(language: &str, source: &str) {
    let (project, folder) = (plugin_folder(), checkout("tests/interpreters"));
    for file in ["plugin.toml", source] {
        project.write(format!("probe/{file}"), fs::read(folder.join(language).join(file)).unwrap());
    }
    if build(&project, "probe").is_none() {
        return;
    }
    let cases = folder.join("cases");
    let outcome =
        project.millrace(&["plugin", "test", "--wasm", "probe/probe.wasm", cases.to_str().unwrap()]).success();
    for expected in [&format!("{} passed", fs::read_dir(&cases).unwrap().count()), "opened echo é", "to stderr"] {
        assert!(outcome.stdout.contains(expected), "no `{expected}` in {}", outcome.stdout);
    }
}

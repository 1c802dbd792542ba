//! Writing plugins: `plugin new`, `build`, `test` and `bench`, the examples and the tutorials.

mod c_and_go;
mod cases;
mod commands;
mod flaws;
mod guides;
mod interpreters;
mod languages;
mod ordered;
mod pipeline;
mod tutorial;

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use crate::support::{Outcome, Project};

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// An empty folder outside the checkout, in which the toolchains can be found.
fn plugin_folder() -> Project {
    let project = Project::empty();
    // Shared, so that the SDK's dependencies are compiled once.
    project.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins"));
    for tool in ["CARGO", "COMPONENTIZE_PY", "PIP", "COMPONENTIZE_QJS", "ESBUILD", "CC", "GO"] {
        let variable = format!("MILLRACE_{tool}");
        if let Some(program) = env::var_os(&variable) {
            project.env(&variable, program);
        }
    }
    project
}

/// Builds the plugin in `dir`. `None` means that its toolchain is missing, which fails the test in CI.
#[track_caller]
fn build(project: &Project, dir: &str) -> Option<Outcome> {
    let outcome = project.millrace(&["plugin", "build", dir]);
    let missing = outcome.stderr.lines().find(|line| line.starts_with("error:") && line.ends_with("is not installed"));
    crate::support::need(missing.map_or(Ok(()), Err))?;
    Some(outcome.success())
}

/// A starter plugin that has passed its cases, built once for all tests.
fn starter(language: &str, kind: &str) -> Option<Vec<u8>> {
    type Slot = Arc<OnceLock<Option<Vec<u8>>>>;
    static BUILT: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
    let name = format!("{language}-{kind}");
    let slot = BUILT.lock().unwrap().entry(name.clone()).or_default().clone();
    let make = || {
        let project = plugin_folder();
        project.millrace(&["plugin", "new", &name, "--lang", language, "--kind", kind]).success();
        build(&project, &name)?;
        let report = project.millrace(&["plugin", "test", &name, "--json"]).success().never_says("warning").json();
        let cases = fs::read_dir(checkout("plugins/templates/cases").join(kind)).unwrap().count();
        assert_eq!(report["passed"], cases, "{report}");
        Some(fs::read(project.path(format!("{name}/{name}.wasm"))).unwrap())
    };
    slot.get_or_init(make).clone()
}

/// A plugin of `examples/plugins` that has passed its cases.
pub fn example(name: &str) -> Option<Vec<u8>> {
    let project = plugin_folder();
    copy_source(&checkout("examples/plugins").join(name), &project, Path::new(name));
    build(&project, name)?;
    project.millrace(&["plugin", "test", name]).success();
    Some(fs::read(project.path(format!("{name}/{name}.wasm"))).unwrap())
}

/// Leaves out what an earlier build in the checkout made.
fn copy_source(from: &Path, project: &Project, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name());
        if path.is_file() {
            project.write(to.join(name), fs::read(path).unwrap());
        } else if !["sdk", "build", "target", "node_modules"].iter().any(|made| name == *made) {
            copy_source(&path, project, &to.join(name));
        }
    }
}

//! Project files as users write them, through `load`.

mod mistakes;
mod reading;

use std::fs;

use millrace_model::Variables;

use crate::{Input, Loaded, Preset, Report, load};

const PRESET: &str = r#"version = 1
name = "base"
tuning = { batch_rows = 10, retries = "${RETRIES:-3}" }
[[steps.ignore]]
plugin = "ignore-rules"
[pipelines.a]
source = { table = "t", cursor = "id" }
steps = [{ use = "ignore" }, { plugin = "last", with = { steps = [{ use = "mine" }] } }]
outputs.o = { table = "o", key = ["x", "y"] }
[pipelines.b]
source = { table = "t", cursor = "id" }
outputs.o = { table = "o", steps = [{ use = "ignore" }] }
"#;

/// Loads `text` as `p.toml`, beside a file `own.wasm`.
fn try_load(text: impl AsRef<[u8]>, variables: &[(&str, &str)]) -> Result<Loaded, Report> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("p.toml");
    fs::write(&path, text).unwrap();
    fs::write(dir.path().join("own.wasm"), "").unwrap();
    let variables: Variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    load(Input::File(path), &[Preset { name: "base", toml: PRESET }], &variables)
}

fn loaded(text: &str, variables: &[(&str, &str)]) -> Loaded {
    try_load(text, variables).unwrap_or_else(|report| panic!("{report}"))
}

/// The report as it is printed, less the temporary folder.
fn printed(mut report: Report) -> String {
    for diagnostic in &mut report.diagnostics {
        diagnostic.file = diagnostic.file.rsplit('/').next().unwrap().to_owned();
    }
    report.to_string()
}

/// The first example in the manual.
fn example() -> String {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/project-file.md")).unwrap();
    page.split("```").nth(1).unwrap().strip_prefix("toml\n").unwrap().to_owned()
}

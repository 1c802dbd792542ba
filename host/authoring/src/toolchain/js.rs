//! JavaScript and TypeScript: esbuild makes one module of the plugin, its packages and the SDK, and componentize-qjs
//! runs its top level in QuickJS and saves the engine's memory.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Tool, output, run};
use crate::{kit, project::Project, usage};

const INSTALL: &str = "npm install --global componentize-qjs@0.5.0 esbuild@0.28";

const ESBUILD: Tool = Tool { names: &["esbuild"], variable: "MILLRACE_ESBUILD", install: INSTALL };

const COMPONENTIZE: Tool =
    Tool { names: &["componentize-qjs"], variable: "MILLRACE_COMPONENTIZE_QJS", install: INSTALL };

/// What the SDK needs to point a stack at the plugin's own files.
#[derive(Serialize, Deserialize)]
struct SourceMap {
    sources: Vec<String>,
    mappings: String,
}

pub(super) fn build(project: &Project) -> Result<Vec<u8>> {
    let mut componentize = COMPONENTIZE.command(project)?;
    let mut esbuild = ESBUILD.command(project)?;
    let scratch = project.scratch()?;

    esbuild.args(["sdk/src/component.ts", "--bundle", "--format=esm", "--target=es2024", "--log-level=warning"]);
    esbuild.args(["--external:wasi:*", "--alias:millrace=./sdk/src/index.ts"]);
    esbuild.arg(format!("--alias:millrace-plugin=./{}", entry(project)?));
    run(esbuild.args(["--sourcemap=external", "--sources-content=false", "--outfile=build/bundle.js"]))?;

    let bundle = scratch.join("bundle.js");
    let map: SourceMap = serde_json::from_slice(&read(&scratch.join("bundle.js.map"))?).context("bad source map")?;
    // It shares the first line, so that the map's line numbers stay true.
    let prefix = format!("globalThis.millraceSourceMap = {};", serde_json::to_string(&map)?);
    kit::write(&bundle, &[prefix.into_bytes(), read(&bundle)?].concat())?;

    kit::write(&scratch.join("wit/world.wit"), &read(&project.sdk().join("world.wit"))?)?;
    kit::write(&scratch.join("wit/deps/plugin.wit"), &read(&project.sdk().join("wit/plugin.wit"))?)?;
    componentize.current_dir(&scratch).env("RUST_BACKTRACE", "0");
    output(componentize.args(["--sync", "--wit=wit", "--world=plugin", "--js=bundle.js", "--output=plugin.wasm"]))?;
    read(&scratch.join("plugin.wasm"))
}

fn entry(project: &Project) -> Result<&'static str> {
    match ["plugin.js", "plugin.ts"].map(|name| project.dir.join(name).is_file().then_some(name)) {
        [Some(name), None] | [None, Some(name)] => Ok(name),
        [None, None] => Err(usage!("{} has no plugin.js or plugin.ts", project.dir.display())),
        [Some(_), Some(_)] => {
            Err(usage!("{} has both plugin.js and plugin.ts\n  help: remove one", project.dir.display()))
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

//! Go: the module in the plugin's folder, as a WASI reactor. Its `go.mod` finds the SDK in `sdk/`.

use std::fs;

use anyhow::{Context, Result};

use super::{Tool, run};
use crate::project::Project;

const GO: Tool = Tool {
    names: &["go"],
    variable: "MILLRACE_GO",
    install: if cfg!(target_os = "macos") { "brew install go" } else { "sudo snap install go --classic" },
};

pub(super) fn build(project: &Project) -> Result<Vec<u8>> {
    let module = project.scratch()?.join("module.wasm");
    let mut go = GO.command(project)?;
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
    // Neither the folder's place nor a commit may change the digest, which would mark metrics stale.
    go.args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-o"]).arg(&module);
    run(&mut go)?;
    fs::read(&module).with_context(|| format!("cannot read {}", module.display()))
}

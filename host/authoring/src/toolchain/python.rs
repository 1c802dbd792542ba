//! Python: componentize-py runs the top level of `plugin.py` in CPython for WASI, and saves the interpreter's memory.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Tool, output, run};
use crate::{kit, project::Project};

const COMPONENTIZE: Tool = Tool {
    names: &["componentize-py"],
    variable: "MILLRACE_COMPONENTIZE_PY",
    install: "pipx install componentize-py==0.25.1",
};

const PIP: Tool = Tool { names: &["pip3", "pip"], variable: "MILLRACE_PIP", install: "python3 -m ensurepip" };

/// The version of the CPython within componentize-py.
const PYTHON: &str = "3.14";

const REQUIREMENTS: &str = "requirements.txt";

pub(super) fn build(project: &Project) -> Result<Vec<u8>> {
    let mut componentize = COMPONENTIZE.command(project)?;
    let scratch = project.scratch()?;
    let component = scratch.join("plugin.wasm");

    // Without an environment of its own, the plugin could import whatever this machine happens to have.
    componentize.env("VIRTUAL_ENV", install_packages(project, &scratch)?).env("RUST_BACKTRACE", "0");
    componentize.args(["--quiet", "--world", "plugin", "--wit-path", "sdk/wit"]);
    componentize.args(["componentize", "millrace_component", "--python-path", ".", "--python-path", "sdk"]);
    output(componentize.arg("--output").arg(&component))?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}

/// Returns an environment that holds just what `requirements.txt` lists, running pip only if that has changed.
fn install_packages(project: &Project, scratch: &Path) -> Result<PathBuf> {
    let environment = scratch.join("packages");
    let packages = environment.join("lib/site-packages");
    let installed = environment.join(REQUIREMENTS);
    let list = project.dir.join(REQUIREMENTS);
    let wanted = if list.exists() { fs::read(list).context("cannot read requirements.txt")? } else { Vec::new() };
    if fs::read(&installed).is_ok_and(|found| found == wanted) {
        return Ok(environment);
    }
    if environment.exists() {
        fs::remove_dir_all(&environment).with_context(|| format!("cannot replace {}", environment.display()))?;
    }
    fs::create_dir_all(&packages).with_context(|| format!("cannot create {}", packages.display()))?;
    if !wanted.is_empty() {
        let mut pip = PIP.command(project)?;
        pip.args(["install", "--quiet", "--no-compile", "--requirement", REQUIREMENTS, "--target"]).arg(&packages);
        pip.args(["--only-binary=:all:", "--platform=any", "--abi=none", "--python-version", PYTHON]);
        run(&mut pip).context("cannot install requirements.txt, whose packages must have pure-Python wheels")?;
    }
    kit::write(&installed, &wanted)?;
    Ok(environment)
}

//! Rust: a `cdylib` for `wasm32-unknown-unknown`. The plugin's `.cargo/config.toml` holds the compiler's flags.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Tool, output};
use crate::project::Project;

const TARGET: &str = "wasm32-unknown-unknown";

const CARGO: Tool = Tool {
    names: &["cargo"],
    variable: "MILLRACE_CARGO",
    install: "curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --target wasm32-unknown-unknown",
};

const RUSTC: Tool = Tool { names: &["rustc"], variable: "RUSTC", install: "rustup target add wasm32-unknown-unknown" };

/// One line of cargo's JSON output.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

pub(super) fn build(project: &Project) -> Result<Vec<u8>> {
    let mut cargo = CARGO.command(project)?;
    // A cargo that is not the one on PATH must use the compiler that came with it.
    let beside = Path::new(cargo.get_program()).with_file_name("rustc");
    let mut rustc = if env::var_os(RUSTC.variable).is_none() && beside.is_file() {
        cargo.env(RUSTC.variable, &beside);
        Command::new(beside)
    } else {
        RUSTC.command(project)?
    };
    let library = output(rustc.current_dir(&project.dir).args(["--print", "target-libdir", "--target", TARGET]))?;
    if !Path::new(library.trim()).is_dir() {
        return Err(RUSTC.missing(format!("Rust's target {TARGET}")));
    }

    cargo.args(["build", "--lib", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    let module = output(&mut cargo)?
        .lines()
        .filter_map(|line| serde_json::from_str::<Message>(line).ok())
        .flat_map(|message| message.filenames)
        .rfind(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo built no module\n  help: Cargo.toml needs `crate-type = [\"cdylib\"]` under `[lib]`")?;
    fs::read(&module).with_context(|| format!("cannot read {}", module.display()))
}

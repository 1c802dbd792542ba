//! C: every `.c` file in the plugin's folder, with the SDK's, as one WASI reactor. `compile_flags.txt` holds the
//! plugin's own flags, where editors find them too.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use super::{Tool, run};
use crate::{kit, project::Project};

const INSTALL: &str = if cfg!(target_os = "macos") {
    "brew install zig"
} else {
    "sudo apt install clang lld wasi-libc libclang-rt-dev-wasm32"
};

const CLANG: Tool = Tool {
    names: &["clang", "clang-21", "clang-20", "clang-19", "clang-18", "clang-17", "clang-16", "zig"],
    variable: "MILLRACE_CC",
    install: INSTALL,
};

const ZIG: Tool = Tool { names: &["zig"], ..CLANG };

const TARGET: [&str; 2] = ["--target=wasm32-wasi", "-mexec-model=reactor"];

const FLAGS: [&str; 7] = [
    "-Isdk",
    "-O2",
    "-msimd128",
    // Inlines the SDK's accessors in the plugin.
    "-flto",
    // Zig turns asserts off when it optimises.
    "-UNDEBUG",
    "-D__assert_fail=mri_assert_fail",
    "-Wl,-z,stack-size=1048576",
];

/// With the stack first, an overflow traps instead of overwriting data. Zig does that unasked and refuses the flag,
/// and cannot drop the C library's debug information without the names that a trap's stack needs.
const CLANG_FLAGS: [&str; 2] = ["-Wl,--stack-first", "-Wl,--strip-debug"];

const FLAGS_FILE: &str = "compile_flags.txt";

pub(super) fn build(project: &Project) -> Result<Vec<u8>> {
    let module = project.scratch()?.join("module.wasm");
    let mut cc = compiler(working_tool(project)?, project)?;
    cc.args(FLAGS);
    let flags = project.dir.join(FLAGS_FILE);
    if flags.exists() {
        let flags = fs::read_to_string(&flags).with_context(|| format!("cannot read {}", flags.display()))?;
        cc.args(flags.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|flag| !flag.is_empty()));
    }
    let mut sources = Vec::new();
    find_sources(project, Path::new("."), &mut sources).context("cannot list the plugin's files")?;
    sources.sort();
    run(cc.args(sources).arg("-o").arg(&module))?;
    fs::read(&module).with_context(|| format!("cannot read {}", module.display()))
}

fn compiler(tool: &Tool, project: &Project) -> Result<Command> {
    let mut command = tool.command(project)?;
    if Path::new(command.get_program()).file_stem() == Some(OsStr::new("zig")) {
        command.arg("cc");
    } else {
        command.args(CLANG_FLAGS);
    }
    command.args(TARGET);
    Ok(command)
}

/// Many a clang, such as Apple's, cannot link for WASI, and says so in words that name no remedy.
fn working_tool(project: &Project) -> Result<&'static Tool> {
    let probe = project.scratch()?.join("probe.c");
    kit::write(&probe, b"#include <stdlib.h>\n")?;
    let links = |mut cc: Command| {
        cc.arg(&probe).arg("-o").arg(probe.with_extension("wasm")).stderr(Stdio::null());
        cc.status().is_ok_and(|status| status.success())
    };
    if links(compiler(&CLANG, project)?) {
        Ok(&CLANG)
    } else if compiler(&ZIG, project).is_ok_and(links) {
        Ok(&ZIG)
    } else {
        Err(CLANG.missing("clang's linker or C library for WebAssembly"))
    }
}

/// Paths are relative, so that messages and the module do not depend on where the folder is.
fn find_sources(project: &Project, folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let skipped = [project.cases(), project.scratch()?];
    for entry in fs::read_dir(project.dir.join(folder))? {
        let name = entry?.file_name();
        let path = folder.join(&name);
        let hidden = name.as_encoded_bytes().starts_with(b".");
        let absolute = project.dir.join(&path);
        if hidden || skipped.contains(&absolute) {
            continue;
        }
        if absolute.is_dir() {
            find_sources(project, &path, found)?;
        } else if path.extension() == Some(OsStr::new("c")) {
            found.push(path);
        }
    }
    Ok(())
}

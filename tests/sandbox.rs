//! A plugin can only fail its own run, and compiling one is bounded.

mod features;
mod runs;

use std::time::Duration;

use millrace_model::{Size, Span};
use millrace_sandbox::{CompileError, Compiler, Sandbox, SandboxOptions};

const VILLAIN: &[u8] = include_bytes!("guests/villain.wasm");

fn child_process() -> SandboxOptions {
    let compiler = Compiler::Program(env!("CARGO_BIN_EXE_millrace").into());
    SandboxOptions { cache_dir: None, compiler, ..SandboxOptions::default() }
}

/// Some 300 KB that take gigabytes to compile: every local is looked for in every block.
fn compile_bomb() -> Vec<u8> {
    const COUNT: usize = 40_000;
    let (locals, blocks) = ("i32 ".repeat(COUNT), "block end ".repeat(COUNT));
    let reads: String = (0..COUNT).map(|local| format!("local.get {local} drop ")).collect();
    wat::parse_str(format!("(component (core module (func (local {locals}) {blocks} {reads})))")).unwrap()
}

#[test]
fn the_compiler_is_stopped_at_its_memory_limit() {
    let compile_memory = Size::mib(256);
    let sandbox = Sandbox::new(SandboxOptions { compile_memory, ..child_process() });
    assert_eq!(sandbox.compile(&compile_bomb()).unwrap_err(), CompileError::Memory(compile_memory));
    sandbox.compile(VILLAIN).unwrap();
}

#[test]
fn the_compiler_is_stopped_at_its_time_limit() {
    let compile_time = Span(Duration::from_millis(50));
    let sandbox = Sandbox::new(SandboxOptions { compile_time, ..child_process() });
    assert_eq!(sandbox.compile(&compile_bomb()).unwrap_err(), CompileError::Time(compile_time));
}

#[test]
fn the_compiler_says_why_code_is_invalid() {
    let wasm = wat::parse_str("(component (core module (func (result i32))))").unwrap();
    let error = Sandbox::new(child_process()).compile(&wasm).unwrap_err();
    assert!(matches!(&error, CompileError::Invalid(why) if why.contains("type mismatch")), "{error}");
}

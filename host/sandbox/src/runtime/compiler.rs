//! Compiles in a child process, since Wasmtime bounds neither the time nor the memory that compiling takes.
//!
//! The child reads a component from standard input and writes machine code to standard output.

use std::{
    io::{self, Read, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::{self, Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use memory_stats::memory_stats;
use wasmtime::{Config, Engine, component::Component};

use super::{features, limiter::STACK, sandbox::SandboxOptions};
use crate::{CompileError, text};

/// The hidden subcommand that a child is started with, followed by the two arguments of [`compile_plugin`].
pub const COMPILE_COMMAND: &str = "compile-plugin";

/// The child's exit codes when the fault lies with the plugin.
const INVALID: i32 = 65;
const TOO_LARGE: i32 = 66;

/// Where plugins are compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// In another process of this executable, which must answer [`COMPILE_COMMAND`] with [`compile_plugin`].
    ChildProcess,
    /// The same, with another build of Millrace's binary. For tests, whose executable is the test harness.
    Program(PathBuf),
    /// In this process, with no bound on time or memory. For unit tests.
    InProcess,
}

/// What our own compiler made of a component. Only this is ever loaded as machine code.
pub struct MachineCode(Vec<u8>);

impl MachineCode {
    /// The caller has shown that these are the unchanged [`bytes`](Self::bytes) of an earlier value.
    pub fn from_verified_cache(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[expect(unsafe_code, reason = "Wasmtime cannot check machine code, so it has to trust its origin")]
    pub fn load(&self, engine: &Engine) -> wasmtime::Result<Component> {
        // SAFETY: the bytes came from `precompile_component`, directly, through a pipe or through the private cache.
        unsafe { Component::deserialize(engine, &self.0) }
    }
}

/// The one configuration that parent and child share.
pub fn engine() -> Engine {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(STACK.0)
        // A guest runs on a stack of its own, which also holds the host functions that it calls.
        .async_stack_size(2 * STACK.0)
        .wasm_backtrace_max_frames(NonZeroUsize::new(32))
        // Components pass only 32-bit addresses.
        .wasm_memory64(false)
        .relaxed_simd_deterministic(true);
    Engine::new(&config).expect("the configuration is valid wherever Cranelift runs")
}

pub fn compile(engine: &Engine, wasm: &[u8], options: &SandboxOptions) -> Result<MachineCode, CompileError> {
    match &options.compiler {
        Compiler::InProcess => precompile(engine, wasm).map(MachineCode).map_err(CompileError::Invalid),
        Compiler::Program(program) => compile_in_child(program, wasm, options),
        // This name still leads to the running build after an upgrade has replaced the file.
        Compiler::ChildProcess if cfg!(target_os = "linux") => {
            compile_in_child(Path::new("/proc/self/exe"), wasm, options)
        }
        Compiler::ChildProcess => compile_in_child(&std::env::current_exe().map_err(host)?, wasm, options),
    }
}

fn precompile(engine: &Engine, wasm: &[u8]) -> Result<Vec<u8>, String> {
    engine
        .precompile_component(wasm)
        .map_err(|error| features::explain_lack(engine, wasm).unwrap_or_else(|| text::message(&format!("{error:#}"))))
}

fn compile_in_child(program: &Path, wasm: &[u8], options: &SandboxOptions) -> Result<MachineCode, CompileError> {
    let mut child = Command::new(program)
        .arg(COMPILE_COMMAND)
        .arg(options.compile_memory.0.to_string())
        .arg((options.compile_time.0.as_secs() + 2).to_string())
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| CompileError::Host(format!("{}: {error}", program.display())))?;
    let answer = converse(&mut child, wasm, options.compile_time.0);
    let status = child.wait().map_err(host)?;
    let (code, complaint) = answer.ok_or(CompileError::Time(options.compile_time))?.map_err(host)?;
    let complaint = text::message(&String::from_utf8_lossy(&complaint));
    match status.code() {
        Some(0) => Ok(MachineCode(code)),
        Some(INVALID) => Err(CompileError::Invalid(complaint)),
        Some(TOO_LARGE) => Err(CompileError::Memory(options.compile_memory)),
        _ => Err(CompileError::Host(format!("it ended with {status}. {complaint}"))),
    }
}

/// The child's standard output and error, or `None` if it was killed for taking too long.
fn converse(child: &mut Child, wasm: &[u8], timeout: Duration) -> Option<io::Result<(Vec<u8>, Vec<u8>)>> {
    let mut stdin = child.stdin.take()?;
    let stdout = child.stdout.take()?;
    let stderr = child.stderr.take()?;
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        // If this fails the child has ended, and its status says why.
        scope.spawn(move || stdin.write_all(wasm));
        let complaint = scope.spawn(|| read_all(stderr));
        scope.spawn(move || sender.send(read_all(stdout)));
        let Ok(code) = receiver.recv_timeout(timeout) else {
            let _ = child.kill();
            return None;
        };
        let complaint = complaint.join().expect("reading does not panic");
        Some(code.and_then(|code| Ok((code, complaint?))))
    })
}

/// The whole of the child process. It limits itself, so that it also ends if its parent has gone.
pub fn compile_plugin(memory_bytes: u64, seconds: u64) -> ! {
    thread::spawn(move || process::exit(watch(memory_bytes, Duration::from_secs(seconds))));
    let compile = || match precompile(&engine(), &read_all(io::stdin())?) {
        Ok(code) => io::stdout().write_all(&code).and_then(|()| io::stdout().flush()).map(|()| 0),
        Err(fault) => writeln!(io::stderr(), "{fault}").map(|()| INVALID),
    };
    process::exit(compile().unwrap_or_else(|error| {
        eprintln!("{error}");
        1
    }))
}

/// Returns the code to exit with, once a limit is passed.
///
/// It watches resident memory, because the kernel's limits count address space, which allocators reserve by the GiB.
fn watch(memory_bytes: u64, time: Duration) -> i32 {
    let started = Instant::now();
    while started.elapsed() < time {
        if memory_stats().is_some_and(|used| used.physical_mem as u64 > memory_bytes) {
            return TOO_LARGE;
        }
        thread::sleep(Duration::from_millis(10));
    }
    1
}

fn read_all(mut from: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn host(error: io::Error) -> CompileError {
    CompileError::Host(error.to_string())
}

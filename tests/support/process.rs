//! A running command, and how it ended.

use std::{
    fmt, fs,
    process::{self, Command, ExitStatus},
    thread,
};

use nix::{sys::signal::kill, unistd::Pid};
use tempfile::NamedTempFile;

use super::{Signal, holds_in_time};

/// A running command. Dropping it kills it, and prints its output if the test is failing.
pub struct Child {
    process: process::Child,
    command: String,
    // Files, not pipes: they never fill up, and can be read while the command runs.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Child {
    #[track_caller]
    pub fn spawn(mut command: Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let process = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let command = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        Self { process, command, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        text(&self.stdout)
    }

    /// What it has logged so far.
    pub fn stderr(&self) -> String {
        text(&self.stderr)
    }

    pub fn is_running(&mut self) -> bool {
        self.process.try_wait().unwrap().is_none()
    }

    /// Sends a signal, unless the command has ended.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            kill(Pid::from_raw(self.id() as i32), signal).unwrap();
        }
    }

    /// Waits for a whole line of standard error that contains `part`, and returns it.
    #[track_caller]
    pub fn wait_for_log(&mut self, part: &str) -> String {
        let mut found = None;
        holds_in_time(|| {
            let ended = !self.is_running();
            let log = self.stderr();
            let mut lines = log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            found = lines.find(|line| line.contains(part)).map(str::to_owned);
            ended || found.is_some()
        });
        let Some(line) = found else { panic!("`{}` never logged `{part}`", self.command) };
        line
    }

    /// Waits for the command to end.
    #[track_caller]
    pub fn wait(&mut self) -> Outcome {
        assert!(holds_in_time(|| !self.is_running()), "`{}` never ended", self.command);
        let status = self.process.wait().unwrap();
        Outcome { command: self.command.clone(), status, stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Does `kill -9` and waits.
    #[track_caller]
    pub fn kill(&mut self) -> Outcome {
        self.signal(Signal::SIGKILL);
        self.wait()
    }

    /// Sends SIGTERM and waits.
    #[track_caller]
    pub fn terminate(&mut self) -> Outcome {
        self.signal(Signal::SIGTERM);
        self.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if thread::panicking() {
            eprintln!("`{}`\n--- stdout\n{}--- stderr\n{}", self.command, self.stdout(), self.stderr());
        }
    }
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// How a command ended. An expectation that fails prints all of it.
#[derive(Clone, Debug)]
pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> Self {
        self.failure(0)
    }

    /// Expects this exit code.
    #[track_caller]
    pub fn failure(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected exit code {code}, but {self}");
        self
    }

    /// Expects `part` in standard output or standard error.
    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.stdout.contains(part) || self.stderr.contains(part), "expected `{part}`, but {self}");
        self
    }

    /// Expects `part` in neither.
    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(!self.stdout.contains(part) && !self.stderr.contains(part), "expected no `{part}`, but {self}");
        self
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}), but {self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "`{command}` ended with {status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

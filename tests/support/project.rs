//! A project's folder, and the binary run in it.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use tempfile::TempDir;

use super::{Child, Db, Outcome};

/// A temporary folder, with the environment that commands get there.
pub struct Project {
    dir: TempDir,
    variables: Mutex<BTreeMap<String, OsString>>,
}

impl Project {
    /// A folder with `toml` as its `millrace.toml`, and `db` in `DATABASE_URL`.
    pub fn new(db: &Db, toml: &str) -> Self {
        let project = Self::empty();
        project.write("millrace.toml", toml).env("DATABASE_URL", db.url());
        project
    }

    /// A folder with no file and no database named.
    pub fn empty() -> Self {
        let dir = tempfile::Builder::new().prefix("millrace-project-").tempdir().unwrap();
        let project = Self { dir, variables: Mutex::default() };
        // Shared by all tests and kept between runs, so that each plugin is compiled once.
        project.env("MILLRACE_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        project
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir().join(path)
    }

    /// Writes a file, and the folders that lead to it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Sets a variable for the commands that follow.
    pub fn env(&self, name: &str, value: impl AsRef<OsStr>) -> &Self {
        self.variables.lock().unwrap().insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Takes back a variable that [`Project::env`] set.
    pub fn unset(&self, name: &str) -> &Self {
        self.variables.lock().unwrap().remove(name);
        self
    }

    /// Runs `millrace` to its end.
    #[track_caller]
    pub fn millrace(&self, arguments: &[&str]) -> Outcome {
        self.spawn(arguments).wait()
    }

    /// Starts `millrace` and leaves it running.
    #[track_caller]
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        Child::spawn(self.command(arguments))
    }

    /// Bash in the project's folder and environment, with `millrace` on its path. It stops at the first failure.
    pub fn shell(&self, script: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_millrace")).parent().unwrap().to_owned();
        let path = env::join_paths([binary].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
        let mut bash = self.program("bash", &["-euo", "pipefail", "-c", script]);
        bash.env("PATH", path.unwrap());
        bash
    }

    /// The command itself, for a test that changes it before [`Child::spawn`].
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_millrace"), arguments)
    }

    fn program(&self, program: &str, arguments: &[&str]) -> Command {
        const NOT_INHERITED: [&str; 5] = ["DATABASE_URL", "DRILL_", "MILLRACE_", "PG", "RUST_LOG"];
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if NOT_INHERITED.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.args(arguments).current_dir(self.dir()).envs(&*self.variables.lock().unwrap());
        command.stdin(std::process::Stdio::null());
        command
    }
}

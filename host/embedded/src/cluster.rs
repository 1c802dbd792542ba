//! One PostgreSQL data folder, and the processes that serve it.

use std::{
    env,
    ffi::OsStr,
    fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError},
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, kill},
        stat::Mode,
    },
    unistd::{Pid, Uid, User, geteuid, mkfifo},
};

use crate::{
    Binaries, EmbeddedError,
    account::Account,
    error::{At, optional},
};

/// Runs the server that its arguments name, and shuts it down when standard input ends.
///
/// The signal is repeated because a server that has only just started ignores it.
const SUPERVISOR: &str = r#"
exec 3<&0 </dev/null
"$@" 3<&- &
server=$!
{ read -r _ <&3; while kill -INT "$server"; do sleep 1; done; } >/dev/null 2>&1 &
watcher=$!
wait "$server"
kill -KILL "$watcher"
wait
"#;

/// Long enough to replay, or to checkpoint, all the WAL that may be outstanding.
const PATIENCE: Duration = Duration::from_secs(300);
const LONGEST_LOG_BYTES: u64 = 8 << 20;

/// A PostgreSQL data folder inside a private folder. Only one caller at a time may create, start or stop it.
///
/// Its superuser is `postgres`, trusted on the socket and refused over TCP. Every method blocks.
#[derive(Debug)]
pub struct Cluster {
    dir: PathBuf,
    binaries: Binaries,
    account: Account,
}

/// Keeps a server running. It shuts down once every process has dropped its keepalive pipe or died.
#[derive(Debug)]
pub struct KeepalivePipe {
    path: PathBuf,
    _writer: File,
}

/// How a server stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shutdown {
    /// Ends the sessions and writes a checkpoint.
    Fast,
    /// As in a crash: the next start replays the WAL.
    Immediate,
}

impl Cluster {
    /// Creates `dir` if need be, and closes it to other users.
    pub fn open(dir: &Path, binaries: Binaries) -> Result<Self, EmbeddedError> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir).at(dir)?;
        check_owner(dir)?;
        fs::set_permissions(dir, Permissions::from_mode(0o700)).at(dir)?;
        Ok(Self { dir: dir.canonicalize().at(dir)?, binaries, account: Account::choose()? })
    }

    /// The major version that created the cluster in `dir`, if there is one.
    pub(crate) fn version(dir: &Path) -> Result<Option<u32>, EmbeddedError> {
        check_owner(dir)?;
        let path = dir.join("data/PG_VERSION");
        let text = optional(fs::read_to_string(&path)).at(&path)?;
        text.map(|text| text.trim().parse().map_err(|_| io::Error::other("it holds no version")).at(&path)).transpose()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir.join("data")
    }

    pub fn log_path(&self) -> PathBuf {
        self.dir.join("server.log")
    }

    /// Makes a file or folder the server's own, as it demands of its TLS key.
    pub fn give(&self, path: &Path) -> Result<(), EmbeddedError> {
        self.account.give(path).at(path)
    }

    /// Creates the data folder unless it exists, with further arguments for `initdb`. It appears whole or not at all.
    pub fn create(&self, arguments: &[&str]) -> Result<(), EmbeddedError> {
        const DRAFT: &str = "data.new";
        let data = self.data_dir();
        let draft = self.dir.join(DRAFT);
        if data.try_exists().at(&data)? {
            return Ok(());
        }
        tracing::debug!("creating the embedded database in {}", self.dir.display());
        let (mut initdb, log_start) = self.server_command(self.binaries.program("initdb"))?;
        optional(fs::remove_dir_all(&draft)).at(&draft)?;
        fs::create_dir(&draft).at(&draft)?;
        self.give(&draft)?;
        initdb.args(["--pgdata", DRAFT, "--username=postgres", "--auth-local=trust", "--auth-host=reject"]);
        initdb.args(["--encoding=UTF8", "--locale=C", "--no-instructions"]);
        if cfg!(target_os = "linux") {
            // Text still sorts by its bytes, but `lower` and `ILIKE` know letters beyond ASCII.
            initdb.arg("--lc-ctype=C.UTF-8");
        }
        initdb.args(arguments);
        if !self.spawn(initdb)?.wait().at(&draft)?.success() {
            return Err(self.failure("created", log_start));
        }
        let path = draft.join("postgresql.conf");
        let mut settings = OpenOptions::new().append(true).open(&path).at(&path)?;
        settings.write_all(b"include 'millrace.conf'\n").and_then(|()| settings.sync_all()).at(&path)?;
        fs::rename(&draft, &data).and_then(|()| File::open(&self.dir)?.sync_all()).at(&data)
    }

    pub fn keepalive(&self) -> Result<KeepalivePipe, EmbeddedError> {
        let path = self.dir.join("lifeline");
        match mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR) {
            Ok(()) | Err(Errno::EEXIST) => {}
            Err(error) => return Err(error).at(&path),
        }
        // Opened for writing alone, it would block until there is a reader.
        let writer = OpenOptions::new().read(true).write(true).open(&path).at(&path)?;
        Ok(KeepalivePipe { path, _writer: writer })
    }

    /// Starts the server and waits until it accepts connections. Of two settings with one name, the later counts.
    pub fn start<'a>(
        &self,
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
        keepalive: &KeepalivePipe,
    ) -> Result<(), EmbeddedError> {
        let (mut supervisor, log_start) = self.server_command("/bin/sh")?;
        let data = self.data_dir();
        // A copied or restored folder may have lost its owner and mode.
        self.give(&data)?;
        fs::set_permissions(&data, Permissions::from_mode(0o700)).at(&data)?;
        self.remove_stale_locks().at(&data)?;

        let path = data.join("millrace.conf");
        let lines = [("logging_collector", "off")].into_iter().chain(settings);
        let lines =
            lines.map(|(name, value)| format!("{name} = '{}'\n", value.replace('\\', r"\\").replace('\'', "''")));
        let heading = "# Written at every start. Use ALTER SYSTEM to override a setting.\n".to_owned();
        fs::write(&path, heading + &lines.collect::<String>()).at(&path)?;

        supervisor.args(["-c", SUPERVISOR, "millrace-embedded"]).arg(self.binaries.program("postgres"));
        supervisor.arg("-D").arg(&data).stdin(File::open(&keepalive.path).at(&keepalive.path)?);
        let mut supervisor = self.spawn(supervisor)?;
        thread::spawn(move || supervisor.wait());
        if self.wait_until_ready()? { Ok(()) } else { Err(self.failure("started", log_start)) }
    }

    /// Stops the server, if it runs, and waits until all its processes have ended.
    pub fn stop(&self, how: Shutdown) -> Result<(), EmbeddedError> {
        let signal = if how == Shutdown::Fast { Signal::SIGINT } else { Signal::SIGQUIT };
        let mut signalled = None;
        self.wait_for("stopped", || {
            if !self.is_running()? {
                return Ok(Some(()));
            }
            if let Some((pid, _)) = self.postmaster()?.filter(|(pid, _)| signalled != Some(*pid)) {
                // It may have just ended; what counts is the lock.
                let _ = kill(pid, signal);
                signalled = Some(pid);
            }
            Ok(None)
        })
    }

    /// Whether any process of the server, or of `initdb`, is alive.
    pub fn is_running(&self) -> Result<bool, EmbeddedError> {
        let path = self.dir.join("server.lock");
        let lock = lock_file(&path)?;
        match lock.try_lock_shared() {
            Ok(()) => lock.unlock().map(|()| false).at(&path),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error).at(&path),
        }
    }

    /// Waits until the server accepts connections (true) or none of its processes is left (false).
    pub(crate) fn wait_until_ready(&self) -> Result<bool, EmbeddedError> {
        self.wait_for("started", || {
            if !self.is_running()? {
                return Ok(Some(false));
            }
            Ok(self.postmaster()?.is_some_and(|(pid, ready)| ready && kill(pid, None).is_ok()).then_some(true))
        })
    }

    /// The id of the server's main process and whether it is ready, as it last wrote them down.
    pub(crate) fn postmaster(&self) -> Result<Option<(Pid, bool)>, EmbeddedError> {
        let path = self.data_dir().join("postmaster.pid");
        let bytes = optional(fs::read(&path)).at(&path)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let pid = text.lines().next().and_then(|line| line.parse().ok()).filter(|pid| *pid > 0);
        let ready = text.lines().any(|line| matches!(line.trim_end(), "ready" | "standby"));
        Ok(pid.map(|pid| (Pid::from_raw(pid), ready)))
    }

    /// PostgreSQL would take a reused process id in these files for a live server. The caller holds `server.lock`.
    fn remove_stale_locks(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.data_dir())? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(|name| name == "postmaster.pid" || name.starts_with(".s.PGSQL."))
            {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// A command whose processes inherit `server.lock`, as their standard output; and where its part of the log begins.
    fn server_command(&self, program: impl AsRef<OsStr>) -> Result<(Command, u64), EmbeddedError> {
        let path = self.dir.join("server.lock");
        let lock = lock_file(&path)?;
        self.wait_for("stopped", || Ok(try_lock(&lock).at(&path)?.then_some(())))?;

        let path = self.log_path();
        let log = OpenOptions::new().create(true).append(true).open(&path).at(&path)?;
        if log.metadata().at(&path)?.len() > LONGEST_LOG_BYTES {
            log.set_len(0).at(&path)?;
        }
        let log_start = log.metadata().at(&path)?.len();

        let mut command = Command::new(program);
        // The server needs none of Millrace's secrets, and must not obey a stray PGDATA or PGPORT.
        let kept = ["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(kept).env("LC_ALL", "C").env("TZ", "UTC");
        command.current_dir(&self.dir).stdin(Stdio::null()).stdout(lock).stderr(log);
        self.account.apply(&mut command);
        Ok((command, log_start))
    }

    /// Consumes the command, so that the child alone holds the lock.
    fn spawn(&self, mut command: Command) -> Result<Child, EmbeddedError> {
        match (command.spawn(), self.account) {
            (Err(error), Account::Unprivileged(..)) if error.kind() != io::ErrorKind::NotFound => {
                Err(EmbeddedError::Root { cause: error.to_string() })
            }
            (result, _) => result.at(Path::new(command.get_program())),
        }
    }

    fn wait_for<T>(
        &self,
        action: &'static str,
        mut poll: impl FnMut() -> Result<Option<T>, EmbeddedError>,
    ) -> Result<T, EmbeddedError> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Some(done) = poll()? {
                return Ok(done);
            }
            thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)));
        }
        let said = format!("it is still busy after {} seconds", PATIENCE.as_secs());
        Err(EmbeddedError::Server { action, said, log: self.log_path() })
    }

    /// An error that quotes the end of what was logged since `log_start`.
    fn failure(&self, action: &'static str, log_start: u64) -> EmbeddedError {
        const LINES: usize = 6;
        let log = self.log_path();
        let mut bytes = Vec::new();
        let _ = File::open(&log).and_then(|mut file| {
            file.seek(SeekFrom::Start(log_start))?;
            file.read_to_end(&mut bytes)
        });
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        let end = lines[lines.len().saturating_sub(LINES)..].join("\n    ");
        let said = if end.is_empty() {
            "PostgreSQL ended without a word".into()
        } else {
            format!("PostgreSQL said\n    {end}")
        };
        EmbeddedError::Server { action, said, log }
    }
}

/// Refuses another user's cluster: its settings could run any program as this one.
fn check_owner(dir: &Path) -> Result<(), EmbeddedError> {
    match optional(dir.metadata()).at(dir)?.map(|metadata| Uid::from_raw(metadata.uid())) {
        Some(uid) if uid != geteuid() => {
            let name = User::from_uid(uid).ok().flatten().map_or(uid.to_string(), |user| user.name);
            Err(EmbeddedError::OtherOwner { path: dir.to_owned(), owner: format!("user `{name}`") })
        }
        _ => Ok(()),
    }
}

pub(crate) fn lock_file(path: &Path) -> Result<File, EmbeddedError> {
    OpenOptions::new().create(true).truncate(false).read(true).write(true).open(path).at(path)
}

/// Takes the exclusive lock if it is free.
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

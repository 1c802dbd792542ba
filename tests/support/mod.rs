//! What end-to-end tests are written with. Everything blocks, and panics with what it saw when something is wrong.
//!
//! ```ignore
//! let db = Db::new();
//! db.execute("CREATE TABLE events (id serial PRIMARY KEY); INSERT INTO events DEFAULT VALUES");
//! let project = Project::new(&db, TOML);
//! project.millrace(&["run"]).success();
//! assert_eq!(db.rows("TABLE metrics.totals"), ["1|NULL"]);
//! ```

mod citus;
mod db;
mod exported;
mod kafka;
pub mod plugins;
mod process;
mod project;
mod s3;
mod server;
mod service;
mod sftp;
mod sums;

use std::{
    env,
    io::{self, Write},
    net::TcpListener,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

pub use citus::Citus;
pub use db::{Db, Session};
pub use exported::read_exported;
pub use kafka::{Topic, need_python};
pub use nix::sys::signal::Signal;
pub use process::{Child, Outcome};
pub use project::Project;
pub use s3::S3;
pub use server::Server;
pub use service::{Client, Reply, Service};
pub use sftp::Sftp;
pub use sums::Sums;
use tokio::runtime::Runtime;

/// How long anything may take before the test fails. Generous, because it is reached only then.
const PATIENCE: Duration = Duration::from_secs(180);

/// Runs a future on the runtime that all tests share.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// Polls until `condition` holds. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_in_time(condition), "gave up waiting for {what}");
}

fn holds_in_time(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
    true
}

/// What a test needs from the machine. Without it the test says that it is skipped, or fails if `CI=true`.
#[track_caller]
pub fn need<T>(found: Result<T, impl std::fmt::Display>) -> Option<T> {
    if let Err(lack) = &found {
        assert_ne!(env::var("CI").as_deref(), Ok("true"), "{lack}");
        say_skipped(lack);
    }
    found.ok()
}

/// Whether a condition holds of the installed PostgreSQL. If not, the test says that it is skipped, in CI too.
pub fn server_has(what: &str, condition: &str) -> bool {
    let holds = Db::new().value(&format!("select {condition}")) == "t";
    if !holds {
        say_skipped(format!("needs {what}"));
    }
    holds
}

fn say_skipped(why: impl std::fmt::Display) {
    // Not `eprintln!`, which the test harness would swallow.
    let notice = format!("SKIPPED {}: {why}\n", thread::current().name().unwrap_or("a test"));
    io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// A program on `PATH` or in `/usr/sbin`, as [`need`] gives it.
#[track_caller]
pub fn need_program(name: &str) -> Option<std::path::PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&path).chain(["/usr/sbin".into()]).map(|dir| dir.join(name));
    need(candidates.find(|program| program.is_file()).ok_or_else(|| format!("{name} is not installed")))
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

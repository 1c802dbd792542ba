//! What end-to-end tests are written with. Everything blocks, and panics with what it saw when something is wrong.
//!
//! ```ignore
//! let db = Db::new();
//! db.execute("CREATE TABLE events (id serial PRIMARY KEY); INSERT INTO events DEFAULT VALUES");
//! let project = Project::new(&db, TOML);
//! project.millrace(&["run"]).success();
//! assert_eq!(db.rows("TABLE metrics.totals"), ["1|NULL"]);
//! ```

mod db;
pub mod plugins;
mod process;
mod project;
mod server;
mod service;
mod sums;

use std::{
    net::TcpListener,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

pub use db::{Db, Session};
pub use nix::sys::signal::Signal;
pub use process::{Child, Outcome};
pub use project::Project;
pub use server::Server;
pub use service::{Client, Reply, Service};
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

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

//! A Citus cluster on loopback.

use super::{Db, Server, server_has};

/// A coordinator and two workers.
pub struct Citus([Server; 3]);

impl Citus {
    /// Gives `None`, and says that the test is skipped, unless the installed PostgreSQL has Citus.
    pub fn start() -> Option<Self> {
        let start = |zone| {
            Server::start(&[
                ("shared_preload_libraries", "citus"),
                ("citus.shard_count", "4"),
                ("max_prepared_transactions", "200"),
                ("timezone", zone),
            ])
        };
        // The workers are in other zones, so that a result shows it if it depends on that.
        server_has("Citus", "exists (select from pg_available_extensions where name = 'citus')")
            .then(|| Self(["UTC", "Asia/Tokyo", "America/Lima"].map(start)))
    }

    pub fn coordinator(&self) -> &Server {
        &self.0[0]
    }

    pub fn workers(&self) -> &[Server] {
        &self.0[1..]
    }

    /// A new, empty database, on the coordinator.
    pub fn db(&self) -> Db {
        let db = self.coordinator().db();
        db.execute("create extension citus");
        db.execute(&format!("select citus_set_coordinator_host('127.0.0.1', {})", db.port()));
        for worker in self.workers() {
            worker.admin().execute(&format!("create database {}", db.name()));
            db.on(worker).execute("create extension citus");
            db.execute(&format!("select citus_add_node('127.0.0.1', {})", worker.port()));
        }
        db
    }
}

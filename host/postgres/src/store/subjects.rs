//! The parts of the store. Each has the methods of one subject, in the file of its name.

use sqlx::{Postgres, pool::PoolConnection};

use super::Store;
use crate::Result;

macro_rules! subjects {
    ($($(#[$doc:meta])* $method:ident: $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            pub(super) store: &'a Store,
        }

        impl Store {
            pub fn $method(&self) -> $name<'_> {
                $name { store: self }
            }
        }

        #[allow(dead_code, reason = "not every subject needs both")]
        impl<'a> $name<'a> {
            pub(super) fn project(self) -> &'a str {
                self.store.project()
            }

            pub(super) async fn connection(self) -> Result<PoolConnection<Postgres>> {
                self.store.database.connection().await
            }
        }
    )*};
}

subjects! {
    /// API keys, sign-ins and the audit log.
    access: Access,
    /// How far each output has read.
    checkpoints: Checkpoints,
    /// How far each source has been checked.
    checks: Checks,
    /// What is committed for folders and topics to take.
    deliveries: Deliveries,
    /// What each output has counted.
    digests: Digests,
    /// The files that outputs have written.
    export_files: ExportFiles,
    /// Which figures count rows that have gone.
    history: History,
    /// Sources of files.
    inboxes: Inboxes,
    /// Rows that a checkpoint has passed but not finished with.
    ledger: Ledger,
    /// The nodes that serve, and their leases.
    nodes: Nodes,
    /// Events that wait to be sent.
    outbox: Outbox,
    /// Which output writes which sink.
    outputs: Outputs,
    /// The parents that rows have been joined to.
    parents: Parents,
    /// The definitions in force.
    pipelines: Pipelines,
    /// Uploaded plugins.
    plugins: Plugins,
    /// Recomputes that are under way.
    rebuilds: Rebuilds,
    /// Tenants' own periods.
    retention: Retention,
    /// The history of runs.
    runs: Runs,
    /// How far each schedule has been served.
    schedules: Schedules,
    /// Its migrations.
    schema: Schema,
    /// Rows that were refused.
    set_aside: SetAside,
    /// Replication slots.
    slots: Slots,
    /// What the last run learnt about each source.
    sources: Sources,
    /// Which node has each task, and how it last did.
    tasks: Tasks,
    /// What watched queries last gave.
    watches: Watches,
}

//! Statements that lock a table and write its rows anew, with the same values, under each read of a command.
//!
//! Two sessions alternate, so that the table is free only for the one statement that was waiting:
//!
//! ```text
//! first session    lock, migrate ............................. commit
//! Millrace                         snapshot, queue .................... read
//! second session                                     queue .................. lock, migrate ...
//! ```

use std::{
    mem, thread,
    time::{Duration, Instant},
};

use crate::support::{Child, Db, Outcome, Session, wait_for};

/// How long a session holds the lock if nothing queues. Millrace may be waiting for the transaction to end.
const LONGEST_HOLD: Duration = Duration::from_millis(250);

/// After so many the table is left alone, so that a command which starts over for each can end.
const MOST_ROUNDS: u32 = 100;

#[derive(Debug)]
pub struct Migration {
    table: &'static str,
    statements: String,
}

impl Migration {
    pub fn rewrite(table: &'static str) -> Self {
        Self { table, statements: format!("alter table {table} alter spare type int using spare + 1") }
    }

    pub fn reload(table: &'static str) -> Self {
        let statements = format!(
            "create temp table kept on commit drop as table {table}; truncate {table}; insert into {table} table kept"
        );
        Self { table, statements }
    }

    pub fn update_unread_column(table: &'static str) -> Self {
        Self { table, statements: format!("update {table} set spare = spare + 1") }
    }

    /// Starts a command, and repeats the migration until that has ended.
    pub fn repeat_during(&self, db: &Db, start: impl FnOnce() -> Child) -> Outcome {
        let begin = format!("begin; lock table {}; {}", self.table, self.statements);
        let observer = db.session();
        let holds = |sql: &str| observer.value(sql) == "t";
        let mut holder = Backend::connect(db);
        let mut next = Backend::connect(db);
        holder.session.execute(&begin);
        let mut command = start();
        for _ in 0..MOST_ROUNDS {
            let began = Instant::now();
            let queued = format!(
                "select exists (select from pg_locks where not granted and {} = any(pg_blocking_pids(pid)))",
                holder.pid
            );
            wait_for("a read to queue", || !command.is_running() || began.elapsed() > LONGEST_HOLD || holds(&queued));
            if !command.is_running() {
                break;
            }
            thread::scope(|scope| {
                scope.spawn(|| next.session.execute(&begin));
                observer.wait_until(&format!("select pg_blocking_pids({}) <> '{{}}'", next.pid));
                holder.session.execute("commit");
            });
            mem::swap(&mut holder, &mut next);
        }
        holder.session.execute("commit");
        command.wait()
    }
}

struct Backend {
    session: Session,
    pid: String,
}

impl Backend {
    fn connect(db: &Db) -> Self {
        let session = db.session();
        // Reached only if Millrace holds the table while another of its connections queues behind the migration.
        session.execute("set lock_timeout = '1min'");
        Self { pid: session.value("select pg_backend_pid()"), session }
    }
}

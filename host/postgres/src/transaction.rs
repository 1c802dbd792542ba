//! A transaction as a type, so that what must commit together cannot be called outside one.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use sqlx::PgConnection;

use crate::{Result, Session};

/// Dropping it closes its connection, which rolls it back even in the middle of a statement or a COPY.
pub struct Transaction(Session);

impl Transaction {
    pub(crate) async fn begin(mut session: Session) -> Result<Self> {
        session.begin("begin").await?;
        Ok(Self(session))
    }

    /// Runs statements that take no parameters, and counts the rows that they changed.
    pub async fn run(&mut self, statements: impl Into<String>) -> Result<u64> {
        self.0.run(statements).await
    }

    /// Runs a statement that keeps readers from a table. They queue behind it while it waits for its lock, so it gives
    /// up soon, with an error that is tried again. It goes alone, since Citus passes a whole message to its workers.
    pub(crate) async fn alter(&mut self, statement: String, patience: Duration) -> Result<()> {
        self.run(format!("set local lock_timeout = {}", patience.as_millis())).await?;
        self.run(statement).await?;
        self.run("set local lock_timeout to default").await.map(drop)
    }

    /// If this fails or is cancelled, the transaction may have committed all the same.
    pub async fn commit(self) -> Result<()> {
        self.0.end("commit").await
    }

    /// Commits, and goes on with the same connection and so with its temporary tables.
    pub async fn commit_and_begin(&mut self) -> Result<()> {
        self.0.run("commit and chain").await.map(drop)
    }

    pub async fn rollback(self) -> Result<()> {
        self.0.end("rollback").await
    }
}

impl Deref for Transaction {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.0
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.0
    }
}

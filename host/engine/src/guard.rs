//! A way to share the tables with another program that has its own lock and its own records.

use futures::future::BoxFuture;
use millrace_model::Region;
use millrace_postgres::store::{Run, RunKind};

use crate::{
    error::{Error, Result},
    request::TaskSet,
};

/// Is asked before every run, however it was started.
pub trait Guard: Send + Sync {
    /// Waits until the runs may begin, and gives `None` if they are no concern of its own.
    ///
    /// It is dropped if they are aborted meanwhile, and asked again after a transient fault.
    fn enter<'a>(&'a self, runs: Guarded<'a>) -> BoxFuture<'a, Result<Option<Box<dyn Permit>>>>;
}

/// Runs that begin and end together, one for each pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Guarded<'a> {
    pub pipelines: &'a [String],
    pub kind: RunKind,
    pub region: &'a Region,
    /// None for a rebuild or retention, which cover every shard.
    pub tasks: Option<&'a TaskSet>,
}

/// What a guard holds while runs last. It is dropped unreturned if their task is.
pub trait Permit: Send {
    /// Is told how the runs ended, once that is recorded. Its failure is logged, and does not fail them.
    fn leave<'a>(self: Box<Self>, runs: &'a [Run], failure: Option<&'a Error>) -> BoxFuture<'a, Result<()>>;
}

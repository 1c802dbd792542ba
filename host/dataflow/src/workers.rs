//! Shares a source's batches among workers, each with its own instances of the steps.
//!
//! ```text
//! source --batch n--> worker n % count --events--> taken in the order of the batches --> sorters
//! ```
//!
//! So sinks get rows, and the source gets failures, in the same order whatever the count.

use std::{
    collections::VecDeque,
    sync::mpsc::{self, Receiver, Sender, SyncSender},
    thread::{self, Scope},
};

use millrace_model::Batch;

use crate::{
    Error, Graph, Output, Result, Source,
    runner::{Event, Fault, StepRunner},
};

/// A guest's stack is part of its thread's.
const STACK_BYTES: usize = 8 << 20;
/// How many events a worker may be ahead of the sorters.
const EVENTS_AHEAD: usize = 8;

/// Limits on the workers of one run of a graph.
#[derive(Clone, Copy, Debug)]
pub struct Workers {
    pub most: usize,
    /// What all their instances may take. There is always one worker.
    pub memory_bytes: usize,
}

impl Workers {
    pub const ONE: Self = Self { most: 1, memory_bytes: 0 };
}

/// Adds the rows of each sink to its entry in `outputs`. A failure names the row at fault, if one is.
///
/// The first batch is passed through here. It shows what a worker takes, and is often the only one.
pub fn run<S: Source>(graph: &Graph, source: &mut S, outputs: &mut [Output], workers: Workers) -> Result<(), S::Error> {
    let mut runner = StepRunner::open(graph)?;
    let mut next = source.next_batch()?;
    while let Some(batch) = next {
        collect(source, outputs, &batch, |accept| runner.pass(&batch, accept))?;
        next = source.next_batch()?;
        let count = workers.memory_bytes.checked_div(runner.memory_bytes()).unwrap_or(1).min(workers.most);
        if let Some(batch) = next.take_if(|_| count > 1) {
            return thread::scope(|scope| {
                let mut runner = Some(runner);
                let pool = (0..count).map(|_| Worker::spawn(scope, graph, runner.take()));
                share(source, outputs, batch, pool.collect::<Result<_>>()?)
            });
        }
    }
    collect(source, outputs, &Batch::empty([]), |accept| runner.flush(accept))
}

fn share<S: Source>(source: &mut S, outputs: &mut [Output], first: Batch, pool: Vec<Worker>) -> Result<(), S::Error> {
    let mut under_way = VecDeque::new();
    let mut next = Some(first);
    for worker in pool.iter().cycle() {
        let Some(batch) = next else { break };
        worker.ask(Job::Pass(batch.clone()));
        under_way.push_back((worker, batch));
        // Each has one batch to work on, and one that waits.
        if under_way.len() == 2 * pool.len() {
            let (worker, batch) = under_way.pop_front().expect("not empty");
            collect(source, outputs, &batch, |accept| worker.relay(accept))?;
        }
        next = source.next_batch()?;
    }
    pool.iter().for_each(|worker| worker.ask(Job::Flush));
    under_way.extend(pool.iter().map(|worker| (worker, Batch::empty([]))));
    under_way
        .into_iter()
        .try_for_each(|(worker, batch)| collect(source, outputs, &batch, |accept| worker.relay(accept)))
}

type Accept<'a> = &'a mut dyn FnMut(usize, Event) -> Result<()>;

/// Gives the sinks and the source what comes of one batch.
fn collect<S: Source>(
    source: &mut S,
    outputs: &mut [Output],
    batch: &Batch,
    work: impl FnOnce(Accept<'_>) -> Result<(), Fault>,
) -> Result<(), S::Error> {
    let mut refused = Vec::new();
    let done = work(&mut |sink, event| {
        let output = &mut outputs[sink];
        match event {
            Event::Rows(rows) => output.sorting.push(&mut output.rows, rows)?,
            Event::Passed(rows) => output.passed += rows,
            Event::Refused { row, error } => refused.push((sink, row, error)),
        }
        Ok(())
    });
    match done {
        Ok(()) => refused.into_iter().try_for_each(|(sink, row, error)| source.set_aside(sink, batch, row, error)),
        Err(Fault { error, row: Some(row) }) => Err(error.at_row(&source.show_row(batch, row)).into()),
        Err(Fault { error, row: None }) => Err(error.into()),
    }
}

enum Job {
    Pass(Batch),
    Flush,
}

enum Reply {
    Event { sink: usize, event: Event },
    Done(Result<(), Fault>),
}

/// Its thread ends once this is dropped, at the next event.
struct Worker {
    jobs: Sender<Job>,
    replies: Receiver<Reply>,
}

impl Worker {
    /// Without a `runner`, it opens one when it gets its first batch.
    fn spawn<'scope, 'a>(
        scope: &'scope Scope<'scope, 'a>,
        graph: &'a Graph,
        runner: Option<StepRunner<'a>>,
    ) -> Result<Self> {
        let (jobs, asked) = mpsc::channel();
        let (answers, replies) = mpsc::sync_channel(EVENTS_AHEAD);
        let thread = thread::Builder::new().name("worker".to_owned()).stack_size(STACK_BYTES);
        let spawned = thread.spawn_scoped(scope, move || work(graph, runner, &asked, &answers));
        spawned.map_err(|error| Error::Host(format!("cannot start a worker: {error}")))?;
        Ok(Self { jobs, replies })
    }

    /// If it has ended, its last reply says why.
    fn ask(&self, job: Job) {
        self.jobs.send(job).ok();
    }

    /// Passes on the events of its oldest job.
    fn relay(&self, accept: Accept<'_>) -> Result<(), Fault> {
        loop {
            match self.replies.recv().map_err(|_| ended())? {
                Reply::Event { sink, event } => accept(sink, event)?,
                Reply::Done(done) => return done,
            }
        }
    }
}

fn work<'a>(graph: &'a Graph, mut runner: Option<StepRunner<'a>>, jobs: &Receiver<Job>, replies: &SyncSender<Reply>) {
    let accept: Accept<'_> = &mut |sink, event| replies.send(Reply::Event { sink, event }).map_err(|_| ended());
    for job in jobs {
        let done = match (job, &mut runner) {
            (Job::Flush, None) => Ok(()),
            (Job::Flush, Some(runner)) => runner.flush(accept),
            (Job::Pass(batch), Some(runner)) => runner.pass(&batch, accept),
            (Job::Pass(batch), unopened) => match StepRunner::open(graph) {
                Ok(opened) => unopened.insert(opened).pass(&batch, accept),
                Err(error) => Err(error.into()),
            },
        };
        let has_failed = done.is_err();
        if replies.send(Reply::Done(done)).is_err() || has_failed {
            return;
        }
    }
}

fn ended() -> Error {
    Error::Host("a worker has ended early".to_owned())
}

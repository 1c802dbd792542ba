//! One read of the source, through the steps, to what each output is to commit.

use std::{sync::Arc, time::Instant};

use itertools::Itertools;
use millrace_codec::text;
use millrace_dataflow::{self as dataflow, Merger, Sorting};
use millrace_model::{Batch, Column, Field, Fields, Tenant, definition::OnError};
use millrace_postgres::{
    Error as DatabaseError,
    source::{FailingRows, Join, Joiner, OldestRow, Reading, Rows, Selection},
    store::{Balance, Digest, Entry, EntryKind},
};
use millrace_sort::Sorter;
use tokio::sync::mpsc;

use super::{
    context::RunContext,
    filter::RowFilter,
    graph,
    rows::{Filtered, parts_of},
    unit::CommitUnit,
};
use crate::{
    change::UpdateStrategy,
    digest::{Digested, Digester},
    error::{Error, Result},
    run_log::Work,
    sink::OpenOutput,
    waiting::blocking,
};

/// One output's share of a read.
pub(super) struct Gathered {
    pub rows: Sorter,
    pub bookkeeping: Bookkeeping,
    pub merger: Option<Merger>,
}

/// What commits together with an output's rows.
pub(super) struct Bookkeeping {
    pub sorting: Sorting,
    /// As [`Entry::batch`] gives them.
    pub entries: Sorter,
    /// The source rows whose stored rows are replaced, in the stored columns that find those.
    pub replaced: Option<Sorter>,
    /// The same rows by their identity, where they may be in the ledger.
    pub settled: Option<Sorter>,
    pub balance: Balance,
    pub digests: Vec<Digest>,
    pub oldest: Vec<OldestRow>,
}

/// The rows that go on. `None` ends them; if the channel closes first, the read has failed.
pub(super) type Batches = mpsc::Receiver<Option<Filtered>>;

impl RunContext {
    pub(super) async fn gather(&self, outputs: &[OpenOutput], unit: &CommitUnit, rows: &Rows) -> Result<Vec<Gathered>> {
        // Rows that were set aside before may all be refused again.
        let is_new = unit.retried.is_empty() && self.generation.is_none();
        let max_set_aside_rows = if is_new { self.cx.tuning.max_set_aside_rows } else { u64::MAX };
        let transformer = |batches| {
            let bookkeeping = outputs.iter().map(|output| self.bookkeeping(output, unit)).try_collect()?;
            let digester =
                self.plan.has_digests().then(|| Digester::new(&self.plan, outputs.iter().map(|it| it.index)));
            let source = ChannelSource {
                run: self.clone(),
                outputs: outputs.to_vec(),
                batches,
                bookkeeping,
                digester,
                max_set_aside_rows,
            };
            let tenants = unit.tenants.clone().filter(|_| self.plan.definition.source.tenant.is_some());
            Ok(move || source.transform(tenants))
        };
        self.extract(outputs, unit, rows, transformer).await
    }

    /// Gives the rows to what `consumer` makes, on a thread that may block. Looking for the rows at which an
    /// expression fails is slow, so it is done only once one has, and with a second consumer.
    pub(super) async fn extract<T: Send + 'static, C: FnOnce() -> Result<T> + Send + 'static>(
        &self,
        outputs: &[OpenOutput],
        unit: &CommitUnit,
        rows: &Rows,
        consumer: impl Fn(Batches) -> Result<C>,
    ) -> Result<T> {
        let mut failing_rows = FailingRows::NotSought;
        loop {
            let (filtered, batches) = mpsc::channel(1);
            let reading = Box::pin(self.read(outputs, unit, rows, failing_rows, filtered));
            failing_rows =
                match (tokio::try_join!(reading, blocking(consumer(batches)?)), self.plan.definition.on_error) {
                    (Err(Error::Database(DatabaseError::Expression(_))), OnError::Fail) => FailingRows::NameFirst,
                    (Err(Error::Database(DatabaseError::Expression(_))), OnError::SetAside) => FailingRows::ReportAll,
                    (done, _) => return Ok(done?.1),
                };
        }
    }

    /// Reads and joins while the consumer works. Each waits for the next, so memory stays bounded.
    #[tracing::instrument(level = "debug", name = "extract", skip_all)]
    async fn read(
        &self,
        outputs: &[OpenOutput],
        unit: &CommitUnit,
        rows: &Rows,
        failing_rows: FailingRows,
        filtered: mpsc::Sender<Option<Filtered>>,
    ) -> Result<()> {
        self.log.doing("reading");
        let plan = &self.plan;
        let tuning = &self.cx.tuning;
        let started = Instant::now();
        let kept = plan.columns_for(outputs.iter().map(|output| output.index)).into_iter().collect_vec();
        let keys = plan.source.joins.iter().flat_map(Join::reads);
        let reading = Reading {
            columns: kept.iter().chain(keys).cloned().collect(),
            ordered: !unit.is_scan && outputs.iter().any(|output| plan.storage(output.index).ordered),
            unfiltered: plan.overwrites() && !unit.is_scan,
            part: unit.part.clone(),
            failing_rows,
            batch_rows: tuning.batch_rows,
            batch_bytes: tuning.batch_bytes.0,
        };
        let selection =
            Selection { rows: rows.clone(), tenants: unit.tenants.clone(), times: self.region.times.clone() };

        let (chunks, unjoined) = mpsc::channel((tuning.read_ahead_rows / tuning.batch_rows).clamp(1, 1024));
        let mut history = self.parent_history().await?;
        if let (Some(history), Rows::Range { after, .. }, None) = (&mut history, rows, self.generation) {
            // The rows before these may be on their way to a commit.
            history.loaded = history.loaded.max(*after);
        }
        // A range of the cursor says nothing of how many rows some tenants or times have.
        let is_few = unit.expected_rows.map_or(unit.tenants.is_some(), |rows| rows <= tuning.batch_rows as u64);
        let connections = if is_few || self.region.is_ranged() { 1 } else { self.cx.workers() };
        let mut snapshot = plan.source.snapshot_for(&selection, &reading, connections).await?;
        let joiner = Joiner::new(&plan.source, &mut snapshot, &reading.columns, tuning.join_cache_rows, history);
        let mut filter = RowFilter::new(self, outputs, unit, joiner, &kept, snapshot.now);
        let streaming = async { Ok::<_, Error>(plan.source.read(&mut snapshot, &selection, &reading, chunks).await?) };
        tokio::try_join!(streaming, filter.run(unjoined, &filtered))?;
        // If the steps have failed, the read was cut short and its connection must be dropped.
        if filtered.send(None).await.is_ok() {
            let work = filter.end().await?;
            snapshot.end().await?;
            let source = &plan.source.label;
            tracing::debug!(pipeline = plan.name, run = self.log.id, %source, rows = work.rows, bytes = work.bytes, "source read");
            self.log.stage(None, "extract", Work { bytes: work.bytes, ..Work::since(started, work.rows) });
        }
        Ok(())
    }

    fn bookkeeping(&self, output: &OpenOutput, unit: &CommitUnit) -> Result<Bookkeeping> {
        let plan = &self.plan;
        let sorting = self.cx.sorting(&plan.outputs[output.index].name);
        let mut replaced = None;
        let mut settled = None;
        let mut entries = sorting.queue(Entry::fields());
        if plan.overwrites() && plan.storage(output.index).leaves_rows {
            let found_by = plan.storage(output.index).found_by.iter().map(|(source, _)| source);
            replaced = Some(sorting.queue(self.stored_fields(output, found_by)));
            let identity = plan.source.identity.iter().filter_map(|name| Some(plan.source.column(name)?.field()));
            settled = plan.keeps_ledger().then(|| sorting.queue(identity.collect()));
        } else if plan.recomputes() && plan.strategy(output.index) == UpdateStrategy::ByKey && self.generation.is_none()
        {
            let identities = unit.retried.keys().map(|identity| parts_of(identity)).collect_vec();
            let fields = self.stored_fields(output, &plan.source.identity);
            let column = |(part, field): (usize, &Field)| {
                text::parse(&field.ty, identities.iter().map(|parts| Some(parts[part].as_str()))).map(Column::plain)
            };
            if !identities.is_empty() {
                let columns = fields.iter().enumerate().map(column).try_collect().map_err(DatabaseError::from)?;
                let queue = replaced.insert(sorting.queue(fields.clone()));
                sorting.push(queue, Batch::new(fields, columns, identities.len()))?;
            }
            if plan.records_sent_rows(output.index) {
                let withdrawn = unit.retried.keys().map(|identity| Entry {
                    kind: EntryKind::Withdrawn,
                    tenant: None,
                    identity: identity.clone(),
                    position: None,
                    happened_at: None,
                });
                sorting.push(&mut entries, Entry::batch(&withdrawn.collect_vec()))?;
            }
        }
        Ok(Bookkeeping {
            entries,
            sorting,
            replaced,
            settled,
            balance: Balance::default(),
            digests: Vec::new(),
            oldest: Vec::new(),
        })
    }

    /// Columns of the source that find an output's rows, under the names that it stores them by.
    fn stored_fields<'a>(&self, output: &OpenOutput, names: impl IntoIterator<Item = &'a String>) -> Fields {
        let found_by = &self.plan.storage(output.index).found_by;
        let field = |name: &String| {
            let (_, stored) = found_by.iter().find(|(source, _)| source == name)?;
            Some(Field::new(stored, self.plan.source.column(name)?.sql_type.ty.clone()))
        };
        names.into_iter().filter_map(field).collect()
    }
}

/// The filtered rows, as the steps' thread takes them.
struct ChannelSource {
    run: RunContext,
    outputs: Vec<OpenOutput>,
    batches: Batches,
    bookkeeping: Vec<Bookkeeping>,
    digester: Option<Digester>,
    max_set_aside_rows: u64,
}

impl ChannelSource {
    /// The steps are given the lookups of `tenants`. Default: of all.
    #[tracing::instrument(level = "debug", skip_all)]
    fn transform(mut self, tenants: Option<Vec<Tenant>>) -> Result<Vec<Gathered>> {
        let steps = graph::Steps { run: &self.run.clone(), tenants: tenants.map(Arc::from), started: Instant::now() };
        let mut sorted = Vec::new();
        for (output, bookkeeping) in self.outputs.iter().zip(&self.bookkeeping) {
            let rows = bookkeeping.sorting.sorter(output.sink.layout(), steps.merger(output.index)?);
            sorted.push(dataflow::Output { rows, sorting: bookkeeping.sorting.clone(), passed: 0 });
        }
        let workers = steps.workers(&self.outputs);
        dataflow::run(&steps.graph(&self.outputs), &mut self, &mut sorted, workers)?;
        if let Some(Digested { digests, oldest }) = self.digester.take().map(Digester::finish) {
            for (bookkeeping, digests) in self.bookkeeping.iter_mut().zip(digests) {
                bookkeeping.digests = digests;
                bookkeeping.oldest = oldest.clone();
            }
        }
        let gather = |(output, sorted, mut bookkeeping): (&OpenOutput, dataflow::Output, Bookkeeping)| {
            let balance = &mut bookkeeping.balance;
            balance.rows_passed = sorted.passed;
            balance.rows_ignored = balance.rows_read - balance.rows_waiting - balance.rows_set_aside - sorted.passed;
            Ok(Gathered { rows: sorted.rows, bookkeeping, merger: steps.merger(output.index)? })
        };
        itertools::izip!(&self.outputs, sorted, self.bookkeeping).map(gather).collect()
    }
}

impl dataflow::Source for ChannelSource {
    type Error = Error;

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let Some(filtered) = self.batches.blocking_recv().ok_or(Error::Aborted)? else { return Ok(None) };
        let entries = (!filtered.entries.is_empty()).then(|| Entry::batch(&filtered.entries));
        let plan = &self.run.plan;
        for (output, bookkeeping) in self.outputs.iter().zip(&mut self.bookkeeping) {
            bookkeeping.balance += filtered.balance;
            entries
                .iter()
                .try_for_each(|entries| bookkeeping.sorting.push(&mut bookkeeping.entries, entries.clone()))?;
            if plan.records_sent_rows(output.index) {
                let sent = Entry::batch(&plan.sent_entries(output.index, &filtered)?);
                bookkeeping.sorting.push(&mut bookkeeping.entries, sent)?;
            }
            let Some(changed) = &filtered.changed else { continue };
            if let Some(replaced) = &mut bookkeeping.replaced {
                let found_by = || plan.storage(output.index).found_by.iter().map(|(source, _)| source);
                let columns = changed.select(found_by()).expect("they are read where rows change").columns().to_vec();
                let fields = self.run.stored_fields(output, found_by());
                bookkeeping.sorting.push(replaced, Batch::new(fields, columns, changed.rows()))?;
            }
            if let Some(settled) = &mut bookkeeping.settled {
                bookkeeping
                    .sorting
                    .push(settled, changed.select(&plan.source.identity).expect("it is read where rows change"))?;
            }
        }
        self.digester.iter_mut().for_each(|digester| digester.add(&filtered.batch, |_, _, _, _| true));
        Ok(Some(filtered.batch))
    }

    fn set_aside(&mut self, sink: usize, batch: &Batch, row: usize, error: Arc<dataflow::Error>) -> Result<()> {
        let bookkeeping = &mut self.bookkeeping[sink];
        bookkeeping.balance.rows_set_aside += 1;
        let Balance { rows_set_aside, rows_read, .. } = bookkeeping.balance;
        if rows_set_aside > self.max_set_aside_rows.max(rows_read / 2) {
            return Err(Error::Refused(format!(
                "{rows_set_aside} of {rows_read} new rows are refused, which is too many to set aside; the last: {error}\n  \
                 help: mend the step, leave such rows out with `where`, or raise `max_set_aside_rows`"
            )));
        }
        self.digester.iter_mut().for_each(|digester| digester.remove(sink, batch, row));
        Ok(bookkeeping
            .sorting
            .push(&mut bookkeeping.entries, Entry::batch(&[self.run.plan.set_aside(batch, row, &error)?]))?)
    }

    fn show_row(&self, batch: &Batch, row: usize) -> String {
        self.run.plan.show_row(batch, row)
    }
}

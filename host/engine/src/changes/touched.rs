//! What a stretch of the log has touched. One transaction may be larger than memory, so identities spill to disk.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use arrow::array::StringArray;
use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_codec::text;
use millrace_model::{Batch, Column, Field, Fields, Type};
use millrace_postgres::source::{Changes, Log, Position, Stretch};
use millrace_sort::{KeyColumn, Layout, SortError, Sorted, Sorter};
use tokio::sync::mpsc;

use super::{Ranges, Upkeep};
use crate::{Error, Result, blocking, claim::Sink, journal::Work, pass::Pass};

pub(super) struct Touched {
    pub stretch: Stretch,
    /// For the outputs that are kept by time. None if they must be rebuilt whole.
    pub ranges: Option<Vec<Range<DateTime<Utc>>>>,
    pub took: Duration,
    /// Each once. None if no output is kept by row.
    identities: Option<Sorted>,
}

impl Touched {
    pub async fn read(live: &Pass, log: &Log<'_>, span: (Position, Position), limit: Option<u64>) -> Result<Self> {
        live.journal.doing("reading the log");
        let (started, (sender, mut changes)) = (Instant::now(), mpsc::channel::<Changes>(2));
        let mut ranges = Ranges::of(&live.kept(Upkeep::ByTime));
        let fields: Fields = live.plan.source.identity.iter().map(|name| Field::new(name, Type::Text)).collect();
        let mut sorter = (!live.kept(Upkeep::ByRow).sinks.is_empty()).then(|| {
            let key = (0..fields.len()).map(|index| KeyColumn { index, blank_is_null: false }).collect();
            let layout = Layout { fields: fields.clone(), key, rules: vec![None; fields.len()], keyed: true };
            Sorter::new(layout, live.engine.tuning().sort_memory.0, live.engine.0.spill_dir.clone(), None)
        });
        let gathering = blocking(move || {
            while let Some(Changes { identities, times }) = changes.blocking_recv() {
                times.into_iter().for_each(|time| ranges.add(Some(time)));
                if let Some(sorter) = sorter.as_mut().filter(|_| !identities.is_empty()) {
                    let part = |part: usize| StringArray::from_iter_values(identities.iter().map(|parts| &parts[part]));
                    let columns = (0..fields.len()).map(|index| Column::plain(Arc::new(part(index)))).collect();
                    sorter.push(Batch::new(fields.clone(), columns, identities.len())).map_err(failed)?;
                }
            }
            Ok::<_, Error>((sorter.map(Sorter::finish).transpose().map_err(failed)?, ranges.finish()))
        });
        let reading = async { Ok(log.read(span, limit, sender).await?) };
        let (stretch, (identities, ranges)) = tokio::try_join!(reading, gathering)?;
        let took = started.elapsed();
        live.journal.stage(None, "decode", Work { elapsed: took, busy: took, rows: stretch.changes, bytes: 0 });
        Ok(Self { stretch, ranges: ranges.filter(|_| !stretch.any_time), took, identities })
    }

    /// The outputs that can take these changes by row, by time, and only whole.
    pub fn divide(&self, pass: &Pass) -> [Pass; 3] {
        let upkeep = |sink: &Sink| match Upkeep::of(&pass.plan, sink.output) {
            Upkeep::ByRow if self.stretch.any_row => Upkeep::Whole,
            Upkeep::ByTime if self.ranges.is_none() => Upkeep::Whole,
            usual => usual,
        };
        [Upkeep::ByRow, Upkeep::ByTime, Upkeep::Whole].map(|how| pass.only(|sink| upkeep(sink) == how))
    }

    /// The next identities, as the ledger spells them.
    pub async fn identities(&mut self, log: &Log<'_>, most: usize) -> Result<Option<Vec<Vec<String>>>> {
        let Some(mut sorted) = self.identities.take() else { return Ok(None) };
        let (page, sorted) = blocking(move || {
            let mut page: Vec<Vec<String>> = Vec::new();
            while page.len() < most {
                let Some(batch) = sorted.next(most - page.len()).map_err(failed)? else { return Ok((page, None)) };
                let parts =
                    |row| batch.columns().iter().filter_map(|part| text::cell(&Type::Text, part, row)).collect_vec();
                page.extend((0..batch.rows()).map(parts));
            }
            Ok::<_, Error>((page, Some(sorted)))
        })
        .await?;
        self.identities = sorted;
        Ok(if page.is_empty() { None } else { Some(log.respell(&page).await?) })
    }
}

fn failed(error: SortError) -> Error {
    Error::Host(format!("keeping the identities of changed rows: {error}"))
}

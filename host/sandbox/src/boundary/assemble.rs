//! Joins what a guest yields to the columns that were carried round it.

use arrow::buffer::ScalarBuffer;
use millrace_model::{Batch, Fields, Size, StepKind, StepPlan, definition::Limits};

use super::{
    decode::{LARGEST_BATCH, decode},
    records::{Derived, Output},
    size,
};
use crate::{Limit, PluginError, error::malformed};

/// The least that a piece counts towards `limits.total_output`, so that tiny pieces cannot go on for hours.
const PIECE_BYTES: usize = 1 << 10;

/// A guest may yield one empty piece for each row that it was given, and this many more.
const SPARE_EMPTY_PIECES: usize = 1000;

/// Checks and assembles the answer to one `push` or one `flush`.
///
/// ```text
/// new -> ( accept -> pop ... None )* -> finish
/// ```
pub struct Assembler {
    kind: StepKind,
    output: Fields,
    piece_limit: Size,
    total_limit: Size,
    /// The pushed rows, without the columns that the step drops or replaces.
    carried: Batch,
    /// For a transform, the bytes of each carried row.
    carried_bytes: Vec<usize>,
    /// The columns of a whole result, in their order.
    order: Vec<String>,
    /// How many pushed rows a filter or a map has answered for; for a transform, the latest origin.
    position: usize,
    total_bytes: usize,
    empty_pieces: usize,
    ready: Option<Ready>,
}

enum Ready {
    Whole(Batch),
    Derived { data: Batch, origins: ScalarBuffer<u32> },
}

impl Assembler {
    /// `pushed` is the whole batch, with the columns that the guest does not read. For a flush it is empty.
    pub fn new(plan: &StepPlan, pushed: &Batch, limits: &Limits) -> Self {
        let replaced = |name: &String| plan.output.iter().any(|field| field.name == *name);
        let carries = !matches!(plan.kind, StepKind::Aggregator | StepKind::Ordered);
        let carried = pushed.retain(|field| carries && !plan.drops.contains(&field.name) && !replaced(&field.name));
        Self {
            kind: plan.kind,
            output: plan.output.as_slice().into(),
            piece_limit: limits.output.min(LARGEST_BATCH),
            total_limit: limits.total_output,
            carried_bytes: if plan.kind == StepKind::Transform {
                millrace_model::bytes::row_bytes(carried.columns(), carried.rows())
            } else {
                Vec::new()
            },
            carried,
            order: plan.fields_after(pushed.fields()).into_iter().map(|field| field.name).collect(),
            position: 0,
            total_bytes: 0,
            empty_pieces: 0,
            ready: None,
        }
    }

    /// How many rows were pushed.
    pub fn pushed_rows(&self) -> usize {
        self.carried.rows()
    }

    /// Checks one piece. Take its rows with [`pop`](Self::pop) before offering another.
    pub fn accept(&mut self, piece: Output) -> Result<(), PluginError> {
        self.ready = Some(match (self.kind, piece) {
            (StepKind::Filter, Output::Mask(mask)) => Ready::Whole(self.masked(&mask)?),
            (StepKind::Map, Output::Rows(rows)) => {
                let rows = self.decode(rows)?;
                Ready::Whole(self.mapped(&rows)?)
            }
            (StepKind::Transform, Output::Derived(Derived { data, origins })) => {
                let data = self.decode(data)?;
                self.check_origins(&origins, data.rows())?;
                Ready::Derived { data, origins: origins.into() }
            }
            (StepKind::Aggregator | StepKind::Ordered, Output::Rows(rows)) => Ready::Whole(self.decode(rows)?),
            (kind, piece) => {
                let case = match piece {
                    Output::Mask(_) => "mask",
                    Output::Rows(_) => "rows",
                    Output::Derived(_) => "derived",
                };
                return Err(malformed(format!("it yielded `{case}`, which no {} may", kind.noun())));
            }
        });
        Ok(())
    }

    /// The next rows of the accepted piece; never an empty batch.
    pub fn pop(&mut self) -> Option<Batch> {
        let batch = match self.ready.take()? {
            Ready::Whole(batch) => batch,
            // Many small rows can each stand for one large carried row, so they leave in parts of bounded size.
            Ready::Derived { data, origins } => {
                let mut bytes = 0;
                let fitting = origins.iter().take_while(|&&origin| {
                    bytes += self.carried_bytes[origin as usize];
                    bytes <= self.piece_limit.0
                });
                let rows = fitting.count().max(1).min(origins.len());
                let rest = origins.len() - rows;
                if rest > 0 {
                    let data = data.slice(rows, rest);
                    let origins = origins.slice(rows, rest);
                    self.ready = Some(Ready::Derived { data, origins });
                }
                self.joined(&self.carried.take(origins.slice(0, rows)), &data.slice(0, rows))
            }
        };
        (batch.rows() > 0).then_some(batch)
    }

    /// Checks that the answer is complete, now that the guest has no more.
    pub fn finish(&self) -> Result<(), PluginError> {
        let pushed = self.pushed_rows();
        match self.kind {
            StepKind::Filter if self.position < pushed => Err(malformed("the filter yielded no mask")),
            StepKind::Map if self.position < pushed => {
                Err(malformed(format!("the map yielded {} rows for a batch of {pushed}", self.position)))
            }
            _ => Ok(()),
        }
    }

    fn decode(&mut self, raw: super::records::Batch) -> Result<Batch, PluginError> {
        let sent = size::sent_bytes(&raw);
        let batch = decode(raw, &self.output, self.piece_limit)?;
        self.total_bytes = self.total_bytes.saturating_add(size::batch_bytes(&batch).max(sent).max(PIECE_BYTES));
        if self.total_bytes > self.total_limit.0 {
            return Err(Limit::TotalOutput(self.total_limit).into());
        }
        self.empty_pieces += usize::from(batch.rows() == 0);
        if self.empty_pieces > self.pushed_rows() + SPARE_EMPTY_PIECES {
            return Err(malformed("`next` keeps yielding empty batches, where it should yield nothing"));
        }
        Ok(batch)
    }

    fn masked(&mut self, mask: &[u8]) -> Result<Batch, PluginError> {
        let pushed = self.pushed_rows();
        if self.position > 0 || pushed == 0 {
            return Err(malformed("the filter yielded more than one mask for a batch"));
        }
        if mask.len() != pushed {
            return Err(malformed(format!("the filter yielded a mask of {} for {pushed} rows", mask.len())));
        }
        if let Some(byte) = mask.iter().copied().max().filter(|&byte| byte > 1) {
            return Err(malformed(format!("a mask holds {byte}, where only 0 and 1 are allowed")));
        }
        self.position = pushed;
        Ok(self.carried.filter(|row| mask[row] == 1))
    }

    fn mapped(&mut self, rows: &Batch) -> Result<Batch, PluginError> {
        let start = self.position;
        let pushed = self.pushed_rows();
        self.position += rows.rows();
        if self.position > pushed {
            return Err(malformed(format!("the map yielded {} rows for a batch of {pushed}", self.position)));
        }
        Ok(self.joined(&self.carried.slice(start, rows.rows()), rows))
    }

    fn check_origins(&mut self, origins: &[u32], rows: usize) -> Result<(), PluginError> {
        if origins.len() != rows {
            return Err(malformed(format!("there are {} origins for {rows} rows", origins.len())));
        }
        let (Some(&first), Some(&last)) = (origins.first(), origins.last()) else { return Ok(()) };
        if (first as usize) < self.position || !origins.is_sorted() {
            return Err(malformed("the origins fall"));
        }
        if last as usize >= self.pushed_rows() {
            return Err(malformed(format!("origin {last} is beyond a batch of {} rows", self.pushed_rows())));
        }
        self.position = last as usize;
        Ok(())
    }

    fn joined(&self, carried: &Batch, made: &Batch) -> Batch {
        carried.with_columns(made).select(&self.order).expect("each column is either carried or made")
    }
}

//! A plugin of any kind behind the calls of the WIT's `step`.

use std::collections::VecDeque;

use crate::{
    Aggregator, Batch, Column, Error, Field, Filter, Kind, Map, Ordered, Plan, Result, Rows, Setup, Transform,
    ordered::{AsOrdered, Grouping},
};

/// The most rows in one piece, so that no call returns an unbounded amount.
const MAX_PIECE_ROWS: usize = 32_768;

/// An opened plugin. The component drives it for the host, and a native test can do the same.
pub struct Step {
    plan: Plan,
    grouping: Grouping,
    plugin: Box<dyn Plugin>,
    ready: VecDeque<Piece>,
    flushing: bool,
}

/// One piece of a step's result.
#[derive(Clone, Debug)]
pub enum Piece {
    /// Whether a filter keeps each row.
    Mask(Vec<bool>),
    /// What a step of another kind wrote.
    Rows(Rows),
}

impl Piece {
    /// The mask of a filter. Panics for another kind.
    pub fn mask(&self) -> &[bool] {
        let Self::Mask(mask) = self else { panic!("only a filter yields a mask") };
        mask
    }

    /// The rows that a step wrote. Panics for a filter.
    pub fn rows(&self) -> &Rows {
        let Self::Rows(rows) = self else { panic!("a filter yields no rows") };
        rows
    }
}

impl Step {
    /// Opens a filter.
    pub fn filter<P: Filter>(setup: Setup) -> Result<Self> {
        Self::open(setup, Kind::Filter, |setup| Ok(Box::new(AsFilter(P::open(setup)?))))
    }

    /// Opens a map.
    pub fn map<P: Map>(setup: Setup) -> Result<Self> {
        Self::open(setup, Kind::Map, |setup| Ok(Box::new(AsWriter(P::open(setup)?, P::map))))
    }

    /// Opens a transform.
    pub fn transform<P: Transform>(setup: Setup) -> Result<Self> {
        Self::open(setup, Kind::Transform, |setup| Ok(Box::new(AsWriter(P::open(setup)?, P::transform))))
    }

    /// Opens an aggregator.
    pub fn aggregator<P: Aggregator>(setup: Setup) -> Result<Self> {
        Self::open(setup, Kind::Aggregator, |setup| Ok(Box::new(AsAggregator(P::open(setup)?))))
    }

    /// Opens an ordered step.
    pub fn ordered<P: Ordered>(setup: Setup) -> Result<Self> {
        Self::open(setup, Kind::Ordered, |setup| Ok(Box::new(AsOrdered::<P>::open(setup)?)))
    }

    fn open(mut setup: Setup, kind: Kind, open: fn(&mut Setup) -> Result<Box<dyn Plugin>>) -> Result<Self> {
        let plugin = open(&mut setup).map_err(Error::settings)?;
        if kind != Kind::Ordered && setup.grouping.is_declared() {
            return Err(Error::settings("only an ordered step may call `group_by`, `order_by` or `not_null`"));
        }
        let output = &setup.plan.output;
        let mut fields = output.iter().enumerate();
        if let Some((_, field)) = fields.find(|(index, field)| output[..*index].iter().any(|f| f.name == field.name)) {
            return Err(Error::settings(format_args!("two output columns are named `{}`", field.name)));
        }
        Ok(Self {
            plan: Plan { kind, ..setup.plan },
            grouping: setup.grouping,
            plugin,
            ready: VecDeque::new(),
            flushing: false,
        })
    }

    /// What the plugin declared.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Takes one batch of the columns in the plan's `reads`. That of an ordered step ends with a `bool` column,
    /// which is true on the first row of each group.
    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        match self.plugin.push(batch, &self.plan.output)? {
            Some(Piece::Mask(mask)) if mask.len() != batch.rows => {
                Err(Error::other(format_args!("`keep` gave {} answers for {} rows", mask.len(), batch.rows)))
            }
            Some(Piece::Rows(rows)) if self.plan.kind == Kind::Transform => self.queue(rows.origins.len(), rows),
            Some(Piece::Rows(rows)) if self.plan.kind == Kind::Ordered => self.queue(rows.rows(), rows),
            Some(Piece::Rows(rows)) => self.queue(batch.rows, rows),
            mask => {
                self.ready.extend(mask);
                Ok(())
            }
        }
    }

    /// Yields one piece of the result, or nothing when there is no more for now.
    pub fn next_piece(&mut self) -> Result<Option<Piece>> {
        while self.ready.is_empty() && self.flushing {
            let mut rows = Rows::new(&self.plan.output);
            self.plugin.flush(&mut rows)?;
            self.flushing = rows.unfinished;
            self.queue(rows.rows(), rows)?;
        }
        Ok(self.ready.pop_front())
    }

    /// Has an aggregator or an ordered step yield all that it holds through [`next_piece`](Self::next_piece).
    pub fn flush(&mut self) {
        self.flushing = true;
    }

    /// Combines two partial results, each of the columns whose rule is `plugin`.
    pub fn merge(&mut self, stored: Vec<Column>, fresh: Vec<Column>) -> Result<Vec<Column>> {
        let merged = self.plan.merged_by_plugin();
        let [stored, fresh] = [stored, fresh].map(|columns| {
            let mut rows = Rows::new(&self.plan.output);
            merged.iter().zip(columns).for_each(|(&index, column)| rows.columns[index] = column);
            rows
        });
        let mut out = Rows::new(&self.plan.output);
        self.plugin.merge(&stored, &fresh, &mut out)?;
        let columns = out.columns.into_iter().enumerate().filter(|(index, _)| merged.contains(index));
        columns
            .map(|(index, column)| check(&self.plan.output[index], &column, stored.rows()).map(|()| column))
            .collect()
    }

    /// For tests: pushes the named columns as one batch, flushes, and collects every piece.
    ///
    /// Give an ordered step its rows as the host would: by group, in order, and without those that it leaves out.
    pub fn run(&mut self, columns: &[(&str, Column)]) -> Result<Vec<Piece>> {
        let find = |name: &String| match columns.iter().find(|(known, _)| known == name) {
            Some((_, column)) => Ok(column.clone()),
            None => Err(Error::other(format_args!("column `{name}` was not given"))),
        };
        let read = self.plan.reads.iter().map(find).collect::<Result<_>>()?;
        let mut batch = Batch::new(columns.first().map_or(0, |(_, column)| column.rows()), read);
        if self.plan.kind == Kind::Ordered {
            batch.columns.push(self.grouping.starts(&batch));
        }
        self.push(&batch)?;
        self.flush();
        std::iter::from_fn(|| self.next_piece().transpose()).collect()
    }

    fn queue(&mut self, count: usize, rows: Rows) -> Result<()> {
        self.plan.output.iter().zip(&rows.columns).try_for_each(|(field, column)| check(field, column, count))?;
        if (1..=MAX_PIECE_ROWS).contains(&count) && !rows.columns.is_empty() {
            self.ready.push_back(Piece::Rows(rows));
            return Ok(());
        }
        for start in (0..count).step_by(MAX_PIECE_ROWS) {
            let range = start..count.min(start + MAX_PIECE_ROWS);
            let mut piece = Rows::of(rows.columns.iter().map(|column| column.take(range.clone())).collect());
            // A map has no origins of its own, yet one that only removes columns must still count its rows.
            piece.origins = range.map(|row| rows.origins.get(row).copied().unwrap_or(row as u32)).collect();
            self.ready.push_back(Piece::Rows(piece));
        }
        Ok(())
    }
}

fn check(field: &Field, column: &Column, rows: usize) -> Result<()> {
    let Field { name, ty } = field;
    if column.ty() != *ty {
        return Err(Error::other(format_args!("column `{name}` was declared {ty} but written as {}", column.ty())));
    }
    if column.rows() != rows {
        return Err(Error::other(format_args!("column `{name}` got {} values for {rows} rows", column.rows())));
    }
    Ok(())
}

/// What the kinds have in common.
pub(crate) trait Plugin {
    fn push(&mut self, batch: &Batch, output: &[Field]) -> Result<Option<Piece>>;

    fn flush(&mut self, _out: &mut Rows) -> Result<()> {
        Ok(())
    }

    fn merge(&mut self, _stored: &Rows, _fresh: &Rows, _out: &mut Rows) -> Result<()> {
        Err(Error::other("only an aggregator merges"))
    }
}

struct AsFilter<P>(P);

impl<P: Filter> Plugin for AsFilter<P> {
    fn push(&mut self, batch: &Batch, _: &[Field]) -> Result<Option<Piece>> {
        Ok(Some(Piece::Mask(self.0.keep(batch)?)))
    }
}

struct AsWriter<P>(P, fn(&mut P, &Batch, &mut Rows) -> Result<()>);

impl<P> Plugin for AsWriter<P> {
    fn push(&mut self, batch: &Batch, output: &[Field]) -> Result<Option<Piece>> {
        let mut out = Rows::new(output);
        self.1(&mut self.0, batch, &mut out)?;
        Ok(Some(Piece::Rows(out)))
    }
}

struct AsAggregator<P>(P);

impl<P: Aggregator> Plugin for AsAggregator<P> {
    fn push(&mut self, batch: &Batch, _: &[Field]) -> Result<Option<Piece>> {
        self.0.push(batch).map(|()| None)
    }

    fn flush(&mut self, out: &mut Rows) -> Result<()> {
        self.0.flush(out)
    }

    fn merge(&mut self, stored: &Rows, fresh: &Rows, out: &mut Rows) -> Result<()> {
        self.0.merge(stored, fresh, out)
    }
}

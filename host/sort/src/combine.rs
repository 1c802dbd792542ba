//! Sorts and combines rows that are all in memory.

use arrow::buffer::ScalarBuffer;
use millrace_model::{Batch, Column, MergeRule, Type};

use crate::{
    Layout, PluginMerge, SortError,
    buffer::concat_columns,
    error::Fault,
    fold,
    groups::{Groups, Ranker},
    plugin::merge_ties,
    sum::sum,
};

pub(crate) struct Combiner {
    pub layout: Layout,
    pub merger: Option<Box<dyn PluginMerge + Send>>,
    ranker: Ranker,
}

impl Combiner {
    pub fn new(layout: Layout, merger: Option<Box<dyn PluginMerge + Send>>) -> Self {
        Self { layout, merger, ranker: Ranker::default() }
    }

    /// One row a key, in key order; or the same rows if the layout has no key.
    pub fn combine(&mut self, batch: Batch) -> Result<Batch, SortError> {
        if !self.layout.keyed {
            return Ok(batch);
        }
        let groups = Groups::new(&self.layout, batch.columns(), batch.rows(), &mut self.ranker)?;
        let merged = self.merge_by_plugin(&batch, &groups)?;
        let mut merged = merged.iter().flat_map(Batch::columns);
        let firsts: ScalarBuffer<u32> = groups.pick(groups.tied().map(|rows| rows[0])).into();

        // Each column is freed as soon as it is replaced, so that the rows are never held twice.
        let mut columns = batch.columns().to_vec();
        drop(batch);
        for (index, column) in columns.iter_mut().enumerate() {
            let field = &self.layout.fields[index];
            let prefers_blank = self.layout.key.iter().any(|&key| key.index == index && self.layout.null_is_blank(key));
            *column = match self.layout.rules[index] {
                rule if groups.ties.is_empty() && rule != Some(MergeRule::Union) => column.take(&firsts),
                None if prefers_blank => {
                    let not_null = |rows: &[u32]| rows.iter().copied().find(|&row| !column.is_null(row as usize));
                    column.take(&groups.pick(groups.tied().map(|rows| not_null(rows).unwrap_or(rows[0]))).into())
                }
                None => column.take(&firsts),
                Some(rule) => {
                    let merged = if rule == MergeRule::Plugin { merged.next() } else { None };
                    apply(rule, &field.ty, column, &groups, merged).map_err(|fault| fault.of(field))?
                }
            };
        }
        Ok(Batch::new(self.layout.fields.clone(), columns, firsts.len()))
    }

    /// Frees what was remembered about batches that are gone.
    pub fn release(&mut self) {
        self.ranker.forget_unused();
    }

    fn merge_by_plugin(&mut self, batch: &Batch, groups: &Groups) -> Result<Option<Batch>, SortError> {
        let pairs = batch.pairs().zip(&self.layout.rules).filter(|(_, rule)| **rule == Some(MergeRule::Plugin));
        let states = Batch::from_pairs(pairs.map(|((f, c), _)| (f.clone(), c.clone())), batch.rows());
        let merger = self.merger.as_mut().filter(|_| !states.fields().is_empty());
        merger.map(|merger| merge_ties(merger.as_mut(), states, groups)).transpose()
    }
}

/// One value a key. `merged` is what the plugin made of the keys that have several rows.
fn apply(
    rule: MergeRule,
    ty: &Type,
    column: &Column,
    groups: &Groups,
    merged: Option<&Column>,
) -> Result<Column, Fault> {
    let choose = |rows: Vec<u32>| column.take(&groups.pick(rows).into());
    let replace = |made: &Column| concat_columns(ty, &[column, made]).take(&groups.pick(column.rows() as u32..).into());
    Ok(match rule {
        MergeRule::First => choose(groups.tied().map(|rows| rows[0]).collect()),
        MergeRule::Last => choose(groups.tied().map(|rows| rows[rows.len() - 1]).collect()),
        MergeRule::Min => choose(fold::extreme(ty, column, groups, |a, b| a < b)?),
        MergeRule::Max => choose(fold::extreme(ty, column, groups, |a, b| a > b)?),
        MergeRule::Sum => replace(&Column::plain(sum(ty, column, groups)?)),
        MergeRule::BitOr => replace(&Column::plain(fold::bit_or(ty, column, groups)?)),
        MergeRule::Union => Column::plain(fold::union(ty, column, groups)?),
        MergeRule::Plugin => replace(merged.ok_or(Fault::BadRule)?),
    })
}

//! What a reader of an output's table may take its columns to mean.

use millrace_model::{MergeRule, Type, definition::Output};
use millrace_postgres::store::{Aggregate, OutputSchema, TimeAxis};

use super::{Plan, Storage, stream::Stream};

impl Storage {
    pub(super) fn plan_schema(&mut self, output: &Output, stream: &Stream, plan: &Plan) {
        let has_source_rows = stream.aggregator.is_none() && (self.shape.key.is_none() || self.is_by_identity);
        let aggregates = self.shape.columns.iter().zip(&self.taken).map(|(column, taken)| {
            let aggregates = match stream.column(taken).and_then(|it| it.equivalent_rule()).or(column.rule) {
                _ if has_source_rows => vec![Aggregate::Avg, Aggregate::Sum, Aggregate::Min, Aggregate::Max],
                Some(MergeRule::Sum) => vec![Aggregate::Sum],
                Some(MergeRule::Min) => vec![Aggregate::Min],
                Some(MergeRule::Max) => vec![Aggregate::Max],
                _ => Vec::new(),
            };
            (column.field.name.clone(), aggregates)
        });
        let key = self.shape.key.iter().flatten().map(|&index| self.shape.columns[index].field.name.clone());
        self.schema = OutputSchema {
            key: key.collect(),
            time: self.time_axis(stream, has_source_rows),
            aggregates: aggregates.collect(),
            gone: output.gone.clone(),
            separates_tenants: self.tenant.is_some(),
            separates_times: self.time.is_some() && plan.definition.source.time.is_some(),
        };
    }

    /// The column that tells the source's time, or else the first other time that no merge changes.
    fn time_axis(&self, stream: &Stream, has_source_rows: bool) -> Option<TimeAxis> {
        let other = || {
            let mut stable =
                self.shape.columns.iter().zip(&self.taken).filter(|(it, _)| has_source_rows || it.rule.is_none());
            stable.find_map(|(column, taken)| Some((column.field.clone(), stream.column(taken)?.own_time()?)))
        };
        let (field, time) = self.time.clone().or_else(other)?;
        Some(TimeAxis {
            column: field.name,
            zone: (field.ty == Type::Timestamptz).then_some(time.zone),
            bucket_seconds: time.width.map(|width| width.longest_seconds()),
            grains: time.grains(),
        })
    }
}

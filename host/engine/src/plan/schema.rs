//! What a reader of an output's table may take its columns to mean.

use millrace_model::{Field, MergeRule, Type, definition::Output};
use millrace_postgres::store::{Aggregate, OutputSchema, TimeAxis};

use super::{Plan, Storage, TimeColumn, stream::Stream};

const OF_WHOLE_ROWS: [Aggregate; 4] = [Aggregate::Avg, Aggregate::Sum, Aggregate::Min, Aggregate::Max];

impl Storage {
    pub(super) fn plan_schema(&mut self, output: &Output, stream: &Stream, plan: &Plan) {
        let has_source_rows = stream.aggregator.is_none() && (self.shape.key.is_none() || self.is_by_identity);
        let aggregates = self.shape.columns.iter().zip(&self.taken).map(|(column, taken)| {
            let aggregates = match stream.column(taken).and_then(|it| it.equivalent_rule()).or(column.rule) {
                _ if has_source_rows => OF_WHOLE_ROWS.to_vec(),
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
            is_sealed_in_part: self.is_sealed_in_part(),
        };
    }

    /// An ordered step gives whole rows, such as sessions, and not parts of totals.
    pub(super) fn plan_ordered_schema(&mut self, time: Option<&(Field, TimeColumn)>) {
        let shape = self.output_shape();
        let names = shape.columns.iter().map(|column| column.field.name.clone());
        self.schema = OutputSchema {
            key: shape.key.iter().flatten().map(|&index| shape.columns[index].field.name.clone()).collect(),
            time: time.map(|(field, time)| axis(field, time)),
            aggregates: names.map(|name| (name, OF_WHOLE_ROWS.to_vec())).collect(),
            ..self.schema.clone()
        };
    }

    /// The column that tells the source's time, or else the first other time that no merge changes.
    fn time_axis(&self, stream: &Stream, has_source_rows: bool) -> Option<TimeAxis> {
        let other = || {
            let mut stable =
                self.shape.columns.iter().zip(&self.taken).filter(|(it, _)| has_source_rows || it.rule.is_none());
            stable.find_map(|(column, taken)| Some((column.field.clone(), stream.column(taken)?.own_time()?)))
        };
        self.time.clone().or_else(other).map(|(field, time)| axis(&field, &time))
    }
}

fn axis(field: &Field, time: &TimeColumn) -> TimeAxis {
    TimeAxis {
        column: field.name.clone(),
        zone: (field.ty == Type::Timestamptz).then_some(time.zone),
        bucket_seconds: time.width.map(|width| width.longest_seconds()),
        grains: time.grains(),
    }
}

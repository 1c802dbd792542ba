//! What is known of the rows at one point of a pipeline.

use std::sync::Arc;

use millrace_model::{Field, MergeRule, StepKind};
use millrace_postgres::{source::Source, store::inbox::is_bookkeeping};

use super::{PlannedStep, TimeColumn};

#[derive(Clone)]
pub(super) struct Stream {
    pub columns: Vec<StreamColumn>,
    /// The last aggregator so far. After one, rows are partial results.
    pub aggregator: Option<Arc<PlannedStep>>,
    /// Whether each source row is still exactly one row.
    pub one_to_one: bool,
}

#[derive(Clone)]
pub(super) struct StreamColumn {
    pub field: Field,
    /// The column of the source whose values it has.
    pub origin: Option<String>,
    /// The type that it has in the source, if any database has that type.
    pub type_name: Option<String>,
    /// The scale that a `numeric` has in the source.
    pub scale: Option<i16>,
    /// How it combines, if it is a partial result and not part of the key.
    pub rule: Option<MergeRule>,
    /// Set if it tells the source's `time`.
    pub time: Option<TimeColumn>,
}

impl Stream {
    pub fn of(source: &Source) -> Self {
        let definition = &source.definition;
        let columns = source.all_columns().filter(|column| !is_bookkeeping(definition, &column.name)).map(|column| {
            StreamColumn {
                field: column.field(),
                origin: Some(column.name.clone()),
                type_name: column.sql_type.built_in.then(|| column.sql_type.name.clone()),
                scale: column.sql_type.scale,
                rule: None,
                time: (definition.time.as_ref() == Some(&column.name))
                    .then(|| TimeColumn { grain: None, zone: definition.zone.unwrap_or_default() }),
            }
        });
        Self { columns: columns.collect(), aggregator: None, one_to_one: true }
    }

    pub fn column(&self, name: &str) -> Option<&StreamColumn> {
        self.columns.iter().find(|column| column.field.name == name)
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    /// Tells a plugin that its input is a partial result, and how that combines.
    pub fn extensions(&self) -> Vec<(String, String)> {
        let partial = self.aggregator.iter().map(|_| ("input.partial".to_owned(), "true".to_owned()));
        let rule =
            |column: &StreamColumn| Some((format!("input.merge.{}", column.field.name), column.rule?.to_string()));
        partial.chain(self.columns.iter().filter_map(rule)).collect()
    }

    pub fn pass_through(&mut self, step: &Arc<PlannedStep>) {
        let plan = &step.plan;
        let column = |field: Field| {
            let before = self.column(&field.name);
            let mut column = StreamColumn {
                origin: None,
                type_name: None,
                scale: None,
                rule: plan.merge.get(&field.name).copied(),
                time: None,
                field,
            };
            match (plan.time.as_ref().filter(|bucket| bucket.column == column.field.name), before) {
                (_, Some(before)) if !plan.output.contains(&column.field) => return before.clone(),
                (Some(bucket), _) => {
                    let zoned = column.field.ty == millrace_model::Type::Timestamptz;
                    let time = self.column(&bucket.source).and_then(|source| source.time);
                    column.time = time.map(|time| TimeColumn {
                        grain: Some(bucket.grain),
                        zone: if zoned { bucket.zone } else { time.zone },
                    });
                }
                // A key column that has an input column's name is taken to have its values.
                (None, Some(before)) if plan.key.contains(&column.field.name) && before.field == column.field => {
                    (column.origin, column.time) = (before.origin.clone(), before.time);
                }
                (None, _) => {}
            }
            column
        };
        self.columns = plan.fields_after(&self.fields()).into_iter().map(column).collect();
        self.one_to_one &= plan.kind == StepKind::Map;
        if plan.kind == StepKind::Aggregator {
            self.aggregator = Some(step.clone());
        }
    }
}

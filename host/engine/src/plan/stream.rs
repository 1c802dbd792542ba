//! What is known of the rows at one point of a pipeline.

use std::sync::Arc;

use millrace_model::{Field, MergeRule, Properties, StepKind, TimeBucket, Type};
use millrace_postgres::{SqlColumn, source::Source, store::inbox::is_bookkeeping};

use super::{
    PlannedStep, TimeColumn,
    buckets::{Clock, Width},
};

#[derive(Clone)]
pub(super) struct Stream {
    pub columns: Vec<StreamColumn>,
    /// The last aggregator so far. After one, rows are partial results.
    pub aggregator: Option<Arc<PlannedStep>>,
    /// The ordered step that the rows have reached. They go no further, so all else here is about its input.
    pub ordered: Option<Arc<PlannedStep>>,
    /// Whether each source row is still exactly one row.
    pub one_to_one: bool,
}

#[derive(Clone)]
pub(super) struct StreamColumn {
    pub field: Field,
    /// The column of the source whose values it has.
    pub origin: Option<String>,
    /// The same, also under another name or in buckets.
    pub made_from: Option<String>,
    /// The type that it has in the source, if any database has that type.
    pub type_name: Option<String>,
    /// The scale that a `numeric` has in the source.
    pub scale: Option<i16>,
    /// How it combines, if it is a partial result and not part of the key.
    pub rule: Option<MergeRule>,
    /// Set if it tells the source's `time`.
    pub time: Option<TimeColumn>,
    properties: Properties,
}

impl Stream {
    pub fn of(source: &Source) -> Self {
        let definition = &source.definition;
        let columns = source.all_columns().filter(|column| !is_bookkeeping(definition, &column.name)).map(|column| {
            StreamColumn {
                field: column.field(),
                origin: Some(column.name.clone()),
                made_from: Some(column.name.clone()),
                type_name: column.sql_type.built_in.then(|| column.sql_type.name.clone()),
                scale: column.sql_type.scale,
                rule: None,
                time: (definition.time.as_ref() == Some(&column.name))
                    .then(|| TimeColumn::new(None, definition.zone.unwrap_or_default())),
                properties: properties_of(column, source),
            }
        });
        Self { columns: columns.collect(), aggregator: None, ordered: None, one_to_one: true }
    }

    pub fn column(&self, name: &str) -> Option<&StreamColumn> {
        self.columns.iter().find(|column| column.field.name == name)
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    /// Tells a plugin whether its input is a partial result, and the properties of its columns.
    pub fn extensions(&self) -> Vec<(String, String)> {
        let partial = self.aggregator.iter().map(|_| ("input.partial".to_owned(), "true".to_owned()));
        let of_column = |column: &StreamColumn| {
            let mut properties = column.properties.clone();
            if let Some(rule) = column.rule {
                properties.entry("merge".to_owned()).or_insert(rule.to_string());
            }
            let name = column.field.name.clone();
            properties.into_iter().map(move |(property, value)| (format!("input.{property}.{name}"), value))
        };
        partial.chain(self.columns.iter().flat_map(of_column)).collect()
    }

    pub fn pass_through(&mut self, step: &Arc<PlannedStep>) {
        let plan = &step.plan;
        let column = |field: Field| {
            let before = self.column(&field.name);
            let mut column = StreamColumn {
                origin: None,
                made_from: None,
                type_name: None,
                scale: None,
                rule: plan.merge.get(&field.name).copied(),
                time: None,
                properties: plan.properties.get(&field.name).cloned().unwrap_or_default(),
                field,
            };
            match (plan.time.as_ref().filter(|bucket| bucket.column == column.field.name), before) {
                (_, Some(before)) if !plan.output.contains(&column.field) => return before.clone(),
                (Some(bucket), _) => column.take_buckets(bucket, self.column(&bucket.source)),
                // Unless the step says otherwise, a key that has an input column's name has its values.
                (None, Some(before))
                    if plan.key.contains(&column.field.name)
                        && before.field == column.field
                        && !column.properties.contains_key("derived") =>
                {
                    column.origin = before.origin.clone();
                    column.made_from = before.made_from.clone();
                    column.time = before.time;
                    column.properties = before.properties.clone();
                }
                (None, _) => {
                    let source = column.property("source").and_then(|source| self.column(source));
                    column.made_from = source.and_then(|source| source.made_from.clone());
                }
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

impl StreamColumn {
    fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }

    /// Whether an aggregator has worked it out, as more than another name for a column or its buckets in one zone.
    pub fn is_computed_key(&self) -> bool {
        self.property("derived").is_some() && self.property("source").is_none()
    }

    /// That of its buckets, whatever time they are of.
    pub fn width(&self) -> Option<Width> {
        self.property("bucket")?.split_once(' ')?.0.parse().ok()
    }

    /// How it tells a time, if it is one, whether or not that is the source's `time`.
    pub fn own_time(&self) -> Option<TimeColumn> {
        let zone = self.property("bucket").and_then(|bucket| bucket.split_once(' ')?.1.parse().ok());
        let clock = match self.field.ty {
            Type::Timestamptz => Clock::Instant,
            Type::Timestamp | Type::Date => Clock::Wall,
            _ => return None,
        };
        Some(TimeColumn { width: self.width(), zone: zone.unwrap_or_default(), clock })
    }

    /// For a column that its plugin merges, the rule that would give the same.
    pub fn equivalent_rule(&self) -> Option<MergeRule> {
        self.property("merge")?.parse().ok()
    }

    pub fn is_in_text_order(&self) -> bool {
        matches!(self.property("type"), None | Some("bpchar"))
    }

    pub fn is_equal_as_text(&self) -> bool {
        self.property("type") != Some("citext")
    }

    /// As [`millrace_postgres::sink::ShapeColumn::sum_scale`].
    pub fn sum_scale(&self, rule: Option<MergeRule>) -> Option<i16> {
        let scale = self.property("scale").map(|scale| scale.parse().unwrap_or(i16::MAX));
        match rule? {
            MergeRule::Sum => Some(scale.unwrap_or(if self.field.ty.is_integer() { 0 } else { i16::MAX })),
            MergeRule::Plugin => scale,
            _ => None,
        }
    }

    /// Its properties say more than the plan can, if the plugin gives them.
    fn take_buckets(&mut self, bucket: &TimeBucket, source: Option<&StreamColumn>) {
        let stated = self.width();
        self.made_from = source.and_then(|source| source.made_from.clone());
        let width = stated.unwrap_or(Width::from(bucket.grain));
        let time = source.and_then(|source| source.time);
        let wall_zone = self.property("zone").and_then(|zone| zone.parse().ok()).or(time.map(|time| time.zone));
        let (clock, zone) = match self.field.ty {
            Type::Timestamptz => (Clock::Instant, bucket.zone),
            _ if self.property("zone") == Some("*") => (Clock::Local, Default::default()),
            _ => (Clock::Wall, wall_zone.unwrap_or_default()),
        };
        self.time = time.map(|_| TimeColumn { width: Some(width), zone, clock });
        let length = match width {
            Width::Microseconds(length) => format!("{length}us"),
            Width::Months(months) => format!("{months}mo"),
        };
        if stated.is_none() {
            self.properties.insert("bucket".to_owned(), format!("{length} {zone}"));
            self.properties.extend((clock == Clock::Wall).then(|| ("zone".to_owned(), zone.to_string())));
        }
    }
}

fn properties_of(column: &SqlColumn, source: &Source) -> Properties {
    let definition = &source.definition;
    let sql_type = &column.sql_type;
    let is_clocked = [&definition.time, &definition.cursor].contains(&&Some(column.name.clone()))
        && matches!(sql_type.ty, Type::Timestamp | Type::Date);
    let properties = [
        ("type", sql_type.disguised().map(str::to_owned)),
        ("labels", (!sql_type.labels.is_empty()).then(|| serde_json::json!(sql_type.labels).to_string())),
        ("scale", sql_type.scale.map(|scale| scale.max(0).to_string())),
        ("zone", definition.zone.filter(|_| is_clocked).map(|zone| zone.to_string())),
    ];
    properties.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

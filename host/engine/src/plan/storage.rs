//! Which columns an output stores, and how they combine with stored rows.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::{
    Field, MergeRule, Place, Problem, Type,
    definition::{Missing, Output},
};
use millrace_postgres::{
    sink::{Shape, ShapeColumn},
    sql::{MAX_NAME_BYTES, TableName},
    store::{OutputSchema, RowKey},
};

use super::{ExportPlan, Form, OrderedPlan, Plan, PlannedStep, Stream, TimeColumn, stream::StreamColumn};

pub(crate) struct Storage {
    /// The stream's name for each column of `shape`.
    pub taken: Vec<String>,
    pub shape: Shape,
    /// The aggregator that merges the columns whose rule is `plugin`, if any has it.
    pub merger: Option<Arc<PlannedStep>>,
    /// The stored column that has the tenant.
    pub tenant: Option<String>,
    /// The stored column that tells the source's `time`.
    pub time: Option<(Field, TimeColumn)>,
    /// Where there is none, the one that tells the earliest time of a row's source rows.
    pub earliest: Option<(Field, TimeColumn)>,
    /// Whether rows must be read in the order of their cursor.
    pub ordered: bool,
    /// Whether no two source rows have the same key.
    pub is_by_identity: bool,
    /// Whether each stored row is the latest version of one source row.
    pub mirrors: bool,
    /// The source's columns that find what is stored for a row, each with its stored name.
    pub found_by: Vec<(String, String)>,
    /// Whether a source row that has changed may leave stored rows behind, which must then be removed.
    pub leaves_rows: bool,
    /// Set if the rows go to a folder or a topic. The name in `shape` is then that of no table.
    pub export: Option<ExportPlan>,
    /// Set if the last step is ordered. All else here is then about the table that keeps that step's input.
    pub ordered_step: Option<OrderedPlan>,
    pub schema: OutputSchema,
}

/// A column that is stored, under its stored name.
pub(super) struct Stored<'a> {
    name: &'a str,
    pub column: &'a StreamColumn,
}

impl Storage {
    /// Gives `None` if the output only feeds others, or if `problems` says why not.
    pub(super) fn plan(
        output: &Output,
        stream: &Stream,
        declared_time: Option<TimeColumn>,
        plan: &Plan,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let before = problems.len();
        let name = match &output.table {
            Some(table) => {
                TableName::parse(table).map_err(|wrong| problems.push(place.at("table").problem(wrong))).ok()?
            }
            None => TableName { schema: None, table: output.target()? },
        };
        let stored = select(output, stream, place, problems);
        let key = key(output, stream, &stored, place, problems);
        if problems.len() > before {
            return None;
        }
        let rules = rules(output, stream, &stored, key.as_deref(), place, problems);

        for (index, name) in output.blank_is_null.iter().enumerate() {
            if !key
                .iter()
                .flatten()
                .any(|&column| stored[column].name == name && stored[column].column.field.ty == Type::Text)
            {
                problems.push(
                    place.at("blank_is_null").at(index).problem(format!("`{name}` is not a text column of the key")),
                );
            }
        }

        if let Some(name) = &output.distribute_by {
            let place = place.at("distribute_by");
            let found = position(&stored, name, &place, problems);
            if found.zip(key.as_ref()).is_some_and(|(found, key)| !key.contains(&found))
                || output.blank_is_null.contains(name)
            {
                let problem = place.problem(format!("`{name}` is not a plain column of the key"));
                problems
                    .push(problem.help("name one that is, such as the tenant, and leave it out of `blank_is_null`"));
            }
        }
        if let Some(name) = &output.gone {
            let wrong = [
                (
                    key.is_none(),
                    "without a `key`, a row that has gone cannot be told from one that has changed".to_owned(),
                ),
                (
                    stored.iter().any(|stored| stored.name == name),
                    format!("the output already stores a column `{name}`"),
                ),
            ];
            problems
                .extend(wrong.into_iter().filter(|(holds, _)| *holds).map(|(_, why)| place.at("gone").problem(why)));
        }

        let source = &plan.definition.source;
        let capabilities = source.capabilities();
        let keyed = || key.iter().flatten().map(|&index| &stored[index]);
        let in_key = |name: &String| keyed().find(|stored| stored.column.origin.as_ref() == Some(name));
        let identity = &plan.source.identity;
        let by_identity =
            stream.aggregator.is_none() && !identity.is_empty() && identity.iter().all(|name| in_key(name).is_some());
        let ordered = rules.iter().position(|rule| rule.is_some_and(MergeRule::needs_order)).filter(|_| !by_identity);
        let tenants_mix = source.tenant.as_ref().is_some_and(|tenant| in_key(tenant).is_none());
        let disorder = plan.reason_for_ledger().or(tenants_mix.then_some("each tenant is loaded on its own"));
        if let Some((index, reason)) = ordered.zip(disorder).filter(|_| !capabilities.updates) {
            let name = stored[index].name;
            let rule = rules[index].expect("found by its rule");
            let problem =
                place.problem(format!("`{name}` merges by `{rule}`, which needs rows in order, but {reason}"));
            problems.push(problem.help(format!(
                "use `min` or `max`, leave it out of `columns`, or roll it up with `{rule}({name} by TIME)`"
            )));
        }

        let finders = identity
            .iter()
            .chain(&source.tenant)
            .unique()
            .filter_map(|name| Some((name.clone(), in_key(name)?.name.to_owned())));
        let found_by: Vec<(String, String)> = finders.collect();
        let always_replaced = stream.one_to_one
            && keyed().count() == found_by.len()
            && source.condition.is_none()
            && plan.definition.on_error == Default::default()
            && source.joins.iter().all(|join| join.missing == Missing::Null);
        let mut storage = Self {
            taken: stored.iter().map(|stored| stored.column.field.name.clone()).collect(),
            merger: stream.aggregator.clone().filter(|_| rules.contains(&Some(MergeRule::Plugin))),
            tenant: source.tenant.as_ref().and_then(|tenant| {
                let candidates: Vec<_> =
                    if key.is_some() && !by_identity { keyed().collect() } else { stored.iter().collect() };
                Some(
                    candidates
                        .into_iter()
                        .find(|stored| stored.column.origin.as_ref() == Some(tenant))?
                        .name
                        .to_owned(),
                )
            }),
            time: time(
                output,
                declared_time,
                &stored,
                |index| by_identity || rules[index].is_none(),
                plan,
                place,
                problems,
            ),
            earliest: None,
            ordered: ordered.is_some(),
            is_by_identity: by_identity,
            mirrors: by_identity && rules.iter().flatten().all(|rule| *rule == MergeRule::Last),
            found_by,
            leaves_rows: capabilities.keys && (capabilities.deletes || !always_replaced),
            export: None,
            ordered_step: None,
            schema: OutputSchema::default(),
            shape: Shape {
                name,
                columns: stored.iter().zip(&rules).map(|(stored, rule)| stored.shape(*rule, output)).collect(),
                key,
                distribute_by: output.distribute_by.clone(),
            },
        };
        if output.table.is_none() && !storage.has_ranges() {
            storage.time = None;
        }
        if problems.len() == before {
            storage.plan_export(output, plan, place, problems);
            storage.plan_earliest(output, plan, place, problems);
            storage.plan_schema(output, stream, plan);
        }
        (problems.len() == before).then_some(storage)
    }

    /// That of what the output's readers see.
    pub fn output_shape(&self) -> &Shape {
        self.ordered_step.as_ref().map_or(&self.shape, |ordered| &ordered.shape)
    }

    /// Whether a range of time can be recomputed on its own.
    pub fn has_ranges(&self) -> bool {
        self.time.as_ref().is_some_and(|(_, time)| !time.is_local())
    }

    /// Whether loading rows that the table already holds leaves it as it is.
    pub fn is_idempotent(&self) -> bool {
        self.shape.key.is_some()
            && self.shape.columns.iter().all(|column| column.rule.is_none_or(MergeRule::is_idempotent))
    }

    /// None for an export, whose readers choose how to tell rows apart.
    pub fn row_key(&self) -> Option<RowKey> {
        let shape = self.output_shape();
        let names = |key: &Vec<usize>| key.iter().map(|&index| shape.columns[index].field.name.clone()).collect();
        self.export.is_none().then(|| shape.key.as_ref().map_or(RowKey::Unkeyed, |key| RowKey::Columns(names(key))))
    }

    /// What later rows must agree on with those that are stored.
    pub fn state_format(&self) -> &str {
        match self.export.as_ref().map(|export| &export.form) {
            Some(Form::Files(layout)) => &layout.signature,
            Some(Form::Messages(_)) => "",
            None => match &self.ordered_step {
                Some(ordered) => ordered.input.name(),
                None => self.merger.as_ref().map_or("", |merger| &merger.plan.state_format),
            },
        }
    }
}

impl Stored<'_> {
    pub fn shape(&self, rule: Option<MergeRule>, output: &Output) -> ShapeColumn {
        let ty = &self.column.field.ty;
        // As in SQL, a sum has more room than its terms.
        let wider =
            (rule == Some(MergeRule::Sum) && matches!(ty, Type::Int16 | Type::Int32)).then(|| Type::Int64.sql());
        let type_name = wider.or(self.column.type_name.clone()).unwrap_or_else(|| ty.sql());
        ShapeColumn {
            field: Field::new(self.name, ty.clone()),
            type_name,
            scale: self.column.scale,
            sum_scale: self.column.sum_scale(rule),
            rule,
            blank_is_null: output.blank_is_null.iter().any(|name| name == self.name),
        }
    }
}

pub(super) fn select<'a>(
    output: &'a Output,
    stream: &'a Stream,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Vec<Stored<'a>> {
    let mut stored = Vec::new();
    for (index, selection) in output.columns.iter().flatten().enumerate() {
        match stream.column(selection.source()) {
            Some(column) => stored.push(Stored { name: selection.name(), column }),
            None => problems.push(
                (place.at("columns").at(index).problem(format!("the rows have no column `{}`", selection.source())))
                    .suggest(selection.source(), stream.columns.iter().map(|column| column.field.name.as_str())),
            ),
        }
    }
    if output.columns.is_none() {
        stored.extend(stream.columns.iter().map(|column| Stored { name: &column.field.name, column }));
    }
    for name in stored.iter().map(|stored| stored.name).duplicates() {
        problems.push(place.at("columns").problem(format!("two columns would be stored as `{name}`")));
    }
    for name in stored.iter().map(|stored| stored.name).filter(|name| name.len() > MAX_NAME_BYTES) {
        problems.push(
            place.problem(format!(
                "the column name `{name}` is longer than PostgreSQL's limit of {MAX_NAME_BYTES} bytes"
            )),
        );
    }
    stored
}

fn position(stored: &[Stored<'_>], name: &str, place: &Place, problems: &mut Vec<Problem>) -> Option<usize> {
    let found = stored.iter().position(|stored| stored.name == name);
    if found.is_none() {
        problems.push(
            place
                .problem(format!("the output stores no column `{name}`"))
                .suggest(name, stored.iter().map(|stored| stored.name)),
        );
    }
    found
}

/// The key that the output declares, or else every column of a partial result that has no rule.
fn key(
    output: &Output,
    stream: &Stream,
    stored: &[Stored<'_>],
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Option<Vec<usize>> {
    if output.key.is_empty() {
        return stream
            .aggregator
            .as_ref()
            .map(|_| stored.iter().positions(|stored| stored.column.rule.is_none()).collect());
    }
    Some(
        output
            .key
            .iter()
            .enumerate()
            .filter_map(|(index, name)| position(stored, name, &place.at("key").at(index), problems))
            .collect(),
    )
}

fn rules(
    output: &Output,
    stream: &Stream,
    stored: &[Stored<'_>],
    key: Option<&[usize]>,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Vec<Option<MergeRule>> {
    let Some(key) = key else { return vec![None; stored.len()] };
    for name in output.merge.keys() {
        position(stored, name, &place.at("merge").at(name), problems);
    }
    let partial = stream.aggregator.is_some();
    let whole_key = stream
        .columns
        .iter()
        .filter(|column| column.rule.is_none())
        .all(|column| key.iter().any(|&index| stored[index].column.field == column.field));
    let mut rules = Vec::new();
    for (index, Stored { name, column }) in stored.iter().enumerate() {
        let rule = (!key.contains(&index))
            .then(|| output.merge.get(*name).copied().or(column.rule).unwrap_or(MergeRule::Last));
        let wrong = match (rule, column.rule) {
            (None, None) => None,
            (rule, Some(own)) if rule != Some(own) => Some(format!("its aggregator merges it by `{own}`")),
            (Some(rule), _) if !rule.suits(&column.field.ty) => {
                Some(format!("`{rule}` does not suit {}", column.field.ty.sql()))
            }
            (Some(rule @ (MergeRule::Min | MergeRule::Max)), None) if !column.is_in_text_order() => {
                Some(format!("`{rule}` would compare the text of its values, which is not their type's order"))
            }
            (Some(MergeRule::Plugin), None) => {
                Some("only an aggregator's own columns can be merged by `plugin`".to_owned())
            }
            (Some(rule), own)
                if partial && (rule.needs_order() && !whole_key || own.is_none() && !rule.is_idempotent()) =>
            {
                Some(format!("`{rule}` over partial results would depend on how rows were split"))
            }
            _ => None,
        };
        problems.extend(
            wrong.map(|wrong| place.at("merge").at(name).problem(format!("`{name}` cannot be merged so: {wrong}"))),
        );
        rules.push(rule);
    }
    let merged = |column: &&StreamColumn| column.rule == Some(MergeRule::Plugin);
    let all = stream.columns.iter().filter(merged);
    let kept = stored.iter().map(|stored| stored.column).filter(merged);
    let names = |columns: &mut dyn Iterator<Item = &StreamColumn>| {
        columns.map(|column| column.field.name.clone()).sorted().collect_vec()
    };
    let all = names(&mut { all });
    let kept = names(&mut { kept });
    if !kept.is_empty() && kept != all {
        let problem =
            place.at("columns").problem("the plugin merges some columns together, so each must be stored once");
        problems.push(problem.help(format!("they are `{}`", all.join("`, `"))));
    }
    rules
}

/// The column that the output declares, or else one that is known to tell the source's time and `is_stable`.
fn time(
    output: &Output,
    declared: Option<TimeColumn>,
    stored: &[Stored<'_>],
    is_stable: impl Fn(usize) -> bool,
    plan: &Plan,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Option<(Field, TimeColumn)> {
    let field = |index: usize| Field::new(stored[index].name, stored[index].column.field.ty.clone());
    let Some(name) = &output.time else {
        return (0..stored.len())
            .filter(|&index| is_stable(index))
            .find_map(|index| Some((field(index), stored[index].column.time?)));
    };
    let index = position(stored, name, &place.at("time"), problems)?;
    let field = field(index);
    let source = &plan.definition.source;
    // Rows are found in the source by its time, and in the table by this column.
    let other = stored[index].column.origin.as_ref().zip(source.time.as_ref());
    let other = other.filter(|(origin, time)| {
        origin != time && plan.source.column(origin).is_some() && !source.computed.contains_key(*origin)
    });
    if let Some((origin, time)) = other.filter(|_| source.capabilities().keys) {
        let problem =
            place.at("time").problem(format!("`{name}` is the source's `{origin}`, but its `time` is `{time}`"));
        problems.push(problem.help("a changed row would replace others; name the column that comes from `time`"));
    }
    if !matches!(field.ty, Type::Timestamp | Type::Timestamptz | Type::Date) {
        problems.push(place.at("time").problem(format!("`{name}` is {}, not a timestamp or date", field.ty.sql())));
    }
    Some((field, declared?))
}

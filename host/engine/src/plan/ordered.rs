//! An output whose last step is ordered. Its storage is a table of the step's input, from which its own table is made.

use std::sync::Arc;

use itertools::Itertools;
use millrace_model::{Field, MergeRule, Place, Problem, Reach, Region, StepKind, Type, definition::Output};
use millrace_postgres::{
    Horizon,
    sink::{Extent, INPUT_PREFIX, OrderedInput, OutputGroups, Shape},
    sql::TableName,
};

use super::{Plan, PlannedStep, Storage, Stream, TimeColumn, storage::select};
use crate::fingerprint::fingerprint;

pub(crate) struct OrderedPlan {
    pub step: Arc<PlannedStep>,
    pub input: OrderedInput,
    /// That of the output's own table.
    pub shape: Shape,
    /// The step's name for each column of `shape`.
    pub taken: Vec<String>,
    /// The column of `shape` that has the tenant.
    tenant: Option<String>,
    /// The column of `shape` that tells the source's `time`.
    time: Option<(Field, TimeColumn)>,
}

/// An output's ordered step, and the rows that reach it.
pub(super) struct OrderedOutput<'a> {
    pub output: &'a Output,
    pub step: &'a Arc<PlannedStep>,
    pub stream: &'a Stream,
    /// Whether a step before it can make several rows of one.
    pub multiplies: bool,
}

impl OrderedOutput<'_> {
    /// Gives `None` if `problems` says why not.
    pub fn storage(&self, plan: &Plan, place: &Place, problems: &mut Vec<Problem>) -> Option<Storage> {
        let before = problems.len();
        self.check(place, problems);
        if self.output.distribute_by.is_some() {
            let problem =
                place.at("distribute_by").problem(format!("{} cannot write a distributed table", self.step.label));
            problems.push(problem.help("remove it; the step's input is kept on the coordinator too"));
        }
        let table = self.output.table.as_ref().filter(|_| problems.len() == before)?;
        let name = TableName::parse(table).map_err(|wrong| problems.push(place.at("table").problem(wrong))).ok()?;
        let (mut storage, ties) = self.input_storage(plan, place, problems)?;
        let made = &self.step.plan;
        let grouping = made.grouping.clone().expect("the step is ordered");

        let mut results = self.stream.clone();
        results.pass_through(self.step);
        let stored = select(self.output, &results, place, problems);
        let position = |name: &String| stored.iter().position(|stored| stored.column.field.name == *name);
        for name in grouping.by.iter().chain(&grouping.time).chain(&made.key).unique() {
            let missing = format!("the rows of {} are found by `{name}`, so it must be stored", self.step.label);
            problems.extend(position(name).is_none().then(|| place.at("columns").problem(missing)));
        }
        if problems.len() > before {
            return None;
        }
        let key = (!made.key.is_empty()).then(|| made.key.iter().filter_map(position).collect_vec());
        let rule = |index| key.as_ref().filter(|key| !key.contains(&index)).map(|_| MergeRule::Last);
        let columns = stored.iter().enumerate().map(|(index, stored)| stored.shape(rule(index), self.output));
        let shape = Shape { name, columns: columns.collect(), key, distribute_by: None };
        let as_stored = |name: &String| shape.columns[position(name).expect("checked above")].field.clone();

        // A table that is laid out otherwise is another one, which only a reset fills.
        let fields = storage.shape.columns.iter().map(|it| (&it.field.name, it.field.ty.sql())).collect_vec();
        let can_cut = grouping.reach != Reach::Group;
        let layout = (shape.name.to_string(), fields, &storage.shape.key, &grouping.by, &grouping.order, can_cut);
        let table = format!("{INPUT_PREFIX}{}", fingerprint(&layout));
        storage.shape.name = TableName { schema: Some("millrace".to_owned()), table };

        let clock = self.stream.column(&grouping.order[0]).and_then(|column| column.time);
        let output = OutputGroups {
            by: grouping.by.iter().map(|name| as_stored(name).name).collect(),
            time: grouping.time.as_ref().map(|name| as_stored(name).name),
        };
        let time = grouping.time.as_ref().map(as_stored).zip(clock);
        storage.ordered_step = Some(OrderedPlan {
            step: self.step.clone(),
            taken: stored.iter().map(|stored| stored.column.field.name.clone()).collect(),
            tenant: storage.tenant.iter().find(|name| grouping.by.contains(name)).map(|name| as_stored(name).name),
            time: time.clone(),
            input: OrderedInput { shape: storage.shape.clone(), grouping, ties, output },
            shape,
        });
        storage.plan_ordered_schema(time.as_ref());
        Some(storage)
    }

    /// A mirror of the columns that the step needs, and the columns of it that break ties.
    fn input_storage(&self, plan: &Plan, place: &Place, problems: &mut Vec<Problem>) -> Option<(Storage, Vec<String>)> {
        let made = &self.step.plan;
        let grouping = made.grouping.as_ref().expect("the step is ordered");
        let source = &plan.definition.source;
        let is_intact = |name: &&String| self.stream.column(name).is_some_and(|it| it.origin.as_ref() == Some(*name));
        // Each shard may draw the same ids, unless the project says what tells all rows apart.
        let is_unique = !self.multiplies && (!source.is_sharded() || !source.identity.is_empty());
        let identity = &plan.source.identity;
        let key = if is_unique && identity.iter().all(|name| is_intact(&name)) { identity.clone() } else { Vec::new() };
        let cursor = plan.source.cursor.iter().filter(|_| !source.capabilities().updates);
        let serial = cursor.clone().filter(|cursor| cursor.ty.is_integer()).map(|cursor| &cursor.name);
        let mut ties =
            serial.chain(identity).chain(cursor.map(|cursor| &cursor.name)).filter(is_intact).cloned().collect_vec();
        if key.is_empty() {
            ties.extend(made.reads.iter().cloned());
        }
        let needed = [&grouping.by, &grouping.order, &grouping.not_null, &made.reads, &ties].into_iter().flatten();
        let needed = needed.chain(&source.tenant).chain(&source.time).collect_vec();
        let mut stream = self.stream.clone();
        stream.columns.retain(|column| needed.contains(&&column.field.name));
        stream.columns.sort_by(|one, other| one.field.name.cmp(&other.field.name));
        stream.columns.iter_mut().for_each(|column| column.type_name = None);
        let mirror = Output { columns: None, key, ..self.output.clone() };
        let storage = Storage::plan(&mirror, &stream, None, plan, place, problems)?;
        Some((storage, ties.into_iter().unique().collect()))
    }

    fn check(&self, place: &Place, problems: &mut Vec<Problem>) {
        let Self { output, step, stream, .. } = self;
        let label = &step.label;
        if output.table.is_none() {
            let problem = place.problem(format!("{label} is an ordered step, so its output needs a `table`"));
            problems.push(problem.help("store its rows in a table, and read that in a pipeline `after` this one"));
        }
        let keys = [
            ("key", !output.key.is_empty()),
            ("blank_is_null", !output.blank_is_null.is_empty()),
            ("merge", !output.merge.is_empty()),
            ("time", output.time.is_some()),
            ("grain", output.grain.is_some()),
            ("retain_by", output.retain_by.is_some()),
            ("earliest", output.earliest.is_some()),
            ("gone", output.gone.is_some()),
            ("adopt", output.adopt),
        ];
        for (key, _) in keys.into_iter().filter(|(_, is_set)| *is_set) {
            let problem = format!("`{key}` does not apply, since {label} is ordered and replaces its rows by group");
            problems.push(place.at(key).problem(problem).help("leave it out"));
        }
        let grouping = step.plan.grouping.as_ref().expect("the step is ordered");
        for column in grouping.by.iter().chain(&grouping.order).unique().filter_map(|name| stream.column(name)) {
            let name = &column.field.name;
            let item = if let Type::Array(item) = &column.field.ty { &**item } else { &column.field.ty };
            let is_comparable = match grouping.order.contains(name) {
                true => column.is_in_text_order(),
                false => column.is_equal_as_text(),
            };
            if !is_comparable || matches!(item, Type::Json | Type::Bits) {
                let problem = format!("{label} cannot compare the values of `{name}` as PostgreSQL does");
                problems.push(place.problem(problem).help("turn it into text or a number in the source's `computed`"));
            }
        }
    }
}

/// Why an ordered step cannot be where it is, or why no step can follow it.
pub(super) fn misplaced(
    kind: StepKind,
    stream: &Stream,
    in_output: bool,
    place: &Place,
    label: &str,
) -> Option<Problem> {
    let chain = "store those rows in a table, and read that in a pipeline `after` this one";
    if let Some(ordered) = &stream.ordered {
        return Some(place.problem(format!("{label} follows {}, which is ordered", ordered.label)).help(chain));
    }
    match &stream.aggregator {
        _ if kind != StepKind::Ordered => None,
        _ if !in_output => {
            let problem = place.problem(format!("{label} is an ordered step, which the shared steps cannot have"));
            Some(problem.help("move it to an output"))
        }
        Some(aggregator) => {
            let problem = format!("{label} is ordered, but {} gives only parts of its results", aggregator.label);
            Some(place.problem(problem).help(chain))
        }
        None => None,
    }
}

impl Plan {
    /// The rows of an ordered step's own table that are in a region, as far as its columns tell.
    pub fn ordered_extent(&self, output: usize, region: &Region) -> Extent {
        let storage = self.storage(output);
        let ordered = storage.ordered_step.as_ref().expect("the output has an ordered step");
        Extent {
            region: region.clone(),
            tenant_column: ordered.tenant.clone(),
            time: ordered.time.as_ref().map(|(field, time)| (field.clone(), time.zone)),
            // The rows that are kept only to precede others give none of their own.
            expired: match ordered.input.grouping.reach {
                Reach::Preceding { .. } if ordered.time.is_none() => Horizon::default(),
                Reach::Preceding { .. } if ordered.tenant.is_some() => self.cutoffs.metrics.clone(),
                Reach::Preceding { .. } => Horizon::for_all(self.cutoffs.metrics.earliest()),
                Reach::Group | Reach::Gap { .. } => Horizon::default(),
            },
            ..Extent::default()
        }
    }
}

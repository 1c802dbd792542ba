//! Turns the settings into keys, aggregates and derived columns, or explains why they do not suit the input.

mod aggregates;
mod columns;
mod keys;
mod partial;

use std::collections::BTreeSet;

use millrace_plugin::{Error, Input, Merge, Result, Setup, Type};
use sqlparser::ast::{Expr, Ident};

use crate::{
    BEHAVIOUR, Rollup,
    aggregate::{Aggregate, Definition},
    calendar::Zone,
    column_type::SourceType,
    derived::Derived,
    expression::{Expression, Node},
    function::Function,
    groups::Groups,
    kernel::Kernel,
    operand::Operands,
    settings::Settings,
    sql::{Binder, Call, Scope},
    timing::{Clock, Timing},
};

pub fn plan(setup: &mut Setup) -> Result<Rollup> {
    let Settings { by, columns, zone } = setup.settings()?;
    if by.is_empty() && columns.is_empty() {
        return Err(Error::settings("give `with.by`, `with.columns` or both"));
    }
    let zone = zone.as_deref().map(Zone::named).transpose().map_err(|error| error.within("with.zone"))?;
    let mut planner = Planner {
        partial: setup.extension("input.partial") == Some("true"),
        setup,
        zone,
        inputs: Vec::new(),
        operands: Operands::default(),
        aggregates: Vec::new(),
        revisions: BTreeSet::new(),
    };

    let mut problems = Vec::new();
    let mut keys = Vec::new();
    for (index, text) in by.iter().enumerate() {
        match planner.key(text, &keys) {
            Ok(key) => keys.push(key),
            Err(error) => problems.push(format!("with.by[{index}] = {text:?}: {error}")),
        }
    }
    let derived = columns::plan(&mut planner, &columns, &mut problems);
    if !problems.is_empty() {
        return Err(Error::settings(problems.join("\n")));
    }

    planner.declare_time(&keys);
    let Planner { setup, inputs, operands, aggregates, revisions, .. } = planner;
    setup.behaviour(&[BEHAVIOUR].into_iter().chain(revisions).collect::<Vec<_>>().join(", "));
    let inputs = inputs.iter().map(|(name, _)| setup.read_any(name)).collect::<Result<_>>()?;
    // The null of a plain `first` or `last` would be merged as a value.
    let owes_total = keys.is_empty() && !aggregates.iter().any(|it| matches!(it.kernel, Kernel::Arrival { .. }));
    let types: Vec<Type> = keys.iter().map(|key| key.ty).collect();
    let groups = Groups::new(&types, keys.iter().position(|key| key.unnests));
    let keys = keys.iter().map(|key| (key.operand, setup.key_any(&key.name, key.ty))).collect();

    // Columns come in the order of the settings, and then the aggregates that only derived columns name.
    let mut undeclared: Vec<Option<Definition>> = aggregates.into_iter().map(Some).collect();
    let mut aggregates: Vec<Option<Aggregate>> = undeclared.iter().map(|_| None).collect();
    let mut declared = Vec::new();
    for (name, _) in &columns {
        if let Some((_, expression)) = derived.iter().find(|(known, _)| known == name) {
            expression.source_type.declare(setup, name);
            let output = setup.merged_any(name, expression.ty, Merge::Plugin);
            declared.push(Derived { name: name.clone(), expression: expression.clone(), output });
        } else if let Some(index) = undeclared.iter().position(|it| it.as_ref().is_some_and(|it| it.name == *name)) {
            aggregates[index] = undeclared[index].take().map(|definition| Aggregate::declare(setup, definition));
        }
    }
    let aggregates = aggregates.into_iter().zip(undeclared).filter_map(|(aggregate, definition)| {
        aggregate.or_else(|| definition.map(|definition| Aggregate::declare(setup, definition)))
    });
    Ok(Rollup {
        inputs,
        operands,
        keys,
        groups,
        aggregates: aggregates.collect(),
        derived: declared,
        written: 0,
        owes_total,
    })
}

struct Planner<'a> {
    setup: &'a mut Setup,
    zone: Option<Zone>,
    /// Whether the input is another aggregator's partial result, whose rows may be split in any way.
    partial: bool,
    /// The columns that expressions read, in the order of their indexes.
    inputs: Vec<(String, Input)>,
    operands: Operands,
    aggregates: Vec<Definition>,
    /// What this step does that gave other results under the same `BEHAVIOUR`, so that only such steps became stale.
    revisions: BTreeSet<&'static str>,
}

impl Planner<'_> {
    fn input_names(&self) -> Vec<&str> {
        self.setup.input().iter().map(|field| field.name.as_str()).collect()
    }

    fn binder(&mut self) -> Binder<'_> {
        Binder { zone: self.zone.clone(), scope: self }
    }

    /// An expression over the input.
    fn bind(&mut self, syntax: &Expr) -> Result<Expression> {
        let expression = self.binder().bind(syntax)?;
        let Some(timing) = expression.timing.as_ref().filter(|_| expression.as_column().is_none()) else {
            return Ok(expression);
        };
        let clock = timing.buckets.as_ref().map(|buckets| &buckets.clock);
        let before = Timing::of(self.setup, &timing.source);
        match expression.ty {
            Type::Timestamptz if self.zone.is_none() && clock.is_some_and(|it| *it != Clock::Fixed(Zone::UTC)) => {
                self.revisions.insert("inherited zone");
            }
            Type::Timestamp if before.clock.is_some() && before.clock != timing.clock => {
                self.revisions.insert("moved clock");
            }
            _ => {}
        }
        Ok(expression)
    }

    fn read(&mut self, name: &str) -> Result<Expression> {
        let (input, ty) = self.setup.read_any(name)?;
        let index = self.inputs.iter().position(|(_, known)| *known == input).unwrap_or_else(|| {
            self.inputs.push((name.into(), input));
            self.inputs.len() - 1
        });
        let column = Expression::new(ty, Node::Column(index));
        let is_time = matches!(ty, Type::Date | Type::Timestamp | Type::Timestamptz);
        Ok(Expression {
            source_type: SourceType::of(self.setup, name),
            scale: column.scale.or_else(|| self.setup.property(name, "scale")?.parse().ok()),
            timing: is_time.then(|| Timing::of(self.setup, name)),
            ..column
        })
    }

    /// The name of the input column that an expression is, if it is nothing more.
    fn name_of(&self, expression: &Expression) -> Option<String> {
        expression.as_column().map(|index| self.inputs[index].0.clone())
    }
}

impl Scope for Planner<'_> {
    fn column(&mut self, name: &Ident) -> Result<Expression> {
        let name = resolve(name, &self.input_names());
        self.read(&name)
    }

    fn aggregate(&mut self, call: &Call) -> Option<Result<Expression>> {
        let message = format!("`{}` is an aggregate, which cannot stand in a key or in another aggregate", call.name);
        Function::named(&call.name).map(|_| Err(Error::settings(message)))
    }
}

/// A name without quotes is taken as it is written if there is such a column, and otherwise in lower case.
fn resolve(name: &Ident, known: &[&str]) -> String {
    let is_exact = name.quote_style.is_some() || known.contains(&name.value.as_str());
    if is_exact { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

//! The entries of `columns`. One that is more than a single aggregate is derived from the others.

use millrace_plugin::{Error, Result, closest};
use sqlparser::ast::{Expr, Ident};

use super::{Planner, resolve};
use crate::{
    expression::{Expression, Node},
    function::Function,
    kernel::Kernel,
    sql::{self, Binder, Call, Scope},
};

/// Adds the aggregates to the planner, and gives the derived columns. Their columns are those aggregates.
pub fn plan(
    planner: &mut Planner,
    columns: &[(String, String)],
    problems: &mut Vec<String>,
) -> Vec<(String, Expression)> {
    let place = |name: &str, text: &str| format!("with.columns.{name} = {text:?}");
    let before = problems.len();
    let mut formulas = Vec::new();
    for (name, text) in columns {
        let mut known = planner.input_names();
        known.extend(columns.iter().map(|(name, _)| name.as_str()));
        let written = if text.trim().eq_ignore_ascii_case("count") { "count(*)" } else { text };
        let planned = sql::parse(written, &known).and_then(|syntax| {
            let call = if let Expr::Function(function) = &syntax { Call::of(function)? } else { Call::default() };
            match Function::named(&call.name) {
                Some(function) => {
                    let definition = planner.define(name, function, &call)?;
                    planner.aggregates.push(definition);
                }
                None => formulas.push(Formula { name, text, syntax }),
            }
            Ok(())
        });
        problems.extend(planned.err().map(|error| format!("{}: {error}", place(name, text))));
    }
    // A formula would be blamed for the columns that have failed.
    if problems.len() > before {
        return Vec::new();
    }
    let mut results = Results { planner, formulas: &formulas, open: Vec::new() };
    let bound = formulas.iter().filter_map(|formula| {
        let bound = results.bind(formula).and_then(|expression| match expression.columns()[..] {
            [] => Err(Error::settings("a column needs an aggregate; put a constant in `by`")),
            _ => Ok((formula.name.to_owned(), expression)),
        });
        bound.map_err(|error| problems.push(format!("{}: {error}", place(formula.name, formula.text)))).ok()
    });
    bound.collect()
}

struct Formula<'a> {
    name: &'a str,
    text: &'a str,
    syntax: Expr,
}

/// What a derived column can name.
struct Results<'a, 's> {
    planner: &'a mut Planner<'s>,
    formulas: &'a [Formula<'a>],
    /// The formulas that are being bound, each for the one before it.
    open: Vec<&'a str>,
}

impl<'a> Results<'a, '_> {
    fn bind(&mut self, formula: &'a Formula) -> Result<Expression> {
        if self.open.contains(&formula.name) {
            return Err(Error::settings(format_args!("`{}` is derived from itself", formula.name)));
        }
        self.open.push(formula.name);
        let bound = Binder { zone: self.planner.zone.clone(), scope: self }.bind(&formula.syntax);
        self.open.pop();
        bound
    }

    fn result(&mut self, index: usize) -> Result<Expression> {
        let definition = &mut self.planner.aggregates[index];
        if matches!(definition.kernel, Kernel::Arrival { .. }) {
            return Err(Error::settings("nothing can be derived from a plain `first` or `last`; write `last(x by t)`"));
        }
        definition.is_read = true;
        let result = Expression::new(definition.kernel.outputs()[0].1, Node::Column(index));
        Ok(Expression { source_type: definition.source_type.clone(), ..result })
    }
}

impl Scope for Results<'_, '_> {
    fn column(&mut self, name: &Ident) -> Result<Expression> {
        let aggregates = self.planner.aggregates.iter().map(|definition| definition.name.as_str());
        let known: Vec<&str> = aggregates.chain(self.formulas.iter().map(|formula| formula.name)).collect();
        let name = resolve(name, &known);
        let is_input = self.planner.setup.type_of(&name).is_ok();
        match known.iter().position(|known| *known == name) {
            Some(index) if index < self.planner.aggregates.len() => self.result(index),
            Some(index) if !(is_input && self.open.contains(&name.as_str())) => {
                self.bind(&self.formulas[index - self.planner.aggregates.len()])
            }
            _ if is_input => Err(Error::settings(format_args!(
                "`{name}` is a column of the input, so it needs an aggregate, such as `sum({name})` or `min({name})`"
            ))),
            _ => Err(Error::settings(format_args!("`columns` has no `{name}`; {}", closest(&name, &known)))),
        }
    }

    fn aggregate(&mut self, call: &Call) -> Option<Result<Expression>> {
        let function = Function::named(&call.name)?;
        let owner = self.open.last()?;
        let is_free = |name: &String| {
            self.planner.aggregates.iter().all(|it| it.name != *name) && self.formulas.iter().all(|it| it.name != name)
        };
        let name = (1..).map(|number| format!("{owner}_{number}")).find(is_free)?;
        Some(self.planner.define(&name, function, call).and_then(|new| {
            let aggregates = &mut self.planner.aggregates;
            let same = aggregates
                .iter()
                .position(|it| it.kernel == new.kernel && it.operands == new.operands && it.filter == new.filter);
            let index = same.unwrap_or_else(|| {
                aggregates.push(new);
                aggregates.len() - 1
            });
            self.result(index)
        }))
    }
}

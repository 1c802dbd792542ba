//! Input that another rollup has made: its partial result, or the table in which it is stored.

use millrace_plugin::{Error, Merge, Result, Type};

use super::{Planner, aggregates::Parameters};
use crate::{expression::Expression, function::Function, kernel::Kernel};

impl Planner<'_> {
    /// The aggregate that goes on from an upstream rollup's column of the same function, through its companions.
    pub fn continued(
        &mut self,
        function: Function,
        value: &Expression,
        Parameters { rank, limit }: Parameters,
    ) -> Result<Option<(Kernel, Vec<Expression>)>> {
        let Some(column) = self.name_of(value) else { return Ok(None) };
        let companion = |suffix: &str| {
            let name = format!("{column}{suffix}");
            let ty = self.setup.type_of(&name).ok()?;
            // In a table, only a sketch is sure to be one by its name and type.
            let is_state =
                if self.partial { self.upstream_rule(&name) == Some(Merge::Plugin) } else { suffix == "_sketch" };
            is_state.then_some(ty)
        };
        let ty = value.ty;
        let is_sketched = companion("_sketch") == Some(Type::Bytes) && matches!(ty, Type::Int64 | Type::Float64);
        let kernel = match (function, ty, companion("_values")) {
            (Function::Distinct, Type::Int64, _) => Some(Kernel::Distinct { sketches: true }),
            (Function::Quantile, Type::Float64, _) => Some(Kernel::Quantile { rank, sketches: true }),
            (Function::Sum | Function::Avg | Function::CountDistinct, ..) if is_sketched && !self.partial => {
                let merged =
                    if ty == Type::Int64 { format!("distinct({column})") } else { format!("quantile({column}, RANK)") };
                return Err(Error::settings(format_args!(
                    "`{column}` is the number of a sketch, and such numbers do not add up; `{merged}` merges the \
                     sketches, and `{column} + 0` is the plain number"
                )));
            }
            (Function::Avg, Type::Numeric | Type::Float64 | Type::Interval, _) if companion("_squares").is_none() => {
                Some(Kernel::Avg(ty))
            }
            (Function::Variance(spread), Type::Numeric | Type::Float64, _) => Some(Kernel::Variance { ty, spread }),
            (Function::CountDistinct, _, Some(Type::Array(&item))) => Some(Kernel::CountDistinct(item)),
            (Function::Top, _, Some(Type::Array(&item))) => Some(Kernel::Top { item, limit }),
            (Function::First, ..) => companion("_first_by").map(|by| Kernel::Ranked { ty, by, last: false }),
            (Function::Last, ..) => companion("_last_by").map(|by| Kernel::Ranked { ty, by, last: true }),
            _ => None,
        };
        let Some(kernel) = kernel else { return Ok(None) };
        let state = kernel.outputs().split_off(kernel.state_start());
        if state.iter().any(|&(suffix, ty)| companion(suffix) != Some(ty)) {
            return Ok(None);
        }
        if !self.partial {
            self.revisions.insert("stored sketches");
        }
        let state = state.iter().map(|(suffix, _)| self.read(&format!("{column}{suffix}")));
        Ok(Some((kernel, state.collect::<Result<_>>()?)))
    }

    pub fn count_rows(&self) -> Result<Kernel> {
        if self.partial {
            return Err(Error::settings(
                "the input is another aggregator's partial result, so counting its rows would depend on how they were \
                 split; count there, and sum that column here",
            ));
        }
        Ok(Kernel::Count)
    }

    /// Refuses a function whose result would depend on how the upstream aggregator split its rows.
    pub fn check_split(&self, function: Function, kernel: &Kernel, value: &Expression) -> Result<()> {
        use Function::*;
        if !self.partial {
            return Ok(());
        }
        let name = function.name();
        let help = format!("take {name} there too, and {name} of that column here");
        let column = self.name_of(value);
        if column.is_none() {
            self.check_keys_only(value, &help)?;
        }
        let rule = column.as_ref().and_then(|column| self.upstream_rule(column));
        let what = column.map_or("the argument".into(), |column| format!("`{column}`"));
        match (function, rule) {
            (Min | Max | BitOr | BoolAnd | BoolOr | Union | Distinct | CountDistinct, None) => Ok(()),
            (Sum | Min | Max | BitOr | BoolAnd | BoolOr | Union, Some(rule)) if rule == kernel.rule() => Ok(()),
            (Count, _) => Err(split(&what, "repeats with each split", "count there, and sum that column here")),
            (First | Last, _) => {
                let help = format!("take {name}(x by t) there and {name}(x) of that column here, or use min or max");
                Err(split(&what, "arrives in no fixed order", &help))
            }
            (_, Some(_)) => Err(split(&what, &format!("was not made by {name}"), &help)),
            (_, None) => Err(split(&what, "is part of its key", &help)),
        }
    }

    /// Refuses an expression that reads more of a partial result than its key.
    pub fn check_keys_only(&self, expression: &Expression, help: &str) -> Result<()> {
        let mut names = expression.columns().into_iter().map(|index| &self.inputs[index].0);
        match names.find(|name| self.upstream_rule(name).is_some()) {
            Some(name) => Err(split(&format!("`{name}`"), "is not part of its key", help)),
            None => Ok(()),
        }
    }

    /// How the upstream aggregator merges a column, unless it is a key column or the input is plain rows.
    fn upstream_rule(&self, column: &str) -> Option<Merge> {
        let rule = self.setup.property(column, "merge").filter(|_| self.partial)?;
        Some(Merge::named(rule).unwrap_or(Merge::Plugin))
    }
}

fn split(subject: &str, what: &str, help: &str) -> Error {
    Error::settings(format_args!(
        "the input is another aggregator's partial result and {subject} {what}, so this would depend on how rows were \
         split; {help}"
    ))
}

//! One call of an aggregate function.

use millrace_plugin::{Error, Result, Type};
use sqlparser::ast::{Expr, Value};

use super::Planner;
use crate::{
    aggregate::Definition,
    column_type::SourceType,
    expression::{Expression, Node, Operation},
    function::Function,
    kernel::Kernel,
    order::is_ordered,
    sql::{self, Call},
};

/// What follows the value in a call.
#[derive(Clone, Copy, Default)]
pub struct Parameters {
    pub rank: f64,
    pub limit: usize,
}

impl Planner<'_> {
    pub fn define(&mut self, name: &str, function: Function, call: &Call) -> Result<Definition> {
        let function = match (function, call.distinct) {
            (Function::Count, true) => Function::CountDistinct,
            (_, true) => return Err(Error::settings("only `count` takes `distinct`")),
            (_, false) => function,
        };
        if call.order_by.is_some() && !matches!(function, Function::First | Function::Last) {
            return Err(Error::settings("only `first` and `last` take `by`"));
        }
        let parameters = parameters(function, &call.arguments)?;
        let mut filter = call.filter.map(|filter| self.binder().condition(filter)).transpose()?;
        filter.iter().try_for_each(|filter| self.check_keys_only(filter, "filter by its key columns only"))?;

        let value = call.arguments.first().map(|value| self.bind(value)).transpose()?;
        let (kernel, arguments) = match (value.clone(), call.order_by) {
            (None, _) => (self.count_rows()?, Vec::new()),
            (Some(value), Some(by)) => {
                let by = self.bind(by)?;
                (self.ranked(function, &value, &by)?, vec![value, by])
            }
            (Some(value), None) => match self.continued(function, &value, parameters)? {
                Some(continued) => continued,
                None => self.of_values(function, value, parameters)?,
            },
        };
        if filter.is_some() && matches!(kernel, Kernel::Arrival { .. }) {
            return Err(Error::settings("a plain `first` or `last` takes no filter; write `last(x by t)`"));
        }
        // A stored table can have rows without a sketch, as from an outer join.
        if !self.partial
            && matches!(kernel, Kernel::Distinct { sketches: true } | Kernel::Quantile { sketches: true, .. })
        {
            let present = Expression::operation(Type::Bool, Operation::Not, [sql::is_null(arguments[0].clone())]);
            filter = Some(Expression::new(Type::Bool, Node::And([present].into_iter().chain(filter).collect())));
        }

        let place = format!("column `{name}`");
        let filter = filter.map(|filter| self.operands.add(filter, None, &place));
        let gives_values = !matches!(function, Function::Count | Function::CountDistinct | Function::Distinct);
        Ok(Definition {
            name: name.into(),
            source_type: value.filter(|_| gives_values).map(|value| value.source_type).unwrap_or_default(),
            scale: arguments.iter().find(|it| it.ty == Type::Numeric).or(arguments.first()).and_then(|it| it.scale),
            operands: arguments.into_iter().map(|argument| self.operands.add(argument, filter, &place)).collect(),
            kernel,
            filter,
            is_read: false,
        })
    }

    fn of_values(
        &self,
        function: Function,
        mut value: Expression,
        parameters: Parameters,
    ) -> Result<(Kernel, Vec<Expression>)> {
        use Function::*;
        let ty = value.ty;
        let float = matches!(ty, Type::Float32 | Type::Float64);
        let number = ty.is_integer() || float || ty == Type::Numeric;
        let item = if let Type::Array(item) = ty { *item } else { ty };
        let (kernel, suits) = match (function, &value.source_type) {
            (Min | Max, SourceType::Enum(labels)) => {
                (Kernel::ExtremeLabel { labels: labels.clone(), max: function == Max }, ty == Type::Text)
            }
            (Min | Max | Sum | Avg, other @ SourceType::Other(_)) => {
                return Err(other.unknown(if matches!(function, Min | Max) { "order" } else { "arithmetic" }));
            }
            (Count, _) => (Kernel::Count, true),
            (CountDistinct, _) => (Kernel::CountDistinct(ty), is_ordered(ty)),
            (Top, _) => (Kernel::Top { item: ty, limit: parameters.limit }, is_ordered(ty)),
            // A sum of partial sums keeps their type, so that it is what one rollup would have given.
            (Sum, _) => (Kernel::Sum { ty, widen: !self.partial }, number || ty == Type::Interval),
            (Avg, _) => (Kernel::Avg(ty), number || ty == Type::Interval),
            (Variance(spread), _) => {
                (Kernel::Variance { ty: if float { Type::Float64 } else { Type::Numeric }, spread }, number)
            }
            (Min | Max, _) => (Kernel::Extreme { ty, max: function == Max }, is_ordered(ty)),
            (BoolAnd | BoolOr, _) => (Kernel::Extreme { ty, max: function == BoolOr }, ty == Type::Bool),
            (BitOr, _) => (Kernel::BitOr(ty), ty.is_integer() || matches!(ty, Type::Bool | Type::Bits)),
            (Union, _) => (Kernel::Union(item), is_ordered(item)),
            (First | Last, _) => (Kernel::Arrival { ty, last: function == Last }, true),
            (Distinct, _) => (Kernel::Distinct { sketches: false }, true),
            (Quantile, _) => (Kernel::Quantile { rank: parameters.rank, sketches: false }, number),
        };
        if !suits {
            let what = self.name_of(&value).map_or("its argument".into(), |name| format!("`{name}`"));
            return Err(Error::settings(format_args!("{} cannot take {what}, which is {ty}", function.name())));
        }
        if matches!(function, CountDistinct | Top | Union | Distinct) {
            value.source_type.check_grouping()?;
        }
        self.check_split(function, &kernel, &value)?;
        // Otherwise the spelling that is stored would be the one that came first.
        if matches!(function, CountDistinct | Top) && (float || ty == Type::Numeric) {
            value = Expression::operation(ty, Operation::Normalize, [value]);
        }
        Ok((kernel, vec![value]))
    }

    fn ranked(&self, function: Function, value: &Expression, by: &Expression) -> Result<Kernel> {
        if !is_ordered(by.ty) {
            let what = self.name_of(by).map_or("what follows `by`".into(), |name| format!("`{name}`"));
            return Err(Error::settings(format_args!("{what} is {}, which has no order", by.ty)));
        }
        by.source_type.check_order()?;
        let help = format!("take {0}(x by t) there, and {0}(x) of that column here", function.name());
        [value, by].into_iter().try_for_each(|argument| self.check_keys_only(argument, &help))?;
        Ok(Kernel::Ranked { ty: value.ty, by: by.ty, last: function == Function::Last })
    }
}

fn parameters(function: Function, arguments: &[&Expr]) -> Result<Parameters> {
    let number = match arguments {
        [_, Expr::Value(value)] if let Value::Number(digits, _) = &value.value => digits.as_str(),
        _ => "",
    };
    let (parameters, expected) = match function {
        Function::Quantile => (
            number.parse().ok().filter(|rank| (0.0..=1.0).contains(rank)).map(|rank| Parameters { rank, limit: 0 }),
            "a value and a rank from 0 to 1, as in quantile(x, 0.95)",
        ),
        Function::Top => (
            number.parse().ok().filter(|limit| *limit > 0).map(|limit| Parameters { rank: 0.0, limit }),
            "a value and how many to keep, as in top(x, 10)",
        ),
        Function::Count => ((arguments.len() <= 1).then(Parameters::default), "one argument or `*`"),
        _ => ((arguments.len() == 1).then(Parameters::default), "one argument"),
    };
    parameters.ok_or_else(|| Error::settings(format_args!("{} takes {expected}", function.name())))
}

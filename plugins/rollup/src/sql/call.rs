//! The parts of a function call that `rollup` has a use for.

use millrace_plugin::{Error, Result};
use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    ObjectNamePart,
};

use super::unsupported;

#[derive(Default)]
pub struct Call<'a> {
    /// In lower case.
    pub name: String,
    /// Empty for `*`.
    pub arguments: Vec<&'a Expr>,
    pub distinct: bool,
    pub order_by: Option<&'a Expr>,
    pub filter: Option<&'a Expr>,
}

impl<'a> Call<'a> {
    pub fn of(function: &'a Function) -> Result<Self> {
        let [ObjectNamePart::Identifier(name)] = &function.name.0[..] else {
            return Err(unsupported("a function with a schema"));
        };
        let name = name.value.to_ascii_lowercase();
        if !function.within_group.is_empty() {
            return Err(Error::settings("`within group` needs all rows at once; write `quantile(x, rank)`"));
        }
        let list = match (&function.args, &function.parameters, &function.over, function.null_treatment) {
            (FunctionArguments::List(list), FunctionArguments::None, None, None) => list,
            _ => return Err(unsupported(format_args!("this use of `{name}`"))),
        };
        let argument = |argument: &'a FunctionArg| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => Ok(expression),
            _ => Err(unsupported(format_args!("this argument of `{name}`"))),
        };
        let arguments = match &list.args[..] {
            [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] => Vec::new(),
            all => all.iter().map(argument).collect::<Result<_>>()?,
        };
        let order_by = match &list.clauses[..] {
            [] => None,
            [FunctionArgumentClause::OrderBy(order)]
                if order.len() == 1 && order[0].options.sort.is_none() && order[0].options.nulls_first.is_none() =>
            {
                Some(&order[0].expr)
            }
            _ => return Err(unsupported(format_args!("this clause of `{name}`"))),
        };
        let distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        Ok(Self { name, arguments, distinct, order_by, filter: function.filter.as_deref() })
    }

    pub fn is_plain(&self) -> bool {
        !self.distinct && self.order_by.is_none() && self.filter.is_none()
    }
}

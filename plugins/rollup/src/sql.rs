//! From the text of `by` and `columns` to typed expressions, by PostgreSQL's rules. What those would make of it
//! differently is refused.

mod call;
mod coerce;
mod functions;
mod operators;
mod parse;
mod times;

pub use call::Call;
use exact::{Exact, Rounding};
use millrace_plugin::{Error, Result, Type};
pub use parse::{parse, parse_aliased};
use sqlparser::ast::{self, CastKind, CeilFloorKind, DateTimeField, Expr, Ident, InTarget, UnaryOperator};

use crate::{
    calendar::Zone,
    expression::{Comparison, Expression, Node, Operation, Value},
};

/// What names and aggregate functions stand for.
pub trait Scope {
    fn column(&mut self, name: &Ident) -> Result<Expression>;

    /// Gives `None` if the function is no aggregate.
    fn aggregate(&mut self, call: &Call) -> Option<Result<Expression>>;
}

pub struct Binder<'a> {
    pub scope: &'a mut dyn Scope,
    /// The step's `zone`, if it states one.
    pub zone: Option<Zone>,
}

impl Binder<'_> {
    pub fn bind(&mut self, syntax: &Expr) -> Result<Expression> {
        match syntax {
            Expr::Nested(inner) => self.bind(inner),
            Expr::Identifier(name) => self.scope.column(name),
            Expr::Value(value) => literal(&value.value),
            Expr::TypedString(typed) => self.cast_as(literal(&typed.value.value)?, &typed.data_type),
            Expr::Interval(ast::Interval { value, leading_field: None, .. }) => {
                let text = self.bind(value)?;
                self.cast(text, Type::Interval)
            }
            Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, format: None } => {
                let value = self.bind(expr)?;
                self.cast_as(value, data_type)
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(self.condition(expr)?),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => self.negative(expr),
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right),
            Expr::IsNull(value) => Ok(is_null(self.bind(value)?)),
            Expr::IsNotNull(value) => not(is_null(self.bind(value)?)),
            Expr::IsTrue(value) => Ok(is_true(self.condition(value)?)),
            Expr::IsNotTrue(value) => not(is_true(self.condition(value)?)),
            Expr::IsFalse(value) => Ok(is_true(not(self.condition(value)?)?)),
            Expr::IsNotFalse(value) => not(is_true(not(self.condition(value)?)?)),
            Expr::IsNotDistinctFrom(left, right) => self.not_distinct(left, right),
            Expr::IsDistinctFrom(left, right) => not(self.not_distinct(left, right)?),
            Expr::Between { expr, negated, low, high } => {
                let limits = vec![
                    self.compared(expr, Comparison::AtLeast, low)?,
                    self.compared(expr, Comparison::AtMost, high)?,
                ];
                not_if(*negated, Expression::new(Type::Bool, Node::And(limits)))
            }
            Expr::In { expr, target: InTarget::List(list), negated, global: false } => {
                not_if(*negated, self.in_list(expr, list)?)
            }
            Expr::AnyOp { left, compare_op: ast::BinaryOperator::Eq, right, .. } => self.in_array(left, right),
            Expr::Like { negated, any: false, expr, pattern, escape_char: None }
            | Expr::ILike { negated, any: false, expr, pattern, escape_char: None } => {
                not_if(*negated, self.like(expr, pattern, matches!(syntax, Expr::ILike { .. }))?)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                let time = self.bind(timestamp)?;
                let zone = self.bind(time_zone)?;
                self.at_time_zone(time, zone)
            }
            Expr::Extract { field, expr, .. } => {
                let time = self.bind(expr)?;
                self.extract(field, time)
            }
            Expr::Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) }
            | Expr::Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                let number = self.bind(expr)?;
                let rounding = if matches!(syntax, Expr::Ceil { .. }) { Rounding::Ceiling } else { Rounding::Floor };
                self.round(number, rounding, None)
            }
            Expr::Function(function) => {
                let call = Call::of(function)?;
                self.scope.aggregate(&call).unwrap_or_else(|| self.function(&call))
            }
            _ => Err(unsupported("part of this expression")),
        }
    }

    pub fn condition(&mut self, syntax: &Expr) -> Result<Expression> {
        let condition = self.bind(syntax)?;
        self.expect(condition, Type::Bool, "a condition")
    }

    fn bind_all<'s>(&mut self, syntax: impl IntoIterator<Item = &'s Expr>) -> Result<Vec<Expression>> {
        syntax.into_iter().map(|syntax| self.bind(syntax)).collect()
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        whens: &[ast::CaseWhen],
        otherwise: Option<&Expr>,
    ) -> Result<Expression> {
        let mut results = self.bind_all(whens.iter().map(|when| &when.result).chain(otherwise))?;
        results.resize(whens.len() + 1, Expression::new(Type::Text, Node::Untyped(None)));
        let mut conditions = Vec::new();
        for when in whens {
            conditions.push(match operand {
                Some(operand) => self.compared(operand, Comparison::Equal, &when.condition)?,
                None => self.condition(&when.condition)?,
            });
        }
        self.one_of(results, |results| {
            let mut conditions = conditions.into_iter();
            Node::Case(results.into_iter().flat_map(|result| conditions.next().into_iter().chain([result])).collect())
        })
    }
}

/// The way out of all that the subset lacks.
pub fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::settings(format_args!(
        "{what} is not in the SQL that `rollup` takes; work it out in the source's `computed`, where any SQL goes"
    ))
}

fn literal(value: &ast::Value) -> Result<Expression> {
    match value {
        ast::Value::Number(digits, false) => number(digits),
        ast::Value::SingleQuotedString(text) => Ok(Expression::new(Type::Text, Node::Untyped(Some(text.clone())))),
        ast::Value::Boolean(truth) => Ok(constant(Type::Bool, (*truth).into())),
        ast::Value::Null => Ok(Expression::new(Type::Text, Node::Untyped(None))),
        _ => Err(unsupported("this kind of constant")),
    }
}

fn number(digits: &str) -> Result<Expression> {
    Ok(match digits.parse::<i64>() {
        Ok(whole) => {
            constant(if i32::try_from(whole).is_ok() { Type::Int32 } else { Type::Int64 }, Value::Integer(whole))
        }
        Err(_) => constant(Type::Numeric, Exact::parse(digits.as_bytes()).map_err(Error::settings)?.into()),
    })
}

fn constant(ty: Type, value: Value<'static>) -> Expression {
    let scale = match &value {
        Value::Numeric(number) => Some(number.scale()),
        Value::Integer(_) | Value::Null => Some(0),
        _ => None,
    };
    Expression { scale, ..Expression::new(ty, Node::Constant(value)) }
}

/// An operation on constants is worked out at once, so that a mistake in it shows when the step opens.
fn apply(ty: Type, operation: Operation, arguments: impl Into<Vec<Expression>>) -> Result<Expression> {
    let expression = Expression::operation(ty, operation, arguments);
    if !expression.columns().is_empty() {
        return Ok(expression);
    }
    let value = expression.value(&[], 0).map_err(|fault| Error::settings(fault.message()))?;
    Ok(constant(ty, value.into_constant()))
}

fn not(condition: Expression) -> Result<Expression> {
    apply(Type::Bool, Operation::Not, [condition])
}

fn not_if(negated: bool, condition: Expression) -> Result<Expression> {
    if negated { not(condition) } else { Ok(condition) }
}

pub fn is_null(value: Expression) -> Expression {
    Expression::new(Type::Bool, Node::IsNull(Box::new(value)))
}

fn is_true(condition: Expression) -> Expression {
    Expression::new(Type::Bool, Node::Coalesce(vec![condition, constant(Type::Bool, false.into())]))
}

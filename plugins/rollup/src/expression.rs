//! Typed expressions, and how they are worked out.
//!
//! Rows are taken one at a time, so that a `case` or a `filter` keeps a row from an operation that would fail on it.

mod arithmetic;
mod cast;
mod json;
mod operation;
mod text;
mod time;
mod value;

pub use arithmetic::Arithmetic;
use millrace_plugin::{Column, Error, Result, Type};
pub use operation::{Comparison, Operation};
pub use time::Field;
pub use value::{Fault, Value};

use crate::{column_type::SourceType, timing::Timing};

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub ty: Type,
    pub node: Node,
    pub source_type: SourceType,
    /// For a `numeric`, the most digits that follow the point, if that is known.
    pub scale: Option<u32>,
    pub timing: Option<Timing>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// By its index among those that the expression is given.
    Column(usize),
    Constant(Value<'static>),
    /// A string or a null whose type follows from where it is used.
    Untyped(Option<String>),
    /// Of up to three arguments. It is null if any of them is.
    Operation(Operation, Vec<Expression>),
    IsNull(Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    /// Conditions and their results by turns, then the result otherwise.
    Case(Vec<Expression>),
    Coalesce(Vec<Expression>),
    /// `greatest` or `least`: the argument that compares so with the others.
    Extreme(Comparison, Vec<Expression>),
    /// Whether an array has an item that equals a value, as `value = any(array)`.
    Any(Box<[Expression; 2]>),
}

impl Expression {
    pub fn new(ty: Type, node: Node) -> Self {
        Self { ty, node, source_type: SourceType::Plain, scale: ty.is_integer().then_some(0), timing: None }
    }

    pub fn operation(ty: Type, operation: Operation, arguments: impl Into<Vec<Self>>) -> Self {
        Self::new(ty, Node::Operation(operation, arguments.into()))
    }

    pub fn as_column(&self) -> Option<usize> {
        if let Node::Column(index) = self.node { Some(index) } else { None }
    }

    /// The columns that it reads, in order.
    pub fn columns(&self) -> Vec<usize> {
        let arguments = match &self.node {
            Node::Column(index) => return vec![*index],
            Node::Constant(_) | Node::Untyped(_) => &[][..],
            Node::IsNull(argument) => std::slice::from_ref(&**argument),
            Node::Any(arguments) => &arguments[..],
            Node::Operation(_, arguments)
            | Node::And(arguments)
            | Node::Or(arguments)
            | Node::Case(arguments)
            | Node::Coalesce(arguments)
            | Node::Extreme(_, arguments) => arguments,
        };
        let mut columns: Vec<usize> = arguments.iter().flat_map(Self::columns).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Its value in each row, or a null where `wanted` says that none is needed.
    pub fn evaluate(&self, columns: &[&Column], rows: usize, wanted: Option<&[bool]>) -> Result<Column> {
        let mut out = Column::new(self.ty);
        let is_wanted = |row: usize| wanted.is_none_or(|wanted| wanted[row]);
        let value = |row| self.value(columns, row).map_err(|fault| Error::row(row, fault.message()));
        let encoded = match self.columns()[..] {
            [only] => columns[only].keys().map(|keys| (keys, columns[only].entries())),
            _ => None,
        };
        let Some((keys, entries)) = encoded else {
            for row in 0..rows {
                if is_wanted(row) { value(row)?.push_to(&mut out) } else { out.push_null() }
            }
            return Ok(out);
        };
        // A function of one dictionary is worked out once for each entry.
        const NULL: u32 = 0;
        out.push_null();
        let mut known = vec![NULL; entries];
        let mut results = vec![NULL; rows];
        for row in (0..rows).filter(|&row| is_wanted(row)) {
            let result = &mut known[keys[row] as usize];
            if *result == NULL {
                *result = out.entries() as u32;
                value(row)?.push_to(&mut out);
            }
            results[row] = *result;
        }
        Ok(out.with_keys(results))
    }

    pub fn value<'a>(&'a self, columns: &[&'a Column], row: usize) -> Result<Value<'a>, Fault> {
        let of = |argument: &'a Self| argument.value(columns, row);
        Ok(match &self.node {
            Node::Column(index) => Value::read(columns[*index], columns[*index].entry(row))?,
            Node::Constant(value) => value.borrowed(),
            Node::Untyped(text) => text.as_ref().map_or(Value::Null, |text| Value::Bytes(text.as_bytes().into())),
            Node::Operation(operation, arguments) => {
                let mut values = [Value::Null, Value::Null, Value::Null];
                for (value, argument) in values.iter_mut().zip(arguments) {
                    *value = of(argument)?;
                    if value.is_null() {
                        return Ok(Value::Null);
                    }
                }
                operation.apply(values, arguments[0].ty, self.ty)?
            }
            Node::IsNull(argument) => of(argument)?.is_null().into(),
            Node::And(arguments) => decide(false, arguments.iter().map(of))?,
            Node::Or(arguments) => decide(true, arguments.iter().map(of))?,
            Node::Case(parts) => {
                for [condition, result] in parts.as_chunks().0 {
                    if of(condition)?.truth() == Some(true) {
                        return of(result);
                    }
                }
                of(&parts[parts.len() - 1])?
            }
            Node::Coalesce(arguments) => {
                arguments.iter().map(of).find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))?
            }
            Node::Extreme(comparison, arguments) => {
                let mut held = Value::Null;
                for argument in arguments {
                    let value = of(argument)?;
                    if !value.is_null() && (held.is_null() || comparison.holds(value.compare(&held))) {
                        held = value;
                    }
                }
                held
            }
            Node::Any(arguments) => {
                let Value::Array(arrays, entry) = of(&arguments[1])? else { return Ok(Value::Null) };
                let sought = of(&arguments[0])?;
                let equals = |item| {
                    let item = Value::read(arrays.items(), item)?;
                    Ok(if item.is_null() || sought.is_null() {
                        Value::Null
                    } else {
                        item.compare(&sought).is_eq().into()
                    })
                };
                decide(true, arrays.span(entry).map(equals))?
            }
        })
    }
}

/// `or` if `decisive` is true, and otherwise `and`. It looks no further than it must.
fn decide<'a>(decisive: bool, values: impl Iterator<Item = Result<Value<'a>, Fault>>) -> Result<Value<'a>, Fault> {
    let mut result = Value::from(!decisive);
    for value in values {
        match value?.truth() {
            Some(truth) if truth == decisive => return Ok(decisive.into()),
            Some(_) => {}
            None => result = Value::Null,
        }
    }
    Ok(result)
}

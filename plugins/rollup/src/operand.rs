//! The keys, arguments and filters of a step, each worked out once for each batch.

use std::borrow::Cow;

use millrace_plugin::{Column, Result};

use crate::expression::{Expression, Node, Operation};

#[derive(Default)]
pub struct Operands(Vec<Operand>);

struct Operand {
    expression: Expression,
    /// An earlier operand. Rows for which it is not true are left out, since the expression may fail on them.
    filter: Option<usize>,
    /// The first setting that uses it.
    place: String,
}

impl Operands {
    /// Gives its index, which equal ones share.
    pub fn add(&mut self, expression: Expression, filter: Option<usize>, place: &str) -> usize {
        let filter = filter.filter(|_| expression.as_column().is_none());
        let known = self.0.iter().position(|known| known.filter == filter && known.expression == expression);
        known.unwrap_or_else(|| {
            self.0.push(Operand { expression, filter, place: place.into() });
            self.0.len() - 1
        })
    }

    pub fn evaluate<'a>(&self, columns: &[&'a Column], rows: usize) -> Result<Vec<Cow<'a, Column>>> {
        let mut results: Vec<Cow<Column>> = Vec::new();
        for Operand { expression, filter, place } in &self.0 {
            results.push(match &expression.node {
                Node::Column(index) => Cow::Borrowed(columns[*index]),
                Node::Operation(Operation::Bucket(bucket), times) if let Some(index) = times[0].as_column() => {
                    Cow::Owned(bucket.apply(columns[index]))
                }
                _ => {
                    let wanted = filter.map(|filter| truths(&results[filter]));
                    Cow::Owned(
                        expression.evaluate(columns, rows, wanted.as_deref()).map_err(|error| error.within(place))?,
                    )
                }
            });
        }
        Ok(results)
    }
}

/// Whether each row of a condition is true.
pub fn truths(condition: &Column) -> Vec<bool> {
    condition.map_entries(|entry| !condition.is_null(entry) && condition.integer(entry) != 0)
}

//! A column that is worked out from the results of aggregates, anew after every merge.

use millrace_plugin::{Column, Error, Output, Result, Rows};

use crate::{
    aggregate::Aggregate,
    expression::{Expression, Fault},
};

pub struct Derived {
    pub name: String,
    /// Its columns are the step's aggregates.
    pub expression: Expression,
    pub output: Output,
}

impl Derived {
    /// For the `rows` that the aggregates have written.
    pub fn write(&self, aggregates: &[Aggregate], rows: usize, out: &mut Rows) -> Result<()> {
        let results: Vec<&Column> = aggregates.iter().map(|aggregate| out.column(aggregate.result())).collect();
        let mut column = Column::new(self.expression.ty);
        for row in 0..rows {
            match self.expression.value(&results, row) {
                Ok(value) => value.push_to(&mut column),
                // A divisor can be zero in part of a group and not in the whole, so failing would depend on the split.
                Err(Fault::Undefined(_)) => column.push_null(),
                Err(Fault::Invalid(why)) => return Err(Error::other(format_args!("column `{}`: {why}", self.name))),
            }
        }
        *out.column_mut(self.output) = column;
        Ok(())
    }
}

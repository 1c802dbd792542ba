//! The types of number that a counter can have. They compare and subtract as in PostgreSQL.

use exact::{Exact, compare_floats};
use millrace_plugin::{Column, types::Numeric};

type Result<T> = std::result::Result<T, &'static str>;

const NULL: &str = "the value is null";

pub trait Reading: Sized {
    fn read(column: &Column, entry: usize) -> Result<Self>;
    fn is_below(&self, other: &Self) -> bool;
    fn minus(&self, other: &Self) -> Result<Self>;
    fn write(&self, column: &mut Column);
}

impl Reading for i64 {
    fn read(column: &Column, entry: usize) -> Result<Self> {
        if column.is_null(entry) { Err(NULL) } else { Ok(column.integer(entry)) }
    }

    fn is_below(&self, other: &Self) -> bool {
        self < other
    }

    fn minus(&self, other: &Self) -> Result<Self> {
        self.checked_sub(*other)
            .ok_or("the increase is too large for a bigint; cast the value to `numeric` in the source's `computed`")
    }

    fn write(&self, column: &mut Column) {
        column.push_integer(*self);
    }
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Reading for $float {
            fn read(column: &Column, entry: usize) -> Result<Self> {
                column.raw(entry).and_then(|bytes| bytes.try_into().ok()).map(Self::from_le_bytes).ok_or(NULL)
            }

            fn is_below(&self, other: &Self) -> bool {
                compare_floats((*self).into(), (*other).into()).is_lt()
            }

            fn minus(&self, other: &Self) -> Result<Self> {
                let difference = self - other;
                if difference.is_infinite() && self.is_finite() && other.is_finite() {
                    return Err("the increase is too large for the value's type");
                }
                Ok(difference)
            }

            fn write(&self, column: &mut Column) {
                column.push_raw(&self.to_le_bytes());
            }
        }
    )*};
}

floats!(f32, f64);

impl Reading for Exact {
    fn read(column: &Column, entry: usize) -> Result<Self> {
        Self::parse(column.raw(entry).ok_or(NULL)?)
    }

    fn is_below(&self, other: &Self) -> bool {
        self.compare(other).is_lt()
    }

    fn minus(&self, other: &Self) -> Result<Self> {
        let mut difference = other.negated();
        difference.add(self);
        Ok(difference)
    }

    fn write(&self, column: &mut Column) {
        column.push::<Numeric>(self.to_string());
    }
}

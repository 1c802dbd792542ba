//! Equality as SQL has it, for grouping and joining.

use crate::{Column, Decimal, IntervalValue, Type};

impl Type {
    /// Whether [`Column::identity`] is the same as [`Column::raw`] for this type.
    pub const fn is_its_own_identity(self) -> bool {
        use Type::*;
        !matches!(self, Int16 | Int32 | Float32 | Float64 | Numeric | Interval | Array(_))
    }
}

impl Column {
    /// Bytes that two entries share exactly when `GROUP BY` puts them together, or `None` for a null.
    ///
    /// So `1.0` is `1.00`, `-0` is `0`, `NaN` is `NaN`, and a day is 24 hours. Integers of any width compare with
    /// each other, as do floats. JSON compares as text. `scratch` holds the bytes when the column does not.
    #[inline(always)]
    pub fn identity<'a>(&'a self, entry: usize, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if self.ty().is_its_own_identity() {
            return self.raw(entry);
        }
        if self.is_null(entry) {
            return None;
        }
        scratch.clear();
        self.write_identity(entry, scratch);
        Some(scratch)
    }

    fn write_identity(&self, entry: usize, out: &mut Vec<u8>) {
        // Adding zero turns -0 into 0.
        let float = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 }.to_le_bytes();
        match self.ty() {
            Type::Int16 | Type::Int32 => out.extend(self.integer(entry).to_le_bytes()),
            Type::Float32 => out.extend(float(f32::from_le_bytes(self.fixed(entry)).into())),
            Type::Float64 => out.extend(float(f64::from_le_bytes(self.fixed(entry)))),
            Type::Interval => {
                out.extend(IntervalValue::from_le_bytes(self.fixed(entry)).nominal_microseconds().to_le_bytes());
            }
            Type::Numeric => match Decimal::parse(self.varying(entry)).map(Decimal::normal) {
                Some((rank, place, digits)) => {
                    out.push(rank as u8);
                    out.extend(place.to_le_bytes());
                    out.extend(digits);
                }
                None => out.extend(self.varying(entry)),
            },
            Type::Array(_) => {
                for item in self.span(entry) {
                    // Each item ends with its length, or with zero for a null.
                    let start = out.len();
                    if !self.items().is_null(item) {
                        self.items().write_identity(item, out);
                        out.push(1);
                    }
                    out.extend(((out.len() - start) as u32).to_le_bytes());
                }
            }
            _ => out.extend(self.raw(entry).unwrap_or_default()),
        }
    }
}

//! Batches into the rows of a binary COPY.

use arrow::{
    array::{Array, AsArray, StringArray},
    buffer::{BooleanBuffer, Buffer, NullBuffer},
    datatypes::{Date32Type, TimestampMicrosecondType},
};
use millrace_model::{Batch, Type};

use crate::{
    Target,
    numeric::Numeric,
    value::split_bits,
    wire::{self, EPOCH_DAYS, EPOCH_MICROS},
};

/// Writes rows for `COPY ... FROM STDIN (FORMAT binary)`, to go between [`Self::HEADER`] and [`Self::TRAILER`].
#[derive(Clone, Debug)]
pub struct Encoder {
    targets: Vec<Target>,
}

impl Encoder {
    pub const HEADER: &[u8] = wire::HEADER;
    pub const TRAILER: &[u8] = wire::TRAILER;

    pub fn new(targets: impl Into<Vec<Target>>) -> Self {
        Self { targets: targets.into() }
    }

    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// Appends the rows of `batch`. May panic unless [`conform`](crate::conform) made them for the same targets.
    pub fn encode(&self, batch: &Batch, out: &mut Vec<u8>) {
        let types = batch.fields().iter().map(|field| &field.ty);
        assert!(types.eq(self.targets.iter().map(|target| &target.ty)), "the batch conforms to the targets");
        let columns: Vec<_> = (batch.columns().iter().zip(&self.targets))
            .map(|(column, target)| (column.keys.as_deref(), Cells::new(&target.ty, target, &column.values)))
            .collect();
        let count = (columns.len() as u16).to_be_bytes();
        for row in 0..batch.rows() {
            out.extend_from_slice(&count);
            for (keys, cells) in &columns {
                cells.write(keys.map_or(row, |keys| keys[row] as usize), out);
            }
        }
    }
}

/// An array with its type resolved once, rather than for each value.
struct Cells<'a> {
    nulls: Option<&'a NullBuffer>,
    layout: Layout<'a>,
}

enum Layout<'a> {
    Verbatim(Varying<'a>),
    Jsonb(Varying<'a>),
    Bits(Varying<'a>),
    Numeric(&'a StringArray),
    Bool(&'a BooleanBuffer),
    // Values whose binary form is their stored bytes backwards.
    Reversed2(Buffer),
    Reversed4(Buffer),
    Reversed8(Buffer),
    Reversed16(Buffer),
    Uuid(&'a [u8]),
    Date(&'a [i32]),
    Timestamp(&'a [i64]),
    Array { offsets: &'a [i32], items: Box<Cells<'a>>, item_oid: u32 },
}

struct Varying<'a> {
    offsets: &'a [i32],
    bytes: &'a [u8],
}

impl Varying<'_> {
    #[inline]
    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }
}

impl<'a> Cells<'a> {
    fn new(ty: &Type, target: &Target, array: &'a dyn Array) -> Self {
        let text = || {
            let array = array.as_string::<i32>();
            Varying { offsets: array.value_offsets(), bytes: array.value_data() }
        };
        let binary = || {
            let array = array.as_binary::<i32>();
            Varying { offsets: array.value_offsets(), bytes: array.value_data() }
        };
        let fixed = |width: usize| {
            let data = array.to_data();
            data.buffers()[0].slice(data.offset() * width)
        };
        let layout = match ty {
            Type::Json if target.jsonb => Layout::Jsonb(text()),
            Type::Text | Type::Json => Layout::Verbatim(text()),
            Type::Bytes => Layout::Verbatim(binary()),
            Type::Bits => Layout::Bits(binary()),
            Type::Numeric => Layout::Numeric(array.as_string()),
            Type::Bool => Layout::Bool(array.as_boolean().values()),
            Type::Int16 => Layout::Reversed2(fixed(2)),
            Type::Int32 | Type::Float32 => Layout::Reversed4(fixed(4)),
            Type::Int64 | Type::Float64 | Type::Time => Layout::Reversed8(fixed(8)),
            Type::Interval => Layout::Reversed16(fixed(16)),
            Type::Uuid => Layout::Uuid(array.as_fixed_size_binary().value_data()),
            Type::Date => Layout::Date(array.as_primitive::<Date32Type>().values()),
            Type::Timestamp | Type::Timestamptz => {
                Layout::Timestamp(array.as_primitive::<TimestampMicrosecondType>().values())
            }
            Type::Array(item) => {
                let list = array.as_list::<i32>();
                let items = Box::new(Self::new(item, target, list.values()));
                Layout::Array { offsets: list.value_offsets(), items, item_oid: target.item_oid }
            }
        };
        Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0), layout }
    }

    #[inline]
    fn is_null(&self, index: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls.is_null(index))
    }

    /// Appends a value with its length in front.
    #[inline]
    fn write(&self, index: usize, out: &mut Vec<u8>) {
        if self.is_null(index) {
            return out.extend_from_slice(&(-1_i32).to_be_bytes());
        }
        match &self.layout {
            Layout::Verbatim(values) => put(out, values.get(index)),
            Layout::Bool(values) => put(out, &[values.value(index).into()]),
            Layout::Reversed2(values) => put(out, &u16::from_le_bytes(nth(values, index)).to_be_bytes()),
            Layout::Reversed4(values) => put(out, &u32::from_le_bytes(nth(values, index)).to_be_bytes()),
            Layout::Reversed8(values) => put(out, &u64::from_le_bytes(nth(values, index)).to_be_bytes()),
            Layout::Reversed16(values) => put(out, &u128::from_le_bytes(nth(values, index)).to_be_bytes()),
            Layout::Uuid(values) => put(out, &nth::<16>(values, index)),
            Layout::Date(values) => match values[index] {
                infinite @ (i32::MIN | i32::MAX) => put(out, &infinite.to_be_bytes()),
                days => put(out, &(days - EPOCH_DAYS).to_be_bytes()),
            },
            Layout::Timestamp(values) => match values[index] {
                infinite @ (i64::MIN | i64::MAX) => put(out, &infinite.to_be_bytes()),
                micros => put(out, &(micros - EPOCH_MICROS).to_be_bytes()),
            },
            Layout::Jsonb(values) => put_with(out, |out| {
                const VERSION: u8 = 1;
                out.push(VERSION);
                out.extend_from_slice(values.get(index));
            }),
            Layout::Bits(values) => put_with(out, |out| {
                let (length, packed) = split_bits(values.get(index)).expect("the bits conform");
                out.extend_from_slice(&(length as u32).to_be_bytes());
                out.extend_from_slice(packed);
            }),
            Layout::Numeric(values) => {
                put_with(out, |out| Numeric::parse(values.value(index)).expect("the numeric conforms").encode(out));
            }
            Layout::Array { offsets, items, item_oid } => {
                put_with(out, |out| {
                    items.write_array(offsets[index] as usize..offsets[index + 1] as usize, *item_oid, out)
                });
            }
        }
    }

    #[inline(never)]
    fn write_array(&self, indexes: std::ops::Range<usize>, item_oid: u32, out: &mut Vec<u8>) {
        let has_nulls = indexes.clone().any(|index| self.is_null(index));
        // Dimensions, flags and item type, then the length and first index of the one dimension.
        let header: &[u32] = match indexes.len() {
            0 => &[0, 0, item_oid],
            length => &[1, has_nulls.into(), item_oid, length as u32, 1],
        };
        header.iter().for_each(|word| out.extend_from_slice(&word.to_be_bytes()));
        indexes.for_each(|index| self.write(index, out));
    }
}

#[inline]
fn nth<const WIDTH: usize>(values: &[u8], index: usize) -> [u8; WIDTH] {
    values.as_chunks().0[index]
}

#[inline]
fn put(out: &mut Vec<u8>, cell: &[u8]) {
    out.extend_from_slice(&(cell.len() as u32).to_be_bytes());
    out.extend_from_slice(cell);
}

/// As [`put`], for a cell whose length is known only once it is written.
#[inline]
fn put_with(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[0; 4]);
    let start = out.len();
    write(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

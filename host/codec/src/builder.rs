//! Builds an Arrow array of any column type.

use std::{mem, sync::Arc};

use arrow::{
    array::{
        Array, ArrayData, ArrayRef, BinaryArray, BooleanArray, ListArray, NullBufferBuilder, StringArray, make_array,
    },
    buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer, OffsetBuffer},
    datatypes::DataType,
};
use millrace_model::Type;

use crate::value::Value;

/// Why a value cannot be represented, without the value.
pub(crate) type Reason = &'static str;

/// Collects values as bytes, so that text is validated once for the whole array.
pub(crate) struct Builder {
    ty: Type,
    /// The size of a value, or 0 if it varies. A bool takes a byte until the array is finished.
    width: usize,
    values: MutableBuffer,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
    items: Option<Box<Builder>>,
}

impl Builder {
    pub fn new(ty: &Type) -> Self {
        let width = match ty {
            Type::Bool => 1,
            Type::Uuid | Type::Interval => 16,
            other => other.arrow().primitive_width().unwrap_or(0),
        };
        let items = if let Type::Array(item) = ty { Some(Box::new(Self::new(item))) } else { None };
        let values = MutableBuffer::new(0);
        let nulls = NullBufferBuilder::new(0);
        Self { ty: ty.clone(), width, values, offsets: vec![0], nulls, items }
    }

    #[inline]
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.nulls.len()
    }

    pub fn push_null(&mut self) {
        match self.width {
            0 => self.offsets.push(self.offsets[self.offsets.len() - 1]),
            width => self.values.extend_zeros(width),
        }
        self.nulls.append_null();
    }

    #[inline]
    pub fn push_fixed<const WIDTH: usize>(&mut self, stored: [u8; WIDTH]) {
        debug_assert_eq!(WIDTH, self.width);
        self.values.extend_from_slice(&stored);
        self.nulls.append_non_null();
    }

    /// Adds one value of varying size, made of `parts`.
    #[inline]
    pub fn push_varying<const PARTS: usize>(&mut self, parts: [&[u8]; PARTS]) -> Result<(), Reason> {
        let end = self.values.len() + parts.iter().map(|part| part.len()).sum::<usize>();
        self.offsets.push(i32::try_from(end).map_err(|_| "the values of one batch pass 2 GiB")?);
        parts.into_iter().for_each(|part| self.values.extend_from_slice(part));
        self.nulls.append_non_null();
        Ok(())
    }

    /// Adds one array, of the items that `fill` adds. Adds nothing if that fails.
    pub fn push_list(&mut self, fill: impl FnOnce(&mut Self) -> Result<(), Reason>) -> Result<(), Reason> {
        let items = self.items.as_deref_mut().expect("the type is an array");
        let start = items.len();
        let end = fill(items).and_then(|()| i32::try_from(items.len()).map_err(|_| "one batch has too many items"));
        self.offsets.push(end.inspect_err(|_| items.truncate(start))?);
        self.nulls.append_non_null();
        Ok(())
    }

    /// Adds a value of the builder's type, or nothing if that fails.
    pub fn push(&mut self, value: &Value<'_>) -> Result<(), Reason> {
        match (value, self.width) {
            (Value::Null, _) => self.push_null(),
            (Value::Bool(value), _) => self.push_fixed([u8::from(*value)]),
            (Value::Int(value), 2) => self.push_fixed((*value as i16).to_le_bytes()),
            (Value::Int(value), 4) => self.push_fixed((*value as i32).to_le_bytes()),
            (Value::Int(value), _) => self.push_fixed(value.to_le_bytes()),
            (Value::Float32(value), _) => self.push_fixed(value.to_le_bytes()),
            (Value::Float64(value), _) => self.push_fixed(value.to_le_bytes()),
            (Value::Text(text), _) => self.push_varying([text.as_bytes()])?,
            (Value::Bytes(bytes), 0) => self.push_varying([bytes])?,
            (Value::Bytes(uuid), _) => self.push_fixed::<16>(uuid[..].try_into().expect("a UUID has 16 bytes")),
            (Value::Interval(interval), _) => self.push_fixed(interval.to_stored()),
            (Value::List(values), _) => self.push_list(|items| values.iter().try_for_each(|item| items.push(item)))?,
        }
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.nulls.truncate(len);
        if self.width == 0 {
            self.offsets.truncate(len + 1);
            self.values.truncate(self.offsets[len] as usize);
        } else {
            self.values.truncate(len * self.width);
        }
    }

    /// Takes the array, and leaves the builder empty. All text must have come from a `str`.
    pub fn finish(&mut self) -> ArrayRef {
        self.finish_checked().0
    }

    /// Takes the array, with nulls for the values that are not UTF-8, and the rising indexes of those.
    pub fn finish_checked(&mut self) -> (ArrayRef, Vec<usize>) {
        let len = self.len();
        let nulls = self.nulls.finish();
        // The next batch is probably much like this one.
        let room = |used: usize| used + used / 16;
        let next_values = MutableBuffer::with_capacity(room(self.values.len()));
        let values = Buffer::from(mem::replace(&mut self.values, next_values));
        let mut next_offsets = Vec::with_capacity(room(self.offsets.len()));
        next_offsets.push(0);
        let offsets = OffsetBuffer::new(mem::replace(&mut self.offsets, next_offsets).into());

        let array: ArrayRef = match self.ty.arrow() {
            DataType::Utf8 => return strings(offsets, values, nulls),
            DataType::List(field) => {
                let (items, broken) = self.items.as_mut().expect("the type is an array").finish_checked();
                let owner = |item: &usize| offsets.partition_point(|&start| start as usize <= *item) - 1;
                let mut broken: Vec<usize> = broken.iter().map(owner).collect();
                broken.dedup();
                let whole = (!broken.is_empty())
                    .then(|| (0..len).map(|index| broken.binary_search(&index).is_err()).collect::<NullBuffer>());
                let nulls = NullBuffer::union(nulls.as_ref(), whole.as_ref());
                return (Arc::new(ListArray::new(field, offsets, items, nulls)), broken);
            }
            DataType::Binary => Arc::new(BinaryArray::new(offsets, values, nulls)),
            DataType::Boolean => {
                Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(len, |index| values[index] != 0), nulls))
            }
            fixed => {
                let data = ArrayData::builder(fixed).len(len).add_buffer(values).nulls(nulls);
                make_array(data.build().expect("each value has its type's width"))
            }
        };
        (array, Vec::new())
    }
}

fn strings(offsets: OffsetBuffer<i32>, values: Buffer, nulls: Option<NullBuffer>) -> (ArrayRef, Vec<usize>) {
    if let Ok(array) = StringArray::try_new(offsets.clone(), values.clone(), nulls.clone()) {
        return (Arc::new(array), Vec::new());
    }
    let raw = BinaryArray::new(offsets, values, nulls);
    let array: StringArray = raw.iter().map(|bytes| str::from_utf8(bytes?).ok()).collect();
    let broken = (0..raw.len()).filter(|&index| raw.is_valid(index) && array.is_null(index)).collect();
    (Arc::new(array), broken)
}

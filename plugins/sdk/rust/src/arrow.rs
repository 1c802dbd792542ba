//! Columns as arrow-rs arrays.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, DictionaryArray, FixedSizeBinaryArray, ListArray, PrimitiveArray,
    StringArray, UInt32Array, cast::AsArray, types::*,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::{Column, Error, Result, Type};

impl Type {
    /// The Arrow type of its values. `numeric`, `interval` and `bits` keep the layout that the WIT gives them.
    pub fn to_arrow(self) -> DataType {
        match self {
            Self::Bool => DataType::Boolean,
            Self::Int16 => DataType::Int16,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
            Self::Numeric | Self::Text | Self::Json => DataType::Utf8,
            Self::Bytes | Self::Bits => DataType::Binary,
            Self::Uuid | Self::Interval => DataType::FixedSizeBinary(16),
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Timestamptz => DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
            Self::Array(item) => DataType::new_list(item.to_arrow(), true),
        }
    }
}

impl Column {
    /// A copy as an Arrow array of [`Type::to_arrow`], with one value for each row.
    pub fn to_arrow(&self) -> ArrayRef {
        if self.keys.is_none() {
            return self.entries_to_arrow();
        }
        let mut plain = Self::new(self.ty);
        (0..self.rows()).for_each(|row| plain.push_from(self, self.entry(row)));
        plain.entries_to_arrow()
    }

    /// A copy as an Arrow dictionary, whether or not the column is dictionary-encoded.
    pub fn to_arrow_dictionary(&self) -> DictionaryArray<UInt32Type> {
        let keys = UInt32Array::from_iter_values((0..self.rows()).map(|row| self.entry(row) as u32));
        DictionaryArray::new(keys, self.entries_to_arrow())
    }

    /// A copy of an Arrow array of [`Type::to_arrow`], or of a dictionary of those.
    pub fn from_arrow(ty: Type, array: &dyn Array) -> Result<Self> {
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            let mut column = Self::from_arrow(ty, dictionary.values())?;
            let null = column.entries();
            column.push_null();
            let keys = if null == 0 { vec![0; array.len()] } else { dictionary.normalized_keys() };
            let key = |(row, key)| if array.is_null(row) { null as u32 } else { column.entry(key) as u32 };
            let keys = keys.into_iter().enumerate().map(key).collect();
            return Ok(column.with_keys(keys));
        }
        if !array.data_type().equals_datatype(&ty.to_arrow()) {
            let (needed, given) = (ty.to_arrow(), array.data_type());
            return Err(Error::other(format_args!("a {ty} column needs an Arrow array of {needed}, not of {given}")));
        }
        let mut column = Self::new(ty);
        column.extend_from_arrow(array);
        Ok(column)
    }

    fn extend_from_arrow(&mut self, array: &dyn Array) {
        let data = array.to_data();
        for row in 0..array.len() {
            match (self.ty, self.ty.width()) {
                _ if array.is_null(row) => self.push_null(),
                (Type::Bool, _) => self.push_integer(array.as_boolean().value(row).into()),
                (Type::Array(_), _) => self.push_array(|to| to.extend_from_arrow(&array.as_list::<i32>().value(row))),
                (Type::Bytes | Type::Bits, _) => self.push_raw(array.as_binary::<i32>().value(row)),
                (_, None) => self.push_raw(array.as_string::<i32>().value(row).as_bytes()),
                (_, Some(width)) => self.push_raw(&data.buffers()[0][(data.offset() + row) * width..][..width]),
            }
        }
    }

    fn entries_to_arrow(&self) -> ArrayRef {
        let bits = |bytes: &[u8]| BooleanBuffer::new(Buffer::from(bytes), 0, self.length);
        let nulls = (!self.validity.is_empty()).then(|| NullBuffer::new(bits(&self.validity)));
        let offsets = || OffsetBuffer::new(self.offsets.iter().map(|&offset| offset as i32).collect());
        let values = Buffer::from(self.values.as_slice());
        let primitive = |array: fn(Buffer, usize, Option<NullBuffer>, DataType) -> ArrayRef| {
            array(values.clone(), self.length, nulls.clone(), self.ty.to_arrow())
        };
        match self.ty {
            Type::Bool => Arc::new(BooleanArray::new(bits(&self.values), nulls)),
            Type::Int16 => primitive(numbers::<Int16Type>),
            Type::Int32 => primitive(numbers::<Int32Type>),
            Type::Int64 => primitive(numbers::<Int64Type>),
            Type::Float32 => primitive(numbers::<Float32Type>),
            Type::Float64 => primitive(numbers::<Float64Type>),
            Type::Date => primitive(numbers::<Date32Type>),
            Type::Time => primitive(numbers::<Time64MicrosecondType>),
            Type::Timestamp | Type::Timestamptz => primitive(numbers::<TimestampMicrosecondType>),
            Type::Numeric | Type::Text | Type::Json => Arc::new(StringArray::new(offsets(), values, nulls)),
            Type::Bytes | Type::Bits => Arc::new(BinaryArray::new(offsets(), values, nulls)),
            Type::Uuid | Type::Interval => Arc::new(FixedSizeBinaryArray::new(16, values, nulls)),
            Type::Array(item) => {
                let field = Arc::new(Field::new_list_field(item.to_arrow(), true));
                Arc::new(ListArray::new(field, offsets(), self.items().entries_to_arrow(), nulls))
            }
        }
    }
}

fn numbers<T: ArrowPrimitiveType>(values: Buffer, length: usize, nulls: Option<NullBuffer>, ty: DataType) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(ScalarBuffer::new(values, 0, length), nulls).with_data_type(ty))
}

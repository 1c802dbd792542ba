//! Turns a guest's buffers into Arrow arrays.

use std::sync::Arc;

use arrow::{
    array::{ArrayData, ArrayRef, BinaryArray, BooleanArray, ListArray, StringArray, make_array},
    buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer},
    datatypes::Field as ArrowField,
    error::ArrowError,
};
use millrace_model::{Batch, Column, Fields, Size, Type};

use super::{records, size, values::check_values};
use crate::{Limit, PluginError, error::malformed, text};

/// Caps `limits.output`, since Arrow's offsets are 32-bit.
pub(super) const LARGEST_BATCH: Size = Size::mib(1024);

/// Checks a guest's batch against the fields that it declared, and takes over its buffers.
///
/// With its dictionaries expanded, the result is no larger than `limit`.
pub fn decode(raw: records::Batch, fields: &Fields, limit: Size) -> Result<Batch, PluginError> {
    let needed = fields.len() + fields.iter().filter(|field| matches!(field.ty, Type::Array(_))).count();
    if raw.columns.len() != needed {
        return Err(malformed(format!("a batch has {} columns where the plan needs {needed}", raw.columns.len())));
    }
    let rows = raw.rows as usize;
    let mut raw_columns = raw.columns.into_iter();
    let columns = fields.iter().map(|field| {
        column(&mut raw_columns, &field.ty, rows)
            .map_err(|fault| malformed(format!("column `{}` ({}): {fault}", text::name(&field.name), field.ty)))
    });
    let batch = Batch::new(fields.clone(), columns.collect::<Result<_, _>>()?, rows);
    let limit = limit.min(LARGEST_BATCH);
    if size::batch_bytes(&batch) > limit.0 {
        return Err(Limit::Output(limit).into());
    }
    Ok(batch)
}

type RawColumns = std::vec::IntoIter<records::Column>;

fn column(rest: &mut RawColumns, ty: &Type, rows: usize) -> Result<Column, String> {
    let mut raw = rest.next().expect("the columns were counted");
    let keys = raw.keys.take();
    let found = keys.as_ref().map_or(raw.length as usize, Vec::len);
    if found != rows {
        return Err(format!("it has {found} rows in a batch of {rows}"));
    }
    if let Some(key) = keys.as_ref().and_then(|keys| keys.iter().copied().max()).filter(|&key| key >= raw.length) {
        return Err(format!("key {key} is beyond its {} values", raw.length));
    }
    Ok(Column { values: array(raw, rest, ty)?, keys: keys.map(Into::into) })
}

fn array(raw: records::Column, rest: &mut RawColumns, ty: &Type) -> Result<ArrayRef, String> {
    let records::Column { length, validity, offsets, mut values, .. } = raw;
    let length = length as usize;
    let nulls = if validity.is_empty() { None } else { Some(NullBuffer::new(bitmap(validity, length, "validity")?)) };
    let refused = |error: ArrowError| error.to_string();

    let array: ArrayRef = match ty {
        Type::Array(item_type) => {
            let items = rest.next().expect("the columns were counted");
            if !values.is_empty() || items.keys.is_some() {
                return Err("an array has no values of its own, and its items have no keys".into());
            }
            let items = array(items, rest, item_type).map_err(|fault| format!("in its items, {fault}"))?;
            let offsets = checked_offsets(offsets, length, items.len())?;
            let item = Arc::new(ArrowField::new_list_field(item_type.arrow(), true));
            Arc::new(ListArray::try_new(item, offsets, items, nulls).map_err(refused)?)
        }
        Type::Text | Type::Json | Type::Numeric => {
            let offsets = checked_offsets(offsets, length, values.len())?;
            values.truncate(offsets[length] as usize);
            let text = StringArray::try_new(offsets, Buffer::from_vec(values), nulls);
            Arc::new(text.map_err(|_| "its text is not valid UTF-8")?)
        }
        Type::Bytes | Type::Bits => {
            let offsets = checked_offsets(offsets, length, values.len())?;
            Arc::new(BinaryArray::try_new(offsets, Buffer::from_vec(values), nulls).map_err(refused)?)
        }
        _ if !offsets.is_empty() => return Err("it has offsets, though its values have a fixed size".into()),
        Type::Bool => Arc::new(BooleanArray::new(bitmap(values, length, "values")?, nulls)),
        _ => {
            let needed = length * millrace_model::bytes::width(&ty.arrow());
            if values.len() != needed {
                return Err(format!("{length} values take {needed} bytes, but it has {}", values.len()));
            }
            // A `list<u8>` promises no alignment; the builder copies it if it has none.
            let data = ArrayData::builder(ty.arrow()).len(length).nulls(nulls).add_buffer(Buffer::from_vec(values));
            make_array(data.align_buffers(true).build().map_err(refused)?)
        }
    };
    check_values(&array, ty)?;
    Ok(array)
}

fn bitmap(bytes: Vec<u8>, length: usize, part: &str) -> Result<BooleanBuffer, String> {
    if bytes.len() < length.div_ceil(8) {
        return Err(format!("{length} values need more than the {} bytes in `{part}`", bytes.len()));
    }
    Ok(BooleanBuffer::new(Buffer::from_vec(bytes), 0, length))
}

fn checked_offsets(offsets: Vec<u32>, length: usize, available: usize) -> Result<OffsetBuffer<i32>, String> {
    if length == 0 && offsets.is_empty() {
        return Ok(OffsetBuffer::new_empty());
    }
    if offsets.len() != length + 1 {
        return Err(format!("{length} values need {} offsets, but it has {}", length + 1, offsets.len()));
    }
    if !offsets.is_sorted() {
        return Err("its offsets fall".into());
    }
    if offsets[length] as usize > available.min(i32::MAX as usize) {
        return Err(format!("offset {} is out of range, since its values end at {available}", offsets[length]));
    }
    Ok(OffsetBuffer::new(Buffer::from_vec(offsets).into()))
}

//! Rows as the keys and values of records.

use arrow::{
    array::AsArray,
    datatypes::{Float32Type, Float64Type},
};
use itertools::Itertools;
use millrace_codec::{json, text};
use millrace_model::{Batch, Column, Field, Type, definition::MessageFormat};
use serde::{Serialize, Serializer};

pub fn content_type(format: MessageFormat) -> &'static str {
    match format {
        MessageFormat::Json => "application/json",
        MessageFormat::Msgpack => "application/vnd.msgpack",
    }
}

/// The key that some columns give a row: the text of one column, or a JSON array of several.
pub fn key(batch: &Batch, columns: &[usize], row: usize) -> Option<Vec<u8>> {
    let cell = |index: usize| (&batch.fields()[index].ty, &batch.columns()[index]);
    let key = match *columns {
        [] => None,
        [only] => text::cell(cell(only).0, cell(only).1, row),
        _ => {
            let values = columns.iter().map(|&index| json::to_string(cell(index).0, cell(index).1, row));
            Some(format!("[{}]", values.format(",")))
        }
    };
    key.map(String::into_bytes)
}

/// Writes each row as a map from its columns' names to their values.
pub struct Encoder {
    format: MessageFormat,
    /// As JSON strings.
    names: Vec<String>,
}

impl Encoder {
    pub fn new(format: MessageFormat, fields: &[Field]) -> Self {
        Self { format, names: fields.iter().map(|field| serde_json::Value::from(&*field.name).to_string()).collect() }
    }

    /// `batch` must begin with the encoder's fields. Further columns are left out.
    pub fn value(&self, batch: &Batch, row: usize) -> Vec<u8> {
        match self.format {
            MessageFormat::Json => {
                let members =
                    self.names.iter().zip(batch.pairs()).format_with(",", |(name, (field, column)), write| {
                        write(&format_args!("{name}:{}", json::to_string(&field.ty, column, row)))
                    });
                format!("{{{members}}}").into_bytes()
            }
            MessageFormat::Msgpack => {
                let mut bytes = Vec::new();
                let own = batch.pairs().take(self.names.len());
                let members = own.map(|(field, column)| (&field.name, Packed { ty: &field.ty, column, row }));
                rmp_serde::Serializer::new(&mut bytes).collect_map(members).expect("any value can be written");
                bytes
            }
        }
    }
}

/// A value as JSON has it, except where MessagePack holds it exactly and a double would not.
struct Packed<'a> {
    ty: &'a Type,
    column: &'a Column,
    row: usize,
}

impl Serialize for Packed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { ty, column, row } = *self;
        let values = &column.values;
        let entry = column.entry(row);
        match ty {
            _ if column.is_null(row) => out.serialize_none(),
            Type::Bytes => out.serialize_bytes(values.as_binary::<i32>().value(entry)),
            Type::Text | Type::Numeric => out.serialize_str(values.as_string::<i32>().value(entry)),
            Type::Float32 => out.serialize_f32(values.as_primitive::<Float32Type>().value(entry)),
            Type::Float64 => out.serialize_f64(values.as_primitive::<Float64Type>().value(entry)),
            Type::Array(item) => {
                let items = Column::plain(values.as_list::<i32>().value(entry));
                out.collect_seq((0..items.rows()).map(|row| Packed { ty: item, column: &items, row }))
            }
            _ => json::to_value(ty, column, row).serialize(out),
        }
    }
}

//! How columns are stored in the Parquet that Millrace writes.

use std::{collections::HashMap, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, Decimal128Array, ListArray, RecordBatch, RecordBatchOptions, UInt32Array},
    compute::take,
    datatypes::{DataType, Field as ArrowField, Schema, SchemaRef},
};
use bigdecimal::{BigDecimal, ToPrimitive};
use millrace_codec::CellError;
use millrace_model::{Batch, Column, Field, NumericForm, Type};
use parquet::{
    arrow::parquet_to_arrow_schema,
    file::metadata::{FileMetaData, ParquetMetaDataReader},
};

use super::{TYPE_KEY, guarded, retype, with_minus_infinity};
use crate::files::FileError;

/// How `numeric` columns are stored, by their names. Any other is stored as text, which holds every value.
pub type NumericForms = HashMap<String, NumericForm>;

pub(in crate::files) fn schema(fields: &[Field], forms: &NumericForms) -> SchemaRef {
    let field = |field: &Field| {
        let noted = HashMap::from([(TYPE_KEY.to_owned(), field.ty.to_string())]);
        ArrowField::new(&field.name, data_type(&field.ty, forms.get(&field.name)), true).with_metadata(noted)
    };
    Arc::new(Schema::new(fields.iter().map(field).collect::<Vec<_>>()))
}

/// `batch` in the types of its [`schema`].
pub(in crate::files) fn rows(batch: &Batch, schema: &SchemaRef) -> Result<RecordBatch, CellError> {
    let mut arrays = Vec::new();
    for ((field, column), stored) in batch.pairs().zip(schema.fields()) {
        let array = stored_array(&field.ty, column, stored.data_type());
        arrays.push(array.map_err(|error| CellError { column: field.name.clone(), ..error })?);
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options).expect("the types match"))
}

/// For each column of the file with this footer, the form that a `numeric` of that name must have in other files if
/// they are to be read together. Readers give a column its type in one file, and round the others' values to that.
pub(crate) fn forms_in(footer: &[u8]) -> Result<NumericForms, FileError> {
    let schema_of = |file: &FileMetaData| parquet_to_arrow_schema(file.schema_descr(), None);
    let schema = guarded(|| schema_of(ParquetMetaDataReader::decode_metadata(footer)?.file_metadata()))?;
    Ok(schema.fields().iter().filter_map(|field| Some((field.name().clone(), form_of(field.data_type())?))).collect())
}

fn form_of(stored: &DataType) -> Option<NumericForm> {
    match stored {
        DataType::List(item) => form_of(item.data_type()),
        DataType::Utf8 => Some(NumericForm::Text),
        &DataType::Decimal128(precision, scale) => {
            Some(NumericForm::Decimal { precision, scale: scale.try_into().ok()? })
        }
        whole if whole.is_integer() => Some(NumericForm::with_scale(0)),
        _ => None,
    }
}

fn data_type(ty: &Type, form: Option<&NumericForm>) -> DataType {
    match (ty, form) {
        (Type::Numeric, Some(&NumericForm::Decimal { precision, scale })) => {
            DataType::Decimal128(precision, scale as i8)
        }
        (Type::Array(item), _) => DataType::new_list(data_type(item, form), true),
        _ => portable(ty).arrow(),
    }
}

/// Text, where other programs would make nothing of our own layout.
fn portable(ty: &Type) -> Type {
    match ty {
        Type::Numeric | Type::Json | Type::Uuid | Type::Interval | Type::Bits => Type::Text,
        Type::Array(item) => Type::Array(Box::new(portable(item))),
        other => other.clone(),
    }
}

fn stored_array(ty: &Type, column: &Column, stored: &DataType) -> Result<ArrayRef, CellError> {
    let array = retype(column.clone(), ty, &portable(ty))?.to_plain();
    with_decimals(&with_minus_infinity(array, 1), stored)
}

/// `array` with its text as decimals, where `stored` has those.
fn with_decimals(array: &ArrayRef, stored: &DataType) -> Result<ArrayRef, CellError> {
    match stored {
        &DataType::Decimal128(precision, scale) => {
            let misfit = |row| CellError {
                row,
                column: String::new(),
                message: format!(
                    "the value does not fit decimal({precision}, {scale}), which is the column's type in the files; round \
                     it, or give the column another decimal or `text` in `files.numeric` and run with `--reset`"
                ),
            };
            let texts = array.as_string::<i32>().iter().enumerate();
            let values = texts.map(|(row, text)| {
                text.map(|it| unscaled(it, precision, scale).ok_or_else(|| misfit(row))).transpose()
            });
            Ok(Arc::new(values.collect::<Result<Decimal128Array, _>>()?.with_data_type(stored.clone())))
        }
        DataType::List(item) => {
            // A slice of a list keeps the items of other rows, which must not be held against this one.
            let whole = take(array, &(0..array.len() as u32).collect::<UInt32Array>(), None);
            let (_, offsets, items, nulls) = whole.expect("in range").as_list::<i32>().clone().into_parts();
            let row_of = |item: usize| offsets.partition_point(|&start| start as usize <= item) - 1;
            let items = with_decimals(&items, item.data_type());
            let items = items.map_err(|error| CellError { row: row_of(error.row), ..error })?;
            Ok(Arc::new(ListArray::new(item.clone(), offsets, items, nulls)))
        }
        _ => Ok(array.clone()),
    }
}

/// The integer that stands for a number in a decimal, if that holds it exactly.
fn unscaled(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let number: BigDecimal = text.parse().ok()?;
    let scaled = number.with_scale(scale.into());
    let digits = (scaled == number).then(|| scaled.into_bigint_and_exponent().0)?.to_i128()?;
    (digits.unsigned_abs() < 10_u128.pow(precision.into())).then_some(digits)
}

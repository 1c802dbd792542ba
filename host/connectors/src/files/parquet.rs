//! Reads Parquet, through the Arrow reader.

pub(super) mod written;

use std::{
    fmt::Display,
    fs::File,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use arrow::{
    array::{Array, ArrayRef, AsArray, ListArray, StringArray},
    compute::{CastOptions, cast_with_options},
    datatypes::{DataType, Date32Type, FieldRef, Schema, TimeUnit, TimestampMicrosecondType},
    error::ArrowError,
    json::writer::{EncoderOptions, make_encoder},
};
use millrace_codec::{CellError, Target, can_convert, conform, text};
use millrace_model::{Batch, Column, Field, Fields, Type};
use parquet::{
    arrow::arrow_reader::{
        ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
    },
    basic::Type as PhysicalType,
    errors::ParquetError,
};

use super::{
    FileError, ReadOptions, Table,
    input::Input,
    loss,
    names::{self, Declared},
    options::BATCH_BYTES,
};

/// The key in a field's metadata under which the writer notes the column's type.
const TYPE_KEY: &str = "millrace.type";

pub(super) struct ParquetTable {
    reader: ParquetRecordBatchReader,
    fields: Fields,
    /// For each field, its index in the file and the type that it has there.
    sources: Vec<(usize, Type)>,
    /// The columns whose types are what other files showed.
    guessed: Vec<String>,
    rows: u64,
    bytes: u64,
    max_bytes: u64,
}

impl ParquetTable {
    pub fn open(input: Input, options: &ReadOptions) -> Result<Self, FileError> {
        let file = input.into_file()?;
        let builder = guarded(|| reader_of(file))?;
        let schema = builder.schema().clone();
        let limits = options.limits;
        let groups = builder.metadata().row_groups();
        let bytes = groups.iter().fold(0_u64, |sum, group| sum.saturating_add(group.total_byte_size().unsigned_abs()));
        if bytes > limits.max_decompressed_bytes {
            return Err(too_large(limits.max_decompressed_bytes));
        }
        if schema.fields().len() > limits.max_columns {
            return Err(FileError::content(format!(
                "the file has more than the limit of {} columns",
                limits.max_columns
            )));
        }

        let declared = Declared::new(&options.fields);
        let mut fields = Vec::new();
        let mut stored_types = Vec::new();
        for column in schema.fields() {
            let noted = column.metadata().get(TYPE_KEY).and_then(|name| name.parse().ok());
            let wanted = declared.find(column.name()).cloned().or(noted.map(|ty| Field::new(column.name(), ty)));
            let stored = match (stored_type(column.data_type()), &wanted) {
                (Some(Type::Uuid), Some(Field { ty: Type::Bytes, .. })) => Type::Bytes,
                (Some(stored), _) => stored,
                (None, _) => {
                    let name = text::quote(column.name());
                    let ty = column.data_type();
                    return Err(FileError::content(format!("column {name} has the type {ty}; export it as text")));
                }
            };
            fields.push(wanted.unwrap_or_else(|| Field::new(column.name(), stored.clone())));
            stored_types.push(stored);
        }
        names::check(fields.iter().map(|field| field.name.as_str()), options).map_err(FileError::content)?;
        let order = names::order(&fields, options);

        let row_bytes = bytes / builder.metadata().file_metadata().num_rows().unsigned_abs().max(1);
        let batch_rows = options.batch_rows.min((BATCH_BYTES as u64 / row_bytes.max(1)) as usize).max(1);
        Ok(Self {
            reader: guarded(|| builder.with_batch_size(batch_rows).build())?,
            fields: order.iter().map(|&index| fields[index].clone()).collect(),
            sources: order.iter().map(|&index| (index, stored_types[index].clone())).collect(),
            guessed: options.guessed.clone(),
            rows: 0,
            bytes: 0,
            max_bytes: limits.max_decompressed_bytes,
        })
    }
}

impl Table for ParquetTable {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn next_batch(&mut self) -> Result<Option<Batch>, FileError> {
        let Some(batch) = guarded(|| self.reader.next().transpose())? else { return Ok(None) };
        // The footer's sizes leave out what dictionaries and runs unpack to.
        let size = |array: &ArrayRef| array.to_data().get_slice_memory_size().unwrap_or(0) as u64;
        self.bytes += batch.columns().iter().map(size).sum::<u64>();
        if self.bytes > self.max_bytes {
            return Err(too_large(self.max_bytes));
        }
        let column = |(field, (index, stored)): (&Field, &(usize, Type))| {
            let values = load(&batch.schema_ref().fields()[*index], batch.column(*index), stored)
                .map_err(|error| FileError::content(format!("column {}: {error}", text::quote(&field.name))))?;
            let wrong = |row: usize, message| FileError::in_row(self.rows + row as u64 + 1, &field.name, message);
            let column = Column::plain(values);
            if *stored != field.ty && self.guessed.contains(&field.name) {
                for row in 0..column.rows() {
                    let Some(text) = text::cell(stored, &column, row) else { continue };
                    if let Some(lost) = loss::of_text(&field.ty, text.trim()) {
                        return Err(wrong(row, loss::refusal(&text, lost)));
                    }
                }
            }
            retype(column, stored, &field.ty).map_err(|error| wrong(error.row, error.message))
        };
        let columns = self.fields.iter().zip(&self.sources).map(column).collect::<Result<_, _>>()?;
        self.rows += batch.num_rows() as u64;
        Ok(Some(Batch::new(self.fields.clone(), columns, batch.num_rows())))
    }
}

/// Reads INT96 timestamps as microseconds. As nanoseconds, those outside the years 1677 to 2262 would wrap round.
fn reader_of(file: File) -> Result<ParquetRecordBatchReaderBuilder<File>, ParquetError> {
    let mut metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    let leaves = metadata.parquet_schema().columns().iter();
    let mut are_int96 = leaves.map(|leaf| leaf.physical_type() == PhysicalType::INT96);
    if are_int96.clone().any(|is_int96| is_int96) {
        let fields: Vec<_> = metadata.schema().fields().iter().map(|it| in_micros(it, &mut are_int96)).collect();
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?;
    }
    Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata))
}

/// `field` with its INT96 leaves in microseconds. It takes one of `are_int96` for each leaf.
fn in_micros(field: &FieldRef, are_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let ty = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|it| in_micros(it, are_int96)).collect()),
        DataType::Map(entries, sorted) => DataType::Map(in_micros(entries, are_int96), *sorted),
        DataType::List(item) => DataType::List(in_micros(item, are_int96)),
        DataType::LargeList(item) => DataType::LargeList(in_micros(item, are_int96)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(in_micros(item, are_int96), *size),
        leaf => match (are_int96.next(), leaf) {
            (Some(true), DataType::Timestamp(_, zone)) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
            (Some(true), DataType::Dictionary(..)) => DataType::Timestamp(TimeUnit::Microsecond, None),
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(ty))
}

/// `array` with `-infinity` as the least integer plus `offset`. Millrace has it as the least, and DuckDB, whose way
/// the files follow, as the next. Neither is a finite time that PostgreSQL has.
fn with_minus_infinity(array: ArrayRef, offset: i8) -> ArrayRef {
    match array.data_type() {
        DataType::Date32 => {
            let moved = |days: i32| if days <= -i32::MAX { i32::MIN + i32::from(offset) } else { days };
            Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(moved))
        }
        ty @ DataType::Timestamp(TimeUnit::Microsecond, _) => {
            let moved = |micros: i64| if micros <= -i64::MAX { i64::MIN + i64::from(offset) } else { micros };
            let times = array.as_primitive::<TimestampMicrosecondType>();
            Arc::new(times.unary::<_, TimestampMicrosecondType>(moved).with_data_type(ty.clone()))
        }
        DataType::List(_) => {
            let (item, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::new(item, offsets, with_minus_infinity(items, offset), nulls))
        }
        _ => array,
    }
}

/// Runs a step of the Parquet reader, which panics on some damaged files.
fn guarded<T, E: Display>(step: impl FnOnce() -> Result<T, E>) -> Result<T, FileError> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(result) => {
            result.map_err(|error| FileError::content(format!("the file cannot be read as Parquet: {error}")))
        }
        Err(_) => Err(FileError::content("the file cannot be read as Parquet: it is damaged")),
    }
}

fn too_large(limit: u64) -> FileError {
    FileError::content(FileError::too_large("the decompressed file", limit))
}

/// The column type that holds an Arrow type's values.
fn stored_type(arrow: &DataType) -> Option<Type> {
    use DataType as A;
    Some(match arrow {
        A::Boolean => Type::Bool,
        A::Int8 | A::UInt8 | A::Int16 => Type::Int16,
        A::UInt16 | A::Int32 => Type::Int32,
        A::UInt32 | A::Int64 => Type::Int64,
        A::Float16 | A::Float32 => Type::Float32,
        A::Float64 => Type::Float64,
        A::UInt64 | A::Decimal32(..) | A::Decimal64(..) | A::Decimal128(..) | A::Decimal256(..) => Type::Numeric,
        A::Null | A::Utf8 | A::LargeUtf8 | A::Utf8View => Type::Text,
        A::FixedSizeBinary(16) => Type::Uuid,
        A::Binary | A::LargeBinary | A::BinaryView | A::FixedSizeBinary(_) => Type::Bytes,
        A::Date32 | A::Date64 => Type::Date,
        A::Time32(_) | A::Time64(_) => Type::Time,
        A::Timestamp(_, None) => Type::Timestamp,
        A::Timestamp(_, Some(_)) => Type::Timestamptz,
        A::Dictionary(_, values) => stored_type(values)?,
        A::List(item) | A::LargeList(item) | A::FixedSizeList(item, _) => match stored_type(item.data_type())? {
            Type::Json | Type::Array(_) => Type::Json,
            item => Type::Array(Box::new(item)),
        },
        A::Struct(_) | A::Map(..) => Type::Json,
        _ => return None,
    })
}

/// `array` in the Arrow type of its [`stored_type`].
fn load(field: &FieldRef, array: &ArrayRef, stored: &Type) -> Result<ArrayRef, ArrowError> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    if *stored != Type::Json {
        return Ok(with_minus_infinity(cast_with_options(array, &stored.arrow(), &strict)?, 0));
    }
    let field = for_json(field);
    let array = cast_with_options(array, field.data_type(), &strict)?;
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(&field, &array, &options)?;
    let document = |row: usize| {
        let mut json = Vec::new();
        (!encoder.is_null(row)).then(|| {
            encoder.encode(row, &mut json);
            String::from_utf8_lossy(&json).into_owned()
        })
    };
    Ok(Arc::new((0..array.len()).map(document).collect::<StringArray>()))
}

/// `field` as Arrow's JSON writer needs it: with no zone given by name, and text for the keys of maps.
fn for_json(field: &FieldRef) -> FieldRef {
    let ty = match field.data_type() {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(for_json).collect()),
        DataType::Map(entries, sorted)
            if let DataType::Struct(pair) = entries.data_type()
                && let [key, value] = &pair[..] =>
        {
            let key = Arc::new(key.as_ref().clone().with_data_type(DataType::Utf8));
            let pair = DataType::Struct([key, for_json(value)].into());
            DataType::Map(Arc::new(entries.as_ref().clone().with_data_type(pair)), *sorted)
        }
        DataType::List(item) => DataType::List(for_json(item)),
        DataType::LargeList(item) => DataType::LargeList(for_json(item)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(for_json(item), *size),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(ty))
}

/// The same values in another type: converted where the codec can, and otherwise read from their text.
fn retype(column: Column, from: &Type, to: &Type) -> Result<Column, CellError> {
    if from == to {
        return Ok(column);
    }
    let rows = column.rows();
    if can_convert(from, to) {
        let batch = Batch::from_pairs([(Field::new("", from.clone()), column)], rows);
        return Ok(conform(&batch, &[Target { jsonb: false, ..Target::new("", to.clone()) }])?.columns()[0].clone());
    }
    let texts: Vec<_> = (0..rows).map(|row| text::cell(from, &column, row)).collect();
    text::parse(to, texts.iter().map(Option::as_deref)).map(Column::plain)
}

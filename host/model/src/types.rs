//! Column types. `wit/plugin.wit` gives the layout of each.

use std::{fmt, str::FromStr, sync::Arc};

use arrow::datatypes::{DataType, Field as ArrowField, TimeUnit};
use serde::{Deserialize, Serialize};

/// PostgreSQL's limit on a numeric's digits before the point.
pub const MAX_WHOLE_DIGITS: i64 = 131_072;
/// Its limit on those after the point.
pub const MAX_SCALE: i64 = 16_383;

/// The type of a column, as plugins see it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Type {
    Bool,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    /// A decimal as text, since PostgreSQL's has more digits, and more special values, than Arrow's decimals.
    Numeric,
    Text,
    Bytes,
    Uuid,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    /// Months, days and microseconds in 16 bytes; Arrow's nanoseconds cannot hold every PostgreSQL interval.
    Interval,
    Json,
    Bits,
    /// One dimension of any other type.
    Array(Box<Type>),
}

/// Each type but arrays, with its name in plugins and in PostgreSQL.
const SCALARS: [(Type, &str, &str); 17] = [
    (Type::Bool, "bool", "boolean"),
    (Type::Int16, "int16", "smallint"),
    (Type::Int32, "int32", "integer"),
    (Type::Int64, "int64", "bigint"),
    (Type::Float32, "float32", "real"),
    (Type::Float64, "float64", "double precision"),
    (Type::Numeric, "numeric", "numeric"),
    (Type::Text, "text", "text"),
    (Type::Bytes, "bytes", "bytea"),
    (Type::Uuid, "uuid", "uuid"),
    (Type::Date, "date", "date"),
    (Type::Time, "time", "time"),
    (Type::Timestamp, "timestamp", "timestamp"),
    (Type::Timestamptz, "timestamptz", "timestamptz"),
    (Type::Interval, "interval", "interval"),
    (Type::Json, "json", "jsonb"),
    (Type::Bits, "bits", "varbit"),
];

impl Type {
    /// The Arrow type of a column's values.
    pub fn arrow(&self) -> DataType {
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
            Self::Array(item) => DataType::List(Arc::new(ArrowField::new_list_field(item.arrow(), true))),
        }
    }

    /// The PostgreSQL type of a column that Millrace creates for it.
    pub fn sql(&self) -> String {
        match self {
            Self::Array(item) => format!("{}[]", item.sql()),
            scalar => scalar.names().1.to_owned(),
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int16 | Self::Int32 | Self::Int64)
    }

    fn names(&self) -> (&'static str, &'static str) {
        let (_, name, sql) = SCALARS.into_iter().find(|(ty, ..)| ty == self).expect("every scalar type is listed");
        (name, sql)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(item) => write!(f, "{item}[]"),
            scalar => f.write_str(scalar.names().0),
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let item = text.strip_suffix("[]");
        let Some((scalar, ..)) = SCALARS.into_iter().find(|(_, name, _)| *name == item.unwrap_or(text)) else {
            let names = SCALARS.map(|(_, name, _)| name).join(", ");
            return Err(format!("`{text}` is not a type; the types are {names}, and each of them with `[]`"));
        };
        Ok(if item.is_some() { Self::Array(Box::new(scalar)) } else { scalar })
    }
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Type> for String {
    fn from(ty: Type) -> Self {
        ty.to_string()
    }
}

/// A column's name and type. Every column may hold nulls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty }
    }
}

/// The fields of a batch, cheap to clone.
pub type Fields = Arc<[Field]>;

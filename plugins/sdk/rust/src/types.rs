//! Column types: [`Type`] names one at run time, and a marker such as [`Text`] names one at compile time.

use std::{fmt, marker::PhantomData, str::FromStr};

use crate::{BitString, Column, Error, IntervalValue, Items};

/// A type that columns can have, as the parameter of [`Input`](crate::Input) and [`Output`](crate::Output).
pub trait ColumnType: Sized + 'static {
    /// The same type at run time.
    const TYPE: Type;

    /// One value, borrowed from its column.
    type Value<'a>: Copy + IntoValue<Self>;

    #[doc(hidden)]
    fn value(column: &Column, entry: usize) -> Self::Value<'_>;
}

/// A Rust value that can be written to a column of type `T`. `None` writes a null.
pub trait IntoValue<T> {
    #[doc(hidden)]
    fn append_to(self, column: &mut Column);
}

impl<T, V: IntoValue<T>> IntoValue<T> for Option<V> {
    #[inline]
    fn append_to(self, column: &mut Column) {
        match self {
            Some(value) => value.append_to(column),
            None => column.push_null(),
        }
    }
}

/// Stands for a type that is known only at run time.
#[derive(Debug)]
pub enum Any {}

/// One dimension of `T`. Reads as [`Items`]; takes those or a `Vec`.
#[derive(Debug)]
pub struct Array<T>(PhantomData<T>);

impl<T: ColumnType> ColumnType for Array<T> {
    const TYPE: Type = T::TYPE.array();
    type Value<'a> = Items<'a, T>;

    fn value(column: &Column, entry: usize) -> Items<'_, T> {
        Items::new(column.items(), column.span(entry))
    }
}

impl<T: ColumnType> IntoValue<Array<T>> for Items<'_, T> {
    fn append_to(self, column: &mut Column) {
        column.push_array(|items| self.iter().for_each(|item| item.append_to(items)));
    }
}

impl<T, V: IntoValue<T>> IntoValue<Array<T>> for Vec<V> {
    fn append_to(self, column: &mut Column) {
        column.push_array(|items| self.into_iter().for_each(|item| item.append_to(items)));
    }
}

macro_rules! scalars {
    ($($(#[$doc:meta])* $marker:ident $name:literal,)*) => {
        /// The type of a column.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Type {
            $($(#[$doc])* $marker,)*
            /// One dimension of any other type.
            Array(&'static Type),
        }

        $(
            $(#[$doc])*
            #[derive(Debug)]
            pub enum $marker {}
        )*

        impl Type {
            /// The type of arrays of this type. Arrays do not nest, so for an array that is the type itself.
            pub const fn array(self) -> Self {
                match self {
                    $(Self::$marker => Self::Array(&Self::$marker),)*
                    Self::Array(_) => self,
                }
            }
        }

        impl fmt::Display for Type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$marker => f.write_str($name),)*
                    Self::Array(item) => write!(f, "{item}[]"),
                }
            }
        }

        impl FromStr for Type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                let item = name.strip_suffix("[]");
                let scalar = match item.unwrap_or(name) {
                    $($name => Self::$marker,)*
                    _ => return Err(Error::settings(format_args!("`{name}` is not a type"))),
                };
                Ok(if item.is_some() { scalar.array() } else { scalar })
            }
        }
    };
}

scalars! {
    /// `bool`.
    Bool "bool",
    /// `i16`.
    Int16 "int16",
    /// `i32`.
    Int32 "int32",
    /// `i64`.
    Int64 "int64",
    /// `f32`.
    Float32 "float32",
    /// `f64`.
    Float64 "float64",
    /// A decimal as `&str`, such as `-12.50`, `1e-30`, `NaN` or `Infinity`. [`Decimal`](crate::Decimal) takes it apart.
    Numeric "numeric",
    /// `&str`.
    Text "text",
    /// `&[u8]`.
    Bytes "bytes",
    /// `[u8; 16]`, in the order they are written.
    Uuid "uuid",
    /// `i32` days since 1970-01-01. The extremes are `-infinity` and `infinity`.
    Date "date",
    /// `i64` microseconds since midnight.
    Time "time",
    /// `i64` microseconds since 1970-01-01 00:00 on a wall clock. The extremes are `-infinity` and `infinity`.
    Timestamp "timestamp",
    /// `i64` microseconds since 1970-01-01 00:00 UTC. The extremes are `-infinity` and `infinity`.
    Timestamptz "timestamptz",
    /// [`IntervalValue`].
    Interval "interval",
    /// A JSON document as `&str`.
    Json "json",
    /// [`BitString`].
    Bits "bits",
}

impl Type {
    /// How many bytes [`Column::raw`] gives for each value, unless that varies.
    pub const fn width(self) -> Option<usize> {
        match self {
            Self::Bool => Some(1),
            Self::Int16 => Some(2),
            Self::Int32 | Self::Float32 | Self::Date => Some(4),
            Self::Int64 | Self::Float64 | Self::Time | Self::Timestamp | Self::Timestamptz => Some(8),
            Self::Uuid | Self::Interval => Some(16),
            Self::Numeric | Self::Text | Self::Bytes | Self::Json | Self::Bits | Self::Array(_) => None,
        }
    }

    /// Whether it is `int16`, `int32` or `int64`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Int16 | Self::Int32 | Self::Int64)
    }
}

/// Ties markers to the Rust type that they read as.
macro_rules! reads {
    ($($marker:ident),* => $value:ty, $read:expr) => {$(
        impl ColumnType for $marker {
            const TYPE: Type = Type::$marker;
            type Value<'a> = $value;

            #[inline]
            fn value(column: &Column, entry: usize) -> Self::Value<'_> {
                $read(column, entry)
            }
        }
    )*};
}

/// Lets markers be written from a Rust type.
macro_rules! writes {
    ($($marker:ident),* => $value:ty, |$name:ident| $bytes:expr) => {$(
        impl IntoValue<$marker> for $value {
            #[inline]
            fn append_to(self, column: &mut Column) {
                let $name = self;
                column.push_raw($bytes);
            }
        }
    )*};
}

macro_rules! numbers {
    ($($($marker:ident),* => $value:ty;)*) => {$(
        reads!($($marker),* => $value, |column: &Column, entry| <$value>::from_le_bytes(column.fixed(entry)));
        writes!($($marker),* => $value, |value| &value.to_le_bytes());
    )*};
}

numbers! {
    Int16 => i16;
    Int32, Date => i32;
    Int64, Time, Timestamp, Timestamptz => i64;
    Float32 => f32;
    Float64 => f64;
    Interval => IntervalValue;
}

reads!(Bool => bool, Column::bit);
reads!(Uuid => [u8; 16], Column::fixed);
reads!(Bytes => &'a [u8], Column::varying);
reads!(Text, Json, Numeric => &'a str, text);
reads!(Bits => BitString<'a>, bits);

writes!(Bool => bool, |value| &[u8::from(value)]);
writes!(Uuid => [u8; 16], |value| &value);
writes!(Bytes => &[u8], |value| value);
writes!(Bytes => Vec<u8>, |value| &value);
writes!(Text, Json, Numeric => &str, |value| value.as_bytes());
writes!(Text, Json, Numeric => String, |value| value.as_bytes());
writes!(Text, Json, Numeric => &String, |value| value.as_bytes());
writes!(Bits => BitString<'_>, |value| value.raw());
writes!(Bits => &[bool], |value| &BitString::pack(value));
writes!(Bits => Vec<bool>, |value| &BitString::pack(&value));

#[inline]
fn text(column: &Column, entry: usize) -> &str {
    str::from_utf8(column.varying(entry)).expect("text columns hold UTF-8")
}

#[inline]
fn bits(column: &Column, entry: usize) -> BitString<'_> {
    BitString::from_raw(column.varying(entry))
}

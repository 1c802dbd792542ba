//! Values that people write with a unit or by name.

use std::{fmt, str::FromStr, time::Duration};

use bytesize::ByteSize;
use chrono_tz::Tz;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A length of time, such as `30s`, `5m` or `1h 30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl Span {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn micros(self) -> i64 {
        self.0.as_micros() as i64
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        /// Far beyond any use, and small enough to add to any clock.
        const LONGEST: Duration = Duration::from_secs(1000 * 366 * 86_400);
        // The case of a unit matters only where `M` is a month and `m` a minute.
        let words = text.trim().split_inclusive(|c: char| !c.is_alphabetic());
        let is_month = |word: &str| word.trim_end_matches(|c: char| !c.is_alphabetic()) == "M";
        let folded: String =
            words.map(|word| if is_month(word) { word.to_owned() } else { word.to_lowercase() }).collect();
        match humantime::parse_duration(&folded) {
            Ok(span) if span <= LONGEST => Ok(Self(span)),
            Ok(_) => Err(format!("`{text}` is longer than 1000 years")),
            Err(_) => Err(format!("`{text}` is not a length of time, such as `500ms`, `30s`, `5m`, `2h` or `7d`")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A number of bytes, such as `64MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Size(pub usize);

impl Size {
    pub const fn kib(count: usize) -> Self {
        Self(count << 10)
    }

    pub const fn mib(count: usize) -> Self {
        Self(count << 20)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size = text.trim().parse::<ByteSize>();
        size.map(|size| Self(size.0 as usize))
            .map_err(|_| format!("`{text}` is not a size, such as `512KiB` or `64MiB`"))
    }
}

/// Exact, so that a stored definition reads back the same.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = |(shift, _): &(u32, &str)| self.0 > 0 && self.0.trailing_zeros() >= *shift;
        let (shift, unit) = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(whole).unwrap_or((0, "B"));
        write!(f, "{} {unit}", self.0 >> shift)
    }
}

/// An IANA time zone, such as `Europe/Berlin`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(pub Tz);

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = chrono_tz::TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(text.trim()));
        known.map(Self).ok_or_else(|| format!("`{text}` is not a time zone, such as `UTC` or `Europe/Berlin`"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

/// How Parquet stores a `numeric`: `decimal(38, 4)`, or `text`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub enum NumericForm {
    Decimal { precision: u8, scale: u8 },
    Text,
}

impl NumericForm {
    /// The most digits that Spark, Hive and DuckDB read as a decimal.
    pub const MAX_PRECISION: u8 = 38;

    /// The widest decimal with so many digits after the point.
    pub fn with_scale(scale: u8) -> Self {
        Self::Decimal { precision: Self::MAX_PRECISION, scale: scale.min(Self::MAX_PRECISION) }
    }
}

impl FromStr for NumericForm {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let decimal = || {
            let (precision, scale) = text.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let precision = precision.trim().parse().ok().filter(|it| (1..=Self::MAX_PRECISION).contains(it))?;
            let scale = scale.trim().parse().ok().filter(|it| *it <= precision)?;
            Some(Self::Decimal { precision, scale })
        };
        (text == "text").then_some(Self::Text).or_else(decimal).ok_or_else(|| {
            format!("`{text}` is neither `text` nor a decimal of up to 38 digits, such as `decimal(38, 4)`")
        })
    }
}

impl fmt::Display for NumericForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Self::Text => f.write_str("text"),
        }
    }
}

macro_rules! written_as_text {
    ($($name:ty),*) => {$(
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    )*};
}

written_as_text!(NumericForm, Span, Size, Zone);

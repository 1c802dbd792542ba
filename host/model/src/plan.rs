//! What a step says it will do, once opened.

use std::{collections::BTreeMap, str::FromStr};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

use crate::{Batch, Field, Type, Zone};

/// A step's checked answer to `open`. `wit/plugin.wit` describes each part.
#[derive(Clone, Debug, PartialEq)]
pub struct StepPlan {
    pub kind: StepKind,
    pub reads: Vec<String>,
    pub output: Vec<Field>,
    pub drops: Vec<String>,
    pub key: Vec<String>,
    pub merge: IndexMap<String, MergeRule>,
    pub time: Option<TimeBucket>,
    /// Given exactly when the step is ordered.
    pub grouping: Option<Grouping>,
    pub state_format: String,
    pub older_state_formats: Vec<String>,
    pub behaviour: String,
    /// From the extensions named `output.PROPERTY.COLUMN`, by column.
    pub properties: BTreeMap<String, Properties>,
}

/// What is said of a column beyond its type. `docs/plugins/wit.md` lists the names.
pub type Properties = BTreeMap<String, String>;

impl StepPlan {
    /// The columns that leave the step when `input` enters it.
    pub fn fields_after(&self, input: &[Field]) -> Vec<Field> {
        if matches!(self.kind, StepKind::Aggregator | StepKind::Ordered) {
            return self.output.clone();
        }
        let made = |name: &str| self.output.iter().find(|field| field.name == name);
        let mut fields: Vec<Field> = input
            .iter()
            .filter(|field| !self.drops.contains(&field.name))
            .map(|field| made(&field.name).unwrap_or(field).clone())
            .collect();
        let added: Vec<Field> = self.output.iter().filter(|field| !fields.contains(field)).cloned().collect();
        fields.extend(added);
        fields
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Filter,
    Map,
    Transform,
    Aggregator,
    Ordered,
}

impl StepKind {
    /// What a sentence calls a step of this kind.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Map => "map",
            Self::Transform => "transform",
            Self::Aggregator => "aggregator",
            Self::Ordered => "ordered step",
        }
    }
}

/// The `bool` column of an ordered step's batches that is true on the first row of each group, or piece of one.
pub const STARTS_GROUP: &str = "#starts_group";

/// How an ordered step is to be given its rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grouping {
    /// The input columns in which a group's rows agree. The output has them too. With none, all rows are one group.
    pub by: Vec<String>,
    /// The input columns that order a group's rows, ascending with nulls last. There is at least one.
    pub order: Vec<String>,
    /// The output column that holds the first `order` column of one of the rows that its row was made from.
    pub time: Option<String>,
    pub reach: Reach,
    /// Rows with a null in any of these input columns are left out. If there is a `time`, the first `order` column
    /// is among them.
    pub not_null: Vec<String>,
}

/// Which rows of a group can affect the same output row. Anything less than the group needs a [`Grouping::time`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Group,
    /// A group may be cut between consecutive rows that are further apart than this.
    Gap {
        microseconds: i64,
    },
    /// An output row has the time of one input row, and depends only on that row and this many before it.
    Preceding {
        rows: u32,
    },
}

/// How two values of a column combine when their rows have the same key.
///
/// `first` and `last` take a null like any value, and `plugin` leaves nulls to the plugin; the others skip them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergeRule {
    /// Adds numbers or intervals.
    Sum,
    /// Keeps the least. Text compares by its bytes, whatever the database's collation.
    Min,
    /// Keeps the greatest. Text compares by its bytes, whatever the database's collation.
    Max,
    /// Ors booleans, integers or bits. The shorter of two bit strings is padded with zeros on the right.
    BitOr,
    /// Keeps the distinct items of two arrays, in order and without nulls.
    Union,
    /// Keeps the value of the row that came first.
    First,
    /// Keeps the value of the row that came last.
    Last,
    /// Lets the aggregator combine them.
    Plugin,
}

impl MergeRule {
    pub fn suits(self, ty: &Type) -> bool {
        let number = ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric);
        let ordered = |ty: &Type| !matches!(ty, Type::Json | Type::Bits | Type::Array(_));
        match self {
            Self::Sum => number || *ty == Type::Interval,
            Self::Min | Self::Max => ordered(ty),
            Self::BitOr => ty.is_integer() || matches!(ty, Type::Bool | Type::Bits),
            Self::Union => matches!(ty, Type::Array(item) if ordered(item)),
            Self::First | Self::Last | Self::Plugin => true,
        }
    }

    /// Whether the result depends on the order in which rows arrive.
    pub fn needs_order(self) -> bool {
        matches!(self, Self::First | Self::Last)
    }

    /// Whether merging the same rows again leaves the result as it was.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Sum | Self::Plugin)
    }
}

/// The column of an output that says when its rows happened.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeBucket {
    pub column: String,
    pub grain: Grain,
    pub zone: Zone,
    /// The input column whose times were put in buckets.
    pub source: String,
}

/// The length of a time bucket. Weeks begin on Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grain {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Grain {
    /// The most that one bucket lasts, where the clocks go back by an hour.
    pub fn longest_seconds(self) -> i64 {
        let days = |days: i64| days * 86_400 + 3600;
        match self {
            Self::Second => 1,
            Self::Minute => 60,
            Self::Hour => 3600,
            Self::Day => days(1),
            Self::Week => days(7),
            Self::Month => days(31),
            Self::Quarter => days(92),
            Self::Year => days(366),
        }
    }
}

/// The whole result of a lookup, as steps are given it.
#[derive(Clone, Debug)]
pub struct LookupTable {
    pub name: String,
    pub data: Batch,
}

/// Displays enums by the names that they have in files.
#[macro_export]
macro_rules! shown_by_name {
    ($($name:ty),*) => {$(
        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

/// Reads enums by those names too.
macro_rules! named {
    ($($name:ty),*) => {$(
        shown_by_name!($name);

        impl FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::deserialize(text.into_deserializer())
            }
        }
    )*};
}

named!(StepKind, MergeRule, Grain);

//! What a step tells the host that it will do.

use crate::Type;

/// What a step declared while it opened. `plan` in the WIT describes each part.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Plan {
    pub kind: Kind,
    pub reads: Vec<String>,
    pub output: Vec<Field>,
    pub drops: Vec<String>,
    pub key: Vec<String>,
    pub merge: Vec<(String, Merge)>,
    pub time: Option<TimeBucket>,
    pub state_format: String,
    pub older_state_formats: Vec<String>,
    pub behaviour: String,
    pub extensions: Vec<(String, String)>,
}

impl Plan {
    /// The positions in `output` of the columns that the plugin merges.
    pub(crate) fn merged_by_plugin(&self) -> Vec<usize> {
        let merged = |name: &String| self.merge.iter().any(|(known, rule)| known == name && *rule == Merge::Plugin);
        (0..self.output.len()).filter(|&index| merged(&self.output[index].name)).collect()
    }
}

/// What a step does to rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    #[default]
    Filter,
    Map,
    Transform,
    Aggregator,
    Ordered,
}

/// A column's name and type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Field {
    pub name: String,
    pub ty: Type,
}

/// The key column of an aggregator that says when its rows happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeBucket {
    /// The output column.
    pub column: String,
    /// The length of a bucket.
    pub grain: Grain,
    /// The IANA zone in which buckets begin, such as `UTC`.
    pub zone: String,
    /// The input column whose times were put in buckets.
    pub source: String,
}

macro_rules! named {
    ($(#[$doc:meta])* $ty:ident { $($(#[$case_doc:meta])* $case:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $ty {
            $(#[doc = concat!("`", $name, "`.")] $(#[$case_doc])* $case,)*
        }

        impl $ty {
            /// Every case.
            pub const ALL: &[Self] = &[$(Self::$case),*];

            /// Its name in project files.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$case => $name,)*
                }
            }

            /// The case of a name.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|case| case.name() == name)
            }
        }
    };
}

named! {
    /// How two values of a column combine when their rows have the same key.
    ///
    /// `First` and `Last` take a null like any value, and `Plugin` leaves nulls to the plugin; the others skip them.
    Merge {
        /// Adds numbers or intervals.
        Sum "sum",
        /// Keeps the least. Text compares by its bytes.
        Min "min",
        /// Keeps the greatest. Text compares by its bytes.
        Max "max",
        /// Ors booleans, integers or bits.
        BitOr "bit_or",
        /// Keeps the distinct items of two arrays, sorted and without nulls.
        Union "union",
        /// Keeps the value of the row that came first.
        First "first",
        /// Keeps the value of the row that came last.
        Last "last",
        /// Has the host call [`Aggregator::merge`](crate::Aggregator::merge).
        Plugin "plugin",
    }
}

named! {
    /// The length of a time bucket. Weeks begin on Monday.
    Grain {
        Second "second",
        Minute "minute",
        Hour "hour",
        Day "day",
        Week "week",
        Month "month",
        Quarter "quarter",
        Year "year",
    }
}

//! A part of the data: whose rows, and of which times.

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer, ser::SerializeMap};

/// A value of the tenant column as text. A source without that column has the one tenant `None`.
pub type Tenant = Option<String>;

/// The default is everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    /// Default: every tenant.
    pub tenant: Option<Tenant>,
    pub times: Times,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Times {
    #[default]
    All,
    /// In order, and apart.
    Only(Vec<TimeRange>),
}

/// The times at or after `from` and before `to`. An end that is not given is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TimeRange {
    pub from: Option<DateTime<Utc>>,
    pub to: Option<DateTime<Utc>>,
}

impl Region {
    /// All times of one tenant, or with `None` of all.
    pub fn of_tenant(tenant: Option<Tenant>) -> Self {
        Self { tenant, times: Times::All }
    }

    pub fn is_ranged(&self) -> bool {
        self.times != Times::All
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }
}

impl TimeRange {
    /// Whether they have a time in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        let begins_before_end = |one: &Self, other: &Self| one.from.zip(other.to).is_none_or(|(from, to)| from < to);
        begins_before_end(self, other) && begins_before_end(other, self)
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.from <= other.from && self.to.is_none_or(|to| other.to.is_some_and(|end| end <= to))
    }
}

impl Times {
    pub fn between(from: Option<DateTime<Utc>>, to: Option<DateTime<Utc>>) -> Self {
        if from.is_none() && to.is_none() { Self::All } else { Self::Only(vec![TimeRange { from, to }]) }
    }

    pub fn ranges(&self) -> &[TimeRange] {
        match self {
            Self::All => &[TimeRange { from: None, to: None }],
            Self::Only(ranges) => ranges,
        }
    }

    /// From the beginning of the first range to the end of the last.
    pub fn span(&self) -> TimeRange {
        let ranges = self.ranges();
        TimeRange { from: ranges.first().and_then(|first| first.from), to: ranges.last().and_then(|last| last.to) }
    }
}

/// As runs, resets and messages record it: the tenant if there is one, and the span of the times.
impl Serialize for Region {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(tenant) = &self.tenant {
            map.serialize_entry("tenant", tenant)?;
        }
        let TimeRange { from, to } = self.times.span();
        map.serialize_entry("from", &from)?;
        map.serialize_entry("to", &to)?;
        map.end()
    }
}

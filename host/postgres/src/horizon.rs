//! A cutoff in time for each tenant.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use itertools::Itertools;

use crate::{source::Tenant, sql};

type Cutoff = Option<DateTime<Utc>>;

/// For each tenant, the time before which its rows are behind the horizon. By default no row is.
#[derive(Clone, Debug, Default)]
pub struct Horizon {
    /// For the tenants that are not listed.
    pub default: Cutoff,
    pub tenants: BTreeMap<Tenant, Cutoff>,
}

impl Horizon {
    pub fn for_all(default: Cutoff) -> Self {
        Self { default, tenants: BTreeMap::new() }
    }

    pub fn of(&self, tenant: &Tenant) -> Cutoff {
        self.tenants.get(tenant).copied().unwrap_or(self.default)
    }

    /// The cutoff that keeps all that any tenant keeps.
    pub fn earliest(&self) -> Cutoff {
        self.tenants.values().copied().fold(self.default, Ord::min)
    }

    pub fn latest(&self) -> Cutoff {
        self.tenants.values().copied().fold(self.default, Ord::max)
    }

    pub fn is_set(&self) -> bool {
        self.latest().is_some()
    }

    /// With no cutoff for any other tenant.
    pub fn only(&self, tenant: &Tenant) -> Self {
        Self { default: None, tenants: [(tenant.clone(), self.of(tenant))].into() }
    }

    pub fn map(&self, change: impl Fn(DateTime<Utc>) -> DateTime<Utc>) -> Self {
        self.zip(self, |cutoff, _| cutoff.map(&change))
    }

    pub fn zip(&self, other: &Self, choose: impl Fn(Cutoff, Cutoff) -> Cutoff) -> Self {
        let listed = self.tenants.keys().chain(other.tenants.keys());
        Self {
            default: choose(self.default, other.default),
            tenants: listed.map(|tenant| (tenant.clone(), choose(self.of(tenant), other.of(tenant)))).collect(),
        }
    }

    /// The condition for rows behind the horizon, which may be null for the others. Without an expression for its
    /// tenant, every row is the null tenant's.
    pub(crate) fn behind(&self, tenant: Option<&str>, older: impl Fn(DateTime<Utc>) -> String) -> String {
        let Some(tenant) = tenant else { return self.of(&None).map_or("false".to_owned(), older) };
        let by_cutoff = self.tenants.iter().filter_map(|(name, cutoff)| Some(((*cutoff)?, name.clone())));
        let by_cutoff = by_cutoff.into_group_map().into_iter().sorted();
        let own = by_cutoff.map(|(cutoff, names)| format!("{} and {}", is_among(tenant, &names), older(cutoff)));
        let listed = is_among(tenant, &self.tenants.keys().cloned().collect_vec());
        sql::any(own.chain(self.default.map(|cutoff| format!("({listed}) is not true and {}", older(cutoff)))))
    }
}

/// Compares as text, so that a name which the column's type cannot hold matches nothing and fails nothing.
pub(crate) fn is_among(tenant: &str, names: &[Tenant]) -> String {
    sql::one_of(&format!("{tenant}::text"), "text", names)
}

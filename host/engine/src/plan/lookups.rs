//! The results of a step's lookups, and each tenant's rows of them.

use std::collections::HashMap;

use millrace_codec::text;
use millrace_model::{Batch, LookupTable, Place, Problem, definition::Lookup};
use millrace_postgres::{
    Database, Doing,
    source::{Tenant, or_problem},
};

use crate::{context::Context, error::Result, fingerprint::fingerprint};

/// A lookup's whole result.
#[derive(Clone, Debug)]
pub(crate) struct Fetched {
    pub name: String,
    data: Batch,
    /// Each row's tenant. A row with none is for all.
    tenants: Vec<Tenant>,
    /// For each tenant, a digest of its rows that does not depend on their order.
    digests: HashMap<Tenant, u64>,
}

impl Fetched {
    /// The rows for the given tenants. Default: all rows.
    pub fn for_tenants(&self, tenants: Option<&[Tenant]>) -> LookupTable {
        let wanted = |tenant: &Tenant| tenant.is_none() || tenants.is_none_or(|tenants| tenants.contains(tenant));
        LookupTable { name: self.name.clone(), data: self.data.filter(|row| wanted(&self.tenants[row])).compact() }
    }

    /// Changes when the tenant's rows do. Default: when any row does.
    pub fn digest(&self, tenant: Option<&Tenant>) -> u64 {
        let digests =
            self.digests.iter().filter(|(owner, _)| owner.is_none() || tenant.is_none_or(|tenant| tenant == *owner));
        digests.fold(0, |sum, (_, digest)| sum.wrapping_add(*digest))
    }
}

/// Gives `None` if the database refuses the query; `problems` then says why.
pub(crate) async fn fetch_lookup(
    cx: &Context,
    name: &str,
    lookup: &Lookup,
    source: &Database,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Result<Option<Fetched>> {
    let database = match &lookup.database {
        Some(template) => cx.databases.source(Some(template), &place.at("database")).await?,
        None => source.clone(),
    };
    let fetched = database.lookup(lookup).await.doing(|| format!("lookup `{name}`"));
    let Some(data) = or_problem(fetched, &place.at("query"), problems)? else { return Ok(None) };
    let owner = lookup.tenant.as_deref().map(|column| data.get(column).ok_or(column)).transpose();
    let owner = match owner {
        Ok(owner) => owner,
        Err(column) => {
            let problem = place.at("tenant").problem(format!("lookup `{name}` has no column `{column}`"));
            problems.push(problem.suggest(column, data.fields().iter().map(|field| field.name.as_str())));
            return Ok(None);
        }
    };
    let tenants: Vec<Tenant> =
        (0..data.rows()).map(|row| owner.and_then(|(field, column)| text::cell(&field.ty, column, row))).collect();
    let mut digests: HashMap<Tenant, u64> = HashMap::new();
    for (row, tenant) in tenants.iter().enumerate() {
        let cells: Vec<_> = data.pairs().map(|(field, column)| text::cell(&field.ty, column, row)).collect();
        let sum = digests.entry(tenant.clone()).or_default();
        *sum = sum.wrapping_add(u64::from_str_radix(&fingerprint(&cells), 16).expect("sixteen hex digits"));
    }
    Ok(Some(Fetched { name: name.to_owned(), data, tenants, digests }))
}

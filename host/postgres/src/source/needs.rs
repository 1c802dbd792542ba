//! Which rows of an expiring table a source still needs.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use millrace_model::Type;

use super::{Join, KEEP, Position, Source, Tenant};
use crate::{
    Doing, Horizon, Result, catalog,
    expiry::{Age, CountedBy, Expiry, tables_behind},
    horizon::is_among,
    sql::{self, TableName},
};

/// How a source or a join reads a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Not,
    Directly,
    /// Through a query or view, or as a partition of another, so that its rows cannot be told from the table's.
    Indirectly,
}

/// For each tenant, the position through which every output is done with its rows.
pub type Consumed = BTreeMap<Tenant, Position>;

impl Source {
    /// How the source reads a table of its database, and how each join does.
    pub async fn reach(&self, expiry: &Expiry) -> Result<(Reach, Vec<Reach>)> {
        let mut connection = self.database.connection().await?;
        let parents = self.joins.iter().map(|join| (&join.definition.table, parent_of(join, "p")));
        let mut found = Vec::new();
        for (table, from) in [(&self.definition.table, self.from.clone())].into_iter().chain(parents).collect_vec() {
            let relation = match table.as_deref().map(TableName::parse) {
                Some(Ok(name)) => catalog::relation(&mut connection, &name).await?,
                _ => None,
            };
            found.push(match relation {
                Some(relation) if relation.oid == expiry.oid => Reach::Directly,
                _ if tables_behind(&mut connection, &from)
                    .await
                    .doing(|| format!("examining {}", self.label))?
                    .is_disjoint(&expiry.parts) =>
                {
                    Reach::Not
                }
                _ => Reach::Indirectly,
            });
        }
        Ok((found.remove(0), found))
    }

    /// How old the rows of its own table are, if it says.
    pub fn age(&self) -> Option<Age> {
        Some(Age {
            tenant: self.own_tenant(),
            time: self.expression(self.definition.time.as_ref()?),
            zone: self.definition.zone.unwrap_or_default(),
        })
    }

    pub fn counted_by(&self) -> CountedBy {
        let time = self.definition.time.as_ref().map(|time| self.instant_of(&self.expression(time)));
        CountedBy { tenant: self.own_tenant(), time }
    }

    /// Holds the rows of its own table that lie past the checkpoints.
    pub fn hold_unread(&self, expiry: &mut Expiry, reason: String, consumed: &Consumed) {
        expiry.hold(reason, self.unread(consumed, |name| self.expression(name)));
    }

    /// Holds the row at the furthest checkpoint, if [`Self::check_not_rewound`] has nothing else to go by.
    pub async fn hold_newest(&self, expiry: &mut Expiry, reason: String, highest: Position) -> Result<()> {
        let Some(cursor) = self.cursor.as_ref().filter(|cursor| cursor.clock.is_none()) else { return Ok(()) };
        let sequence = cursor.sequence.map_or("null".to_owned(), |oid| oid.0.to_string());
        let visible = self.ask_one(format!("select has_sequence_privilege({sequence}::oid, 'select, usage') is true"));
        if let (false,) = visible.await? {
            expiry.hold(reason, format!("({} = {}) is true", self.expression(&cursor.name), cursor.literal(highest)));
        }
        Ok(())
    }

    /// Holds the rows of its own table with these identities, each the text of its columns.
    pub fn hold_listed(&self, expiry: &mut Expiry, reason: String, identities: &[Vec<String>]) {
        let columns = || self.identity.iter().filter_map(|name| self.column(name)).enumerate();
        let values =
            |part| sql::text_array(identities.iter().filter_map(|identity| identity.get(part).map(String::as_str)));
        let condition = format!(
            "(({}) in (select * from unnest({}))) is true",
            columns().map(|(_, column)| self.expression(&column.name)).join(", "),
            columns().map(|(part, column)| format!("{}::{}[]", values(part), column.sql_type.name)).join(", "),
        );
        expiry.hold(reason, condition);
    }

    /// Holds the rows of its own table that a read of everything would load.
    pub fn hold_current(&self, expiry: &mut Expiry, reason: String) {
        expiry.hold(reason, format!("{} is not true", self.behind(&self.horizon, |name| self.expression(name))));
    }

    /// Holds the parents that any row of the source finds by the join with the given index.
    pub fn hold_parents(&self, expiry: &mut Expiry, reason: String, index: usize) {
        let mut wanted = BTreeSet::new();
        let mut earlier = Vec::new();
        let same_key = self.same_key(index, &expiry.table, &mut wanted);
        // A key may come from an earlier parent, whose key may come from one before it.
        while let Some(index) = wanted.pop_last() {
            let alias = format!("p{index}");
            let on = self.same_key(index, &alias, &mut wanted);
            earlier.insert(0, format!("left join {} on {on}", parent_of(&self.joins[index], &alias)));
        }
        let from = &self.from;
        let earlier = earlier.join(" ");
        let kept = sql::name(KEEP);
        expiry.hold(reason, format!("exists (select 1 from {from} {earlier} where s.{kept} and {same_key})"));
    }

    /// The tenants that have rows past the checkpoints, unless those are known to be ahead of `horizon`.
    pub async fn tenants_with_unread(&self, consumed: &Consumed, horizon: &Horizon) -> Result<Vec<Tenant>> {
        let column = |name: &str| format!("s.{}", sql::name(name));
        let tenant = self.definition.tenant.as_deref().map_or("null".to_owned(), column);
        let old = if self.aging().is_some() { self.behind(horizon, column) } else { "true".to_owned() };
        let unread = self.unread(consumed, column);
        let found = self.ask(format!("select distinct {tenant}::text from {} where {unread} and {old}", self.from));
        Ok(found.await?.into_iter().map(|(tenant,)| tenant).collect())
    }

    /// The condition for rows behind a horizon, given the expression for each column.
    pub(super) fn behind(&self, horizon: &Horizon, column: impl Fn(&str) -> String) -> String {
        let Some((time, ty)) = self.aging() else { return "false".to_owned() };
        let zone = self.definition.zone.unwrap_or_default();
        let older = |cutoff| format!("{} < {}", column(time), sql::time(cutoff, ty, zone));
        format!("({})", horizon.behind(self.definition.tenant.as_deref().map(&column).as_deref(), older))
    }

    /// The column that says how old a row is: its `time`, or else a cursor that is one.
    fn aging(&self) -> Option<(&str, &Type)> {
        let stamp =
            self.cursor.as_ref().filter(|cursor| cursor.clock.is_some() && !cursor.is_uuid).map(|cursor| &cursor.name);
        let column = self.column(self.definition.time.as_ref().or(stamp)?)?;
        Some((&column.name, &column.sql_type.ty))
    }

    fn unread(&self, consumed: &Consumed, column: impl Fn(&str) -> String) -> String {
        let Some(cursor) = &self.cursor else { return "true".to_owned() };
        let tenant = self.definition.tenant.as_deref().map_or("null".to_owned(), &column);
        let alike = consumed.iter().map(|(tenant, position)| (*position, tenant.clone())).into_group_map();
        let read = alike.into_iter().map(|(position, tenants)| {
            format!("{} and {} <= {}", is_among(&tenant, &tenants), column(&cursor.name), cursor.literal(position))
        });
        format!("{} is not true", sql::any(read))
    }

    /// The condition of a join whose parent has the given alias. Adds the earlier joins that it needs to `wanted`.
    fn same_key(&self, index: usize, parent: &str, wanted: &mut BTreeSet<usize>) -> String {
        let join = &self.joins[index];
        let mut column = |name: &String| {
            let added = self.joins[..index].iter().enumerate().find_map(|(index, earlier)| {
                Some((index, earlier.definition.columns.iter().find(|selection| selection.name() == name)?.source()))
            });
            wanted.extend(added.map(|(index, _)| index));
            added.map_or(format!("s.{}", sql::name(name)), |(index, name)| format!("p{index}.{}", sql::name(name)))
        };
        sql::all(join.key.iter().zip(join.definition.on.values()).map(|(ours, theirs)| {
            let listed = ours.iter().map(&mut column).join(", ");
            let ours = if ours.len() > 1 { format!("coalesce({listed})") } else { listed };
            format!("{ours} = {parent}.{}", sql::name(theirs))
        }))
    }

    fn own_tenant(&self) -> Option<String> {
        self.definition.tenant.as_ref().map(|tenant| self.expression(tenant))
    }
}

fn parent_of(join: &Join, alias: &str) -> String {
    let table = join.definition.table.as_deref().and_then(|table| TableName::parse(table).ok());
    let query = || sql::enclosed(join.definition.query.as_deref().unwrap_or_default());
    format!("{} as {alias}", table.map_or_else(query, |table| table.to_string()))
}

//! The zone in which a source's own SQL runs, and what a computed column makes of the source's `time`.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Type, Zone, definition};

use super::Source;
use crate::{Result, sql};

/// The `zone` of a source that has SQL of its own, unless that is UTC.
pub(super) fn session_zone(definition: &definition::Source) -> Option<Zone> {
    definition.zone.filter(|zone| *zone != Zone::default() && own_sql(definition).next().is_some())
}

fn own_sql(definition: &definition::Source) -> impl Iterator<Item = &String> {
    let joins = definition.joins.iter().flat_map(|join| &join.query);
    definition.computed.values().chain(&definition.condition).chain(&definition.query).chain(joins)
}

fn words<'a>(texts: impl Iterator<Item = &'a String>) -> HashSet<String> {
    texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).map(str::to_lowercase).collect()
}

impl Source {
    /// The zone of its session, if its SQL shows any sign of handling an instant. Nothing else depends on the zone.
    pub fn telling_zone(&self) -> Option<Zone> {
        const MAKE_INSTANTS: &[&str] =
            &["timestamptz", "zone", "now", "to_timestamp", "make_timestamptz", "current_date", "current_timestamp"];

        let definition = &self.definition;
        let zone = session_zone(definition)?;
        let used = words(own_sql(definition));
        let columns = self.origin.columns.iter().chain(&self.columns);
        let mut instants = columns.filter(|column| column.sql_type.ty == Type::Timestamptz).map(|column| &column.name);
        let tells = instants.any(|name| self.is_computed(name) || used.contains(&name.to_lowercase()))
            || MAKE_INSTANTS.iter().any(|word| used.contains(*word));
        tells.then_some(zone)
    }

    /// The instant that a computed column gives for each value of the source's `time`. Gives `None` if it needs more
    /// of a row than that.
    pub async fn computed_for(
        &self,
        name: &str,
        times: &[DateTime<Utc>],
    ) -> Result<Option<Vec<Option<DateTime<Utc>>>>> {
        let time = self.definition.time.as_deref().and_then(|time| self.column(time));
        let Some((time, column)) = time.zip(self.column(name)) else { return Ok(None) };
        let zone = self.definition.zone.unwrap_or_default();
        let values = times.iter().map(|instant| sql::time(*instant, &time.sql_type.ty, zone)).join(", ");
        let question = format!(
            "select {} from unnest(array[{values}]::{}[]) with ordinality as {} ({}, \"#number\") order by \"#number\"",
            sql::instant(&self.expression(name), &column.sql_type.ty, zone),
            time.sql_type.name,
            sql::name(&self.origin.alias()),
            sql::name(&time.name),
        );
        match self.database.ask::<(Option<DateTime<Utc>>,)>(&question, self.definition.allow_row_security).await {
            Ok(rows) => Ok(Some(rows.into_iter().map(|(instant,)| instant).collect())),
            Err(error) if error.is_refusal() || error.is_data() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

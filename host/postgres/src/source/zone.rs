//! The zone in which a source's own SQL runs, and what a computed column makes of the source's `time`.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use itertools::Itertools;
use millrace_model::{Type, Zone, definition};

use super::Source;
use crate::{Result, sql};

fn own_sql(definition: &definition::Source) -> impl Iterator<Item = &String> {
    let joins = definition.joins.iter().flat_map(|join| &join.query);
    definition.computed.values().chain(&definition.condition).chain(&definition.query).chain(joins)
}

fn words<'a>(texts: impl Iterator<Item = &'a String>) -> HashSet<String> {
    texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).map(str::to_lowercase).collect()
}

impl Source {
    /// Its `zone`, unless that is UTC or it runs none of the user's SQL, whether in the project or in a view.
    pub(super) fn session_zone(&self) -> Option<Zone> {
        let has_sql = own_sql(&self.definition).next().is_some() || self.reads_view();
        self.definition.zone.filter(|zone| *zone != Zone::default() && has_sql)
    }

    fn reads_view(&self) -> bool {
        let mut origins = [&self.origin].into_iter().chain(self.joins.iter().map(|join| &join.parent));
        origins.any(|origin| origin.relation.as_ref().is_some_and(|relation| !relation.is_table))
    }

    /// The zone of its session, if its SQL shows any sign of handling an instant, or is hidden in a view. Nothing else
    /// depends on the zone.
    pub fn telling_zone(&self) -> Option<Zone> {
        const MAKE_INSTANTS: &[&str] =
            &["timestamptz", "zone", "now", "to_timestamp", "make_timestamptz", "current_date", "current_timestamp"];

        let definition = &self.definition;
        let zone = self.session_zone()?;
        let used = words(own_sql(definition));
        let columns = self.origin.columns.iter().chain(&self.columns);
        let mut instants = columns.filter(|column| column.sql_type.ty == Type::Timestamptz).map(|column| &column.name);
        let tells = self.reads_view()
            || instants.any(|name| self.is_computed(name) || used.contains(&name.to_lowercase()))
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

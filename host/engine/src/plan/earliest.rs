//! Which stored rows can be told, one by one, to count source rows that have gone.

use millrace_model::{Grain, MergeRule, Place, Problem, Region, Type, definition::Output};
use millrace_postgres::sink::Extent;

use super::{Plan, Storage, TimeColumn};

impl Storage {
    pub(super) fn plan_earliest(&mut self, output: &Output, plan: &Plan, place: &Place, problems: &mut Vec<Problem>) {
        let Some(name) = &output.earliest else { return };
        let source = &plan.definition.source;
        let column = self.shape.columns.iter().find(|column| column.field.name == *name);
        let is_time = |ty: &Type| matches!(ty, Type::Timestamp | Type::Timestamptz | Type::Date);
        let wrong = match column.filter(|it| it.rule == Some(MergeRule::Min) && is_time(&it.field.ty)) {
            None => format!("`{name}` is not a stored timestamp or date that merges by `min`"),
            Some(_) if source.time.is_none() => "the source has no `time`".to_owned(),
            Some(_) if source.capabilities().updates => "it is for mode `append`".to_owned(),
            Some(_) if self.time.is_some() => "the output keeps times apart already".to_owned(),
            Some(_) if self.export.is_some() || !self.is_idempotent() => {
                "it is for a table that stays as it is when a row is loaded twice".to_owned()
            }
            Some(column) => {
                let days = TimeColumn::new(Some(Grain::Day), source.zone.unwrap_or_default());
                self.earliest = Some((column.field.clone(), days));
                return;
            }
        };
        problems.push(place.at("earliest").problem(wrong));
    }

    /// Whether it is a table with one row for each source row, under that row's identity alone.
    pub fn is_plain_mirror(&self) -> bool {
        self.mirrors
            && self.export.is_none()
            && self.shape.key.as_ref().is_some_and(|key| key.len() == self.found_by.len())
    }

    /// Whether a purge leaves some of a tenant's rows that can still be recomputed.
    pub fn is_sealed_in_part(&self) -> bool {
        self.time.is_some() || self.earliest.is_some() || self.is_plain_mirror()
    }

    /// The buckets of the column that tells how far back a stored row reaches.
    pub fn reach(&self) -> Option<TimeColumn> {
        self.time_of_rows().or(self.earliest.as_ref().map(|(_, days)| *days))
    }
}

impl Plan {
    /// An extent in which a row's time is how far back it reaches.
    pub fn extent_by_reach(&self, output: usize, region: &Region) -> Extent {
        let extent = self.extent(output, region);
        let earliest = self.storage(output).earliest.as_ref().map(|(field, days)| (field.clone(), days.zone));
        Extent { time: extent.time.clone().or(earliest), ..extent }
    }
}

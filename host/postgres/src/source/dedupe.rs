//! Of the rows that agree in the columns of `dedupe`, reads only the first. The source itself says which that is.

use itertools::Itertools;
use millrace_model::{Place, Problem};

use super::{Source, no_column};
use crate::sql;

impl Source {
    pub(super) fn check_dedupe(&self, place: &Place, problems: &mut Vec<Problem>) {
        let place = place.at("dedupe");
        for (index, name) in self.definition.dedupe.iter().enumerate() {
            match self.column(name) {
                None => problems.push(no_column(&place.at(index), &self.label, name, &self.columns)),
                Some(column) if !column.sql_type.has_equality() => {
                    let problem = format!("`{name}` is {}, whose values cannot be compared", column.sql_type.name);
                    problems.push(place.at(index).problem(problem).help("cast it in a `computed` column"));
                }
                Some(_) => {}
            }
        }
        let spread_by = self.relation.as_ref().and_then(|it| it.distributed_by());
        let dedupe = &self.definition.dedupe;
        if let Some(name) = spread_by.filter(|name| !dedupe.is_empty() && !dedupe.contains(name)) {
            let problem = place.problem(format!("Citus can compare only rows that have the same `{name}`"));
            problems.push(problem.help(format!("add `{name}`, by which the table is distributed")));
        }
        if !self.definition.dedupe.is_empty() && self.identity.is_empty() {
            let problem = place.problem("nothing says which of two rows with the same cursor is the first");
            problems.push(problem.help("name the columns that identify a row in `identity`"));
        }
    }

    /// The condition, over the table or query, that a row repeats no earlier one which meets `where`.
    pub(super) fn is_first(&self) -> String {
        let dedupe = &self.definition.dedupe;
        if dedupe.is_empty() {
            return "true".to_owned();
        }
        let order = self.definition.cursor.iter().chain(&self.identity).unique().collect_vec();
        let used = dedupe.iter().chain(order.iter().copied()).unique().collect_vec();
        // Under names that no column has, so that a bare name means the outer row's.
        let alias = |name: &String| sql::name(&format!("#{}", used.iter().position(|it| *it == name).unwrap_or(0)));
        format!(
            "not exists (select 1 from (select {} from {} where {}) as \"#earlier\" where {} and row({}) < row({}))",
            used.iter().map(|name| format!("{} as {}", self.expression(name), alias(name))).join(", "),
            self.origin.from,
            self.keep(),
            sql::all(dedupe.iter().map(|name| format!("{} = {}", alias(name), self.expression(name)))),
            order.iter().map(|name| alias(name)).join(", "),
            order.iter().map(|name| self.expression(name)).join(", "),
        )
    }

    pub(super) fn missing_dedupe_index(&self) -> Option<String> {
        let dedupe = &self.definition.dedupe;
        let is_served =
            dedupe.is_empty() || dedupe.iter().any(|name| self.has_index(&[name]) || self.is_computed(name));
        let table = self.relation.as_ref().filter(|relation| relation.is_table && !is_served)?;
        Some(format!("create index on {} ({})", table.name, dedupe.iter().map(|name| sql::name(name)).join(", ")))
    }
}

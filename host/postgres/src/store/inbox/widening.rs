//! Carries a newly declared type of the files over to the tables that were made with the inferred one.

use itertools::Itertools;
use millrace_model::Type;

use super::Inboxes;
use crate::{Doing, Result, catalog, sink::Shape, sql};

impl Inboxes<'_> {
    /// Gives a column of numbers the wider type that `shape` has for it, if Millrace created the table.
    pub async fn widen_columns(self, shape: &Shape) -> Result<()> {
        let mut tx = self.store.begin().await?;
        let Some(table) = catalog::relation(&mut tx, &shape.name).await? else { return tx.commit().await };
        let created = sqlx::query_scalar(
            "select exists (select from millrace.outputs where (project, table_name) = ($1, $2) and created)",
        );
        let created: bool = created.bind(self.project()).bind(&table.name).fetch_one(&mut *tx).await?;
        let changes = shape.columns.iter().filter_map(|wanted| {
            let stored = table.columns.iter().find(|stored| stored.name == wanted.field.name)?;
            let name = sql::name(&stored.name);
            let ty = &wanted.type_name;
            is_wider(&wanted.field.ty, &stored.sql_type.ty)
                .then(|| format!("alter {name} type {ty} using {name}::text::{ty}"))
        });
        let changes = changes.collect_vec().join(", ");
        if created && !changes.is_empty() {
            // Readers queue behind a statement that waits for this lock, so it gives up soon and is tried again.
            let statement = format!("set local lock_timeout = '50ms'; alter table {} {changes}", table.name);
            tx.run(statement).await.doing(|| format!("giving {} the declared types", table.name))?;
        }
        tx.commit().await
    }
}

fn is_wider(wanted: &Type, stored: &Type) -> bool {
    matches!(
        (stored, wanted),
        (Type::Int64, Type::Float64)
            | (Type::Int64 | Type::Float64, Type::Numeric)
            | (Type::Int64 | Type::Float64 | Type::Numeric, Type::Text)
    )
}

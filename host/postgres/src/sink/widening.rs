//! Gives a table's columns the wider types that its output has come to give.

use itertools::Itertools;
use millrace_model::Type;
use sqlx::PgConnection;

use super::Shape;
use crate::{Doing, Result, Transaction, catalog, sql};

/// The columns that are narrower in a table than in its shape.
pub struct Widening {
    pub table: String,
    /// Indexes of the shape's columns, each with the type that the table has.
    narrower: Vec<(usize, Type)>,
}

impl Shape {
    /// `None` if there is nothing to widen, or no table that this role can see.
    pub async fn widening(&self, connection: &mut PgConnection) -> Result<Option<Widening>> {
        let found = match catalog::relation(connection, &self.name).await {
            Err(error) if error.is_refusal() => None,
            found => found?,
        };
        let Some(table) = found else { return Ok(None) };
        let narrower = self.columns.iter().enumerate().filter_map(|(index, wanted)| {
            let stored = &table.columns.iter().find(|stored| stored.name == wanted.field.name)?.sql_type.ty;
            is_wider(&wanted.field.ty, stored).then(|| (index, stored.clone()))
        });
        let narrower = narrower.collect_vec();
        Ok((!narrower.is_empty()).then_some(Widening { table: table.name, narrower }))
    }

    pub async fn widen(&self, tx: &mut Transaction, widening: &Widening) -> Result<()> {
        let change = |(index, _): &(usize, Type)| {
            let name = sql::name(&self.columns[*index].field.name);
            let ty = &self.columns[*index].type_name;
            format!("alter {name} type {ty} using {name}::text::{ty}")
        };
        let changes = widening.narrower.iter().map(change).join(", ");
        let table = &widening.table;
        let statement = format!("alter table {table} {changes}");
        tx.alter(statement, super::BRIEFLY).await.doing(|| format!("giving {table} the declared types"))?;
        Ok(())
    }

    /// The shape that the table fits until it is widened.
    pub fn before(&self, widening: &Widening) -> Self {
        let mut shape = self.clone();
        for (index, ty) in &widening.narrower {
            shape.columns[*index].field.ty = ty.clone();
        }
        shape
    }
}

fn is_wider(wanted: &Type, stored: &Type) -> bool {
    matches!(
        (stored, wanted),
        (Type::Int64, Type::Float64)
            | (Type::Date, Type::Timestamp)
            | (Type::Int64 | Type::Float64, Type::Numeric)
            | (Type::Int64 | Type::Float64 | Type::Numeric, Type::Text)
    )
}

//! Compares what two definitions give for one sink, whose columns and key may differ.

use itertools::Itertools;
use millrace_model::{Field, Type};
use millrace_postgres::{
    sink::{Extent, Sample, Shape, ShapeColumn, Table},
    sql::TableName,
};

use crate::{
    error::Result,
    recompute::{RowChange, TableDifference},
    scratch::Scratch,
};

/// A temporary table, and the shapes of the outputs that have written it.
#[derive(Clone, Copy)]
pub(super) struct Filled<'a> {
    pub name: &'a TableName,
    pub shapes: &'a [Shape],
}

/// Makes the tables for the old rows, if there are any, and the new. If those can be paired, each has all the columns.
pub(super) async fn create_pair(
    scratch: &mut Scratch,
    old: &[Shape],
    new: &[Shape],
) -> Result<(Option<TableName>, TableName)> {
    let shared = can_pair(old, new);
    let for_old = old.iter().chain(if shared { new } else { &[] }).collect_vec();
    let for_new = new.iter().chain(if shared { old } else { &[] }).collect_vec();
    let old_table = if old.is_empty() { None } else { Some(scratch.create(&for_old).await?) };
    Ok((old_table, scratch.create(&for_new).await?))
}

/// Where rows cannot be paired, all the old ones are removed and all the new ones added.
pub(super) async fn tables(
    scratch: &mut Scratch,
    old: Option<Filled<'_>>,
    new: Option<Filled<'_>>,
    samples: u32,
) -> Result<TableDifference> {
    let mut found = TableDifference::default();
    if let (Some(old), Some(new)) = (old, new) {
        found.added_columns = only_in(new.shapes, old.shapes);
        found.unwritten_columns = only_in(old.shapes, new.shapes);
        if can_pair(old.shapes, new.shapes) {
            let mut shapes = old.shapes.to_vec();
            shapes.extend(new.shapes.iter().map(|shape| keeping(shape, &found.added_columns)));
            let before = whole(scratch, old.name, &shapes).await?;
            let after = whole(scratch, new.name, new.shapes).await?;
            return add_difference(scratch, &before, &after, samples, found).await;
        }
    }
    if let Some(old) = old {
        let before = whole(scratch, old.name, old.shapes).await?;
        let nothing = empty_table(scratch, old.shapes).await?;
        found = add_difference(scratch, &before, &nothing, samples, found).await?;
    }
    if let Some(new) = new {
        let nothing = empty_table(scratch, new.shapes).await?;
        let after = whole(scratch, new.name, new.shapes).await?;
        found = add_difference(scratch, &nothing, &after, samples, found).await?;
    }
    Ok(found)
}

/// Whether they have the same key, and the columns of one name can be compared.
fn can_pair(old: &[Shape], new: &[Shape]) -> bool {
    let is_number = |ty: &Type| ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric);
    let is_comparable = |one: &ShapeColumn, other: &ShapeColumn| {
        one.field.name != other.field.name
            || one.type_name == other.type_name
            || is_number(&one.field.ty) && is_number(&other.field.ty)
    };
    old.first().map(key_of) == new.first().map(key_of)
        && columns(old).all(|one| columns(new).all(|other| is_comparable(one, other)))
}

fn key_of(shape: &Shape) -> Option<Vec<Field>> {
    let fields = shape.key.as_ref()?.iter().map(|&column| shape.columns[column].field.clone());
    Some(fields.sorted_by(|one, other| one.name.cmp(&other.name)).collect())
}

fn columns(shapes: &[Shape]) -> impl Iterator<Item = &ShapeColumn> {
    shapes.iter().flat_map(|shape| &shape.columns)
}

fn only_in(ours: &[Shape], theirs: &[Shape]) -> Vec<String> {
    let names = columns(ours).map(|column| column.field.name.clone()).unique();
    names.filter(|name| columns(theirs).all(|column| column.field.name != *name)).collect()
}

/// The shape with just its key and the named columns.
fn keeping(shape: &Shape, names: &[String]) -> Shape {
    let is_kept = |column: &usize| {
        shape.key.iter().flatten().contains(column) || names.contains(&shape.columns[*column].field.name)
    };
    shape.without(&(0..shape.columns.len()).filter(|column| !is_kept(column)).collect_vec())
}

async fn whole(scratch: &mut Scratch, name: &TableName, shapes: &[Shape]) -> Result<Table> {
    let mut table = scratch.view(name, &shapes[0]).await?;
    for shape in &shapes[1..] {
        table = table.merged_with(&scratch.view(name, shape).await?);
    }
    Ok(table)
}

async fn empty_table(scratch: &mut Scratch, shapes: &[Shape]) -> Result<Table> {
    let name = scratch.create(&shapes.iter().collect_vec()).await?;
    whole(scratch, &name, shapes).await
}

async fn add_difference(
    scratch: &mut Scratch,
    before: &Table,
    after: &Table,
    samples: u32,
    mut sum: TableDifference,
) -> Result<TableDifference> {
    scratch.tx.run(format!("analyze {}", before.name)).await?;
    let found = before.difference(&mut scratch.tx, after, &Extent::default(), false).await?;
    let shown = if samples > 0 { found.samples(&mut scratch.tx, samples).await? } else { Vec::new() };
    scratch.tx.commit_and_begin().await?;
    let names = before.fields().into_iter().map(|field| field.name).collect_vec();
    let named = |cells: Vec<Option<String>>| names.iter().cloned().zip(cells).collect();
    for Sample { change, before, after } in shown {
        sum.samples.push(RowChange { change, before: before.map(named), after: after.map(named) });
    }
    sum.added += found.added;
    sum.removed += found.removed;
    sum.changed += found.changed;
    sum.changed_columns.extend(found.changed_columns);
    Ok(sum)
}

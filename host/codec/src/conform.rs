//! Makes a batch fit the columns of a table.

use std::{borrow::Cow, collections::BTreeMap};

use millrace_model::{Batch, Column, Field, Type};

use crate::{
    CellError,
    builder::Builder,
    convert::{can_convert, convert},
    refusal,
    value::Value,
};

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub ty: Type,
    /// Whether a `json` column, or each item of a `json[]`, is PostgreSQL's jsonb.
    pub jsonb: bool,
    /// For an array, the OID of its items' type.
    pub item_oid: u32,
    /// The `n` of `varchar(n)`, `char(n)` or `varbit(n)`, also for the items of an array.
    pub max_chars: Option<u32>,
    pub not_null: bool,
}

impl Target {
    /// A nullable column of the type that [`Type::sql`] names.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        let (scalar, item_oid) = if let Type::Array(item) = &ty { (&**item, oid(item)) } else { (&ty, 0) };
        Self { name: name.into(), jsonb: *scalar == Type::Json, item_oid, max_chars: None, not_null: false, ty }
    }
}

fn oid(item: &Type) -> u32 {
    match item {
        Type::Bool => 16,
        Type::Bytes => 17,
        Type::Int64 => 20,
        Type::Int16 => 21,
        Type::Int32 => 23,
        Type::Text => 25,
        Type::Float32 => 700,
        Type::Float64 => 701,
        Type::Date => 1082,
        Type::Time => 1083,
        Type::Timestamp => 1114,
        Type::Timestamptz => 1184,
        Type::Interval => 1186,
        Type::Bits => 1562,
        Type::Numeric => 1700,
        Type::Uuid => 2950,
        Type::Json => 3802,
        Type::Array(item) => oid(item),
    }
}

/// Gives column `i` the name and type of target `i`, so that an [`Encoder`](crate::Encoder) can write it.
///
/// Fails with the first row that would lose something in a conversion, or that PostgreSQL would refuse for its
/// column's type. The table's constraints, other than `not null`, are left to PostgreSQL.
///
/// Panics unless there is one target a column.
pub fn conform(batch: &Batch, targets: &[Target]) -> Result<Batch, CellError> {
    let fitted = fit_all(batch, targets);
    if let Some(first) = fitted.iter().filter_map(|column| column.errors().next()).min_by_key(|error| error.row) {
        return Err(first);
    }
    let pairs =
        fitted.into_iter().map(|Fitted { target, column, .. }| (Field::new(&target.name, target.ty.clone()), column));
    Ok(Batch::from_pairs(pairs, batch.rows()))
}

/// One error for each row that [`conform`] would fail on, in row order, so that all can be set aside at once.
pub fn refused_rows(batch: &Batch, targets: &[Target]) -> Vec<CellError> {
    let mut errors: Vec<_> = fit_all(batch, targets).iter().flat_map(Fitted::errors).collect();
    errors.sort_by_key(|error| error.row);
    errors.dedup_by_key(|error| error.row);
    errors
}

fn fit_all<'a>(batch: &Batch, targets: &'a [Target]) -> Vec<Fitted<'a>> {
    assert_eq!(batch.columns().len(), targets.len(), "one target a column");
    batch.pairs().zip(targets).map(|((field, column), target)| Fitted::new(&field.ty, column, target)).collect()
}

/// A column in its target's type.
struct Fitted<'a> {
    target: &'a Target,
    column: Column,
    /// What is wrong with which entries. One that no row uses does no harm.
    faults: BTreeMap<usize, Cow<'static, str>>,
}

impl<'a> Fitted<'a> {
    fn new(from: &Type, column: &Column, target: &'a Target) -> Self {
        let to = &target.ty;
        let mut faults = BTreeMap::new();
        // A few rows cut from a large batch still share all its entries.
        let mut column = if column.values.len() > column.rows() { column.compact() } else { column.clone() };
        let entries = 0..column.values.len();

        if from != to {
            let possible = can_convert(from, to);
            let mut converted = Builder::new(to);
            for entry in entries.clone() {
                let pushed = match Value::at(from, &column.values, entry) {
                    Value::Null => converted.push(&Value::Null).map_err(Cow::from),
                    value if possible => match convert(value, from, to) {
                        Some(value) => converted.push(&value).map_err(Cow::from),
                        None => Err(format!("the {from} value does not fit the column's type, {to}").into()),
                    },
                    _ => Err(format!("{from} cannot be stored in a column of type {to}").into()),
                };
                if let Err(fault) = pushed {
                    converted.push_null();
                    faults.insert(entry, fault);
                }
            }
            column.values = converted.finish();
        }

        if !refusal::all_acceptable(to, &column.values, target) {
            for entry in entries.clone() {
                if let Err(fault) = refusal::check(to, &Value::at(to, &column.values, entry), target) {
                    let origin = || format!("the {from} value does not fit the column's type, {to}: {fault}").into();
                    faults.insert(entry, if from == to { fault.clone() } else { origin() });
                }
            }
        }
        if target.not_null && column.values.null_count() > 0 {
            for entry in entries.filter(|&entry| column.values.is_null(entry)) {
                faults.entry(entry).or_insert("the value is null, and the column is `not null`".into());
            }
        }
        Self { target, column, faults }
    }

    fn errors(&self) -> impl Iterator<Item = CellError> {
        let rows = if self.faults.is_empty() { 0 } else { self.column.rows() };
        (0..rows).filter_map(|row| {
            let fault = self.faults.get(&self.column.entry(row))?;
            Some(CellError::new(row, &self.target.name, &**fault))
        })
    }
}

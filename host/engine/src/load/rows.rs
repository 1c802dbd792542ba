//! Naming a source row: in the ledger, and in messages.

use itertools::Itertools;
use millrace_codec::{json, text};
use millrace_model::{Batch, Tenant};
use millrace_postgres::{
    source::{Position, TENANT},
    store::{Balance, Entry, EntryKind},
};

use crate::{
    error::{Error, Result},
    plan::Plan,
};

/// What one batch of the source leaves for the steps, and for every output's ledger.
pub(super) struct Filtered {
    /// The rows that go on.
    pub batch: Batch,
    /// Counts rows read, waiting and set aside.
    pub balance: Balance,
    pub entries: Vec<Entry>,
    /// Where rows are overwritten, every row that was read, whether it goes on or not.
    pub changed: Option<Batch>,
}

/// An identity or a parent's key as the ledger has it.
pub(super) fn joined(parts: &[impl AsRef<str>]) -> String {
    serde_json::to_string(&parts.iter().map(AsRef::as_ref).collect_vec()).expect("a list of strings")
}

pub(crate) fn parts_of(joined: &str) -> Vec<String> {
    serde_json::from_str(joined).unwrap_or_default()
}

fn cell(batch: &Batch, name: &str, row: usize) -> Option<String> {
    batch.get(name).and_then(|(field, column)| text::cell(&field.ty, column, row))
}

impl Plan {
    pub(super) fn identity_of(&self, batch: &Batch, row: usize) -> Result<String> {
        let part = |name: &String| {
            let null = || Error::Data {
                at: self.show_row(batch, row),
                cause: format!("`{name}`, which identifies it, is null"),
            };
            cell(batch, name, row).ok_or_else(null)
        };
        Ok(joined(&self.source.identity.iter().map(part).collect::<Result<Vec<_>>>()?))
    }

    pub(super) fn position_of(&self, batch: &Batch, row: usize) -> Option<Position> {
        let (field, column) = batch.get(&self.source.cursor.as_ref()?.name)?;
        Position::of(column, &field.ty, row)
    }

    pub(super) fn tenant_of(&self, batch: &Batch, row: usize) -> Tenant {
        let name = self.definition.source.tenant.as_deref()?;
        cell(batch, if batch.get(TENANT).is_some() { TENANT } else { name }, row)
    }

    pub(super) fn entry(&self, batch: &Batch, row: usize, kind: EntryKind) -> Result<Entry> {
        Ok(Entry {
            kind,
            tenant: self.tenant().and_then(|_| self.tenant_of(batch, row)),
            identity: self.identity_of(batch, row)?,
            position: self.position_of(batch, row),
            happened_at: self.source.time_of(batch, row),
        })
    }

    pub(super) fn set_aside(&self, batch: &Batch, row: usize, error: &impl ToString) -> Result<Entry> {
        let cells = batch.pairs().filter(|(field, _)| !field.name.starts_with('#'));
        let cells = cells.map(|(field, column)| {
            format!("{}: {}", serde_json::Value::from(&*field.name), json::to_string(&field.ty, column, row))
        });
        let data = format!("{{{}}}", cells.format(", "));
        self.entry(batch, row, EntryKind::SetAside { error: error.to_string().replace('\0', "\\0"), data })
    }

    /// Names a row by its cursor and identity, and by nothing else that it holds.
    pub(super) fn show_row(&self, batch: &Batch, row: usize) -> String {
        let names = self.source.cursor.iter().map(|cursor| &cursor.name).chain(&self.source.identity).unique();
        let shown =
            names.filter_map(|name| Some(format!("{name} = {}", cell(batch, name, row)?.escape_debug()))).join(", ");
        if shown.is_empty() { format!("a row of {}", self.source.label) } else { format!("the row with {shown}") }
    }
}

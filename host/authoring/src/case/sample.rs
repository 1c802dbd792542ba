//! Writes real rows as a case.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use millrace_model::{Batch, LookupTable};
use serde_json::{Map, Value as Json};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use super::{MAX_CASE_BYTES, literal};

/// Writes `NAME.toml` into `dir`, which is made if it is missing, and returns its path. Never replaces a file.
///
/// The case expects nothing yet: `plugin test --update` adds that.
pub fn write_sample_case(
    dir: &Path,
    name: &str,
    settings: &Map<String, Json>,
    lookups: &[LookupTable],
    input: &Batch,
) -> Result<PathBuf> {
    ensure!(!name.is_empty() && !name.starts_with('.') && !name.contains('/'), "`{name}` cannot name a case's file");
    let mut case = DocumentMut::new();
    for (key, setting) in settings.iter().filter(|(_, setting)| !setting.is_null()) {
        let setting = literal::from_json(setting).with_context(|| format!("TOML cannot hold the setting `{key}`"))?;
        case.entry("settings").or_insert_with(toml_edit::table)[key] = value(setting);
    }
    let mut tables: Table = lookups.iter().map(|lookup| (&lookup.name, section(&lookup.data))).collect();
    tables.set_implicit(true);
    case["lookups"] = tables.into();
    case["input"] = section(input);
    let text = format!(
        "# Real rows: look for personal data before committing them.\n\
         # `millrace plugin test --update` writes down what the plugin makes of them.\n\n{case}"
    );
    // The rest is left for the expected rows.
    ensure!(text.len() as u64 <= MAX_CASE_BYTES / 4, "the sample takes more than 4 MiB; ask for fewer rows");

    let path = dir.join(format!("{name}.toml"));
    ensure!(!path.exists(), "{} is there already\n  help: choose another name with `--case`", path.display());
    let write = || fs::create_dir_all(dir).and_then(|()| File::create_new(&path))?.write_all(text.as_bytes());
    write().with_context(|| format!("cannot create {}", path.display()))?;
    Ok(path)
}

fn section(batch: &Batch) -> Item {
    let columns: InlineTable = batch.fields().iter().map(|field| (&field.name, field.ty.to_string())).collect();
    let mut rows: Array = (0..batch.rows()).map(|row| literal::row(batch, row)).collect();
    rows.iter_mut().for_each(|row| row.decor_mut().set_prefix("\n  "));
    rows.set_trailing_comma(true);
    rows.set_trailing(if batch.rows() > 0 { "\n" } else { "" });
    Table::from_iter([("columns", value(columns)), ("rows", value(rows))]).into()
}

//! The built standard plugins, in the sandbox, against PostgreSQL's own answers.

mod expressions;
mod ignore_rules;
mod ordered;
mod patterns;
mod rollup;
mod sketches;

use std::{path::Path, process::Command, sync::LazyLock};

use millrace_codec::text;
use millrace_model::{Batch, Column, Field, Type};
use millrace_sandbox::{Compiler, Opening, Plugin, PluginError, Sandbox, SandboxOptions, Step};
use serde_json::Value;

use crate::support::Db;

static IGNORE_RULES: LazyLock<Plugin> = LazyLock::new(|| compile(include_bytes!("../plugins/dist/ignore-rules.wasm")));
static ROLLUP: LazyLock<Plugin> = LazyLock::new(|| compile(include_bytes!("../plugins/dist/rollup.wasm")));

#[test]
fn dist_was_built_from_the_present_sources() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugins/build");
    let checked = Command::new(script).arg("--check").output().unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
}

fn compile(wasm: &[u8]) -> Plugin {
    let cache_dir = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    let compiler = Compiler::Program(env!("CARGO_BIN_EXE_millrace").into());
    Sandbox::new(SandboxOptions { cache_dir, compiler, ..SandboxOptions::default() }).compile(wasm).unwrap()
}

fn opening(input: &[Field], settings: Value) -> Opening {
    let Value::Object(settings) = settings else { panic!("settings are a table") };
    Opening { settings, input: input.to_vec(), ..Opening::default() }
}

/// Why the plugin does not open.
#[track_caller]
fn refusal(plugin: &Plugin, opening: Opening) -> String {
    match plugin.open(opening) {
        Err(PluginError::Settings(message)) => message,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

/// Pushes each batch, flushes, and collects all that the step yields.
fn run(step: &mut Step, batches: &[Batch]) -> Result<Vec<Batch>, PluginError> {
    let mut yielded = Vec::new();
    for batch in batches.iter().map(Some).chain([None]) {
        match batch {
            Some(batch) => step.push(batch)?,
            None => step.flush()?,
        }
        while let Some(batch) = step.next()? {
            yielded.push(batch);
        }
    }
    Ok(yielded)
}

/// From `name type, name type`.
fn fields(list: &str) -> Vec<Field> {
    let field = |pair: &str| pair.trim().split_once(' ').map(|(name, ty)| Field::new(name, ty.parse().unwrap()));
    list.split(',').map(|pair| field(pair).unwrap()).collect()
}

fn column<'a>(ty: &Type, values: impl IntoIterator<Item = Option<&'a str>>) -> Column {
    Column::plain(text::parse(ty, values).unwrap())
}

/// The given columns of `from`, which may end with `ORDER BY`.
fn read(db: &Db, list: &str, from: &str) -> Batch {
    let fields = fields(list);
    let cells: Vec<String> = fields.iter().map(|field| format!("{}::text", field.name)).collect();
    let rows = db.rows(&format!("SELECT json_build_array({}) FROM {from}", cells.join(", ")));
    let rows: Vec<Vec<Option<String>>> = rows.iter().map(|row| serde_json::from_str(row).unwrap()).collect();
    let columns = (0..fields.len()).map(|at| column(&fields[at].ty, rows.iter().map(|row| row[at].as_deref())));
    Batch::new(fields.clone(), columns.collect(), rows.len())
}

/// Batches of `rows` rows. Every other one is dictionary-encoded, with entries that repeat or go unused.
fn split(batch: &Batch, rows: usize) -> Vec<Batch> {
    let piece = |(index, start): (usize, usize)| {
        let end = batch.rows().min(start + rows);
        if index % 2 == 0 {
            return batch.slice(start, end - start);
        }
        let encode = |(field, column): (&Field, &Column)| {
            let cells: Vec<_> = (start..end).map(|row| text::cell(&field.ty, column, row)).collect();
            let first = |row: usize| cells[..=row].iter().position(|cell| *cell == cells[row]).unwrap() as u32;
            let keys: Vec<u32> =
                (0..cells.len()).map(|row| if row % 7 == 0 { row as u32 } else { first(row) }).collect();
            (field.clone(), Column::dictionary(column.slice(start, end - start).to_plain(), keys))
        };
        Batch::from_pairs(batch.pairs().map(encode), end - start)
    };
    (0..batch.rows()).step_by(rows).enumerate().map(piece).collect()
}

fn cells(batch: &Batch, row: usize) -> impl Iterator<Item = Option<String>> {
    batch.pairs().map(move |(field, column)| text::cell(&field.ty, column, row))
}

/// Each row's values joined by `|`, in the order given.
fn lines(batches: &[Batch]) -> Vec<String> {
    let line = |batch, row| cells(batch, row).map(|cell| cell.unwrap_or("NULL".into())).collect::<Vec<_>>().join("|");
    batches.iter().flat_map(|batch| (0..batch.rows()).map(move |row| line(batch, row))).collect()
}

/// Replaces the table `got` with the rows.
fn store(db: &Db, batches: &[Batch]) {
    let columns: Vec<_> =
        batches[0].fields().iter().map(|field| format!("\"{}\" {}", field.name, field.ty.sql())).collect();
    db.execute(&format!("DROP TABLE IF EXISTS got; CREATE TABLE got ({})", columns.join(", ")));
    let quote = |cell: Option<String>| cell.map_or(String::new(), |cell| format!("\"{}\"", cell.replace('"', "\"\"")));
    let line = |batch, row| cells(batch, row).map(quote).collect::<Vec<_>>().join(",") + "\n";
    let csv: String = batches.iter().flat_map(|batch| (0..batch.rows()).map(move |row| line(batch, row))).collect();
    db.copy_in("COPY got FROM STDIN (FORMAT csv)", csv);
}

#[track_caller]
fn assert_same_rows(db: &Db, got: &str, expected: &str) {
    let only = |a: &str, b: &str| db.rows(&format!("({a}) EXCEPT ALL ({b}) ORDER BY 1 LIMIT 3"));
    assert_eq!(only(got, expected), only(expected, got), "{expected}");
    assert_ne!(db.value(&format!("SELECT count(*) FROM ({expected}) AS rows")), "0");
}

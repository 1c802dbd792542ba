//! Rewrites what a case expects, and leaves the rest of its file as the user wrote it.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use millrace_connectors::files;
use millrace_model::{Batch, Field};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, RawString, TableLike, Value, value};
use toml_parser::{Source, lexer::TokenKind};

use super::{Case, Expect, Rows, literal};
use crate::{check::Pair, kit};

impl Case {
    /// Expects `rows` from now on. `pairs` matches them with the rows that are expected now.
    pub fn expect_rows(&self, rows: &Batch, pairs: &[Pair]) -> Result<()> {
        let in_file = matches!(self.expect, Expect::Rows(Rows::File(..)));
        if let Expect::Rows(Rows::File(path, _)) = &self.expect {
            ensure!(
                !path.canonicalize().is_ok_and(|path| self.given_files.contains(&path)),
                "{} is also given to the plugin, so it is not rewritten\n  help: name another `file` under [expect]",
                path.display()
            );
            files::write(path, rows).with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.rewrite(|expect| {
            // A file is written in the standard spelling, whatever it had before.
            for key in ["error", "row", "format", "nulls", "separator", "date_order", "decimal_mark"] {
                expect.remove(key);
            }
            if let Some(types) = expect.get_mut("columns").and_then(Item::as_table_like_mut) {
                for Field { name, .. } in &self.checks.types {
                    set(types, name, rows.get(name).map(|(field, _)| field.ty.to_string().into()));
                }
            }
            if !in_file {
                match expect.entry("rows").or_insert(value(Array::new())) {
                    Item::ArrayOfTables(tables) if rows.rows() > 0 => *tables = revise_tables(tables, rows, pairs),
                    Item::Value(Value::Array(array)) => revise_array(array, rows, pairs),
                    _ => {
                        expect.remove("rows");
                        expect.insert("rows", value(Array::new()));
                    }
                }
            }
        })
    }

    /// Expects this error from now on.
    pub fn expect_error(&self, text: &str, row: Option<usize>) -> Result<()> {
        self.rewrite(|expect| {
            set(expect, "error", Some(literal::string(text)));
            set(expect, "row", row.map(|row| (row as i64).into()));
        })
    }

    fn rewrite(&self, change: impl FnOnce(&mut dyn TableLike)) -> Result<()> {
        let mut document: DocumentMut = self.text.parse()?;
        let expect = document.entry("expect").or_insert_with(toml_edit::table);
        change(expect.as_table_like_mut().context("`expect` must be a table")?);
        let mut text = document.to_string();
        // A comment that went with its key or table moves to the end.
        let mut kept = comments(&text).map(str::to_owned).counts();
        for comment in comments(&self.text) {
            match kept.get_mut(comment) {
                Some(left @ 1..) => *left -= 1,
                _ => text.extend([if text.ends_with('\n') { "" } else { "\n" }, comment, "\n"]),
            }
        }
        if self.text.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        kit::replace(&self.path, text.as_bytes())
    }
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    let tokens = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    tokens.map(|token| text[token.span().start()..token.span().end()].trim_end())
}

/// Sets or removes a value, keeping the space and comments round it.
fn set(table: &mut dyn TableLike, key: &str, new: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), new) {
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => drop(table.insert(key, value(new))),
        (_, None) => drop(table.remove(key)),
    }
}

fn revise_cells(row: &mut dyn TableLike, rows: &Batch, actual: usize, differing: &[usize]) {
    for &place in differing {
        let Field { name, ty } = &rows.fields()[place];
        set(row, name, literal::cell(ty, &rows.columns()[place], actual));
    }
}

fn revise_tables(old: &ArrayOfTables, rows: &Batch, pairs: &[Pair]) -> ArrayOfTables {
    let revise = |pair: &Pair| {
        let actual = pair.actual?;
        let Some(mut table) = pair.expected.and_then(|row| old.get(row)).cloned() else {
            return Some(literal::row(rows, actual).into_table());
        };
        revise_cells(&mut table, rows, actual, &pair.differing);
        Some(table)
    };
    pairs.iter().filter_map(revise).collect()
}

/// Rows that still hold keep their spelling. Every comment stays, also that of a row that goes.
fn revise_array(array: &mut Array, rows: &Batch, pairs: &[Pair]) {
    let raw = |text: Option<&RawString>| text.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let old: Vec<Value> = array.iter().cloned().collect();
    // Gap `i` comes before row `i`. Its first line ends the row before, and the rest leads up to row `i`.
    let mut gaps: Vec<String> = old.iter().map(|row| raw(row.decor().prefix())).collect();
    gaps.push(raw(Some(array.trailing())));
    for (gap, row) in gaps[1..].iter_mut().zip(&old) {
        gap.insert_str(0, &raw(row.decor().suffix()));
    }
    let one_a_line = old.is_empty() || gaps.iter().any(|gap| gap.contains('\n'));
    let gaps: Vec<(&str, &str)> = gaps.iter().map(|gap| gap.split_at(gap.find('\n').unwrap_or(0))).collect();
    let indent = gaps[..old.len()].first().and_then(|(_, lead)| lead.rsplit_once('\n')).map_or("  ", |(_, last)| last);
    let new_line = format!("\n{indent}");

    array.clear();
    let mut pending = gaps[0].0.to_owned();
    for pair in pairs {
        let (lead, end) = pair.expected.map_or((new_line.as_str(), ""), |row| (gaps[row].1, gaps[row + 1].0));
        let Some(actual) = pair.actual else {
            for comment in lead.lines().chain([end]).map(str::trim).filter(|line| line.starts_with('#')) {
                pending.extend([&new_line, comment]);
            }
            continue;
        };
        let mut row = pair.expected.and_then(|row| old[row].as_inline_table().cloned());
        if let Some(row) = row.as_mut().filter(|_| !pair.differing.is_empty()) {
            let cells = row.len();
            revise_cells(row, rows, actual, &pair.differing);
            if row.len() != cells && !row.to_string().trim_start().contains('\n') {
                row.fmt();
            }
        }
        // A comment runs to the end of its line, so the row cannot share that.
        let lead = if pending.contains('#') && !lead.contains('\n') { &new_line } else { lead };
        let row = Value::from(row.unwrap_or_else(|| literal::row(rows, actual)));
        array.push_formatted(row.decorated(pending + lead, ""));
        pending = end.to_owned();
    }
    if one_a_line && !(array.is_empty() && old.is_empty()) {
        let close = gaps[old.len()].1;
        array.set_trailing(pending + if close.contains('\n') { close } else { "\n" });
        array.set_trailing_comma(true);
    } else if !one_a_line {
        array.fmt();
    }
}

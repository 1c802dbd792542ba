//! Tiny plugins, made without a Wasm toolchain.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

/// A filter that reads one `bigint` column without nulls, and keeps the rows whose value passes a comparison:
/// `eq`, `ne`, `lt_s`, `le_s`, `gt_s` or `ge_s`. It compiles in milliseconds.
///
/// ```ignore
/// let wasm = plugins::filter("status", "lt_s", 500);
/// ```
pub fn filter(column: &str, comparison: &str, operand: i64) -> Vec<u8> {
    edited_filter(column, comparison, operand, str::to_owned)
}

/// The same, after an `edit` of its text.
pub fn edited_filter(column: &str, comparison: &str, operand: i64, edit: impl Fn(&str) -> String) -> Vec<u8> {
    let text = edit(include_str!("../guests/filter.wat"));
    let text = text.replace("COLUMN", column).replace("LENGTH", &column.len().to_string());
    let mut module =
        wat::parse_str(text.replace("COMPARISON", comparison).replace("OPERAND", &operand.to_string())).unwrap();
    let mut resolve = wit_parser::Resolve::new();
    // This parser takes `map` for a keyword.
    let wit = include_str!("../../wit/plugin.wit").replace(" map,\n", " %map,\n");
    let package = resolve.push_str("plugin.wit", &wit).unwrap();
    let world = resolve.select_world(&[package], Some("plugin")).unwrap();
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().validate(true).module(&module).unwrap().encode().unwrap()
}

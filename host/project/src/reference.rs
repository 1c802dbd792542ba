//! Keeps the reference in `docs/project-file.md` equal to the schema.

use std::{env, fmt::Write, fs, path::Path};

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::shape::{Key, SCHEMA, Shape};

const MARK: &str = "<!-- Generated from here on: UPDATE_EXPECT=1 cargo test -p millrace-project reference -->\n";

#[test]
fn the_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/project-file.md");
    let page = fs::read_to_string(&path).unwrap();
    let (guide, written) = page.split_once(MARK).expect("the page has lost its mark");
    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(&path, [guide, MARK, &reference()].concat()).unwrap();
    } else {
        assert!(written == reference(), "docs/project-file.md is out of date; run this test with UPDATE_EXPECT=1");
    }
}

/// A section for each table and each choice of words, in the order in which they are first mentioned.
fn reference() -> String {
    let mut page = String::new();
    let mut sections = IndexSet::from(["Project"]);
    let mut done = 0;
    while let Some(&name) = sections.get_index(done) {
        done += 1;
        let named = &SCHEMA.0[name];
        writeln!(page, "\n### {name}\n\n{}\n", named.about).unwrap();
        match &named.shape {
            Shape::Record(keys) => {
                page.push_str("| Key | Value | Default | Meaning |\n|---|---|---|---|\n");
                for (name, key) in keys {
                    page.push_str(&row(&[
                        &format!("`{name}`"),
                        &kind(&key.shape, &mut sections),
                        &default(key),
                        &key.about,
                    ]));
                }
            }
            Shape::Choice(words) => {
                page.push_str("| Value | Meaning |\n|---|---|\n");
                words.iter().for_each(|(word, about)| page.push_str(&row(&[&format!("`\"{word}\"`"), about])));
            }
            _ => unreachable!("only tables and choices get a section"),
        }
    }
    page
}

fn kind(shape: &'static Shape, sections: &mut IndexSet<&'static str>) -> String {
    match shape {
        Shape::Named(name) => match SCHEMA.shape(name) {
            Shape::Choice(words) if words.values().all(String::is_empty) => kind(SCHEMA.shape(name), sections),
            Shape::Record(_) | Shape::Choice(_) => {
                sections.insert(name);
                format!("[{name}](#{})", name.to_lowercase())
            }
            other => kind(other, sections),
        },
        Shape::Either(shapes) => shapes.iter().map(|shape| kind(shape, sections)).collect::<Vec<_>>().join(", or "),
        Shape::List(item) => format!("list of {}", kind(item, sections)),
        Shape::Map(value) if matches!(**value, Shape::Any) => "table".into(),
        Shape::Map(value) => format!("table of {}", kind(value, sections)),
        Shape::Record(keys) => format!("`{{ {} }}`", keys.keys().cloned().collect::<Vec<_>>().join(", ")),
        Shape::Choice(words) => words.keys().map(|word| format!("`\"{word}\"`")).collect::<Vec<_>>().join(", "),
        Shape::Template => "[template](#variables)".into(),
        Shape::Number { whole, least, most } => {
            let least = least.filter(|least| *least != 0.0).map(|least| format!(" from {least}"));
            let most = most.filter(|most| *most < f64::from(u32::MAX)).map(|most| format!(" to {most}"));
            [if *whole { "integer" } else { "number" }.into(), least.unwrap_or_default(), most.unwrap_or_default()]
                .concat()
        }
        Shape::Any | Shape::Boolean | Shape::Text | Shape::Unit(_) => shape.noun().trim_start_matches("a ").into(),
    }
}

fn default(key: &Key) -> String {
    match &key.default {
        _ if key.required => "required".into(),
        Some(Json::Array(items)) if items.is_empty() => String::new(),
        None | Some(Json::Null | Json::Object(_)) => String::new(),
        Some(value) => format!("`{value}`"),
    }
}

fn row(cells: &[&str]) -> String {
    format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', r"\|")).collect::<Vec<_>>().join(" | "))
}

//! The manual's guides do what they say, each in an empty folder with the embedded database.

use super::{checkout, starter, tutorial};

#[test]
fn getting_started() {
    tutorial::follow(&checkout("docs/getting-started.md"));
}

#[test]
fn reading_a_source() {
    tutorial::follow(&checkout("docs/sources.md"));
}

#[test]
fn writing_outputs() {
    tutorial::follow(&checkout("docs/outputs.md"));
}

#[test]
fn changing_logic() {
    tutorial::follow(&checkout("docs/changing-logic.md"));
}

#[test]
fn writing_a_plugin() {
    if starter("python", "map").is_some() {
        tutorial::follow(&checkout("docs/plugins.md"));
    }
}

//! `plugin test` finds what is wrong with a plugin, also when one batch does not show it.

use std::{fs, sync::LazyLock};

use super::{build, checkout, plugin_folder};
use crate::support::{Outcome, Project};

static FLAWED: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
    let project = plugin_folder();
    project.millrace(&["plugin", "new", "flawed", "--lang", "rust"]).success();
    project.write("flawed/src/lib.rs", fs::read(checkout("tests/guests/flawed.rs")).unwrap());
    build(&project, "flawed").map(|_| fs::read(project.path("flawed/flawed.wasm")).unwrap())
});

/// Feeds a, b, b, c to the plugin.
fn test(flaw: &str, letters: &str, more: &str) -> Option<Outcome> {
    let case = format!(
        r#"settings = {{ flaw = "{flaw}" }}
        input.columns = {{ letter = "text" }}
        input.rows = [{{ letter = "a" }}, {{ letter = "b" }}, {{ letter = "b" }}, {{ letter = "c" }}]
        expect.rows = [{{ letters = "{letters}" }}]
        {more}"#
    );
    let project = Project::empty();
    project.write("flawed.wasm", FLAWED.as_ref()?).write("case.toml", case);
    Some(project.millrace(&["plugin", "test", "--wasm", "flawed.wasm", "case.toml"]))
}

#[test]
fn each_incremental_flaw_is_found_in_its_own_way() {
    for (flaw, letters, way) in [
        ("ignores keys", "abbc", "but not in dictionary-encoded batches"),
        ("keeps one batch", "abbc", "but not in batches of 1 row\n"),
        ("never forgets", "abbc", "flushed after each and merged\n"),
        ("appends", "abbc", "merged in the opposite order"),
        ("shares its buffer", "abbc", "with `merge` called between each `push` and `flush`"),
        ("remembers", "abc", "each given to a new instance"),
    ] {
        let Some(outcome) = test(flaw, letters, "") else { return };
        outcome.failure(1).says("right with all rows at once").says(way).says("row 1, in letters").says("help:");
    }
}

#[test]
fn a_sound_plugin_passes_and_what_it_prints_is_shown_once() {
    let lookup = r#"lookups.notes = { columns = { note = "text" }, rows = [{ note = "from a lookup" }] }"#;
    let Some(outcome) = test("none", "abbc", lookup) else { return };
    assert_eq!(outcome.success().stdout.matches("printed: from a lookup").count(), 1);
}

#[test]
fn a_panic_shows_its_message_place_and_stack() {
    let Some(outcome) = test("panics", "abbc", "") else { return };
    outcome.failure(1).says("cannot face 4 rows").says("src/lib.rs:").says("at flawed::explode");
}

#[test]
fn the_limits_of_a_case_apply() {
    let Some(outcome) = test("none", "abbc", r#"limits.memory = "64KiB""#) else { return };
    outcome.failure(1).says("memory limit of 64 KiB");
}

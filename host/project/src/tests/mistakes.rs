//! What a wrong file is told.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;
use crate::MAX_FILE_BYTES;

/// Expects one problem for each `#! part` of a line, on that line, with a hint, and no other problem.
#[track_caller]
fn expect(text: &str, variables: &[(&str, &str)]) -> String {
    let report = try_load(text, variables).unwrap_err();
    let marks =
        text.lines().zip(1..).flat_map(|(line, at)| line.split("#! ").skip(1).map(move |part| (at, part.trim())));
    let marks: Vec<(usize, &str)> = marks.collect();
    assert_eq!(report.diagnostics.len(), marks.len(), "{report}");
    for (diagnostic, (line, part)) in report.diagnostics.iter().zip(marks) {
        let is_right = diagnostic.line == Some(line) && diagnostic.to_string().contains(part);
        assert!(is_right && diagnostic.problem.help.is_some(), "expected `{part}` on line {line}:\n{report}");
    }
    format!("{report:?}")
}

#[test]
fn every_kind_of_mistake_shows_at_once() {
    expect(
        r#"version = 2                            #! version 2 is not supported
        name = "my project"                       #! not a valid project name
        database = "${NO_URL}"                    #! `NO_URL` is not set
        plugins.gone = "gone.wasm"                #! `gone.wasm` does not exist
        [tuning]
        batch_rows = 0                            #! at least 1
        batch_bytes = "lots"                      #! `lots` is not a size
        retries = "3"                             #! must be a whole number, not text
        source_connections = 5_000_000_000        #! at most 4294967295
        [pipelines.a]
        timeout = 30                              #! as in `timeout = "30s"`
        schedule = { cron = "0 0 * * *", zone = "Mars/Olympus" } #! not a time zone
        after = ["b", "nope"]                     #! no pipeline `nope` #! `a` after `b` after `a`
        steps = [
          { with = {} },                          #! has no `plugin`
          { plugin = "x.wasm" },                  #! under `[plugins]`
          { use = "none" },                       #! no list of steps `none`
        ]
        [pipelines.a.source]
        tabel = "t"                               #! the closest name is `table`
        mode = "ful"                              #! the closest is `full`
        window = true                             #! a whole number or a length of time
        delay = "soon"                            #! not a length of time
        database = "${NO_SOURCE}"                 #! `NO_SOURCE` is not set
        enabled = true                            #! belongs to `pipeline`
        [pipelines.a.outputs.o]
        table = "o"
        key = "id"                                #! must be a list, not text
        merge = { n = "add" }                     #! the choices are `sum`
        [pipelines.b]                             #! `b` has no `source` #! `b` has no `outputs`
        after = ["a"]"#,
        &[],
    );
}

#[test]
fn values_must_agree_with_each_other() {
    expect(
        r#"version = 1
        name = "n"
        [pipelines.a.source]                      #! neither `table` nor `query` #! no `cursor`
        where = " "                               #! `where` is empty
        [[pipelines.a.source.joins]]
        table = "t"
        query = "SELECT 1"                        #! both `table` and `query`
        on = {}                                   #! `on` is empty
        [pipelines.a.outputs]
        idle = {}                                 #! feeds no other
        x = { from = "y" }                        #! `x` from `y` from `x`
        y = { from = "x" }
        keyless = { table = "t", merge = { n = "sum" } }            #! without a `key`
        keyed = { table = "t", key = ["n"], merge = { n = "sum" } } #! part of the key
        twice = { table = "t", columns = ["a", "b as a"] }          #! listed twice
        "a.b" = { table = "t" }                   #! not a valid output name
        [pipelines.b]
        schedule = [
          "continuous",
          "0 61 * * * ?",                         #! `0 61 * * * ?` is not a schedule
          { cron = "daily", zone = "UTC" },       #! `daily` is not a schedule
        ]
        after = ["b"]                             #! waits for itself
        source = { table = "t", mode = "full", cursor = "id" }      #! takes no `cursor`
        outputs.hourly = {}
        outputs.daily = { table = "t", from = "huorly" }            #! the closest name is `hourly`"#,
        &[],
    );
}

#[test]
fn syntax_errors_do_not_hide_the_rest_or_invent_more() {
    expect(
        r#"version = 1
        name = usage                              #! not valid TOML
        [pipelines.a.source]
        table = “t”                               #! straight quotes
        cursr = "id"                              #! the closest name is `cursor`
        where = "path ~ '\d'"                     #! single quotes
        time = "a"
        time = "b"                                #! duplicate key"#,
        &[],
    );
    expect("```toml #! Markdown fence\nversion\u{a0}= 1 #! U+00A0\n``` #! Markdown fence", &[]);
    for unclosed in ["a = [\n1,\n2,", "a = '''\nSELECT 1\nFROM t", "a = { b = 1,\nc = 2"] {
        let report = try_load(format!("extends = 'base'\n{unclosed}"), &[]).unwrap_err();
        assert_eq!(report.diagnostics.len(), 1, "{report}");
    }
    expect("version = 1\n[pipelines.a.source #! a heading is\ntable = 't'", &[]);
    expect("extends = 'base'\ntuning.retries = 99999999999999999999 #! 64 bits", &[]);
    expect("extends = 'bas' #! the closest name is `base`\npipelines.a.enabled = 'no' #! true or false", &[]);
}

#[test]
fn step_lists_are_checked_once() {
    expect(
        r#"extends = "base"
        [[steps.ignore]]
        plugin = "p"
        wiht = {}                                 #! the closest name is `with`
        [[steps.ignore]]
        use = "ignore"                            #! uses itself
        [[steps.ignor]]                           #! the closest name is `ignore`
        plugin = "p"
        [steps.single]                            #! must be a list"#,
        &[],
    );
}

#[test]
fn no_secret_is_shown() {
    let report = expect(
        r#"version = 1
        name = "${PASSWORD}"                      #! `${PASSWORD}` is not a valid
        database = ["postgres://u:hunter2@h"]     #! must be text
        plugins.p = "${PASSWORD}"                 #! does not exist
        tuning.retries = "${PASSWORD}"            #! must be a whole number
        tuning.writer_wait = "${PASSWORD}"        #! not a length of time
        [pipelines.p]
        on_error = "postgres://u:hunter2@h"       #! cannot be `postgres://…`
        outputs.o.table = "o"
        [pipelines.p.source]
        table = "t"
        mode = "${PASSWORD}"                      #! cannot be
        cursor = "${URL:postgres://u:hunter2@h}"  #! not a variable
        zone = "${URL:-host=h password=hunter2}"  #! not a time zone"#,
        &[("PASSWORD", "hunter2`!")],
    );
    assert!(!report.contains("hunter2"), "{report}");
    assert!(!expect("database = postgres://u:hunter2@h #! not valid TOML", &[]).contains("hunter2"));
}

#[test]
fn unreadable_files_are_named() {
    let said = |bytes: &[u8]| printed(try_load(bytes, &[]).unwrap_err());
    assert!(said(b"version = 1\n# caf\xe9").starts_with("error: p.toml:2: this is not UTF-8"));
    assert!(said(&vec![b'#'; MAX_FILE_BYTES + 1]).starts_with("error: p.toml: it is larger than 1 MiB"));
    assert!(said(b"").starts_with("error: p.toml:1: the project has no `version`"));
    let missing = load(Input::File("no/such.toml".into()), &[], &Variables::default()).unwrap_err();
    assert!(missing.to_string().starts_with("error: no/such.toml: there is no such file"));
}

#[test]
fn what_would_grow_without_bound_is_refused() {
    let said = |text: String| printed(try_load(format!("extends = 'base'\n{text}"), &[]).unwrap_err());
    let uses = |level: usize| format!("{{ use = 'l{level}' }},").repeat(100);
    let lists: String = (0..6).map(|level| format!("steps.l{level} = [{}]\n", uses(level + 1))).collect();
    assert!(said(format!("steps.ignore = [{}]\n{lists}steps.l6 = []", uses(0))).contains("grow too large"));
    assert!(said(format!("a = {}", "[".repeat(100_000))).contains("not valid TOML"));
    assert!(said(format!("{}b = 1", "a.".repeat(100_000))).contains("not valid TOML"));
    assert!(said(format!("[[steps.ignore]]\nplugin = 'p'\nwith.{}b = 1", "a.".repeat(40))).contains("too deep"));
    let many = said((0..5000).map(|n| format!("key{n} = 1\n")).collect());
    assert!(many.contains("more problems follow") && many.lines().count() == 402);
}

#[test]
fn a_damaged_file_loads_or_gets_lines_and_hints() {
    let pieces =
        ["", "\"", "'''", "[", "]", "{", "}", "=", ".", ",", "\n", "\r", "é", "\0", "${", "-1", "x", "#", "\\"];
    let example = example();
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..1000 {
        let mut text = example.clone();
        for _ in 0..rng.random_range(1..4) {
            let start = text.floor_char_boundary(rng.random_range(0..text.len()));
            let end = text.floor_char_boundary(start + rng.random_range(0..12));
            text.replace_range(start..end, pieces.choose(&mut rng).unwrap());
        }
        let Err(report) = try_load(&text, &[]) else { continue };
        assert!(!report.is_empty(), "{text}");
        for diagnostic in &report.diagnostics {
            let has_line = diagnostic.line.is_some_and(|line| line <= text.lines().count());
            assert!(has_line && diagnostic.problem.help.is_some(), "{diagnostic}\n{text}");
        }
    }
}

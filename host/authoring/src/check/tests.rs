//! Reading, judging and rewriting cases, with made-up results in place of a plugin's.

use std::fs;

use millrace_codec::text;
use millrace_model::{Column, Field, LookupTable, StepKind, StepPlan};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tempfile::NamedTempFile;

use super::*;
use crate::write_sample_case;

const INPUT: &str = "[input]\ncolumns = {}\n";

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn table(columns: &str, rows: &str) -> Batch {
    Case::load(file(&format!("[input]\ncolumns = {{ {columns} }}\nrows = [{rows}]")).path()).unwrap().input
}

/// By an aggregator if there is a key.
fn made(rows: Batch, key: Option<&str>) -> Result<Made> {
    let plan = StepPlan {
        kind: if key.is_some() { StepKind::Aggregator } else { StepKind::Map },
        reads: Vec::new(),
        output: rows.fields().to_vec(),
        drops: Vec::new(),
        key: key.into_iter().map(String::from).collect(),
        merge: Default::default(),
        time: None,
        grouping: None,
        state_format: String::new(),
        older_state_formats: Vec::new(),
        behaviour: String::new(),
        properties: Default::default(),
    };
    Ok(Made { plan, rows })
}

fn judged(expect: &str, result: &Result<Made>) -> String {
    let case = Case::load(file(&format!("{INPUT}[expect]\n{expect}")).path()).unwrap();
    judge(&case, result)
        .map_or_else(|fault| anstream::adapter::strip_str(&fault.to_string()).to_string(), |()| "ok".into())
}

/// The case after `--update`, which must then pass.
fn updated(text: &str, result: &Result<Made>) -> String {
    let file = file(text);
    assert!(rewrite(&Case::load(file.path()).unwrap(), result).unwrap());
    let text = fs::read_to_string(&file).unwrap();
    judge(&Case::load(file.path()).expect(&text), result).expect(&text);
    text
}

fn cells(batch: &Batch) -> Vec<Vec<Option<String>>> {
    batch.pairs().map(|(f, column)| (0..batch.rows()).map(|row| text::cell(&f.ty, column, row)).collect()).collect()
}

#[test]
fn values_keep_every_digit_however_toml_spells_them() {
    let rows = table(
        r#"n = "numeric", i = "int64", f = "float64", t = "timestamptz", j = "json", a = "numeric[]""#,
        r#"{ n = 0.12345678901234567890123, i = 1_000, f = -inf, t = 2026-01-02 03:04:05+01:00, j = { a = [1.50] } },
           { n = 12.50, i = 0xff, f = +1e3, t = "infinity", j = '{"a": null}', a = [1.10, nan] }"#,
    );
    let expected = [
        [Some("0.12345678901234567890123"), Some("12.50")],
        [Some("1000"), Some("255")],
        [Some("-Infinity"), Some("1000")],
        [Some("2026-01-02 02:04:05+00"), Some("infinity")],
        [Some(r#"{"a":[1.50]}"#), Some(r#"{"a": null}"#)],
        [None, Some("{1.10,NaN}")],
    ];
    assert_eq!(cells(&rows), expected.map(|column| column.map(|cell| cell.map(String::from))));
}

#[test]
fn a_mistake_in_a_case_is_named_with_its_place() {
    let columns = "[input]\ncolumns = { id = \"int16\" }\n";
    for (text, message) in [
        (format!("{columns}rows = [\n{{ id = 1 }},\n{{ id = 70000 }}]"), "in [input]: line 5: column `id`"),
        (
            format!("{columns}rows = [{{ ID = 1 }}]"),
            "line 3: there is no column `ID`\n  help: the closest name is `id`",
        ),
        (format!("{columns}rows = [[1]]"), "line 3: `rows` must be a list of tables"),
        (format!("{columns}rows = []\nfile = \"a.csv\""), "either `rows` or `file`"),
        (format!("{columns}[expected]"), "unknown field `expected`"),
        (format!("{columns}[expect]\nrows = []\nerror = \"x\""), "both rows and an `error`"),
        (format!("{columns}[expect]\nrows = []\nrow = 1"), "no `error`"),
        (format!("{columns}[expect]\ntolerance = {{ id = 2 }}"), "must be a fraction"),
        ("[input]\nrows = [{ id = 1 }]".into(), "`columns` is missing"),
        ("[input]\ncolumns = { id = \"integer\" }".into(), "`integer` is not a type"),
    ] {
        let error = format!("{:#}", Case::load(file(&text).path()).err().expect(&text));
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_difference_shows_only_the_rows_concerned() {
    let result =
        made(table(r#"id = "int32", s = "text""#, r#"{ id = 2 }, { id = 3, s = "" }, { id = 4 }, { id = 5 }"#), None);
    assert_eq!(
        judged("rows = [{ id = 1 }, { id = 2 }, { id = 3 }, { id = 4 }]", &result),
        "3 rows differ\nrow 1 is missing:\n  - { id = 1 }\nrow 3, in s:\n  - { id = 3 }\n  + { id = 3, s = \"\" }\n\
         row 4 is not expected:\n  + { id = 5 }\n"
    );
}

#[test]
fn order_counts_except_for_an_aggregator() {
    let rows = table(r#"k = "int32""#, "{ k = 1 }, { k = 2 }");
    assert_eq!(judged("rows = [{ k = 2 }, { k = 1 }]", &made(rows.clone(), Some("k"))), "ok");
    assert_ne!(judged("rows = [{ k = 2 }, { k = 1 }]", &made(rows.clone(), None)), "ok");
    assert!(judged("rows = [{ k = 1 }, { k = 2 }, { k = 2 }]", &made(rows, Some("k"))).contains("row 3 is missing"));
}

#[test]
fn values_are_equal_as_in_sql_and_floats_nearly() {
    for (ty, actual, expected, extra, equal) in [
        ("numeric", "1.50", "1.5", "", true),
        ("numeric", "1.00000000000000000001", "1", "", false),
        ("int64", "9007199254740993", "9007199254740992", "", false),
        ("json", r#"'{"a": 1.0, "b": 2}'"#, "{ b = 2, a = 1 }", "", true),
        ("json", r#"'["1e0"]'"#, "[1]", "", false),
        ("json", "'[0.10000000000000000000001]'", "[0.1]", "", false),
        ("float64", "0.30000000000000004", "0.3", "", true),
        ("float64", "0.300001", "0.3", "", false),
        ("float64", "nan", "nan", "", true),
        ("float64", "1e308", "inf", "", false),
        ("float64[]", "[0.30000000000000004]", "[0.3]", "", true),
        ("int64", "1019", "1000", "tolerance = { v = 0.02 }", true),
        ("int64", "1021", "1000", "tolerance = { v = 0.02 }", false),
        ("text", "'a'", "'b'", "ignore = ['v']", true),
        ("text", "'a'", "'a'", "ignore = ['w']", false),
        ("int32", "1", "1", "columns = { v = 'int64' }", false),
    ] {
        let result = made(table(&format!("v = '{ty}'"), &format!("{{ v = {actual} }}")), None);
        let verdict = judged(&format!("rows = [{{ v = {expected} }}]\n{extra}"), &result);
        assert_eq!(verdict == "ok", equal, "{ty} {actual} {expected}: {verdict}");
    }
}

#[test]
fn an_error_must_have_its_text_and_its_row() {
    let failure = Err(PluginError::Row { row: 1, message: "too odd".into() }.into());
    assert_eq!(judged("error = 'odd'\nrow = 2", &failure), "ok");
    assert!(judged("error = 'odd'\nrow = 1", &failure).contains("to blame input row 1"));
    assert!(judged("error = 'even'", &failure).contains("refused input row 2: too odd"));
    assert!(judged("error = 'odd'", &made(table("", ""), None)).contains("made 0 rows"));
}

#[test]
fn an_update_changes_only_what_differs() {
    let before = "# why\n[input]\ncolumns = {}\n\n[expect] # so\nrows = [ # all\n    {id=0x1,s='a'}, # stays\n    \
                  # next\n    { id = 2, s = 'b' }, # changes\n    { id = 3 }, # stays too\n    { id = 4 }, # goes\n    \
                  { id = 5 } # last\n] # end\n";
    let after = "# why\n[input]\ncolumns = {}\n\n[expect] # so\nrows = [ # all\n    {id=0x1,s='a'}, # stays\n    \
                 # next\n    { id = 2, s = \"c\" }, # changes\n    { id = 3 }, # stays too\n    # goes\n    \
                 { id = 5 }, # last\n    { id = 6 },\n] # end\n";
    let rows = "{ id = 1, s = 'a' }, { id = 2, s = 'c' }, { id = 3 }, { id = 5 }, { id = 6 }";
    let result = made(table("id = 'int32', s = 'text'", rows), None);
    assert_eq!(updated(before, &result), after);
    assert_eq!(updated(&before.replace('\n', "\r\n"), &result), after.replace('\n', "\r\n"));
}

#[test]
fn an_update_writes_an_error_only_in_the_place_of_one() {
    let refusal = || Err(PluginError::Row { row: 0, message: "no\nstack".into() }.into());
    let other = format!("{INPUT}\n[expect]\nerror = \"other\"\n");
    assert_eq!(updated(&other, &refusal()), format!("{INPUT}\n[expect]\nerror = \"no\"\nrow = 1\n"));
    let crash = Err(PluginError::Failed { message: "oops".into(), stack: Vec::new() }.into());
    for (expect, result) in [("[expect]\nerror = 'other'", crash), ("", refusal()), ("[expect]\nrows = []", refusal())]
    {
        let file = file(&format!("{INPUT}{expect}"));
        assert!(!rewrite(&Case::load(file.path()).unwrap(), &result).unwrap());
    }
}

#[test]
fn a_sample_of_every_type_reads_back_the_same() {
    let samples: [(&str, &[&str]); 20] = [
        ("bool", &["true"]),
        ("int16", &["-32768"]),
        ("int32", &["7"]),
        ("int64", &["-9223372036854775808"]),
        ("float32", &["0.1", "NaN", "1e30"]),
        ("float64", &["1e-300", "-Infinity", "-0", "1e21"]),
        ("numeric", &["12.50", "1e-30", "NaN", "18446744073709551615"]),
        ("text", &["", "a\r\nb\u{7f}", "'\"\\", "\0é"]),
        ("bytes", &["\\x00ff", "\\x"]),
        ("uuid", &["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
        ("date", &["2026-02-03", "infinity", "0044-03-15 BC", "10000-01-01"]),
        ("time", &["24:00:00", "01:02:03.000004"]),
        ("timestamp", &["2026-02-03 04:05:06.7", "-infinity"]),
        ("timestamptz", &["2026-02-03 04:05:06+00"]),
        ("interval", &["1 mon -2 days 00:00:03"]),
        ("json", &["null", "\"text\"", "{\"a\":\n 1.000}"]),
        ("bits", &["", "0101"]),
        ("text[]", &["{}", "{a,NULL}", "{\"NULL\",\"{\"}"]),
        ("json[]", &["{\"null\",\"{}\"}"]),
        ("numeric[]", &["{1.10,NaN,2}"]),
    ];
    let pairs = samples.map(|(name, values)| {
        let field = Field::new(name, name.parse().unwrap());
        let column = text::parse(&field.ty, (0..5).map(|row| values.get(row).copied())).unwrap();
        (field, Column::plain(column))
    });
    let input = dictionary_encoded(&Batch::from_pairs(pairs, 5));
    let settings = json!({ "rules": [{ "a b": 1.5 }], "name": "x" }).as_object().unwrap().clone();
    let lookups = [LookupTable { name: "some rules".into(), data: input.slice(1, 2) }];
    let dir = tempfile::tempdir().unwrap();

    let path = write_sample_case(dir.path(), "real", &settings, &lookups, &input).unwrap();
    let case = Case::load(&path).unwrap();
    assert_eq!((case.input.fields(), cells(&case.input)), (input.fields(), cells(&input)));
    assert_eq!(cells(&case.opening().lookups[0].data), cells(&lookups[0].data));
    assert_eq!(case.opening().settings, settings);
    updated(&fs::read_to_string(&path).unwrap(), &made(input.clone(), None));
    assert!(write_sample_case(dir.path(), "real", &settings, &[], &input).is_err(), "a case is never replaced");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_update_passes_and_keeps_every_comment_in_any_layout(
        old in prop::collection::vec((0..5, 0..4usize, 0..4usize, 0..4usize), 0..6),
        new in prop::collection::btree_map(0..5, any::<bool>(), 0..5),
        keyed: bool,
        layout in 0..3,
    ) {
        let mut comments = 0;
        let mut gap = |style: usize| {
            comments += usize::from(style > 1);
            ["".into(), "\n  ".into(), format!(" # <{comments}>\n"), format!("\n# <{comments}>\n\t")][style].clone()
        };
        let rows = old.iter().map(|&(k, a, b, c)| match layout {
            0 => format!("{}{{ k = {k}, v = 1 }}{}", gap(a), gap(b)),
            1 => format!("{}{{ k = {k}, gone = 1 }}{}", gap(a), gap(c)),
            _ => format!("\n{}[[expect.rows]]{}\nk = {k}\nv = 1{}\n", gap(a), gap(b), gap(c)),
        });
        let rows: Vec<String> = rows.collect();
        let before = match layout {
            2 => format!("{INPUT}{}", rows.concat()),
            _ => format!("{INPUT}[expect]\nrows = [{}]\n", rows.join(",")),
        };
        let rows = new.iter().map(|(k, null)| format!("{{ k = {k}{} }},", if *null { "" } else { ", v = 2" }));
        let after = updated(&before, &made(table("k = 'int32', v = 'int32'", &rows.collect::<String>()), keyed.then_some("k")));
        for comment in 1..=comments {
            prop_assert_eq!(after.matches(&format!("# <{comment}>")).count(), 1, "{}\n=>\n{}", before, after);
        }
    }
}

#[test]
fn a_junit_report_is_not_a_source() {
    let dir = tempfile::tempdir().unwrap();
    let rules = dir.path().join("rules.xml");
    fs::write(&rules, "<rule/>".repeat(50)).unwrap();
    crate::report::Summary::new("p".into(), Vec::new()).write_junit(&dir.path().join("out/report.xml")).unwrap();
    let project = crate::project::Project { dir: dir.path().into(), name: "p".into(), language: crate::Language::C };
    assert_eq!(project.sources().into_iter().map(|(path, _)| path).collect::<Vec<_>>(), [rules]);
}

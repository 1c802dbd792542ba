//! Values, settings, lookups, failures and chunks, in maps and transforms.

use millrace_model::{Batch, LookupTable};
use millrace_sandbox::{Opening, PluginError};
use serde_json::json;

use super::{assert_flat_memory, batch, column, lines, opening, pass, probes, run};

/// Four values of each type, the extremes among them.
const VALUES: [(&str, [&str; 4]); 17] = [
    ("bool", ["t", "f", "f", "t"]),
    ("int16", ["-32768", "32767", "0", "-1"]),
    ("int32", ["-2147483648", "2147483647", "0", "-1"]),
    ("int64", ["-9223372036854775808", "9223372036854775807", "0", "-1"]),
    ("float32", ["NaN", "-Infinity", "-0", "0.1"]),
    ("float64", ["NaN", "Infinity", "5e-324", "0.1"]),
    ("numeric", ["NaN", "-12.50", "0.000000000000000000000000000001", "123456789012345678901234567890123456789012"]),
    ("text", ["", "café", "😀", "a b"]),
    ("json", ["null", "[1]", "{}", "1.5"]),
    ("bytes", [r"\x", r"\x61", r"\x00ff", r"\x616263"]),
    ("bits", ["", "1", "10110011", "101100111"]),
    ("uuid", ["00000000-0000-0000-0000-000000000000", UUID, "ffffffff-ffff-ffff-ffff-ffffffffffff", UUID]),
    ("date", ["infinity", "-infinity", "1500-06-01", "9999-12-31"]),
    ("time", ["00:00:00", "24:00:00", "23:59:59.999999", "12:00:00"]),
    ("timestamp", ["infinity", "-infinity", "1969-12-31 23:59:59.999999", "200000-01-01 00:00:00"]),
    ("timestamptz", ["infinity", "-infinity", "1500-06-01 01:02:03.000004+00", "2027-03-28 02:30:00+02"]),
    ("interval", ["1 mon -2 days 00:00:03", "00:00:00", "-178000000 years", "00:00:00.000001"]),
];
const UUID: &str = "01234567-89ab-cdef-0123-456789abcdef";

fn every_type() -> Batch {
    batch(VALUES.iter().flat_map(|(ty, values)| {
        let [a, b, c, d] = values.map(|value| format!("\"{}\"", value.replace('\\', r"\\")));
        let arrays = [format!("{{{a},NULL,{b}}}"), "{}".into(), "~".into(), format!("{{{c},{d}}}"), "{NULL}".into()];
        let scalars = [values[0], "~", values[1], values[2], values[3]];
        [column(ty, ty, &scalars), column(&format!("{ty}s"), &format!("{ty}[]"), &arrays)]
    }))
}

#[test]
fn every_type_comes_back_as_it_went() {
    let plain = every_type();
    let repeated = plain.take((0..23).map(|row| row * 3 % 5).collect::<Vec<u32>>());
    let alone = plain.fields().iter().map(|field| repeated.select([&field.name]).unwrap());
    let inputs: Vec<_> = [plain.clone(), plain.slice(1, 2), repeated.clone()].into_iter().chain(alone).collect();
    for (_, plugin) in probes("map") {
        for input in &inputs {
            let output = run(&plugin, json!({ "job": "copy" }), input).unwrap();
            assert_eq!(lines(&output), lines(std::slice::from_ref(input)));
            assert_eq!(output[0].fields(), input.fields());
        }
    }
}

#[test]
fn a_dictionary_is_mapped_once_for_each_value_in_use_and_prints_are_logged() {
    let input = batch([column("word", "text", &["unused", "b", "a"])]).take(vec![2, 1, 2, 2, 1]);
    for (_, plugin) in probes("map") {
        let opening = opening(json!({ "job": "print" }), &input);
        let log = opening.log.clone();
        let mut step = plugin.open(opening).unwrap();
        assert_eq!(lines(&pass(&mut step, &input).unwrap()), ["a", "b", "a", "a", "b"]);
        assert_eq!(log.take(), ["out a", "err a", "out b", "err b"]);
        assert_eq!(step.plan().behaviour, "probe-1");
    }
}

#[test]
fn settings_of_every_shape_arrive() {
    let input = batch([column("n", "int16", &["1"])]);
    let mut list = vec![0, -1, -33, 200, -200, 70_000, -70_000, i64::MAX, i64::MIN];
    list.extend(1..20);
    let long = "é".repeat(200);
    let show = json!({ "flag": true, "text": long, "ratio": 2, "list": list, "table": { "a": "x", "b": "" } });
    let numbers: Vec<_> = list.iter().map(i64::to_string).collect();
    for (_, plugin) in probes("map") {
        let opening = opening(json!({ "job": "copy", "show": show }), &input);
        let log = opening.log.clone();
        plugin.open(opening).unwrap();
        assert_eq!(log.take(), [format!("true {long} 2.00 {} a=x b=", numbers.join(" "))]);
    }
}

#[test]
fn all_mistakes_in_the_settings_are_reported_at_once() {
    let input = batch([column("n", "int16", &["1"])]);
    let settings = json!({ "jbo": "copy", "show": { "list": [1, "2"], "flag": 0.5, "colour": "red" } });
    for (_, plugin) in probes("map") {
        let Err(PluginError::Settings(message)) = run(&plugin, settings.clone(), &input) else { panic!("it opened") };
        for part in [
            "setting `job` is missing",
            "unknown setting `jbo`; the choices are `job`, `show`",
            "unknown setting `show.colour`",
            "setting `show.list[1]` must be an integer, not a string",
            "setting `show.flag` must be a boolean, not a float",
        ] {
            assert!(message.contains(part), "no {part:?} in {message}");
        }
    }
}

#[test]
fn a_lookup_outlasts_the_call_that_brought_it() {
    let input = batch([column("code", "text", &["fr", "xx", "de"])]);
    let table = [
        column("spare", "int32[]", &["{1}", "{}"]),
        column("name", "text", &["Germany", "France"]),
        column("key", "text", &["de", "fr"]),
    ];
    let with = |name: &str, columns: &[_]| Opening {
        lookups: vec![LookupTable { name: name.into(), data: batch(columns.to_vec()) }],
        ..opening(json!({ "job": "lookup" }), &input)
    };
    for (_, plugin) in probes("map") {
        let mut step = plugin.open(with("names", &table)).unwrap();
        pass(&mut step, &batch([column("code", "text", &["x".repeat(10_000)])])).unwrap();
        assert_eq!(lines(&pass(&mut step, &input).unwrap()), ["France", "~", "Germany"]);

        let refusal = |opening| plugin.open(opening).unwrap_err().to_string();
        assert_eq!(refusal(with("other", &table)), "the step has no lookup `names`; the choices are `other`");
        assert!(refusal(with("names", &table[..2])).starts_with("lookup `names` has no column `key`"));
    }
}

#[test]
fn go_fills_structs_and_says_which_fields_do_not_suit() {
    let Some((_, plugin)) = probes("map").find(|(language, _)| *language == "go") else { return };
    let data = batch([
        column("user_id", "int16", &["7", "~"]),
        column("http_status", "int32", &["404", "~"]),
        column("price", "numeric", &["12.50", "NaN"]),
        column("on", "date", &["2027-03-28", "~"]),
        column("tag_ids", "text[]", &["{a,NULL}", "~"]),
    ]);
    let open = |show| {
        let mut opening = opening(json!({ "job": "typed", "show": show }), &data);
        opening.lookups.push(LookupTable { name: "typed".into(), data: data.clone() });
        let log = opening.log.clone();
        (plugin.open(opening).unwrap_err().to_string(), log.take().concat())
    };

    let (mistakes, printed) = open(json!({ "net": "192.0.2.0/24", "wait": "90m", "small": 255 }));
    assert_eq!(
        printed,
        "192.0.2.0/24 1h30m0s 255 [{{{7 true}} 404 12.5 2027-03-28 00:00:00 +0000 UTC [{a true} { false}] <nil>} \
         {{{0 false}} 0 NaN 0001-01-01 00:00:00 +0000 UTC [] <nil>}]"
    );
    assert!(mistakes.contains("use millrace.Null[int64]"), "{mistakes}");
    assert!(mistakes.contains("column `http_status` is int32, which HTTPStatus (int16) cannot hold"), "{mistakes}");

    let (mistakes, _) = open(json!({ "net": "192.0.2", "wait": 90, "small": 256 }));
    for part in ["`show.net`: netip.ParsePrefix", "`show.wait` must be a string", "256 is out of range for uint8"] {
        assert!(mistakes.contains(part), "no {part:?} in {mistakes}");
    }
}

#[test]
fn an_error_or_a_value_that_does_not_fit_names_its_row() {
    let numbers = batch([column("n", "int16", &["1", "20000", "-1"])]);
    let words = batch([column("word", "text", &["a", "b", "é"])]);
    for (_, plugin) in probes("map") {
        for (job, input, bad_row, part) in [
            ("error", &numbers, 2, "negative"),
            ("error", &numbers.take(vec![0, 0, 0, 2, 2]), 3, "negative"),
            ("double", &numbers, 1, "column `n`: an integer is out of range for int16"),
            ("cut", &words, 2, "column `word`: text is not UTF-8"),
        ] {
            let error = run(&plugin, json!({ "job": job }), input).unwrap_err();
            let named =
                matches!(&error, PluginError::Row { row, message } if *row == bad_row && message.contains(part));
            assert!(named, "{job}: {error:?}");
        }
    }
}

#[test]
fn a_panic_has_its_message_its_stack_and_its_row() {
    let numbers = batch([column("n", "int16", &["1", "-1"])]);
    let orders = batch([column("times", "int64", &["10000", "-1"]), column("width", "int64", &["0", "0"])]);
    for (kind, job, input) in [("map", "panic", &numbers), ("transform", "repeat", &orders)] {
        for (language, plugin) in probes(kind) {
            let error = run(&plugin, json!({ "job": job }), input).unwrap_err();
            let said = error.to_string();
            let located = match language {
                "go" => matches!(error, PluginError::Row { row: 1, .. }) && said.contains("at main.explode (plugins/"),
                _ => said.contains("on row 2 of the batch") && said.contains("at explode\n"),
            };
            assert!(located && said.contains("number >= 0"), "{error:?}");
        }
    }
}

#[test]
fn output_comes_in_bounded_chunks() {
    let orders = batch([
        column("times", "int64", &["20000", "0", "3", "100"]),
        column("width", "int64", &["1", "0", "0", "100000"]),
    ]);
    let orders_as_rows = [(20000, 1), (3, 0), (100, 100_000)].into_iter();
    let expected: Vec<_> = orders_as_rows
        .flat_map(|(times, width)| (0..times).map(move |turn| format!("{times}|{turn}|{}", " ".repeat(width))))
        .collect();
    let words: Vec<_> = (0..100).map(|number| format!("{number:>60000}")).collect();
    let wide = batch([column("word", "text", &words)]);
    let repeated = wide.take((0..100).chain(97..100).collect::<Vec<u32>>());

    let check = |kind, job, input: &Batch, expected: &[String]| {
        for (_, plugin) in probes(kind) {
            let mut opening = opening(json!({ "job": job }), input);
            opening.limits.output = millrace_model::Size::mib(5);
            let output = pass(&mut plugin.open(opening).unwrap(), input).unwrap();
            assert!(output.len() > 1 && output.iter().all(|chunk| chunk.rows() <= 8192));
            assert!(lines(&output) == expected);
        }
    };
    check("transform", "repeat", &orders, &expected);
    check("map", "copy", &wide, &words);
    check("map", "copy", &repeated, &lines(std::slice::from_ref(&repeated)));
}

#[test]
fn memory_stays_flat_over_thousands_of_batches() {
    let words: Vec<_> = (0..50).map(|number| format!("{number:>1000}")).collect();
    let wide = batch([column("word", "text", &words), column("list", "int32[]", &["{1,2}"; 50])]);
    let orders = batch([column("times", "int64", &["5"; 10]), column("width", "int64", &["1000"; 10])]);
    for (kind, job, input) in [("map", "copy", &wide), ("transform", "repeat", &orders)] {
        for (_, plugin) in probes(kind) {
            let mut step = plugin.open(opening(json!({ "job": job }), input)).unwrap();
            assert_flat_memory(&mut step, |step| drop(pass(step, input).unwrap()));
        }
    }
}

/// Go must not read the clock while the host writes a batch, which is when a larger one makes it allocate.
#[test]
fn batches_may_keep_growing_between_collections() {
    let of_length = |length: usize| batch([column("word", "text", &["x".repeat(length)])]);
    for (_, plugin) in probes("map") {
        let mut step = plugin.open(opening(json!({ "job": "copy" }), &of_length(0))).unwrap();
        for input in (0..40).map(|power| of_length(1.5_f64.powi(power) as usize)) {
            assert!(lines(&pass(&mut step, &input).unwrap()) == lines(&[input]));
        }
    }
}

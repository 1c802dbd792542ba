//! What needs no server. `tests/codec.rs` checks the rest against PostgreSQL's own answers.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Date32Array, StringArray, Time64MicrosecondArray, TimestampMicrosecondArray};
use millrace_model::{Batch, Column, Field, Type};
use serde_json::json;

use super::*;

fn ty(name: &str) -> Type {
    name.parse().unwrap()
}

fn batch_of(ty: Type, column: Column) -> Batch {
    let rows = column.rows();
    Batch::from_pairs([(Field::new("v", ty), column)], rows)
}

fn parsed(name: &str, text: &str) -> Batch {
    batch_of(ty(name), Column::plain(text::parse(&ty(name), [Some(text)]).unwrap()))
}

fn cells(batch: &Batch) -> Vec<String> {
    let cell = |row| text::cell(&batch.fields()[0].ty, &batch.columns()[0], row).unwrap_or("NULL".into());
    (0..batch.rows()).map(cell).collect()
}

fn decoder(name: &str) -> Decoder {
    Decoder::new([Field::new("v", ty(name))].into())
}

#[test]
fn text_has_a_dictionary_only_while_it_repeats() {
    let mut decoder = decoder("text");
    let mut entries = |distinct: usize| {
        let values: Vec<_> = (0..300).map(|row| (row % distinct).to_string()).collect();
        values.iter().for_each(|value| decoder.push_row([Some(value.as_bytes())].into_iter()));
        let batch = decoder.finish();
        assert_eq!(cells(&batch), values);
        batch.columns()[0].values.len()
    };
    assert_eq!([entries(3), entries(5), entries(290), entries(3)], [3, 5, 290, 300]);
    assert!((0..40).any(|_| entries(3) == 3), "a dictionary is tried again");
}

#[test]
fn text_that_is_not_utf8_costs_only_its_rows() {
    // The two halves of `é` are valid end to end.
    let values: [&[u8]; 5] = [b"ok", b"\xc3", b"\xa9", b"ok", b"\xc3"];
    let as_array = |item: &[u8]| [&[1, 0, 25, 1, 1, item.len() as u32].map(u32::to_be_bytes).concat(), item].concat();
    for (name, ok) in [("text", "ok"), ("json", "ok"), ("text[]", "{ok}")] {
        let mut decoder = decoder(name);
        for value in values {
            let cell = if name == "text[]" { as_array(value) } else { value.to_vec() };
            decoder.push_row([Some(&cell[..])].into_iter());
        }
        assert_eq!(cells(&decoder.finish()), [ok, "NULL", "NULL", ok, "NULL"]);
        assert_eq!(decoder.take_errors().iter().map(|error| error.row).collect::<Vec<_>>(), [1, 2, 4]);
    }
}

#[test]
fn a_message_cut_short_is_an_error() {
    let batch = parsed("numeric[]", "{1.5,NULL,-20}");
    let mut row = Vec::new();
    Encoder::new([Target::new("v", ty("numeric[]"))]).encode(&batch, &mut row);
    let mut decoder = decoder("numeric[]");
    for length in 1..row.len() {
        assert!(decoder.push_copy(&row[..length]).is_err(), "{length}");
    }
    decoder.finish();
    let whole = [HEADER, &row, TRAILER].concat();
    decoder.push_copy(&whole).unwrap();
    assert_eq!((decoder.rows(), decoder.bytes()), (1, whole.len()));
    assert_eq!(cells(&decoder.finish()), ["{1.5,NULL,-20}"]);
}

#[test]
fn a_conversion_loses_nothing_or_names_both_types() {
    for (from, value, to, expected) in [
        ("int32", "7", "int64", Some("7")),
        ("int64", "-32768", "int16", Some("-32768")),
        ("int64", "3000000000", "int32", None),
        ("int64", "9007199254740992", "float64", Some("9007199254740992")),
        ("int64", "9007199254740993", "float64", None),
        ("int64", "9223372036854775807", "float64", None),
        ("int64", "-12", "numeric", Some("-12")),
        ("numeric", "12.00e2", "int16", Some("1200")),
        ("numeric", "0.000", "int16", Some("0")),
        ("numeric", "-9223372036854775808", "int64", Some("-9223372036854775808")),
        ("numeric", "9223372036854775808", "int64", None),
        ("numeric", "1.5", "int64", None),
        ("numeric", "NaN", "int64", None),
        ("numeric", "0.10", "float64", Some("0.1")),
        ("numeric", "-Infinity", "float64", Some("-Infinity")),
        ("numeric", "0.33333333333333333333", "float64", None),
        ("numeric", "1e-400", "float64", None),
        ("float64", "1e-30", "numeric", Some("1e-30")),
        ("float64", "9223372036854775808", "int64", None),
        ("float64", "0.1", "float32", None),
        ("float32", "0.1", "float64", Some("0.10000000149011612")),
        ("date", "infinity", "timestamp", Some("infinity")),
        ("date", "0044-03-15 BC", "timestamp", Some("0044-03-15 00:00:00 BC")),
        ("date", "300000-01-01", "timestamp", None),
        ("timestamp", "1969-12-31 00:00", "date", Some("1969-12-31")),
        ("timestamp", "1969-12-31 00:01", "date", None),
        ("timestamp", "2024-01-01 00:00", "timestamptz", None),
        ("text", "{\"a\": 1}", "json", Some("{\"a\": 1}")),
        ("text", "{a}", "json", None),
        ("text", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "uuid", Some("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")),
        ("text", "secret", "uuid", None),
        ("int32[]", "{1,NULL}", "text", Some("{1,NULL}")),
        ("int32[]", "{1,NULL}", "numeric[]", Some("{1,NULL}")),
        ("int32[]", "{1,70000}", "int16[]", None),
    ] {
        match (conform(&parsed(from, value), &[Target::new("t", ty(to))]), expected) {
            (Ok(batch), Some(expected)) => assert_eq!(cells(&batch), [expected]),
            (Err(CellError { message, .. }), None) => {
                assert!(message.contains(from) && message.contains(to) && !message.contains(value), "{message}");
            }
            (found, _) => panic!("{from} {value} as {to}: {found:?}"),
        }
    }
}

#[test]
fn only_rows_are_blamed_and_the_first_comes_first() {
    let entries: ArrayRef = Arc::new(StringArray::from(vec![Some("a\0"), Some("ok"), None]));
    let column =
        |name, keys: [u32; 4]| (Field::new(name, Type::Text), Column::dictionary(entries.clone(), keys.to_vec()));
    let targets = [Target::new("a", Type::Text), Target { not_null: true, ..Target::new("b", Type::Text) }];
    assert!(conform(&Batch::from_pairs([column("a", [1, 2, 1, 1]), column("b", [1; 4])], 4), &targets).is_ok());

    let batch = Batch::from_pairs([column("a", [1, 1, 1, 0]), column("b", [1, 2, 1, 0])], 4);
    let place = |error: CellError| format!("{} {}", error.row, error.column);
    assert_eq!(conform(&batch, &targets).map(drop).map_err(place), Err("1 b".to_owned()));
    assert_eq!(refused_rows(&batch, &targets).into_iter().map(place).collect::<Vec<_>>(), ["1 b", "3 a"]);
}

#[test]
fn times_out_of_range_are_refused_but_can_be_shown() {
    let arrays: [(Type, ArrayRef); 3] = [
        (Type::Date, Arc::new(Date32Array::from(vec![i32::MIN + 1, -2_440_589, 2_145_042_906, i32::MAX - 1]))),
        (Type::Time, Arc::new(Time64MicrosecondArray::from(vec![i64::MIN, -1, 86_400_000_001, i64::MAX]))),
        (Type::Timestamp, Arc::new(TimestampMicrosecondArray::from(vec![i64::MIN + 1, -210_866_803_200_000_001]))),
    ];
    for (ty, array) in arrays {
        let batch = batch_of(ty.clone(), Column::plain(array.clone()));
        assert_eq!(refused_rows(&batch, &[Target::new("v", ty.clone())]).len(), array.len());
        assert!(cells(&batch).iter().all(|cell| !text::is_valid(&ty, cell)));
    }
}

#[test]
fn json_is_natural() {
    for (name, value, expected) in [
        ("int64", "9223372036854775807", json!(i64::MAX)),
        ("numeric", "0.125", json!(0.125)),
        ("numeric", "12.50", json!("12.50")),
        ("float32", "0.1", json!(0.1)),
        ("float64", "NaN", json!("NaN")),
        ("timestamptz", "2024-01-05T10:00:00.25+01:00", json!("2024-01-05T09:00:00.25Z")),
        ("json[]", r#"{"{\"a\": 1}",NULL}"#, json!([{"a": 1}, null])),
    ] {
        assert_eq!(json::to_value(&ty(name), &parsed(name, value).columns()[0], 0), expected);
    }
}

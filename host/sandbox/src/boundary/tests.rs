//! Whatever a guest returns, the host gives an error or sound batches.

use arrow::array::Array;
use millrace_model::{
    Batch, Field, Fields, Grouping, MergeRule, Reach, Size, StepKind, StepPlan, Type, definition::Limits,
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

use super::{
    records::{self, Derived, Kind, Output},
    *,
};
use crate::{Limit, PluginError};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn any_type() -> impl Strategy<Value = Type> {
    let names = "bool int16 int32 int64 float32 float64 numeric text bytes uuid date time timestamp timestamptz \
                 interval json bits";
    (select(names.split(' ').collect::<Vec<_>>()), select(&["", "[]"]))
        .prop_map(|(name, array)| format!("{name}{array}").parse().unwrap())
}

fn varying(values: &[impl AsRef<[u8]>]) -> records::Column {
    let mut column = records::Column { length: values.len() as u32, offsets: vec![0], ..records::Column::default() };
    for value in values {
        column.values.extend(value.as_ref());
        column.offsets.push(column.values.len() as u32);
    }
    column
}

/// Well-formed buffers, with a value for each seed.
fn buffers(ty: &Type, seeds: &[u8]) -> Vec<records::Column> {
    let pick = |choices: &[&[u8]]| {
        varying(&seeds.iter().map(|&seed| choices[seed as usize % choices.len()]).collect::<Vec<_>>())
    };
    let fixed = |values| records::Column { length: seeds.len() as u32, values, ..records::Column::default() };
    let mut columns = match ty {
        Type::Array(item) => {
            let lists = pick(&[b"", b"\x01", b"\x07\x08\xf9"]);
            [vec![records::Column { values: Vec::new(), ..lists.clone() }], buffers(item, &lists.values)].concat()
        }
        Type::Text | Type::Json | Type::Bytes => vec![pick(&[b"", b"1", "\"é𝄞\"".as_bytes()])],
        Type::Numeric => vec![pick(&[b"-12.50", b"1e-30", b"NaN"])],
        Type::Bits => vec![pick(&[b"\0", b"\x07\x80", b"\0\xff\x01"])],
        Type::Bool => vec![fixed(seeds[..seeds.len().div_ceil(8)].to_vec())],
        _ => {
            let width = millrace_model::bytes::width(&ty.arrow());
            vec![fixed(seeds.iter().flat_map(|&seed| u128::from(seed).to_le_bytes()[..width].to_vec()).collect())]
        }
    };
    if seeds.first().is_some_and(|seed| seed % 2 == 1) {
        columns[0].validity = seeds[seeds.len() - seeds.len().div_ceil(8)..].to_vec();
    }
    columns
}

fn well_formed() -> impl Strategy<Value = (Fields, records::Batch)> {
    let column = (any_type(), vec(any::<u8>(), 40), option::of((1..40_usize, vec(any::<Index>(), 20))));
    (vec(column, 1..4), 0..20_usize).prop_map(|(columns, rows)| {
        let fields = columns.iter().enumerate().map(|(i, (ty, ..))| Field::new(format!("c{i}"), ty.clone())).collect();
        let columns = columns.into_iter().flat_map(|(ty, seeds, dictionary)| {
            let mut columns = buffers(&ty, &seeds[..dictionary.as_ref().map_or(rows, |(entries, _)| *entries)]);
            columns[0].keys =
                dictionary.map(|(entries, keys)| keys[..rows].iter().map(|k| k.index(entries) as u32).collect());
            columns
        });
        (fields, records::Batch { rows: rows as u32, columns: columns.collect() })
    })
}

/// Any types, with nulls and dictionaries, sliced at any row.
pub fn any_batch() -> impl Strategy<Value = Batch> {
    (well_formed(), any::<[Index; 2]>()).prop_map(|((fields, raw), [start, rows])| {
        let batch = decode(raw, &fields, Size::mib(1)).unwrap();
        let start = start.index(batch.rows() + 1);
        batch.slice(start, rows.index(batch.rows() - start + 1))
    })
}

fn any_number() -> impl Strategy<Value = u32> + Clone {
    prop_oneof![4 => 0..24_u32, 1 => select(&[0xff, 0x7fff_ffff, 0x8000_0000, u32::MAX])]
}

fn damage(batch: &mut records::Batch, (part, column, at, number): (u8, Index, Index, u32)) {
    fn change<T: Default + Clone>(list: &mut Vec<T>, at: Index, value: T, resize: bool) {
        match list.len() {
            length if resize || length == 0 => list.resize(at.index(length + 3), value),
            length => list[at.index(length)] = value,
        }
    }
    let column = column.index(batch.columns.len());
    let (column, resize) = (&mut batch.columns[column], part % 2 == 0);
    match part / 2 {
        0 if resize => batch.rows = number,
        0 => column.length = number,
        1 => change(&mut column.validity, at, number as u8, resize),
        2 => change(&mut column.offsets, at, number, resize),
        3 => change(&mut column.values, at, number as u8, resize),
        4 => change(column.keys.get_or_insert_default(), at, number, resize),
        _ if resize => column.keys = None,
        _ => batch.columns.rotate_left(1),
    }
}

fn assert_sound(batch: &Batch) {
    batch.columns().iter().for_each(|column| column.values.to_data().validate_full().unwrap());
    assert_eq!(batch.to_record_batch().num_rows(), batch.rows());
    assert_eq!(Encoded::new(batch).record().rows as usize, batch.rows());
}

fn plan(kind: Kind, output: &[Field]) -> records::Plan {
    let rules = output.iter().filter(|_| matches!(kind, Kind::Aggregator)).map(|f| (f.name.clone(), "last".into()));
    records::Plan {
        kind,
        reads: Vec::new(),
        output: output.iter().filter(|_| !matches!(kind, Kind::Filter)).map(Into::into).collect(),
        drops: Vec::new(),
        key: Vec::new(),
        merge: rules.collect(),
        time: None,
        state_format: String::new(),
        older_state_formats: Vec::new(),
        behaviour: String::new(),
        extensions: Vec::new(),
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn damaged_output_is_refused_or_sound(
        pushed in any_batch(),
        (fields, mut raw) in well_formed(),
        damages in vec((0..12_u8, any::<Index>(), any::<Index>(), any_number()), 0..3),
        kind in select(&[Kind::Filter, Kind::Map, Kind::Transform, Kind::Aggregator]),
        numbers in vec(any_number(), 20),
        (divisor, sorted) in (1..30_u32, any::<bool>()),
    ) {
        let mut origins: Vec<_> = numbers[..raw.rows as usize].iter().map(|number| number / divisor).collect();
        if sorted {
            origins.sort();
        }
        damages.into_iter().for_each(|it| damage(&mut raw, it));
        if let Ok(batch) = decode(raw.clone(), &fields, Size::mib(1)) {
            assert_sound(&batch);
        }

        let piece = match kind {
            Kind::Filter => Output::Mask(numbers[..pushed.rows()].iter().map(|n| (n / divisor) as u8).collect()),
            Kind::Transform => Output::Derived(Derived { data: raw, origins }),
            Kind::Map | Kind::Aggregator => Output::Rows(raw),
        };
        let plan = check_plan(plan(kind, &fields), pushed.fields()).unwrap();
        let mut assembler = Assembler::new(&plan, &pushed, &Limits::default());
        for _ in 0..2 {
            if assembler.accept(piece.clone()).is_err() {
                break;
            }
            while let Some(batch) = assembler.pop() {
                assert_sound(&batch);
                prop_assert_eq!(batch.fields().to_vec(), plan.fields_after(pushed.fields()));
            }
        }
    }
}

fn one_column(ty: Type, column: records::Column) -> Result<Batch, PluginError> {
    let raw = records::Batch { rows: column.length, columns: vec![column] };
    decode(raw, &[Field::new("c", ty)].into(), Size::mib(1))
}

#[test]
fn values_must_be_of_their_type() {
    let numeric = |text: &str| one_column(Type::Numeric, varying(&[text])).is_ok();
    for good in ["0", "-12.50", "+.5", "5.", "1E+30", "1e-16383", "1e131071", "NaN", "Infinity", "-Infinity"] {
        assert!(numeric(good), "{good}");
    }
    for bad in ["", ".", "-", "1e", "e1", "1.2.3", " 1", "1_0", "٣", "-NaN", "1e-16384", "1e131072", "1e99999999999"] {
        assert!(!numeric(bad), "{bad}");
    }

    let bits = |bytes: &[u8]| one_column(Type::Bits, varying(&[bytes])).is_ok();
    assert!(bits(b"\0") && bits(b"\0\xff") && bits(b"\x03\xf8"));
    assert!(!bits(b"") && !bits(b"\x01") && !bits(b"\x08\0") && !bits(b"\x03\xfc"));

    let time = |micros: i64, validity| {
        let column = records::Column { length: 1, values: micros.to_le_bytes().into(), validity, ..Default::default() };
        one_column(Type::Time, column).is_ok()
    };
    assert!(time(0, vec![]) && time(86_400_000_000, vec![]) && time(-1, vec![0]));
    assert!(!time(-1, vec![]) && !time(86_400_000_001, vec![1]));

    let split_letter = records::Column { offsets: vec![0, 1, 2], length: 2, ..varying(&["é"]) };
    assert!(one_column(Type::Text, split_letter).is_err());
}

#[test]
fn few_bytes_cannot_stand_for_many() {
    let limit = Size::mib(1);
    let no_columns = records::Batch { rows: u32::MAX, columns: Vec::new() };
    assert_eq!(decode(no_columns, &[].into(), limit).unwrap_err(), Limit::Output(limit).into());

    // One array of 4,096 empty texts, in every row.
    let repeated = |rows: u32| {
        let keys = Some(vec![0; rows as usize]);
        let list = records::Column { length: 1, offsets: vec![0, 4096], keys, ..Default::default() };
        let raw = records::Batch { rows, columns: vec![list, varying(&[""; 4096])] };
        decode(raw, &[Field::new("c", "text[]".parse().unwrap())].into(), limit).map(|batch| batch.rows())
    };
    assert_eq!(repeated(63), Ok(63));
    assert_eq!(repeated(64), Err(Limit::Output(limit).into()));
}

fn hourly(change: fn(&mut records::Plan)) -> Result<StepPlan, PluginError> {
    let (column, grain, zone, source) = ("hour".into(), "hour".into(), "UTC".into(), "at".into());
    let mut raw = records::Plan {
        reads: vec!["at".into()],
        key: vec!["hour".into()],
        merge: vec![("n".into(), "sum".into())],
        time: Some(records::TimeBucket { column, grain, zone, source }),
        ..plan(Kind::Aggregator, &[Field::new("hour", Type::Timestamptz), Field::new("n", Type::Int64)])
    };
    change(&mut raw);
    check_plan(raw, &[Field::new("at", Type::Timestamptz)])
}

#[test]
fn a_plan_must_be_consistent() {
    assert_eq!(hourly(|_| {}).unwrap().merge["n"], MergeRule::Sum);
    let refused = |change, fault: &str| {
        let message = hourly(change).unwrap_err().to_string();
        assert!(message.contains(fault), "{message}");
    };
    refused(|p| p.reads[0] = "att".into(), "column `att`, which its input does not have; the closest name is `at`");
    refused(|p| p.reads.push("at".into()), "`reads` has `at` twice");
    refused(|p| p.output[1].name.clear(), "an empty name");
    refused(|p| p.output[1].name = "#n".into(), "reserved");
    refused(|p| p.output[1].name = "\u{1b}[2J".into(), "`\\u{1b}[2J` in the plan's `output` has a control character");
    refused(|p| p.output[1].type_name = "int64[][]".into(), "is not a type");
    refused(|p| p.output[1].type_name = "text".into(), "`sum` does not suit its type, text");
    refused(|p| p.key = (0..2000).map(|n| n.to_string()).collect(), "more than 1600 entries");
    refused(|p| p.key.push("n".into()), "is a key and also has a merge rule");
    refused(|p| p.key.push("m".into()), "not an output column");
    refused(|p| p.merge.clear(), "has no merge rule");
    refused(|p| p.merge[0].1 = "avg".into(), "unknown variant `avg`");
    refused(|p| p.drops.push("at".into()), "`drops`, which no aggregator may have");
    refused(|p| p.kind = Kind::Map, "`key`, which no map may have");
    refused(|p| p.kind = Kind::Filter, "`output`, which no filter may have");
    refused(|p| p.behaviour = "x".repeat(2000), "more than 1024 bytes");
    refused(|p| p.time.as_mut().unwrap().column = "n".into(), "not a key column of dates or timestamps");
    refused(|p| p.time.as_mut().unwrap().grain = "eon".into(), "unknown variant `eon`");
    refused(|p| p.time.as_mut().unwrap().zone = "Mars".into(), "not a time zone");
    refused(|p| p.time.as_mut().unwrap().source = "when".into(), "needs a column `when`");
}

fn sessions(change: fn(&mut records::Plan)) -> Result<StepPlan, PluginError> {
    let user = Field::new("user", Type::Text);
    let stated = [("by", r#"["user"]"#), ("order", r#"["at", "id"]"#), ("time", "start"), ("gap", "60")];
    let mut raw = records::Plan {
        key: vec!["user".into(), "start".into()],
        merge: Vec::new(),
        extensions: stated.map(|(name, value)| (format!("ordered.{name}"), value.into())).into(),
        ..plan(Kind::Aggregator, &[user.clone(), Field::new("start", Type::Timestamptz)])
    };
    change(&mut raw);
    check_plan(raw, &[user, Field::new("at", Type::Timestamptz), Field::new("id", Type::Int64)])
}

#[test]
fn an_ordered_plan_must_be_consistent() {
    let plan = sessions(|_| {}).unwrap();
    let expected = Grouping {
        by: vec!["user".into()],
        order: vec!["at".into(), "id".into()],
        time: Some("start".into()),
        reach: Reach::Gap { microseconds: 60 },
        not_null: vec!["at".into()],
    };
    assert_eq!((plan.kind, plan.grouping), (StepKind::Ordered, Some(expected)));
    let reach = |change| sessions(change).unwrap().grouping.unwrap().reach;
    assert_eq!(reach(|p| p.extensions[3].0 = "ordered.preceding".into()), Reach::Preceding { rows: 60 });
    assert_eq!(reach(|p| p.extensions.truncate(2)), Reach::Group);
    assert!(sessions(|p| p.key.clear()).is_ok());

    let refused = |change, fault: &str| {
        let message = sessions(change).unwrap_err().to_string();
        assert!(message.contains(fault), "{message}");
    };
    refused(|p| p.extensions[0].1 = "user".into(), "`ordered.by` is not a JSON array of names");
    refused(|p| p.extensions[0].1 = r#"["usr"]"#.into(), "column `usr`, which its input does not have");
    refused(|p| p.extensions[0].1 = r#"["user", "user"]"#.into(), "`ordered.by` has `user` twice");
    refused(|p| p.extensions[1].1 = "[]".into(), "`ordered.order` names no column");
    refused(|p| p.extensions[1].1 = r#"["id"]"#.into(), "`id` is int64");
    refused(|p| p.extensions[2].1 = "user".into(), "`user`, which is not an output column of type timestamptz");
    refused(|p| p.extensions[2].0 = "other".into(), "needs `ordered.time`");
    refused(|p| p.extensions[3].1 = "-1".into(), "`ordered.gap` is `-1`");
    refused(|p| p.extensions.push(("ordered.preceding".into(), "1".into())), "both");
    refused(|p| p.extensions.push(("ordered.gap".into(), "1".into())), "`ordered.gap` twice");
    refused(|p| p.extensions.push(("ordered.not-null".into(), r#"["n"]"#.into())), "needs a column `n`");
    refused(|p| p.output[0].type_name = "bytes".into(), "no output column `user` of type text");
    refused(|p| p.key = vec!["start".into()], "its key lacks `user`");
    refused(|p| p.key.push("n".into()), "`n` is a key, but is not an output column");
    refused(|p| p.merge.push(("start".into(), "min".into())), "`merge`, which no ordered step may have");
    refused(|p| (p.kind, p.key) = (Kind::Map, Vec::new()), "`ordered.*`, which no map may have");
}

#[test]
fn a_map_may_answer_in_pieces_and_replace_and_drop_columns() {
    let texts = |names: &[&str]| names.iter().map(|name| Field::new(*name, Type::Text)).collect::<Fields>();
    let raw = |columns: &[&[&str]]| records::Batch {
        rows: columns[0].len() as u32,
        columns: columns.iter().map(|values| varying(values)).collect(),
    };
    let batch = |names, columns| decode(raw(columns), &texts(names), Size::mib(1)).unwrap();
    let pushed = batch(&["a", "b", "c"], &[&["a0", "a1"], &["b0", "b1"], &["c0", "c1"]]);
    let plan = records::Plan { drops: vec!["b".into()], ..plan(Kind::Map, &texts(&["d", "a"])) };
    let mut assembler = Assembler::new(&check_plan(plan, pushed.fields()).unwrap(), &pushed, &Limits::default());

    assembler.accept(Output::Rows(raw(&[&["d0"], &["A0"]]))).unwrap();
    assert!(assembler.pop().is_some() && assembler.finish().is_err());
    assembler.accept(Output::Rows(raw(&[&["d1"], &["A1"]]))).unwrap();
    let expected = batch(&["a", "c", "d"], &[&["A1"], &["c1"], &["d1"]]);
    assert_eq!(assembler.pop().unwrap().to_record_batch(), expected.to_record_batch());
    assembler.finish().unwrap();
}

#[test]
fn bytes_that_no_row_uses_count_towards_the_total() {
    let padding = vec![0xff; 600 << 10];
    let padded = [
        records::Column { keys: Some(vec![0]), ..varying(&[&[][..], &padding[..]]) },
        records::Column { validity: padding.clone(), ..varying(&[""]) },
        records::Column { values: padding, ..varying(&[""]) },
    ];
    let plan = check_plan(plan(Kind::Aggregator, &[Field::new("c", Type::Bytes)]), &[]).unwrap();
    let limits = Limits { total_output: Size::mib(1), ..Limits::default() };
    for column in padded {
        let piece = Output::Rows(records::Batch { rows: 1, columns: vec![column] });
        let mut assembler = Assembler::new(&plan, &Batch::empty([]), &limits);
        assembler.accept(piece.clone()).unwrap();
        assert_eq!(assembler.pop().unwrap().rows(), 1);
        assert_eq!(assembler.accept(piece), Err(Limit::TotalOutput(limits.total_output).into()));
    }
}

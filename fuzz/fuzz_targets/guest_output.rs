//! Plays a guest: any plan, then any pieces of output. The host must refuse them or build sound batches.

#![no_main]

use libfuzzer_sys::{
    arbitrary::{Arbitrary, Result, Unstructured},
    fuzz_target,
};
use millrace_model::{Batch, Column, Field, Size, Type, definition::Limits};
use millrace_sandbox::boundary::{
    Assembler, Encoded, check_plan,
    records::{self, Derived, Kind, Output},
};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "#e"];
const RULES: [&str; 8] = ["last", "first", "plugin", "sum", "min", "max", "bit_or", "union"];
const TYPES: &str = "bool int16 int32 int64 float32 float64 numeric text bytes uuid date time timestamp timestamptz \
                     interval json bits";

fuzz_target!(|bytes: &[u8]| {
    let _ = play(&mut Unstructured::new(bytes));
});

fn play(u: &mut Unstructured) -> Result<()> {
    let rows = u.int_in_range(0..=9)?;
    let input = [("a", Type::Text), ("b", Type::Timestamptz), ("#e", Type::Int64)];
    let pushed =
        Batch::from_pairs(input.map(|(name, ty)| (Field::new(name, ty.clone()), Column::nulls(&ty, rows))), rows);
    let Ok(plan) = check_plan(plan(u)?, pushed.fields()) else { return Ok(()) };

    let limits = Limits { output: Size::kib(1), total_output: Size::kib(8), ..Limits::default() };
    let mut assembler = Assembler::new(&plan, &pushed, &limits);
    while !u.is_empty() {
        let piece = match u.int_in_range(0..=2)? {
            0 => Output::Mask(list(u, Unstructured::arbitrary)?),
            1 => Output::Rows(batch(u, &plan.output)?),
            _ => Output::Derived(Derived { data: batch(u, &plan.output)?, origins: list(u, number)? }),
        };
        if assembler.accept(piece).is_err() {
            return Ok(());
        }
        while let Some(batch) = assembler.pop() {
            assert_eq!(batch.fields().to_vec(), plan.fields_after(pushed.fields()));
            for array in batch.to_record_batch().columns() {
                array.to_data().validate_full().expect("the array is sound");
            }
            // The next step would be given it.
            assert_eq!(Encoded::new(&batch).record().rows as usize, batch.rows());
        }
    }
    let _ = assembler.finish();
    Ok(())
}

fn plan(u: &mut Unstructured) -> Result<records::Plan> {
    let types: Vec<_> = TYPES.split(' ').collect();
    let field = |u: &mut Unstructured| {
        Ok(records::Field { name: word(u, &NAMES)?, type_name: word(u, &types)? + *u.choose(&["", "[]"])? })
    };
    let name = |u: &mut Unstructured| word(u, &NAMES);
    let time = |u: &mut Unstructured| {
        Ok(records::TimeBucket {
            column: name(u)?,
            grain: word(u, &["day"])?,
            zone: word(u, &["UTC"])?,
            source: name(u)?,
        })
    };
    Ok(records::Plan {
        kind: *u.choose(&[Kind::Filter, Kind::Map, Kind::Transform, Kind::Aggregator])?,
        output: list(u, field)?,
        reads: list(u, name)?,
        drops: list(u, name)?,
        key: list(u, name)?,
        merge: list(u, |u| Ok((name(u)?, word(u, &RULES)?)))?,
        time: u.arbitrary::<bool>()?.then(|| time(u)).transpose()?,
        state_format: word(u, &[""])?,
        older_state_formats: list(u, name)?,
        behaviour: word(u, &[""])?,
        extensions: Vec::new(),
    })
}

/// Mostly with as many columns as the plan needs, so that the checks behind that one are reached.
fn batch(u: &mut Unstructured, fields: &[Field]) -> Result<records::Batch> {
    let needed = fields.len() + fields.iter().filter(|field| matches!(field.ty, Type::Array(_))).count();
    let count = if is_odd_one(u)? { u.int_in_range(0..=9)? } else { needed };
    let rows = number(u)?;
    Ok(records::Batch { rows, columns: (0..count).map(|_| column(u)).collect::<Result<_>>()? })
}

fn column(u: &mut Unstructured) -> Result<records::Column> {
    Ok(records::Column {
        length: number(u)?,
        validity: list(u, Unstructured::arbitrary)?,
        offsets: list(u, number)?,
        values: list(u, Unstructured::arbitrary)?,
        keys: u.arbitrary::<bool>()?.then(|| list(u, number)).transpose()?,
    })
}

fn list<'a, T>(u: &mut Unstructured<'a>, item: impl Fn(&mut Unstructured<'a>) -> Result<T>) -> Result<Vec<T>> {
    (0..u.int_in_range(0..=64)?).map(|_| item(u)).collect()
}

/// Mostly small.
fn number(u: &mut Unstructured) -> Result<u32> {
    match u8::arbitrary(u)? {
        u8::MAX => u.arbitrary(),
        small => Ok(small.into()),
    }
}

/// Mostly one of the usual words.
fn word(u: &mut Unstructured, usual: &[&str]) -> Result<String> {
    if is_odd_one(u)? { u.arbitrary() } else { Ok((*u.choose(usual)?).to_owned()) }
}

fn is_odd_one(u: &mut Unstructured) -> Result<bool> {
    Ok(u8::arbitrary(u)? == u8::MAX)
}

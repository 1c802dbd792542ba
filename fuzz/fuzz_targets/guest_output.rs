//! Plays a guest: any plan, then any pieces of output. The host must refuse them or build sound batches.
//!
//! Each part is usually right and now and then anything at all, since a wholly random guest would fail the first
//! check and never reach the others.

#![no_main]

use libfuzzer_sys::{
    arbitrary::{Arbitrary, Result, Unstructured},
    fuzz_target,
};
use millrace_model::{Batch, Column, Field, Size, StepKind, StepPlan, Type, definition::Limits};
use millrace_sandbox::boundary::{
    Assembler, Encoded, check_plan,
    records::{self, Derived, Kind, Output},
};

const TYPES: &str = "bool int16 int32 int64 float32 float64 numeric text bytes uuid date time timestamp timestamptz \
                     interval json bits";

fuzz_target!(|bytes: &[u8]| {
    let _ = play(&mut Unstructured::new(bytes));
});

fn play(u: &mut Unstructured) -> Result<()> {
    let rows = u.int_in_range(1..=9)?;
    let input = [("a", Type::Text), ("at", Type::Timestamptz), ("#position", Type::Int64)];
    let columns = input.map(|(name, ty)| (Field::new(name, ty.clone()), Column::nulls(&ty, rows)));
    let pushed = Batch::from_pairs(columns, rows);
    let Ok(plan) = check_plan(plan(u)?, pushed.fields()) else { return Ok(()) };

    let limits = Limits { output: Size(256), total_output: Size::kib(4), ..Limits::default() };
    let mut assembler = Assembler::new(&plan, &pushed, &limits);
    while !u.is_empty() {
        if assembler.accept(piece(u, &plan, rows as u32)?).is_err() {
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
    let kind = *u.choose(&[Kind::Aggregator, Kind::Transform, Kind::Map, Kind::Filter])?;
    let types: Vec<_> = TYPES.split(' ').collect();
    let (mut output, mut key, mut merge) = (Vec::new(), Vec::new(), Vec::new());
    let count = if matches!(kind, Kind::Filter) { 0 } else { u.int_in_range(1..=3)? };
    for name in ["a", "b", "c"].into_iter().take(usually(u, count)?) {
        output.push(records::Field { name: word(u, &[name])?, type_name: word(u, &types)? + *u.choose(&["", "[]"])? });
        match kind {
            Kind::Aggregator if u.arbitrary()? => key.push(word(u, &[name])?),
            Kind::Aggregator => merge.push((word(u, &[name])?, word(u, &["last", "plugin", "sum", "union"])?)),
            _ => {}
        }
    }
    let time = |u: &mut Unstructured| {
        let [column, grain, zone, source] = ["a", "day", "UTC", "at"].map(|usual| word(u, &[usual]));
        Ok(records::TimeBucket { column: column?, grain: grain?, zone: zone?, source: source? })
    };
    Ok(records::Plan {
        kind,
        output,
        key,
        merge,
        reads: vec![word(u, &["a"])?],
        drops: Vec::from_iter(is_odd_one(u)?.then(|| word(u, &["a", "at", "#position"])).transpose()?),
        time: is_odd_one(u)?.then(|| time(u)).transpose()?,
        state_format: word(u, &[""])?,
        older_state_formats: usually(u, Vec::new())?,
        behaviour: word(u, &[""])?,
        extensions: Vec::new(),
    })
}

fn piece(u: &mut Unstructured, plan: &StepPlan, pushed: u32) -> Result<Output> {
    let kinds = [StepKind::Filter, StepKind::Map, StepKind::Transform];
    let kind = if is_odd_one(u)? { *u.choose(&kinds)? } else { plan.kind };
    if kind == StepKind::Filter {
        let mask = (0..pushed).map(|_| u.int_in_range(0..=1)).collect::<Result<_>>()?;
        return Ok(Output::Mask(damaged(u, mask)?));
    }
    let rows = u.int_in_range(0..=9)?;
    let mut columns = Vec::new();
    for field in &plan.output {
        let entries = u.arbitrary::<bool>()?.then(|| u.int_in_range(1..=9)).transpose()?;
        let own = columns.len();
        array(u, &field.ty, entries.unwrap_or(rows), &mut columns)?;
        columns[own].keys = entries.map(|entries| indices(u, rows, entries)).transpose()?;
    }
    columns.resize(usually(u, columns.len() as u8)?.into(), records::Column::default());
    let data = records::Batch { rows: number(u, rows)?, columns };
    Ok(match kind {
        StepKind::Transform => Output::Derived(Derived { data, origins: indices(u, rows, pushed)? }),
        _ => Output::Rows(data),
    })
}

fn array(u: &mut Unstructured, ty: &Type, length: u32, columns: &mut Vec<records::Column>) -> Result<()> {
    let (mut offsets, mut values) = (Vec::new(), Vec::new());
    match ty {
        Type::Array(_) => offsets = (0..=length).map(|row| 2 * row).collect(),
        Type::Text | Type::Json | Type::Numeric | Type::Bytes | Type::Bits => {
            offsets.push(0);
            for _ in 0..length {
                values.extend(word(u, &["1e-3", "\0é", "NaN", ""])?.bytes());
                offsets.push(values.len() as u32);
            }
        }
        Type::Bool => values = vec![0b0110_1001; length.div_ceil(8) as usize],
        fixed => values = vec![0; length as usize * fixed.arrow().primitive_width().unwrap_or(16)],
    }
    let validity = if u.arbitrary()? { vec![u.arbitrary()?; length.div_ceil(8) as usize] } else { Vec::new() };
    columns.push(records::Column {
        length: number(u, length)?,
        validity: damaged(u, validity)?,
        offsets: offsets
            .into_iter()
            .map(|offset| number(u, offset))
            .collect::<Result<_>>()
            .and_then(|it| damaged(u, it))?,
        values: damaged(u, values)?,
        keys: usually(u, None)?,
    });
    if let Type::Array(item) = ty { array(u, item, 2 * length, columns) } else { Ok(()) }
}

/// Usually `count` rising numbers below `end`.
fn indices(u: &mut Unstructured, count: u32, end: u32) -> Result<Vec<u32>> {
    let indices = (0..count).map(|index| number(u, index * end / count)).collect::<Result<_>>()?;
    damaged(u, indices)
}

/// Now and then with an item changed, or with another length.
fn damaged<'a, T: Arbitrary<'a> + Clone>(u: &mut Unstructured<'a>, mut list: Vec<T>) -> Result<Vec<T>> {
    if is_odd_one(u)? {
        let (at, item) = (u.int_in_range(0..=list.len() + 1)?, u.arbitrary()?);
        if at < list.len() && u.arbitrary()? { list[at] = item } else { list.resize(at, item) }
    }
    Ok(list)
}

/// Now and then off by one, or anything.
fn number(u: &mut Unstructured, right: u32) -> Result<u32> {
    if !is_odd_one(u)? {
        return Ok(right);
    }
    let any = u.arbitrary()?;
    u.choose(&[right + 1, right.wrapping_sub(1), any]).copied()
}

fn word(u: &mut Unstructured, usual: &[&str]) -> Result<String> {
    let word = (*u.choose(usual)?).to_owned();
    usually(u, word)
}

fn usually<'a, T: Arbitrary<'a>>(u: &mut Unstructured<'a>, usual: T) -> Result<T> {
    if is_odd_one(u)? { u.arbitrary() } else { Ok(usual) }
}

fn is_odd_one(u: &mut Unstructured) -> Result<bool> {
    Ok(u8::arbitrary(u)? >= 248)
}

//! Whatever the types, rules, batches and memory, the sorter gives what the model does.

use millrace_model::{Batch, Column, Field, MergeRule, Type};
use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use super::{
    Join,
    model::{Value, array},
    shown, sort,
};
use crate::{KeyColumn, Layout, concat};

type Row = Vec<Value>;

fn types() -> Vec<Type> {
    let names = "bool int16 int32 int64 float32 float64 numeric text bytes uuid date time timestamp timestamptz \
                 interval json bits";
    let scalars: Vec<Type> = names.split(' ').map(|name| name.parse().unwrap()).collect();
    scalars.iter().cloned().chain(scalars.iter().map(|item| Type::Array(Box::new(item.clone())))).collect()
}

/// Every rule with every type that it suits.
fn merges() -> Vec<(Type, MergeRule)> {
    use MergeRule::*;
    let all = [Sum, Min, Max, BitOr, Union, First, Last].map(|rule| types().into_iter().map(move |ty| (ty, rule)));
    all.into_iter().flatten().filter(|(ty, rule)| rule.suits(ty)).chain([(Type::Text, Plugin)]).collect()
}

fn layout(keys: Vec<Type>, others: Vec<(Type, MergeRule)>, rng: &mut StdRng) -> Layout {
    let mut columns: Vec<_> = keys.into_iter().map(|ty| (ty, None)).collect();
    columns.extend(others.into_iter().map(|(ty, rule)| (ty, Some(rule))));
    columns.shuffle(rng);
    let keys = columns.iter().enumerate().filter(|(_, (_, rule))| rule.is_none());
    let mut key: Vec<_> =
        keys.map(|(index, (ty, _))| KeyColumn { index, blank_is_null: *ty == Type::Text && rng.random() }).collect();
    key.shuffle(rng);
    let fields = columns.iter().enumerate().map(|(i, (ty, _))| Field::new(format!("c{i}"), ty.clone())).collect();
    Layout { fields, key, rules: columns.iter().map(|(_, rule)| *rule).collect(), keyed: true }
}

fn rows(layout: &Layout, count: usize, rng: &mut StdRng) -> Vec<Row> {
    let varieties: Vec<i64> = layout.fields.iter().map(|_| *[2, 7, 40, 500].choose(rng).unwrap()).collect();
    let row = |_| layout.fields.iter().zip(&varieties).map(|(f, &n)| Value::random(&f.ty, n, rng)).collect();
    (0..count).map(row).collect()
}

/// Each column is plain or has a shuffled dictionary, and has entries that belong to no row.
fn batch(layout: &Layout, rows: &[Row], rng: &mut StdRng) -> Batch {
    let columns = layout.fields.iter().enumerate().map(|(index, field)| {
        let mut values = vec![Value::random(&field.ty, 9, rng); rows.len() + 2];
        let mut keys: Vec<u32> = (1..=rows.len() as u32).collect();
        let is_plain: bool = rng.random();
        if !is_plain {
            keys.shuffle(rng);
        }
        rows.iter().zip(&keys).for_each(|(row, &key)| values[key as usize] = row[index].clone());
        let values = array(&field.ty, &values);
        if is_plain { Column::plain(values.slice(1, rows.len())) } else { Column::dictionary(values, keys) }
    });
    Batch::new(layout.fields.clone(), columns.collect(), rows.len())
}

fn split(layout: &Layout, mut rows: &[Row], rng: &mut StdRng) -> Vec<Batch> {
    let most = *[3, 40, 1000].choose(rng).unwrap();
    let mut batches = Vec::new();
    while !rows.is_empty() {
        let some = rows.split_off(..rng.random_range(0..=most).min(rows.len())).unwrap();
        batches.push(batch(layout, some, rng));
    }
    batches
}

fn expected(layout: &Layout, mut rows: Vec<Row>) -> Vec<Row> {
    if !layout.keyed {
        return rows;
    }
    let key_of = |row: &Row| -> Row {
        let part = |key: &KeyColumn| match &row[key.index] {
            Value::Null if key.blank_is_null => Value::Text(String::new()),
            value => value.clone(),
        };
        layout.key.iter().map(part).collect()
    };
    rows.sort_by(|a, b| key_of(a).partial_cmp(&key_of(b)).unwrap());
    let combine = |equal: &[Row]| -> Row {
        let column = |(index, &rule): (usize, &Option<MergeRule>)| {
            equal.iter().map(|row| row[index].clone()).reduce(|a, b| a.merge(rule, b)).unwrap().alone(rule)
        };
        layout.rules.iter().enumerate().map(column).collect()
    };
    rows.chunk_by(|a, b| key_of(a) == key_of(b)).map(combine).collect()
}

fn check(seed: u64, layout: &Layout, rows: Vec<Row>, memory_sizes: &[usize], rng: &mut StdRng) {
    let batches = split(layout, &rows, rng);
    let expected = shown(&[batch(layout, &expected(layout, rows), rng)]);
    for &memory_bytes in memory_sizes {
        let max_rows = *[1, 17, 5000].choose(rng).unwrap();
        let got = sort(layout, memory_bytes, Some(Box::new(Join)), &batches, max_rows).unwrap();
        assert!(got.iter().all(|batch| (1..=max_rows).contains(&batch.rows())));
        assert_eq!(shown(&got), expected, "seed {seed}, {memory_bytes} bytes, {layout:?}");
    }
}

#[test]
fn every_type_is_a_key() {
    for (seed, ty) in (0..).zip(types()) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let layout = layout(vec![ty], vec![(Type::Text, MergeRule::Plugin)], rng);
        let rows = [rows(&layout, 60, rng), rows(&layout, 60, rng)].concat();
        check(seed, &layout, rows, &[4 << 10, 1 << 20], rng);
    }
}

#[test]
fn every_rule_merges_every_type_that_it_suits() {
    for (seed, merges) in (0..).zip(merges().chunks(6)) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let layout = layout(vec![Type::Int16], merges.to_vec(), rng);
        let rows = [rows(&layout, 50, rng), rows(&layout, 50, rng)].concat();
        check(seed, &layout, rows, &[8 << 10, 1 << 20], rng);
    }
}

#[test]
fn random_layouts_match_the_model() {
    let (types, merges) = (types(), merges());
    for seed in 0..60 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let keys = (0..seed % 4).map(|_| types.choose(rng).unwrap().clone()).collect();
        let others = (0..seed % 3).map(|_| merges.choose(rng).unwrap().clone()).collect();
        let layout = Layout { keyed: seed % 7 != 0, ..layout(keys, others, rng) };
        let rows = rows(&layout, *[0, 1, 30, 100].choose(rng).unwrap(), rng);
        check(seed, &layout, rows, &[[0, 2 << 10, 16 << 10][seed as usize / 12 % 3], 1 << 20], rng);
    }
}

/// Chunks of several rows, a shared_dictionary that admits some columns, and keys that take more than one integer.
#[test]
fn long_text_keys_match_the_model() {
    for seed in 0..4 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let others =
            vec![(Type::Text, MergeRule::Plugin), (Type::Text, MergeRule::Last), (Type::Int64, MergeRule::Sum)];
        let layout = layout(vec![Type::Text; [2, 3, 5, 16][seed as usize]], others, rng);
        let mut rows = rows(&layout, 1500, rng);
        for _ in 0..1500 {
            let (mut near, index) = (rows.choose(rng).unwrap().clone(), layout.key.choose(rng).unwrap().index);
            near[index] = Value::random(&Type::Text, 500, rng);
            rows.push(near);
        }
        check(seed, &layout, rows, &[150 << 10, 1 << 24], rng);
    }
}

#[test]
fn concat_keeps_every_row() {
    let rng = &mut StdRng::seed_from_u64(0);
    let layout = layout(types(), vec![], rng);
    let batches: Vec<_> = [5, 0, 20].map(|count| batch(&layout, &rows(&layout, count, rng), rng)).into();
    assert_eq!(shown(&[concat(&batches)]), shown(&batches));
    let slices = [batches[2].slice(9, 5), batches[2].slice(1, 10)];
    assert_eq!(shown(&[concat(&slices)]), shown(&slices));
}

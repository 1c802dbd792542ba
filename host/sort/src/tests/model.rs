//! Values, their order and the merge rules, in the plainest way and sharing no code with the sorter.

use std::{cmp::Ordering, sync::Arc};

use arrow::{
    array::{
        ArrayRef, BinaryArray, BooleanArray, FixedSizeBinaryArray, Float64Array, Int64Array, ListArray, StringArray,
    },
    buffer::OffsetBuffer,
    compute::cast,
    datatypes::{DataType, Field},
};
use millrace_model::{MergeRule, Type};
use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

/// Variants and fields are declared in the order in which they sort.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Thousandths, which may be infinite, and how many decimals are written.
    Numeric(f64, Spelling<usize>),
    Text(String),
    Bytes(Vec<u8>),
    /// Microseconds in all; then months, days and microseconds.
    Interval(i64, Spelling<(i32, i32, i64)>),
    /// The place in `JSON`.
    Json(usize, Spelling<&'static str>),
    Bits(Vec<bool>),
    List(Vec<Value>),
    NaN,
    Null,
}

/// What does not count when values are compared.
#[derive(Clone, Debug)]
pub struct Spelling<T>(T);

impl<T> PartialEq for Spelling<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> PartialOrd for Spelling<T> {
    fn partial_cmp(&self, _: &Self) -> Option<Ordering> {
        Some(Ordering::Equal)
    }
}

/// Ascending, with the spellings of one value together.
const JSON: &[&[&str]] = &[
    &["null", " null "],
    &[r#""a""#, r#""\u0061""#],
    &["-1.5", "-15e-1"],
    &["0", "-0.0"],
    &["9007199254740992"],
    &["9007199254740993", "9007199254740993.0"],
    &["false"],
    &["true"],
    &["[2]"],
    &["[1,[]]", "[ 1.0, [ ] ]"],
    &["{}"],
    &[r#"{"a":1,"b":2}"#, r#"{"b": 2, "a": 1}"#, r#"{"a":7,"b":2,"a":1}"#],
];
const HOUR: i64 = 3_600_000_000;

impl Value {
    /// About `variety` different values come of one type.
    pub fn random(ty: &Type, variety: i64, rng: &mut StdRng) -> Self {
        let n = rng.random_range(0..variety) - variety / 2;
        if rng.random_ratio(1, 8) {
            return Self::Null;
        }
        let special = rng.random_ratio(1, 30).then(|| *[f64::NAN, f64::INFINITY, -f64::INFINITY].choose(rng).unwrap());
        match ty {
            Type::Bool => Self::Bool(n % 2 == 0),
            Type::Int16 => Self::Int(n % 20),
            Type::Int32 | Type::Date | Type::Timestamp => Self::Int(n * 100),
            Type::Int64 | Type::Timestamptz => Self::Int(n << 33),
            Type::Time => Self::Int(n.abs()),
            Type::Float32 | Type::Float64 => {
                Self::float(special.unwrap_or(n as f64 / [4.0, -4.0].choose(rng).unwrap()))
            }
            Type::Numeric => {
                let decimals = rng.random_range(0..=3);
                let thousandths = n * 10_i64.pow(3 - rng.random_range(0..=decimals));
                Self::numeric(special.unwrap_or(thousandths as f64), decimals as usize)
            }
            Type::Text if n == 0 => Self::Text(String::new()),
            Type::Text => {
                let prefix = ["", "Z", "é", "1234567", "12345678", "org/example/a/long/common/prefix/"];
                Self::Text(format!(
                    "{}{}",
                    prefix[n.unsigned_abs() as usize % 6],
                    "a\0b".repeat((n + variety) as usize / 6 % 9)
                ))
            }
            Type::Bytes => Self::Bytes((0..n.abs() % 11).map(|i| [0, 0, 255, 1][(n >> i) as usize % 4]).collect()),
            Type::Uuid => Self::Bytes(i128::from(n).to_be_bytes().into()),
            Type::Interval => {
                let (months, days) = (rng.random_range(-1..=1), rng.random_range(-1..=1));
                Self::interval(months, days, (n * 12 - i64::from(months * 30 + days) * 24) * HOUR)
            }
            Type::Json => {
                let place = n.rem_euclid(JSON.len() as i64) as usize;
                Self::Json(place, Spelling(JSON[place].choose(rng).unwrap()))
            }
            Type::Bits => Self::Bits((0..n.abs() % 19).map(|_| rng.random_ratio(1, 9)).collect()),
            Type::Array(item) => Self::List((0..n.abs() % 4).map(|_| Self::random(item, variety, rng)).collect()),
        }
    }

    fn float(number: f64) -> Self {
        if number.is_nan() { Self::NaN } else { Self::Float(number) }
    }

    fn numeric(thousandths: f64, decimals: usize) -> Self {
        if thousandths.is_nan() { Self::NaN } else { Self::Numeric(thousandths, Spelling(decimals)) }
    }

    pub fn interval(months: i32, days: i32, microseconds: i64) -> Self {
        let span = microseconds.saturating_add((i64::from(months) * 30 + i64::from(days)).saturating_mul(24 * HOUR));
        Self::Interval(span, Spelling((months, days, microseconds)))
    }

    /// What a value becomes when it is the only one of its key.
    pub fn alone(self, rule: Option<MergeRule>) -> Self {
        match (rule, self) {
            (Some(MergeRule::Union), Self::List(mut items)) => {
                items.retain(|item| *item != Self::Null);
                items.sort_by(|a, b| a.partial_cmp(b).unwrap());
                items.dedup();
                Self::List(items)
            }
            (_, value) => value,
        }
    }

    /// The rule of a key column is `None`. The plugin joins texts, which shows a wrong order or a lost row.
    pub fn merge(self, rule: Option<MergeRule>, later: Self) -> Self {
        use {MergeRule::*, Value::*};
        match (rule, self, later) {
            (Some(First), a, _) => a,
            (Some(Last), _, b) => b,
            (_, Null, only) | (_, only, Null) => only.alone(rule),
            (None, a, _) => a,
            (Some(Min), a, b) => {
                if b < a {
                    b
                } else {
                    a
                }
            }
            (Some(Max), a, b) => {
                if b > a {
                    b
                } else {
                    a
                }
            }
            (Some(Sum), NaN, _) | (Some(Sum), _, NaN) => NaN,
            (Some(Sum), Int(a), Int(b)) => Int(a + b),
            (Some(Sum), Float(a), Float(b)) => Self::float(a + b),
            (Some(Sum), Numeric(a, s), Numeric(b, t)) => Self::numeric(a + b, s.0.max(t.0)),
            (Some(Sum), Interval(_, Spelling(a)), Interval(_, Spelling(b))) => {
                Self::interval(a.0 + b.0, a.1 + b.1, a.2 + b.2)
            }
            (Some(BitOr), Bool(a), Bool(b)) => Bool(a | b),
            (Some(BitOr), Int(a), Int(b)) => Int(a | b),
            (Some(BitOr), Bits(a), Bits(b)) => {
                Bits((0..a.len().max(b.len())).map(|i| [a.get(i), b.get(i)].contains(&Some(&true))).collect())
            }
            (Some(Union), List(a), List(b)) => List([a, b].concat()).alone(rule),
            (Some(Plugin), Text(a), Text(b)) => Text(a + &b),
            other => panic!("no such merge: {other:?}"),
        }
    }

    fn text(&self) -> Option<String> {
        Some(match self {
            Self::Text(text) => text.clone(),
            Self::Json(_, text) => text.0.into(),
            Self::Numeric(n, decimals) => format!("{:.*}", decimals.0, n / 1000.0).replace("inf", "Infinity"),
            Self::NaN => "NaN".into(),
            _ => return None,
        })
    }

    fn bytes(&self) -> Option<Vec<u8>> {
        Some(match self {
            Self::Bytes(bytes) => bytes.clone(),
            Self::Interval(_, Spelling((m, d, us))) => {
                [&m.to_le_bytes()[..], &d.to_le_bytes(), &us.to_le_bytes()].concat()
            }
            Self::Bits(bits) => {
                let bytes = bits.chunks(8).map(|byte| (0..byte.len()).map(|i| u8::from(byte[i]) << (7 - i)).sum());
                [(bits.len().next_multiple_of(8) - bits.len()) as u8].into_iter().chain(bytes).collect()
            }
            _ => return None,
        })
    }
}

pub fn array(ty: &Type, values: &[Value]) -> ArrayRef {
    let each = values.iter();
    match (ty, ty.arrow()) {
        (Type::Array(item), _) => {
            let lists = each.map(|value| if let Value::List(items) = value { Some(&items[..]) } else { None });
            let offsets = OffsetBuffer::from_lengths(lists.clone().map(|list| list.map_or(0, <[_]>::len)));
            let items = array(item, &lists.clone().flatten().flatten().cloned().collect::<Vec<_>>());
            let nulls = lists.map(|list| list.is_some()).collect();
            Arc::new(ListArray::new(Field::new_list_field(item.arrow(), true).into(), offsets, items, Some(nulls)))
        }
        (_, DataType::Boolean) => {
            Arc::new(each.map(|v| if let Value::Bool(b) = v { Some(*b) } else { None }).collect::<BooleanArray>())
        }
        (_, DataType::Utf8) => Arc::new(each.map(Value::text).collect::<StringArray>()),
        (_, DataType::Binary) => Arc::new(each.map(Value::bytes).collect::<BinaryArray>()),
        (_, DataType::FixedSizeBinary(width)) => {
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(each.map(Value::bytes), width).unwrap())
        }
        (_, float @ (DataType::Float32 | DataType::Float64)) => {
            let numbers =
                each.map(|v| if let Value::Float(n) = v { Some(*n) } else { (*v == Value::NaN).then_some(-f64::NAN) });
            cast(&numbers.collect::<Float64Array>(), &float).unwrap()
        }
        (_, integer) => {
            let numbers = each.map(|v| if let Value::Int(n) = v { Some(*n) } else { None });
            cast(&numbers.collect::<Int64Array>(), &integer).unwrap()
        }
    }
}

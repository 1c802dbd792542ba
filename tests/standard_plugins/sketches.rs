//! The error bounds that `docs/standard-plugins.md` states, and what happens to damaged state.

use serde_json::json;

use super::*;

/// The rows rolled up whole, which must be the very bytes that merging two halves gives.
fn rolled_up(input: &Batch, columns: &Value) -> Batch {
    let mut step = ROLLUP.open(opening(input.fields(), json!({ "columns": columns }))).unwrap();
    let third = input.rows() / 3;
    let parts = [input.clone(), input.slice(0, third.max(1)), input.slice(third.max(1), input.rows() - third.max(1))];
    let [whole, head, tail] = parts.map(|part| run(&mut step, &[part]).unwrap().remove(0));
    assert!(
        lines(&[step.merge(&tail, &head).unwrap()]) == lines(std::slice::from_ref(&whole)),
        "{} rows",
        input.rows()
    );
    whole
}

fn numbers(ty: Type, values: impl Iterator<Item = impl ToString>) -> Batch {
    let values: Vec<String> = values.map(|value| value.to_string()).collect();
    let column = column(&ty, values.iter().map(|value| Some(value.as_str())));
    Batch::new([Field::new("x", ty)], vec![column], values.len())
}

fn number(batch: &Batch, name: &str) -> f64 {
    lines(&[batch.select([name]).unwrap()])[0].parse().unwrap()
}

#[test]
fn distinct_is_within_its_bound() {
    for exact in [1, 7, 9, 300, 1536, 1537, 5000, 40_000, 150_000] {
        let values = (0..exact + exact / 4 + 1).map(|n| n % exact * 7919 + exact);
        let got = number(&rolled_up(&numbers(Type::Int64, values), &json!({ "n": "distinct(x)" })), "n");
        let allowed = if exact <= 1500 { 0.0 } else { 0.025 * exact as f64 };
        assert!((got - exact as f64).abs() <= allowed, "{got} for {exact}");
    }
}

#[test]
fn distinct_survives_a_wider_integer_column() {
    let [narrow, wide] =
        [Type::Int32, Type::Int64].map(|ty| rolled_up(&numbers(ty, -5..50), &json!({ "n": "distinct(x)" })));
    assert_eq!(lines(&[narrow]), lines(&[wide]));
}

#[test]
fn quantiles_are_within_their_bound() {
    let ranks = [0.0, 0.01, 0.25, 0.5, 0.95, 0.999, 1.0];
    let columns: Value = ranks.iter().map(|rank| (format!("q{rank}"), format!("quantile(x, {rank})"))).collect();
    let shapes: [fn(f64) -> f64; 5] =
        [|u| u * 1000.0, |u| (u * 30.0).exp() / 1e5, |u| ((u - 0.5) * 40.0).round(), |u| 1.0 / (u + 1e-9), |_| 12.5];
    for (shape, rows) in shapes.iter().flat_map(|shape| [2, 100, 5000].map(|rows| (shape, rows))) {
        let mut values: Vec<f64> = (0..rows).map(|n| shape((f64::from(n) * 0.618_033_988_75).fract())).collect();
        let got = rolled_up(&numbers(Type::Float64, values.iter()), &columns);
        values.sort_by(f64::total_cmp);
        for rank in ranks {
            let (got, exact) =
                (number(&got, &format!("q{rank}")), values[((rank * f64::from(rows)).ceil() as usize).max(1) - 1]);
            assert!((got - exact).abs() <= 0.010_001 * exact.abs(), "{got} for {exact} at {rank} of {rows}");
        }
    }
}

#[test]
fn a_quantile_names_the_row_that_is_not_a_number() {
    let input = numbers(Type::Numeric, ["1", "2", "NaN"].into_iter());
    let mut step = ROLLUP.open(opening(input.fields(), json!({ "columns": { "q": "quantile(x, 0.5)" } }))).unwrap();
    assert!(matches!(run(&mut step, &[input]), Err(PluginError::Row { row: 2, .. })));
}

#[test]
fn damaged_state_is_an_error() {
    let input = numbers(Type::Int32, 0..3000);
    for (call, damaged) in [("distinct(x)", "s_sketch"), ("quantile(x, 0.5)", "s_sketch"), ("avg(x)", "s_count")] {
        let settings = json!({ "columns": { "s": call } });
        let good = rolled_up(&input, &settings["columns"]);
        let (field, stored) = good.get(damaged).unwrap();
        let stored = text::cell(&field.ty, stored, 0).unwrap();
        let bad = match field.ty {
            Type::Bytes => vec![None, Some(r"\x"), Some(r"\x0102030405060708090a"), Some(&stored[..stored.len() - 6])],
            _ => vec![None, Some("0"), Some("-1")],
        };
        for value in bad {
            let bad = good.with_columns(&Batch::from_pairs([(field.clone(), column(&field.ty, [value]))], 1));
            let mut step = ROLLUP.open(opening(input.fields(), settings.clone())).unwrap();
            let error = step.merge(&bad, &good).unwrap_err();
            let named =
                matches!(&error, PluginError::Failed { message, stack } if message.contains("`s`") && stack.is_empty());
            assert!(named, "{error}");
        }
    }
}

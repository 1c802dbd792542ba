//! The functions that are not aggregates.

use exact::Rounding;
use millrace_plugin::{Error, Grain, Result, Type, closest};

use super::{
    Binder, Call, apply,
    coerce::{common_type, is_number, operator_type},
    constant,
    operators::check_comparable,
    unsupported,
};
use crate::{
    bucket::Width,
    expression::{Comparison, Expression, Node, Operation, Value},
    function::Function,
};

const NAMES: &[&str] = &[
    "abs",
    "bucket",
    "cardinality",
    "ceiling",
    "coalesce",
    "date_trunc",
    "greatest",
    "least",
    "left",
    "length",
    "lower",
    "nullif",
    "right",
    "round",
    "split_part",
    "sqrt",
    "starts_with",
    "trunc",
    "upper",
];

impl Binder<'_> {
    pub(super) fn function(&mut self, call: &Call) -> Result<Expression> {
        use Type::*;
        let name = call.name.as_str();
        let grain = Grain::named(name);
        if grain.is_none() && !NAMES.contains(&name) {
            let grains = Grain::ALL.iter().map(|grain| grain.name());
            let known: Vec<&str> = Function::names().chain(grains).chain(NAMES.iter().copied()).collect();
            let hint = Some(closest(name, &known)).filter(|hint| hint.starts_with("the closest"));
            let hint = hint.map_or(String::new(), |hint| format!(" ({hint})"));
            return Err(unsupported(format_args!("the function `{name}`{hint}")));
        }
        if !call.is_plain() {
            return Err(Error::settings(format_args!(
                "`{name}` is no aggregate, and takes no `filter`, `distinct` or `by`"
            )));
        }
        let arguments = self.bind_all(call.arguments.iter().copied())?;
        let typed = |result, operation, types: &[Type]| {
            if types.len() != arguments.len() {
                return Err(Error::settings(format_args!("`{name}` does not take {} arguments", arguments.len())));
            }
            let what = format!("an argument of `{name}`");
            let each = arguments.iter().zip(types).map(|(argument, ty)| self.expect(argument.clone(), *ty, &what));
            apply(result, operation, each.collect::<Result<Vec<_>>>()?)
        };
        match (name, grain, &arguments[..]) {
            (_, Some(grain), [time, zone @ ..]) if zone.len() < 2 => {
                self.bucket(name, grain.into(), time.clone(), zone.first().cloned())
            }
            ("bucket", _, [time, width, zone @ ..]) if zone.len() < 2 => {
                let width = Width::parse(text(width, "the width of a bucket")?)?;
                self.bucket(name, width, time.clone(), zone.first().cloned())
            }
            ("date_trunc", _, [field, time, zone @ ..]) if zone.len() < 2 => {
                let field = text(field, "the field of `date_trunc`")?.to_ascii_lowercase();
                let grain =
                    Grain::named(&field).ok_or_else(|| unsupported(format_args!("`date_trunc` to '{field}'")))?;
                self.date_trunc(grain, time.clone(), zone.first().cloned())
            }
            ("coalesce", _, [_, ..]) => self.one_of(arguments, Node::Coalesce),
            ("greatest" | "least", _, [_, ..]) => {
                let comparison = if name == "least" { Comparison::Less } else { Comparison::Greater };
                check_comparable(common_type(&arguments)?, comparison)?;
                self.one_of(arguments, |arguments| Node::Extreme(comparison, arguments))
            }
            ("nullif", _, [value, other]) => {
                let equal = self.compare(Comparison::Equal, [value.clone(), other.clone()])?;
                // It has the type of the comparison's left side, and there are comparisons between widths.
                let ty = operator_type(&arguments)?;
                let is_kept = !is_number(ty) || ty.is_integer() || matches!(value.ty, Float32 | Float64);
                let value = if is_kept { value.clone() } else { self.cast(value.clone(), ty)? };
                let results = vec![Expression::new(Text, Node::Untyped(None)), value];
                self.one_of(results, |results| Node::Case([equal].into_iter().chain(results).collect()))
            }
            ("round" | "trunc", _, [number, digits @ ..]) if digits.len() < 2 => {
                let rounding = if name == "round" { Rounding::Nearest } else { Rounding::TowardsZero };
                self.round(number.clone(), rounding, digits.first())
            }
            ("ceiling", _, [number]) => self.round(number.clone(), Rounding::Ceiling, None),
            ("abs", _, [number]) if is_number(number.ty) => {
                Ok(Expression { scale: number.scale, ..typed(number.ty, Operation::Abs, &[number.ty])? })
            }
            ("sqrt", _, [number]) if number.ty != Numeric => typed(Float64, Operation::Sqrt, &[Float64]),
            ("cardinality", _, [array]) if matches!(array.ty, Array(_)) => {
                apply(Int32, Operation::Cardinality, arguments)
            }
            ("length", ..) => typed(Int32, Operation::Length, &[Text]),
            ("lower", ..) => typed(Text, Operation::Lower, &[Text]),
            ("upper", ..) => typed(Text, Operation::Upper, &[Text]),
            ("left", ..) => typed(Text, Operation::Left, &[Text, Int32]),
            ("right", ..) => typed(Text, Operation::Right, &[Text, Int32]),
            ("split_part", ..) => typed(Text, Operation::SplitPart, &[Text, Text, Int32]),
            ("starts_with", ..) => typed(Bool, Operation::StartsWith, &[Text, Text]),
            _ => {
                let types: Vec<String> = arguments.iter().map(|argument| argument.ty.to_string()).collect();
                Err(unsupported(format_args!("`{name}({})`", types.join(", "))))
            }
        }
    }

    /// Without `digits`, all but a `numeric` is rounded as a `float64`.
    pub(super) fn round(
        &self,
        number: Expression,
        rounding: Rounding,
        digits: Option<&Expression>,
    ) -> Result<Expression> {
        let ty = if digits.is_some() || number.ty == Type::Numeric { Type::Numeric } else { Type::Float64 };
        let zero = constant(Type::Int32, Value::Integer(0));
        let (Type::Int32, Node::Constant(Value::Integer(digits @ -1000..=1000))) =
            (digits.unwrap_or(&zero).ty, &digits.unwrap_or(&zero).node)
        else {
            return Err(unsupported("rounding to anything but a constant number of digits"));
        };
        let rounded =
            apply(ty, Operation::Round(rounding, *digits as i32), [self.expect(number, ty, "what is rounded")?])?;
        Ok(Expression { scale: (ty == Type::Numeric).then_some(*digits.max(&0) as u32), ..rounded })
    }
}

fn text<'a>(argument: &'a Expression, what: &str) -> Result<&'a str> {
    match &argument.node {
        Node::Untyped(Some(text)) => Ok(text),
        _ => Err(Error::settings(format_args!("{what} must be text in single quotes"))),
    }
}

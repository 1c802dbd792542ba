//! Operators between two values.

use millrace_plugin::{Error, Result, Type};
use sqlparser::ast::{self, BinaryOperator, Expr};

use super::{
    Binder, apply,
    coerce::{common_type, is_number, is_time, is_untyped, operator_type},
    is_null, is_true, number, unsupported,
};
use crate::{
    column_type::SourceType,
    expression::{Arithmetic, Comparison, Expression, Node, Operation},
};

impl Binder<'_> {
    pub(super) fn binary(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Expression> {
        use BinaryOperator::*;
        if matches!(operator, And | Or) {
            let both = vec![self.condition(left)?, self.condition(right)?];
            return Ok(Expression::new(
                Type::Bool,
                if matches!(operator, And) { Node::And(both) } else { Node::Or(both) },
            ));
        }
        let operands = [self.bind(left)?, self.bind(right)?];
        match operator {
            Eq => self.compare(Comparison::Equal, operands),
            NotEq => self.compare(Comparison::NotEqual, operands),
            Lt => self.compare(Comparison::Less, operands),
            LtEq => self.compare(Comparison::AtMost, operands),
            Gt => self.compare(Comparison::Greater, operands),
            GtEq => self.compare(Comparison::AtLeast, operands),
            Plus => self.arithmetic(Arithmetic::Add, operands),
            Minus => self.arithmetic(Arithmetic::Subtract, operands),
            Multiply => self.arithmetic(Arithmetic::Multiply, operands),
            Divide => self.arithmetic(Arithmetic::Divide, operands),
            Modulo => self.arithmetic(Arithmetic::Remainder, operands),
            StringConcat => self.concatenate(operands),
            Arrow => self.json_field(operands),
            LongArrow => apply(Type::Text, Operation::JsonText, [self.json_field(operands)?]),
            Question => {
                let [document, key] = operands;
                let key = self.expect(key, Type::Text, "a key")?;
                apply(Type::Bool, Operation::JsonHasKey, [self.expect(document, Type::Json, "what `?` looks in")?, key])
            }
            other => Err(unsupported(format_args!("the operator `{other}`"))),
        }
    }

    pub(super) fn negative(&mut self, syntax: &Expr) -> Result<Expression> {
        if let Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, false), .. }) = syntax {
            return number(&format!("-{digits}"));
        }
        let value = self.bind(syntax)?;
        if !is_number(value.ty) && value.ty != Type::Interval {
            return Err(Error::settings(format_args!("`-` cannot take {}", value.ty)));
        }
        Ok(Expression { scale: value.scale, ..apply(value.ty, Operation::Negate, [value])? })
    }

    pub(super) fn compared(&mut self, left: &Expr, comparison: Comparison, right: &Expr) -> Result<Expression> {
        let operands = [self.bind(left)?, self.bind(right)?];
        self.compare(comparison, operands)
    }

    pub(super) fn compare(&self, comparison: Comparison, operands: [Expression; 2]) -> Result<Expression> {
        let ty = operator_type(&operands)?;
        let has = |wanted: fn(&SourceType) -> bool| operands.iter().map(|it| &it.source_type).find(|it| wanted(it));
        if let Some(other) = has(|it| matches!(it, SourceType::Other(_))) {
            return Err(other.unknown("comparisons"));
        }
        let labels = has(|it| matches!(it, SourceType::Enum(_))).cloned();
        let is_padded = has(|it| *it == SourceType::Padded).is_some();
        if labels.is_none() {
            check_comparable(ty, comparison)?;
        }
        let [left, right] = operands.map(|mut operand| match &labels {
            Some(SourceType::Enum(labels)) if ty == Type::Text => {
                let place =
                    if let Node::Untyped(Some(text)) = &operand.node { format!("'{text}'") } else { "an enum".into() };
                let position = apply(Type::Int32, Operation::Position(labels.clone()), [self.cast(operand, ty)?]);
                position.map_err(|error| error.within(place))
            }
            Some(array) => Err(array.unknown("comparisons")),
            None => {
                if let (true, Node::Untyped(Some(text))) = (is_padded, &mut operand.node) {
                    text.truncate(text.trim_end_matches(' ').len());
                }
                self.cast(operand, ty)
            }
        });
        apply(Type::Bool, Operation::Compare(comparison), [left?, right?])
    }

    pub(super) fn not_distinct(&mut self, left: &Expr, right: &Expr) -> Result<Expression> {
        let operands = [self.bind(left)?, self.bind(right)?];
        let both_null = Expression::new(Type::Bool, Node::And(operands.clone().map(is_null).into()));
        let equal = is_true(self.compare(Comparison::Equal, operands)?);
        Ok(Expression::new(Type::Bool, Node::Or(vec![equal, both_null])))
    }

    pub(super) fn in_list(&mut self, value: &Expr, list: &[Expr]) -> Result<Expression> {
        let mut values = self.bind_all(list.iter().chain([value]))?;
        // Several constants are first given one type with the value, which tells for a `float32`.
        let is_constant = |value: &Expression| value.columns().is_empty();
        let ty = common_type(&values)?;
        let value = values.remove(list.len());
        let together = is_number(ty) && values.iter().filter(|item| is_constant(item)).count() > 1;
        let equals = |item| {
            let item = if together && is_constant(&item) { self.cast(item, ty)? } else { item };
            self.compare(Comparison::Equal, [value.clone(), item])
        };
        Ok(Expression::new(Type::Bool, Node::Or(values.into_iter().map(equals).collect::<Result<_>>()?)))
    }

    pub(super) fn in_array(&mut self, value: &Expr, array: &Expr) -> Result<Expression> {
        let value = self.bind(value)?;
        let array = self.bind(array)?;
        let (Type::Array(&item), SourceType::Plain) = (array.ty, &array.source_type) else {
            return Err(unsupported("`any` of anything but a column of arrays of a built-in type"));
        };
        check_comparable(item, Comparison::Equal)?;
        let value = match value.ty.is_integer() && item.is_integer() {
            true => value,
            false => self.expect(value, item, "what `any` looks for")?,
        };
        Ok(Expression::new(Type::Bool, Node::Any(Box::new([value, array]))))
    }

    pub(super) fn like(&mut self, text: &Expr, pattern: &Expr, ignores_case: bool) -> Result<Expression> {
        let mut text = self.bind(text)?;
        // Here the padding counts.
        if text.source_type == SourceType::Padded {
            text.source_type = SourceType::Plain;
        }
        let [text, pattern] = [text, self.bind(pattern)?].map(|operand| {
            let operand = self.expect(operand, Type::Text, "each side of `like`")?;
            if ignores_case { apply(Type::Text, Operation::Lower, [operand]) } else { Ok(operand) }
        });
        apply(Type::Bool, Operation::Like, [text?, pattern?])
    }

    fn arithmetic(&self, operator: Arithmetic, operands: [Expression; 2]) -> Result<Expression> {
        let adds = matches!(operator, Arithmetic::Add | Arithmetic::Subtract);
        if adds && operands.iter().any(|operand| is_time(operand.ty)) {
            return self.time_arithmetic(operator, operands);
        }
        if let Some(other) = operands.iter().find(|operand| matches!(operand.source_type, SourceType::Other(_))) {
            return Err(other.source_type.unknown("arithmetic"));
        }
        let refusal = unsupported(format_args!("this arithmetic on {} and {}", operands[0].ty, operands[1].ty));
        let suits = |ty: &Type| match ty {
            Type::Interval => adds,
            Type::Float32 | Type::Float64 => operator != Arithmetic::Remainder,
            other => is_number(*other),
        };
        let ty = operator_type(&operands).ok().filter(suits).ok_or(refusal)?;
        let [left, right] = operands.map(|operand| self.cast(operand, ty));
        let operands = [left?, right?];
        let scale = operands[0].scale.zip(operands[1].scale).and_then(|(a, b)| match operator {
            Arithmetic::Multiply => Some(a + b),
            Arithmetic::Divide => None,
            _ => Some(a.max(b)),
        });
        let result = apply(ty, Operation::Arithmetic(operator), operands)?;
        Ok(Expression { scale: result.scale.or(scale), ..result })
    }

    fn concatenate(&self, operands: [Expression; 2]) -> Result<Expression> {
        // Some types join otherwise, or are written otherwise than their cast to text.
        let is_odd = |it: &Expression| it.ty == Type::Json || matches!(it.source_type, SourceType::Other(_));
        if operands.iter().any(is_odd) || operands.iter().all(|operand| operand.ty != Type::Text) {
            return Err(unsupported("`||` of anything but text"));
        }
        let [left, right] = operands.map(|operand| self.cast(operand, Type::Text));
        apply(Type::Text, Operation::Concatenate, [left?, right?])
    }

    fn json_field(&self, [document, key]: [Expression; 2]) -> Result<Expression> {
        let source_type = document.source_type.clone();
        let document = self.expect(document, Type::Json, "what `->` looks in")?;
        let ty = if is_untyped(&key) || !key.ty.is_integer() { Type::Text } else { Type::Int32 };
        let operation = Operation::JsonField { jsonb: source_type != SourceType::Json };
        Ok(Expression { source_type, ..apply(Type::Json, operation, [document, self.expect(key, ty, "a key")?])? })
    }
}

pub(super) fn check_comparable(ty: Type, comparison: Comparison) -> Result<()> {
    match ty {
        Type::Text if comparison.needs_order() => Err(unsupported("the order of text, which its collation decides,")),
        Type::Json => Err(unsupported("comparing JSON, other than its text from `->>`,")),
        Type::Bits | Type::Array(_) => Err(unsupported(format_args!("comparing {ty}"))),
        _ => Ok(()),
    }
}

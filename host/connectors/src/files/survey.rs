//! The first pass: which type holds all of a column's values, and how its numbers and dates are spelled.

use std::{borrow::Cow, net::Ipv4Addr};

use itertools::Itertools;
use millrace_codec::text::is_valid;
use millrace_model::{Field, Type};
use serde_json::value::RawValue;

use super::{
    DateOrder, DecimalMark, ReadOptions,
    cells::{Cell, Conventions, is_null, json_string},
    spelling::{self, Convention, is_digits, is_moment, is_number},
    table::Heading,
};

pub(super) struct Survey<'a> {
    options: &'a ReadOptions,
    columns: Vec<ColumnSurvey>,
}

impl<'a> Survey<'a> {
    pub fn new(headings: &[Heading], options: &'a ReadOptions) -> Self {
        Self { options, columns: headings.iter().map(|heading| ColumnSurvey::new(heading, options)).collect() }
    }

    /// `column` is one seen before, or the next.
    pub fn observe(&mut self, column: usize, heading: &Heading, cell: Cell<'_>) {
        if column == self.columns.len() {
            self.columns.push(ColumnSurvey::new(heading, self.options));
        }
        self.columns[column].observe(cell, &self.options.nulls);
    }

    /// Each column's field and conventions. A column that shows no convention takes the one all others agree on.
    pub fn conclude(self, favours_decimal_point: bool) -> Vec<(Field, Conventions)> {
        let of_type = |wanted: fn(&Type) -> bool| self.columns.iter().filter(move |column| wanted(&column.widest()));
        let file_mark = of_type(is_number).filter_map(|column| column.marks.shown).all_equal_value().ok();
        let file_order = of_type(is_moment).filter_map(|column| column.orders.shown).all_equal_value().ok();

        let conclusion = |column: ColumnSurvey| {
            let ty = column.widest();
            // `1.234` is the standard spelling of a fraction, but `1,234` and a whole number's `1.000` are not.
            let standard = favours_decimal_point && !column.has_comma && !ty.is_integer();
            let decimal_mark = column.marks.shown.or(file_mark).or(standard.then_some(DecimalMark::Point));
            let whole = decimal_mark.is_some_and(|mark| column.whole[mark as usize]);
            let ty = if whole && column.declared.is_none() && is_number(&ty) { Type::Int64 } else { ty };
            (Field::new(column.name, ty), Conventions { decimal_mark, date_order: column.orders.shown.or(file_order) })
        };
        self.columns.into_iter().map(conclusion).collect()
    }
}

/// What the values of a column show about a convention.
struct Evidence<C> {
    /// The option's, or else that of the first value that can be read only one way.
    shown: Option<C>,
    contradicted: bool,
}

impl<C: Convention> Evidence<C> {
    fn observe<'a>(&mut self, text: &'a str) -> [Option<Cow<'a, str>>; 2] {
        let readings = C::readings(text);
        if readings[0].is_some() != readings[1].is_some() {
            let only = C::BOTH[usize::from(readings[1].is_some())];
            self.contradicted |= *self.shown.get_or_insert(only) != only;
        }
        readings
    }
}

struct ColumnSurvey {
    name: String,
    declared: Option<Type>,
    /// The narrowest type of the values so far.
    ty: Option<Type>,
    marks: Evidence<DecimalMark>,
    orders: Evidence<DateOrder>,
    /// For each decimal mark, whether all numbers are then integers: `1,234` is one only with a decimal point.
    whole: [bool; 2],
    has_comma: bool,
    /// Whether an integer has more digits than a float keeps.
    has_long_integer: bool,
    /// Whether a JSON array was empty or all nulls, which says nothing of its items.
    has_untyped_array: bool,
}

impl ColumnSurvey {
    fn new(heading: &Heading, options: &ReadOptions) -> Self {
        Self {
            name: heading.name.clone(),
            declared: heading.ty.clone(),
            ty: None,
            marks: Evidence { shown: options.decimal_mark, contradicted: false },
            orders: Evidence { shown: options.date_order, contradicted: false },
            whole: [true; 2],
            has_comma: false,
            has_long_integer: false,
            has_untyped_array: false,
        }
    }

    /// The declared type, or else the one that holds the values under either decimal mark.
    fn widest(&self) -> Type {
        if let Some(declared) = &self.declared {
            return declared.clone();
        }
        match &self.ty {
            Some(ty) if is_number(ty) && self.marks.contradicted || is_moment(ty) && self.orders.contradicted => {
                Type::Text
            }
            Some(Type::Array(item)) if **item == Type::Float64 && self.has_long_integer => array(Type::Numeric),
            Some(ty @ Type::Array(_)) => ty.clone(),
            Some(_) if self.has_untyped_array => Type::Json,
            Some(Type::Float64) if self.has_long_integer => Type::Numeric,
            Some(ty) => ty.clone(),
            None if self.has_untyped_array => array(Type::Text),
            None => Type::Text,
        }
    }

    fn observe(&mut self, cell: Cell<'_>, nulls: &[String]) {
        let found = match cell {
            Cell::Bare(_) | Cell::Quoted(_) if self.ty == Some(Type::Text) => None,
            Cell::Bare(text) | Cell::Quoted(text) => self.observe_text(text.trim(), nulls),
            // JSON has its own numbers and booleans, so a string that looks like one was meant as text.
            Cell::Json(json) => match json_string(json) {
                Some(_) if self.ty == Some(Type::Text) => None,
                Some(text) => {
                    let ty = self.observe_text(text.trim(), nulls);
                    ty.map(|ty| if is_moment(&ty) { ty } else { Type::Text })
                }
                None if self.declared.is_some() => None,
                None => self.json_type(json),
            },
        };
        if let Some(found) = found {
            self.ty = Some(self.ty.take().map_or(found.clone(), |ty| wider(ty, found)));
        }
    }

    /// Notes the spelling of `text`, and gives its type unless it is null or the type is declared.
    fn observe_text(&mut self, text: &str, nulls: &[String]) -> Option<Type> {
        match &self.declared {
            Some(ty) if is_number(ty) && !is_digits(text) => {
                self.has_comma |= text.contains(',');
                self.marks.observe(text);
            }
            Some(ty) if is_moment(ty) && self.orders.shown.is_none() => drop(self.orders.observe(text)),
            None if !is_null(text, nulls) => return Some(self.text_type(text)),
            _ => {}
        }
        None
    }

    fn text_type(&mut self, text: &str) -> Type {
        // By far the most common value, and one that shows nothing about spelling.
        if text.parse::<i32>().is_ok() && !is_identifier(text) {
            return Type::Int64;
        }
        if let readings @ ([Some(_), _] | [_, Some(_)]) = self.marks.observe(text) {
            self.has_comma |= text.contains(',');
            let types = readings.map(|number| number.map(|number| self.number_type(&number)));
            for (whole, ty) in self.whole.iter_mut().zip(&types) {
                *whole &= *ty == Some(Type::Int64);
            }
            return if is_identifier(text) { Type::Text } else { types.into_iter().flatten().fold(Type::Int64, wider) };
        }
        if let [Some(moment), _] | [_, Some(moment)] = self.orders.observe(text) {
            let types = if moment.contains(':') { &[Type::Timestamp, Type::Timestamptz][..] } else { &[Type::Date] };
            return types.iter().find(|ty| is_valid(ty, &moment)).cloned().unwrap_or(Type::Text);
        }
        if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            Type::Bool
        } else if matches!(text, "NaN" | "nan" | "Infinity" | "-Infinity" | "inf" | "-inf") {
            self.whole = [false; 2];
            Type::Float64
        } else if text.matches(':').count() == 2 && is_valid(&Type::Time, &spelling::clock(text)) {
            Type::Time
        } else {
            Type::Text
        }
    }

    /// The first of int64, float64 and numeric that keeps every digit of a number in standard spelling.
    fn number_type(&mut self, number: &str) -> Type {
        if let Ok(integer) = number.parse::<i64>() {
            self.has_long_integer |= integer.unsigned_abs() > 1 << f64::MANTISSA_DIGITS;
            return Type::Int64;
        }
        let digits = |number: &str| {
            let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
            mantissa.trim_matches(['-', '0', '.']).replace('.', "")
        };
        let short = number.len() <= f64::DIGITS as usize && !number.contains(['e', 'E']);
        let prints_alike = || number.parse::<f64>().is_ok_and(|float| digits(&format!("{float:e}")) == digits(number));
        if short || !is_digits(number.trim_start_matches('-')) && prints_alike() {
            Type::Float64
        } else if is_valid(&Type::Numeric, number) {
            Type::Numeric
        } else {
            Type::Text
        }
    }

    fn json_type(&mut self, json: &RawValue) -> Option<Type> {
        if !json.get().starts_with('[') {
            return self.json_scalar_type(json);
        }
        let items: Vec<&RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
        let item = items.into_iter().filter_map(|item| self.json_scalar_type(item)).reduce(wider_item);
        self.has_untyped_array |= item.is_none();
        item.map(array)
    }

    fn json_scalar_type(&mut self, json: &RawValue) -> Option<Type> {
        Some(match json.get().as_bytes().first()? {
            b'n' => return None,
            b't' | b'f' => Type::Bool,
            b'"' => Type::Text,
            b'{' | b'[' => Type::Json,
            _ => {
                let ty = self.number_type(json.get());
                self.whole = self.whole.map(|whole| whole && ty == Type::Int64);
                ty
            }
        })
    }
}

/// Whether a number is more likely a code, whose spelling matters: `007`, `+4930123` or `192.168.100.200`.
fn is_identifier(number: &str) -> bool {
    matches!(number.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..])
        || number.strip_prefix('+').is_some_and(is_digits)
        || number.len() > 12 && number.parse::<Ipv4Addr>().is_ok()
}

/// Why a value must not be taken for the type that other files showed, if it must not.
pub(super) fn misfit(guessed: &Type, text: &str) -> Option<String> {
    let digits = text.trim_start_matches('-');
    let is_long = || is_digits(digits) && !digits.parse::<u64>().is_ok_and(|whole| whole <= 1 << f64::MANTISSA_DIGITS);
    let loss = match guessed {
        ty if is_number(ty) && is_identifier(text) => "its spelling as a number",
        Type::Float64 if is_long() => "digits as a float",
        _ => return None,
    };
    Some(format!("{} would lose {loss}; declare the column's type", millrace_codec::text::quote(text)))
}

/// The narrowest type that holds the values of both.
pub fn wider(a: Type, b: Type) -> Type {
    match (a, b) {
        (a, b) if a == b => a,
        (Type::Array(a), Type::Array(b)) => array(wider_item(*a, *b)),
        (Type::Json | Type::Array(_), _) | (_, Type::Json | Type::Array(_)) => Type::Json,
        (Type::Date, Type::Timestamp) | (Type::Timestamp, Type::Date) => Type::Timestamp,
        (Type::Int64, Type::Float64) | (Type::Float64, Type::Int64) => Type::Float64,
        (a, b) if is_number(&a) && is_number(&b) => Type::Numeric,
        _ => Type::Text,
    }
}

/// As [`wider`], for the items of JSON arrays, whose kinds are not merged into text.
fn wider_item(a: Type, b: Type) -> Type {
    if a == b || is_number(&a) && is_number(&b) { wider(a, b) } else { Type::Json }
}

fn array(item: Type) -> Type {
    if item == Type::Json { item } else { Type::Array(Box::new(item)) }
}

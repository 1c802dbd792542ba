//! The first pass: which type holds all of a column's values, and how its numbers and dates are spelled.

use std::{borrow::Cow, collections::HashSet};

use itertools::Itertools;
use millrace_codec::text::{is_valid, quote};
use millrace_model::{Field, Type, definition::MarkUse};
use serde_json::value::RawValue;

use super::{
    DateOrder, DecimalMark, FileError, ReadOptions,
    cells::{Cell, Conventions, is_null, json_string},
    loss,
    spelling::{self, Convention, is_digits, is_moment, is_number},
    table::Heading,
};

/// A column with more different fractions than this holds amounts, not versions.
const MAX_VERSIONS: usize = 1000;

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

    /// `favours_decimal_point` says whether the format has `1.234` as a fraction.
    pub fn conclude(self, favours_decimal_point: bool) -> Result<Vec<Conclusion>, FileError> {
        let options = self.options;
        let of_type = |wanted: fn(&Type) -> bool| self.columns.iter().filter(move |column| wanted(&column.widest()));
        let marks = of_type(is_number).filter_map(|column| column.marks.shown).dedup().collect_vec();
        let file_mark = marks.iter().copied().all_equal_value().ok();
        let file_order = of_type(is_moment).filter_map(|column| column.orders.shown).all_equal_value().ok();
        let knows_commas = marks.contains(&DecimalMark::Comma) || options.after_decimal_commas;

        let conclusion = |column: ColumnSurvey| {
            if let Some((one, other)) = column.equal_versions().filter(|_| column.declared.is_some()) {
                let one = quote(one);
                let other = quote(other);
                let message = format!("{one} and {other} would be one number; declare the column's type in `columns`");
                return Err(FileError::Content { line: None, row: None, column: Some(column.name.clone()), message });
            }
            let ty = column.widest();
            // `1.234` is the standard spelling of a fraction, but `1,234` and a whole number's `1.000` are not.
            let standard = favours_decimal_point && !column.has_comma && !ty.is_integer();
            // Other columns may put the standard in doubt, but do not overrule it.
            let shown = column.marks.shown.or(file_mark.filter(|mark| *mark == DecimalMark::Point || !standard));
            let decimal_mark = shown.or((standard && !knows_commas).then_some(DecimalMark::Point));
            let mark_use = match shown {
                _ if !is_number(&ty) || options.decimal_mark.is_some() => None,
                Some(DecimalMark::Point) => Some(MarkUse::Point),
                Some(DecimalMark::Comma) => Some(MarkUse::Comma),
                None => column.marks.was_needed.then_some(MarkUse::AssumedPoint),
            };
            let inferred = column.declared.is_none() && is_number(&ty);
            let whole = inferred && decimal_mark.is_some_and(|mark| column.whole[mark as usize]);
            let conventions = Conventions {
                decimal_mark,
                date_order: column.orders.shown.or(file_order),
                may_hold_codes: inferred && !column.has_fraction && options.decimal_mark.is_none(),
            };
            Ok(Conclusion {
                field: Field::new(column.name, if whole { Type::Int64 } else { ty }),
                conventions,
                mark_use,
            })
        };
        self.columns.into_iter().map(conclusion).collect()
    }
}

/// How a column is to be read.
pub(super) struct Conclusion {
    pub field: Field,
    pub conventions: Conventions,
    pub mark_use: Option<MarkUse>,
}

/// What the values of a column show about a convention.
struct Evidence<C> {
    /// The option's, or else that of the first value that can be read only one way.
    shown: Option<C>,
    contradicted: bool,
    /// Whether a value can be read in two ways.
    was_needed: bool,
}

impl<C: Convention> Evidence<C> {
    fn new(option: Option<C>) -> Self {
        Self { shown: option, contradicted: false, was_needed: false }
    }

    fn observe<'a>(&mut self, text: &'a str) -> [Option<Cow<'a, str>>; 2] {
        let readings = C::readings(text);
        if readings[0].is_some() != readings[1].is_some() {
            let only = C::BOTH[usize::from(readings[1].is_some())];
            self.contradicted |= *self.shown.get_or_insert(only) != only;
        } else {
            self.was_needed |= readings[0] != readings[1];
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
    has_fraction: bool,
    /// The values that could be versions, such as `1.10`, until there are too many.
    versions: HashSet<String>,
    /// Whether its type is not the user's word.
    is_guess: bool,
    /// Whether a JSON array was empty or all nulls, which says nothing of its items.
    has_untyped_array: bool,
}

impl ColumnSurvey {
    fn new(heading: &Heading, options: &ReadOptions) -> Self {
        Self {
            name: heading.name.clone(),
            declared: heading.ty.clone(),
            ty: None,
            marks: Evidence::new(options.decimal_mark),
            orders: Evidence::new(options.date_order),
            whole: [true; 2],
            has_comma: false,
            has_fraction: false,
            versions: HashSet::new(),
            is_guess: heading.ty.is_none() || options.guessed.contains(&heading.name),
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
            Some(ty) if is_number(ty) && self.equal_versions().is_some() => Type::Text,
            Some(ty @ Type::Array(_)) => ty.clone(),
            Some(_) if self.has_untyped_array => Type::Json,
            Some(ty) => ty.clone(),
            None if self.has_untyped_array => array(Type::Text),
            None => Type::Text,
        }
    }

    /// Two values that only their text tells apart, such as `1.1` and `1.10`.
    fn equal_versions(&self) -> Option<(&str, &str)> {
        let versions = self.versions.iter().filter(|_| self.versions.len() <= MAX_VERSIONS).map(String::as_str);
        let mut pairs = versions.sorted_by_key(|text| (text.trim_end_matches('0'), text.len())).tuple_windows();
        pairs.find(|(one, other): &(&str, &str)| one.trim_end_matches('0') == other.trim_end_matches('0'))
    }

    fn observe_number<'a>(&mut self, text: &'a str) -> [Option<Cow<'a, str>>; 2] {
        let readings = self.marks.observe(text);
        if readings == [None, None] {
            return readings;
        }
        let is_version = || text.split_once('.').is_some_and(|(major, minor)| is_digits(major) && is_digits(minor));
        if self.is_guess && self.versions.len() <= MAX_VERSIONS && is_version() && !self.versions.contains(text) {
            self.versions.insert(text.to_owned());
        }
        self.has_comma |= text.contains(',');
        self.has_fraction |= readings.iter().flatten().any(|number| number.contains('.'));
        readings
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
            Some(ty) if is_number(ty) && !is_digits(text) => drop(self.observe_number(text)),
            Some(ty) if is_moment(ty) && self.orders.shown.is_none() => drop(self.orders.observe(text)),
            None if !is_null(text, nulls) => {
                let ty = self.text_type(text);
                return Some(if loss::of_text(&ty, text).is_some() { Type::Text } else { ty });
            }
            _ => {}
        }
        None
    }

    fn text_type(&mut self, text: &str) -> Type {
        // By far the most common value, and one that shows nothing about spelling.
        if text.parse::<i64>().is_ok() {
            return Type::Int64;
        }
        if let readings @ ([Some(_), _] | [_, Some(_)]) = self.observe_number(text) {
            let types = readings.map(|number| number.map(|number| number_type(&number)));
            for (whole, ty) in self.whole.iter_mut().zip(&types) {
                *whole &= *ty == Some(Type::Int64);
            }
            return types.into_iter().flatten().fold(Type::Int64, wider);
        }
        if let [Some(moment), _] | [_, Some(moment)] = self.orders.observe(text) {
            let types = if moment.contains(':') { &[Type::Timestamp, Type::Timestamptz][..] } else { &[Type::Date] };
            return types.iter().find(|ty| is_valid(ty, &moment)).cloned().unwrap_or(Type::Text);
        }
        if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            Type::Bool
        } else if matches!(text, "NaN" | "nan" | "Infinity" | "-Infinity" | "inf" | "-inf") {
            self.whole = [false; 2];
            Type::Numeric
        } else if text.matches(':').count() == 2 && is_valid(&Type::Time, &spelling::clock(text)) {
            Type::Time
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
                let ty = number_type(json.get());
                self.whole = self.whole.map(|whole| whole && ty == Type::Int64);
                ty
            }
        })
    }
}

/// The type that keeps every digit of a number in standard spelling. That is never a float, which has no exact 0.1.
fn number_type(number: &str) -> Type {
    if number.parse::<i64>().is_ok() {
        Type::Int64
    } else if is_valid(&Type::Numeric, number) {
        Type::Numeric
    } else {
        Type::Text
    }
}

/// The narrowest type that holds the values of both.
pub fn wider(a: Type, b: Type) -> Type {
    match (a, b) {
        (a, b) if a == b => a,
        (Type::Array(a), Type::Array(b)) => array(wider_item(*a, *b)),
        (Type::Json | Type::Array(_), _) | (_, Type::Json | Type::Array(_)) => Type::Json,
        (Type::Date, Type::Timestamp) | (Type::Timestamp, Type::Date) => Type::Timestamp,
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

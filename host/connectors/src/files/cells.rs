//! Reads the cells of one column, once its type and spelling are known.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use millrace_codec::text::{Parser, is_valid, quote};
use millrace_model::{Field, Type};
use serde_json::value::RawValue;

use super::{
    DateOrder, DecimalMark, ReadOptions, loss,
    spelling::{self, Convention},
};

/// A null that needs no declaring, as in the exports of PostgreSQL and MySQL.
pub(super) const NULL: &str = "\\N";

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Bare(&'a str),
    Quoted(&'a str),
    Json(&'a RawValue),
}

/// Whether `text` stands for no value, in a column that is not text.
pub(super) fn is_null(text: &str, nulls: &[String]) -> bool {
    text.is_empty() || text == NULL || nulls.iter().any(|null| null == text)
}

/// The text of a JSON string, or `None` for other JSON and for a string with half a surrogate pair.
pub(super) fn json_string(json: &RawValue) -> Option<Cow<'_, str>> {
    let inner = json.get().strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') { serde_json::from_str(json.get()).ok().map(Cow::Owned) } else { Some(inner.into()) }
}

/// How a column spells its values, as far as that is known.
#[derive(Clone, Copy)]
pub(super) struct Conventions {
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// Whether nothing but their looks says that its values are numbers.
    pub may_hold_codes: bool,
}

pub(super) struct CellReader {
    ty: Type,
    /// Whether the type is what other files showed.
    guessed: bool,
    conventions: Conventions,
    nulls: Vec<String>,
    parser: Parser,
}

impl CellReader {
    pub fn new(Field { name, ty }: Field, conventions: Conventions, options: &ReadOptions) -> Self {
        let guessed = options.guessed.contains(&name);
        Self { parser: Parser::new(&ty), ty, guessed, conventions, nulls: options.nulls.clone() }
    }

    pub fn push_null(&mut self) {
        self.parser.push(None).expect("a null fits every type");
    }

    pub fn push(&mut self, cell: Cell<'_>) -> Result<(), String> {
        match cell {
            Cell::Bare(text) if is_null(text, &self.nulls) => self.parser.push(None),
            Cell::Bare(text) | Cell::Quoted(text) => self.push_text(text),
            Cell::Json(json) => match json_string(json) {
                Some(text) if self.ty != Type::Json => self.push_text(&text),
                None if self.guessed
                    && let Some(lost) = loss::of_number(&self.ty, json.get()) =>
                {
                    Err(loss::refusal(json.get(), lost))
                }
                _ => self.parser.push_json(json),
            },
        }
    }

    fn push_text(&mut self, untrimmed: &str) -> Result<(), String> {
        let text = untrimmed.trim();
        let standard = match &self.ty {
            Type::Text => untrimmed.into(),
            Type::Bits if text.is_empty() => text.into(),
            _ if is_null(text, &self.nulls) => return self.parser.push(None),
            // By far the most common value, and one that no convention reads otherwise.
            Type::Int64 if spelling::is_plain_integer(text) => return self.parser.push(Some(text)),
            Type::Array(_)
                if text.starts_with('[')
                    && let Ok(json) = serde_json::from_str(text) =>
            {
                return self.parser.push_json(json);
            }
            Type::Time => spelling::clock(text),
            _ if self.conventions.may_hold_codes && loss::may_be_code(text) => {
                return Err(format!(
                    "{} could be a number or a code; declare the column's type in `columns`",
                    quote(text)
                ));
            }
            ty if spelling::is_number(ty) => standardise(text, self.conventions.decimal_mark)?,
            ty if spelling::is_moment(ty) => standardise(text, self.conventions.date_order)?,
            _ => untrimmed.into(),
        };
        if self.guessed
            && let Some(lost) = loss::of_text(&self.ty, text).or_else(|| loss::of_number(&self.ty, &standard))
        {
            return Err(loss::refusal(text, lost));
        }
        self.parser.push(Some(&standard)).map_err(|message| match text {
            _ if standard != text && standard != untrimmed => format!("{}, read as {message}", quote(text)),
            "NA" | "N/A" | "n/a" | "#N/A" | "NULL" | "null" | "None" | "-" => {
                format!("{message}; if it stands for no value, list it in `nulls`")
            }
            _ if self.guessed => {
                let wider = if is_valid(&Type::Numeric, &standard) { "numeric" } else { "text" };
                format!("{message}; that type was inferred from earlier files, so declare `{wider}` in `columns`")
            }
            _ => message,
        })
    }

    pub fn finish(&mut self) -> ArrayRef {
        self.parser.finish()
    }
}

/// The standard spelling of `text`, or `text` itself if no convention explains it, for the parser to refuse.
fn standardise<C: Convention>(text: &str, convention: Option<C>) -> Result<Cow<'_, str>, String> {
    if let Some(standard) = convention.and_then(|convention| convention.read(text)) {
        return Ok(standard);
    }
    match (C::readings(text), convention) {
        ([None, None], _) => Ok(text.into()),
        (_, Some(convention)) => {
            Err(format!("{} does not fit this column, which has {}", quote(text), convention.describe()))
        }
        ([Some(a), Some(b)], None) if a != b => Err(format!("{} could be {a} or {b}; set {}", quote(text), C::OPTION)),
        ([Some(standard), _] | [_, Some(standard)], None) => Ok(standard),
    }
}

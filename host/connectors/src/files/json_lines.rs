//! The rows of JSON Lines. Values stay raw until their column's type is known, so that no digit is lost.

use std::{
    borrow::Cow,
    collections::HashMap,
    fmt,
    io::{BufRead, Read},
    mem,
};

use millrace_codec::text::quote;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    FileError, ReadOptions,
    cells::Cell,
    input::{Input, NOT_UTF8, Text},
    names::Declared,
    table::{Heading, Rows},
};

pub(super) struct JsonLines {
    input: Input,
    text: Text,
    line: u64,
    buffer: Vec<u8>,
    keys: Keys,
}

/// The columns that the keys seen so far stand for.
struct Keys {
    declared: Declared,
    headings: Vec<Heading>,
    columns: HashMap<String, usize>,
    /// For each column, the last line that gave it a value.
    last_lines: Vec<u64>,
}

impl JsonLines {
    pub fn open(input: Input, options: &ReadOptions) -> Result<Self, FileError> {
        // Programs leave out the keys of nulls, so a column may be in no row of a file.
        let expected = options.fields.iter().filter(|_| !options.allow_missing);
        let headings: Vec<Heading> = expected.map(Heading::from).collect();
        let keys = Keys {
            declared: Declared::new(&options.fields),
            columns: HashMap::new(),
            last_lines: vec![0; headings.len()],
            headings,
        };
        Ok(Self { text: input.text()?, input, line: 0, buffer: Vec::new(), keys })
    }
}

impl Keys {
    fn column(&mut self, key: &str, max_columns: usize) -> Result<usize, String> {
        if let Some(&column) = self.columns.get(key) {
            return Ok(column);
        }
        if self.columns.len() >= max_columns {
            return Err(format!("the file has more than the limit of {max_columns} different keys"));
        }
        let heading = self.declared.find(key).map_or_else(|| Heading { name: key.to_owned(), ty: None }, Heading::from);
        let column = self.headings.iter().position(|known| known.name == heading.name).unwrap_or_else(|| {
            self.headings.push(heading);
            self.last_lines.push(0);
            self.headings.len() - 1
        });
        self.columns.insert(key.to_owned(), column);
        Ok(column)
    }
}

impl Rows for JsonLines {
    fn headings(&self) -> &[Heading] {
        &self.keys.headings
    }

    fn favours_decimal_point(&self) -> bool {
        true
    }

    fn rewind(&mut self) -> Result<(), FileError> {
        (self.text, self.line) = (self.input.text()?, 0);
        self.keys.last_lines.fill(0);
        Ok(())
    }

    fn next_row(
        &mut self,
        mut visit: impl FnMut(usize, &Heading, Cell<'_>) -> Result<(), String>,
    ) -> Result<Option<usize>, FileError> {
        let limit = self.input.limits.max_line_bytes as u64;
        loop {
            self.buffer.clear();
            self.line += 1;
            match (&mut self.text).take(limit.saturating_add(1)).read_until(b'\n', &mut self.buffer)? as u64 {
                0 => return Ok(None),
                size if size > limit => {
                    return Err(FileError::on_line(self.line, FileError::too_large("the line", limit)));
                }
                _ if self.buffer.trim_ascii().is_empty() => {}
                _ => break,
            }
        }
        let line = self.line;
        let text = str::from_utf8(self.buffer.trim_ascii_end()).map_err(|_| FileError::on_line(line, NOT_UTF8))?;
        let Members(members) =
            serde_json::from_str(text).map_err(|error| FileError::on_line(line, explain(text, &error)))?;
        for (Key(key), value) in members {
            let fail = |message: String| FileError::in_cell(line, &key, message);
            let column = self.keys.column(&key, self.input.limits.max_columns).map_err(fail)?;
            if mem::replace(&mut self.keys.last_lines[column], line) == line {
                return Err(fail("the object has this key twice".to_owned()));
            }
            visit(column, &self.keys.headings[column], Cell::Json(value)).map_err(fail)?;
        }
        Ok(Some(text.len()))
    }
}

fn explain(line: &str, error: &serde_json::Error) -> String {
    let cause = error.to_string();
    let cause = match (cause.rsplit_once(" at line "), line.get(error.column().saturating_sub(1)..)) {
        _ if line.trim_start().starts_with('[') => "this is an array, which `jq -c '.[]'` turns into lines".to_owned(),
        (Some((cause, _)), Some(rest)) if !error.is_eof() => format!("{cause} at {}", quote(rest)),
        (Some((cause, _)), _) => cause.to_owned(),
        (None, _) => cause,
    };
    format!("each line must hold one whole JSON object: {cause}")
}

/// An object's members in order, repeats included.
struct Members<'a>(Vec<(Key<'a>, &'a RawValue)>);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

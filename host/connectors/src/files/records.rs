//! Splits delimited text into rows of cells.
//!
//! The csv crates do not say whether a cell was quoted, which is all that tells an empty string from a null, and
//! they take a stray quote as the start of one cell that swallows the rows after it.

use std::{io::BufRead, mem};

use super::{
    FileError, Limits,
    input::{NOT_UTF8, Text},
};

#[derive(Clone, Default)]
pub(super) struct Record {
    /// Where the row starts.
    pub line: u64,
    /// The cells without their quotes, each followed by one byte.
    text: String,
    /// For each cell, its end in `text` and whether it was quoted.
    ends: Vec<(usize, bool)>,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Each cell, and whether it was quoted.
    pub fn cells(&self) -> impl Iterator<Item = (&str, bool)> {
        let mut start = 0;
        self.ends.iter().map(move |&(end, quoted)| (&self.text[mem::replace(&mut start, end + 1)..end], quoted))
    }

    /// Each cell without the spaces around it.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.cells().map(|(text, _)| text.trim())
    }

    /// Whether the row is only separators and spaces, as a spreadsheet saves an empty one.
    pub fn is_blank(&self) -> bool {
        self.cells().all(|(text, quoted)| !quoted && text.trim().is_empty())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing but spaces so far in this cell, so a quote may still open it.
    Start,
    Bare,
    Quoted,
    /// Just after a quote within quotes, which is either doubled or the closing one.
    Quote,
    /// Spaces after the closing quote.
    Closed,
}

pub(super) struct Records {
    text: Text,
    separator: u8,
    limits: Limits,
    line: u64,
    previous: u8,
}

impl Records {
    pub fn new(text: Text, separator: u8, limits: Limits) -> Self {
        Self { text, separator, limits, line: 1, previous: 0 }
    }

    /// Reads the next row, blank or not, into `record`. Returns false at the end. Lines end in LF, CRLF or CR.
    pub fn next(&mut self, record: &mut Record) -> Result<bool, FileError> {
        let mut cells = mem::take(&mut record.text).into_bytes();
        cells.clear();
        record.ends.clear();
        record.line = self.line;
        let mut state = State::Start;
        let mut cell_start = 0;
        let mut size = 0;
        let mut ended = false;
        let fail =
            |line: u64, cell: usize, problem: &str| FileError::on_line(line, format!("cell {}: {problem}", cell + 1));

        while !ended {
            let chunk = self.text.fill_buf()?;
            if chunk.is_empty() {
                if state == State::Quoted {
                    return Err(fail(record.line, record.len(), "the quote that opens it is never closed"));
                }
                if state == State::Start && cells.is_empty() {
                    return Ok(false);
                }
                record.ends.push((cells.len(), matches!(state, State::Quote | State::Closed)));
                break;
            }
            let mut used = 0;
            while !ended && let Some(&byte) = chunk.get(used) {
                used += 1;
                let rest_of_crlf = mem::replace(&mut self.previous, byte) == b'\r' && byte == b'\n';
                let line_break = matches!(byte, b'\r' | b'\n');
                self.line += u64::from(line_break && !rest_of_crlf);
                match state {
                    State::Quoted if byte == b'"' => state = State::Quote,
                    State::Quoted => cells.push(byte),
                    _ if rest_of_crlf => {}
                    _ if line_break || byte == self.separator => {
                        record.ends.push((cells.len(), matches!(state, State::Quote | State::Closed)));
                        cells.push(b',');
                        (state, cell_start, ended) = (State::Start, cells.len(), line_break);
                    }
                    State::Bare => cells.push(byte),
                    State::Start if byte == b'"' => {
                        cells.truncate(cell_start);
                        state = State::Quoted;
                    }
                    State::Start => {
                        cells.push(byte);
                        state = if byte == b' ' { State::Start } else { State::Bare };
                    }
                    State::Quote if byte == b'"' => {
                        cells.push(byte);
                        state = State::Quoted;
                    }
                    State::Quote | State::Closed if matches!(byte, b' ' | b'\t') => state = State::Closed,
                    State::Quote | State::Closed => {
                        let problem = "text follows its closing quote; write a quote within quotes twice";
                        return Err(fail(record.line, record.len(), problem));
                    }
                }
            }
            self.text.consume(used);
            size += used;
            if size > self.limits.max_line_bytes {
                let hint = if state == State::Quoted { "; is a quote left open?" } else { "" };
                let message = FileError::too_large("the row", self.limits.max_line_bytes as u64) + hint;
                return Err(FileError::on_line(record.line, message));
            }
            if record.len() > self.limits.max_columns {
                let message = format!("the row has more than the limit of {} columns", self.limits.max_columns);
                return Err(FileError::on_line(record.line, message));
            }
        }
        record.text = String::from_utf8(cells).map_err(|error| {
            let cell = record.ends.partition_point(|&(end, _)| end <= error.utf8_error().valid_up_to());
            fail(record.line, cell, NOT_UTF8)
        })?;
        Ok(true)
    }
}

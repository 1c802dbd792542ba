//! Finds the separator and the header of delimited text, from its first rows.

use std::{cmp::Reverse, io::Read, mem};

use itertools::Itertools;

use super::{
    FileError, FileFormat, ReadOptions,
    input::Input,
    names::Declared,
    records::{Record, Records},
    spelling,
    write::unguard,
};

const SEPARATORS: [u8; 4] = *b",\t;|";
const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 1 << 20;

pub(super) struct Layout {
    pub separator: u8,
    pub header: Record,
    /// Whether the first column holds values under no name, as the row labels of pandas and R do.
    pub unnamed_index: bool,
    /// How well the rows suit the separator: declared names found, several columns, even rows, and width.
    fit: (usize, bool, bool, usize),
}

impl Layout {
    pub fn find(input: &Input, format: FileFormat, options: &ReadOptions) -> Result<Self, FileError> {
        let declared = Declared::new(&options.fields);
        let attempt = |separator: u8| Self::with_separator(input, separator, &declared);
        if let Some(separator) = options.separator.or(stated_separator(input)?) {
            let usable = u8::try_from(separator).ok().filter(|c| c.is_ascii() && !b"\"\r\n".contains(c));
            return attempt(usable.ok_or_else(|| FileError::content(format!("{separator:?} cannot be a separator")))?);
        }

        let usual = if format == FileFormat::Tsv { b'\t' } else { b',' };
        let others = SEPARATORS.into_iter().filter(|&separator| separator != usual);
        let mut rivals: Vec<Self> = others.filter_map(|separator| attempt(separator).ok()).collect();
        rivals.retain(|layout| layout.header.len() > 1);
        match attempt(usual) {
            Ok(layout) => rivals.insert(0, layout),
            Err(error) if rivals.is_empty() => return Err(error),
            Err(_) => {}
        }
        rivals.sort_by_key(|layout| Reverse(layout.fit));
        if let [best, second, ..] = &rivals[..]
            && best.is_as_fit_as(second)
        {
            let a = char::from(best.separator);
            let b = char::from(second.separator);
            let message = format!("the separator could be {a:?} or {b:?}; set `separator`");
            return Err(FileError::on_line(best.header.line, message));
        }
        Ok(rivals.swap_remove(0))
    }

    /// Where the header and every row are split evenly by both, more columns are no proof.
    fn is_as_fit_as(&self, other: &Self) -> bool {
        let (known, has_several, is_even, _) = self.fit;
        self.fit == other.fit || known == 0 && has_several && is_even && matches!(other.fit, (0, true, true, _))
    }

    fn with_separator(input: &Input, separator: u8, declared: &Declared) -> Result<Self, FileError> {
        let mut rows = sample(input, separator)?;
        let known =
            |row: &Row| row.record.cells().filter_map(|(name, _)| declared.find(unguard(name))).unique().count();
        let mut body = rows.split_off(header_index(&rows, known)).into_iter();
        let header = body.next().expect("the sample has the row");
        let body = body.as_slice();

        if known(&header) == 0 && header.record.words().all(spelling::is_number_or_date) {
            return Err(FileError::on_line(header.record.line, "the first row holds values; it must name the columns"));
        }
        let width = header.width();
        let even = body.iter().all(|row| row.record.len() >= width && row.width() <= width);
        let starts_filled = |row: &Row| row.record.words().next() != Some("");
        Ok(Self {
            separator,
            unnamed_index: !starts_filled(&header) && body.iter().any(starts_filled),
            fit: (known(&header), width > 1, even, width),
            header: header.record,
        })
    }
}

/// The separator that a first line such as `sep=;` gives to spreadsheets.
fn stated_separator(input: &Input) -> Result<Option<char>, FileError> {
    let mut start = Vec::new();
    input.text()?.take(6).read_to_end(&mut start)?;
    Ok(match start[..] {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n'] => Some(separator.into()),
        _ => None,
    })
}

struct Row {
    record: Record,
    after_blank: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.record.words().filter(|word| !word.is_empty()).count()
    }

    /// The number of cells up to the last that is filled.
    fn width(&self) -> usize {
        self.record.words().positions(|word| !word.is_empty()).last().map_or(0, |last| last + 1)
    }

    /// Whether it reads as a title, a comment, or a note such as `Exported by:,Ann`.
    fn is_remark(&self) -> bool {
        self.filled() <= 1
            || self.record.words().next().is_some_and(|first| first.starts_with('#') || first.ends_with(':'))
    }

    fn is_title_of(&self, header: &Self) -> bool {
        self.filled() < header.filled() || self.is_remark() && (header.filled() > 1 || header.after_blank)
    }

    /// Whether every value of `rows` is under one of its words, but perhaps those of the first column.
    fn names_all(&self, rows: &[Self]) -> bool {
        let named = self.record.words().map(|word| !word.is_empty()).collect_vec();
        let mut cells = rows.iter().flat_map(|row| row.record.words().enumerate().skip(1));
        cells.all(|(index, word)| word.is_empty() || named.get(index) == Some(&true))
    }

    /// Whether it has only words, and one of them stands above nothing but numbers or dates.
    fn names_figures(&self, body: &[Self]) -> bool {
        let has_figures = |column: usize| {
            let mut values = body.iter().filter_map(|row| row.record.words().nth(column)).filter(|it| !it.is_empty());
            values.next().is_some_and(spelling::is_number_or_date) && values.all(spelling::is_number_or_date)
        };
        !self.record.words().any(spelling::is_number_or_date) && (0..self.width()).any(has_figures)
    }
}

/// The first rows that are not blank; at least one.
fn sample(input: &Input, separator: u8) -> Result<Vec<Row>, FileError> {
    let mut records = Records::new(input.text()?, separator, input.limits);
    let stated =
        |record: &Record| record.line == 1 && record.len() == 2 && record.cells().next() == Some(("sep=", false));
    let mut rows = Vec::new();
    let mut record = Record::default();
    let mut bytes = 0;
    let mut after_blank = false;
    while rows.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES {
        match records.next(&mut record) {
            Ok(true) if record.is_blank() || stated(&record) => after_blank = true,
            Ok(true) => {
                bytes += record.bytes();
                rows.push(Row { record: record.clone(), after_blank: mem::take(&mut after_blank) });
            }
            Err(error) if rows.is_empty() => return Err(error),
            // The passes over the whole file will meet the same fault, if this is the separator.
            Ok(false) | Err(_) => break,
        }
    }
    if rows.is_empty() {
        return Err(FileError::content("the file is empty; it needs at least a row that names the columns"));
    }
    Ok(rows)
}

/// The first row is the header, unless a row below a title is shown to be: by having more of the `known` names, or by
/// naming a column of numbers or dates where the first row leaves values without a name.
fn header_index(rows: &[Row], known: impl Fn(&Row) -> usize) -> usize {
    let below_titles = (1..rows.len()).filter(|&index| rows[..index].iter().all(|row| row.is_title_of(&rows[index])));
    let by_name = [0].into_iter().chain(below_titles.clone()).min_by_key(|&index| Reverse(known(&rows[index])));
    let by_values = || {
        let mut wider = below_titles.clone().filter(|&index| !rows[index].is_remark());
        wider.find(|&index| rows[index].names_all(&rows[index..])).filter(|&index| {
            let header = &rows[index];
            let above = &rows[..index];
            (header.after_blank || above.iter().all(Row::is_remark)) && header.names_figures(&rows[index + 1..])
        })
    };
    match by_name.filter(|&index| known(&rows[index]) > 0) {
        Some(index) => index,
        None if rows[0].names_all(rows) => 0,
        None => by_values().unwrap_or(0),
    }
}

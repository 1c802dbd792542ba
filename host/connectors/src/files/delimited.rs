//! The rows of CSV and TSV.

use millrace_codec::text::quote;

use super::{
    FileError, FileFormat, ReadOptions,
    cells::Cell,
    input::Input,
    layout::Layout,
    names::{self, Declared},
    records::{Record, Records},
    table::{Heading, Rows},
    write::unguard,
};

pub(super) struct Delimited {
    input: Input,
    layout: Layout,
    headings: Vec<Heading>,
    /// For each cell of a row, its column, unless the header leaves it without a name.
    columns: Vec<Option<usize>>,
    /// Spaces around the header's names show that those around values are also just for the eye.
    padded: bool,
    records: Records,
    record: Record,
    /// The line of the latest row, if that looks like a spreadsheet's row of totals.
    total_line: Option<u64>,
}

impl Delimited {
    pub fn open(input: Input, format: FileFormat, options: &ReadOptions) -> Result<Self, FileError> {
        let layout = Layout::find(&input, format, options)?;
        let declared = Declared::new(&options.fields);
        let mut headings = Vec::new();
        let mut columns = Vec::new();
        for (index, (name, quoted)) in layout.header.cells().enumerate() {
            let name = if quoted { unguard(name) } else { name };
            let name =
                if index == 0 && layout.unnamed_index && declared.find(name).is_none() { "column_1" } else { name };
            let heading = match declared.find(name) {
                Some(field) => Some(Heading::from(field)),
                None => Some(Heading { name: names::tidy(name), ty: None }).filter(|heading| !heading.name.is_empty()),
            };
            columns.push(heading.is_some().then_some(headings.len()));
            headings.extend(heading);
        }
        columns.truncate(columns.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        names::check(headings.iter().map(|heading| heading.name.as_str()), options)
            .map_err(|message| FileError::on_line(layout.header.line, message))?;

        let padded = layout.header.cells().any(|(name, quoted)| !quoted && name.trim() != name);
        let records = Records::new(input.text()?, layout.separator, input.limits);
        Ok(Self { input, layout, headings, columns, padded, records, record: Record::default(), total_line: None })
    }
}

impl Rows for Delimited {
    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    fn favours_decimal_point(&self) -> bool {
        // Spreadsheets separate with semicolons where the comma is the decimal mark.
        self.layout.separator != b';'
    }

    fn rewind(&mut self) -> Result<(), FileError> {
        self.records = Records::new(self.input.text()?, self.layout.separator, self.input.limits);
        Ok(())
    }

    fn next_row(
        &mut self,
        mut visit: impl FnMut(usize, &Heading, Cell<'_>) -> Result<(), String>,
    ) -> Result<Option<usize>, FileError> {
        let record = &mut self.record;
        loop {
            if !self.records.next(record)? {
                let message =
                    "the last row looks like a total of the others; remove it, or quote its label if it is data";
                return self.total_line.take().map_or(Ok(None), |line| Err(FileError::on_line(line, message)));
            }
            if record.line > self.layout.header.line && !record.is_blank() {
                break;
            }
        }
        let infers = || self.headings.len() > 1 && self.headings.iter().any(|heading| heading.ty.is_none());
        if record.line == self.layout.header.line + 1 && infers() && are_units(record) {
            let message = "the row looks like the columns' units; remove it, or quote its cells if it is data";
            return Err(FileError::on_line(record.line, message));
        }
        if self.headings.len() > 1 && record.words().eq(self.layout.header.words()) {
            return Err(FileError::on_line(
                record.line,
                "the header comes again; remove it, or deliver the parts as files",
            ));
        }
        let labelled = record.cells().next().is_some_and(|(label, quoted)| !quoted && is_total(label));
        let has_gap = || record.words().take(self.columns.len()).any(str::is_empty);
        self.total_line = (labelled && has_gap()).then_some(record.line);
        if let Some(missing) = self.columns.iter().skip(record.len()).flatten().next() {
            let message = format!("the row ends after {} of the header's {} cells", record.len(), self.columns.len());
            return Err(FileError::in_cell(record.line, &self.headings[*missing].name, message));
        }
        let mut cells = record.cells().enumerate();
        let unnamed = |index: usize| self.columns.get(index).is_none_or(Option::is_none);
        if (record.len() > self.headings.len())
            && let Some((index, (text, _))) =
                cells.find(|(index, (text, _))| unnamed(*index) && !text.trim().is_empty())
        {
            let message = format!(
                "cell {} holds {}, but the header on line {} names no column there; quote values that hold {:?}, \
                 or if that line is a title, remove it or declare the `columns`",
                index + 1,
                quote(text),
                self.layout.header.line,
                char::from(self.layout.separator),
            );
            return Err(FileError::on_line(record.line, message));
        }
        for ((text, quoted), column) in record.cells().zip(&self.columns) {
            let Some(column) = *column else { continue };
            let cell = match (quoted, self.padded) {
                (true, _) => Cell::Quoted(unguard(text)),
                (false, true) => Cell::Bare(text.trim()),
                (false, false) => Cell::Bare(text),
            };
            let heading = &self.headings[column];
            visit(column, heading, cell).map_err(|message| FileError::in_cell(record.line, &heading.name, message))?;
        }
        Ok(Some(record.bytes()))
    }
}

/// Whether `label` is what spreadsheets put before their sums, which as a row would count everything twice.
pub(super) fn is_total(label: &str) -> bool {
    matches!(label.trim_end_matches([':', ' ']), "Total" | "TOTAL" | "Totals" | "Grand Total" | "Grand total")
}

/// Whether a row has only such cells as `$` and `[ms]`, which would turn its columns of numbers into text.
fn are_units(record: &Record) -> bool {
    let is_unit = |cell: &str| {
        let inner = cell.strip_prefix(['(', '[']).and_then(|rest| rest.strip_suffix([')', ']']));
        let is_word = |inner: &str| (1..=10).contains(&inner.len()) && !inner.contains(|c: char| c.is_ascii_digit());
        matches!(cell, "$" | "€" | "£" | "¥" | "%" | "°C" | "°F") || inner.is_some_and(is_word)
    };
    let is_unitless = |cell: &str| matches!(cell, "" | "-");
    record.cells().any(|(cell, _)| is_unit(cell.trim()))
        && record.cells().all(|(cell, quoted)| !quoted && (is_unit(cell.trim()) || is_unitless(cell.trim())))
}

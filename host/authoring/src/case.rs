//! A case file: what a plugin is given, and what must come of it. `docs/plugin-tests.md` has the format.

mod literal;
mod rows;
mod sample;
mod update;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use millrace_connectors::files::{DateOrder, DecimalMark, FileFormat, ReadOptions};
use millrace_model::{Batch, Field, LookupTable, Type, definition::Limits};
use millrace_sandbox::Opening;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value as Json};
use toml::de::{DeTable, DeValue};
use walkdir::WalkDir;

pub(crate) use self::{
    literal::show_row,
    rows::{Rows, no_column},
};
pub use sample::write_sample_case;

use crate::usage;

/// More rows belong in a file of their own, which is read without a syntax tree many times its size.
const MAX_CASE_BYTES: u64 = 16 << 20;

/// A case, with its input read.
pub(crate) struct Case {
    pub path: PathBuf,
    /// The file as it was read.
    text: String,
    /// The files of the input and the lookups, which an update must not overwrite.
    given_files: Vec<PathBuf>,
    settings: Map<String, Json>,
    limits: Limits,
    lookups: Vec<LookupTable>,
    pub input: Batch,
    pub expect: Expect,
    pub checks: ColumnChecks,
}

pub(crate) enum Expect {
    /// Not written yet.
    Nothing,
    Rows(Rows),
    /// A message that holds `text` and, if given, blames input row `row`, counted from 1.
    Error {
        text: String,
        row: Option<usize>,
    },
}

/// What a case says about the output's columns.
#[derive(Default)]
pub(crate) struct ColumnChecks {
    /// The types that these columns must have.
    pub types: Vec<Field>,
    pub ignore: Vec<String>,
    /// The relative error that these columns may have.
    pub tolerance: IndexMap<String, f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    #[serde(default, alias = "with")]
    settings: toml::Table,
    #[serde(default)]
    limits: Limits,
    #[serde(default)]
    lookups: IndexMap<String, TableSection>,
    input: TableSection,
    #[serde(default)]
    expect: ExpectSection,
}

/// Declares a section that gives rows. serde cannot both flatten shared fields and refuse unknown ones.
macro_rules! section {
    ($name:ident { $($field:ident: $ty:ty),* $(,)? }) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        struct $name {
            #[serde(rename = "rows")]
            _rows: Option<IgnoredAny>,
            file: Option<PathBuf>,
            $($field: $ty,)*
            format: Option<FileFormat>,
            nulls: Vec<String>,
            separator: Option<char>,
            date_order: Option<DateOrder>,
            decimal_mark: Option<DecimalMark>,
        }

        impl $name {
            fn file(&self, case: &Path) -> Option<Rows> {
                let Self { format, separator, date_order, decimal_mark, .. } = *self;
                let nulls = self.nulls.clone();
                let options = ReadOptions { format, nulls, separator, date_order, decimal_mark, ..Default::default() };
                Some(Rows::File(case.with_file_name("").join(self.file.as_ref()?), options))
            }
        }
    };
}

section!(TableSection { columns: Option<IndexMap<String, Type>> });
section!(ExpectSection {
    error: Option<String>,
    row: Option<usize>,
    columns: IndexMap<String, Type>,
    ignore: Vec<String>,
    tolerance: IndexMap<String, f64>,
});

impl Case {
    /// The errors do not name the case's file.
    pub fn load(path: &Path) -> Result<Self> {
        ensure!(
            fs::metadata(path)?.len() <= MAX_CASE_BYTES,
            "a case may have up to 16 MiB\n  help: move its rows to a CSV, JSON Lines or Parquet `file`"
        );
        let text = fs::read_to_string(path).context("cannot read the case as UTF-8 text")?;
        let file: CaseFile = toml::from_str(&text)?;
        // Rows come from the syntax tree, which keeps every digit of a number.
        let tree = DeValue::Table(DeTable::parse(&text)?.into_inner());
        let rows = |keys: &[&str], file: Option<Rows>| {
            let section = keys.iter().try_fold(&tree, |value, key| Some(value.get(*key)?.get_ref()));
            match (section.and_then(|section| section.get("rows")), file) {
                (Some(_), Some(_)) => bail!("give either `rows` or `file`"),
                (Some(rows), None) => Rows::inline(rows, &text).map(Some),
                (None, file) => Ok(file),
            }
        };
        let table = |keys: &[&str], section: TableSection| {
            let file = section.file(path);
            let fields = section.columns.map(fields);
            let read = || rows(keys, file)?.unwrap_or(Rows::Inline(Vec::new())).read(fields.as_deref());
            read().with_context(|| format!("in [{}]", keys.join(".")))
        };

        let given = file.lookups.values().chain([&file.input]).filter_map(|section| section.file.as_ref());
        let given_files = given.filter_map(|file| path.with_file_name("").join(file).canonicalize().ok()).collect();
        let mut lookups = Vec::new();
        for (name, section) in file.lookups {
            lookups.push(LookupTable { data: table(&["lookups", &name], section)?, name });
        }
        let input = table(&["input"], file.input)?;
        let rows_file = file.expect.file(path);
        let ExpectSection { error, row, columns, ignore, tolerance, .. } = file.expect;
        let expect = match (rows(&["expect"], rows_file).context("in [expect]")?, error) {
            (Some(_), Some(_)) => bail!("[expect] has both rows and an `error`; give one of them"),
            (_, None) if row.is_some() => bail!("[expect] has a `row` to blame but no `error`"),
            (Some(rows), None) => Expect::Rows(rows),
            (None, Some(text)) => Expect::Error { text, row },
            (None, None) => Expect::Nothing,
        };
        for (column, tolerance) in &tolerance {
            ensure!((0.0..1.0).contains(tolerance), "the tolerance of `{column}` must be a fraction, such as 0.02");
        }
        Ok(Self {
            path: path.to_owned(),
            settings: file.settings.into_iter().map(|(key, value)| (key, literal::setting(value))).collect(),
            limits: file.limits,
            checks: ColumnChecks { types: fields(columns), ignore, tolerance },
            text,
            given_files,
            lookups,
            input,
            expect,
        })
    }

    /// What the plugin is opened with.
    pub fn opening(&self) -> Opening {
        Opening {
            settings: self.settings.clone(),
            input: self.input.fields().to_vec(),
            lookups: self.lookups.clone(),
            limits: self.limits.clone(),
            ..Opening::default()
        }
    }
}

fn fields(columns: IndexMap<String, Type>) -> Vec<Field> {
    columns.into_iter().map(|(name, ty)| Field::new(name, ty)).collect()
}

/// The given files, and the `.toml` files below the given folders. Finding none is an error.
pub(crate) fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut cases = Vec::new();
    for path in paths {
        let before = cases.len();
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !crate::project::is_hidden(entry)) {
            let entry = entry.map_err(|error| usage!("cannot look for cases: {error}"))?;
            let is_toml = entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
            if entry.file_type().is_file() && (is_toml || entry.depth() == 0) {
                cases.push(entry.into_path());
            }
        }
        if cases.len() == before {
            return Err(usage!("there are no cases (.toml files) in {}", path.display()));
        }
    }
    Ok(cases)
}

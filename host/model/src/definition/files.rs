//! Files as a source.

use std::sync::LazyLock;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Pipeline, Schedule, Schedules};
use crate::{Size, Span, Template};

/// The files to read: a path such as `inbox/*.csv`, or a table with that `path` and more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Files {
    Path(Template),
    Inbox(Box<Inbox>),
}

/// Where files arrive, when they are whole, and how they are read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    /// A folder, `sftp://` or `s3://` URL, then a pattern of names with `*`, `{collector}` and `{interval}`.
    pub path: Template,
    /// Who delivers a file for each interval: their names, or each name with a folder or URL of its own.
    #[serde(default)]
    pub collectors: Option<Collectors>,
    /// How long an interval waits for the other collectors, from when its first file is found.
    #[serde(default = "seconds::<900>")]
    pub timeout: Span,
    /// Whether rows that are equal in every column count once in each interval, or without intervals in each file.
    #[serde(default)]
    pub distinct: bool,
    /// Whether a file with the name of a loaded one has further rows. Otherwise it is refused, as it may correct that one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reuse_names: bool,
    /// How often `serve` looks for files.
    #[serde(default = "seconds::<15>")]
    pub poll: Span,
    /// How long a file must stay unchanged before it is read. `0s` is for files that are renamed into place.
    #[serde(default = "seconds::<5>")]
    pub settle: Span,
    /// An ending such as `.ok`. A file is then read once there is another with that added to its name.
    #[serde(default)]
    pub marker: Option<String>,
    /// How long loaded files stay in `done/`, where a reset reads them. Default: for ever.
    #[serde(default)]
    pub keep_done: Option<Span>,
    /// How many files are downloaded at once.
    #[serde(default = "four")]
    #[schemars(range(min = 1, max = 64))]
    pub downloads: usize,
    /// Whether the next files are downloaded while earlier ones load.
    #[serde(default = "super::yes")]
    pub overlap: bool,
    /// The types of some or all columns, such as `text` or `int64`. Default: the target table's, else inferred once.
    #[serde(default)]
    pub columns: IndexMap<String, String>,
    /// Columns that a file may lack, and that are then null.
    #[serde(default)]
    pub optional: Vec<String>,
    /// Default: by each file's extension.
    #[serde(default)]
    pub format: Option<FileFormat>,
    /// More spellings of null, such as `NA`.
    #[serde(default)]
    pub nulls: Vec<String>,
    /// The character between cells. Default: found in each file.
    #[serde(default)]
    pub separator: Option<String>,
    /// Default: found in each file.
    #[serde(default)]
    pub date_order: Option<DateOrder>,
    /// Default: found in each file.
    #[serde(default)]
    pub decimal_mark: Option<DecimalMark>,
    /// The largest file, both as stored and decompressed. Default: 16 GiB.
    #[serde(default)]
    pub max_size: Option<Size>,
    /// The longest row of a text file. Default: 16 MiB.
    #[serde(default)]
    pub max_line: Option<Size>,
}

/// Names that `{collector}` stands for, or each name with the folder or URL that replaces the one in `path`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Collectors {
    Names(Vec<String>),
    Folders(IndexMap<String, Template>),
}

/// The format of files that are read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileFormat {
    /// Cells between commas, under a header. Semicolons or `|` are read too.
    Csv,
    /// Cells between tabs, under a header.
    Tsv,
    /// One JSON object a line.
    Jsonl,
    /// Apache Parquet, written with Snappy.
    Parquet,
}

crate::shown_by_name!(FileFormat);

/// How to read `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

/// What starts a number's fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

/// The decimal mark that a column of files was read with. Of two, the greater is the one to remember.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkUse {
    /// A value such as `2.000` was taken to have a point, though none showed that.
    AssumedPoint,
    Point,
    Comma,
}

impl Files {
    /// With the defaults filled in.
    pub fn inbox(&self) -> Inbox {
        match self {
            Self::Path(path) => serde_json::from_value(serde_json::json!({ "path": path })).expect("all else defaults"),
            Self::Inbox(inbox) => (**inbox).clone(),
        }
    }

    /// Every folder or URL that it names.
    pub fn locations_mut(&mut self) -> Vec<&mut Template> {
        match self {
            Self::Path(path) => vec![path],
            Self::Inbox(inbox) => match &mut inbox.collectors {
                Some(Collectors::Folders(folders)) => folders.values_mut().chain([&mut inbox.path]).collect(),
                _ => vec![&mut inbox.path],
            },
        }
    }
}

impl Inbox {
    pub fn collector_names(&self) -> Vec<String> {
        match &self.collectors {
            Some(Collectors::Names(names)) => names.clone(),
            Some(Collectors::Folders(folders)) => folders.keys().cloned().collect(),
            None => Vec::new(),
        }
    }

    /// The settings that decide which rows a file gives.
    pub fn reading(&self) -> impl Serialize {
        let spelling = (&self.nulls, &self.separator, self.date_order, self.decimal_mark);
        (&self.columns, self.distinct, self.format, spelling)
    }
}

impl Pipeline {
    /// When `serve` runs it. Files are watched for unless something else says when to run.
    pub fn schedules(&self) -> Option<&Schedules> {
        static CONTINUOUS: LazyLock<Schedules> = LazyLock::new(|| Schedules::One(Schedule::Plain("continuous".into())));
        self.schedule.as_ref().or_else(|| (self.source.files.is_some() && self.after.is_empty()).then(|| &*CONTINUOUS))
    }
}

fn seconds<const SECONDS: u64>() -> Span {
    Span::seconds(SECONDS)
}

fn four() -> usize {
    4
}

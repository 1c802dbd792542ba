//! The verdicts of `plugin test`, for people and for CI.

use std::{
    fmt::{self, Write},
    fs::File,
    io::Read,
    path::Path,
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use crate::{
    check::{Fault, Status, Verdict},
    count, kit,
};

/// The most characters of a row that are shown. JSON reports have whole rows.
const ROW_WIDTH: usize = 1000;

const JUNIT_NAME: &str = "millrace plugin test";

const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();

#[derive(Serialize)]
pub(crate) struct Summary {
    plugin: String,
    passed: usize,
    updated: usize,
    failed: usize,
    invalid: usize,
    cases: Vec<Verdict>,
}

impl Summary {
    pub fn new(plugin: String, cases: Vec<Verdict>) -> Self {
        let [passed, updated, failed, invalid] = [Status::Passed, Status::Updated, Status::Failed, Status::Invalid]
            .map(|status| cases.iter().filter(|case| case.status == status).count());
        Self { plugin, passed, updated, failed, invalid, cases }
    }

    pub fn exit_code(&self) -> u8 {
        if self.invalid > 0 { 2 } else { u8::from(self.failed > 0) }
    }

    pub fn write_junit(&self, path: &Path) -> Result<()> {
        let mut suite = TestSuite::new(&self.plugin);
        for verdict in &self.cases {
            let status = verdict.fault.as_ref().map_or_else(TestCaseStatus::success, |fault| {
                let invalid = verdict.status == Status::Invalid;
                let mut status =
                    TestCaseStatus::non_success(if invalid { NonSuccessKind::Error } else { NonSuccessKind::Failure });
                status.set_message(fault.message.lines().next().unwrap_or_default());
                status.set_description(anstream::adapter::strip_str(&fault.to_string()).to_string());
                status
            });
            let mut case = TestCase::new(verdict.case.display().to_string(), status);
            case.set_classname(&self.plugin).set_time(Duration::from_secs_f64(verdict.seconds));
            if !verdict.log.is_empty() {
                case.set_system_out(verdict.log.join("\n"));
            }
            suite.add_test_case(case);
        }
        let mut report = Report::new(JUNIT_NAME);
        report.add_test_suite(suite);
        kit::write(path, report.to_string()?.as_bytes())
    }
}

/// Whether `--junit` wrote this file, which is then no source of the plugin in whose folder it lies.
pub(crate) fn is_junit(path: &Path) -> bool {
    let mut start = [0; 100];
    path.extension().is_some_and(|extension| extension == "xml")
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).contains(JUNIT_NAME)
}

/// The last line of a report.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{} passed", self.passed)?;
        let others = [(self.updated, "updated"), (self.failed, "failed"), (self.invalid, "invalid")];
        others.iter().filter(|(cases, _)| *cases > 0).try_for_each(|(cases, word)| write!(f, ", {cases} {word}"))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (style, word) = match self.status {
            Status::Passed => (GREEN, "ok"),
            Status::Updated => (AnsiColor::Yellow.on_default(), "updated"),
            Status::Failed => (RED, "FAILED"),
            Status::Invalid => (RED, "INVALID"),
        };
        write!(f, "{style}{word:<7}{style:#} {}", self.case.display())?;
        let mut details = match &self.fault {
            Some(fault) => fault.to_string(),
            None => write!(f, " ({})", count(self.ways, "way")).map(|()| String::new())?,
        };
        self.log.iter().try_for_each(|line| writeln!(details, "printed: {line}"))?;
        details.lines().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(way) = &self.way {
            writeln!(f, "right with all rows at once, but not {way}")?;
        }
        writeln!(f, "{}", self.message)?;
        for difference in &self.differences {
            match (&difference.expected, &difference.actual) {
                (Some(_), Some(_)) => writeln!(f, "row {}, in {}:", difference.row, difference.columns.join(", "))?,
                (Some(_), None) => writeln!(f, "row {} is missing:", difference.row)?,
                (None, _) => writeln!(f, "row {} is not expected:", difference.row)?,
            }
            for (style, sign, row) in [(RED, '-', &difference.expected), (GREEN, '+', &difference.actual)] {
                let Some(row) = row else { continue };
                let more = if row.chars().nth(ROW_WIDTH).is_some() { "…" } else { "" };
                writeln!(f, "  {style}{sign} {row:.ROW_WIDTH$}{more}{style:#}")?;
            }
        }
        self.help.iter().try_for_each(|help| writeln!(f, "help: {help}"))
    }
}

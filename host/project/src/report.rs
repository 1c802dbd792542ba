//! Problems as people read them: with a file and a line.

use std::{collections::HashSet, fmt};

use millrace_model::{Place, Problem};

use crate::tree::{Finding, Layer, Node};

/// A file with more is not a project with mistakes, but something else.
pub(crate) const MOST_PROBLEMS: usize = 200;
/// The most characters of one value that a message about a file shows.
pub(crate) const LONGEST_QUOTE: usize = 120;

/// Problems in the order of their lines.
///
/// ```text
/// error: orders.toml:14: table `sales.orders` has no column `update_at`
///   help: the closest name is `updated_at`
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
}

/// One problem and where it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The file as it was named, or `preset NAME`.
    pub file: String,
    /// Counted from 1. There is none for a whole file, or for a pipeline that is not in it.
    pub line: Option<usize>,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Report {
    /// The same problems, as warnings or notes.
    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = severity);
        self
    }

    /// Adds another report's problems after these.
    pub fn append(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
    }

    pub fn is_empty(&self) -> bool {
        self.diagnostics.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

/// Each problem begins with its severity. There is no final newline.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Report {}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { severity, file, line, problem } = self;
        let Some(line) = line else { return write!(f, "{severity}: {file}: {problem}") };
        write!(f, "{severity}: {file}:{line}: {}", problem.message)?;
        problem.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// Knows where each value of a loaded project was written.
#[derive(Clone)]
pub struct Locator {
    pub(crate) files: Files,
    pub(crate) root: Node,
}

impl Locator {
    /// Reports problems as errors, each at the line of its place or else of the place's nearest ancestor.
    ///
    /// Problems that say the same of one line, as those of a shared step do, become one.
    pub fn report(&self, problems: Vec<Problem>) -> Report {
        let locate = |problem: Problem| {
            let (node, depth) = self.root.nearest(&problem.place);
            let is_elsewhere = depth < 2 && matches!(&problem.place.0[..], [first, _, ..] if first == "pipelines");
            (if is_elsewhere { Default::default() } else { node.origin }, problem)
        };
        self.files.report(problems.into_iter().map(locate).collect())
    }
}

/// Leaves out the values, which may be secrets.
impl fmt::Debug for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Locator").field("files", &self.files).finish_non_exhaustive()
    }
}

/// What the layers are called.
#[derive(Clone, Debug)]
pub(crate) struct Files {
    pub own: String,
    pub extended: String,
}

impl Files {
    pub fn report(&self, mut findings: Vec<Finding>) -> Report {
        findings.sort_by_key(|(origin, _)| *origin);
        let mut seen = HashSet::new();
        findings.retain(|(origin, problem)| {
            origin.line == 0 || seen.insert((origin.layer == Layer::Own, origin.line, problem.message.clone()))
        });
        let diagnostics = findings.into_iter().map(|(origin, problem)| Diagnostic {
            severity: Severity::Error,
            file: if origin.layer == Layer::Own { self.own.clone() } else { self.extended.clone() },
            line: Some(origin.line).filter(|line| *line > 0),
            problem,
        });
        Report { diagnostics: diagnostics.collect() }
    }

    /// The same for findings that quote the file, which may hold anything and any number of mistakes.
    pub fn printable_report(&self, findings: Vec<Finding>) -> Report {
        let mut report = self.report(findings);
        report.diagnostics.truncate(MOST_PROBLEMS + 1);
        if let Some(last) = report.diagnostics.get_mut(MOST_PROBLEMS) {
            last.problem = Place::default().problem("more problems follow").help("mend those above first");
        }
        report.diagnostics.iter_mut().for_each(|it| it.problem = printable(it.problem.clone()));
        report
    }
}

/// Hints at the closest of `names`, unless that is futile and slow: the name is huge, or `known` problems are too many.
pub(crate) fn suggest<'a>(
    problem: Problem,
    name: &str,
    names: impl IntoIterator<Item = &'a String>,
    known: usize,
) -> Problem {
    const MOST_NAMES: usize = 500;
    if name.len() > LONGEST_QUOTE || known > MOST_PROBLEMS {
        return problem;
    }
    problem.suggest(name, names.into_iter().take(MOST_NAMES).map(String::as_str).filter(|it| it.len() <= LONGEST_QUOTE))
}

/// Makes a problem that quotes a definition fit to print: short, on one line, and without a password.
pub(crate) fn printable(problem: Problem) -> Problem {
    let Problem { place, message, help } = problem;
    let place = Place(place.0.iter().map(|part| printable_quote(part)).collect());
    Problem { place, message: printable_text(&message), help: help.as_deref().map(printable_text) }
}

fn printable_text(text: &str) -> String {
    text.split('`')
        .enumerate()
        .map(|(at, part)| if at % 2 == 1 { printable_quote(part) } else { escaped(part) })
        .collect::<Vec<_>>()
        .join("`")
}

fn printable_quote(quote: &str) -> String {
    let cut = quote.char_indices().nth(LONGEST_QUOTE).map(|(at, _)| at);
    let secret = ["://", "password="].iter().filter_map(|mark| Some(quote.find(mark)? + mark.len())).min();
    match cut.into_iter().chain(secret).min() {
        Some(end) => escaped(&quote[..end]) + "…",
        None => escaped(quote),
    }
}

fn escaped(text: &str) -> String {
    millrace_model::text::escape(text, &[])
}

//! TOML text into a tree.

use std::collections::BTreeMap;

use millrace_model::{Place, Problem};
use serde_json::{Number, Value as Json};
use toml::de::{DeTable, DeValue};

use crate::tree::{Finding, Layer, Node, Origin, Value};

const MOST_READINGS: usize = 8;

/// Reads what it can. After a syntax error the tree lacks the broken lines, or is `None` if the rest cannot be trusted.
pub(crate) fn parse(text: &str, layer: Layer, findings: &mut Vec<Finding>) -> Option<Node> {
    // A query must not count as changed because another system checked it out.
    let mut text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    // One error can hide those after it from the parser, so the text is read again without the broken lines.
    for _ in 0..MOST_READINGS {
        text = {
            let mut reader = Reader::new(&text, layer, findings);
            let (table, errors) = DeTable::parse_recoverable(&text);
            if errors.is_empty() {
                return Some(reader.root(table.get_ref()));
            }
            let end = text.trim_end().len();
            let mut broken = BTreeMap::new();
            for error in &errors {
                broken.entry(reader.origin(error.span().map_or(0, |span| span.start.min(end))).line).or_insert(error);
            }
            let mut lines: Vec<&str> = text.split('\n').collect();
            let mut is_rest_sound = true;
            for (&line, error) in &broken {
                let written = std::mem::take(&mut lines[line - 1]);
                is_rest_sound &= stands_alone(written, error.message());
                findings.push((Origin { layer, line }, syntax_problem(error.message(), written)));
            }
            is_rest_sound.then(|| lines.join("\n"))?
        };
    }
    None
}

/// Whether the other lines mean the same without this one: it is no heading, and opens or closes nothing.
fn stands_alone(line: &str, error: &str) -> bool {
    let is_balanced = |(open, close)| line.matches(open).count() == line.matches(close).count();
    !line.trim_start().starts_with('[')
        && [('[', ']'), ('{', '}')].into_iter().all(is_balanced)
        && !line.contains("\"\"\"")
        && !line.contains("'''")
        && !["unclosed", "multi-line", "missing comma"].iter().any(|sign| error.contains(sign))
}

/// Never quotes the line, which may hold a password.
fn syntax_problem(message: &str, line: &str) -> Problem {
    let unseen =
        |c: &char| (c.is_whitespace() || c.is_control() || "\u{200b}\u{feff}".contains(*c)) && !" \t".contains(*c);
    let help = if message.contains("duplicate key") {
        "a key or table is given once; remove or rename one of the two".to_owned()
    } else if line.contains(['“', '”', '‘', '’', '„']) {
        "use straight quotes, \" or ', in place of curly ones".to_owned()
    } else if line.trim_start().starts_with("```") {
        "remove the Markdown fence around the file".to_owned()
    } else if line.contains('\r') {
        "save the file with LF or CRLF line endings".to_owned()
    } else if let Some(character) = line.chars().find(unseen) {
        format!("the line has the invisible character U+{:04X}; remove it", u32::from(character))
    } else if message.contains("escape") || message.contains("unicode") {
        r"put text with backslashes in single quotes, as in '^\d+$'".to_owned()
    } else if line.trim_start().starts_with('[') {
        "a heading is `[a.b]`, or `[[a.b]]` for an item of a list, alone on its line".to_owned()
    } else {
        r#"write `key = value`, with text in quotes, as in `timeout = "30s"`; close every quote and bracket"#.to_owned()
    };
    Place::default().problem(format!("this is not valid TOML: {message}")).help(help)
}

struct Reader<'a> {
    line_ends: Vec<usize>,
    layer: Layer,
    findings: &'a mut Vec<Finding>,
}

impl<'a> Reader<'a> {
    fn new(text: &str, layer: Layer, findings: &'a mut Vec<Finding>) -> Self {
        Self { line_ends: text.match_indices('\n').map(|(at, _)| at).collect(), layer, findings }
    }

    fn origin(&self, offset: usize) -> Origin {
        Origin { layer: self.layer, line: self.line_ends.partition_point(|&end| end < offset) + 1 }
    }

    fn root(&mut self, table: &DeTable<'_>) -> Node {
        Node::new(self.table(table), self.origin(0))
    }

    fn table(&mut self, table: &DeTable<'_>) -> Value {
        let entries = table.iter().map(|(key, value)| {
            // A table that a longer heading mentioned first belongs to its own heading.
            let offset =
                if value.get_ref().is_table() { value.span().start.max(key.span().start) } else { key.span().start };
            (key.get_ref().to_string(), self.node(value.get_ref(), offset))
        });
        Value::Table(entries.collect())
    }

    fn node(&mut self, value: &DeValue<'_>, offset: usize) -> Node {
        let origin = self.origin(offset);
        let value = match value {
            DeValue::String(text) => Value::Scalar(text.as_ref().into()),
            DeValue::Datetime(time) => Value::Scalar(time.to_string().into()),
            DeValue::Boolean(truth) => Value::Scalar((*truth).into()),
            DeValue::Integer(digits) => {
                let number = i64::from_str_radix(digits.as_str(), digits.radix()).ok().map(Number::from);
                self.number(number, origin, "this number does not fit in 64 bits")
            }
            DeValue::Float(digits) => {
                let number = digits.as_str().parse().ok().and_then(Number::from_f64);
                self.number(number, origin, "this number is not finite")
            }
            DeValue::Array(items) => {
                Value::List(items.iter().map(|item| self.node(item.get_ref(), item.span().start)).collect())
            }
            DeValue::Table(table) => self.table(table),
        };
        Node::new(value, origin)
    }

    fn number(&mut self, number: Option<Number>, origin: Origin, otherwise: &str) -> Value {
        if number.is_none() {
            let problem =
                Place::default().problem(otherwise).help("use a smaller one, or quote it if it is meant as text");
            self.findings.push((origin, problem));
        }
        Value::Scalar(number.map_or(Json::Null, Json::Number))
    }
}

//! Makes a tree fit the schema, and says where it did not.

use indexmap::IndexMap;
use millrace_model::{Place, Problem, VariableError, Variables, closest_name};
use serde_json::{Number, Value as Json};

use crate::{
    lists::StepLists,
    report::{LONGEST_QUOTE, MOST_PROBLEMS},
    shape::{Key, SCHEMA, Shape},
    tree::{Finding, Node, Origin, Table, Value},
};

/// Limits on the keys that lead to a value, which every value below copies.
const MAX_DEPTH: usize = 32;
const MAX_PLACE_BYTES: usize = 2048;

/// One pass over a tree. It expands variables and step lists, and puts a stand-in where a value is wrong or missing.
#[derive(Default)]
pub(crate) struct Conformer<'a> {
    /// Without them, text stays as it is.
    pub variables: Option<&'a Variables>,
    pub lists: Option<StepLists>,
    /// Part of the document is lost, so what is not there may not be missing.
    pub incomplete: bool,
    pub findings: Vec<Finding>,
    /// The places of stand-ins and guesses, about which nothing more should be said.
    pub repaired: Vec<Place>,
}

impl Conformer<'_> {
    /// Returns `None` for a value that counts as absent.
    pub fn value(&mut self, mut node: Node, shape: &Shape, place: &Place) -> Option<Node> {
        if self.is_overwhelmed() {
            return None;
        }
        if place.0.len() > MAX_DEPTH || place.0.iter().map(String::len).sum::<usize>() > MAX_PLACE_BYTES {
            let help = format!("a value may lie {MAX_DEPTH} deep, under keys of {MAX_PLACE_BYTES} bytes in all");
            return Some(self.replace(node.origin, shape, place.problem("this value lies too deep").help(help)));
        }
        let forms = shape.forms();
        if matches!(node.value, Value::Scalar(Json::Null)) && !matches!(shape, Shape::Any) {
            return None;
        }
        if let (Some(variables), Some(text)) = (self.variables, node.as_str().filter(|text| text.contains("${"))) {
            match variables.expand(text) {
                Err(error) => return Some(self.replace(node.origin, shape, variable_problem(&error, place))),
                Ok(_) if forms.iter().any(|form| matches!(form, Shape::Template)) => {}
                Ok(expanded) if expanded.is_empty() => return None,
                Ok(expanded) => {
                    node.written = Some(text.to_owned());
                    let typed = forms.iter().find_map(|form| read_as(expanded.trim(), form));
                    node.value = Value::Scalar(typed.unwrap_or(expanded.into()));
                }
            }
        }

        let suitable: Vec<&Shape> = forms.into_iter().filter(|form| is_of_kind(&node, form)).collect();
        let best = match suitable[..] {
            [only] => Some(only),
            _ => suitable.into_iter().min_by_key(|form| self.tentatively(|it| it.form(node.clone(), form, place)).1),
        };
        Some(match best {
            Some(form) => self.form(node, form, place),
            None => self.replace(node.origin, shape, kind_problem(&node, shape, place)),
        })
    }

    /// Whether it found so much wrong that it stopped, leaving the tree unfinished.
    pub fn is_overwhelmed(&self) -> bool {
        self.findings.len() > MOST_PROBLEMS
    }

    /// `node` is of the form's kind.
    fn form(&mut self, node: Node, form: &Shape, place: &Place) -> Node {
        let origin = node.origin;
        let value = match (node.value, form) {
            (Value::List(items), Shape::List(item)) => self.list(items, item, place),
            (Value::List(items), _) => self.list(items, &Shape::Any, place),
            (Value::Table(entries), Shape::Record(keys)) => self.record(entries, origin, keys, place),
            (Value::Table(entries), Shape::Map(value)) => self.map(entries, value, place),
            (Value::Table(entries), _) => self.map(entries, &Shape::Any, place),
            (Value::Scalar(scalar), _) => match scalar_problem(&scalar, form, place) {
                None => Value::Scalar(scalar),
                Some((mut problem, stand_in)) => {
                    if let (Some(written), Some(text)) = (&node.written, scalar.as_str()) {
                        problem.message = conceal(&problem.message, text, written);
                    }
                    self.report(origin, problem);
                    Value::Scalar(stand_in)
                }
            },
        };
        Node { value, origin, written: node.written }
    }

    fn list(&mut self, mut items: Vec<Node>, item: &Shape, place: &Place) -> Value {
        if let Some(lists) = self.lists.as_mut().filter(|_| matches!(item, Shape::Named(name) if name == "Step")) {
            items = lists.splice(items, place, self.incomplete, &mut self.findings);
        }
        let mut kept = Vec::new();
        for node in items {
            kept.extend(self.value(node, item, &place.at(kept.len())));
        }
        Value::List(kept)
    }

    fn map(&mut self, entries: Table, value: &Shape, place: &Place) -> Value {
        let entry = |(name, node): (String, Node)| {
            let place = place.at(&name);
            if name.contains('\0') {
                self.report(node.origin, nul_problem(&place));
            }
            self.value(node, value, &place).map(|node| (name, node))
        };
        Value::Table(entries.into_iter().filter_map(entry).collect())
    }

    fn record(&mut self, entries: Table, origin: Origin, keys: &IndexMap<String, Key>, place: &Place) -> Value {
        let (known, unknown): (Table, Table) = entries.into_iter().partition(|(name, _)| keys.contains_key(name));
        let mut kept = Table::new();
        for (name, node) in known {
            if let Some(node) = self.value(node, &keys[&name].shape, &place.at(&name)) {
                kept.insert(name, node);
            }
        }
        for (name, node) in unknown {
            let (problem, meant) = self.unknown_key(&name, keys, place);
            self.report(node.origin, problem);
            // Read as what was probably meant, it does not also come up as missing.
            if let Some(meant) = meant.filter(|meant| !kept.contains_key(*meant)) {
                let (guess, _) = self.tentatively(|it| it.value(node, &keys[meant].shape, &place.at(meant)));
                kept.extend(guess.map(|node| (meant.to_owned(), node)));
                self.repaired.push(place.at(meant));
            }
        }
        for (name, key) in keys.iter().filter(|(_, key)| key.required) {
            if !kept.contains_key(name) {
                let help = format!("add `{name} = {}`. {}", key.shape.example(), key.about);
                let problem =
                    place.at(name).problem(format!("{} has no `{name}`", subject(place))).help(help.trim_end());
                if !self.incomplete {
                    self.report(origin, problem);
                }
                kept.insert(name.clone(), Node { origin, ..Node::from_json(&key.shape.stand_in()) });
            }
        }
        Value::Table(kept)
    }

    /// The problem, and the key that was probably meant.
    fn unknown_key<'k>(
        &self,
        name: &str,
        keys: &'k IndexMap<String, Key>,
        place: &Place,
    ) -> (Problem, Option<&'k str>) {
        let problem = place.at(name).problem(format!("unknown key `{name}` in {}", subject(place)));
        if name.len() > LONGEST_QUOTE || self.is_overwhelmed() {
            return (problem.help("remove it"), None);
        }
        let file_keys = if place.0.is_empty() { &["extends", "steps"][..] } else { &[] };
        let names = || keys.keys().map(String::as_str).chain(file_keys.iter().copied());
        let closest = closest_name(name, names());
        let has_key = |shape: &Shape| matches!(shape, Shape::Record(keys) if keys.contains_key(name));
        let homes: Vec<String> = SCHEMA
            .0
            .iter()
            .filter(|(_, it)| has_key(&it.shape))
            .map(|(home, _)| format!("`{}`", home.to_lowercase()))
            .collect();
        let problem = problem.suggest(name, names());
        let meant = closest.filter(|closest| keys.contains_key(*closest));
        if homes.is_empty() {
            return (problem, meant);
        }
        let elsewhere =
            format!("`{name}` belongs to {}, and a key falls under the heading above it", homes.join(" or "));
        let help = format!("{}; {elsewhere}", problem.help.as_deref().unwrap_or_default());
        (problem.help(help), meant)
    }

    /// Does `work` without reporting anything, and counts what it would have reported.
    fn tentatively<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, usize) {
        let findings = self.findings.len();
        let repaired = self.repaired.len();
        let result = work(self);
        self.repaired.truncate(repaired);
        (result, self.findings.drain(findings..).count())
    }

    fn replace(&mut self, origin: Origin, shape: &Shape, problem: Problem) -> Node {
        self.report(origin, problem);
        Node { origin, ..Node::from_json(&shape.stand_in()) }
    }

    fn report(&mut self, origin: Origin, problem: Problem) {
        if !self.is_overwhelmed() {
            self.repaired.push(problem.place.clone());
            self.findings.push((origin, problem));
        }
    }
}

fn nul_problem(place: &Place) -> Problem {
    place.problem(format!("{} has the character U+0000", subject(place))).help("PostgreSQL cannot store it; remove it")
}

/// Puts a value back as it was written, since what a variable holds may be a secret.
pub(crate) fn conceal(message: &str, expanded: &str, written: &str) -> String {
    message.replace(&format!("`{expanded}`"), &format!("`{written}`"))
}

/// What a variable's text is as a number or a boolean, if that is the form.
fn read_as(text: &str, form: &Shape) -> Option<Json> {
    match form {
        Shape::Boolean => match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Some(true.into()),
            "false" | "0" => Some(false.into()),
            _ => None,
        },
        Shape::Number { whole: true, .. } => text.parse::<i64>().ok().map(Json::from),
        Shape::Number { .. } => text.parse().ok().and_then(Number::from_f64).map(Json::Number),
        _ => None,
    }
}

fn is_of_kind(node: &Node, form: &Shape) -> bool {
    match (&node.value, form) {
        (Value::Scalar(Json::Number(number)), Shape::Number { whole, .. }) => !(*whole && number.is_f64()),
        (_, Shape::Any)
        | (Value::Scalar(Json::Bool(_)), Shape::Boolean)
        | (Value::Scalar(Json::String(_)), Shape::Text | Shape::Template | Shape::Unit(_) | Shape::Choice(_))
        | (Value::List(_), Shape::List(_))
        | (Value::Table(_), Shape::Map(_) | Shape::Record(_)) => true,
        _ => false,
    }
}

/// What is wrong with a value of the right kind, and the value to go on with.
fn scalar_problem(scalar: &Json, form: &Shape, place: &Place) -> Option<(Problem, Json)> {
    let problem = match (scalar, form) {
        (Json::String(text), _) if text.contains('\0') => nul_problem(place),
        (Json::String(text), Shape::Unit(unit)) => match (unit.check)(text) {
            Ok(()) => return None,
            Err(message) => place.problem(message).help(written_as(form, place)),
        },
        (Json::String(text), Shape::Choice(words)) if !words.contains_key(text) => {
            let words = || words.keys().map(String::as_str);
            let closest =
                Some(text).filter(|text| text.len() <= LONGEST_QUOTE).and_then(|text| closest_name(text, words()));
            let guess = closest.map(|word| format!("the closest is `{word}`; ")).unwrap_or_default();
            let help = format!("{guess}the choices are `{}`", words().collect::<Vec<_>>().join("`, `"));
            let problem = place.problem(format!("{} cannot be `{text}`", subject(place))).help(help);
            return Some((problem, closest.map_or_else(|| form.stand_in(), Json::from)));
        }
        (Json::Number(number), Shape::Number { least, most, .. }) => {
            let number = number.as_f64().unwrap_or_default();
            let help = match (least, most) {
                (Some(least), _) if number < *least => format!("it must be at least {least}"),
                (_, Some(most)) if number > *most => format!("it must be at most {most}"),
                _ => return None,
            };
            place.problem(format!("{} is out of range", subject(place))).help(help)
        }
        _ => return None,
    };
    Some((problem, form.stand_in()))
}

fn kind_problem(node: &Node, shape: &Shape, place: &Place) -> Problem {
    let subject = subject(place);
    let noun = shape.noun();
    if let Some(written) = &node.written {
        let message = format!("{subject} must be {noun}, which the value of `{written}` is not");
        return place.problem(message).help(format!("it is written as in `{}`", shape.example()));
    }
    let problem = place.problem(format!("{subject} must be {noun}, not {}", node.kind()));
    match (&node.value, &shape.forms()[..]) {
        (Value::Table(_), [Shape::List(_)]) => {
            problem.help("put it in `[ ]`, or double the brackets of its heading, as in `[[a.b]]`")
        }
        (Value::List(_), [Shape::Map(_)]) => {
            problem.help(format!("give each item a name, under a heading with single brackets: `[{place}.NAME]`"))
        }
        _ => problem.help(written_as(shape, place)),
    }
}

pub(crate) fn variable_problem(error: &VariableError, place: &Place) -> Problem {
    match error {
        VariableError::Unset(name)
            if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') =>
        {
            place.problem(error.to_string()).help(format!("set it, or give a default: `${{{name}:-default}}`"))
        }
        // What stands in place of a name may hold a password, as in `${URL:postgres://…}`.
        _ => place
            .problem(format!("{} has a `${{` that is not a variable", subject(place)))
            .help("write `${NAME}` or `${NAME:-default}`, or `$${` for the characters themselves"),
    }
}

fn written_as(shape: &Shape, place: &Place) -> String {
    match place.0.last().filter(|part| !is_index(part)) {
        Some(key) => format!("write it as in `{key} = {}`", shape.example()),
        None => format!("write it as in `{}`", shape.example()),
    }
}

/// What a message calls a place. It leaves out the way there, so that a step shared by many pipelines is reported once.
fn subject(place: &Place) -> String {
    match &place.0[..] {
        [] => "the project".into(),
        [.., list, index] if is_index(index) => format!("an item of `{list}`"),
        [.., key] => format!("`{key}`"),
    }
}

fn is_index(part: &str) -> bool {
    part.parse::<usize>().is_ok()
}

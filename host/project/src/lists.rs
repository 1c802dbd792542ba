//! Named lists of steps: `[[steps.NAME]]` defines one, and `{ use = "NAME" }` splices it in.

use std::collections::HashSet;

use indexmap::IndexMap;
use millrace_model::{Place, Variables};

use crate::{
    conform::variable_problem,
    report::suggest,
    tree::{Finding, Layer, Node, Origin, Value},
};

const MAX_DEPTH: usize = 8;
/// Bounds what a small file can grow to by using lists that use lists.
const MAX_SPLICED_BYTES: usize = 8 << 20;

pub(crate) struct StepLists {
    lists: IndexMap<String, List>,
    variables: Variables,
    used: HashSet<String>,
    spliced_bytes: usize,
}

struct List {
    /// Where it was last added to.
    origin: Origin,
    steps: Vec<Node>,
}

impl StepLists {
    pub fn new(variables: &Variables) -> Self {
        Self { lists: IndexMap::new(), variables: variables.clone(), used: HashSet::new(), spliced_bytes: 0 }
    }

    /// Takes the lists out of a document, each after any of its name that was taken before.
    pub fn take_from(&mut self, document: &mut Node, findings: &mut Vec<Finding>) {
        const HELP: &str = "begin each step of a named list with `[[steps.NAME]]`";
        let place = Place::default().at("steps");
        let Some(node) = document.remove("steps") else { return };
        let Value::Table(lists) = node.value else {
            let message = format!("`steps` outside a pipeline must be a table of named lists, not {}", node.kind());
            return findings.push((node.origin, place.problem(message).help(HELP)));
        };
        for (name, node) in lists {
            let list = self.lists.entry(name.clone()).or_insert(List { origin: node.origin, steps: Vec::new() });
            list.origin = node.origin;
            if let Value::List(steps) = node.value {
                list.steps.extend(steps);
            } else {
                let message = format!("`steps.{name}` must be a list, not {}", node.kind());
                findings.push((node.origin, place.at(name).problem(message).help(HELP)));
            }
        }
    }

    /// Replaces each `use` among `steps`. If the document is `incomplete`, an unknown list is passed over.
    pub fn splice(
        &mut self,
        steps: Vec<Node>,
        place: &Place,
        incomplete: bool,
        findings: &mut Vec<Finding>,
    ) -> Vec<Node> {
        let mut spliced = Vec::new();
        // The steps still to look at, last first, each with the lists that led to it.
        let mut pending: Vec<(Node, Vec<usize>)> = steps.into_iter().rev().map(|step| (step, Vec::new())).collect();
        while let Some((mut step, mut through)) = pending.pop() {
            let Some(reference) = step.remove("use") else {
                spliced.push(step);
                continue;
            };
            let known = findings.len();
            let mut report = |problem| findings.push((reference.origin, problem));
            if !matches!(&step.value, Value::Table(others) if others.is_empty()) {
                report(place.problem("`use` cannot have other keys beside it").help("make them a step of their own"));
            }
            let name = match reference.as_str().map(|name| self.variables.expand(name)) {
                Some(Ok(name)) => name,
                Some(Err(error)) => {
                    report(variable_problem(&error, &place.at("use")));
                    continue;
                }
                None => {
                    let message = format!("`use` must be text, not {}", reference.kind());
                    report(place.problem(message).help("write it as in `{ use = \"ignore\" }`"));
                    continue;
                }
            };
            let written = reference.as_str().unwrap_or_default();
            match self.lists.get_full(&name) {
                None if incomplete || name.is_empty() => {}
                None => {
                    let problem = place.problem(format!("there is no list of steps `{written}`"));
                    let problem = problem.help(format!("define it with `[[steps.{written}]]`"));
                    report(suggest(problem, &name, self.lists.keys(), known));
                }
                Some((index, ..)) if through.contains(&index) => {
                    report(place.problem(format!("the list `{written}` uses itself")).help("remove this `use`"));
                }
                Some(_) if through.len() == MAX_DEPTH || self.spliced_bytes > MAX_SPLICED_BYTES => {
                    let limits = format!("{MAX_DEPTH} deep and {} MiB in all", MAX_SPLICED_BYTES >> 20);
                    report(place.problem("the lists of steps grow too large").help(format!("they may be {limits}")));
                }
                Some((index, _, list)) => {
                    self.spliced_bytes += list.steps.iter().map(Node::weight).sum::<usize>();
                    through.push(index);
                    pending.extend(list.steps.iter().rev().map(|step| (step.clone(), through.clone())));
                }
            }
            self.used.insert(name);
        }
        spliced
    }

    /// Reports the project's own lists that nothing uses: a misspelt name would else drop its steps in silence.
    pub fn report_unused(&self, findings: &mut Vec<Finding>) {
        let used: Vec<&String> = self.lists.keys().filter(|name| self.used.contains(*name)).collect();
        for (name, list) in &self.lists {
            if list.origin.layer == Layer::Own && !list.steps.is_empty() && !self.used.contains(name) {
                let problem =
                    Place::default().at("steps").at(name).problem(format!("no pipeline uses the list `{name}`"));
                let mut problem = suggest(problem, name, used.iter().copied(), findings.len());
                let hint = problem.help.map(|hint| format!("; of the lists in use, {hint}")).unwrap_or_default();
                problem.help = Some(format!("add `{{ use = \"{name}\" }}` to some steps, or remove the list{hint}"));
                findings.push((list.origin, problem));
            }
        }
    }
}

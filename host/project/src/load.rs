//! From a file, a preset or JSON to a checked definition.

use std::{
    collections::HashSet,
    fmt,
    fs::File,
    io::{self, Read},
    path::{self, Path, PathBuf},
};

use millrace_model::{
    Place, Problem, Variables,
    definition::{Pipeline, Project},
};
use serde::de::DeserializeOwned;

use crate::{
    Locator, Report,
    conform::{Conformer, conceal, variable_problem},
    lists::StepLists,
    parse::parse,
    report::{Files, MOST_PROBLEMS, printable, suggest},
    shape::SCHEMA,
    tree::{Finding, Layer, Node, Origin, Value},
    validate, validate_project,
};

/// The size of the largest project file that is read.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// Which project to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    File(PathBuf),
    /// A preset as it is, with the current folder as the project's.
    Preset(String),
}

/// A project file that is built in.
#[derive(Clone, Copy, Debug)]
pub struct Preset<'a> {
    pub name: &'a str,
    pub toml: &'a str,
}

/// A project in whose file nothing is wrong that could be seen without a database.
#[derive(Clone)]
pub struct Loaded {
    /// With its preset, step lists and variables worked in, and absolute paths to its plugins.
    pub project: Project,
    /// The absolute path of the project's folder.
    pub dir: PathBuf,
    /// The preset that it is, or extends.
    pub preset: Option<String>,
    pub locator: Locator,
    /// Paths of plugins that lead to no file. They stop only what needs the code, and so not `status` or `abort`.
    pub absent_plugins: Report,
}

/// Leaves out the project, whose `database` may hold a password.
impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loaded").field("dir", &self.dir).field("locator", &self.locator).finish_non_exhaustive()
    }
}

/// Reads a project, or reports all that is wrong with it.
pub fn load(input: Input, presets: &[Preset<'_>], variables: &Variables) -> Result<Loaded, Report> {
    let (own, preset) = match &input {
        Input::File(path) => (path.display().to_string(), None),
        Input::Preset(name) => (format!("preset {name}"), Some(name.clone())),
    };
    let files = Files { own, extended: String::new() };
    let mut loader = Loader { presets, variables, files, preset, findings: Vec::new(), absent: Vec::new() };
    match loader.load(&input) {
        Some(loaded) if loader.findings.is_empty() => Ok(loaded),
        _ => Err(loader.files.printable_report([loader.findings, loader.absent].concat())),
    }
}

/// Reads a pipeline as the API takes and the store keeps it, with the checks that a file gets.
///
/// Null counts as absent. `${NAME}` is not expanded: what the store holds was expanded once already,
/// and a client must not be shown the server's environment.
pub fn pipeline_from_json(name: &str, json: &serde_json::Value) -> Result<Pipeline, Vec<Problem>> {
    let place = Place::pipeline(name);
    let mut conformer = Conformer::default();
    let pipeline = match conformer.value(Node::from_json(json), SCHEMA.shape("Pipeline"), &place) {
        Some(node) => deserialize::<Pipeline>(&node, &place),
        None => Err(place.problem("a pipeline must be a table, not null")),
    };
    let further = pipeline.as_ref().map_or_else(|problem| vec![problem.clone()], |pipeline| validate(pipeline, name));
    let mut problems: Vec<Problem> = conformer.findings.into_iter().map(|(_, problem)| problem).collect();
    problems.extend(outside(further, &conformer.repaired));
    match pipeline {
        Ok(pipeline) if problems.is_empty() => Ok(pipeline),
        _ => Err(problems.into_iter().take(MOST_PROBLEMS).map(printable).collect()),
    }
}

struct Loader<'a> {
    presets: &'a [Preset<'a>],
    variables: &'a Variables,
    files: Files,
    preset: Option<String>,
    findings: Vec<Finding>,
    /// The plugins that have no file.
    absent: Vec<Finding>,
}

impl Loader<'_> {
    /// Returns `None` only after a finding.
    fn load(&mut self, input: &Input) -> Option<Loaded> {
        let (text, dir) = self.read(input).map_err(|finding| self.findings.push(finding)).ok()?;
        let mut lists = StepLists::new(self.variables);
        let mut document = parse(&text, Layer::Own, &mut self.findings)?;
        let mut preset = document.remove("extends").and_then(|name| self.extended(&name));
        let incomplete = !self.findings.is_empty();
        for layer in preset.iter_mut().chain([&mut document]) {
            lists.take_from(layer, &mut self.findings);
        }
        if let Some(preset) = preset {
            document = overlay(preset, document, self.variables);
        }

        let mut conformer =
            Conformer { variables: Some(self.variables), lists: Some(lists), incomplete, ..Conformer::default() };
        let root = conformer.value(document, SCHEMA.shape("Project"), &Place::default());
        let root = root.filter(|_| !incomplete && !conformer.is_overwhelmed());
        self.findings.append(&mut conformer.findings);
        let root = root?;
        conformer.lists.iter().for_each(|lists| lists.report_unused(&mut self.findings));

        let mut project = deserialize::<Project>(&root, &Place::default());
        let (problems, absent) = match &mut project {
            Ok(project) => (validate_project(project), find_plugins(project, &dir)),
            Err(problem) => (vec![problem.clone()], Vec::new()),
        };
        let locate = |mut problem: Problem| {
            let (node, _) = root.nearest(&problem.place);
            if let (Some(written), Some(text)) = (&node.written, node.as_str()) {
                problem.message = conceal(&problem.message, text, written);
            }
            (node.origin, problem)
        };
        self.findings.extend(outside(problems, &conformer.repaired).into_iter().map(locate));
        self.absent.extend(outside(absent, &conformer.repaired).into_iter().map(locate));
        Some(Loaded {
            project: project.ok()?,
            dir,
            preset: self.preset.take(),
            absent_plugins: self.files.printable_report(self.absent.clone()),
            locator: Locator { files: self.files.clone(), root },
        })
    }

    /// The project's text and its folder.
    fn read(&self, input: &Input) -> Result<(String, PathBuf), Finding> {
        let whole = |problem| (Origin::default(), problem);
        let (text, folder) = match input {
            Input::File(path) => (read_text(path)?, path.parent().filter(|parent| *parent != Path::new(""))),
            Input::Preset(name) => (self.preset(name, name).map_err(whole)?.to_owned(), None),
        };
        let dir = path::absolute(folder.unwrap_or(Path::new(".")));
        Ok((text, dir.map_err(|error| whole(Place::default().problem(format!("its folder is unknown: {error}"))))?))
    }

    /// The preset that `extends` names.
    fn extended(&mut self, extends: &Node) -> Option<Node> {
        let place = Place::default().at("extends");
        let text = match extends.as_str().map(|written| (written, self.variables.expand(written))) {
            Some((written, Ok(name))) if name.is_empty() && !written.is_empty() => return None,
            Some((written, Ok(name))) => {
                self.files.extended = format!("preset {name}");
                self.preset = Some(name.clone());
                self.preset(&name, written).map_err(|problem| Problem { place, ..problem })
            }
            Some((_, Err(error))) => Err(variable_problem(&error, &place)),
            None => {
                let problem = place.problem(format!("`extends` must be text, not {}", extends.kind()));
                Err(problem.help("name one preset, as in `extends = \"NAME\"`"))
            }
        };
        let text = text.map(str::to_owned).map_err(|problem| self.findings.push((extends.origin, problem))).ok()?;
        parse(&text, Layer::Extended, &mut self.findings)
    }

    fn preset(&self, name: &str, written: &str) -> Result<&str, Problem> {
        self.presets.iter().find(|preset| preset.name == name).map(|preset| preset.toml).ok_or_else(|| {
            let names: Vec<String> = self.presets.iter().map(|preset| preset.name.to_owned()).collect();
            suggest(Place::default().problem(format!("there is no preset `{written}`")), name, &names, 0)
        })
    }
}

fn read_text(path: &Path) -> Result<String, Finding> {
    let finding = |line, message: String, help| {
        (Origin { layer: Layer::Own, line }, Place::default().problem(message).help(help))
    };
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)).map_err(
        |error| match error.kind() {
            io::ErrorKind::NotFound => finding(
                0,
                "there is no such file".into(),
                "write one with `millrace init`, or name a project with `-f FILE` or `--preset NAME`",
            ),
            _ => finding(0, format!("it cannot be read: {error}"), "name a project file that this user may read"),
        },
    )?;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("it is larger than {} MiB, the limit for a project file", MAX_FILE_BYTES >> 20);
        return Err(finding(0, message, "keep long lists of rules in a table, and read them with `lookups`"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        finding(line, "this is not UTF-8 text".into(), "save the file with the encoding UTF-8")
    })
}

/// Lays a project over its preset: tables merge key by key, in the preset's order, and other values replace.
fn overlay(mut under: Node, over: Node, variables: &Variables) -> Node {
    let is_absent = |text: &str| !text.is_empty() && variables.expand(text).is_ok_and(|text| text.is_empty());
    if over.as_str().is_some_and(is_absent) {
        return under;
    }
    match (&mut under.value, over.value) {
        (Value::Table(entries), Value::Table(overrides)) => {
            for (key, node) in overrides {
                match entries.get_mut(&key) {
                    Some(entry) => *entry = overlay(entry.clone(), node, variables),
                    None => drop(entries.insert(key, node)),
                }
            }
        }
        (value, other) => *value = other,
    }
    Node { origin: over.origin, ..under }
}

/// Makes the plugins' paths absolute, and reports those that lead to no file.
fn find_plugins(project: &mut Project, dir: &Path) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, path) in &mut project.plugins {
        let written = std::mem::replace(path, dir.join(&*path));
        let fault = match path.metadata() {
            Ok(metadata) if metadata.is_file() => continue,
            Ok(_) => "is not a file".to_owned(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => "does not exist".to_owned(),
            Err(error) => format!("cannot be read: {error}"),
        };
        let message = format!("plugin `{name}`: `{}` {fault}", written.display());
        let help = "name the `.wasm` file that `millrace plugin build` leaves, relative to the project file";
        problems.push(Place::default().at("plugins").at(name).problem(message).help(help));
    }
    problems
}

/// Fails only on a rule that the schema does not express.
fn deserialize<T: DeserializeOwned>(node: &Node, place: &Place) -> Result<T, Problem> {
    use serde_path_to_error::Segment;
    serde_path_to_error::deserialize(node.to_json()).map_err(|error| {
        let place = error.path().iter().fold(place.clone(), |place, segment| match segment {
            Segment::Seq { index } => place.at(index),
            Segment::Map { key } | Segment::Enum { variant: key } => place.at(key),
            Segment::Unknown => place,
        });
        place.problem(error.inner().to_string()).help("the reference in docs/project-file.md says what it may be")
    })
}

/// The problems that are not at or under a place that was repaired, and so reported already.
fn outside(mut problems: Vec<Problem>, repaired: &[Place]) -> Vec<Problem> {
    let repaired: HashSet<&[String]> = repaired.iter().map(|place| place.0.as_slice()).collect();
    problems.retain(|Problem { place, .. }| !(0..=place.0.len()).any(|depth| repaired.contains(&place.0[..depth])));
    problems
}

//! The authoring commands of `millrace plugin`.

use std::{
    fmt::Display,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use millrace_model::{Span, StepKind};
use millrace_sandbox::{MAX_PLUGIN_SIZE, Plugin, Sandbox, SandboxOptions};
use serde::Serialize;
use serde_json::json;

use crate::{
    Language, Usage, bench, case, check, kit,
    project::{MANIFEST, Project, shown},
    report::Summary,
    scaffold, toolchain, usage,
};

/// How often `--watch` looks at the files.
const WATCH_PERIOD: Duration = Duration::from_millis(200);

/// The commands that need neither a database nor a server.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Writes a working plugin, with its tests, into a new folder.
    New {
        /// The plugin's name, and its folder.
        name: PathBuf,
        /// The language to write it in.
        #[arg(long)]
        lang: Language,
        /// What it does to rows.
        #[arg(long, default_value = "filter", value_parser = kinds())]
        kind: StepKind,
        /// Reports as JSON.
        #[arg(long)]
        json: bool,
    },
    /// Compiles the plugin to NAME.wasm in its folder, and checks that the sandbox accepts it.
    Build {
        /// The plugin's folder.
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Tests it too, and does both again whenever a file changes.
        #[arg(long)]
        watch: bool,
        /// Reports as JSON.
        #[arg(long)]
        json: bool,
    },
    /// Runs the built plugin's cases in the sandbox: whole, and then split, flushed and merged in other ways.
    Test {
        #[command(flatten)]
        subject: Subject,
        /// Rewrites the expectations that do not hold.
        #[arg(long)]
        update: bool,
        /// Also writes a JUnit report to this file.
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
        /// Reports as JSON.
        #[arg(long)]
        json: bool,
    },
    /// Measures the built plugin's rows per second and peak memory, on the rows of its largest case.
    Bench {
        #[command(flatten)]
        subject: Subject,
        /// How long to measure for.
        #[arg(long, default_value = "3s")]
        time: Span,
        /// Hands the plugin dictionary-encoded columns.
        #[arg(long)]
        dictionary: bool,
        /// Reports as JSON.
        #[arg(long)]
        json: bool,
    },
}

/// A built plugin and its cases.
#[derive(Debug, clap::Args)]
pub struct Subject {
    /// Case files, folders of them, or a plugin's folder. Default: tests/ of the plugin that you are in.
    cases: Vec<PathBuf>,
    /// The plugin to run, in place of the one that `plugin build` left.
    #[arg(long, value_name = "FILE")]
    wasm: Option<PathBuf>,
}

fn kinds() -> impl TypedValueParser<Value = StepKind> {
    PossibleValuesParser::new(["filter", "map", "transform", "aggregator", "ordered"])
        .try_map(|kind| kind.parse::<StepKind>())
}

impl Command {
    /// Blocks, and prints its own report and errors. Exits with 1 if a build or a case fails, and with 2 on bad
    /// usage or a case that cannot be read.
    pub fn run(self) -> ExitCode {
        ExitCode::from(
            self.try_run().inspect_err(complain).unwrap_or_else(|error| if error.is::<Usage>() { 2 } else { 1 }),
        )
    }

    fn try_run(self) -> Result<u8> {
        match self {
            Self::New { name, lang, kind, json } => {
                let project = scaffold::create(&name, lang, kind)?;
                let report = json!({ "name": project.name, "dir": project.dir.to_string_lossy() });
                let name = name.display();
                let next = "millrace plugin build\n  millrace plugin test";
                say(json, &report, format_args!("Created a {lang} {kind} in {name}. Next:\n  cd {name}\n  {next}"));
            }
            Self::Build { dir, watch: true, json } => watch(&Project::find(&dir)?, json),
            Self::Build { dir, watch: false, json } => drop(build(&Project::find(&dir)?, json)?),
            Self::Test { subject, update, junit, json } => {
                let (wasm, cases) = subject.resolve()?;
                let summary = test(&load(&wasm)?, &wasm, &cases, update, json);
                junit.iter().try_for_each(|path| summary.write_junit(path))?;
                return Ok(summary.exit_code());
            }
            Self::Bench { subject, time, dictionary, json } => {
                let (wasm, cases) = subject.resolve()?;
                let measurement = bench::measure(&load(&wasm)?, &cases, time.0, dictionary)?;
                say(json, &measurement, &measurement);
            }
        }
        Ok(0)
    }
}

impl Subject {
    /// The component's file, and the case files.
    fn resolve(self) -> Result<(PathBuf, Vec<PathBuf>)> {
        let here = Path::new(".");
        let paths = match &self.cases[..] {
            [] => vec![shown(&Project::find(here)?.cases())],
            given => {
                let cases_of =
                    |path: &PathBuf| if path.join(MANIFEST).is_file() { path.join("tests") } else { path.clone() };
                given.iter().map(cases_of).collect()
            }
        };
        let cases = case::find(&paths)?;
        if let Some(wasm) = self.wasm {
            return Ok((wasm, cases));
        }
        let project = Project::find(&paths[0]).or_else(|_| Project::find(here))?;
        let wasm = shown(&project.wasm());
        project.check_built()?;
        Ok((wasm, cases))
    }
}

/// A component that the sandbox refuses does not replace the last one.
fn build(project: &Project, json: bool) -> Result<Plugin> {
    eprintln!("Compiling `{}`. A first build can take a few minutes.", project.name);
    let component = toolchain::compile(project)?;
    eprintln!("Checking it in the sandbox.");
    let plugin = Sandbox::new(SandboxOptions::default()).compile(&component)?;
    let wasm = project.wasm();
    kit::replace(&wasm, &component)?;
    let report = json!({ "wasm": wasm.to_string_lossy(), "bytes": component.len(), "digest": plugin.digest() });
    say(json, &report, format_args!("Built {} ({})", shown(&wasm).display(), ByteSize(component.len() as u64)));
    Ok(plugin)
}

fn load(wasm: &Path) -> Result<Plugin> {
    let unreadable = |error| usage!("cannot read {}: {error}", wasm.display());
    if fs::metadata(wasm).map_err(unreadable)?.len() > MAX_PLUGIN_SIZE.0 as u64 {
        return Err(usage!("{} is larger than the {MAX_PLUGIN_SIZE} that a plugin may be", wasm.display()));
    }
    let component = fs::read(wasm).map_err(unreadable)?;
    Sandbox::new(SandboxOptions::default()).compile(&component).with_context(|| wasm.display().to_string())
}

fn test(plugin: &Plugin, wasm: &Path, cases: &[PathBuf], update: bool, json: bool) -> Summary {
    let verdicts = cases.iter().map(|path| check::check(plugin, path, update)).inspect(|verdict| {
        if !json {
            print(verdict);
        }
    });
    let summary = Summary::new(wasm.file_stem().unwrap_or_default().display().to_string(), verdicts.collect());
    say(json, &summary, &summary);
    summary
}

/// Looks at the files' times, which works on every file system and misses no edit that is made during a build.
fn watch(project: &Project, json: bool) -> ! {
    let mut seen = None;
    let mut plugin = None;
    loop {
        let files = (project.sources(), project.case_files());
        if seen.as_ref() != Some(&files) {
            if seen.is_none_or(|(sources, _)| sources != files.0) {
                let built = Project::find(&project.dir).and_then(|project| build(&project, json));
                plugin = built.inspect_err(complain).ok();
            }
            if let Some(plugin) = &plugin {
                match case::find(&[shown(&project.cases())]) {
                    Ok(cases) => drop(test(plugin, &project.wasm(), &cases, false, json)),
                    Err(error) => complain(&error),
                }
            }
            eprintln!("Waiting for changes; press Ctrl-C to stop.");
        }
        seen = Some(files);
        thread::sleep(WATCH_PERIOD);
    }
}

fn complain(error: &anyhow::Error) {
    eprintln!("error: {error:#}");
}

fn say(json: bool, report: &impl Serialize, text: impl Display) {
    if json { print(serde_json::to_string(report).expect("a report is JSON")) } else { print(text) }
}

/// A reader that has gone, such as `head`, is no failure of the command.
fn print(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

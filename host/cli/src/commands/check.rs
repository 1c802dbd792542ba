//! `millrace check`.

use millrace_engine::{Action, Applied, CheckOptions, Error};
use millrace_model::Place;
use millrace_project::{Diagnostic, Report, Severity};
use millrace_server::Mistake;
use serde::Serialize;
use serde_json::json;

use super::serve::DEFAULT_ADDRESS;
use crate::{
    Failure,
    output::Format,
    project::{Project, ProjectArgs, environment},
};

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    project: ProjectArgs,
}

/// What `--json` prints for each finding: the API's form of it, and where it is written.
#[derive(Serialize)]
struct Finding<'a> {
    severity: String,
    file: &'a str,
    line: Option<usize>,
    #[serde(flatten)]
    mistake: Mistake,
}

impl<'a> From<&'a Diagnostic> for Finding<'a> {
    fn from(Diagnostic { severity, file, line, problem }: &'a Diagnostic) -> Self {
        Self { severity: severity.to_string(), file, line: *line, mistake: problem.clone().into() }
    }
}

impl Check {
    pub async fn run(self) -> Result<(), Failure> {
        let report = match self.report().await.or_else(Failure::into_report) {
            Ok(report) => report,
            Err(failure) if self.format.json => return self.print_failure(failure),
            Err(failure) => return Err(failure),
        };
        if report.has_errors() && !self.format.json {
            return Err(report.into());
        }
        let findings: Vec<Finding> = report.diagnostics.iter().map(Finding::from).collect();
        self.format.print(&json!({ "findings": findings }), || {
            format!("{}\nThe project is ready to run.", report.to_string().trim_end())
        })?;
        if report.has_errors() { Err(Failure::reported(2)) } else { Ok(()) }
    }

    async fn report(&self) -> Result<Report, Failure> {
        let (loaded, variables) = self.project.load(environment())?;
        if !loaded.absent_plugins.is_empty() {
            return Ok(loaded.absent_plugins);
        }
        examine(&Project::open(loaded, variables, None).await?).await
    }

    /// Prints why the project could not be examined, as its one finding.
    fn print_failure(&self, failure: Failure) -> Result<(), Failure> {
        let file = self.project.name();
        let mistake = Place::default().problem(failure.message()).into();
        let finding = Finding { severity: Severity::Error.to_string(), file: &file, line: None, mistake };
        self.format.print(&json!({ "findings": [finding] }), String::new)?;
        Err(failure)
    }
}

async fn examine(project: &Project) -> Result<Report, Failure> {
    let file = project.definitions().await?;
    let engine = &project.engine;
    let locator = &project.loaded.locator;
    project.publisher()?;
    let candidates = engine.definitions().candidates(&file.plugins).await.map_err(|error| project.explain(error))?;
    let findings = engine
        .definitions()
        .check(&file.pipelines, &candidates, CheckOptions { all_tenants: true, before_reset: false })
        .await?;
    let mut report = locator.report(findings.notes).with_severity(Severity::Note);
    report.append(locator.report(findings.warnings).with_severity(Severity::Warning));
    if let Some(drill4j) = &project.drill4j {
        let (version, is_known) = drill4j.describe_version(engine).await;
        report.append(locator.report(vec![version]).with_severity(if is_known {
            Severity::Note
        } else {
            Severity::Warning
        }));
    }
    if let Some(drill4j) = project.drill4j.as_ref().filter(|_| findings.errors.is_empty()) {
        report.append(locator.report(Vec::from_iter(drill4j.unmigrated(engine).await?)));
        let listen = environment().get("MILLRACE_LISTEN").unwrap_or(DEFAULT_ADDRESS).to_owned();
        let traps = drill4j.traps(engine, &project.loaded.project, &listen).await?;
        report.append(locator.report(traps).with_severity(Severity::Warning));
    }
    match engine.definitions().unapplied(file).await {
        Ok(changes) => {
            let changed =
                changes.iter().filter(|it| it.action == Action::Change).map(|Applied { object, name, .. }| {
                    object.place(name).problem(format!(
                        "{object} `{name}` has changed; the next `apply`, `run` or `serve` puts that in force"
                    ))
                });
            report.append(locator.report(changed.collect::<Vec<_>>()).with_severity(Severity::Note));
        }
        Err(Error::Definition(conflicts)) => report.append(locator.report(conflicts)),
        Err(error) => return Err(error.into()),
    }
    report.append(locator.report(findings.errors));
    Ok(report)
}

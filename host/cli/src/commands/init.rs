//! `millrace init`.

mod draft;
mod from_query;
mod from_table;
mod grouped;
mod lexemes;

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use draft::{Draft, Naming};
use grouped::Grouped;
use itertools::Itertools;
use millrace_engine::{Candidates, CheckOptions};
use millrace_postgres::{Database, Role};

use crate::{
    Failure, output,
    project::{FILE_NAME, PRESETS, Project, ProjectArgs, environment},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("start").args(["preset", "table", "sql"]))]
pub struct Init {
    /// The folder to write in. Default: this one.
    folder: Option<PathBuf>,
    /// Starts from a built-in project.
    #[arg(long, value_parser = PRESETS.map(|preset| preset.name))]
    preset: Option<String>,
    /// Starts from a table of the database in DATABASE_URL, with a cursor, a time and a rollup that suit it.
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Starts from a GROUP BY query of that database, and keeps a table equal to it.
    #[arg(long, value_name = "QUERY")]
    sql: Option<String>,
}

impl Init {
    pub async fn run(self) -> Result<(), Failure> {
        let folder = self.folder.clone().unwrap_or_default();
        refuse_if_taken(&folder.join(FILE_NAME))?;
        if let Some(draft) = self.draft().await? {
            write(&folder, &[(FILE_NAME, draft.to_string().as_str())])?;
            let notes = draft.notes.iter().map(|note| format!("\n{note}")).join("");
            return output::print(format_args!(
                "{notes}\n\nNext:\n  millrace run\n  millrace sql 'select * from {} limit 5'",
                draft.naming.table
            ));
        }
        if self.preset.is_some() {
            write(&folder, &[(FILE_NAME, millrace_drill4j::STARTER)])?;
            return output::print("\nNext:\n  millrace check\n  millrace run");
        }
        let files = [
            (FILE_NAME, include_str!("../../templates/millrace.toml")),
            ("sample.sql", include_str!("../../templates/sample.sql")),
        ];
        write(&folder, &files)?;
        output::print(
            "\nNext:\n  millrace sql < sample.sql\n  millrace run\n  \
             millrace sql 'select * from metrics.hourly order by hour desc limit 5'",
        )
    }

    /// A project for the table or the query, if either is given. It changes nothing in the database.
    async fn draft(&self) -> Result<Option<Draft>, Failure> {
        let drafts = if let Some(table) = &self.table {
            let database = connect().await?;
            let profile = database.profile(table).await.map_err(Failure::usage)?;
            from_table::drafts(&database, &profile).await?
        } else if let Some(query) = &self.sql {
            let database = connect().await?;
            let grouped = Grouped::read(&database, query).await?;
            let naming = Naming::free(&database, &grouped.tables[0].profile, "summary").await?;
            from_query::drafts(&grouped, &naming)
        } else {
            return Ok(None);
        };
        let mut problems = Vec::new();
        for draft in drafts {
            problems = problems_of(&draft).await?;
            if problems.is_empty() {
                return Ok(Some(draft));
            }
        }
        Err(Failure::usage(format!("cannot make a project of this: {}", output::printable(&problems.join("\n")))))
    }
}

async fn connect() -> Result<Database, Failure> {
    let variables = environment();
    let url = variables.get("DATABASE_URL").ok_or_else(|| {
        Failure::usage("which database?\n  help: set DATABASE_URL, as in postgres://user:password@host:5432/name")
    })?;
    Ok(Database::connect(url, Role::Source, 1).await?)
}

/// What `check` would refuse in it.
async fn problems_of(draft: &Draft) -> Result<Vec<String>, Failure> {
    let folder = tempfile::tempdir().map_err(Failure::failed)?;
    let file = folder.path().join(FILE_NAME);
    fs::write(&file, draft.to_string()).map_err(Failure::failed)?;
    let arguments = ProjectArgs { file: Some(file), preset: None };
    let (loaded, variables) = match arguments.load(environment()) {
        Ok(loaded) => loaded,
        Err(failure) => return Ok(vec![failure.message().to_owned()]),
    };
    let project = Project::open(loaded, variables, None).await?;
    let candidates = Candidates::new();
    let pipelines = &project.loaded.project.pipelines;
    let findings = project.engine.definitions().check(pipelines, &candidates, CheckOptions::default()).await?;
    Ok(findings.errors.into_iter().map(|problem| problem.message).collect())
}

fn refuse_if_taken(path: &Path) -> Result<(), Failure> {
    match path.exists() {
        true => Err(Failure::usage(format!("{} already exists, and is left as it is", path.display()))),
        false => Ok(()),
    }
}

fn write(folder: &Path, files: &[(&str, &str)]) -> Result<(), Failure> {
    files.iter().try_for_each(|(name, _)| refuse_if_taken(&folder.join(name)))?;
    for (name, text) in files {
        let path = folder.join(name);
        let written = fs::create_dir_all(folder).and_then(|()| File::create_new(&path)?.write_all(text.as_bytes()));
        written.map_err(|error| Failure::failed(format!("cannot write {}: {error}", path.display())))?;
        output::print(format_args!("Wrote {}", path.display()))?;
    }
    Ok(())
}

//! A project of one source and one rollup, and its text.

use std::fmt;

use itertools::Itertools;
use millrace_model::Zone;
use millrace_postgres::{Database, TableProfile, sql::TableName};

use crate::Failure;

/// Leaves room in a name for what is added to it.
const MAX_STEM_CHARS: usize = 40;

#[derive(Clone)]
pub struct Draft {
    pub naming: Naming,
    /// The lines of its source.
    pub source: Vec<String>,
    /// Where hours and days begin, unless that is in UTC.
    pub zone: Option<Zone>,
    pub by: Vec<String>,
    /// Names and expressions.
    pub columns: Vec<(String, String)>,
    /// What was chosen, for the person who asked.
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Naming {
    project: String,
    pipeline: String,
    output: &'static str,
    pub table: String,
}

impl Naming {
    /// Names after a source, for a table that is not there yet.
    pub async fn free(database: &Database, source: &TableProfile, output: &'static str) -> Result<Self, Failure> {
        let own = TableName::parse(&source.name).map_err(Failure::failed)?.table.to_lowercase();
        let plain = own.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(MAX_STEM_CHARS);
        let mut pipeline: String = plain.collect();
        if !pipeline.starts_with(|c: char| c.is_ascii_alphabetic()) {
            pipeline.insert(0, 't');
        }
        let mut project = format!("{pipeline}_{output}");
        for number in 2.. {
            if !database.has_table(&TableName { schema: Some("metrics".to_owned()), table: project.clone() }).await? {
                break;
            }
            project = format!("{pipeline}_{output}_{number}");
        }
        Ok(Self { table: format!("metrics.{project}"), project, pipeline, output })
    }
}

/// The zone of the database's other sessions, unless that is UTC or no zone of IANA's.
pub async fn usual_zone(database: &Database) -> Result<Option<Zone>, Failure> {
    let name = database.usual_zone().await?;
    Ok(name.parse().ok().filter(|_| !["UTC", "GMT"].contains(&name.trim_start_matches("Etc/"))))
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Naming { project, pipeline, output, table } = &self.naming;
        let zone = self.zone.map(|zone| setting("zone", &zone.to_string()));
        writeln!(
            f,
            "# The database is the one in DATABASE_URL. After an edit, `millrace diff` shows what it changes."
        )?;
        writeln!(f, "version = 1\n{}\n", setting("name", project))?;
        writeln!(f, "[pipelines.{pipeline}]\nschedule = \"0 * * * * ?\"  # each minute, under `millrace serve`\n")?;
        writeln!(f, "[pipelines.{pipeline}.source]\n{}\n", self.source.iter().chain(&zone).join("\n"))?;
        writeln!(f, "[pipelines.{pipeline}.outputs.{output}]\n{}\n", setting("table", table))?;
        writeln!(f, "[[pipelines.{pipeline}.outputs.{output}.steps]]\nplugin = \"rollup\"")?;
        writeln!(f, "with.by = {}", list(&self.by))?;
        if let Some(zone) = &zone {
            writeln!(f, "with.{zone}")?;
        }
        writeln!(f, "\n[pipelines.{pipeline}.outputs.{output}.steps.with.columns]")?;
        self.columns.iter().try_for_each(|(name, expression)| writeln!(f, "{}", setting(&key(name), expression)))
    }
}

pub fn setting(key: &str, text: &str) -> String {
    format!("{key} = {}", string(text))
}

pub fn list(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| string(text)).join(", "))
}

/// Text as a project file has it, in which no variable is then found.
pub fn string(text: &str) -> String {
    toml::Value::from(text.replace("${", "$${")).to_string()
}

pub fn key(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}

/// A column's name in an expression of `rollup`.
pub fn identifier(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { millrace_postgres::sql::name(name) }
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

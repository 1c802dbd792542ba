//! The authoring commands of `millrace plugin`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use millrace_model::StepKind;

use crate::{Language, Usage, kit, project::Project, scaffold, toolchain};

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
    },
    /// Compiles the plugin to NAME.wasm in its folder.
    Build {
        /// The plugin's folder.
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
}

fn kinds() -> impl TypedValueParser<Value = StepKind> {
    PossibleValuesParser::new(["filter", "map", "transform", "aggregator"]).try_map(|kind| kind.parse::<StepKind>())
}

impl Command {
    /// Blocks, and prints its own report and errors. Exits with 1 if a build or test fails, and 2 on bad usage or a bad case.
    pub fn run(self) -> ExitCode {
        self.try_run().unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        })
    }

    fn try_run(self) -> Result<ExitCode> {
        match self {
            Self::New { name, lang, kind } => {
                let project = scaffold::create(&name, lang, kind)?;
                println!("Created {}, with its cases in {}", name.display(), project.cases().display());
            }
            Self::Build { dir } => {
                let project = Project::find(&dir)?;
                let wasm = toolchain::compile(&project)?;
                kit::write(&project.wasm(), &wasm)?;
                println!("Built {}.wasm ({})", project.name, bytesize::ByteSize(wasm.len() as u64));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

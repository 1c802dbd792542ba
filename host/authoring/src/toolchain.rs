//! Turns a plugin's source into a component, with its language's own tools.

mod c;
pub(crate) mod component;
mod go;
mod js;
mod python;
mod rust;
mod tool;

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::tool::{Tool, output, run};
use crate::{kit, project::Project};

/// A language that has an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    C,
    Go,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Compiles the plugin to a component. What the tools print goes to standard error.
pub(crate) fn compile(project: &Project) -> Result<Vec<u8>> {
    kit::restore_sdk(project.language, &project.sdk())?;
    // Each returns a core module or a component.
    let build = match project.language {
        Language::Rust => rust::build,
        Language::Python => python::build,
        Language::Js => js::build,
        Language::C => c::build,
        Language::Go => go::build,
    };
    component::wrap(build(project)?)
}

//! A plugin's folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Language, usage};

/// The file that makes a folder a plugin's.
pub(crate) const MANIFEST: &str = "plugin.toml";

/// A plugin's folder, with what its `plugin.toml` says.
#[derive(Clone, Debug)]
pub(crate) struct Project {
    /// Absolute.
    pub dir: PathBuf,
    pub name: String,
    pub language: Language,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    pub language: Language,
}

impl Project {
    /// The plugin whose folder is `start` or holds it.
    pub fn find(start: &Path) -> Result<Self> {
        let start = start.canonicalize().map_err(|error| usage!("cannot open {}: {error}", start.display()))?;
        let Some(dir) = start.ancestors().find(|dir| dir.join(MANIFEST).is_file()) else {
            return Err(usage!(
                "there is no {MANIFEST} in {} or above it\n  \
                 help: go to a plugin's folder, or make one with `millrace plugin new NAME --lang LANG`",
                start.display()
            ));
        };
        let path = dir.join(MANIFEST);
        let invalid = |error: &dyn std::fmt::Display| usage!("{}: {error}", path.display());
        let text = fs::read_to_string(&path).map_err(|error| invalid(&error))?;
        let Manifest { name, language } = toml::from_str(&text).map_err(|error| invalid(&error))?;
        check_name(&name).map_err(|error| invalid(&error))?;
        Ok(Self { dir: dir.to_owned(), name, language })
    }

    /// Where `plugin build` leaves the component.
    pub fn wasm(&self) -> PathBuf {
        self.dir.join(format!("{}.wasm", self.name))
    }

    pub fn sdk(&self) -> PathBuf {
        self.dir.join("sdk")
    }

    pub fn cases(&self) -> PathBuf {
        self.dir.join("tests")
    }

    /// A folder for a toolchain's own files, made if it is missing. Git and `--watch` ignore it.
    #[allow(dead_code)]
    pub fn scratch(&self) -> Result<PathBuf> {
        let folder = self.dir.join("build");
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }
}

/// A name must do for a file, a URL and a package in each language.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(allowed) && name.len() <= 63 {
        return Ok(());
    }
    Err(usage!(
        "`{name}` cannot name a plugin\n  \
         help: use up to 63 lower-case letters, digits, `-` and `_`, beginning with a letter"
    ))
}

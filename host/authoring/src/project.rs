//! A plugin's folder.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::{Language, report, usage};

/// The file that makes a folder a plugin's.
pub(crate) const MANIFEST: &str = "plugin.toml";

/// A plugin's folder, with what its `plugin.toml` says.
#[derive(Clone, Debug)]
pub struct Project {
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

    /// Fails if there is no component, and warns if it is older than its sources.
    pub fn check_built(&self) -> Result<()> {
        let wasm = shown(&self.wasm());
        let Ok(built) = fs::metadata(&wasm).and_then(|file| file.modified()) else {
            return Err(usage!("there is no {}\n  help: run `millrace plugin build` first", wasm.display()));
        };
        if let Some((source, _)) = self.sources().into_iter().find(|(_, changed)| *changed > built) {
            eprintln!("warning: {} changed since the last `millrace plugin build`", shown(&source).display());
        }
        Ok(())
    }

    pub fn sdk(&self) -> PathBuf {
        self.dir.join("sdk")
    }

    pub fn cases(&self) -> PathBuf {
        self.dir.join("tests")
    }

    /// A folder for a toolchain's own files, made if it is missing. Git and `--watch` ignore it.
    pub fn scratch(&self) -> Result<PathBuf> {
        let folder = self.dir.join("build");
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// What a build may read, with the time of each file's last change.
    pub fn sources(&self) -> Vec<(PathBuf, SystemTime)> {
        const NOT_SOURCE: [&str; 7] = ["build", "node_modules", "sdk", "target", "tests", "venv", "README.md"];
        let wasm = self.wasm();
        changed_times(&self.dir, |entry| {
            entry.path() != wasm
                && !report::is_junit(entry.path())
                && (entry.depth() != 1 || !NOT_SOURCE.iter().any(|name| entry.file_name() == *name))
        })
    }

    /// The same for the cases and their rows.
    pub fn case_files(&self) -> Vec<(PathBuf, SystemTime)> {
        changed_times(&self.cases(), |_| true)
    }
}

fn changed_times(folder: &Path, wanted: impl Fn(&DirEntry) -> bool) -> Vec<(PathBuf, SystemTime)> {
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| !is_hidden(entry) && wanted(entry)).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| Some((file.path().to_owned(), file.metadata().ok()?.modified().ok()?))).collect()
}

/// Hidden files, and what editors and interpreters leave beside the real ones.
pub(crate) fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~') || name == "__pycache__"
}

/// A path as short as the current folder allows.
pub(crate) fn shown(path: &Path) -> PathBuf {
    let below = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    below.unwrap_or(path).to_owned()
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

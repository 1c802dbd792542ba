//! `plugin new`. `plugins/templates/README.md` describes what is put together.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use millrace_model::StepKind;

use crate::{
    Language, kit,
    project::{MANIFEST, Manifest, Project, check_name},
    usage,
};

/// Writes a starter plugin into `dir`, which must be missing or empty and gives the plugin its name.
pub(crate) fn create(dir: &Path, language: Language, kind: StepKind) -> Result<Project> {
    let name = dir.file_name().unwrap_or(dir.as_os_str()).to_string_lossy().into_owned();
    check_name(&name)?;
    if dir.exists() && fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_some()) {
        return Err(usage!("{} already exists\n  help: choose another name, or remove it", dir.display()));
    }
    for (path, content) in starter(&name, language, kind) {
        kit::write(&dir.join(path), &content)?;
    }
    let project = Project::find(dir)?;
    kit::restore_sdk(language, &project.sdk())?;
    Ok(project)
}

fn starter(name: &str, language: Language, kind: StepKind) -> BTreeMap<PathBuf, Vec<u8>> {
    let manifest = toml::to_string(&Manifest { name: name.to_owned(), language }).expect("a manifest is a table");
    let mut files = BTreeMap::from([(PathBuf::from(MANIFEST), manifest.into_bytes())]);
    let folders = [
        ("common".to_owned(), ""),
        (format!("{language}/common"), ""),
        (format!("{language}/{kind}"), ""),
        (format!("cases/{kind}"), "tests"),
    ];
    for (from, to) in folders {
        for (path, content) in kit::files(&format!("templates/{from}")) {
            let (path, content) = match path.strip_suffix(".tmpl") {
                Some(path) => (path, String::from_utf8_lossy(content).replace("{{name}}", name).into_bytes()),
                None => (path, content.to_vec()),
            };
            let file = files.entry(Path::new(to).join(path)).or_default();
            if path != ".gitignore" {
                file.clear();
            }
            file.extend(content);
        }
    }
    files
}

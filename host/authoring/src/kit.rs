//! The WIT, the SDKs and the templates, which the binary carries because they are not published.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::Language;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// Marks an `sdk/` as Millrace's to replace, and says which SDK it holds.
const STAMP: &str = ".written-by-millrace";

/// The files below `folder`, with their paths relative to it.
pub(crate) fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> + use<> {
    let prefix = format!("{folder}/");
    FILES.iter().filter_map(move |(path, content)| Some((path.strip_prefix(&prefix)?, *content)))
}

/// The plugin contract.
pub(crate) fn wit() -> &'static str {
    let (_, content) = files("wit").find(|(path, _)| *path == "plugin.wit").expect("the contract is embedded");
    str::from_utf8(content).expect("the contract is text")
}

/// Writes the SDK to `folder` if that is missing or holds another Millrace's SDK. One without a stamp is the user's
/// own, and stays.
pub(crate) fn restore_sdk(language: Language, folder: &Path) -> Result<()> {
    // The crate looks for the WIT beside itself.
    let below = if language == Language::Rust { "rust/" } else { "" };
    let sdk = files(&format!("sdk/{language}"))
        .map(|(path, content)| (format!("{below}{}", path.strip_suffix(".tmpl").unwrap_or(path)), content));
    let all: Vec<_> = sdk.chain([("wit/plugin.wit".to_owned(), wit().as_bytes())]).collect();
    let digest = all.iter().fold(Sha256::new(), |hash, (path, content)| hash.chain_update(path).chain_update(content));
    let stamp = format!(
        "`millrace plugin build` replaces this folder when it has another SDK. Delete this file to keep it.\n{}\n",
        hex::encode(digest.finalize())
    );
    if folder.exists() {
        match fs::read_to_string(folder.join(STAMP)) {
            Ok(found) if found != stamp => {
                fs::remove_dir_all(folder).with_context(|| format!("cannot replace {}", folder.display()))?;
            }
            _ => return Ok(()),
        }
    }
    // An empty stamp comes first, so that a write that is cut short is made again.
    write(&folder.join(STAMP), b"")?;
    all.iter().try_for_each(|(path, content)| write(&folder.join(path), content))?;
    write(&folder.join(STAMP), stamp.as_bytes())
}

/// Writes a file and the folders above it.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    let parent = path.parent().map_or(Ok(()), fs::create_dir_all);
    parent.and_then(|()| fs::write(path, content)).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file by renaming, so that neither a reader nor a full disk finds it cut short.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let replace = || {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mode = fs::metadata(&target).map_or(Permissions::from_mode(0o666), |file| file.permissions());
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(target.with_file_name(""))?;
        file.write_all(content)?;
        anyhow::Ok(file.persist(target)?)
    };
    replace().map(drop).with_context(|| format!("cannot write {}", path.display()))
}

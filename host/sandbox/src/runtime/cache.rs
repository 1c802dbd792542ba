//! Keeps machine code between processes.
//!
//! Whoever can write here can run code as this user, so a folder that others can enter is not used. Each entry ends
//! in a checksum of its name and its code, which catches damage. Any fault only means compiling again.

use std::{
    cmp::Reverse,
    fs::{self, DirBuilder, File, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use millrace_model::Size;
use sha2::{Digest, Sha256};
use wasmtime::{Engine, component::Component};

use super::compiler::MachineCode;

const EXTENSION: &str = ".compiled";
const CHECKSUM_BYTES: usize = 32;

pub struct DiskCache {
    folder: PathBuf,
    capacity: Size,
    /// Stands for Wasmtime's version, its settings and the processor's features.
    engine_hash: u64,
}

impl DiskCache {
    pub fn new(cache_dir: &Path, capacity: Size, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder: cache_dir.join("plugins"), capacity, engine_hash: hasher.finish() }
    }

    pub fn load(&self, digest: &str, engine: &Engine) -> Option<Component> {
        let name = self.name(digest);
        // A folder that is missing or unfit is reported when storing.
        check_private(&fs::metadata(&self.folder).ok()?).ok()?;
        let path = self.folder.join(&name);
        let loaded = read(&path, &name).and_then(|code| code.load(engine).map_err(|e| io::Error::other(e.to_string())));
        if let Some(error) = loaded.as_ref().err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            tracing::warn!("compiling the plugin again, since {} cannot be used: {error}", path.display());
        }
        loaded.ok()
    }

    pub fn store(&self, digest: &str, code: &MachineCode) {
        if let Err(error) = self.write(&self.name(digest), code.bytes()) {
            tracing::warn!(
                "the compiled plugin cannot be kept in {}: {error}; it will be compiled at each start \
                 until that is mended or MILLRACE_CACHE_DIR names another folder",
                self.folder.display()
            );
        }
    }

    fn name(&self, digest: &str) -> String {
        format!("{digest}-{:016x}{EXTENSION}", self.engine_hash)
    }

    fn write(&self, name: &str, code: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        check_private(&fs::metadata(&self.folder)?)?;
        self.make_room(code.len() + CHECKSUM_BYTES)?;
        let mut file = tempfile::Builder::new().suffix(EXTENSION).tempfile_in(&self.folder)?;
        file.write_all(code)?;
        file.write_all(&checksum(name, code))?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }

    /// Removes the least recently used entries, and in time those that a killed process left unfinished.
    fn make_room(&self, bytes: usize) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().ends_with(EXTENSION))
            .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
            .collect();
        entries.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        let mut total = bytes as u64;
        for (metadata, path) in entries {
            total += metadata.len();
            if total > self.capacity.0 as u64 {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn read(path: &Path, name: &str) -> io::Result<MachineCode> {
    let mut file = File::open(path)?;
    // Asked of the open file, so that swapping the folder after its check gains nothing.
    check_private(&file.metadata()?)?;
    let mut code = Vec::new();
    file.read_to_end(&mut code)?;
    let stored = code.split_off(code.len().saturating_sub(CHECKSUM_BYTES));
    if stored != checksum(name, &code) {
        return Err(io::Error::other("it is damaged"));
    }
    // Marks it as used. A read-only cache is still a good one.
    let _ = file.set_modified(SystemTime::now());
    Ok(MachineCode::from_verified_cache(code))
}

fn checksum(name: &str, code: &[u8]) -> [u8; CHECKSUM_BYTES] {
    Sha256::new().chain_update(name).chain_update(code).finalize().into()
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() != nix::unistd::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other("it belongs to another user, or is open to others"));
    }
    Ok(())
}

//! Lists the files in `kit/` for `src/kit.rs` to embed.
//!
//! `kit/` holds links to the WIT, the SDKs and the templates, since a package omits what lies outside its folder, and
//! any folder with a `Cargo.toml`.

use std::{env, fmt::Write, fs, io, path::Path};

/// What tools leave behind in a checkout.
const LEFTOVERS: [&str; 6] = ["target", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"];

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it")).join("kit");
    let mut table = String::from("&[\n");
    for name in ["wit", "sdk", "templates"] {
        list(&root.join(name), name, &mut table)?;
    }
    table.push(']');
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("kit.rs"), table)
}

fn list(path: &Path, name: &str, table: &mut String) -> io::Result<()> {
    if name.starts_with("sdk/") && name.ends_with("/tests") {
        return Ok(());
    }
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_file() {
        writeln!(table, "({name:?}, include_bytes!({path:?})),").expect("a string takes any text");
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    for entry in entries.iter().filter(|entry| !LEFTOVERS.iter().any(|leftover| entry == leftover)) {
        list(&path.join(entry), &format!("{name}/{}", entry.display()), table)?;
    }
    Ok(())
}

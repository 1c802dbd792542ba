//! Lists the WIT, the SDKs and the templates for `src/kit.rs` to embed.

use std::{env, fmt::Write, fs, io, path::Path};

/// What tools leave behind in a checkout.
const LEFTOVERS: [&str; 6] = ["target", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"];

fn main() -> io::Result<()> {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it")).join("../..");
    let mut table = String::from("&[\n");
    for (name, folder) in [("wit", "wit"), ("sdk", "plugins/sdk"), ("templates", "plugins/templates")] {
        let folder = root.join(folder);
        println!("cargo::rerun-if-changed={}", folder.display());
        if folder.exists() {
            list(&folder, name, &mut table)?;
        }
    }
    table.push(']');
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("kit.rs"), table)
}

fn list(path: &Path, name: &str, table: &mut String) -> io::Result<()> {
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

//! What is refused, and what is compiled only once. `tests/sandbox.rs` has the child process.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    thread,
};

use millrace_model::Size;

use super::*;
use crate::{CompileError, digest};

fn refusal(wasm: &[u8]) -> CompileError {
    Sandbox::new(options()).compile(wasm).unwrap_err()
}

#[test]
fn what_is_not_a_plugin_is_refused_with_the_reason() {
    let wat = |text: &str| wat::parse_str(text).unwrap();
    let exporting = |name: &str| {
        wat(&format!(
            r#"(component
                (core module $m (func (export "f")))
                (core instance $i (instantiate $m))
                (func $f (canon lift (core func $i "f")))
                (instance $step (export "{name}" (func $f)))
                (export "millrace:plugin/step@1.0.0" (instance $step)))"#
        ))
    };
    let cases = [
        (Vec::new(), "not a WebAssembly component"),
        (b"(component)".to_vec(), "not a WebAssembly component"),
        (wat("(module)"), "a core WebAssembly module"),
        (VILLAIN[..VILLAIN.len() / 2].to_vec(), "this is not a Millrace plugin"),
        (wat("(component)"), "does not export `millrace:plugin/step@1.0.0`"),
        (exporting("close"), "has no function `open`"),
        (exporting("open"), "its `open` differs"),
        (wat(r#"(component (import "wasi:cli/root@0.2.0" (instance (export "su" (func)))))"#), "wasi:cli/root"),
        (vec![0; (64 << 20) + 1], "the most allowed is 64 MiB"),
    ];
    for (wasm, reason) in cases {
        let message = refusal(&wasm).to_string();
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn imports_beyond_the_grant_are_refused_by_name() {
    let names = ["wasi:http/outgoing-handler@0.2.0", "wasi:cli/stderr@0.2.3", "wasi:cli/stdout@0.3.0", "system"];
    let imports = names.map(|name| format!(r#"(import "{name}" (instance))"#)).concat();
    let refused = [names[0], names[2], names[3]].map(String::from).to_vec();
    assert_eq!(refusal(&wat::parse_str(format!("(component {imports})")).unwrap()), CompileError::Imports(refused));
}

#[test]
fn machine_code_is_not_accepted_as_an_upload() {
    let code = villain().0.pre.component().serialize().unwrap();
    assert!(refusal(&code).to_string().contains("not a WebAssembly component"));
}

#[test]
fn concurrent_callers_share_one_compilation() {
    let sandbox = Sandbox::new(options());
    let plugins = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| sandbox.compile(VILLAIN).unwrap())).map(|thread| thread.join().unwrap())
    });
    assert!(plugins.iter().all(|plugin| Arc::ptr_eq(&plugin.0, &plugins[0].0)));
    assert_eq!(plugins[0].digest(), digest(VILLAIN));
}

fn cached(dir: &Path) -> SandboxOptions {
    SandboxOptions { cache_dir: Some(dir.into()), ..options() }
}

/// Whether a sandbox with no compiler finds the plugin.
fn is_cached(dir: &Path, wasm: &[u8]) -> bool {
    Sandbox::new(SandboxOptions { compiler: Compiler::Program(dir.join("missing")), ..cached(dir) })
        .compile(wasm)
        .is_ok()
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir.join("plugins")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn assert_works(options: SandboxOptions) {
    let mut step = Sandbox::new(options).compile(VILLAIN).unwrap().open(opening("behave")).unwrap();
    assert_eq!(column(&feed(&mut step, &numbers("id", 1..=3)).unwrap(), "id"), [1, 3]);
}

#[test]
fn a_damaged_entry_is_not_loaded_but_replaced() {
    let dir = tempfile::tempdir().unwrap();
    assert_works(cached(dir.path()));
    assert!(is_cached(dir.path(), VILLAIN));
    let entry = entries(dir.path()).remove(0);
    let good = fs::read(&entry).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for damaged in [&[], &good[..good.len() / 2], &flipped] {
        fs::write(&entry, damaged).unwrap();
        assert!(!is_cached(dir.path(), VILLAIN));
    }
    assert_works(cached(dir.path()));
    assert!(is_cached(dir.path(), VILLAIN));

    for (path, private) in [(entry, 0o600), (dir.path().join("plugins"), 0o700)] {
        fs::set_permissions(&path, Permissions::from_mode(private | 0o022)).unwrap();
        assert!(!is_cached(dir.path(), VILLAIN), "others could have written {path:?}");
        fs::set_permissions(&path, Permissions::from_mode(private)).unwrap();
    }
}

#[test]
fn a_cache_that_cannot_be_written_breaks_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_works(cached(file.path()));
}

#[test]
fn a_full_cache_makes_room_and_spares_other_files() {
    let dir = tempfile::tempdir().unwrap();
    let tiny = SandboxOptions { cache_size: Size(1), ..cached(dir.path()) };
    assert_works(tiny.clone());
    fs::write(dir.path().join("plugins/notes.txt"), "mine").unwrap();
    let other = [VILLAIN, b"\0\x02\x01x"].concat();
    Sandbox::new(tiny).compile(&other).unwrap();
    assert!(is_cached(dir.path(), &other) && !is_cached(dir.path(), VILLAIN));
    assert_eq!(entries(dir.path()).len(), 2);
}

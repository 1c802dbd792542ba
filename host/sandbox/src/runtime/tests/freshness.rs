//! Keeps the committed guest in step with its source.

use std::{fs, path::Path, process::Command};

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

#[test]
fn the_villain_is_built_from_its_source() {
    let guests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/guests");
    let sources = ["villain.c", "abi.h", "villain.wit"].map(|name| fs::read(guests.join(name)).unwrap());
    // A custom section named `source`, which holds 64 bytes.
    let stamp = [b"\0\x47\x06source", crate::digest(&sources.concat()).as_bytes()].concat();
    let built = guests.join("villain.wasm");
    if std::env::var_os("REBUILD_VILLAIN").is_some() {
        fs::write(&built, [build(&guests), stamp.clone()].concat()).unwrap();
    }
    assert!(fs::read(built).unwrap().ends_with(&stamp), "villain.wasm is stale: see tests/guests/README.md");
}

fn build(guests: &Path) -> Vec<u8> {
    let scratch = tempfile::tempdir().unwrap();
    let module = scratch.path().join("villain.wasm");
    let mut clang = Command::new(std::env::var_os("CLANG").unwrap_or("clang".into()));
    clang.args(["--target=wasm32-wasi", "-mexec-model=reactor", "-Os", "-Wall", "-Wextra", "-Werror"]);
    clang.args(["-Wl,--strip-debug", "villain.c", "-o"]).arg(&module).current_dir(guests);
    assert!(clang.status().expect("clang is installed").success());

    let mut wit = wit_parser::Resolve::new();
    wit.push_file(guests.join("../../wit/plugin.wit")).unwrap();
    let package = wit.push_file(guests.join("villain.wit")).unwrap();
    let world = wit.select_world(&[package], None).unwrap();
    let mut module = fs::read(module).unwrap();
    embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8).unwrap();
    ComponentEncoder::default().module(&module).unwrap().adapter(ADAPTER_NAME, ADAPTER).unwrap().encode().unwrap()
}

//! Wraps a core module as a component, so that no toolchain needs `wasm-tools`.

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as WASI_P1, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use crate::kit;

/// Returns a component as it is. A module gets the WIT unless its bindings embedded it, and the WASI adapter if it
/// imports WASI 0.1.
pub fn wrap(mut wasm: Vec<u8>) -> Result<Vec<u8>> {
    if !Parser::is_core_wasm(&wasm) {
        return Ok(wasm);
    }
    let mut has_wit = false;
    let mut imports_wasi = false;
    for payload in Parser::new(0).parse_all(&wasm) {
        match payload.context("the module is not valid WebAssembly")? {
            Payload::CustomSection(section) => has_wit |= section.name().starts_with("component-type"),
            Payload::ImportSection(imports) => {
                imports_wasi |= imports.into_imports().flatten().any(|import| import.module == WASI_P1);
            }
            _ => {}
        }
    }
    if !has_wit {
        let mut resolve = Resolve::new();
        let package = resolve.push_str("plugin.wit", kit::wit())?;
        let world = resolve.select_world(&[package], Some("plugin"))?;
        embed_component_metadata(&mut wasm, &resolve, world, StringEncoding::UTF8)?;
    }
    let encode = || {
        let mut encoder = ComponentEncoder::default().validate(true).module(&wasm)?;
        if imports_wasi {
            encoder = encoder.adapter(WASI_P1, REACTOR_ADAPTER)?;
        }
        encoder.encode()
    };
    encode().context("the module does not implement the plugin contract")
}

//! Names the WebAssembly features that a plugin needs and the sandbox lacks.

use wasmparser::{Validator, WasmFeatures};
use wasmtime::Engine;

/// Those that compilers are known to emit, each with what to do instead.
const KNOWN: [(WasmFeatures, &str); 7] = [
    (
        WasmFeatures::LEGACY_EXCEPTIONS,
        "legacy exceptions (emit the standard ones, or run `wasm-opt --translate-to-exnref`)",
    ),
    (
        WasmFeatures::THREADS.union(WasmFeatures::SHARED_EVERYTHING_THREADS),
        "threads, atomics and shared memory (build for one thread)",
    ),
    (WasmFeatures::MEMORY64, "64-bit memories and tables (build for wasm32)"),
    (WasmFeatures::CM_ASYNC, "async components (build for WASI 0.2)"),
    (WasmFeatures::STACK_SWITCHING, "stack switching"),
    (WasmFeatures::WIDE_ARITHMETIC, "wide arithmetic"),
    (WasmFeatures::CUSTOM_PAGE_SIZES, "custom page sizes"),
];

/// Gives `None` unless the component would be valid with more features. It is as dear as a few validations.
pub fn explain_lack(engine: &Engine, wasm: &[u8]) -> Option<String> {
    let validate = |features| Validator::new_with_features(features).validate_all(wasm).map(drop);
    let first_fault = validate(engine.get_wasm_features()).err()?;
    validate(WasmFeatures::all()).ok()?;
    let needed = KNOWN.into_iter().filter(|(feature, _)| validate(WasmFeatures::all() - *feature).is_err());
    let names: Vec<&str> = needed.map(|(_, name)| name).collect();
    let lacking = if names.is_empty() { crate::text::message(first_fault.message()) } else { names.join("; ") };
    Some(format!("it needs WebAssembly features that the sandbox lacks: {lacking}"))
}

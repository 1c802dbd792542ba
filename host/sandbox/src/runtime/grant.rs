//! What a guest may import: the WASI that language runtimes expect, leading nowhere.

use std::time::Duration;

use rand::{SeedableRng, rngs::StdRng};
use wasmparser::{ComponentTypeRef, Parser, Payload};
use wasmtime::{
    Engine,
    component::{HasSelf, Linker, Resource},
};
use wasmtime_wasi::{
    HostWallClock, WasiCtx,
    p2::{DynPollable, Pollable, bindings::clocks::monotonic_clock},
};

use super::{instance::State, log::Printer};
use crate::{CompileError, text};

/// The packages of WASI 0.2 that link.
const WASI_PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

/// What both clocks always say: 2000-01-01 00:00 UTC. Go refuses to start at zero.
const NOW: Duration = Duration::from_secs(946_684_800);

/// Refuses what is not a component, or imports more than is granted, before any time goes into compiling it.
pub fn check_component(wasm: &[u8]) -> Result<(), CompileError> {
    if !Parser::is_component(wasm) {
        return Err(CompileError::Invalid(if Parser::is_core_wasm(wasm) {
            "it is a core WebAssembly module, not a component; `millrace plugin build` makes one".into()
        } else {
            "it is not a WebAssembly component in binary form".into()
        }));
    }
    let refused = refused_imports(wasm).map_err(|error| CompileError::Invalid(text::message(&error.to_string())))?;
    if refused.is_empty() { Ok(()) } else { Err(CompileError::Imports(refused)) }
}

fn refused_imports(wasm: &[u8]) -> wasmparser::Result<Vec<String>> {
    const MOST_NAMED: usize = 50;
    let mut refused = Vec::new();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    let import = import?;
                    let harmless = matches!(import.ty, ComponentTypeRef::Type(_)) || is_granted(import.name.name);
                    if !harmless && refused.len() < MOST_NAMED {
                        refused.push(text::name(import.name.name));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(refused)
}

fn is_granted(import: &str) -> bool {
    let wasi_package = import.strip_prefix("wasi:").and_then(|rest| rest.split_once('/'));
    import.starts_with("millrace:plugin/types@")
        || wasi_package.is_some_and(|(package, rest)| WASI_PACKAGES.contains(&package) && rest.contains("@0.2."))
}

pub fn linker(engine: &Engine) -> Linker<State> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker).expect("the linker is empty");
    monotonic_clock::add_to_linker::<_, HasSelf<State>>(linker.allow_shadowing(true), |state| state)
        .expect("shadowing is allowed");
    linker
}

/// No folders, arguments, environment or input, no sockets, and the same time and random numbers in every instance.
pub fn context(stdout: Printer, stderr: Printer) -> WasiCtx {
    WasiCtx::builder()
        .stdout(stdout)
        .stderr(stderr)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .wall_clock(StoppedClock)
        .secure_random(StdRng::seed_from_u64(1))
        .insecure_random(StdRng::seed_from_u64(2))
        .insecure_random_seed(3)
        .max_random_size(1 << 20)
        .build()
}

struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        NOW
    }
}

impl monotonic_clock::Host for State {
    fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(NOW.as_nanos() as u64)
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, when: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.subscribe_duration(when.saturating_sub(NOW.as_nanos() as u64))
    }

    fn subscribe_duration(&mut self, nanos: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let timer = self.table.push(Timer { fires: Duration::from_nanos(nanos) < self.limits.time.0 })?;
        wasmtime_wasi::p2::subscribe(&mut self.table, timer)
    }
}

/// No thread ever sleeps for a guest. A timer that a call has time for fires at once, which serves the short naps
/// that runtimes take; a longer one never does, and waiting for it ends the call at once as too long.
struct Timer {
    fires: bool,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        if !self.fires {
            std::future::pending().await
        }
    }
}

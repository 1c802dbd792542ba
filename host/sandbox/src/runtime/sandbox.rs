//! Turns bytes into plugins, once each.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use etcetera::BaseStrategy;
use indexmap::IndexMap;
use millrace_model::{Size, Span};
use sha2::{Digest, Sha256};
use wasmtime::{
    Engine,
    component::{InstancePre, Linker},
};

use super::{
    cache::DiskCache,
    compiler::{self, Compiler},
    exports::ExportIndices,
    grant,
    instance::State,
    step::{Opening, Step},
    ticker::Ticker,
};
use crate::{CompileError, PluginError, text};

/// The largest `.wasm` that is accepted.
pub const MAX_PLUGIN_SIZE: Size = Size::mib(64);

/// The most plugins, and the most of their code, that stay loaded while nobody holds them.
const LOADED_PLUGINS: usize = 64;
const LOADED_CODE: Size = Size::mib(256);

/// Compiles plugins. Clones share what has been compiled.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    options: SandboxOptions,
    engine: Engine,
    linker: Linker<State>,
    ticker: Arc<Ticker>,
    disk: Option<DiskCache>,
    /// By digest, least recently used first.
    loaded: Mutex<IndexMap<String, Slot>>,
}

/// Filled by the first caller, while the others wait.
type Slot = Arc<OnceLock<Result<Plugin, CompileError>>>;

/// How plugins are compiled, and where the result is kept.
#[derive(Clone, Debug)]
pub struct SandboxOptions {
    /// Where compiled plugins outlast the process, in a folder `plugins` that only this user can enter.
    pub cache_dir: Option<PathBuf>,
    /// How much may be kept there before the least recently used plugins go.
    pub cache_size: Size,
    pub compiler: Compiler,
    /// The time that a child process may take for one plugin.
    pub compile_time: Span,
    /// The resident memory that a child process may take.
    pub compile_memory: Size,
}

impl Default for SandboxOptions {
    /// A child process, and the user's cache folder or else `MILLRACE_CACHE_DIR`.
    fn default() -> Self {
        let chosen = std::env::var_os("MILLRACE_CACHE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("millrace"));
        Self {
            cache_dir: chosen.or_else(usual),
            cache_size: Size::mib(1024),
            compiler: Compiler::ChildProcess,
            compile_time: Span::seconds(300),
            compile_memory: Size::mib(2048),
        }
    }
}

impl Sandbox {
    /// Touches no file until a plugin is compiled.
    pub fn new(options: SandboxOptions) -> Self {
        let engine = compiler::engine();
        Self(Arc::new(Shared {
            linker: grant::linker(&engine),
            ticker: Arc::new(Ticker::start(engine.clone())),
            disk: options.cache_dir.as_ref().map(|dir| DiskCache::new(dir, options.cache_size, &engine)),
            loaded: Mutex::default(),
            engine,
            options,
        }))
    }

    /// Checks and compiles a component, running none of it.
    ///
    /// Blocks for as long as compiling takes. Callers with the same bytes share one compilation, and callers with
    /// others do not wait for it. A cache that cannot be used costs time and a warning, never an error.
    pub fn compile(&self, wasm: &[u8]) -> Result<Plugin, CompileError> {
        if wasm.len() > MAX_PLUGIN_SIZE.0 {
            return Err(CompileError::TooLarge { bytes: wasm.len(), limit: MAX_PLUGIN_SIZE });
        }
        let digest = digest(wasm);
        let loaded = || self.0.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = {
            let mut loaded = loaded();
            let slot = loaded.shift_remove(&digest).unwrap_or_default();
            loaded.insert(digest.clone(), slot.clone());
            slot
        };
        let result = slot.get_or_init(|| self.0.load(wasm, &digest)).clone();
        evict(&mut loaded());
        result
    }
}

impl Shared {
    fn load(&self, wasm: &[u8], digest: &str) -> Result<Plugin, CompileError> {
        grant::check_component(wasm)?;
        let component = match self.disk.as_ref().and_then(|disk| disk.load(digest, &self.engine)) {
            Some(component) => component,
            None => {
                let code = compiler::compile(&self.engine, wasm, &self.options)?;
                let component = code.load(&self.engine).map_err(|error| CompileError::Host(format!("{error:#}")))?;
                if let Some(disk) = &self.disk {
                    disk.store(digest, &code);
                }
                component
            }
        };
        let invalid = |error: wasmtime::Error| CompileError::Invalid(text::message(&format!("{error:#}")));
        let pre = self.linker.instantiate_pre(&component).map_err(invalid)?;
        let exports = ExportIndices::find(&pre).map_err(invalid)?;
        Ok(Plugin(Arc::new(Compiled { digest: digest.to_owned(), pre, exports, ticker: self.ticker.clone() })))
    }
}

/// Forgets failures, which may have been the machine's, and the oldest plugins beyond the bounds.
fn evict(loaded: &mut IndexMap<String, Slot>) {
    let mut plugins = 0;
    let mut bytes = 0;
    loaded.reverse();
    loaded.retain(|_, slot| match slot.get() {
        None => true,
        Some(Err(_)) => false,
        Some(Ok(plugin)) => {
            let code = plugin.0.pre.component().image_range();
            plugins += 1;
            bytes += code.end.addr() - code.start.addr();
            plugins == 1 || (plugins <= LOADED_PLUGINS && bytes <= LOADED_CODE.0)
        }
    });
    loaded.reverse();
}

/// A compiled plugin, cheap to clone. It may outlive its sandbox.
#[derive(Clone)]
pub struct Plugin(pub(super) Arc<Compiled>);

pub(super) struct Compiled {
    digest: String,
    pub pre: InstancePre<State>,
    pub exports: ExportIndices,
    pub ticker: Arc<Ticker>,
}

impl Plugin {
    /// The [`digest`] of the bytes that it was compiled from.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// Starts an instance of its own for one step, and checks the plan that it answers with.
    pub fn open(&self, opening: Opening) -> Result<Step, PluginError> {
        Step::open(self.clone(), opening)
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Plugin").field(&self.digest()).finish()
    }
}

/// The SHA-256 of a plugin's bytes, in lower-case hex.
pub fn digest(wasm: &[u8]) -> String {
    hex::encode(Sha256::digest(wasm))
}

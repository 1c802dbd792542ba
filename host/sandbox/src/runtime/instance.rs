//! One running guest, and the limits around each call of it.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
    time::{Duration, Instant},
};

use millrace_model::{Batch, definition::Limits};
use tokio_util::sync::CancellationToken;
use wasmtime::{
    FrameInfo, GcHeapOutOfMemory, Store, ThrownException, Trap, UpdateDeadline, WasmBacktrace, component::ResourceTable,
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::{
    exports::{Answer, Exports},
    grant,
    limiter::{self, HANDLES, Limiter, STACK},
    log::Printer,
    sandbox::Plugin,
    step::Opening,
};
use crate::{
    Limit, PluginError,
    boundary::{
        Encoded,
        records::{self, BadRow, Failure},
    },
    error::malformed,
    text,
};

/// A guest. What it returns is not yet checked, and after an error it must be dropped.
pub struct Instance {
    plugin: Plugin,
    store: Store<State>,
    exports: Exports<'static>,
}

/// What the host keeps for one guest.
pub struct State {
    pub table: ResourceTable,
    pub limits: Limits,
    wasi: WasiCtx,
    limiter: Limiter,
    stdout: Printer,
    stderr: Printer,
    abort: CancellationToken,
    /// The call in progress, and when it began.
    call: (&'static str, Instant),
    time: Duration,
}

impl Instance {
    pub fn start(plugin: &Plugin, opening: &Opening) -> Result<Self, PluginError> {
        let compiled = &plugin.0;
        let mut store = Store::new(compiled.pre.engine(), State::new(opening));
        store.limiter(|state| &mut state.limiter);
        store.set_hostcall_fuel(opening.limits.output.0);
        store.epoch_deadline_callback(|store| Ok(store.data().may_go_on().map(|()| UpdateDeadline::Continue(1))?));
        let exports = guarded(plugin, &mut store, "start", async |store| {
            compiled.exports.instantiate(&compiled.pre, store).await
        })?;
        Ok(Self { plugin: plugin.clone(), store, exports })
    }

    pub fn open(&mut self, opening: &Opening) -> Result<records::Plan, PluginError> {
        let tables: Vec<_> = opening.lookups.iter().map(|lookup| Encoded::new(&lookup.data)).collect();
        let lookups = opening.lookups.iter().zip(&tables).map(|(lookup, table)| records::Lookup {
            name: &lookup.name,
            fields: lookup.data.fields().iter().map(Into::into).collect(),
            data: table.record(),
        });
        let mut extensions = opening.extensions.clone();
        extensions.push(("host.ordered".into(), "1".into()));
        let request = records::Request {
            settings: rmp_serde::to_vec(&opening.settings).expect("MessagePack holds any JSON"),
            input: opening.input.iter().map(Into::into).collect(),
            lookups: lookups.collect(),
            extensions: &extensions,
        };
        let open = self.exports.open;
        self.call("open", 0, async |store| open.call_async(store, (request,)).await)
    }

    pub fn push(&mut self, batch: &Batch) -> Result<(), PluginError> {
        let push = self.exports.push;
        let input = Encoded::new(batch);
        self.call("push", batch.rows(), async |store| push.call_async(store, (input.record(),)).await)
    }

    pub fn next(&mut self, pushed_rows: usize) -> Result<Option<records::Output>, PluginError> {
        let next = self.exports.next;
        self.call("next", pushed_rows, async |store| next.call_async(store, ()).await)
    }

    pub fn flush(&mut self) -> Result<(), PluginError> {
        let flush = self.exports.flush;
        self.call("flush", 0, async |store| flush.call_async(store, ()).await)
    }

    pub fn merge(&mut self, stored: &Batch, fresh: &Batch) -> Result<records::Batch, PluginError> {
        let merge = self.exports.merge;
        let stored = Encoded::new(stored);
        let fresh = Encoded::new(fresh);
        self.call("merge", 0, async |store| merge.call_async(store, (stored.record(), fresh.record())).await)
    }

    pub fn memory_bytes(&self) -> usize {
        self.store.data().limiter.memory_bytes()
    }

    /// The time of all its calls.
    pub fn time(&self) -> Duration {
        self.store.data().time
    }

    /// `pushed_rows` is how many rows the guest could blame.
    fn call<T>(
        &mut self,
        name: &'static str,
        pushed_rows: usize,
        call: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<Answer<T>>,
    ) -> Result<T, PluginError> {
        guarded(&self.plugin, &mut self.store, name, call)?.0.map_err(|failure| match failure {
            Failure::Settings(message) => PluginError::Settings(text::message(&message)),
            Failure::Row(BadRow { row, message }) if (row as usize) < pushed_rows => {
                PluginError::Row { row: row as usize, message: text::message(&message) }
            }
            Failure::Row(BadRow { row, message }) if pushed_rows > 0 => {
                malformed(format!("it blames row {row} of a batch of {pushed_rows}: {}", text::message(&message)))
            }
            Failure::Row(BadRow { message, .. }) | Failure::Other(message) => {
                PluginError::Failed { message: text::message(&message), stack: Vec::new() }
            }
        })
    }
}

/// Runs guest code on this thread, under the deadline and the abort.
///
/// Wasmtime's async calls give the guest a stack of its own, whatever is left of the caller's.
fn guarded<T>(
    plugin: &Plugin,
    store: &mut Store<State>,
    name: &'static str,
    call: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T, PluginError> {
    if store.data().abort.is_cancelled() {
        return Err(PluginError::Aborted);
    }
    store.data_mut().call = (name, Instant::now());
    store.set_epoch_deadline(1);
    let ticking = plugin.0.ticker.ticking();
    let limit = store.data().limits.time.0;
    let result = unless_stuck(call(store), limit);
    drop(ticking);

    let state = store.data_mut();
    state.time += state.call.1.elapsed();
    state.stdout.end_call();
    let last_words = state.stderr.end_call();
    result.ok_or_else(|| state.out_of_time())?.map_err(|error| state.explain(&error, &last_words))
}

/// Drives a call without an executor. The garbage collector yields between its steps, and wakes itself at once. The
/// only other thing that a guest can wait for is a timer that will never fire.
fn unless_stuck<T>(call: impl Future<Output = T>, limit: Duration) -> Option<T> {
    struct Woken(AtomicBool);
    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let began = Instant::now();
    let woken = Arc::new(Woken(AtomicBool::new(false)));
    let waker = Waker::from(woken.clone());
    let mut call = pin!(call);
    loop {
        match call.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return Some(output),
            Poll::Pending if woken.0.swap(false, Ordering::Relaxed) && began.elapsed() <= limit => {}
            Poll::Pending => return None,
        }
    }
}

impl State {
    fn new(opening: &Opening) -> Self {
        let printer = || Printer::new(opening.log.clone(), opening.limits.log);
        let stdout = printer();
        let stderr = printer();
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLES);
        Self {
            table,
            limits: opening.limits.clone(),
            wasi: grant::context(stdout.clone(), stderr.clone()),
            limiter: Limiter::new(opening.limits.memory),
            stdout,
            stderr,
            abort: opening.abort.clone(),
            call: ("start", Instant::now()),
            time: Duration::ZERO,
        }
    }

    fn may_go_on(&self) -> Result<(), PluginError> {
        if self.abort.is_cancelled() {
            return Err(PluginError::Aborted);
        }
        if self.call.1.elapsed() > self.limits.time.0 { Err(self.out_of_time()) } else { Ok(()) }
    }

    fn out_of_time(&self) -> PluginError {
        Limit::Time { call: self.call.0, limit: self.limits.time }.into()
    }

    fn explain(&self, error: &wasmtime::Error, last_words: &[u8]) -> PluginError {
        if let Err(stopped) = self.may_go_on() {
            return stopped;
        }
        let cause = text::message(&error.root_cause().to_string());
        let trap = error.downcast_ref::<Trap>();
        // The collector goes on when the limiter refuses it more room, and fails later if it must.
        let is_heap_full = error.is::<GcHeapOutOfMemory<()>>() || trap == Some(&Trap::AllocationTooLarge);
        let limit = (error.downcast_ref::<Limit>().copied())
            .or_else(|| is_heap_full.then_some(Limit::Memory(self.limits.memory)))
            .or_else(|| (trap == Some(&Trap::StackOverflow)).then_some(Limit::Stack(STACK)))
            .or_else(|| cause.contains("fuel allocated for hostcalls").then_some(Limit::Output(self.limits.output)))
            .or_else(|| limiter::counted_limit(&cause));
        if let Some(limit) = limit {
            return limit.into();
        }
        let frames = error.downcast_ref::<WasmBacktrace>().map(WasmBacktrace::frames).unwrap_or_default();
        if trap.is_none() && !error.is::<ThrownException>() && frames.is_empty() && self.call.0 != "start" {
            // No guest code was running, so Wasmtime refused what it returned.
            return malformed(format!("`{}` broke the component ABI: {cause}", self.call.0));
        }
        let last_words = text::message(from_panic(&String::from_utf8_lossy(last_words)));
        let message = match trap {
            _ if last_words.is_empty() => cause,
            // This is how a language ends a panic, so it adds nothing to the panic's own message.
            Some(Trap::UnreachableCodeReached) => last_words,
            _ => format!("{last_words}\n{cause}"),
        };
        PluginError::Failed { message, stack: below_panic(frames.iter().map(frame_name).collect()) }
    }
}

/// Rust's log shares standard error with its panics. Earlier lines are in the log, and are no part of the message.
fn from_panic(last_words: &str) -> &str {
    last_words.rfind("\npanicked at ").map_or(last_words, |start| &last_words[start + 1..])
}

/// Leaves out the frames with which Rust raises a panic, so that the first is the one at fault.
fn below_panic(mut stack: Vec<String>) -> Vec<String> {
    stack.split_off(stack.iter().rposition(|frame| frame.starts_with("core::panicking::")).map_or(0, |last| last + 1))
}

fn frame_name(frame: &FrameInfo) -> String {
    match frame.func_name() {
        Some(name) => text::name(&format!("{:#}", rustc_demangle::demangle(name))),
        None => format!("function {}", frame.func_index()),
    }
}

impl WasiView for State {
    /// Wasmtime looks at the time in loops and on entering a guest's function, but not between calls of the host,
    /// of which there can be a long unrolled run. Any costly one uses a handle, so taking those away traps it.
    fn ctx(&mut self) -> WasiCtxView<'_> {
        if self.may_go_on().is_err() {
            self.table = ResourceTable::new();
            self.table.set_max_capacity(0);
        }
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use millrace_model::Span;
    use wasmtime::component::Component;

    use super::*;
    use crate::runtime::compiler;

    #[test]
    fn a_rust_panic_comes_without_earlier_lines_and_its_own_frames() {
        let panic = "panicked at src/lib.rs:8:97:\nunlucky\n";
        assert_eq!(from_panic(&format!("saw 666\n{panic}")), panic);
        assert_eq!(from_panic("fatal\nerror"), "fatal\nerror");
        let stack = ["__rustc::rust_panic", "core::panicking::panic_fmt", "top::check", "push"].map(String::from);
        assert_eq!(below_panic(stack.to_vec()), stack[2..]);
        assert_eq!(below_panic(stack[2..].to_vec()), stack[2..]);
    }

    #[test]
    fn host_calls_with_no_loop_around_them_meet_the_deadline() {
        let wat = r#"(component
            (import "wasi:io/streams@0.2.0" (instance $streams (export "output-stream" (type (sub resource)))))
            (alias export $streams "output-stream" (type $stream))
            (import "wasi:cli/stdout@0.2.0" (instance $cli (export "get-stdout" (func (result (own $stream))))))
            (core func $stdout (canon lower (func $cli "get-stdout")))
            (core module $guest (import "" "stdout" (func $stdout (result i32))) (func $run call $stdout drop) (start $run))
            (core instance (instantiate $guest (with "" (instance (export "stdout" (func $stdout)))))))"#;
        // No ticker runs, so only the host call can notice the time.
        let engine = compiler::engine();
        let component = Component::from_binary(&engine, &wat::parse_str(wat).unwrap()).unwrap();
        let linker = grant::linker(&engine);
        let run = |time| {
            let opening = Opening { limits: Limits { time, ..Limits::default() }, ..Opening::default() };
            let mut store = Store::new(&engine, State::new(&opening));
            store.set_epoch_deadline(1);
            let result = linker.instantiate_async(&mut store, &component).now_or_never().unwrap();
            result.map(drop).map_err(|error| store.data().explain(&error, b""))
        };
        assert_eq!(run(Span::seconds(3600)), Ok(()));
        assert_eq!(run(Span::seconds(0)), Err(Limit::Time { call: "start", limit: Span::seconds(0) }.into()));
    }
}

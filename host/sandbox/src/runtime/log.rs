//! Collects what guests print.

use std::{
    io, mem,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
};

use bytes::Bytes;
use millrace_model::Size;
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

use crate::text::{self, MESSAGE_BYTES};

/// The lines that guests have printed, escaped. Clones share the lines and the bound.
///
/// Once it has been given `limits.log` in all, by however many instances, it adds a line to say so and drops the rest.
#[derive(Clone, Debug, Default)]
pub struct GuestLog {
    lines: Arc<Mutex<Lines>>,
    prefix: Arc<str>,
}

#[derive(Debug, Default)]
struct Lines {
    kept: Vec<String>,
    bytes: usize,
    full: bool,
}

impl GuestLog {
    pub fn new() -> Self {
        Self::default()
    }

    /// The same log, for a guest whose lines are to begin with `prefix`.
    pub fn with_prefix(&self, prefix: &str) -> Self {
        Self { lines: self.lines.clone(), prefix: prefix.into() }
    }

    /// The lines since the last call. Taking them makes no room for more.
    pub fn take(&self) -> Vec<String> {
        mem::take(&mut lock(&self.lines).kept)
    }

    /// Returns whether there is room for more.
    fn add(&self, line: &[u8], limit: Size) -> bool {
        let mut lines = lock(&self.lines);
        if !lines.full {
            let line = text::escape(String::from_utf8_lossy(line).trim_end(), MESSAGE_BYTES, &['\t']);
            lines.bytes += self.prefix.len() + line.len() + 1;
            lines.full = lines.bytes > limit.0;
            let notice = || format!("[the rest is not kept: the plugin printed more than `limits.log`, {limit}]");
            let line = if lines.full { notice() } else { line };
            lines.kept.push(format!("{}{line}", self.prefix));
        }
        !lines.full
    }
}

/// One instance's standard output or error. Writing never waits and never fails.
#[derive(Clone)]
pub struct Printer {
    log: GuestLog,
    limit: Size,
    pending: Arc<Mutex<Pending>>,
}

#[derive(Default)]
struct Pending {
    line: Vec<u8>,
    /// The end of what this call printed, kept even when the log is full, since a panic's message is there.
    tail: Vec<u8>,
}

impl Printer {
    pub fn new(log: GuestLog, limit: Size) -> Self {
        Self { log, limit, pending: Arc::default() }
    }

    /// Logs an unfinished line, and returns the end of what the call printed.
    pub fn end_call(&self) -> Vec<u8> {
        let Pending { line, tail } = mem::take(&mut *lock(&self.pending));
        if !line.is_empty() {
            self.log.add(&line, self.limit);
        }
        tail
    }

    fn print(&self, bytes: &[u8]) {
        const TAIL_BYTES: usize = MESSAGE_BYTES / 2;
        let Pending { line, tail } = &mut *lock(&self.pending);
        tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));

        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(&part[..part.len().min(MESSAGE_BYTES + 1 - line.len())]);
            if part.ends_with(b"\n") && !self.log.add(&mem::take(line), self.limit) {
                return;
            }
        }
    }
}

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.print(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Printer {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.print(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

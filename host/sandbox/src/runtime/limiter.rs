//! Bounds what one instance allocates.

use millrace_model::Size;
use wasmtime::ResourceLimiter;

use crate::Limit;

/// For the guest's native frames. The stack that its language keeps in linear memory counts as memory.
pub const STACK: Size = Size::mib(2);

/// Open streams, timers and the like.
pub const HANDLES: usize = 10_000;

const TABLE_ELEMENTS: usize = 1_000_000;
const CORE_INSTANCES: usize = 500;
const TABLES: usize = 100;
const MEMORIES: usize = 8;

/// Counts over all the memories and tables of a component. The heap of its garbage collector is one more memory.
///
/// Passing a limit traps. Merely refusing would leave each language to fail in a way of its own, or to carry on.
pub struct Limiter {
    memory_limit: Size,
    memory_bytes: usize,
    table_elements: usize,
}

impl Limiter {
    pub fn new(memory_limit: Size) -> Self {
        Self { memory_limit, memory_bytes: 0, table_elements: 0 }
    }

    /// Never falls, since WebAssembly cannot give memory back.
    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }
}

/// The limit behind one of Wasmtime's errors that have no type of their own.
pub fn counted_limit(message: &str) -> Option<Limit> {
    let signs = [
        ("instance count too high", "core instances", CORE_INSTANCES),
        ("table count too high", "tables", TABLES),
        ("memory count too high", "memories", MEMORIES),
        ("resource table has no free keys", "open handles", HANDLES),
    ];
    signs.into_iter().find(|(sign, ..)| message.contains(sign)).map(|(_, what, most)| Limit::Count { what, most })
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.memory_bytes.saturating_add(desired - current);
        if total > self.memory_limit.0 {
            return Err(Limit::Memory(self.memory_limit).into());
        }
        let possible = maximum.is_none_or(|maximum| desired <= maximum);
        if possible {
            self.memory_bytes = total;
        }
        Ok(possible)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.table_elements.saturating_add(desired - current);
        if total > TABLE_ELEMENTS {
            return Err(Limit::Count { what: "table elements", most: TABLE_ELEMENTS }.into());
        }
        let possible = maximum.is_none_or(|maximum| desired <= maximum);
        if possible {
            self.table_elements = total;
        }
        Ok(possible)
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES
    }

    fn tables(&self) -> usize {
        TABLES
    }

    fn memories(&self) -> usize {
        MEMORIES
    }
}

package millrace

import (
	"runtime/debug"
	"unsafe"
)

// The host writes a call's arguments into memory that it gets from cabi_realloc, where the component model forbids
// calling an import. A collection reads the clock, which is one. So the collector runs only inside calls, and
// arguments go into a block that every call reuses, leaving no garbage outside them.
var arguments struct {
	block []byte
	used  uintptr
	// outgrown keeps the blocks alive that hold the earlier arguments of the same call.
	outgrown [][]byte
	ready    bool
}

// reserve serves the WASI adapter, which asks once for a stack and once for its state, before Go has a heap.
var reserve struct {
	block [2*65536 + 64]byte
	used  uintptr
}

func init() {
	arguments.ready = true
	debug.SetGCPercent(-1)
}

// pauseClock has the WASI adapter repeat the monotonic clock's last reading instead of asking the host. Even with the
// collector off, the allocator reads that clock when the heap grows.
//
//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

//go:wasmexport cabi_realloc
func reallocate(old unsafe.Pointer, oldSize, align, size uint32) unsafe.Pointer {
	if !arguments.ready {
		return carve(reserve.block[:], &reserve.used, align, size)
	}
	if needed := int(align + size); len(arguments.block)-int(arguments.used) < needed {
		pauseClock(true)
		arguments.outgrown = append(arguments.outgrown, arguments.block)
		arguments.block, arguments.used = make([]byte, len(arguments.block)+needed+needed/4), 0
		pauseClock(false)
	}
	at := carve(arguments.block, &arguments.used, align, size)
	copy(unsafe.Slice((*byte)(at), size), unsafe.Slice((*byte)(old), oldSize))
	return at
}

func carve(block []byte, used *uintptr, align, size uint32) unsafe.Pointer {
	start := *used + -(uintptr(unsafe.Pointer(&block[0]))+*used)&uintptr(align-1)
	*used = start + uintptr(size)
	return unsafe.Pointer(&block[start : *used+1][0])
}

// collecting runs one call. Its arguments stay readable until the host writes those of another.
func collecting(call func()) {
	debug.SetGCPercent(100)
	call()
	arguments.used, arguments.outgrown = 0, nil
	debug.SetGCPercent(-1)
}

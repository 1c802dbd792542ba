package millrace

import (
	"strings"
	"unsafe"
)

// A chunk is the most that one call of `next` yields. Its last row may take it past chunkBytes.
const (
	chunkRows  = 8192
	chunkBytes = 4 << 20
)

// Field is a column's name and type, such as "int64" or "text[]".
type Field struct {
	Name string
	Type string
}

// batch holds one column for each field.
type batch struct {
	rows    int
	columns []column
}

// column holds the buffers that wit/plugin.wit describes, whether it is being read or written.
type column struct {
	length   int
	validity []byte
	offsets  []uint32
	values   []byte
	keys     []uint32
	items    *column
	// text is a copy of values that strings may keep pointing into, after the host has reused the original.
	text string
}

// position returns the number of the value that a row has.
func (c *column) position(row int) int {
	if c.keys != nil {
		return int(c.keys[row])
	}
	return row
}

func (c *column) valid(i int) bool {
	return len(c.validity) == 0 || c.validity[i>>3]>>(i&7)&1 != 0
}

func (c *column) bitAt(i int) bool {
	return c.values[i>>3]>>(i&7)&1 != 0
}

func (c *column) bytesAt(i int) []byte {
	return c.values[c.offsets[i]:c.offsets[i+1]]
}

func (c *column) textAt(i int) string {
	if len(c.text) != len(c.values) {
		c.text = string(c.values)
	}
	return c.text[c.offsets[i]:c.offsets[i+1]]
}

// fixedAt reads a value in place: Wasm is little-endian, as the contract is, and needs no alignment.
func fixedAt[T any](c *column, i int) (value T) {
	return *(*T)(unsafe.Pointer(&c.values[i*int(unsafe.Sizeof(value))]))
}

// repeated returns the only column of a batch if its dictionary has fewer values than the batch has rows.
func (b batch) repeated() *column {
	if len(b.columns) == 1 && b.columns[0].keys != nil && b.columns[0].length < b.rows {
		return &b.columns[0]
	}
	return nil
}

// size is the number of bytes in the column's values and offsets.
func (c *column) size() int {
	size := len(c.values) + 4*len(c.offsets)
	if c.items != nil {
		size += len(c.items.values) + 4*len(c.items.offsets)
	}
	return size
}

// newColumn returns an empty column to write values of a type into.
func newColumn(columnType string) column {
	if item, isArray := strings.CutSuffix(columnType, "[]"); isArray {
		items := newColumn(item)
		return column{offsets: []uint32{0}, items: &items}
	}
	if widths[columnType] == varying {
		return column{offsets: []uint32{0}}
	}
	return column{}
}

// reset empties a column that is being written, and keeps its memory.
func (c *column) reset() {
	c.length, c.validity, c.values, c.keys = 0, c.validity[:0], c.values[:0], nil
	c.offsets = c.offsets[:min(len(c.offsets), 1)]
	if c.items != nil {
		c.items.reset()
	}
}

// end closes the value whose bytes or items have just been appended.
func (c *column) end(valid bool) {
	c.validity = appendBit(c.validity, c.length, valid)
	c.length++
	if c.items != nil {
		c.offsets = append(c.offsets, uint32(c.items.length))
	} else if c.offsets != nil {
		c.offsets = append(c.offsets, uint32(len(c.values)))
	}
}

// appendFrom appends value number i, or its null, from another column of the type.
func (c *column) appendFrom(from *column, i int, columnType string) {
	item, isArray := strings.CutSuffix(columnType, "[]")
	switch width := widths[item]; {
	case isArray:
		for at := from.offsets[i]; at < from.offsets[i+1]; at++ {
			c.items.appendFrom(from.items, int(at), item)
		}
	case width == varying:
		c.values = append(c.values, from.bytesAt(i)...)
	case width == oneBit:
		c.values = appendBit(c.values, c.length, from.bitAt(i))
	default:
		c.values = append(c.values, from.values[i*width:][:width]...)
	}
	c.end(from.valid(i))
}

func appendBit(bits []byte, length int, set bool) []byte {
	if length&7 == 0 {
		bits = append(bits, 0)
	}
	if set {
		bits[length>>3] |= 1 << (length & 7)
	}
	return bits
}

func appendFixed[T any](c *column, value T) {
	c.values = append(c.values, unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value))...)
}

const (
	varying = -1
	oneBit  = 0
)

// widths has the bytes that a value of each type takes.
var widths = map[string]int{
	"bool": oneBit, "int16": 2, "int32": 4, "int64": 8, "float32": 4, "float64": 8,
	"date": 4, "time": 8, "timestamp": 8, "timestamptz": 8, "interval": 16, "uuid": 16,
	"text": varying, "json": varying, "numeric": varying, "bytes": varying, "bits": varying,
}

func isType(name string) bool {
	_, known := widths[strings.TrimSuffix(name, "[]")]
	return known
}

package millrace

import (
	"math"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"
)

// A writer appends the Go value at `from` to a column.
type writer func(c *column, from unsafe.Pointer)

// writerFor returns nil if the Go type cannot be written as the column type.
func writerFor(t reflect.Type, columnType string) writer {
	switch item, isArray := strings.CutSuffix(columnType, "[]"); {
	case isNull(t):
		return nullWriter(t, columnType)
	case isAny(t):
		return anyWriter(columnType)
	case scalarOf(t) != "":
		return scalarWriters[conversion{scalarOf(t), columnType}]
	case isArray && t.Kind() == reflect.Slice:
		return arrayWriter(t, item)
	}
	return nil
}

// nulls returns what appends a null to a column of a type.
func nulls(columnType string) func(c *column) {
	width, isScalar := widths[columnType]
	switch {
	case !isScalar || width == varying:
		return func(c *column) { c.end(false) }
	case width == oneBit:
		return func(c *column) {
			c.values = appendBit(c.values, c.length, false)
			c.end(false)
		}
	}
	return func(c *column) {
		c.values = append(c.values, make([]byte, width)...)
		c.end(false)
	}
}

func nullWriter(t reflect.Type, columnType string) writer {
	write, null, valid := writerFor(t.Field(0).Type, columnType), nulls(columnType), t.Field(1).Offset
	if write == nil {
		return nil
	}
	return func(c *column, from unsafe.Pointer) {
		if *(*bool)(unsafe.Add(from, valid)) {
			write(c, from)
		} else {
			null(c)
		}
	}
}

func anyWriter(columnType string) writer {
	null, writers := nulls(columnType), map[reflect.Type]writer{}
	return func(c *column, from unsafe.Pointer) {
		held := reflect.ValueOf(*(*any)(from))
		if !held.IsValid() {
			null(c)
			return
		}
		write := writers[held.Type()]
		if write == nil {
			if write = writerFor(held.Type(), columnType); write == nil {
				refuse("%s cannot be written as %s", held.Type(), columnType)
			}
			writers[held.Type()] = write
		}
		value := reflect.New(held.Type())
		value.Elem().Set(held)
		write(c, value.UnsafePointer())
	}
}

func arrayWriter(t reflect.Type, itemType string) writer {
	write, size := writerFor(t.Elem(), itemType), int(t.Elem().Size())
	if write == nil {
		return nil
	}
	return func(c *column, from unsafe.Pointer) {
		items, count := sliceAt(from)
		for n := range count {
			write(c.items, unsafe.Add(items, n*size))
		}
		c.end(items != nil)
	}
}

// sliceAt returns where the items of a slice of any type are, and how many there are.
func sliceAt(at unsafe.Pointer) (unsafe.Pointer, int) {
	slice := *(*[]byte)(at)
	return unsafe.Pointer(unsafe.SliceData(slice)), len(slice)
}

var scalarWriters = map[conversion]writer{
	{"bool", "bool"}:               writeBool,
	{"int16", "int16"}:             writeFixed[int16],
	{"int16", "int32"}:             writeInteger[int16, int32],
	{"int16", "int64"}:             writeInteger[int16, int64],
	{"int32", "int16"}:             writeInteger[int32, int16],
	{"int32", "int32"}:             writeFixed[int32],
	{"int32", "int64"}:             writeInteger[int32, int64],
	{"int64", "int16"}:             writeInteger[int64, int16],
	{"int64", "int32"}:             writeInteger[int64, int32],
	{"int64", "int64"}:             writeFixed[int64],
	{"float32", "float32"}:         writeFixed[float32],
	{"float64", "float32"}:         writeFloat32,
	{"float64", "float64"}:         writeFixed[float64],
	{"text", "text"}:               writeText,
	{"text", "json"}:               writeText,
	{"text", "numeric"}:            writeText,
	{"text", "bytes"}:              writeTextAsBytes,
	{"bytes", "bytes"}:             writeBytes,
	{"bytes", "text"}:              writeBytesAsText,
	{"bytes", "json"}:              writeBytesAsText,
	{"timestamptz", "timestamptz"}: writeTimestamptz,
	{"timestamptz", "timestamp"}:   writeTimestamp,
	{"timestamptz", "date"}:        writeDate,
	{"time", "time"}:               writeTime,
	{"interval", "interval"}:       writeFixed[Interval],
	{"uuid", "uuid"}:               writeFixed[UUID],
	{"bits", "bits"}:               writeBits,
}

func writeFixed[T any](c *column, from unsafe.Pointer) {
	appendFixed(c, *(*T)(from))
	c.end(true)
}

func writeInteger[From, To int16 | int32 | int64](c *column, from unsafe.Pointer) {
	value := *(*From)(from)
	if int64(To(value)) != int64(value) {
		refuse("an integer is out of range for %T", To(0))
	}
	appendFixed(c, To(value))
	c.end(true)
}

func writeFloat32(c *column, from unsafe.Pointer) {
	appendFixed(c, float32(*(*float64)(from)))
	c.end(true)
}

func writeBool(c *column, from unsafe.Pointer) {
	c.values = appendBit(c.values, c.length, *(*bool)(from))
	c.end(true)
}

const notUTF8 = "text is not UTF-8; strings.ToValidUTF8 would mend it"

func writeText(c *column, from unsafe.Pointer) {
	if !utf8.ValidString(*(*string)(from)) {
		refuse(notUTF8)
	}
	writeTextAsBytes(c, from)
}

func writeTextAsBytes(c *column, from unsafe.Pointer) {
	c.values = append(c.values, *(*string)(from)...)
	c.end(true)
}

func writeBytes(c *column, from unsafe.Pointer) {
	bytes := *(*[]byte)(from)
	c.values = append(c.values, bytes...)
	c.end(bytes != nil)
}

func writeBytesAsText(c *column, from unsafe.Pointer) {
	if !utf8.Valid(*(*[]byte)(from)) {
		refuse(notUTF8)
	}
	writeBytes(c, from)
}

func writeTimestamptz(c *column, from unsafe.Pointer) {
	appendMicros(c, *(*time.Time)(from))
}

func writeTimestamp(c *column, from unsafe.Pointer) {
	appendMicros(c, wallClock(*(*time.Time)(from)))
}

func appendMicros(c *column, t time.Time) {
	micros := t.UnixMicro()
	switch {
	case !t.Before(Infinity):
		micros = math.MaxInt64
	case !t.After(NegativeInfinity):
		micros = math.MinInt64
	case floorDiv(micros, 1e6) != t.Unix():
		refuse("a time is out of range for a timestamp")
	}
	appendFixed(c, micros)
	c.end(true)
}

func writeDate(c *column, from unsafe.Pointer) {
	days := floorDiv(wallClock(*(*time.Time)(from)).Unix(), secondsPerDay)
	appendFixed(c, int32(min(max(days, math.MinInt32), math.MaxInt32)))
	c.end(true)
}

func writeTime(c *column, from unsafe.Pointer) {
	sinceMidnight := *(*time.Duration)(from)
	if sinceMidnight < 0 || sinceMidnight > 24*time.Hour {
		refuse("a time of day must be from 0 to 24 hours; a length of time is a millrace.Interval")
	}
	appendFixed(c, sinceMidnight.Microseconds())
	c.end(true)
}

func writeBits(c *column, from unsafe.Pointer) {
	bits := *(*Bits)(from)
	size, unused := (bits.Len+7)/8, -bits.Len&7
	if bits.Len < 0 || size > len(bits.Bytes) {
		refuse("Bits has a Len of %d, but %d bytes", bits.Len, len(bits.Bytes))
	}
	c.values = append(append(c.values, byte(unused)), bits.Bytes[:size]...)
	c.values[len(c.values)-1] &= 0xff << unused
	c.end(true)
}

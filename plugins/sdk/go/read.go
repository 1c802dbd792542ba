package millrace

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// A reader stores value i of a column, which is not null, in the zeroed Go value at `to`.
// Reflection picks the reader once, so that a row costs none.
type reader func(c *column, i int, to unsafe.Pointer)

// readerFor returns nil if the Go type cannot hold every value of the column type.
func readerFor(t reflect.Type, columnType string) reader {
	switch item, isArray := strings.CutSuffix(columnType, "[]"); {
	case isNull(t):
		return nullReader(t, columnType)
	case isAny(t):
		return anyReader(columnType)
	case scalarOf(t) != "":
		return scalarReaders[conversion{scalarOf(t), columnType}]
	case isArray && t.Kind() == reflect.Slice:
		return arrayReader(t, item)
	}
	return nil
}

func nullReader(t reflect.Type, columnType string) reader {
	read, valid := readerFor(t.Field(0).Type, columnType), t.Field(1).Offset
	if read == nil {
		return nil
	}
	return func(c *column, i int, to unsafe.Pointer) {
		read(c, i, to)
		*(*bool)(unsafe.Add(to, valid)) = true
	}
}

func anyReader(columnType string) reader {
	t := goTypeOf(columnType)
	if t == nil {
		return nil
	}
	read := readerFor(t, columnType)
	if read == nil {
		return nil
	}
	return func(c *column, i int, to unsafe.Pointer) {
		value := reflect.New(t)
		read(c, i, value.UnsafePointer())
		*(*any)(to) = value.Elem().Interface()
	}
}

func arrayReader(t reflect.Type, itemType string) reader {
	read, size := readerFor(t.Elem(), itemType), int(t.Elem().Size())
	if read == nil {
		return nil
	}
	return func(c *column, i int, to unsafe.Pointer) {
		first, count := int(c.offsets[i]), int(c.offsets[i+1]-c.offsets[i])
		items := makeSlice(t, count, to)
		for n := range count {
			if c.items.valid(first + n) {
				read(c.items, first+n, unsafe.Add(items, n*size))
			}
		}
	}
}

// makeSlice stores a new slice at `to`, and returns where its items are.
func makeSlice(t reflect.Type, length int, to unsafe.Pointer) unsafe.Pointer {
	slice := reflect.MakeSlice(t, length, length)
	reflect.NewAt(t, to).Elem().Set(slice)
	return slice.UnsafePointer()
}

// conversion pairs the type that a Go field stands for with the type of its column.
type conversion struct{ field, column string }

var scalarReaders = map[conversion]reader{
	{"bool", "bool"}:               readBool,
	{"int16", "int16"}:             readNumber[int16, int16],
	{"int32", "int16"}:             readNumber[int32, int16],
	{"int32", "int32"}:             readNumber[int32, int32],
	{"int64", "int16"}:             readNumber[int64, int16],
	{"int64", "int32"}:             readNumber[int64, int32],
	{"int64", "int64"}:             readNumber[int64, int64],
	{"float32", "float32"}:         readNumber[float32, float32],
	{"float64", "float32"}:         readNumber[float64, float32],
	{"float64", "float64"}:         readNumber[float64, float64],
	{"float64", "int16"}:           readNumber[float64, int16],
	{"float64", "int32"}:           readNumber[float64, int32],
	{"float64", "int64"}:           readNumber[float64, int64],
	{"float64", "numeric"}:         readNumeric,
	{"text", "text"}:               readText,
	{"text", "json"}:               readText,
	{"text", "numeric"}:            readText,
	{"text", "bytes"}:              readText,
	{"bytes", "bytes"}:             readBytes,
	{"bytes", "text"}:              readBytes,
	{"bytes", "json"}:              readBytes,
	{"timestamptz", "timestamptz"}: readTimestamp,
	{"timestamptz", "timestamp"}:   readTimestamp,
	{"timestamptz", "date"}:        readDate,
	{"time", "time"}:               readTime,
	{"interval", "interval"}:       readFixed[Interval],
	{"uuid", "uuid"}:               readFixed[UUID],
	{"bits", "bits"}:               readBits,
}

type number interface {
	int16 | int32 | int64 | float32 | float64
}

func readNumber[To, From number](c *column, i int, to unsafe.Pointer) {
	*(*To)(to) = To(fixedAt[From](c, i))
}

func readFixed[T any](c *column, i int, to unsafe.Pointer) {
	*(*T)(to) = fixedAt[T](c, i)
}

func readBool(c *column, i int, to unsafe.Pointer) {
	*(*bool)(to) = c.values[i>>3]>>(i&7)&1 != 0
}

func readNumeric(c *column, i int, to unsafe.Pointer) {
	value, err := strconv.ParseFloat(c.textAt(i), 64)
	if err != nil {
		refuse("a numeric is out of range for float64; read it as a string")
	}
	*(*float64)(to) = value
}

func readText(c *column, i int, to unsafe.Pointer) {
	*(*string)(to) = c.textAt(i)
}

func readBytes(c *column, i int, to unsafe.Pointer) {
	*(*[]byte)(to) = append([]byte{}, c.bytesAt(i)...)
}

func readTimestamp(c *column, i int, to unsafe.Pointer) {
	switch micros := fixedAt[int64](c, i); micros {
	case math.MaxInt64:
		*(*time.Time)(to) = Infinity
	case math.MinInt64:
		*(*time.Time)(to) = NegativeInfinity
	default:
		*(*time.Time)(to) = time.UnixMicro(micros).UTC()
	}
}

func readDate(c *column, i int, to unsafe.Pointer) {
	*(*time.Time)(to) = time.Unix(int64(fixedAt[int32](c, i))*secondsPerDay, 0).UTC()
}

func readTime(c *column, i int, to unsafe.Pointer) {
	*(*time.Duration)(to) = time.Duration(fixedAt[int64](c, i)) * time.Microsecond
}

func readBits(c *column, i int, to unsafe.Pointer) {
	stored := c.bytesAt(i)
	*(*Bits)(to) = Bits{Bytes: append([]byte{}, stored[1:]...), Len: 8*len(stored[1:]) - int(stored[0])}
}

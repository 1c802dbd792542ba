package millrace

import (
	"fmt"
	"math"
	"time"
)

// Null holds a value that may be null. Its zero value is the null.
type Null[T any] struct {
	Value T
	Valid bool
}

// Some returns a value that is not null.
func Some[T any](value T) Null[T] {
	return Null[T]{Value: value, Valid: true}
}

// NonZero returns the value, or a null in place of a zero value such as "".
func NonZero[T comparable](value T) Null[T] {
	var zero T
	return Null[T]{Value: value, Valid: value != zero}
}

func (Null[T]) nullable() {}

// Infinity and NegativeInfinity are PostgreSQL's `infinity` and `-infinity`, for dates as well as timestamps.
// They are after and before every other value.
var (
	Infinity         = time.Unix(math.MaxInt32*secondsPerDay, 0).UTC()
	NegativeInfinity = time.Unix(math.MinInt32*secondsPerDay, 0).UTC()
)

const secondsPerDay = 24 * 60 * 60

// Interval is a PostgreSQL interval. Its parts stay apart because months and days vary in length.
type Interval struct {
	Months       int32
	Days         int32
	Microseconds int64
}

// UUID holds the bytes of a UUID in the order they are written.
type UUID [16]byte

// String returns the usual form, with hyphens.
func (id UUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// Bits is a string of Len bits, which starts at the most significant bit of Bytes[0].
type Bits struct {
	Bytes []byte
	Len   int
}

// At reports whether bit i is set. Bits past the end are not.
func (b Bits) At(i int) bool {
	return i < b.Len && b.Bytes[i/8]&(0x80>>(i%8)) != 0
}

// Set sets bit i, and lengthens the string with zeros if it is too short.
func (b *Bits) Set(i int) {
	b.Len = max(b.Len, i+1)
	for len(b.Bytes) <= i/8 {
		b.Bytes = append(b.Bytes, 0)
	}
	b.Bytes[i/8] |= 0x80 >> (i % 8)
}

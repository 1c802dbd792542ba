package millrace

import (
	"math"
	"strconv"
)

// unpacker reads the MessagePack that the host wrote, as nil, bool, int64, float64, string, []any and map[string]any.
type unpacker struct{ rest []byte }

func (u *unpacker) value() any {
	switch tag := u.take(1)[0]; {
	case tag <= 0x7f || tag >= 0xe0:
		return int64(int8(tag))
	case tag <= 0x8f:
		return u.table(uint64(tag & 0x0f))
	case tag <= 0x9f:
		return u.list(uint64(tag & 0x0f))
	case tag <= 0xbf:
		return string(u.take(uint64(tag & 0x1f)))
	case tag == 0xc0:
		return nil
	case tag == 0xc2 || tag == 0xc3:
		return tag == 0xc3
	case tag >= 0xc4 && tag <= 0xc6:
		return string(u.take(u.unsigned(1 << (tag - 0xc4))))
	case tag == 0xca:
		return float64(math.Float32frombits(uint32(u.unsigned(4))))
	case tag == 0xcb:
		return math.Float64frombits(u.unsigned(8))
	case tag >= 0xcc && tag <= 0xcf:
		number := u.unsigned(1 << (tag - 0xcc))
		if number > math.MaxInt64 {
			return float64(number)
		}
		return int64(number)
	case tag >= 0xd0 && tag <= 0xd3:
		size := uint64(1) << (tag - 0xd0)
		return int64(u.unsigned(size)<<(64-8*size)) >> (64 - 8*size)
	case tag >= 0xd9 && tag <= 0xdb:
		return string(u.take(u.unsigned(1 << (tag - 0xd9))))
	case tag == 0xdc || tag == 0xdd:
		return u.list(u.unsigned(2 << (tag - 0xdc)))
	case tag == 0xde || tag == 0xdf:
		return u.table(u.unsigned(2 << (tag - 0xde)))
	default:
		panic("the settings hold a MessagePack value of unknown type 0x" + strconv.FormatUint(uint64(tag), 16))
	}
}

func (u *unpacker) take(size uint64) (taken []byte) {
	taken, u.rest = u.rest[:size], u.rest[size:]
	return taken
}

func (u *unpacker) unsigned(size uint64) (number uint64) {
	for _, b := range u.take(size) {
		number = number<<8 | uint64(b)
	}
	return number
}

func (u *unpacker) list(length uint64) []any {
	list := make([]any, length)
	for i := range list {
		list[i] = u.value()
	}
	return list
}

func (u *unpacker) table(length uint64) map[string]any {
	table := make(map[string]any, length)
	for range length {
		key := u.value().(string)
		table[key] = u.value()
	}
	return table
}

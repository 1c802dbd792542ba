package millrace

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// binding ties one column to a struct's field, or to one item of a field with the option `each`.
type binding struct {
	Field
	*member
	each bool
	item int
	// valueType is the type of the field, or of its items.
	valueType reflect.Type
}

func bindingsOf(members []*member) (bindings []binding, err error) {
	for _, m := range members {
		each, valueType := m.has("each"), m.goType
		if each && valueType.Kind() != reflect.Slice {
			return nil, fmt.Errorf("%s has the option `each`, so it must be a slice", m.goName)
		} else if each {
			valueType = valueType.Elem()
		}
		for item, name := range m.columns {
			bindings = append(bindings, binding{Field{Name: name}, m, each, item, valueType})
		}
	}
	return bindings, nil
}

// decoder fills structs from the rows of a batch.
type decoder struct {
	// fields are the columns that a batch has, in order.
	fields []Field
	cells  []cellReader
}

type cellReader struct {
	binding
	column int
	read   reader
}

// newDecoder reads the members from whichever of the available columns they name. `what` is for messages.
func newDecoder(members []*member, available []Field, what string) (*decoder, error) {
	bindings, err := bindingsOf(members)
	problems, d := []error{err}, &decoder{}
	for _, b := range bindings {
		at := slices.IndexFunc(available, func(field Field) bool { return field.Name == b.Name })
		if at < 0 {
			choices := listed(available, func(field Field) string { return field.Name })
			problems = append(problems, fmt.Errorf("%s has no column `%s`; %s", what, b.Name, choices))
			continue
		}
		b.Field = available[at]
		read := readerFor(b.valueType, b.Type)
		if read == nil {
			problems = append(problems, fmt.Errorf("column `%s` is %s, which %s (%s) cannot hold%s",
				b.Name, b.Type, b.goName, b.valueType, pointerHint(b.valueType)))
		}
		if !slices.Contains(d.fields, b.Field) {
			d.fields = append(d.fields, b.Field)
		}
		d.cells = append(d.cells, cellReader{b, slices.Index(d.fields, b.Field), read})
	}
	return d, errors.Join(problems...)
}

func pointerHint(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		return fmt.Sprintf("; use millrace.Null[%s] for a value that may be null", t.Elem())
	}
	return ""
}

// decode fills the zeroed struct at `to`.
func (d *decoder) decode(columns []column, row int, to unsafe.Pointer) {
	for n := range d.cells {
		cell := &d.cells[n]
		at := unsafe.Add(to, cell.offset)
		if cell.each {
			if cell.item == 0 {
				makeSlice(cell.goType, len(cell.columns), at)
			}
			items, _ := sliceAt(at)
			at = unsafe.Add(items, uintptr(cell.item)*cell.valueType.Size())
		}
		c := &columns[cell.column]
		if i := c.position(row); c.valid(i) {
			cursor.column = &cell.Field
			cell.read(c, i, at)
		}
	}
}

// encoder appends structs to columns, whose memory serves one chunk after another.
type encoder struct {
	cells   []cellWriter
	columns []column
}

type cellWriter struct {
	binding
	write writer
	null  func(c *column)
}

func newEncoder(members []*member) (*encoder, error) {
	bindings, err := bindingsOf(members)
	problems, e := []error{err}, &encoder{}
	for _, b := range bindings {
		switch len(b.columnTypes) {
		case 0:
			b.Type = columnTypeOf(b.valueType)
		case 1:
			b.Type = b.columnTypes[0]
		case len(b.columns):
			b.Type = b.columnTypes[b.item]
		default:
			return e, fmt.Errorf("%s has %d types for %d columns", b.goName, len(b.columnTypes), len(b.columns))
		}
		write := writerFor(b.valueType, b.Type)
		switch {
		case b.Type == "" && isAny(b.valueType):
			problems = append(problems, fmt.Errorf("%s needs a type, from an option or Step.SetType", b.goName))
		case b.Type == "":
			problems = append(problems, fmt.Errorf("%s is %s, which no column type holds%s",
				b.goName, b.valueType, pointerHint(b.valueType)))
		case write == nil:
			problems = append(problems, fmt.Errorf("%s (%s) cannot be written as %s", b.goName, b.valueType, b.Type))
		}
		e.cells = append(e.cells, cellWriter{b, write, nulls(b.Type)})
		e.columns = append(e.columns, newColumn(b.Type))
	}
	return e, errors.Join(problems...)
}

func (e *encoder) fields() []Field {
	fields := make([]Field, len(e.cells))
	for i, cell := range e.cells {
		fields[i] = cell.Field
	}
	return fields
}

// encode appends the struct at `from`, and returns the bytes that the columns now hold.
func (e *encoder) encode(from unsafe.Pointer) (size int) {
	for n := range e.cells {
		cell, c := &e.cells[n], &e.columns[n]
		cursor.column = &cell.Field
		if at := unsafe.Add(from, cell.offset); !cell.each {
			cell.write(c, at)
		} else if items, count := sliceAt(at); count > len(cell.columns) {
			refuse("%s has %d items for %d columns", cell.goName, count, len(cell.columns))
		} else if cell.item < count {
			cell.write(c, unsafe.Add(items, uintptr(cell.item)*cell.valueType.Size()))
		} else {
			cell.null(c)
		}
		size += c.size()
	}
	return size
}

func (e *encoder) reset() {
	for i := range e.columns {
		e.columns[i].reset()
	}
}

// input is the pushed batch, as structs.
type input[In any] struct {
	batch
	decoder *decoder
	current In
}

// at returns a row, and blames it for any failure from now on.
func (in *input[In]) at(row int) In {
	var zero In
	cursor.row, in.current = row, zero
	in.decoder.decode(in.columns, row, unsafe.Pointer(&in.current))
	return in.current
}

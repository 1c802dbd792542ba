package millrace

import (
	"strings"
	"unsafe"
)

// This file is the canonical ABI of wit/plugin.wit, which does not change within a major version. Every record in it
// is laid out as 32-bit words: a list or string is an address and a length, and a variant is its case's number and
// then its payload.

var (
	opened     runner
	openedKind kind
	// answer is the last call's result, which the host reads after the call has returned.
	answer words
)

// The numbers of variants' cases.
const (
	resultOK, resultErr                       = 0, 1
	optionNone, optionSome                    = 0, 1
	outputMask, outputRows, outputDerived     = 0, 1, 2
	failureSettings, failureRow, failureOther = 0, 1, 2
)

// The largest result is a plan; the host checks that there is room for it whichever case it gets.
const answerWords = 29

//go:wasmexport millrace:plugin/step@1.0.0#open
func exportOpen(
	settings, settingsLen, input, inputLen, lookups, lookupsLen, extensions, extensionsLen uint32,
) unsafe.Pointer {
	return respond(failureSettings, func() (err error) {
		r := request{settings: span{settings, settingsLen}.bytes(), input: liftFields(span{input, inputLen})}
		for _, raw := range view[rawLookup](span{lookups, lookupsLen}) {
			fields := liftFields(raw.fields)
			r.lookups = append(r.lookups, lookup{string(raw.name.bytes()), fields, raw.data.lift(fields)})
		}
		for _, extension := range view[rawExtension](span{extensions, extensionsLen}) {
			r.runsOrderedSteps = r.runsOrderedSteps || string(extension.name.bytes()) == "host.ordered"
		}
		var p plan
		opened, p, err = open(r)
		openedKind = p.kind
		answer.plan(p)
		return err
	})
}

//go:wasmexport millrace:plugin/step@1.0.0#push
func exportPush(rows, columns, columnsLen uint32) unsafe.Pointer {
	return respond(failureOther, func() error {
		return opened.push(rawBatch{rows, span{columns, columnsLen}}.lift(opened.fields()))
	})
}

//go:wasmexport millrace:plugin/step@1.0.0#next
func exportNext() unsafe.Pointer {
	return respond(failureOther, func() error {
		switch piece, err := opened.next(); {
		case piece == nil:
			answer.add(optionNone)
			return err
		case openedKind == kindFilter:
			answer.add(optionSome, outputMask)
			addList(&answer, piece.mask)
		case openedKind == kindTransform:
			answer.add(optionSome, outputDerived)
			answer.batch(piece.batch)
			addList(&answer, piece.origins)
		default:
			answer.add(optionSome, outputRows)
			answer.batch(piece.batch)
		}
		return nil
	})
}

//go:wasmexport millrace:plugin/step@1.0.0#flush
func exportFlush() unsafe.Pointer {
	return respond(failureOther, func() error {
		if holder, holds := opened.(flusher); holds {
			holder.flush()
		}
		return nil
	})
}

//go:wasmexport millrace:plugin/step@1.0.0#merge
func exportMerge(storedRows, stored, storedLen, freshRows, fresh, freshLen uint32) unsafe.Pointer {
	return respond(failureOther, func() error {
		aggregator := opened.(combiner)
		both, err := aggregator.merge(
			rawBatch{storedRows, span{stored, storedLen}}.lift(aggregator.mergedFields()),
			rawBatch{freshRows, span{fresh, freshLen}}.lift(aggregator.mergedFields()))
		answer.batch(both)
		return err
	})
}

// respond runs a call that adds its result to the answer. An error that is no row's fault becomes `errorCase`.
func respond(errorCase uint32, call func() error) unsafe.Pointer {
	collecting(func() {
		answer = words{list: append(make([]uint32, 0, answerWords), resultOK)}
		failed := guard(call)
		if failed == nil {
			return
		}
		answer.list = append(answer.list[:0], resultErr)
		switch {
		case failed.row != noRow:
			answer.add(failureRow, uint32(failed.row))
		case failed.panicked:
			answer.add(failureOther)
		default:
			answer.add(errorCase)
		}
		answer.text(failed.message)
	})
	return unsafe.Pointer(&answer.list[0])
}

type (
	span         struct{ address, length uint32 }
	rawField     struct{ name, typeName span }
	rawExtension struct{ name, value span }
	rawColumn    struct {
		length                    uint32
		validity, offsets, values span
		hasKeys                   bool
		keys                      span
	}
	rawBatch struct {
		rows    uint32
		columns span
	}
	rawLookup struct {
		name, fields span
		data         rawBatch
	}
)

func view[T any](s span) []T {
	return unsafe.Slice((*T)(unsafe.Add(nil, s.address)), s.length)
}

func (s span) bytes() []byte { return view[byte](s) }

func liftFields(list span) (fields []Field) {
	for _, raw := range view[rawField](list) {
		fields = append(fields, Field{string(raw.name.bytes()), string(raw.typeName.bytes())})
	}
	return fields
}

func (b rawBatch) lift(fields []Field) batch {
	raw, columns := view[rawColumn](b.columns), make([]column, len(fields))
	for i, field := range fields {
		columns[i], raw = raw[0].lift(), raw[1:]
		if strings.HasSuffix(field.Type, "[]") {
			items := raw[0].lift()
			columns[i].items, raw = &items, raw[1:]
		}
	}
	return batch{int(b.rows), columns}
}

func (raw *rawColumn) lift() column {
	c := column{
		length: int(raw.length), validity: raw.validity.bytes(), offsets: view[uint32](raw.offsets),
		values: raw.values.bytes(),
	}
	if raw.hasKeys {
		c.keys = view[uint32](raw.keys)
	}
	return c
}

// words is a record or list being laid out.
type words struct {
	list []uint32
	// held keeps alive what the addresses in the list point to.
	held []any
}

func (w *words) add(values ...uint32) {
	w.list = append(w.list, values...)
}

func addList[T any](w *words, items []T) {
	w.held = append(w.held, items)
	w.add(uint32(uintptr(unsafe.Pointer(unsafe.SliceData(items)))), uint32(len(items)))
}

func (w *words) text(text string) {
	addList(w, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}

// nest adds a list of records that each take `width` words.
func (w *words) nest(records words, width int) {
	addList(w, records.list)
	w.list[len(w.list)-1] /= uint32(width)
	w.held = append(w.held, records.held)
}

// texts adds a list of strings, or of records that are each `perRecord` strings.
func (w *words) texts(texts []string, perRecord int) {
	var records words
	for _, text := range texts {
		records.text(text)
	}
	w.nest(records, 2*perRecord)
}

func (w *words) plan(p plan) {
	var output []string
	for _, field := range p.output {
		output = append(output, field.Name, field.Type)
	}
	w.add(uint32(p.kind))
	w.texts(p.reads, 1)
	w.texts(output, 2)
	w.texts(p.drops, 1)
	w.texts(p.key, 1)
	w.texts(p.merge, 2)
	if p.time == nil {
		w.add(optionNone)
		p.time = make([]string, 4)
	} else {
		w.add(optionSome)
	}
	for _, part := range p.time {
		w.text(part)
	}
	w.text(p.stateFormat)
	w.texts(p.olderStateFormats, 1)
	w.text(p.behaviour)
	w.texts(p.extensions, 2)
}

func (w *words) batch(b batch) {
	var columns words
	for i := range b.columns {
		for c := &b.columns[i]; c != nil; c = c.items {
			columns.add(uint32(c.length))
			addList(&columns, c.validity)
			addList(&columns, c.offsets)
			addList(&columns, c.values)
			if c.keys == nil {
				columns.add(optionNone)
			} else {
				columns.add(optionSome)
			}
			addList(&columns, c.keys)
		}
	}
	w.add(uint32(b.rows))
	w.nest(columns, int(unsafe.Sizeof(rawColumn{})/4))
}

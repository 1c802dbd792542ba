package millrace

import (
	"iter"
	"unsafe"
)

// Transformer makes any number of rows from each row. The input's other columns are repeated beside each of them.
type Transformer[In, Out any] interface {
	// Transform calls emit for each row that it makes. Emit copies the row, and pauses while the host takes a
	// full chunk, so that the number of rows costs no memory.
	Transform(row In, emit func(Out)) error
}

// Transform registers a plugin that makes rows from rows. Call it in init, with a pointer to the default settings.
func Transform[In, Out any](plugin Transformer[In, Out]) {
	register(kindTransform, func(step *Step) (runner, error) {
		in, out, err := prepareRows[In, Out](step, plugin)
		return &transformer[In, Out]{input: in, out: out, plugin: plugin}, err
	})
}

type transformer[In, Out any] struct {
	*input[In]
	out     *encoder
	plugin  Transformer[In, Out]
	result  Out
	origins []uint32
	// resume runs the batch until a chunk is full or the rows end. It is nil between batches.
	resume func() (struct{}, bool)
	failed *failure
}

func (t *transformer[In, Out]) push(rows batch) error {
	t.batch = rows
	t.resume, _ = iter.Pull(func(pause func(struct{}) bool) {
		// The coroutine has a stack of its own, which a panic would leave behind.
		t.failed = guard(func() error { return t.run(pause) })
	})
	return nil
}

func (t *transformer[In, Out]) run(pause func(struct{}) bool) error {
	var row int
	emit := func(result Out) {
		t.result, t.origins = result, append(t.origins, uint32(row))
		if size := t.out.encode(unsafe.Pointer(&t.result)); size >= chunkBytes || len(t.origins) == chunkRows {
			pause(struct{}{})
			cursor.row = row
		}
	}
	for row = range t.rows {
		if err := t.plugin.Transform(t.at(row), emit); err != nil {
			return err
		}
	}
	return nil
}

func (t *transformer[In, Out]) next() (*output, error) {
	if t.resume == nil {
		return nil, nil
	}
	t.out.reset()
	t.origins = t.origins[:0]
	if _, paused := t.resume(); !paused {
		t.resume = nil
	}
	if t.failed != nil {
		return nil, t.failed
	}
	if len(t.origins) == 0 {
		return nil, nil
	}
	return &output{batch: batch{len(t.origins), t.out.columns}, origins: t.origins}, nil
}

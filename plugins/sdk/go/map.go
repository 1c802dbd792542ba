package millrace

import "unsafe"

// Mapper computes columns for each row. They replace input columns of the same name, and the others pass through.
type Mapper[In, Out any] interface {
	// Map must depend only on the row and on what Open prepared: rows that are equal may share one call.
	Map(row In) (Out, error)
}

// Map registers a plugin that adds or replaces columns. Call it in init, with a pointer to the default settings.
func Map[In, Out any](plugin Mapper[In, Out]) {
	register(kindMap, func(step *Step) (runner, error) {
		in, out, err := prepareRows[In, Out](step, plugin)
		return &mapper[In, Out]{input: in, out: out, plugin: plugin}, err
	})
}

type mapper[In, Out any] struct {
	*input[In]
	out    *encoder
	plugin Mapper[In, Out]
	done   int
	result Out
	// results has, for each value of a dictionary, the number of its result in this chunk plus one, or zero.
	results []uint32
	keys    []uint32
}

func (m *mapper[In, Out]) push(rows batch) error {
	m.batch, m.done = rows, 0
	return nil
}

func (m *mapper[In, Out]) next() (_ *output, err error) {
	if m.done == m.rows {
		return nil, nil
	}
	m.out.reset()
	dictionary := m.repeated()
	if dictionary != nil {
		m.results, m.keys = zeroed(m.results, dictionary.length), m.keys[:0]
	}
	first, written, size := m.done, uint32(0), 0
	for ; m.done < m.rows && written < chunkRows && size < chunkBytes; m.done++ {
		if dictionary == nil || m.results[dictionary.keys[m.done]] == 0 {
			if m.result, err = m.plugin.Map(m.at(m.done)); err != nil {
				return nil, err
			}
			size = m.out.encode(unsafe.Pointer(&m.result))
			written++
		}
		if dictionary != nil {
			result := &m.results[dictionary.keys[m.done]]
			if *result == 0 {
				*result = written
			}
			m.keys = append(m.keys, *result-1)
		}
	}
	if dictionary != nil {
		for i := range m.out.columns {
			m.out.columns[i].keys = m.keys
		}
	}
	return &output{batch: batch{m.done - first, m.out.columns}}, nil
}

package millrace

// Keeper decides which rows go on.
type Keeper[In any] interface {
	// Keep must depend only on the row and on what Open prepared: rows that are equal may share one call.
	Keep(row In) (bool, error)
}

// Filter registers a plugin that keeps or ignores rows. Call it in init, with a pointer to the default settings.
func Filter[In any](plugin Keeper[In]) {
	register(kindFilter, func(step *Step) (runner, error) {
		in, err := prepare[In](step, plugin, nil)
		return &filter[In]{input: in, plugin: plugin}, err
	})
}

type filter[In any] struct {
	*input[In]
	plugin Keeper[In]
	mask   []byte
	// verdicts has, for each value of a dictionary, its mask byte plus one, or zero if it has not been asked about.
	verdicts []byte
	pending  bool
}

func (f *filter[In]) push(rows batch) error {
	f.batch, f.mask, f.pending = rows, zeroed(f.mask, rows.rows), true
	dictionary := rows.repeated()
	if dictionary != nil {
		f.verdicts = zeroed(f.verdicts, dictionary.length)
	}
	for row := range f.mask {
		if dictionary != nil && f.verdicts[dictionary.keys[row]] != 0 {
			f.mask[row] = f.verdicts[dictionary.keys[row]] - 1
			continue
		}
		keep, err := f.plugin.Keep(f.at(row))
		if err != nil {
			return err
		}
		if keep {
			f.mask[row] = 1
		}
		if dictionary != nil {
			f.verdicts[dictionary.keys[row]] = f.mask[row] + 1
		}
	}
	return nil
}

func (f *filter[In]) next() (*output, error) {
	if !f.pending {
		return nil, nil
	}
	f.pending = false
	return &output{mask: f.mask}, nil
}

// zeroed returns a slice of zeros, in the old one's memory if that is enough.
func zeroed[T any](old []T, length int) []T {
	return append(old[:0], make([]T, length)...)
}

package millrace

import "errors"

// These mirror the records of wit/plugin.wit; abi_wasip1.go moves them across the boundary.
type (
	request struct {
		settings []byte
		input    []Field
		lookups  []lookup
		// runsOrderedSteps is the extension `host.ordered`.
		runsOrderedSteps bool
	}

	lookup struct {
		name   string
		fields []Field
		batch
	}

	plan struct {
		kind              kind
		reads             []string
		output            []Field
		drops             []string
		key               []string
		merge             []string // a column, its rule, the next column, and so on
		time              []string // nothing, or the column, grain, zone and source
		stateFormat       string
		olderStateFormats []string
		behaviour         string
		extensions        []string // a name, its value, the next name, and so on
	}

	// output is a filter's mask, or rows, which a transform gives origins.
	output struct {
		mask []byte
		batch
		origins []uint32
	}

	kind uint32
)

const (
	kindFilter kind = iota
	kindMap
	kindTransform
	kindAggregator
)

// runner is an opened plugin of any kind. What it returns stays valid until its next call.
type runner interface {
	// fields are the columns of a pushed batch.
	fields() []Field
	push(rows batch) error
	// next returns nil when there is no more for now.
	next() (*output, error)
}

// flusher is an opened aggregator or ordered step.
type flusher interface {
	flush()
}

// combiner is an opened aggregator.
type combiner interface {
	// mergedFields are the columns of the batches that merge takes.
	mergedFields() []Field
	merge(stored, fresh batch) (batch, error)
}

func (in *input[In]) fields() []Field { return in.decoder.fields }

// registered opens the plugin. It is nil until the plugin's init has run.
var registered func(step *Step) (runner, error)

func register(k kind, open func(step *Step) (runner, error)) {
	if registered != nil {
		panic("millrace: a program can register only one plugin")
	}
	registered = func(step *Step) (runner, error) {
		step.plan.kind = k
		return open(step)
	}
}

func open(r request) (runner, plan, error) {
	if registered == nil {
		return nil, plan{}, errors.New(
			"no plugin is registered; call millrace.Filter, Map, Transform, Aggregate or Ordered in init, " +
				"since main never runs")
	}
	step := &Step{request: r}
	opened, err := registered(step)
	step.opened = true
	return opened, step.plan, err
}

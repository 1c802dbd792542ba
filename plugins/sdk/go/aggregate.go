package millrace

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// Aggregator combines rows into groups. The output has the fields of Key, then the exported fields of State.
//
// A group is yielded many times, each time with only the rows added since. So each exported field of State has an
// option that says how two partial results combine: sum, min, max, bit_or, union, first, last, or plugin for a
// [Merger]. Unexported fields are the plugin's own.
type Aggregator[In any, Key comparable, State any] interface {
	// Add updates the state of the groups that a row belongs to, if any.
	Add(row In, groups *Groups[Key, State]) error
}

// Finisher is an aggregator that fills in a group's exported fields just before the group is yielded.
type Finisher[State any] interface {
	Finish(state *State) error
}

// Merger is an aggregator that combines partial results itself, and names their format with [Step.StateFormat].
type Merger[State any] interface {
	// Merge gets and returns only the fields with the option `plugin`. It must be associative and commutative.
	Merge(stored, fresh State) (State, error)
}

// Groups holds a state for each key.
type Groups[Key comparable, State any] struct {
	byKey map[Key]*group[Key, State]
	// ordered keeps the output the same from run to run.
	ordered []*group[Key, State]
	// truncate moves the key's time to the start of its bucket. It is nil if there is no bucket.
	truncate func(key unsafe.Pointer)
	key      Key
}

type group[Key, State any] struct {
	key   Key
	state State
}

// At returns the state of a group, which starts as a zero value. It is valid until Add returns.
func (g *Groups[Key, State]) At(key Key) *State {
	if g.truncate != nil {
		g.key = key
		g.truncate(unsafe.Pointer(&g.key))
		key = g.key
	}
	found := g.byKey[key]
	if found == nil {
		found = &group[Key, State]{key: key}
		g.byKey[key], g.ordered = found, append(g.ordered, found)
	}
	return &found.state
}

// Aggregate registers a plugin that combines rows. Call it in init, with a pointer to the default settings.
func Aggregate[In any, Key comparable, State any](plugin Aggregator[In, Key, State]) {
	register(kindAggregator, func(step *Step) (runner, error) {
		a := &aggregator[In, Key, State]{plugin: plugin}
		return a, a.open(step)
	})
}

var mergeRules = []string{"sum", "min", "max", "bit_or", "union", "first", "last", "plugin"}

type aggregator[In any, Key comparable, State any] struct {
	*input[In]
	plugin       Aggregator[In, Key, State]
	groups       Groups[Key, State]
	keys, states *encoder
	// leaving are the groups that next has yet to yield.
	leaving  []*group[Key, State]
	mergeIn  *decoder
	mergeOut *encoder
}

func (a *aggregator[In, Key, State]) open(step *Step) (err error) {
	keys, states := membersFor[Key](step), membersFor[State](step, mergeRules...)
	if a.input, err = prepare[In](step, a.plugin, slices.Concat(keys, states)); err != nil {
		return err
	}
	a.groups.byKey = map[Key]*group[Key, State]{}
	a.groups.truncate = step.planBucket(keys)
	var keysErr, statesErr error
	a.keys, keysErr = newEncoder(keys)
	a.states, statesErr = newEncoder(states)
	if err := errors.Join(append(step.problems, keysErr, statesErr)...); err != nil {
		return err
	}

	step.plan.output = slices.Concat(a.keys.fields(), a.states.fields())
	for _, field := range a.keys.fields() {
		step.plan.key = append(step.plan.key, field.Name)
	}
	for _, cell := range a.states.cells {
		rule := findOption(cell.options, func(option string) bool { return slices.Contains(mergeRules, option) })
		if rule == "" {
			step.problem("%s needs a merge rule in its tag, such as `millrace:\",sum\"`; %s",
				cell.goName, listed(mergeRules, func(rule string) string { return rule }))
		}
		step.plan.merge = append(step.plan.merge, cell.Name, rule)
	}
	_, finishes := a.plugin.(Finisher[State])
	if _, tried := reflect.TypeOf(a.plugin).MethodByName("Finish"); tried && !finishes {
		step.problem("the method Finish must be a func(*%s) error", reflect.TypeFor[State]().Name())
	}
	merged := slices.DeleteFunc(slices.Clone(states), func(m *member) bool { return !m.has("plugin") })
	return errors.Join(append(step.problems, a.openMerge(step, merged))...)
}

func (a *aggregator[In, Key, State]) openMerge(step *Step, merged []*member) (err error) {
	if _, merges := a.plugin.(Merger[State]); len(merged) > 0 && !merges {
		return fmt.Errorf("%s has the option `plugin`, which needs a method Merge(stored, fresh %[2]s) (%[2]s, error)",
			merged[0].goName, reflect.TypeFor[State]().Name())
	}
	if len(merged) > 0 && step.plan.stateFormat == "" {
		return fmt.Errorf("%s has the option `plugin`, so Open must call Step.StateFormat", merged[0].goName)
	}
	if a.mergeOut, err = newEncoder(merged); err != nil {
		return err
	}
	a.mergeIn, err = newDecoder(merged, a.mergeOut.fields(), "the stored result")
	return err
}

func (a *aggregator[In, Key, State]) push(rows batch) error {
	a.batch = rows
	for row := range rows.rows {
		if err := a.plugin.Add(a.at(row), &a.groups); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregator[In, Key, State]) flush() {
	a.leaving, a.groups.ordered = a.groups.ordered, nil
	clear(a.groups.byKey)
}

func (a *aggregator[In, Key, State]) next() (*output, error) {
	if len(a.leaving) == 0 {
		a.leaving = nil
		return nil, nil
	}
	a.keys.reset()
	a.states.reset()
	finisher, finishes := a.plugin.(Finisher[State])
	rows := 0
	for size := 0; rows < min(len(a.leaving), chunkRows) && size < chunkBytes; rows++ {
		group := a.leaving[rows]
		if finishes {
			if err := finisher.Finish(&group.state); err != nil {
				return nil, err
			}
		}
		size = a.keys.encode(unsafe.Pointer(&group.key)) + a.states.encode(unsafe.Pointer(&group.state))
		a.leaving[rows] = nil
	}
	a.leaving = a.leaving[rows:]
	return &output{batch: batch{rows, slices.Concat(a.keys.columns, a.states.columns)}}, nil
}

func (a *aggregator[In, Key, State]) mergedFields() []Field { return a.mergeIn.fields }

func (a *aggregator[In, Key, State]) merge(stored, fresh batch) (batch, error) {
	a.mergeOut.reset()
	for row := range stored.rows {
		var left, right State
		a.mergeIn.decode(stored.columns, row, unsafe.Pointer(&left))
		a.mergeIn.decode(fresh.columns, row, unsafe.Pointer(&right))
		both, err := a.plugin.(Merger[State]).Merge(left, right)
		if err != nil {
			return batch{}, err
		}
		a.mergeOut.encode(unsafe.Pointer(&both))
	}
	return batch{stored.rows, a.mergeOut.columns}, nil
}

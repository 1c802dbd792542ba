package millrace

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// OrderedStep is given each group's rows whole and in order, and makes final rows from them. Its Open must call
// [Step.OrderBy], and may call [Step.GroupBy].
//
// The output has the columns that it groups by, which are written for it, then the fields of Out. Those with the
// option `key` identify a row in its group.
type OrderedStep[State, In, Out any] interface {
	// Add takes the group's next row, and calls emit for each row that it makes. A group's state starts as a zero
	// value. Keep no more of a group than you need: it can be of any size.
	Add(state *State, row In, emit func(Out)) error
}

// GroupFinisher is an ordered step that makes rows when a group ends.
type GroupFinisher[State, Out any] interface {
	Finish(state *State, emit func(Out)) error
}

// Ordered registers an ordered step. Call it in init, with a pointer to the default settings.
func Ordered[State, In, Out any](plugin OrderedStep[State, In, Out]) {
	register(kindAggregator, func(step *Step) (runner, error) {
		o := &ordered[State, In, Out]{plugin: plugin}
		return o, o.open(step)
	})
}

// grouping is what an ordered step has declared.
type grouping struct {
	by, order, notNull []string
	oneRowPerGroup     bool
	time               *member
	// reach is nothing, or the name of an extension and its value.
	reach []string
}

// GroupBy names the input columns in which the rows of an ordered step's group agree. With none, all rows are one.
func (s *Step) GroupBy(columns ...string) {
	s.declared().by = s.existing(columns)
}

// OrderBy names the input columns that order a group's rows, ascending with nulls last.
func (s *Step) OrderBy(columns ...string) {
	s.declared().order = s.existing(columns)
}

// NotNull leaves out of an ordered step's groups the rows with a null in any of these input columns.
func (s *Step) NotNull(columns ...string) {
	s.declared().notNull = s.existing(columns)
}

// OneRowPerGroup declares that a group gives at most one row, so that the columns of GroupBy alone are the key.
func (s *Step) OneRowPerGroup() {
	s.declared().oneRowPerGroup = true
}

// TimeColumn names the output field that holds the time of one of the rows that its row was made from. That time is
// the first column of OrderBy, and rows without it are left out.
func (s *Step) TimeColumn(field string) {
	s.declared().time = s.member(s.writes, field)
}

// Gap promises that consecutive rows further apart in time than this never affect the same output row, so that the
// host need not recompute whole groups. It needs a TimeColumn.
func (s *Step) Gap(gap time.Duration) {
	s.declared().reach = []string{"ordered.gap", strconv.FormatInt(gap.Microseconds(), 10)}
}

// PrecedingRows promises instead that each output row has the time of one input row, and depends only on that row and
// so many before it. It needs a TimeColumn.
func (s *Step) PrecedingRows(rows int) {
	s.declared().reach = []string{"ordered.preceding", strconv.Itoa(rows)}
}

func (s *Step) declared() *grouping {
	if s.grouping == nil {
		s.problem("only a plugin that is registered with millrace.Ordered has groups in order")
		return &grouping{}
	}
	return s.grouping
}

func (s *Step) existing(columns []string) []string {
	for _, name := range columns {
		if s.TypeOf(name) == "" {
			s.problem("the input has no column `%s`; %s", name, listed(s.input, func(f Field) string { return f.Name }))
		}
	}
	return slices.Clone(columns)
}

func (g *grouping) extensions() []string {
	all := []string{
		"ordered.by", jsonNames(g.by), "ordered.order", jsonNames(g.order), "ordered.not-null", jsonNames(g.notNull),
	}
	if g.time != nil && len(g.time.columns) > 0 {
		all = append(all, "ordered.time", g.time.columns[0])
	}
	return append(all, g.reach...)
}

// jsonNames spares every plugin the size of encoding/json.
func jsonNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		var text strings.Builder
		for _, letter := range name {
			if letter < ' ' || letter == '"' || letter == '\\' {
				fmt.Fprintf(&text, `\u%04x`, letter)
			} else {
				text.WriteRune(letter)
			}
		}
		quoted[i] = `"` + text.String() + `"`
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

type ordered[State, In, Out any] struct {
	*input[In]
	plugin OrderedStep[State, In, Out]
	by     []groupColumn
	out    *encoder
	result Out
	// made counts the rows in the chunk being filled.
	made    int
	state   State
	inGroup bool
	// resume works until a chunk is full or the work ends. It is nil between calls of the host.
	resume func() (struct{}, bool)
	failed *failure
}

// groupColumn copies a column of GroupBy to the output.
type groupColumn struct {
	Field
	// position is its place in a pushed batch.
	position int
	// value holds that of the present group, which outlives its first batch.
	value, written column
}

func (o *ordered[State, In, Out]) open(step *Step) (err error) {
	if !step.runsOrderedSteps {
		return errors.New("the plugin is an ordered step, which needs a newer Millrace")
	}
	step.grouping = &grouping{}
	if o.input, err = prepare[In](step, o.plugin, membersFor[Out](step, "key")); err != nil {
		return err
	}
	if o.out, err = newEncoder(step.writes); err != nil {
		return err
	}
	if len(step.grouping.order) == 0 {
		step.problem("an ordered step's Open must call Step.OrderBy")
	}
	_, finishes := o.plugin.(GroupFinisher[State, Out])
	if _, tried := reflect.TypeOf(o.plugin).MethodByName("Finish"); tried && !finishes {
		step.problem("the method Finish must be a func(*%s, func(%s)) error",
			reflect.TypeFor[State]().Name(), reflect.TypeFor[Out]().Name())
	}

	for _, name := range step.grouping.by {
		field := Field{name, step.TypeOf(name)}
		if !slices.Contains(o.decoder.fields, field) {
			o.decoder.fields, step.plan.reads = append(o.decoder.fields, field), append(step.plan.reads, name)
		}
		position := slices.Index(o.decoder.fields, field)
		o.by = append(o.by, groupColumn{field, position, newColumn(field.Type), newColumn(field.Type)})
		step.plan.output = append(step.plan.output, field)
	}
	o.decoder.fields = append(o.decoder.fields, Field{Type: "bool"})
	step.plan.output = append(step.plan.output, o.out.fields()...)
	for _, cell := range o.out.cells {
		if cell.has("key") {
			step.plan.key = append(step.plan.key, cell.Name)
		}
	}
	if len(step.plan.key) > 0 || step.grouping.oneRowPerGroup {
		step.plan.key = slices.Concat(step.grouping.by, step.plan.key)
	}
	step.plan.extensions = step.grouping.extensions()
	return errors.Join(step.problems...)
}

func (o *ordered[State, In, Out]) push(rows batch) error {
	o.batch = rows
	o.begin(func(emit func(Out)) error {
		starts := &o.columns[len(o.columns)-1]
		for row := range o.rows {
			if !o.inGroup || starts.bitAt(starts.position(row)) {
				if err := o.endGroup(emit); err != nil {
					return err
				}
				o.beginGroup(row)
			}
			if err := o.plugin.Add(&o.state, o.at(row), emit); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func (o *ordered[State, In, Out]) flush() { o.begin(o.endGroup) }

func (o *ordered[State, In, Out]) beginGroup(row int) {
	var zero State
	o.state, o.inGroup = zero, true
	for i := range o.by {
		by := &o.by[i]
		from := &o.columns[by.position]
		by.value.reset()
		by.value.appendFrom(from, from.position(row), by.Type)
	}
}

func (o *ordered[State, In, Out]) endGroup(emit func(Out)) error {
	finisher, finishes := o.plugin.(GroupFinisher[State, Out])
	if !o.inGroup || !finishes {
		o.inGroup = false
		return nil
	}
	o.inGroup, cursor.row = false, noRow
	return finisher.Finish(&o.state, emit)
}

// begin sets up work for next to run, which pauses whenever it has filled a chunk.
func (o *ordered[State, In, Out]) begin(work func(emit func(Out)) error) {
	o.resume, _ = iter.Pull(func(pause func(struct{}) bool) {
		emit := func(result Out) {
			o.result = result
			size := o.out.encode(unsafe.Pointer(&o.result))
			for i := range o.by {
				by := &o.by[i]
				by.written.appendFrom(&by.value, 0, by.Type)
				size += by.written.size()
			}
			if o.made++; size >= chunkBytes || o.made == chunkRows {
				row := cursor.row
				pause(struct{}{})
				cursor.row = row
			}
		}
		// The coroutine has a stack of its own, which a panic would leave behind.
		o.failed = guard(func() error { return work(emit) })
	})
}

func (o *ordered[State, In, Out]) next() (*output, error) {
	if o.resume == nil {
		return nil, nil
	}
	o.made = 0
	o.out.reset()
	for i := range o.by {
		o.by[i].written.reset()
	}
	if _, paused := o.resume(); !paused {
		o.resume = nil
	}
	if o.failed != nil {
		return nil, o.failed
	}
	if o.made == 0 {
		return nil, nil
	}
	var columns []column
	for _, by := range o.by {
		columns = append(columns, by.written)
	}
	return &output{batch: batch{o.made, append(columns, o.out.columns...)}}, nil
}

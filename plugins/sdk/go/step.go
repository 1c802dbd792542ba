package millrace

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"
)

// Opener is a plugin that has something to do before its first row: check its settings, load a lookup, or choose
// its columns. `millrace check` calls Open too, and shows the error that it returns.
type Opener interface {
	Open(step *Step) error
}

// Step is what a plugin's Open may ask and declare. Its methods name a row's fields as columns are named, by their
// tag or in snake case. A mistake in a call is reported when Open returns.
type Step struct {
	request
	plan   plan
	reads  []*member
	writes []*member
	bucket *Bucket
	// grouping is nil unless the step is ordered.
	grouping *grouping
	problems []error
	// opened is set once the host may have reused the memory of the request.
	opened bool
}

// Columns returns the columns that the step may read.
func (s *Step) Columns() []Field {
	return slices.Clone(s.input)
}

// TypeOf returns the type of an input column, or "" if there is no such column.
func (s *Step) TypeOf(column string) string {
	for _, field := range s.input {
		if field.Name == column {
			return field.Type
		}
	}
	return ""
}

// Read fills a field of the input row from a column of another name, or from several if it has the option `each`.
func (s *Step) Read(field string, columns ...string) {
	s.bind(s.member(s.reads, field), columns)
}

// Write gives the column of an output field another name, or names its columns if it has the option `each`.
func (s *Step) Write(field string, columns ...string) {
	s.bind(s.member(s.writes, field), columns)
}

// SetType gives an output field's column a type such as "numeric" or "text[]", as an option in its tag would.
// A field with the option `each` takes one type for all its columns, or one for each.
func (s *Step) SetType(field string, types ...string) {
	for _, columnType := range types {
		if !isType(columnType) {
			s.problem("`%s` is not a column type", columnType)
		}
	}
	if m := s.member(s.writes, field); m != nil {
		m.columnTypes = slices.Clone(types)
	}
}

// Drop removes input columns from the rows that leave a map or a transform.
func (s *Step) Drop(columns ...string) {
	s.plan.drops = append(s.plan.drops, columns...)
}

// Behaviour names the version of the plugin's logic. Change it whenever the same rows would give other results:
// metrics are then marked stale. Without it, every new build counts as a change.
func (s *Step) Behaviour(version string) {
	s.plan.behaviour = version
}

// StateFormat names the format of the columns that a [Merger] combines, and the older formats that it still reads.
// A version that cannot read the stored format is activated only with a reset.
func (s *Step) StateFormat(format string, older ...string) {
	s.plan.stateFormat, s.plan.olderStateFormats = format, older
}

// Lookup returns the rows of one of the step's lookups. Only Open may call it.
func Lookup[Row any](step *Step, name string) ([]Row, error) {
	if step.opened {
		return nil, errors.New("a lookup can be loaded only in Open")
	}
	at := slices.IndexFunc(step.lookups, func(l lookup) bool { return l.name == name })
	if at < 0 {
		choices := listed(step.lookups, func(l lookup) string { return l.name })
		return nil, fmt.Errorf("the step has no lookup `%s`; %s", name, choices)
	}
	table := step.lookups[at]
	members, err := membersOf(reflect.TypeFor[Row](), isType)
	if err != nil {
		return nil, err
	}
	d, err := newDecoder(members, table.fields, "lookup `"+name+"`")
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(d.fields))
	for i, field := range d.fields {
		columns[i] = table.columns[slices.Index(table.fields, field)]
	}
	rows := make([]Row, table.rows)
	for i := range rows {
		d.decode(columns, i, unsafe.Pointer(&rows[i]))
	}
	return rows, nil
}

func (s *Step) problem(format string, args ...any) {
	s.problems = append(s.problems, fmt.Errorf(format, args...))
}

func (s *Step) member(members []*member, name string) *member {
	at := slices.IndexFunc(members, func(m *member) bool { return m.name == name })
	if at < 0 {
		s.problem("the row has no field `%s`; %s", name, listed(members, func(m *member) string { return m.name }))
		return nil
	}
	return members[at]
}

func (s *Step) bind(m *member, columns []string) {
	if m != nil && len(columns) != 1 && !m.has("each") {
		s.problem("%s takes one column, since it does not have the option `each`", m.goName)
	} else if m != nil {
		m.columns = slices.Clone(columns)
	}
}

// membersFor lists the fields of a row, which may have the given options besides a type and `each`.
func membersFor[Row any](s *Step, options ...string) []*member {
	members, err := membersOf(reflect.TypeFor[Row](), func(option string) bool {
		return isType(option) || option == "each" || slices.Contains(options, option)
	})
	s.problems = append(s.problems, err)
	return members
}

// prepare gives the plugin its settings, lets it open, and finds the columns that it reads.
func prepare[In any](s *Step, plugin any, writes []*member) (*input[In], error) {
	s.reads, s.writes = membersFor[In](s), writes
	if err := errors.Join(append(s.problems, decodeSettings(s.settings, plugin))...); err != nil {
		return nil, err
	}
	if opener, opens := plugin.(Opener); opens {
		s.problems = append(s.problems, opener.Open(s))
	} else if _, tried := reflect.TypeOf(plugin).MethodByName("Open"); tried {
		s.problem("the method Open must be a func(*millrace.Step) error")
	}
	if err := errors.Join(s.problems...); err != nil {
		return nil, err
	}
	d, err := newDecoder(s.reads, s.input, "the input")
	for _, field := range d.fields {
		s.plan.reads = append(s.plan.reads, field.Name)
	}
	return &input[In]{decoder: d}, err
}

// prepareRows is prepare for the kinds that write one struct for each row.
func prepareRows[In, Out any](s *Step, plugin any) (*input[In], *encoder, error) {
	in, err := prepare[In](s, plugin, membersFor[Out](s))
	if err != nil {
		return nil, nil, err
	}
	out, err := newEncoder(s.writes)
	s.plan.output = out.fields()
	return in, out, err
}

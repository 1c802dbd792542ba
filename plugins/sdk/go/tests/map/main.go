// Copies every column, for tests/sdk.rs. The setting `job` picks what else it does, as in the C SDK's probe.
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"millrace"
)

type probe struct {
	Job  string `millrace:",required"`
	Show *struct {
		Flag  bool
		Text  string
		Ratio float64
		List  []int64
		Table map[string]string
	}
	names map[string]string
}

type row struct {
	Values []any `millrace:",each"`
}

func (p *probe) Open(step *millrace.Step) error {
	if show := p.Show; show != nil {
		fmt.Printf("%t %s %.2f", show.Flag, show.Text, show.Ratio)
		for _, number := range show.List {
			fmt.Printf(" %d", number)
		}
		for _, name := range slices.Sorted(maps.Keys(show.Table)) {
			fmt.Printf(" %s=%s", name, show.Table[name])
		}
	}
	var names, types []string
	for _, field := range step.Columns() {
		names, types = append(names, field.Name), append(types, field.Type)
	}
	step.Read("values", names...)
	step.Write("values", names...)
	step.SetType("values", types...)
	step.Behaviour("probe-1")
	if p.Job != "lookup" {
		return nil
	}
	entries, err := millrace.Lookup[struct{ Key, Name string }](step, "names")
	p.names = map[string]string{}
	for _, entry := range entries {
		p.names[entry.Key] = entry.Name
	}
	return err
}

func explode(number int16) {
	if number < 0 {
		panic("number >= 0")
	}
}

func (p *probe) Map(in row) (row, error) {
	switch first := &in.Values[0]; p.Job {
	case "print":
		fmt.Println("out", *first)
		fmt.Fprintln(os.Stderr, "err", *first)
	case "error":
		if (*first).(int16) < 0 {
			return in, errors.New("negative \xff")
		}
	case "panic":
		explode((*first).(int16))
	case "double":
		*first = 2 * int((*first).(int16))
	case "cut":
		*first = (*first).(string)[:1]
	case "lookup":
		*first = millrace.NonZero(p.names[(*first).(string)])
	}
	return in, nil
}

func init() { millrace.Map(&probe{}) }

func main() {}

// Copies every column, for tests/sdk.rs. The setting `job` picks what else it does, as in the C SDK's probe.
package main

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"time"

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
		Net   *netip.Prefix
		Wait  time.Duration
		Small uint8
	}
	names map[string]string
}

type row struct {
	Values []any `millrace:",each"`
}

type identified struct{ UserID millrace.Null[int64] }

type typed struct {
	identified
	HTTPStatus int
	Price      float64
	Day        time.Time `millrace:"on"`
	TagIDs     []millrace.Null[string]
	Skipped    chan int `millrace:"-"`
}

// openTyped shows what only Go has: fields that parse themselves, and rows as structs.
func (p *probe) openTyped(step *millrace.Step) error {
	rows, err := millrace.Lookup[typed](step, "typed")
	fmt.Println(p.Show.Net, p.Show.Wait, p.Show.Small, rows)
	_, mistakes := millrace.Lookup[struct {
		UserID     *int64
		HTTPStatus int16
	}](step, "typed")
	return errors.Join(err, mistakes)
}

func (p *probe) Open(step *millrace.Step) error {
	if p.Job == "typed" {
		return p.openTyped(step)
	}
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

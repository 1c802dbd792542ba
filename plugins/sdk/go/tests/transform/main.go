// Repeats each row, for tests/sdk.rs.
package main

import (
	"strings"

	"millrace"
)

type probe struct{ Job string }

type order struct{ Times, Width int }

type copied struct {
	Turn    int
	Padding string
}

func (*probe) Open(step *millrace.Step) error {
	step.Drop("width")
	return nil
}

func explode(number int) {
	if number < 0 {
		panic("number >= 0")
	}
}

func (*probe) Transform(row order, emit func(copied)) error {
	for turn := range row.Times {
		emit(copied{turn, strings.Repeat(" ", row.Width)})
	}
	explode(row.Times)
	return nil
}

func init() { millrace.Transform(&probe{}) }

func main() {}

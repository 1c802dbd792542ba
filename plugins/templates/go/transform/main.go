// Makes a row for each tag in a list. `go doc -all millrace` describes the SDK.
package main

import (
	"errors"
	"strings"

	"millrace"
)

// Plugin's exported fields are the step's settings.
type Plugin struct {
	Separator string
}

// Tagged has the columns that the plugin reads. A null reads as "".
type Tagged struct {
	Tags string
}

// Tag has the columns that it adds.
type Tag struct {
	Tag string
}

// Open is called once, before any row.
func (p *Plugin) Open(step *millrace.Step) error {
	if p.Separator == "" {
		return errors.New("separator is empty")
	}
	step.Drop("tags")
	return nil
}

// Transform emits any number of rows for a row.
func (p *Plugin) Transform(row Tagged, emit func(Tag)) error {
	for piece := range strings.SplitSeq(row.Tags, p.Separator) {
		if tag := strings.Trim(piece, " "); tag != "" {
			emit(Tag{tag})
		}
	}
	return nil
}

func init() { millrace.Transform(&Plugin{Separator: ","}) }

// main is never called.
func main() {}

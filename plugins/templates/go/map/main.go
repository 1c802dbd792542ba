// Labels each request as fast or slow. `go doc -all millrace` describes the SDK.
package main

import (
	"errors"

	"millrace"
)

// Plugin's exported fields are the step's settings.
type Plugin struct {
	SlowMs int
}

// Request has the columns that the plugin reads.
type Request struct {
	Ms millrace.Null[int32]
}

// Label has the columns that it adds.
type Label struct {
	Speed millrace.Null[string]
}

// Map computes the new columns of a row.
func (p *Plugin) Map(row Request) (Label, error) {
	switch ms := int(row.Ms.Value); {
	case !row.Ms.Valid:
		return Label{}, nil
	case ms < 0:
		return Label{}, errors.New("ms is negative")
	case ms >= p.SlowMs:
		return Label{Speed: millrace.Some("slow")}, nil
	}
	return Label{Speed: millrace.Some("fast")}, nil
}

func init() { millrace.Map(&Plugin{SlowMs: 500}) }

// main is never called.
func main() {}

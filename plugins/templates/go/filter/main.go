// Ignores requests whose path starts with one of some prefixes. `go doc -all millrace` describes the SDK.
package main

import (
	"strings"

	"millrace"
)

// Plugin's exported fields are the step's settings.
type Plugin struct {
	Prefixes []string
}

// Request has the columns that the plugin reads.
type Request struct {
	Path millrace.Null[string]
}

// Keep says whether a row goes on.
func (p *Plugin) Keep(row Request) (bool, error) {
	for _, prefix := range p.Prefixes {
		if row.Path.Valid && strings.HasPrefix(row.Path.Value, prefix) {
			return false, nil
		}
	}
	return true, nil
}

func init() { millrace.Filter(&Plugin{Prefixes: []string{"/health"}}) }

// main is never called.
func main() {}

// Adds a URL's host, its path and its campaign parameters as columns.
package main

import (
	"net/url"
	"strings"

	"millrace"
)

// Plugin's exported fields are the step's settings.
type Plugin struct {
	Column     string
	Parameters []string
	Drop       bool
}

// Visit has the column that the plugin reads.
type Visit struct {
	URL string
}

// Parts has the columns that it adds.
type Parts struct {
	Host       millrace.Null[string]
	Path       millrace.Null[string]
	Parameters []millrace.Null[string] `millrace:",each"`
}

// Open names the columns as the settings do.
func (p *Plugin) Open(step *millrace.Step) error {
	step.Behaviour("1")
	step.Read("url", p.Column)
	step.Write("parameters", p.Parameters...)
	if p.Drop {
		step.Drop(p.Column)
	}
	return nil
}

// Map splits one URL. Visitors type anything, so a bad URL is no reason to stop a run.
func (p *Plugin) Map(row Visit) (Parts, error) {
	// The fragment is no use here, and a stray % in it would spoil the rest.
	address, _, _ := strings.Cut(strings.TrimSpace(row.URL), "#")
	parsed, err := url.Parse(address)
	if err != nil {
		return Parts{}, nil
	}
	if parsed.Host != "" && parsed.Path == "" {
		parsed.Path = "/"
	}
	return Parts{
		Host:       storable(strings.ToLower(parsed.Hostname())),
		Path:       storable(parsed.Path),
		Parameters: p.parameters(parsed.RawQuery),
	}, nil
}

// parameters reads the query in order, which url.Values would forget for names that differ only in case.
func (p *Plugin) parameters(query string) []millrace.Null[string] {
	values := make([]millrace.Null[string], len(p.Parameters))
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name = unescape(name)
		for i, wanted := range p.Parameters {
			if !values[i].Valid && strings.EqualFold(name, wanted) {
				values[i] = storable(unescape(value))
			}
		}
	}
	return values
}

// unescape leaves text such as "50%off" as it is.
func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// storable mends what an escape can hold but PostgreSQL's text cannot.
func storable(text string) millrace.Null[string] {
	return millrace.NonZero(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD"))
}

func init() {
	millrace.Map(&Plugin{Column: "url", Parameters: []string{"utm_source", "utm_medium", "utm_campaign"}})
}

// main is never called.
func main() {}

// Finds each path's outages: runs of failed requests, which a success or five quiet minutes end.
// `go doc -all millrace` describes the SDK.
package main

import (
	"time"

	"millrace"
)

const quiet = 5 * time.Minute

// Plugin's exported fields are the step's settings.
type Plugin struct {
	MinFailures int64
}

// Request has the columns that the plugin reads.
type Request struct {
	At     time.Time
	Status int32
}

// Outage has the columns that it writes. The group's `path` is written for it.
type Outage struct {
	StartedAt time.Time
	Failures  int64
}

// Group is what the plugin remembers of one path.
type Group struct {
	outage Outage
	latest time.Time
}

// Open is called once, before any row.
func (*Plugin) Open(step *millrace.Step) error {
	step.GroupBy("path")
	step.OrderBy("at")
	step.NotNull("status")
	// With these two, a late row makes Millrace recompute only the rows around it, and not the whole group.
	step.TimeColumn("started_at")
	step.Gap(quiet)
	return nil
}

// Add is called for each of a path's rows, in order.
func (p *Plugin) Add(group *Group, row Request, emit func(Outage)) error {
	if row.Status < 500 || row.At.Sub(group.latest) >= quiet {
		p.endOutage(group, emit)
	}
	if row.Status >= 500 {
		if group.outage.Failures == 0 {
			group.outage.StartedAt = row.At
		}
		group.outage.Failures++
		group.latest = row.At
	}
	return nil
}

// Finish is called after the group's last row.
func (p *Plugin) Finish(group *Group, emit func(Outage)) error {
	p.endOutage(group, emit)
	return nil
}

func (p *Plugin) endOutage(group *Group, emit func(Outage)) {
	if group.outage.Failures >= max(p.MinFailures, 1) {
		emit(group.outage)
	}
	group.outage.Failures = 0
}

func init() { millrace.Ordered(&Plugin{MinFailures: 2}) }

// main is never called.
func main() {}

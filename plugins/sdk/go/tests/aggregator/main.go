// Counts rows by a key and a time bucket, for tests/sdk.rs.
package main

import (
	"time"
	_ "time/tzdata"

	"millrace"
)

type probe struct {
	Job   string
	Grain millrace.Grain
	Zone  string
}

type event struct {
	Key any
	At  millrace.Null[time.Time]
}

type key struct {
	Key   any
	Start millrace.Null[time.Time]
}

type counts struct {
	Rows  int   `millrace:",sum"`
	Parts []int `millrace:",plugin"`
}

func (p *probe) Open(step *millrace.Step) error {
	zone, err := time.LoadLocation(p.Zone)
	step.SetType("key", step.TypeOf("key"))
	step.Bucket(millrace.Bucket{Key: "start", Source: "at", Grain: p.Grain, Zone: zone})
	step.StateFormat("parts-2", "parts-1")
	return err
}

func (*probe) Add(row event, groups *millrace.Groups[key, counts]) error {
	groups.At(key{row.Key, row.At}).Rows++
	return nil
}

func (*probe) Finish(state *counts) error {
	state.Parts = []int{state.Rows}
	return nil
}

func (*probe) Merge(stored, fresh counts) (counts, error) {
	return counts{Parts: append(stored.Parts, fresh.Parts...)}, nil
}

func init() { millrace.Aggregate(&probe{Grain: millrace.Day}) }

func main() {}

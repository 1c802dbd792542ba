// Counts the requests for each path, and finds the slowest. `go doc -all millrace` describes the SDK.
package main

import "millrace"

// Plugin's exported fields would be the step's settings.
type Plugin struct{}

// Request has the columns that the plugin reads.
type Request struct {
	ID   millrace.Null[int64]
	Path millrace.Null[string]
	Ms   millrace.Null[int32]
}

// Key has the columns that identify a group.
type Key struct {
	Path millrace.Null[string]
}

// Totals has a group's other columns, each with the rule that combines two partial results.
type Totals struct {
	Requests  int64                `millrace:",sum"`
	SlowestMs millrace.Null[int32] `millrace:",plugin"`
	SlowestID millrace.Null[int64] `millrace:",plugin"`
}

// consider gives a tie to the lower id, so that the order of the rows does not matter.
func (t *Totals) consider(ms millrace.Null[int32], id millrace.Null[int64]) {
	slower := ms.Value > t.SlowestMs.Value || ms == t.SlowestMs && id.Value < t.SlowestID.Value
	if ms.Valid && id.Valid && (slower || !t.SlowestMs.Valid) {
		t.SlowestMs, t.SlowestID = ms, id
	}
}

// Open is called once, before any row.
func (*Plugin) Open(step *millrace.Step) error {
	step.StateFormat("slowest-1")
	return nil
}

// Add counts a row in its group.
func (*Plugin) Add(row Request, groups *millrace.Groups[Key, Totals]) error {
	totals := groups.At(Key{row.Path})
	totals.Requests++
	totals.consider(row.Ms, row.ID)
	return nil
}

// Merge combines what the table holds with what a run has found. No built-in rule keeps two columns together.
func (*Plugin) Merge(stored, fresh Totals) (Totals, error) {
	stored.consider(fresh.SlowestMs, fresh.SlowestID)
	return stored, nil
}

func init() { millrace.Aggregate(&Plugin{}) }

// main is never called.
func main() {}

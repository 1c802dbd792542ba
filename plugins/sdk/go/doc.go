// Package millrace turns a Go struct into a Millrace plugin.
//
// The struct's exported fields are the step's settings, and one method does the work. Rows are structs too:
//
//	type Plugin struct{ Prefix string }
//
//	type Request struct{ Path string }
//
//	func (p *Plugin) Keep(row Request) (bool, error) {
//		return !strings.HasPrefix(row.Path, p.Prefix), nil
//	}
//
//	func init() { millrace.Filter(&Plugin{Prefix: "/health"}) }
//
//	func main() {}
//
// [Filter], [Map], [Transform], [Aggregate] and [Ordered] register the five kinds. Any of them may also be an [Opener].
//
// # Rows
//
// Each exported field is the column of the same name in snake case: UserID is user_id. A tag such as
// `millrace:"day,date"` gives another name and options, and `millrace:"-"` leaves the field out.
//
//	Go type              reads                          writes       or, with that option
//	bool                 bool                           bool
//	int16, int32, int64  integers no wider than it      the same     another integer
//	int                  integers                       int64        another integer
//	float32              float32                        float32
//	float64              floats, integers, numeric      float64      float32
//	string               text, json, numeric, bytes     text         json, numeric, bytes
//	[]byte               bytes, text, json              bytes        text, json
//	time.Time            timestamptz, timestamp, date   timestamptz  timestamp, date
//	time.Duration        time                           time
//	Interval, UUID, Bits interval, uuid, bits           the same
//	[]T                  an array of what T reads       an array     such as json[]
//	any                  every type                     the type given to [Step.SetType]
//
// A null reads as the zero value, unless the field is a [Null], a slice or an any. A nil slice or any is written as
// a null. With the option `each`, a slice holds one item for each column named to [Step.Read] or [Step.Write].
//
// # Failures
//
// An error or a panic fails the run, and names the row that was being handled. A panic comes with its stack.
// What a plugin prints goes to the run's log.
package millrace

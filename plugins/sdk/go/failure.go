package millrace

import (
	"fmt"
	"runtime"
	"strings"
)

const noRow = -1

// cursor is where the work has got to, so that a failure can say where it happened.
var cursor struct {
	row    int
	column *Field
}

// failure is why a call failed.
type failure struct {
	message  string
	row      int
	panicked bool
}

// refusal is the panic of a reader or writer that meets a value it cannot convert. A stack would tell nothing.
type refusal string

func refuse(format string, args ...any) {
	panic(refusal(fmt.Sprintf(format, args...)))
}

// guard runs the plugin's code, and returns nil unless that returns an error or panics.
func guard(work func() error) (failed *failure) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			failed = &failure{message: fmt.Sprintf("column `%s`: %s", cursor.column.Name, cause), row: cursor.row}
		default:
			failed = &failure{message: fmt.Sprintf("panic: %v%s", cause, stack()), row: cursor.row, panicked: true}
		}
	}()
	cursor.row = noRow
	switch err := work().(type) {
	case nil:
		return nil
	case *failure:
		return err
	default:
		return &failure{message: err.Error(), row: cursor.row}
	}
}

func (f *failure) Error() string { return f.message }

// stack lists the calls that led to the current panic, without the runtime's and this package's.
func stack() string {
	var text strings.Builder
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch owner, _, _ := strings.Cut(frame.Function, "."); owner {
		case "", "runtime", "iter", "millrace":
		default:
			fmt.Fprintf(&text, "\n  at %s (%s:%d)", frame.Function, frame.File, frame.Line)
		}
	}
	return text.String()
}

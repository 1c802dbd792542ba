package millrace

import (
	"reflect"
	"strings"
	"time"
)

// goTypes has the Go type that an `any` field holds for each column type.
var goTypes = map[string]reflect.Type{
	"bool":        reflect.TypeFor[bool](),
	"int16":       reflect.TypeFor[int16](),
	"int32":       reflect.TypeFor[int32](),
	"int64":       reflect.TypeFor[int64](),
	"float32":     reflect.TypeFor[float32](),
	"float64":     reflect.TypeFor[float64](),
	"date":        reflect.TypeFor[time.Time](),
	"time":        reflect.TypeFor[time.Duration](),
	"timestamp":   reflect.TypeFor[time.Time](),
	"timestamptz": reflect.TypeFor[time.Time](),
	"interval":    reflect.TypeFor[Interval](),
	"uuid":        reflect.TypeFor[UUID](),
	"text":        reflect.TypeFor[string](),
	"json":        reflect.TypeFor[string](),
	"numeric":     reflect.TypeFor[string](),
	"bytes":       reflect.TypeFor[[]byte](),
	"bits":        reflect.TypeFor[Bits](),
}

// goTypeOf returns the Go type that holds every value of a column type. Items are `any`, since they may be null.
func goTypeOf(columnType string) reflect.Type {
	if strings.HasSuffix(columnType, "[]") {
		return reflect.TypeFor[[]any]()
	}
	return goTypes[columnType]
}

// scalarOf returns the column type that a Go type stands for, or "" if it is not that of a single value.
func scalarOf(t reflect.Type) string {
	for _, name := range []string{"timestamptz", "time", "interval", "uuid", "bits"} {
		if t == goTypes[name] {
			return name
		}
	}
	switch t.Kind() {
	case reflect.Bool, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Float32, reflect.Float64:
		return t.Kind().String()
	case reflect.Int:
		return "int64"
	case reflect.String:
		return "text"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "bytes"
		}
	}
	return ""
}

// columnTypeOf returns the type that a field writes unless it is told otherwise, or "" if there is none.
func columnTypeOf(t reflect.Type) string {
	switch scalar := scalarOf(t); {
	case scalar != "":
		return scalar
	case isNull(t):
		return columnTypeOf(t.Field(0).Type)
	case t.Kind() == reflect.Slice && isType(columnTypeOf(t.Elem())+"[]"):
		return columnTypeOf(t.Elem()) + "[]"
	}
	return ""
}

// isNull reports whether t is a [Null], rather than a struct that only embeds one.
func isNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.Implements(reflect.TypeFor[interface{ nullable() }]()) &&
		t.NumField() == 2 && !t.Field(0).Anonymous && !t.Field(1).Anonymous
}

func isAny(t reflect.Type) bool {
	return t.Kind() == reflect.Interface && t.NumMethod() == 0
}

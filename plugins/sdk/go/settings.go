package millrace

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// decodeSettings sets the plugin's exported fields from the step's `with` table. The others keep their defaults.
func decodeSettings(packed []byte, plugin any) error {
	to := reflect.ValueOf(plugin)
	if to.Kind() != reflect.Pointer || to.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("the plugin must be registered as a pointer to a struct, not as %T", plugin)
	}
	return assign(to.Elem(), (&unpacker{packed}).value(), "")
}

// assign reports every setting that does not suit its field, by its path.
func assign(to reflect.Value, value any, path string) error {
	if value == nil {
		return nil
	}
	if parse := parserFor(to); parse != nil && path != "" {
		text, isText := value.(string)
		if !isText {
			return mismatch(path, "a string", value)
		}
		if err := parse(text); err != nil {
			return fmt.Errorf("setting `%s`: %w", path, err)
		}
		return nil
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return assign(to.Elem(), value, path)
	case reflect.Slice:
		return assignList(to, value, path)
	case reflect.Struct, reflect.Map:
		table, isTable := value.(map[string]any)
		if !isTable {
			return mismatch(path, "a table", value)
		}
		if to.Kind() == reflect.Map {
			return assignMap(to, table, path)
		}
		return assignStruct(to, table, path)
	}
	return assignScalar(to, value, path)
}

// parserFor returns nil unless the field is one that reads itself from a string, as a regexp.Regexp does.
func parserFor(to reflect.Value) func(text string) error {
	switch field := to.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return func(text string) error { return field.UnmarshalText([]byte(text)) }
	case *time.Duration:
		return func(text string) (err error) {
			*field, err = time.ParseDuration(text)
			return err
		}
	}
	return nil
}

func assignScalar(to reflect.Value, value any, path string) error {
	given := reflect.ValueOf(value)
	switch {
	case isAny(to.Type()):
		to.Set(given)
	case to.Kind() == reflect.Bool || to.Kind() == reflect.String:
		if given.Kind() != to.Kind() {
			return mismatch(path, describe(to.Kind()), value)
		}
		to.Set(given.Convert(to.Type()))
	case to.CanFloat():
		if !given.CanInt() && !given.CanFloat() {
			return mismatch(path, "a number", value)
		}
		to.Set(given.Convert(to.Type()))
	case to.CanInt() || to.CanUint():
		number, isInteger := value.(int64)
		if !isInteger {
			return mismatch(path, "an integer", value)
		}
		if to.CanInt() && to.OverflowInt(number) || to.CanUint() && (number < 0 || to.OverflowUint(uint64(number))) {
			return fmt.Errorf("setting `%s`: %d is out of range for %s", path, number, to.Kind())
		}
		to.Set(given.Convert(to.Type()))
	default:
		return fmt.Errorf("setting `%s` cannot be stored in a %s", path, to.Type())
	}
	return nil
}

func assignList(to reflect.Value, value any, path string) error {
	list, isList := value.([]any)
	if !isList {
		return mismatch(path, "a list", value)
	}
	to.Set(reflect.MakeSlice(to.Type(), len(list), len(list)))
	var problems []error
	for i, item := range list {
		problems = append(problems, assign(to.Index(i), item, fmt.Sprintf("%s[%d]", path, i)))
	}
	return errors.Join(problems...)
}

func assignMap(to reflect.Value, table map[string]any, path string) error {
	to.Set(reflect.MakeMap(to.Type()))
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(table)) {
		key, item := reflect.New(to.Type().Key()).Elem(), reflect.New(to.Type().Elem()).Elem()
		problems = append(problems, assign(key, name, child(path, name)), assign(item, table[name], child(path, name)))
		to.SetMapIndex(key, item)
	}
	return errors.Join(problems...)
}

func assignStruct(to reflect.Value, table map[string]any, path string) error {
	members, err := membersOf(to.Type(), func(option string) bool { return option == "required" })
	if err != nil {
		return err
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if !slices.ContainsFunc(members, func(m *member) bool { return m.name == name }) {
			choices := listed(members, func(m *member) string { return m.name })
			problems = append(problems, fmt.Errorf("unknown setting `%s`; %s", child(path, name), choices))
		}
	}
	for _, m := range members {
		if table[m.name] == nil && m.has("required") {
			problems = append(problems, fmt.Errorf("setting `%s` is missing", child(path, m.name)))
		}
		problems = append(problems, assign(to.FieldByIndex(m.index), table[m.name], child(path, m.name)))
	}
	return errors.Join(problems...)
}

func child(path, name string) string {
	return strings.TrimPrefix(path+"."+name, ".")
}

func mismatch(path, wanted string, value any) error {
	return fmt.Errorf("setting `%s` must be %s, not %s", path, wanted, describe(reflect.TypeOf(value).Kind()))
}

func describe(kind reflect.Kind) string {
	return map[reflect.Kind]string{
		reflect.Bool: "a boolean", reflect.Int64: "an integer", reflect.Float64: "a float",
		reflect.String: "a string", reflect.Slice: "a list", reflect.Map: "a table",
	}[kind]
}

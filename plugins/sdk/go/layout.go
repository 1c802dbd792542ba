package millrace

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// member is an exported field of a struct, with what its tag and the plugin's Open say about it.
type member struct {
	name    string
	goName  string
	goType  reflect.Type
	index   []int
	offset  uintptr
	options []string
	// columns are those that the field reads or writes: one, unless it has the option `each`.
	columns []string
	// columnTypes are those that an option or Step.SetType gave: none, one for all the columns, or one for each.
	columnTypes []string
}

// membersOf lists a struct's exported fields, with those of the structs that it embeds.
func membersOf(t reflect.Type, isOption func(string) bool) ([]*member, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s must be a struct", t)
	}
	var members []*member
	for i := range t.NumField() {
		field := t.Field(i)
		tag := strings.Split(field.Tag.Get("millrace"), ",")
		switch {
		case tag[0] == "-":
		case field.Anonymous && field.Type.Kind() == reflect.Struct && columnTypeOf(field.Type) == "":
			embedded, err := membersOf(field.Type, isOption)
			if err != nil {
				return nil, err
			}
			for _, m := range embedded {
				m.index, m.offset = append([]int{i}, m.index...), field.Offset+m.offset
			}
			members = append(members, embedded...)
		case field.IsExported():
			m := newMember(t, field, tag[0], tag[1:])
			if at := slices.IndexFunc(m.options, func(option string) bool { return !isOption(option) }); at >= 0 {
				return nil, fmt.Errorf("%s cannot have the option `%s`", m.goName, m.options[at])
			}
			members = append(members, m)
		}
	}
	return members, nil
}

func newMember(owner reflect.Type, field reflect.StructField, name string, options []string) *member {
	if name == "" {
		name = snakeCase(field.Name)
	}
	m := &member{
		name: name, goName: strings.TrimPrefix(owner.Name()+"."+field.Name, "."), goType: field.Type,
		index: field.Index, offset: field.Offset, options: options,
	}
	if columnType := findOption(options, isType); columnType != "" {
		m.columnTypes = []string{columnType}
	}
	if !m.has("each") {
		m.columns = []string{name}
	}
	return m
}

func (m *member) has(option string) bool {
	return slices.Contains(m.options, option)
}

func findOption(options []string, wanted func(string) bool) string {
	if at := slices.IndexFunc(options, wanted); at >= 0 {
		return options[at]
	}
	return ""
}

// snakeCase keeps initialisms whole: UserID is user_id, HTTPStatus is http_status and UserIDs is user_ids.
func snakeCase(name string) string {
	letters := []rune(name)
	lowerAt := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	var snake []rune
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' {
			plural := lowerAt(i+1) && letters[i+1] == 's' && !lowerAt(i+2)
			if !unicode.IsUpper(letters[i-1]) || lowerAt(i+1) && !plural {
				snake = append(snake, '_')
			}
		}
		snake = append(snake, unicode.ToLower(letter))
	}
	return string(snake)
}

// listed names the choices that a mistaken name had.
func listed[T any](choices []T, name func(T) string) string {
	if len(choices) == 0 {
		return "there are none"
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = "`" + name(choice) + "`"
	}
	return "the choices are " + strings.Join(names, ", ")
}

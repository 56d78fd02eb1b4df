package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trawl/trawl/internal/textfile"
)

// maxFileSize is far above any file that is written by hand. Long lists of start URLs go in a file of their own.
const maxFileSize = 256 << 10

// Parse reads and checks a spider file, however its editor saved it. An error names the line.
//
// In the log-in's fields and the settings, ${NAME} stands for what getenv gives. With a nil getenv that is an error, and
// the file can read nothing.
func Parse(data []byte, getenv func(name string) string) (*File, error) {
	if len(data) > maxFileSize {
		return nil, errors.New("a spider file has at most 256 KiB; give a long list of URLs with --urls")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return nil, fmt.Errorf("line %d: %w%s", line, err, syntaxHint(strings.Split(text, "\n")[line-1]))
		}
		return nil, err
	}
	f := &File{places: placesIn([]byte(text))}
	if err := (decoder{file: f, getenv: getenv}).decode(reflect.ValueOf(f).Elem(), table, ""); err != nil {
		return nil, err
	}
	if _, err := (Recipe{}).compile(f, Input{}); err != nil {
		return nil, err
	}
	return f, nil
}

func syntaxHint(line string) string {
	switch {
	case regexp.MustCompile(`(^|[{,])\s*[\w-]+(:\w+|\[\])+\s*=`).MatchString(line):
		return `; a name with a type or [] needs quotes, as in "price:number" = ".price"`
	case strings.ContainsAny(line, "\u00a0“”‘’"):
		return "; the line has a no-break space or curly quotes, as text from a web page may"
	case strings.Contains(line, `\`):
		return `; text with a backslash needs single quotes, as in '\d+'`
	}
	return ""
}

// A decoder fills a File from TOML's maps. The library's own would keep neither the order of fields nor a value's line,
// and its errors speak of Go types.
type decoder struct {
	file   *File
	getenv func(string) string
	secret bool // the value is never stored with a request, so it may come from the environment
}

func (d decoder) decode(target reflect.Value, value any, key keyPath) error {
	table, isTable := value.(map[string]any)
	var want string
	switch kind := target.Kind(); {
	case len(key) >= maxPath:
		return fmt.Errorf("line %d: the keys are too long, or nested too deep", d.file.places.find(key[:maxPath]).line)
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(target.Elem(), value, key)
	case kind == reflect.Struct, kind == reflect.Map, target.Type() == reflect.TypeFor[[]Pair]():
		if want = "a table, such as { key = \"value\" }"; isTable {
			return d.decodeTable(target, table, key)
		}
	case kind == reflect.Slice:
		return d.decodeList(target, value, key)
	case kind == reflect.Interface:
		return d.decodeAny(target, value, key)
	case kind == reflect.String:
		want = "text in quotes"
		if text, ok := value.(string); ok {
			text, err := d.expand(text)
			target.SetString(text)
			return d.file.fault(key, err)
		}
	case kind == reflect.Bool:
		want = "true or false"
		if truth, ok := value.(bool); ok {
			target.SetBool(truth)
			return nil
		}
	default:
		want = "a whole number"
		if n, ok := value.(int64); ok && n == int64(int32(n)) {
			target.SetInt(n)
			return nil
		}
	}
	return d.file.fault(key, errors.New("give "+want))
}

// decodeList takes one text for a list of one.
func (d decoder) decodeList(target reflect.Value, value any, key keyPath) error {
	list, isList := value.([]any)
	switch {
	case isList:
	case target.Type() == reflect.TypeFor[[]string]():
		list = []any{value}
	case target.Type() == reflect.TypeFor[[]Page]():
		return d.file.fault(key, errors.New("begin each kind of page with [[page]]"))
	default:
		return d.file.fault(key, errors.New(`give a list of tables, such as [{ key = "value" }]`))
	}
	target.Set(reflect.MakeSlice(target.Type(), len(list), len(list)))
	for i, element := range list {
		if err := d.decode(target.Index(i), element, key.index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) decodeAny(target reflect.Value, value any, key keyPath) error {
	switch value.(type) {
	case string, []any, map[string]any:
		inner := reflect.New(reflect.TypeOf(value)).Elem()
		err := d.decode(inner, value, key)
		target.Set(inner)
		return err
	}
	target.Set(reflect.ValueOf(value))
	if _, err := json.Marshal(value); err != nil {
		return d.file.fault(key, errors.New("give a finite number"))
	}
	return nil
}

func (d decoder) decodeTable(target reflect.Value, table map[string]any, key keyPath) error {
	if target.Kind() == reflect.Map {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, name := range d.file.places.inOrder(key, slices.Collect(maps.Keys(table))) {
		var err error
		switch value, key := table[name], key.at(name); target.Kind() {
		case reflect.Struct:
			err = d.decodeField(target, name, value, key)
		case reflect.Map:
			var element any
			err = d.decode(reflect.ValueOf(&element).Elem(), value, key)
			target.Interface().(map[string]any)[name] = element
		default:
			pair := Pair{Key: name}
			err = d.decode(reflect.ValueOf(&pair.Value).Elem(), value, key)
			target.Set(reflect.Append(target, reflect.ValueOf(pair)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) decodeField(target reflect.Value, name string, value any, key keyPath) error {
	var known []string
	for field, inner := range target.Fields() {
		switch tag, option, _ := strings.Cut(field.Tag.Get("toml"), ","); tag {
		case "":
		case name:
			d.secret = d.secret || option == "secret"
			return d.decode(inner, value, key)
		default:
			known = append(known, tag)
		}
	}
	return d.file.fault(key, fmt.Errorf("there is no such key; here they are %s", strings.Join(known, ", ")))
}

var variable = regexp.MustCompile(`\$?\$\{[A-Z_][A-Z0-9_]*\}`)

// expand puts in the environment's variables. Their names are in capitals, so that a script's `${name}` is left alone.
func (d decoder) expand(text string) (_ string, err error) {
	return variable.ReplaceAllStringFunc(text, func(reference string) (value string) {
		switch name := strings.Trim(reference, "${}"); {
		case strings.HasPrefix(reference, "$$"):
			return reference[1:]
		case !d.secret:
			err = fmt.Errorf("%s would be stored with the requests, so it works only in login.fields and in settings, "+
				"such as header; for that very text, write $%[1]s", reference)
		case d.getenv == nil:
			err = fmt.Errorf("%s: this spider file may not read the environment; write the value itself", reference)
		default:
			if value = d.getenv(name); value == "" {
				err = cmp.Or(err, fmt.Errorf("set the environment variable %s", name))
			}
		}
		return value
	}), err
}

// written returns a value by its keys, without those at their default. A new key then changes no file's digest.
func written(value any) any {
	switch v := reflect.Indirect(reflect.ValueOf(value)); {
	case v.Kind() == reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = written(v.Index(i).Interface())
		}
		return list
	case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[Pair]():
		table := map[string]any{}
		for field, inner := range v.Fields() {
			if tag, _, _ := strings.Cut(field.Tag.Get("toml"), ","); tag != "" && !inner.IsZero() {
				table[tag] = written(inner.Interface())
			}
		}
		return table
	}
	return value
}

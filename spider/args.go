package spider

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// WithArgs returns a spider that is made anew from its arguments for each crawl. They are the exported fields of the
// struct A, named in lower case unless a tag says otherwise:
//
//	type Args struct {
//		Category string    `arg:"category,required" help:"the shelf to read"`
//		Pages    int       `default:"10"`
//		Since    time.Time // 2006-01-02, or RFC 3339
//		Tags     []string  `arg:"tag"` // repeatable
//		Password string    `env:"SHOP_PASSWORD"` // a secret
//	}
//
// A field is a string, a bool, a number, a time, a duration, an [encoding.TextUnmarshaler], or a slice of those.
// Further checks belong in build, whose error the user sees before any request.
func WithArgs[A, T any](name string, build func(args A) (*Spider[T], error)) Recipe {
	return withArgs[A, T]{name, build}
}

type withArgs[A, T any] struct {
	name  string
	build func(A) (*Spider[T], error)
}

func (w withArgs[A, T]) Name() string { return w.name }

func (w withArgs[A, T]) Params() (params []Param) {
	for _, field := range argFields(reflect.TypeFor[A]()) {
		params = append(params, paramOf(field))
	}
	return params
}

func (w withArgs[A, T]) Build(given Args) (*Program, error) {
	var args A
	if err := fillArgs(reflect.ValueOf(&args).Elem(), given); err != nil {
		return nil, fmt.Errorf("spider %s: %w", w.name, err)
	}
	s, err := w.build(args)
	if err != nil {
		return nil, fmt.Errorf("spider %s: %w", w.name, err)
	}
	named := *s
	named.name = w.name
	program, err := named.Build(nil)
	if err == nil {
		program.Args = args
	}
	return program, err
}

func argFields(t reflect.Type) []reflect.StructField {
	if t.Kind() != reflect.Struct {
		return nil
	}
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		return f.Anonymous || !f.IsExported() || f.Tag.Get("arg") == "-"
	})
}

func paramOf(field reflect.StructField) Param {
	name, option, _ := strings.Cut(field.Tag.Get("arg"), ",")
	if name == "" {
		name = strings.ToLower(field.Name)
	}
	return Param{
		Name: name, Type: field.Type.String(), Required: option == "required",
		Help: field.Tag.Get("help"), Default: field.Tag.Get("default"), Env: field.Tag.Get("env"),
	}
}

func fillArgs(args reflect.Value, given Args) error {
	if args.Kind() != reflect.Struct {
		return fmt.Errorf("its arguments are a %s; make them a struct", args.Type())
	}
	fields := argFields(args.Type())
	var names []string
	for _, field := range fields {
		name := paramOf(field).Name
		if _, option, _ := strings.Cut(field.Tag.Get("arg"), ","); option != "" && option != "required" {
			return fmt.Errorf("argument %s: its tag has the option %q; the only one is \"required\"", name, option)
		}
		if slices.Contains(names, name) {
			return fmt.Errorf("two of its arguments are named %s; rename one", name)
		}
		names = append(names, name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("it has no argument %q; it takes %s", name, strings.Join(names, ", "))
		}
	}
	for _, field := range fields {
		param := paramOf(field)
		value, err := args.FieldByIndexErr(field.Index)
		if err != nil {
			return fmt.Errorf("argument %s is behind an embedded pointer; embed the struct itself", param.Name)
		}
		if err := fillArg(value, param, given[param.Name]); err != nil {
			return fmt.Errorf("argument %s: %w", param.Name, err)
		}
	}
	return nil
}

func fillArg(field reflect.Value, param Param, texts []string) error {
	if len(texts) == 0 && param.Default != "" {
		texts = []string{param.Default}
	}
	_, parsesItself := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr())
	repeatable := field.Kind() == reflect.Slice && !parsesItself
	switch missing := strings.Join(texts, "") == ""; {
	case missing && param.Required && param.Env != "":
		return fmt.Errorf("it is required; set the environment variable %s", param.Env)
	case missing && param.Required:
		return fmt.Errorf("it is required; pass -a %s=VALUE", param.Name)
	case len(texts) > 1 && !repeatable:
		return errors.New("it is given more than once, but takes one value")
	}
	for _, text := range texts {
		value := field
		if repeatable {
			field.Set(reflect.Append(field, reflect.Zero(field.Type().Elem())))
			value = field.Index(field.Len() - 1)
		}
		switch err := parseArg(value, text); {
		case err != nil && param.Env != "": // the parser's error may quote the secret
			return fmt.Errorf("the value of %s is not a valid %s", param.Env, value.Type())
		case err != nil:
			return fmt.Errorf("%q is not valid: %w", text, err)
		}
	}
	return nil
}

func parseArg(value reflect.Value, text string) (err error) {
	word, want := strings.TrimSpace(text), ""
	switch p := value.Addr().Interface().(type) {
	case *time.Duration:
		want = "a duration such as 90s"
		*p, err = time.ParseDuration(word)
	case *time.Time:
		want = "a date such as 2026-12-31, or an RFC 3339 time"
		if *p, err = time.Parse(time.DateOnly, word); err != nil {
			*p, err = time.Parse(time.RFC3339, word)
		}
	case encoding.TextUnmarshaler:
		return p.UnmarshalText([]byte(text))
	default:
		want, err = parseBasic(value, text)
	}
	if err != nil && want != "" {
		return errors.New("give " + want)
	}
	return err
}

// parseBasic also returns what the text should have been.
func parseBasic(value reflect.Value, text string) (want string, err error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case value.Kind() == reflect.String:
		value.SetString(text)
		return "", nil
	case value.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(strings.NewReplacer("yes", "true", "no", "false").Replace(word))
		value.SetBool(truth)
		return "true or false", err
	case value.CanInt():
		n, err := strconv.ParseInt(word, 10, value.Type().Bits())
		value.SetInt(n)
		return "a whole number", err
	case value.CanUint():
		n, err := strconv.ParseUint(word, 10, value.Type().Bits())
		value.SetUint(n)
		return "a whole number of 0 or more", err
	case value.CanFloat():
		f, err := strconv.ParseFloat(word, value.Type().Bits())
		if math.IsNaN(f) { // every comparison with it is false
			err = strconv.ErrSyntax
		}
		value.SetFloat(f)
		return "a number such as 12.5", err
	default:
		return "", fmt.Errorf("an argument cannot be a %s; give that type an UnmarshalText method", value.Type())
	}
}

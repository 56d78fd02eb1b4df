package spidertest

import (
	"errors"
	"strings"
	"testing"

	"github.com/trawl/trawl/spider"
)

// Args returns a spider's arguments as the command makes them from these KEY=VALUE pairs: checked, and with the
// defaults that a struct literal lacks. A secret is given by its name, like any other.
func Args[A any](t testing.TB, pairs ...string) (args A) {
	t.Helper()
	given := spider.Args{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			t.Fatalf("argument %q has no value; write it as KEY=VALUE", key)
		}
		given[key] = append(given[key], value)
	}
	filled := errors.New("the arguments are filled")
	_, err := spider.WithArgs("under test", func(a A) (*spider.Spider[any], error) {
		args = a
		return nil, filled
	}).Build(given)
	if !errors.Is(err, filled) {
		t.Fatal(err)
	}
	return args
}

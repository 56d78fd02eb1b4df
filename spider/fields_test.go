package spider

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestFieldNames(t *testing.T) {
	type Base struct{ ID int }
	type book struct {
		Base
		Title  string `json:"title"`
		Series string `json:",omitempty"`
		Secret string `json:"-"`
		_      struct{}
	}
	type chain struct {
		*Base
		Name string
	}
	assert.Equal(t, []string{"ID", "title", "Series"}, fieldNames(reflect.TypeFor[*book]()))
	for _, untold := range []reflect.Type{
		reflect.TypeFor[any](), reflect.TypeFor[map[string]int](), reflect.TypeFor[time.Time](), reflect.TypeFor[chain](),
	} {
		assert.Nil(t, fieldNames(untold), untold)
	}
}

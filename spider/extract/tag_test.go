package extract

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/spider"
)

func compileField(value any, tag string) error {
	field := reflect.StructField{Name: "F", Type: reflect.TypeOf(value), Tag: reflect.StructTag(tag)}
	_, err := compiler{}.compile(planKey{typ: reflect.StructOf([]reflect.StructField{field})})
	return err
}

func TestBadTags(t *testing.T) {
	for _, c := range []struct {
		value     any
		tag, want string
	}{
		{"", `css:"a["`, `field F: invalid selector "a["`},
		{"", `css:"a[href="x"]"`, "malformed"},
		{"", `json:"f" css: "a"`, "malformed"},
		{"", `re:"\d+"`, "double each backslash"},
		{"", `re:"("`, "invalid selector"},
		{"", `path:"$.a"`, "gjson's syntax"},
		{"", `CSS:"a"`, `no tag "CSS"`},
		{"", `json:"f",css:"a"`, `no tag ",css"`},
		{"", `css:"a" attr:"href"`, `no tag "attr"`},
		{"", `css:"a" extract:"optinal"`, `not "optinal"`},
		{"", `css:"a" extract:"optional,required"`, "contradicts"},
		{"", `extract:"optional"`, "no selector"},
		{"", `css:"a" extract:"exists"`, "for a bool"},
		{"", `column:"a"`, "extract.Rows"},
		{"", `css:"a" layout:"2006"`, "for a time.Time"},
		{0, `css:"a" extract:"url"`, "for text"},
		{0, `css:"a" default:"none"`, "the default"},
		{0, `css:"a" locale:"german"`, "unknown locale"},
		{[]int{}, `css:"a" default:"1"`, "takes no default"},
		{[]byte{}, `css:"a"`, "use a string"},
		{map[string]int{}, `css:"a"`, "cannot be filled"},
		{struct{ A int }{}, `css:"a"`, "no field of the struct"},
		{Price{}, `css:"a" currency:"$"`, "unknown currency"},
		{time.Time{}, `css:"a" layout:"YYYY-MM-DD"`, "not Go's"},
		{time.Time{}, `css:"a" tz:"Nowhere"`, "unknown time zone"},
	} {
		assert.ErrorContains(t, compileField(c.value, c.tag), c.want, c.tag)
	}
	_, err := From[struct {
		title string `css:"h1"`
	}](spider.Selection{})
	assert.ErrorContains(t, err, "not exported")
	_, err = From[struct{ Title string }](spider.Selection{})
	assert.ErrorIs(t, err, errNoSelectors)
	_, err = From[string](spider.Selection{})
	assert.ErrorContains(t, err, "only a struct")
}

// FuzzTag checks that a tag which is accepted says the same to reflect.
func FuzzTag(f *testing.F) {
	f.Add(`json:"a" css:"h1 > \"b\"" extract:"url"`)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTag(reflect.StructTag(text))
		if want, found := reflect.StructTag(text).Lookup("css"); found && err == nil {
			assert.Contains(t, parsed.selectors, pair{"css", want})
		}
	})
}

package extract

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A tag is what a field's struct tag says to this package.
type tag struct {
	selectors []pair // in the order written

	optional, required, exists, url, html bool

	fallback                       *string
	locale, layout, zone, currency string
	configured                     bool // it has one of the keys that make sense only with a selector
}

type pair struct{ key, value string }

var (
	tagPair = regexp.MustCompile(`^\s*([^\s:"]+):("(?:[^"\\]|\\.)*")`)

	// selectorKey finds one of our selectors in a tag that cannot be parsed.
	selectorKey = regexp.MustCompile(`\b(css|xpath|path|re|jsonld|schema|state|column)\s*[:=]`)
)

// parseTag reads a tag itself, because reflect keeps no order and takes a malformed value for an absent one.
func parseTag(text reflect.StructTag) (t tag, err error) {
	for rest := string(text); strings.TrimSpace(rest) != ""; {
		match := tagPair.FindStringSubmatch(rest)
		if match == nil && !selectorKey.MatchString(string(text)) {
			return t, nil
		}
		if match == nil {
			return t, fmt.Errorf(`the tag is malformed at %#q; write key:"value", with ' for quotes in the value`, rest)
		}
		value, err := strconv.Unquote(match[2])
		if err != nil {
			return t, fmt.Errorf(`the tag %s is not a Go string; double each backslash, as in \\d`, match[0])
		}
		if err := t.set(match[1], value); err != nil {
			return t, err
		}
		rest = rest[len(match[0]):]
	}
	return t, nil
}

func (t *tag) set(key, value string) error {
	switch key {
	case "css", "xpath", "path", "re", "jsonld", "schema", "state", "column":
		t.selectors = append(t.selectors, pair{key, value})
	case "default":
		t.fallback = &value
	case "locale":
		t.locale = value
	case "layout":
		t.layout, t.configured = value, true
	case "tz":
		t.zone = value
	case "currency":
		t.currency = value
	case "extract":
		t.configured = true
		return t.setFlags(value)
	default:
		// Other keys belong to other packages, unless they are a slip for one of ours.
		slips := []string{"css", "cs", "ccs", "sel", "selector", "xpath", "xpth", "path", "jsonpath", "jmespath",
			"gjson", "re", "regex", "regexp", "jsonld", "col", "attr"}
		if slices.Contains(slips, strings.ToLower(strings.Trim(key, ",;"))) {
			return fmt.Errorf("there is no tag %q; select with css, xpath, path, re, jsonld, schema, state or column",
				key)
		}
	}
	return nil
}

func (t *tag) setFlags(list string) error {
	flags := map[string]*bool{
		"optional": &t.optional, "required": &t.required, "exists": &t.exists, "url": &t.url, "html": &t.html,
	}
	for name := range strings.SplitSeq(list, ",") {
		flag := flags[strings.TrimSpace(name)]
		if flag == nil {
			return fmt.Errorf("the extract tag takes optional, required, exists, url and html, but not %q", name)
		}
		*flag = true
	}
	if t.optional && t.required || t.url && t.html {
		return errors.New("the extract tag contradicts itself")
	}
	return nil
}

// describe returns the selectors as they were written.
func (t *tag) describe() string {
	var parts []string
	for _, s := range t.selectors {
		parts = append(parts, s.key+":"+strconv.Quote(s.value))
	}
	return strings.Join(parts, " ")
}

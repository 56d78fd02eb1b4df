package page

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/css"
	"github.com/trawl/trawl/spider/internal/jsliteral"
	"github.com/trawl/trawl/spider/internal/markup"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A jsonQuery is a gjson path.
type jsonQuery string

// jsonPathSyntax matches the ways of JSONPath and JMESPath, which gjson would take for keys that are missing.
var jsonPathSyntax = regexp.MustCompile(`^\$[.\[]|(^|\w)\[(\d+|\*|)\]`)

// compileJSON makes the checks that it can. To gjson, every string is a path.
func compileJSON(path string) (jsonQuery, error) {
	if plain, _, _ := strings.Cut(path, "("); jsonPathSyntax.MatchString(plain) {
		return "", errors.New("paths are in gjson's syntax: write books.0.title for one title, books.#.title for all")
	}
	if _, _, balanced := css.CutOutside(strings.ReplaceAll(path, "'", "")+"\x00", "\x00"); !balanced {
		return "", errors.New("a bracket or quote is not closed")
	}
	if path == "" {
		path = "@this"
	}
	return jsonQuery(path), nil
}

// isJSON uses gjson's quicker check where that is safe: it takes stack for every level of nesting, without limit.
func isJSON(text []byte) bool {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < 1<<16 {
		return gjson.ValidBytes(text)
	}
	return json.Valid(text)
}

func (q jsonQuery) each(from Selection, yield func(Selection) bool) {
	p, text := from.page, from.json()
	if from.kind == jsonldValue {
		from.eachLinked(gjson.Parse(text), string(q), func(found gjson.Result) bool {
			return from.yieldJSON(found, jsonldValue, yield)
		})
		return
	}
	if len(text) >= largeText && strings.Contains(string(q), "#") { // gjson gathers all the values, and their offsets
		p.Keep(4 * int64(len(text)))
	}
	from.yieldJSON(gjson.Get(text, string(q)), jsonValue, yield)
}

// yieldJSON yields a value, or each element if it is an array, and reports whether to go on.
func (s Selection) yieldJSON(found gjson.Result, nested selectionKind, yield func(Selection) bool) (more bool) {
	more = true
	p, watch := s.page, s.page.Watch()
	give := func(_, value gjson.Result) bool {
		switch watch.Check(); value.Type {
		case gjson.Null:
		case gjson.JSON:
			more = yield(Selection{page: p, value: value.Raw, kind: nested, in: s.in})
		case gjson.String:
			more = yield(Selection{page: p, value: value.Str, kind: stringValue})
		case gjson.Number:
			more = yield(Selection{page: p, value: value.Raw, kind: numberValue}) // with all its digits
		default:
			more = yield(p.selectValue(value.Raw))
		}
		return more
	}
	if found.IsArray() {
		found.ForEach(give)
	} else {
		give(found, found)
	}
	return more
}

// embeddedJSON is a piece of a page, and the JSON that it stands for.
type embeddedJSON struct{ text, json string }

// json returns the selection as valid JSON, or ends the callback: gjson would find something in any text.
func (s Selection) json() string {
	p, text := s.page, s.raw()
	switch start := strings.TrimSpace(text); {
	case s.kind == wholePage && !p.validJSON:
		if p.validJSON = isJSON(p.text()); !p.validJSON {
			unwind.Raise(fmt.Errorf("the body is not JSON: %w", json.Unmarshal(p.text(), &struct{}{})))
		}
		return text
	case s.kind == wholePage, s.kind == jsonValue, s.kind == jsonldValue, start == "":
		return text
	case s.kind == stringValue && start[0] != '{' && start[0] != '[': // it holds no JSON of its own
		return string(gjson.AppendJSONString(nil, text))
	}
	if last := p.lastJSON.Load(); last != nil && last.text == text {
		return last.json
	}
	read, err := p.literal(text)
	if err != nil {
		unwind.Raise(fmt.Errorf("the text %.40q is neither JSON nor a JavaScript literal: %w; "+
			"pick out the data with a regular expression", strings.TrimSpace(text), err))
	}
	p.lastJSON.Store(&embeddedJSON{text, read})
	return read
}

// literal returns the JSON that a text is, or that it stands for as a JavaScript literal.
func (p *Page) literal(text string) (string, error) {
	if isJSON([]byte(text)) {
		return text, nil
	}
	size := jsliteral.Memory(text)
	if size > markup.MaxTree {
		unwind.Raise(fmt.Errorf("read the script %.40q: %w", strings.TrimSpace(text), markup.ErrTooLarge))
	}
	defer p.Reserve(size)()
	return jsliteral.ToJSON(text)
}

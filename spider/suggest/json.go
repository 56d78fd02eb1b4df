package suggest

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

const maxJSONDepth = 12

func isJSON(res *spider.Response) bool { return gjson.Valid(res.Source()) }

// walk yields what lies within a value, with its path. It enters arrays only if asked to, and then leaves their
// indexes out of the path, as structured data does.
func walk(value gjson.Result, enterArrays bool) iter.Seq2[[]string, gjson.Result] {
	return func(yield func([]string, gjson.Result) bool) {
		var visit func(path []string, value gjson.Result, depth int) bool
		visit = func(path []string, value gjson.Result, depth int) bool {
			more := yield(path, value)
			if more && depth < maxJSONDepth && (value.IsObject() || value.IsArray() && enterArrays) {
				value.ForEach(func(key, inner gjson.Result) bool {
					if value.IsArray() {
						more = visit(path, inner, depth+1)
					} else {
						more = visit(append(slices.Clip(path), gjson.Escape(key.Str)), inner, depth+1)
					}
					return more
				})
			}
			return more
		}
		visit(nil, value, 0)
	}
}

func isScalar(value gjson.Result) bool { return value.Type != gjson.JSON && value.Type != gjson.Null }

// largestArray returns the path of the array of objects that takes up most of a JSON page, or "".
func largestArray(res *spider.Response) (each string) {
	var size int
	for path, value := range walk(gjson.Parse(res.Source()), false) {
		if value.IsArray() && value.Get("0").IsObject() && len(value.Raw) > size {
			each, size = "json:"+strings.Join(path, "."), len(value.Raw)
		}
	}
	if each == "json:" {
		return "json:@this"
	}
	return each
}

// mainArray suggests a field for each value of the first record.
func mainArray(res *spider.Response) (s Suggestion, _ error) {
	record := res.Source()
	if s.Each = largestArray(res); s.Each != "" {
		record = firstIn(res.Root(), s.Each).String()
	}
	names := nameSet{}
	for path, value := range walk(gjson.Parse(record), false) {
		isList := value.IsArray() && isScalar(value.Get("0"))
		if len(path) == 0 || !isScalar(value) && !isList {
			continue
		}
		f := Field{Name: names.add(strings.Join(path, " ")), Type: extract.AsText, All: isList, Selector: "json:" + strings.Join(path, ".")}
		if value.Type == gjson.Number {
			f.Type = extract.AsNumber
		} else if value.IsBool() {
			f.Type = extract.AsBool
		}
		s.Fields = append(s.Fields, f)
	}
	if len(s.Fields) == 0 {
		return s, errors.New("the JSON has no records")
	}
	return s, nil
}

// pathsIn returns a candidate for each value in some JSON. Shallow ones are safer.
func pathsIn(text, prefix, name string, enterArrays bool) (candidates []candidate) {
	seen := map[string]bool{}
	for path, value := range walk(gjson.Parse(text), enterArrays) {
		selector := prefix + strings.Join(path, ".")
		if isScalar(value) && len(path) > 0 && !seen[selector] {
			seen[selector] = true
			risk := riskDeclared*0.4 + 0.03*float64(len(path))
			if !strings.EqualFold(path[len(path)-1], name) {
				risk *= 2
			}
			candidates = append(candidates, candidate{selector, risk})
		}
	}
	return byRisk(candidates)
}

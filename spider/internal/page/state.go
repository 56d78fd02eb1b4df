package page

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/jsliteral"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A stateQuery is the name of some data that a page embeds for its scripts, and then a path. Where the name ends shows
// only on the page, since that may assign to shop or to shop.product.
type stateQuery string

func compileState(expression string) (query, error) {
	expression = jsliteral.WithoutGlobal(strings.TrimSpace(expression))
	if expression == "" || expression[0] == '.' {
		return nil, errors.New("name a variable or a script's id, and then any path, as in state:__NEXT_DATA__.props")
	}
	_, err := compileJSON(expression)
	return stateQuery(expression), err
}

// A state is a value that a page gives to a name.
type state struct {
	name, json string
	err        error // why the value is no literal
}

func (q stateQuery) each(from Selection, yield func(Selection) bool) {
	var failure error
	matched, more := false, true
	for _, s := range q.states(from) {
		path, isNamed := q.within(s.name)
		if !isNamed || !more {
			continue
		}
		failure = cmp.Or(failure, s.err)
		value := Selection{page: from.page, value: s.json, kind: jsonValue}
		if text := gjson.Parse(s.json); text.Type == gjson.String { // it may hold JSON
			value.value, value.kind = text.Str, stringValue
		}
		path.each(value, func(match Selection) bool {
			matched, more = true, yield(match)
			return more
		})
	}
	if !matched && failure != nil {
		unwind.Raise(failure)
	}
}

// within returns the path that the query takes in the value of a name, and whether it starts with that name.
func (q stateQuery) within(name string) (jsonQuery, bool) {
	rest, found := strings.CutPrefix(string(q), name)
	if rest == "" {
		return "@this", found
	}
	return jsonQuery(rest[1:]), found && name != "" && (rest[0] == '.' || rest[0] == '|')
}

// pageStates has what a whole page gives to each variable, since that is often asked for many fields.
type pageStates struct{ byVariable sync.Map }

// states returns the values of the variable with which the query starts, and those of its properties.
func (q stateQuery) states(from Selection) []state {
	variable := string(q[:strings.IndexAny(string(q)+".", ".|")])
	if from.kind != wholePage {
		return from.statesOf(variable)
	}
	cache := &Cache[pageStates](from).byVariable
	known, found := cache.Load(variable)
	if !found {
		known, _ = cache.LoadOrStore(variable, from.statesOf(variable))
	}
	return known.([]state)
}

func (s Selection) statesOf(variable string) (states []state) {
	isWanted := func(name string) bool {
		s.page.Watch().Check()
		first, _, _ := strings.Cut(name, ".")
		return first == variable
	}
	add := func(name, code string) {
		if code == "" {
			return
		}
		json, err := s.page.literal(code)
		switch {
		case err != nil && strings.ContainsAny(code[:1], "{[(J"): // meant as data, unlike shop = shop || {}
			states = append(states, state{name: name, err: fmt.Errorf("the page's %s cannot be read: %w; "+
				"pick out the data with a regular expression", name, err)})
		case err == nil && json != "{}":
			states = append(states, state{name: name, json: json})
		}
	}
	var lists []string
	pushed := map[string][]string{}
	s.Compile(CSS, "script").Each(s, func(script Selection) bool {
		code := strings.TrimSpace(script.raw())
		id, _ := dom.Attr(script.node, "id")
		if typ, _ := dom.Attr(script.node, "type"); strings.Contains(strings.ToLower(typ), "json") {
			if isWanted(id) {
				add(id, strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(code, "<!--"), "-->")))
			}
		} else if strings.Contains(code, variable) {
			for a := range jsliteral.Assignments(code, isWanted) {
				if !a.Pushed {
					add(a.Name, a.Value)
				} else if json, err := s.page.literal("[" + a.Value + "\n]"); err == nil && json != "[]" {
					if pushed[a.Name] == nil {
						lists = append(lists, a.Name)
					}
					pushed[a.Name] = append(pushed[a.Name], json[1:len(json)-1])
				}
			}
		}
		return true
	})
	for _, name := range lists {
		states = append(states, state{name: name, json: "[" + strings.Join(pushed[name], ",") + "]"})
	}
	return states
}

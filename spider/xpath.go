package spider

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"
)

type xpathQuery struct {
	expression string
	compiled   sync.Pool // of *xpath.Expr, which keeps state while it runs
}

func compileXPath(expression string) (query, error) {
	if strings.TrimSpace(expression) == "" {
		return nil, errors.New("the expression is empty")
	}
	if _, err := xpath.Compile(expression); err != nil {
		return nil, err
	}
	// The library stops in silence at what it cannot read, unless it is waiting for a bracket.
	for _, enclosed := range []string{"(" + expression + ")", "a[" + expression + "]"} {
		if _, err := xpath.Compile(enclosed); err != nil {
			return nil, errors.New("there is text after the end of the expression")
		}
	}
	q := &xpathQuery{expression: expression}
	q.compiled.New = func() any { return xpath.MustCompile(expression) }
	return q, nil
}

func (q *xpathQuery) each(from Selection, yield func(Selection) bool) {
	context := from.Node()
	if context == nil {
		context = from.markup()
	}
	found, value := q.evaluate(&cursor{node: context, attr: noAttr, xml: from.page.isXMLNode(context)})
	if value.value != "" {
		value.page = from.page
		yield(value)
	}
	for _, at := range inPageOrder(found) {
		match := from.page.selectNode(at.node)
		if at.attr != noAttr {
			match = from.page.selectValue(at.Value())
		}
		if blank := at.node.Type == html.TextNode && strings.TrimSpace(at.node.Data) == ""; !blank && !yield(match) {
			return
		}
	}
}

// evaluate returns the nodes that the expression selects, or else its value.
func (q *xpathQuery) evaluate(context *cursor) (found []cursor, value Selection) {
	defer func() {
		if cause := recover(); cause != nil { // how the library reports an argument of the wrong type
			raise(fmt.Errorf("invalid selector %q: %v", q.expression, cause))
		}
	}()
	expr := q.compiled.Get().(*xpath.Expr)
	switch result := expr.Evaluate(context).(type) {
	case *xpath.NodeIterator:
		for result.MoveNext() {
			found = append(found, *result.Current().(*cursor))
		}
	case float64:
		value = Selection{value: strconv.FormatFloat(result, 'f', -1, 64), kind: numberValue}
	default:
		value = Selection{value: fmt.Sprint(result), kind: plainValue}
	}
	q.compiled.Put(expr)
	return found, value
}

// inPageOrder sorts the library's results and removes its repeats, as XPath asks.
func inPageOrder(found []cursor) []cursor {
	if len(found) < 2 {
		return found
	}
	byNode := make(map[*html.Node][]cursor, len(found))
	top := found[0].node
	for _, at := range found {
		if !slices.Contains(byNode[at.node], at) {
			byNode[at.node] = append(byNode[at.node], at)
		}
		for !contains(top, at.node) {
			top = top.Parent
		}
	}
	sorted := found[:0]
	for n, left := top, len(byNode); left > 0; n = following(n, top) {
		if here := byNode[n]; here != nil {
			slices.SortFunc(here, func(a, b cursor) int { return a.attr - b.attr })
			sorted = append(sorted, here...)
			left--
		}
	}
	return sorted
}

package extract

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/currency"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/page"
)

// A reader sets a value from a match, or gives errBlank.
type reader func(target reflect.Value, match spider.Selection) error

// A parser sets a value from a match's text, which is not blank.
type parser func(target reflect.Value, text string, match spider.Selection) error

func unmarshalsText(typ reflect.Type) bool {
	return reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// isRecord reports whether a type is filled field by field.
func isRecord(typ reflect.Type) bool {
	return typ.Kind() == reflect.Struct && typ != reflect.TypeFor[Price]() && !unmarshalsText(typ)
}

func isNumeric(typ reflect.Type) bool {
	zero := reflect.Zero(typ)
	return zero.CanInt() || zero.CanUint() || zero.CanFloat() || typ == reflect.TypeFor[json.Number]()
}

func readerFor(typ reflect.Type, t tag, s defaults) (reader, error) {
	isTime := typ == reflect.TypeFor[time.Time]()
	if t.layout != "" && !isTime {
		return nil, errors.New("a layout tag is for a time.Time")
	}
	if (t.url || t.html) && typ.Kind() != reflect.String && !unmarshalsText(typ) {
		return nil, errors.New(`extract:"url" and extract:"html" are for text`)
	}
	isQuantity := isTime || typ == reflect.TypeFor[Price]() || isNumeric(typ) && !unmarshalsText(typ)
	parse, err := parserFor(typ, t, s)
	return func(target reflect.Value, match spider.Selection) (err error) {
		var text string
		switch {
		case t.html && peek(match) != nil:
			text = match.HTML()
		case t.url:
			text, err = linkOf(match)
		case isQuantity && t.layout == "":
			text = cmp.Or(machineValue(peek(match)), visibleText(match))
		case isQuantity:
			text = visibleText(match)
		default:
			text = textOf(match)
		}
		if text == "" {
			return cmp.Or(err, errBlank)
		}
		if err := parse(target, text, match); err != nil {
			return textError{text, err}
		}
		return nil
	}, err
}

func parserFor(typ reflect.Type, t tag, s defaults) (parser, error) {
	l, err := localeNamed(s.locale)
	if err != nil {
		return nil, err
	}
	switch {
	case typ == reflect.TypeFor[time.Time]():
		c, err := newTimeParser(t.layout, s.zone, l)
		return func(target reflect.Value, text string, match spider.Selection) error {
			onPage := c
			onPage.page = page.Selection(match).Page()
			return parserOf(onPage.parse)(target, text, match)
		}, err
	case typ == reflect.TypeFor[time.Duration]():
		return parserOf(parseDuration), nil
	case typ == reflect.TypeFor[Price]():
		return func(target reflect.Value, text string, match spider.Selection) error {
			n, err := l.numberIn(text, match)
			if err == nil {
				*target.Addr().Interface().(*Price), err = priceOf(n, match, s.currency)
			}
			return err
		}, currency.Check(s.currency)
	case unmarshalsText(typ):
		return func(target reflect.Value, text string, _ spider.Selection) error {
			return target.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
		}, nil
	case isNumeric(typ):
		return func(target reflect.Value, text string, match spider.Selection) error {
			n, err := l.numberIn(text, match)
			if err != nil {
				return err
			}
			return setNumber(target, n.value)
		}, nil
	case typ.Kind() == reflect.String:
		return func(target reflect.Value, text string, _ spider.Selection) error {
			target.SetString(text)
			return nil
		}, nil
	case typ.Kind() == reflect.Bool:
		return parserOf(parseBool), nil
	}
	return nil, fmt.Errorf("%s cannot be filled from text; give the type an UnmarshalText method", typ)
}

func parserOf[V any](parse func(string) (V, error)) parser {
	return func(target reflect.Value, text string, _ spider.Selection) error {
		value, err := parse(text)
		target.Set(reflect.ValueOf(value).Convert(target.Type()))
		return err
	}
}

// textOf returns a match's text or, if it has none, what it states for machines.
func textOf(match spider.Selection) string {
	return cmp.Or(strings.TrimSpace(match.String()), content(peek(match)))
}

func visibleText(match spider.Selection) string {
	return cmp.Or(strings.TrimSpace(match.VisibleText()), content(peek(match)))
}

// linkOf returns the absolute URL in a match's href or its [dom.Source], or else in that of the first element inside
// it that has one. A match that is a value, a <meta> or an XML element is itself the link.
func linkOf(match spider.Selection) (string, error) {
	n := peek(match)
	link := attribute(n, "href")
	if link == "" && n != nil {
		link = dom.Source(n)
	}
	switch {
	case link != "":
	case n == nil, n.Type == html.TextNode, n.DataAtom == atom.Meta, n.DataAtom == atom.Link, n.Namespace != "":
		link = textOf(match)
	default:
		link = match.Attr("a, area", "href")
		for inner := n; inner != nil && link == ""; inner = dom.Following(inner, n) {
			link = dom.Source(inner)
		}
	}
	if link == "" {
		return "", nil
	}
	url, err := match.Resolve(link)
	if scheme, _, _ := strings.Cut(strings.ToLower(link), ":"); scheme == "mailto" || scheme == "tel" {
		return link, nil
	}
	if errors.Is(err, weburl.ErrScheme) { // such as javascript:
		return "", nil
	}
	if _, fragment, _ := strings.Cut(link, "#"); err == nil && fragment != "" {
		url += "#" + fragment
	}
	return strings.Clone(url), err
}

func readPageURL(target reflect.Value, match spider.Selection) error {
	target.SetString(weburl.Redact(match.URL()))
	return nil
}

// attribute returns the trimmed value of an attribute, or "" if it or the node is absent.
func attribute(n *html.Node, name string) string {
	value, _ := dom.Attr(n, name)
	return strings.TrimSpace(value)
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, advisedError{errors.New("neither true nor false"),
		`to ask whether anything matches, add extract:"exists"`, "to ask whether anything matches, select xpath:boolean(…)"}
}

// setNumber sets a value from a number in JSON's notation.
func setNumber(target reflect.Value, number string) error {
	whole, fraction, _ := strings.Cut(number, ".")
	var err error
	switch {
	case target.Kind() == reflect.String:
		target.SetString(number)
	case target.CanFloat():
		var x float64
		x, err = strconv.ParseFloat(number, target.Type().Bits())
		target.SetFloat(x)
	case strings.Trim(fraction, "0") != "":
		return errors.New("not a whole number")
	case target.CanInt():
		var n int64
		n, err = strconv.ParseInt(whole, 10, target.Type().Bits())
		target.SetInt(n)
	default:
		var n uint64
		n, err = strconv.ParseUint(whole, 10, target.Type().Bits())
		target.SetUint(n)
	}
	if err != nil {
		return fmt.Errorf("out of range for %s", target.Type())
	}
	return nil
}

// peek gives a match's node for a look at it and into it, which spares the page its whole tree.
func peek(match spider.Selection) *html.Node { return page.Selection(match).Peek() }

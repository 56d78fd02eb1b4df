package page

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/trawl/trawl/spider/internal/jsonld"
	"github.com/trawl/trawl/spider/internal/microdata"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A schemaQuery finds things by their type, and follows a path in each.
type schemaQuery struct {
	types []string // none for all that are in no other
	path  jsonQuery
}

var typeName = regexp.MustCompile(`^(\*|[\pL\d_]+)$`)

func compileSchema(expression string) (query, error) {
	typ, path, _ := strings.Cut(strings.TrimSpace(expression), ".")
	if !typeName.MatchString(typ) {
		return nil, errors.New("name a type or *, and then any path, as in schema:Product.offers.price")
	}
	compiled, err := compileJSON(path)
	return schemaQuery{strings.Fields(strings.TrimPrefix(typ, "*")), compiled}, err
}

// A Syntax is a way in which a page describes things.
type Syntax uint8

// The syntaxes.
const (
	JSONLD Syntax = iota
	Microdata
	RDFa
	syntaxes // how many there are
)

// each yields the matches of the first syntax that has any, since pages often describe one thing in several.
func (q schemaQuery) each(from Selection, yield func(Selection) bool) {
	var failure error
	for in := range syntaxes {
		things, err := from.Things(in, q.types...)
		failure = cmp.Or(failure, err)
		matched, more := false, true
		for i := 0; i < len(things) && more; i++ {
			q.path.each(things[i], func(match Selection) bool {
				matched, more = true, yield(match)
				return more
			})
		}
		if matched {
			return
		}
	}
	if failure != nil {
		unwind.Raise(failure)
	}
}

// Things returns those of some types that the selection describes in a syntax, as [jsonld.Things] orders them. If
// there are none, a block that is beyond repair and mentions one is an error.
func (s Selection) Things(in Syntax, types ...string) (things []Selection, err error) {
	d := s.described(in)
	for _, thing := range jsonld.Things(d.blocks, types...) {
		things = append(things, Selection{page: s.page, value: thing.Raw, kind: jsonldValue, in: in})
	}
	for _, b := range d.broken {
		mentions := func(typ string) bool { return strings.Contains(b.text, strings.ToLower(jsonld.ShortName(typ))) }
		if things == nil && (in != JSONLD || len(types) == 0 || slices.ContainsFunc(types, mentions)) {
			return nil, b.err
		}
	}
	return things, nil
}

// A description is what a selection says in one syntax.
type description struct {
	blocks []string // of JSON-LD
	broken []brokenBlock
}

type brokenBlock struct {
	text string // in lower case
	err  error
}

// described keeps what it reads of a whole page, which is often asked for many fields.
func (s Selection) described(in Syntax) *description {
	if s.kind != wholePage {
		return s.describe(in)
	}
	known := &Cache[descriptions](s)[in]
	if known.Load() == nil {
		known.Store(s.describe(in))
	}
	return known.Load()
}

type descriptions [syntaxes]atomic.Pointer[description]

func (s Selection) describe(in Syntax) *description {
	d := new(description)
	keep := func(block, text string, err error) {
		if err == nil {
			d.blocks = append(d.blocks, block)
		} else {
			d.broken = append(d.broken, brokenBlock{strings.ToLower(text), err})
		}
	}
	switch {
	case s.kind == nothing:
	case in == JSONLD:
		s.Compile(CSS, jsonld.Scripts).Each(s, func(script Selection) bool {
			text := script.String()
			block, err := jsonld.Read(text)
			keep(block, text, err)
			return true
		})
	default:
		block, err := s.readAttributes(in)
		keep(block, "", err)
	}
	return d
}

// readAttributes returns the selection's microdata or RDFa as JSON-LD.
func (s Selection) readAttributes(in Syntax) (block string, err error) {
	attributes := microdata.Microdata
	if in == RDFa {
		attributes = microdata.RDFa
	}
	_, top, err := attributes.Read(s.markup())
	if err == nil {
		block, err = microdata.ToJSON(top, min(64<<10+8*len(s.page.body), 64<<20), s.page.absolute)
	}
	if err != nil {
		return "", fmt.Errorf("read the page: %w", err)
	}
	return block, nil
}

// absolute returns a link or an @id with its fragment, resolved if it can be.
func (p *Page) absolute(link string) string {
	url, err := p.TryResolve(link)
	if err != nil {
		return link
	}
	if _, fragment, _ := strings.Cut(link, "#"); fragment != "" {
		return url + "#" + fragment
	}
	return url
}

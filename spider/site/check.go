package site

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/dom"
)

// Names of the spider's counters. A job stores them, so they must not change. Those that only serve the checks and the
// hints are private, by an underscore; [kind.counter] adds it to those of a kind of page.
const (
	// CountShells is the pages that have a script and next to no text, and so probably need a browser.
	CountShells = "_script shells"
	// CountTurnedAway is the links that did not pass Allow and Deny.
	CountTurnedAway = "links turned away by allow or deny"

	countEach   = "pages that match each"
	countField  = "pages with " // and the field's name
	countItems  = "pages that match items"
	countMain   = "pages that match main"
	countDetail = "pages that link to details"
	countFollow = "pages that match follow" // and its selector
	countPaged  = "later pages"
	countRead   = "pages"

	countNoDetail = "items without their detail page"
	countOutside  = "links outside the start folder"
)

// ErrNoMatch is in the error of a crawl in which a selector matched on no page.
var ErrNoMatch = errors.New("a selector matched nowhere")

// An expectation is a selector that the user has named, and the counter of the pages on which it matches.
type expectation struct {
	what    string // such as `each ".product"`
	counter string
	inside  bool // it is looked for in the matches of each
}

// expect returns the counter for a selector that must match on some page of this kind.
func (k *kind) expect(counter, what, selector string, inside bool) string {
	e := expectation{fmt.Sprintf("%s %q", what, selector), k.counter(counter), inside}
	k.expected = append(k.expected, e)
	return e.counter
}

// hope returns the counter for a way to a next page. If no page has one, that may be a mistake or a short listing.
func (k *kind) hope(counter, otherwise string) string {
	k.hoped = append(k.hoped, expectation{what: k.prefix + otherwise, counter: k.counter(counter)})
	return k.counter(counter)
}

func (k *kind) counter(name string) string { return "_" + k.prefix + name }

func (k *kind) wasRead(counts map[string]int64) bool {
	return k == k.plan.kinds[0] || counts[k.readCounter] > 0
}

// Warnings returns what is odd about a finished crawl with these private counts, but may be right.
func (f *File) Warnings(counts map[string]int64) (warnings []string) {
	p, err := Recipe{}.compile(f, Input{})
	if err != nil {
		return nil
	}
	for _, k := range p.kinds {
		for _, e := range k.hoped {
			if k.wasRead(counts) && counts[e.counter] == 0 {
				warnings = append(warnings, e.what)
			}
		}
	}
	return warnings
}

// check fails a crawl in which a selector never matched, as after a typo or a redesign of the site.
func (p *plan) check(counts map[string]int64) error {
	for _, k := range p.kinds {
		if !k.wasRead(counts) { // a limit came first, or what leads there is named
			continue
		}
		err := k.unmatched(counts)
		if err != nil && k.prefix != "" {
			err = fmt.Errorf("page %s: %w", k.Name, err)
		}
		if err != nil && counts[CountShells] > 0 {
			return fmt.Errorf("%w; pages that are only a script need --render", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// unmatched names the selectors that match nowhere, but not those that had nowhere to be looked for.
func (k *kind) unmatched(counts map[string]int64) error {
	for _, inside := range []bool{false, true} {
		var unmatched []string
		for _, e := range k.expected {
			if e.inside != inside || counts[e.counter] > 0 {
				continue
			}
			if unmatched = append(unmatched, e.what); e.counter == k.itemsCounter {
				break
			}
		}
		switch {
		case unmatched == nil:
		case inside && k.Each != "":
			return fmt.Errorf("%w inside %q: %s", ErrNoMatch, k.Each, strings.Join(unmatched, ", "))
		default:
			return fmt.Errorf("%w: %s", ErrNoMatch, strings.Join(unmatched, ", "))
		}
	}
	return nil
}

// maxShellText leaves room for "Loading" and a heading.
const maxShellText = 100

// isShell reports whether a page has a script, and next to no text without it.
func isShell(res *spider.Response) bool {
	if !bytes.Contains(res.Body, []byte("<script")) {
		return false
	}
	length, root := 0, res.Root().Node()
	for n := root; n != nil && length <= maxShellText; n = dom.Following(n, root) {
		if n.Type == html.TextNode && isShown(n) {
			length += len(strings.TrimSpace(n.Data))
		}
	}
	return length <= maxShellText
}

func isShown(text *html.Node) bool {
	for n := range text.Ancestors() {
		switch n.DataAtom {
		case atom.Head, atom.Script, atom.Style, atom.Noscript, atom.Template:
			return false
		default:
		}
	}
	return true
}

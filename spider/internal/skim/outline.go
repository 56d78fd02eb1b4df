// Package skim finds a page's tags without building its tree, and cuts its source down to what a selector needs.
//
// Nearly all of a real page lies in self-contained elements: those whose content is properly nested and has no effect on
// how the rest is parsed. The source can lose that content, and still gives the same tree but for those elements'
// children. All other markup is left to the parser, so this package repairs nothing. Where the parser might even split
// the source into other tags than are found here, the page has no outline.
package skim

import (
	"iter"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// An Outline is the start tags of a page.
type Outline struct {
	BaseHref  string // of the first <base> that has one
	LinksMove bool   // the tree may have the links in another order

	source []byte
	tags   []tag
	isDeep bool // the tree may be too deep for the parser, and be flattened
}

// A tag is a start tag, and the extent of its element. Unless that is nested, the extent is a guess.
type tag struct {
	start, body, end int32 // in the source: the tag, its content, and its end tag
	next             int32 // the first tag after the element
	nameLength       int32
	kind
}

func (o *Outline) nameOf(t *tag) []byte { return o.source[t.start+1:][:t.nameLength] }

// Links yields the href of each a and area element or, for frames, the src of each iframe.
func (o *Outline) Links(frames bool) iter.Seq2[atom.Atom, html.Attribute] {
	wanted, attribute := link, "href"
	if frames {
		wanted, attribute = frame, "src"
	}
	return func(yield func(atom.Atom, html.Attribute) bool) {
		for i := range o.tags {
			if t := &o.tags[i]; t.is(wanted) {
				if value, ok := o.attribute(t, attribute); ok && !yield(linkAtoms[t.nameLength], html.Attribute{Key: attribute, Val: value}) {
					return
				}
			}
		}
	}
}

// linkAtoms has the elements that link, by the length of their names.
var linkAtoms = [...]atom.Atom{len("a"): atom.A, len("area"): atom.Area, len("iframe"): atom.Iframe}

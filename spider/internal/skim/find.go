package skim

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A Key is what can be told of some elements from their start tags. The zero Key fits any.
type Key struct {
	Tag       string // their name, in lower case
	Word      string // ASCII letters, digits, - and _ that an attribute's value has
	Attribute string // the name of one that they have, in lower case
}

// isImplied reports whether the parser may make such an element with no start tag.
func (k Key) isImplied(among ...string) bool {
	return k.Word == "" && k.Attribute == "" && (k.Tag == "" || slices.Contains(among, k.Tag))
}

// mayFit errs towards yes.
func (o *Outline) mayFit(t *tag, k *Key) bool {
	if k.Tag != "" && !equalFold(o.nameOf(t), k.Tag) {
		return false
	}
	text := o.source[t.start+1+t.nameLength : t.body]
	switch {
	case k.Word == "":
		return containsFold(text, k.Attribute)
	case len(text) < len(k.Word):
		return false
	}
	return bytes.Contains(text, []byte(k.Word)) || mayHideLetters(text) && strings.Contains(html.UnescapeString(string(text)), k.Word)
}

// mayHideLetters reports whether text may have a character reference for one of those in a [Key.Word].
func mayHideLetters(text []byte) bool {
	for at := after(text, 0, '&'); at < len(text); at = after(text, at, '&') {
		for _, start := range [...]string{"#", "lowbar;", "UnderBar;", "fjlig;"} {
			if bytes.HasPrefix(text[at:], []byte(start)) {
				return true
			}
		}
	}
	return false
}

func containsFold(text []byte, word string) bool {
	for i := 0; i+len(word) <= len(text); i++ {
		if word == "" || text[i]|0x20 == word[0]|0x20 && equalFold(text[i:i+len(word)], word) {
			return true
		}
	}
	return false
}

// A Set is the start tags that may fit a key.
type Set struct {
	indexes []int32
	isWhole bool // the tree has no other elements that fit
}

// IsEmpty reports whether the tree has no element that fits.
func (s Set) IsEmpty() bool { return s.isWhole && len(s.indexes) == 0 }

// Find reports false if elements that fit may lie where there is no start tag for them, even in self-contained ones.
func (o *Outline) Find(k Key) (s Set, ok bool) {
	if k.isImplied("tbody", "colgroup") {
		return s, false
	}
	s.isWhole = !k.isImplied("html", "head", "body", "tr", "p", "br")
	for i := range o.tags {
		t := &o.tags[i]
		if k.Tag != "" && int(t.nameLength) != len(k.Tag) || !o.mayFit(t, &k) {
			continue
		}
		if t.is(formatting) && !t.is(nested) { // the parser copies it into later blocks
			return Set{}, false
		}
		s.indexes = append(s.indexes, int32(i))
	}
	return s, true
}

// Excerpts yields the source of each of a set's elements in the tree's order, without its end tag. It ends with nil
// where the next cannot be parsed apart from the page.
func (o *Outline) Excerpts(s Set) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		inOrder := s.isWhole && !slices.ContainsFunc(s.indexes, func(i int32) bool { return o.tags[i].is(irregular) })
		for _, i := range s.indexes {
			t := &o.tags[i]
			if inOrder = inOrder && t.is(selfContained) && !t.is(tablePart); !inOrder {
				break
			} else if !yield(o.source[t.start:t.end]) {
				return
			}
		}
		if !inOrder {
			yield(nil)
		}
	}
}

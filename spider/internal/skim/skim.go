package skim

import "bytes"

const (
	// TagSize is the memory that an outline takes for each start tag.
	TagSize = 32
	// MaxTags bounds an outline. A page with more is left to the tree, which has its own limit.
	MaxTags = 1 << 20
)

// A skimmer reads a page's tags. Its methods return false if the page can have no outline.
type skimmer struct {
	Outline
	nesting
	at      int // in the source
	nameEnd int // of the tag just read
	lowered []byte
	hasBase bool
}

// Read returns the outline of a page, or nil if only the tree can tell. The source has so many <, and must not
// change afterwards.
func Read(source []byte, brackets int) *Outline {
	s := &skimmer{Outline: Outline{source: source}}
	s.tags = make([]tag, 0, min(brackets*5/8+4, MaxTags))
	s.open = make([]openElement, 0, 32)
	for {
		text := s.at
		start, isEnd, ok := s.nextTag(false)
		if s.top().is(holdsRows) && skip(source, text, space) < start {
			s.noteIrregular() // the parser moves such text, unless it is a comment
		}
		switch {
		case !ok:
			s.closeFrom(0, len(source))
			return &s.Outline
		case isEnd && !s.endTag(start), !isEnd && !s.startTag(start), len(s.tags) > MaxTags:
			return nil
		}
	}
}

// nextTag passes over text and comments, and then over a tag.
func (s *skimmer) nextTag(inForeign bool) (start int, isEnd, ok bool) {
	for source := s.source; s.at < len(source); {
		if source[s.at] != '<' {
			s.at = after(source, s.at, '<') - 1
		}
		if start = s.at; start+2 >= len(source) {
			break
		}
		switch c := source[start+1]; {
		case isLetter(c), c == '/' && isLetter(source[start+2]):
			s.nameEnd = until(source, start+2, space|slash|closer)
			if s.at = tagEnd(source, s.nameEnd); s.at <= len(source) {
				return start, c == '/', true
			}
		case inForeign && bytes.HasPrefix(source[start:], []byte("<![CDATA[")):
			section, _, _ := bytes.Cut(source[start:], []byte("]]>"))
			s.at += len(section) + len("]]>")
		case c == '!', c == '?', c == '/':
			s.at = commentEnd(source, start)
		default:
			s.at++
		}
	}
	return len(s.source), false, false
}

// name returns that of the tag just read, in lower case.
func (s *skimmer) name(from int) []byte {
	name := s.source[from:s.nameEnd]
	if until(name, 0, upper) == len(name) {
		return name
	}
	s.lowered = append(s.lowered[:0], name...)
	for i, c := range name {
		if classes[c] == upper {
			s.lowered[i] |= 0x20
		}
	}
	return s.lowered
}

// add notes the start tag just read, as if its element were empty.
func (s *skimmer) add(start int, k kind) *tag {
	at := int32(s.at)
	s.tags = append(s.tags, tag{int32(start), at, at, int32(len(s.tags) + 1), int32(s.nameEnd - start - 1), k})
	return &s.tags[len(s.tags)-1]
}

func (s *skimmer) startTag(start int) bool {
	t := s.add(start, kindOf(s.name(start+1)))
	if t.is(unreadable) || !s.place(t) {
		return false
	}
	if t.is(base) && !s.hasBase && s.templates == 0 {
		if s.BaseHref, s.hasBase = s.attribute(t, "href"); s.hasBase && t.is(moved) {
			return false
		}
	}
	switch {
	case t.is(foreign):
		return s.foreignContent()
	case t.is(rawText):
		s.at = s.rawTextEnd(t)
		t.end, t.kind = int32(s.at), t.kind|nested|selfContained
		s.nextTag(false)
	case t.is(void):
		t.kind |= nested | selfContained
	default:
		s.push(t)
	}
	return true
}

// foreignContent reads all of the svg or math element that has just started. It must have no HTML in it.
func (s *skimmer) foreignContent() bool {
	root, moves := len(s.tags)-1, s.tags[len(s.tags)-1].kind&moved
	open, textOnly := make([]int, 0, 16), false
	for start, isEnd, ok := int(s.tags[root].start), false, true; ok; start, isEnd, ok = s.nextTag(true) {
		if isEnd {
			i := len(open) - 1
			for i >= 0 && !equalFold(s.nameOf(&s.tags[open[i]]), s.source[start+2:s.nameEnd]) {
				i--
			}
			if i < 0 || textOnly && i < len(open)-1 {
				return false
			}
			for _, closed := range open[i:] {
				s.tags[closed].end, s.tags[closed].next = int32(start), int32(len(s.tags))
			}
			open, textOnly = open[:i], false
		} else {
			name := s.name(start + 1)
			if textOnly || endsForeign(name) || len(open) > maxDepth/2 || len(s.tags) > MaxTags {
				return false
			}
			if len(open) > 0 {
				t := s.add(start, kindOf(name)&(link|frame)|moves)
				s.LinksMove = s.LinksMove || t.is(link|frame) && (t.is(moved) || containsFold(s.source[start:s.at], "xlink:href"))
			}
			if s.source[s.at-2] != '/' {
				open, textOnly = append(open, len(s.tags)-1), holdsHTML(name)
			} else if s.endsInValue() {
				return false
			}
		}
		if len(open) == 0 {
			s.tags[root].kind |= nested | selfContained
			return true
		}
	}
	return false
}

// endsInValue reports whether the slash at the end of the tag just read belongs to a value without quotes.
func (s *skimmer) endsInValue() bool {
	for a := nextAttribute(s.source, s.nameEnd); a.name < a.nameEnd; a = nextAttribute(s.source, a.end) {
		if a.end == s.at-1 {
			return true
		}
	}
	return false
}

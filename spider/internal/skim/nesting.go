package skim

// maxDepth keeps well within the parser's limit of 512, since it also opens elements that have no tag.
const maxDepth = 200

// maxDoubts keeps well within the eight rounds of the standard's "adoption agency algorithm".
const maxDoubts = 6

// A nesting follows which elements are open, as far as is needed to tell the self-contained ones. Any doubt makes a tag
// irregular, and no element that is open then is properly nested.
type nesting struct {
	open     []openElement
	regular  int // the first of those that has had no irregular tag in it
	lost     int // elements whose end tag was not found
	doubts   int // elements that have ended without being properly nested; a barrier counts as all that are allowed
	barriers int // that are open, or were not properly nested

	active    kind   // the exclusive elements that may be open
	cells     []bool // for each open table, whether we are surely in one of its cells
	templates int
}

type openElement struct {
	kind
	index  int
	closes kind // what the tags in it may close around it
	doubts int  // before it
}

func (n *nesting) top() kind {
	if len(n.open) == 0 {
		return 0
	}
	return n.open[len(n.open)-1].kind
}

func (n *nesting) noteIrregular() { n.regular = len(n.open) }

// place applies the rules for a start tag.
func (s *skimmer) place(t *tag) bool {
	if t.is(optionalEnd) {
		s.closeUnended(t)
	}
	staysInTable := t.is(tablePart) || t.is(allowedInTable) && s.top().is(holdsRows) && s.regular < len(s.open)
	if len(s.cells) > 0 && !s.cells[len(s.cells)-1] && !staysInTable {
		t.kind |= moved | irregular
		s.LinksMove = s.LinksMove || t.is(link|frame)
	}
	if t.is(table|tablePart) && !s.followTable(t.kind, true) {
		return false
	}
	if t.is(anchor) && s.active.is(anchor) && s.barriers == 0 {
		t.kind |= endsAnchor
	}
	if !s.fits(t.kind) {
		t.kind |= irregular
	}
	if t.is(irregular) {
		s.noteIrregular()
	}
	if t.is(template) {
		s.templates++
	}
	if s.active |= t.kind & exclusive; len(s.open) > 0 {
		s.open[len(s.open)-1].closes |= t.kind & (closesParagraph | closesItem)
	}
	return true
}

// fits reports whether the parser makes a tag the child of the element that is open.
func (n *nesting) fits(k kind) bool {
	var parents kind
	switch parent := n.top(); {
	case k.is(n.active), k.is(endsSelect) && n.active.is(selectBox), k.is(heading) && parent.is(heading):
		return false
	case k.is(form):
		return !n.active.is(formatting) // whose copies in it would stay open
	case k.is(option):
		parents = optionList | optionGroup
	case k.is(optionGroup):
		parents = selectBox
	case k.is(rowGroup | caption | columnGroup):
		parents = table
	case k.is(column):
		parents = table | columnGroup
	case k.is(row):
		parents = table | rowGroup
	case k.is(cell):
		parents = row
	default:
		return !parent.is(columnGroup)
	}
	return n.top().is(parents) && n.regular < len(n.open)
}

// followTable counts the open tables exactly, which it cannot do in a template or where one table ends another.
func (n *nesting) followTable(k kind, opens bool) bool {
	last := len(n.cells) - 1
	switch {
	case n.templates > 0, k.is(table) && k.is(moved):
		return false
	case k.is(table) && opens:
		n.cells = append(n.cells, false)
	case last < 0:
	case k.is(table):
		n.cells = n.cells[:last]
	default:
		n.cells[last] = opens && k.is(cell|caption)
	}
	return true
}

// closeUnended ends the paragraph, item or cell before this one, so that such elements do not pile up.
func (s *skimmer) closeUnended(t *tag) {
	for i := len(s.open) - 1; i >= 0 && s.open[i].is(optionalEnd); i-- {
		if equalFold(s.nameOf(&s.tags[s.open[i].index]), s.nameOf(t)) {
			s.closeFrom(i, int(t.start))
			return
		}
	}
}

func (s *skimmer) push(t *tag) {
	if len(s.open)+s.lost >= maxDepth {
		s.isDeep = true
	}
	if len(s.open) == maxDepth {
		s.closeFrom(0, int(t.start))
	}
	if t.is(barrier) {
		s.barriers++
	}
	if s.open = append(s.open, openElement{kind: t.kind, index: len(s.tags) - 1, doubts: s.doubts}); t.is(irregular) {
		s.noteIrregular()
	}
}

func (s *skimmer) endTag(start int) bool {
	name := s.source[start+2 : s.nameEnd]
	i := len(s.open) - 1
	for i >= 0 && !equalFold(s.nameOf(&s.tags[s.open[i].index]), name) {
		i--
	}
	var k kind
	switch {
	case i < 0:
		k = kindOf(s.name(start + 2))
		s.noteIrregular()
	case i < len(s.open)-1 || i < s.regular:
		k = s.open[i].kind
		s.closeFrom(i+1, start)
		// The parser forgets a formatting element at its end tag, unless that lies behind a barrier or many blocks.
		if k.is(formatting) && (!k.is(irregular) || k.is(endsAnchor)) && s.doubts-s.open[i].doubts < maxDoubts {
			s.active &^= k & formatting
		}
		s.pop(start)
	default:
		k = s.open[i].kind
		s.closeNested(start)
	}
	switch {
	case k.is(template):
		s.templates = max(s.templates-1, 0)
	case k.is(form) && s.templates == 0:
		s.active &^= form
	case k.is(table | tablePart):
		return s.followTable(k, false)
	}
	return true
}

// closeNested ends the innermost element, which has had no irregular tag in it.
func (s *skimmer) closeNested(end int) {
	e := s.open[len(s.open)-1]
	if e.is(paragraph) && e.closes.is(closesParagraph) || e.is(item) && e.closes.is(closesItem) {
		s.noteIrregular()
		s.pop(end)
		return
	}
	if e.is(guardsParagraph) {
		e.closes &^= closesParagraph
	}
	if e.is(guardsItem) {
		e.closes &^= closesItem
	}
	if s.tags[e.index].kind |= nested; e.closes == 0 && !e.is(keptOpen) {
		s.tags[e.index].kind |= selfContained
	}
	if s.active &^= e.kind & exclusive; e.is(barrier) {
		s.barriers--
	}
	if s.pop(end); len(s.open) > 0 {
		s.open[len(s.open)-1].closes |= e.closes
	}
}

// closeFrom ends elements that lack their end tags.
func (s *skimmer) closeFrom(i, end int) {
	for len(s.open) > i {
		if !s.top().is(optionalEnd) {
			s.lost++
		}
		s.pop(end)
	}
	s.noteIrregular()
}

func (s *skimmer) pop(end int) {
	last := len(s.open) - 1
	t, next := &s.tags[s.open[last].index], len(s.tags)
	if int(s.tags[next-1].start) == end { // the start tag that ends it
		next--
	}
	if t.end, t.next = int32(end), int32(next); !t.is(nested) {
		if s.doubts++; t.is(barrier) {
			s.doubts += maxDoubts
		}
	}
	s.open, s.regular = s.open[:last], min(s.regular, last)
}

package product

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A layout is a page as a row of texts, each in its element. Nearness is counted in texts. It is made in one walk, and
// all else is worked out from it.
type layout struct {
	elements []element // in the page's order, from the document itself
	texts    []text

	documentTitle string
	canonical     string
	meta          map[string]string // the first content of each name or property, by its lower case
	scripts       []*html.Node
	headings      []int // elements
	images        []int
	controls      []int // that can be pressed, and may have their label in an attribute
	items         []int // that microdata or RDFa types as a product
	properties    []int // of microdata
	values        []value

	title   int // an element; 0 if none is known
	prices  []shownPrice
	entries [fields][]entry
	buttons []int // the positions of those that buy the product
	canBuy  bool  // one of those is shown and enabled
}

// An element refers to others by their place in [layout.elements].
type element struct {
	node       *html.Node
	parent     int
	start, end int // its texts

	marks   hint // from its own and its ancestors' markup
	holds   hint // link, image and price
	amount  int  // one of the prices in it, if it holds any
	isMixed bool // its prices differ
	own     hint // from its class and id; see [layout.hints]
	zone    hint // see [layout.isAside]
}

type text struct {
	text    string // trimmed
	element int
	at      int // its position: how many texts are shown before it
}

// A value is what an element carries for scripts or a form: a data attribute or a hidden input.
type value struct {
	name, text string
	element    int
}

// textOf returns the first words in an element, which are all that a label or a title has.
func (l *layout) textOf(element int) string {
	const most = 12
	e := &l.elements[element]
	var words []string
	for _, t := range l.texts[e.start:min(e.end, e.start+most)] {
		if len(t.text) > maxTitle*4 {
			return ""
		}
		words = slices.AppendSeq(words, strings.FieldsSeq(t.text))
	}
	return strings.Join(words, " ")
}

// holdsTitle reports whether an element is the title or around it.
func (l *layout) holdsTitle(element int) bool {
	e, title := &l.elements[element], &l.elements[l.title]
	return element == 0 || l.title != 0 && e.start <= title.start && title.start < e.end
}

// position returns how many texts are shown before an element.
func (l *layout) position(element int) int {
	if len(l.texts) == 0 {
		return 0
	}
	return l.texts[min(l.elements[element].start, len(l.texts)-1)].at
}

// nearTitle is 1 at the title, and falls with the distance: more quickly before it, where a page says little of its
// product.
func (l *layout) nearTitle(position int) float64 {
	distance := position - l.position(l.title)
	if distance < 0 {
		distance *= -3
	}
	return 1 / (1 + float64(distance)/25)
}

// countShown gives each text its position. Lists of options, rows of products and what is hidden take no room.
func (l *layout) countShown() {
	roomless := (card | option | hidden) &^ l.elements[l.title].marks // a script may be about to show the whole page
	for i := range l.elements {
		l.elements[i].marks |= l.elements[l.elements[i].parent].marks & card
	}
	shown := 0
	for i := range l.texts {
		if l.texts[i].at = shown; l.elements[l.texts[i].element].marks&roomless == 0 {
			shown++
		}
	}
}

// around yields the texts from so many positions before the title to so many after it, but for those in cards.
func (l *layout) around(before, after int) iter.Seq[text] {
	return func(yield func(text) bool) {
		title := l.position(l.title)
		first, _ := slices.BinarySearchFunc(l.texts, title-before, func(t text, at int) int { return t.at - at })
		for _, t := range l.texts[first:] {
			if t.at > title+after || l.elements[t.element].marks&card == 0 && !yield(t) {
				return
			}
		}
	}
}

// findCards marks the elements that stand in a row of their likes, each with a price and a link.
func (l *layout) findCards() {
	type row struct {
		parent     int
		tag, class string
	}
	rows := map[row][]int{}
	for i := range l.elements {
		if e := &l.elements[i]; e.holds&(price|link) == price|link {
			class, _, _ := strings.Cut(attribute(e.node, "class"), " ")
			r := row{e.parent, e.node.Data, strings.TrimRight(class, "0123456789")}
			rows[r] = append(rows[r], i)
		}
	}
	for _, members := range rows {
		pictured := 0
		for _, i := range members {
			if l.elements[i].holds&image != 0 {
				pictured++
			}
		}
		if (pictured >= 2 || len(members) >= 4) && !slices.ContainsFunc(members, l.holdsTitle) {
			for _, i := range members {
				l.elements[i].marks |= card
			}
		}
	}
}

package markdown

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An output is Markdown under way. Gaps, prefixes and marks are written only once some text follows them, so an empty
// element leaves nothing behind.
type output struct {
	out       []byte
	lineStart int // where the text of the last line starts, after its prefixes
	gap       gap
	tight     bool // the next paragraph is an item that needs no blank line before it
	within    place

	lastImage string // its URL
	imageEnd  int

	containers []container
	started    int // how many of them have had their marker

	wanted []mark // around the next text
	inCode bool   // which adds the innermost mark
	open   []openMark
}

// A gap is what is due before the next text. A wider one takes the place of a narrower.
type gap uint8

const (
	none gap = iota
	seam     // between two elements, which a style sheet may or may not set apart
	space
	newLine
	paragraph
)

// A place is what the text is part of. A heading and a cell have to stay on one line.
type place uint8

const (
	inBody place = iota
	inHeading
	inCell
)

// A container is a list item, a quote or a heading.
type container struct{ marker, indent string }

// A mark goes around text within a line.
type mark struct{ open, close string }

var (
	codeMark, strikeMark = mark{"`", "`"}, mark{"~~", "~~"}
	supMark, subMark     = mark{"<sup>", "</sup>"}, mark{"<sub>", "</sub>"}
)

// isEmphasis reports whether CommonMark's rules of flanking apply to the mark.
func (m mark) isEmphasis() bool { return m.open[0] == '*' || m.open[0] == '~' }

type openMark struct {
	mark
	at int // in the output, or -1 if it could not be written
}

func (o *output) separate(g gap) { o.gap = max(o.gap, g) }

func (o *output) lineBreak() {
	if o.gap == newLine {
		o.gap = paragraph
	}
	o.separate(newLine)
}

// text writes words, with one space for each run of white space.
func (o *output) text(text string) {
	words := strings.TrimLeftFunc(text, unicode.IsSpace)
	if len(words) < len(text) {
		o.separate(space)
	}
	if words == "" {
		return
	}
	trimmed := strings.TrimRightFunc(words, unicode.IsSpace)
	first, _ := utf8.DecodeRuneInString(trimmed)
	o.begin(first)
	o.escape(trimmed)
	if len(trimmed) < len(words) {
		o.gap = space
	}
}

// begin writes all that is due before some text, of which next is the first character.
func (o *output) begin(next rune) {
	if o.gap == seam {
		o.gap = none
		if last := o.lastRune(); !o.inCode && startsNewWord(last, next) {
			o.gap = space
		}
	}
	wanted := o.wanted
	if o.inCode {
		wanted = append(wanted, codeMark)
	}
	kept := 0
	for o.gap < newLine && kept < min(len(wanted), len(o.open)) && wanted[kept] == o.open[kept].mark {
		kept++
	}
	if o.gap == none {
		o.closeMarks(kept, next)
	} else {
		o.closeMarks(kept, ' ')
	}
	o.writeGap()
	afterMark := len(o.out) > o.lineStart && strings.IndexByte("*~", o.out[len(o.out)-1]) >= 0
	for i, m := range wanted[kept:] {
		beforeSign := !isWordRune(next) || kept+i+1 < len(wanted)
		if m.isEmphasis() && (afterMark || beforeSign && isWordRune(o.lastRune())) {
			o.open = append(o.open, openMark{m, -1})
			continue
		}
		if m.open == "[" && bytes.HasSuffix(o.out, []byte("!")) { // which would make it an image
			o.out = append(o.out[:len(o.out)-1], `\!`...)
		}
		if m == codeMark && bytes.HasSuffix(o.out, []byte("`")) {
			o.out = append(o.out, ' ')
		}
		o.open = append(o.open, openMark{m, len(o.out)})
		o.out = append(o.out, m.open...)
	}
}

// closeMarks leaves so many marks open. Emphasis that a reader of Markdown would not take for it becomes HTML.
func (o *output) closeMarks(kept int, next rune) {
	for ; len(o.open) > kept; o.open = o.open[:len(o.open)-1] {
		switch m := o.open[len(o.open)-1]; {
		case m.at < 0:
		case m.isEmphasis() && isWordRune(next) && !isWordRune(o.lastRune()):
			tag := map[string]string{"**": "b", "*": "i", "~~": "s"}[m.open]
			o.out = append(slices.Replace(o.out, m.at, m.at+len(m.open), []byte("<"+tag+">")...), "</"+tag+">"...)
		case m.mark == codeMark && bytes.IndexByte(o.out[m.at+1:], '`') >= 0:
			code := string(o.out[m.at+1:])
			fence := fenceFor(code, 1)
			o.out = append(o.out[:m.at], fence+" "+code+" "+fence...)
		default:
			o.out = append(o.out, m.close...)
		}
	}
}

// lastRune returns the last character before any stars.
func (o *output) lastRune() rune {
	r, _ := utf8.DecodeLastRune(bytes.TrimRight(o.out, "*"))
	return r
}

// startsNewWord reports whether two characters are unlikely to be neighbours in one word or number.
func startsNewWord(last, next rune) bool {
	isPrice := unicode.Is(unicode.Sc, next)
	return unicode.IsLower(last) && (unicode.IsUpper(next) || unicode.IsDigit(next) || isPrice) ||
		unicode.IsDigit(last) && (unicode.IsUpper(next) || isPrice)
}

// isWordRune reports whether r is neither space nor punctuation to CommonMark.
func isWordRune(r rune) bool {
	return !unicode.IsSpace(r) && !unicode.IsPunct(r) && !unicode.IsSymbol(r)
}

func (o *output) writeGap() {
	g := o.gap
	switch o.gap = none; {
	case len(o.out) == 0 || o.started < len(o.containers) || g >= newLine && o.within == inBody:
		o.startLine(g)
	case g == none || len(o.out) == o.lineStart:
	case g >= newLine && o.within == inCell:
		o.out = append(o.out, "<br>"...)
	default:
		o.out = append(o.out, ' ')
	}
}

func (o *output) startLine(g gap) {
	switch {
	case len(o.out) == 0:
	case g == newLine:
		o.out = append(o.out, "  \n"...)
	case o.tight:
		o.out = append(o.out, '\n')
	default:
		o.out = append(o.out, '\n')
		o.indent(true)
		o.out = append(o.out, '\n')
	}
	o.indent(false)
	for _, c := range o.containers[o.started:] {
		o.out = append(o.out, c.marker...)
	}
	o.started, o.tight, o.lineStart = len(o.containers), false, len(o.out)
}

// indent writes the prefix of a line in the containers that have started.
func (o *output) indent(isBlank bool) {
	for _, c := range o.containers[:o.started] {
		o.out = append(o.out, c.indent...)
	}
	if isBlank {
		o.out = bytes.TrimRight(o.out, " ")
	}
}

// lines writes a block that is Markdown already.
func (o *output) lines(block string) {
	o.closeMarks(0, ' ')
	o.startLine(paragraph)
	first := true
	for line := range strings.Lines(block) {
		if len(o.out) > MaxLength {
			break
		}
		if !first {
			o.indent(line == "\n")
		}
		o.out, first = append(o.out, line...), false
	}
	o.gap = paragraph
}

// fenceFor returns a run of backticks that is longer than any in the code.
func fenceFor(code string, least int) string {
	run := 0
	for i := range len(code) {
		if run++; code[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

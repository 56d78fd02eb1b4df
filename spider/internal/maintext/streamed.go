package maintext

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/page"
)

// React streams what is slow to render after the rest of the page, in hidden segments with ids such as S:0. Its script
// then moves each to the <template> with the same number: B:0 before a fallback such as "Loading", or P:0 with none.
var streamedID = regexp.MustCompile(`^(.*)([SBP]):([0-9a-f]+)$`)

// Settle returns the page as it is once its streamed segments are in their places: a copy, if it has any.
func Settle(whole page.Selection) page.Selection {
	if !whole.First(`[id*="S:"][hidden]`).Exists() {
		return whole
	}
	root := clone(whole.Node())
	var segments []*html.Node
	slots := map[string]*html.Node{}
	for n := range root.Descendants() {
		id, _ := dom.Attr(n, "id")
		switch parts := streamedID.FindStringSubmatch(id); {
		case parts == nil:
		case parts[2] == "S":
			segments = append(segments, n)
		case n.DataAtom == atom.Template:
			slots[parts[1]+"S:"+parts[3]] = n
		}
	}
	// A segment with no slot takes the place of a <main> that holds no more than a fallback.
	main := whole.At(root).First("main, [role=main]").Node()
	if main != nil && len(dom.CleanText(main, true)) > 40 {
		main = nil
	}
	for _, segment := range segments {
		id, _ := dom.Attr(segment, "id")
		switch slot := slots[id]; {
		case slot != nil && slot.Parent != nil && !dom.Contains(segment, slot):
			removeFallback(slot)
			moveChildren(segment, slot.Parent, slot)
			delete(slots, id)
		case main != nil && !dom.Contains(segment, main) && !dom.Contains(main, segment):
			main.FirstChild, main.LastChild = nil, nil
			moveChildren(segment, main, nil)
			main = nil
		default:
			segment.Attr = nil
		}
	}
	return whole.At(root)
}

// removeFallback removes what follows a B slot, up to the comment that closes it.
func removeFallback(slot *html.Node) {
	if id, _ := dom.Attr(slot, "id"); streamedID.FindStringSubmatch(id)[2] != "B" {
		return
	}
	for depth := 0; slot.NextSibling != nil; slot.Parent.RemoveChild(slot.NextSibling) {
		switch n := slot.NextSibling; {
		case n.Type != html.CommentNode:
		case n.Data == "/$" && depth == 0:
			return
		case n.Data == "/$":
			depth--
		case strings.HasPrefix(n.Data, "$"):
			depth++
		}
	}
}

func moveChildren(from, to, before *html.Node) {
	for n := from.FirstChild; n != nil; n = from.FirstChild {
		from.RemoveChild(n)
		to.InsertBefore(n, before)
	}
}

func clone(n *html.Node) *html.Node {
	c := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Namespace: n.Namespace, Attr: n.Attr}
	for child := range n.ChildNodes() {
		c.AppendChild(clone(child))
	}
	return c
}

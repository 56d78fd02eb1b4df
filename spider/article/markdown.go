package article

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
)

// verbatim goes before each URL on its way through the converter, which rewrites the query of any URL but a data: one
// and would turn ?a=1;b=2 into another page.
const verbatim = "data:verbatim,"

// maxSpanned bounds the cells that rowspan and colspan add to a page's tables. Spans beyond it are ignored.
const maxSpanned = 20_000

// toMarkdown converts a tree, and changes it.
func toMarkdown(res *spider.Response, root *html.Node) (string, error) {
	spare := maxSpanned
	for n := range root.Descendants() {
		switch n.DataAtom {
		case atom.A:
			makeAbsolute(res, n, "href")
		case atom.Img:
			makeAbsolute(res, n, "src")
		case atom.Td, atom.Th:
			spare -= limitSpans(n, spare)
		}
	}
	conv := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
		),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithSkipEmptyRows(true),
		),
	))
	for _, cell := range []string{"td", "th"} { // or the cells of a table that Markdown cannot hold would run together
		conv.Register.TagType(cell, converter.TagTypeBlock, converter.PriorityStandard)
	}
	text, err := conv.ConvertNode(root)
	if err != nil {
		return "", fmt.Errorf("write the article as Markdown: %w", err)
	}
	return strings.ReplaceAll(string(text), "]("+verbatim, "]("), nil
}

// makeAbsolute resolves the link in an attribute. It empties one that is a script, inline data or invalid.
func makeAbsolute(res *spider.Response, n *html.Node, name string) {
	for i, attr := range n.Attr {
		if attr.Key != name {
			continue
		}
		link := strings.TrimSpace(attr.Val)
		scheme, _, _ := strings.Cut(strings.ToLower(link), ":")
		switch url, err := res.Resolve(link); {
		case err == nil && link != "":
			if _, fragment, _ := strings.Cut(link, "#"); fragment != "" {
				url += "#" + fragment
			}
			n.Attr[i].Val = verbatim + url
		case scheme == "mailto", scheme == "tel", scheme == "ftp":
			n.Attr[i].Val = verbatim + link
		default:
			n.Attr[i].Val = ""
		}
	}
}

// limitSpans returns how many cells a cell's spans add. If those are more than spare, it removes the spans.
func limitSpans(cell *html.Node, spare int) int {
	isSpan := func(attr html.Attribute) bool { return attr.Key == "rowspan" || attr.Key == "colspan" }
	covered := 1
	for _, attr := range cell.Attr {
		if isSpan(attr) {
			span, _ := strconv.Atoi(attr.Val)
			covered = min(covered*min(max(span, 1), maxSpanned), maxSpanned)
		}
	}
	if covered > min(spare, 1000) {
		cell.Attr = slices.DeleteFunc(cell.Attr, isSpan)
		return 0
	}
	return covered - 1
}

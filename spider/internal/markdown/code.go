package markdown

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
)

// codeBlock writes a fenced block with the text of some elements, each from a new line.
func (w *writer) codeBlock(parts ...*html.Node) {
	var code []byte
	for _, part := range parts {
		start := len(code)
		if code = appendCode(code, part); len(code) == start || code[len(code)-1] != '\n' {
			code = append(code, '\n')
		}
	}
	text := strings.NewReplacer("\u00a0", " ", "\r\n", "\n", "\r", "\n").Replace(string(code))
	if text = strings.TrimLeft(strings.TrimRight(text, " \t\n"), "\n"); text != "" {
		fence := fenceFor(text, 3)
		w.lines(fence + language(parts[0]) + "\n" + text + "\n" + fence)
	}
}

func appendCode(code []byte, parent *html.Node) []byte {
	endLine := func() {
		if len(code) > 0 && code[len(code)-1] != '\n' {
			code = append(code, '\n')
		}
	}
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		switch {
		case n.Type == html.TextNode:
			text := n.Data
			if n.PrevSibling != nil && n.PrevSibling.DataAtom == atom.Div { // which has ended its line
				text = strings.TrimPrefix(text, "\n")
			}
			code = append(code, text...)
		case n.DataAtom == atom.Br:
			code = append(code, '\n')
		case dom.IsUnseen(n), n.DataAtom == atom.Button, n.DataAtom == atom.Svg, isGutter(n):
		case dom.IsBlock(n):
			endLine()
			code = appendCode(code, n)
			endLine()
		default:
			code = appendCode(code, n)
		}
	}
	return code
}

// isGutter reports whether an element holds the numbers of lines of code.
func isGutter(n *html.Node) bool {
	return hasClass(n, "lineno", "linenum", "line-num", "gutter", "-num", "lnt") && hasOnlyDigits(n) ||
		attr(n, "class") == "ln" && hasOnlyDigits(n)
}

func hasOnlyDigits(root *html.Node) bool {
	for n := range root.Descendants() {
		if n.Type == html.TextNode && strings.Trim(n.Data, "0123456789 \t\n\u00a0") != "" {
			return false
		}
	}
	return true
}

// codeCells returns the code in a table that only sets line numbers beside it, and nil for any other table.
func codeCells(rows [][]*html.Node) (code []*html.Node) {
	for _, cells := range rows {
		if len(cells) != 2 || !hasOnlyDigits(cells[0]) {
			return nil
		}
		pre := first(cells[1], atom.Pre)
		switch {
		case pre != nil && (first(cells[0], atom.Pre) != nil || isGutter(cells[0])) &&
			dom.CleanText(pre, false) == dom.CleanText(cells[1], false):
			code = append(code, pre)
		case isGutter(cells[0]) && hasClass(cells[1], "code"):
			code = append(code, cells[1])
		default:
			return nil
		}
	}
	return code
}

// first returns an element of a kind that lies at the start of n, a few levels down at most.
func first(n *html.Node, tag atom.Atom) *html.Node {
	for d, steps := n, 0; d != nil && steps < 12; d, steps = dom.Following(d, n), steps+1 {
		if d.DataAtom == tag {
			return d
		}
	}
	return nil
}

var (
	languageClass = regexp.MustCompile(
		`(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?|sourceCode |syntaxhighlighter +)([\w+#.-]+)`)
	languageName = regexp.MustCompile(`^[\w+#.-]{1,24}$`)
)

// language returns what the code in a block, the block or the wrappers around it say that it is written in.
func language(block *html.Node) string {
	n := block
	if code := first(block, atom.Code); code != nil {
		n = code
	}
	for level := 0; n != nil && n.DataAtom != atom.Body && level < 9; n, level = n.Parent, level+1 {
		names := []string{attr(n, "data-language"), attr(n, "data-lang")}
		for _, match := range languageClass.FindAllStringSubmatch(attr(n, "class"), -1) {
			names = append(names, match[1])
		}
		for _, name := range names {
			if name = strings.ToLower(name); slices.Contains([]string{"default", "none", "plaintext"}, name) {
				return ""
			} else if languageName.MatchString(name) && !slices.Contains([]string{"rouge", "wrap", "wrapper"}, name) {
				return name
			}
		}
		if n.DataAtom == atom.Section || n.DataAtom == atom.Article || n.DataAtom == atom.Main {
			break // where lang-en is no programming language
		}
	}
	return ""
}

package docs_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

func TestRelativeLinksResolve(t *testing.T) {
	t.Chdir("..")
	pages := map[string]page{}
	for _, pattern := range []string{"*.md", "bench/*.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			pages[path] = readPage(t, path)
		}
	}

	var dead []string
	for path, from := range pages {
		for _, link := range from.links {
			to, err := url.Parse(link)
			require.NoError(t, err, path)
			if to.IsAbs() {
				continue
			}
			target := path
			if to.Path != "" {
				target = filepath.Join(filepath.Dir(path), to.Path)
			}
			if _, err := os.Stat(target); err != nil || to.Fragment != "" && !pages[target].anchors[to.Fragment] {
				dead = append(dead, path+": "+link)
			}
		}
	}
	assert.Empty(t, dead)
}

type page struct {
	links   []string
	anchors map[string]bool
}

// notInAnchor is what GitHub drops from a heading to make its anchor.
var notInAnchor = regexp.MustCompile(`\]\(.*?\)|[^\pL\pN _-]`)

func readPage(t *testing.T, path string) page {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	p := page{anchors: map[string]bool{}}
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			words := notInAnchor.ReplaceAllString(string(node.Lines().Value(source)), "")
			p.anchors[strings.ToLower(strings.ReplaceAll(words, " ", "-"))] = true
		}
		return ast.WalkContinue, nil
	}))
	return p
}

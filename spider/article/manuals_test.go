package article_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/trawl/trawl/internal/testkit/docsites"
	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
)

// manualContent selects the content of a page in each manual, and then the menus that must not come with it.
var manualContent = map[string][2]string{
	"git-doc":           {"#header, #content", "#footer-text"},
	"postgresql-doc-15": {"body > :not(.navheader):not(.navfooter)", ".navheader"},
	"sqlite3-doc":       {"body", ".mainmenu"},
	"python3.11-doc":    {"div.body", "div.related"},
}

// everyPage has the tests on real pages take them all, and not a sample.
var everyPage = os.Getenv("TRAWL_EVERY_PAGE") != ""

func TestEveryHeadingAndCodeBlockOfTheManualsSurvives(t *testing.T) {
	testenv.Large(t)
	reader := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	for _, site := range docsites.All() {
		t.Run(site.Package, func(t *testing.T) {
			t.Parallel()
			files := os.DirFS(testenv.Folder(t, site.Root, site.Package))
			seen, pages, parts := 0, 0, 0
			require.NoError(t, fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
				if err != nil || !strings.HasSuffix(path, ".html") {
					return err
				}
				if seen++; !everyPage && seen%12 != 0 {
					return nil
				}
				pages++
				markup, err := fs.ReadFile(files, path)
				require.NoError(t, err)
				res := page(string(markup))
				text, err := article.Markdown(res)
				require.NoError(t, err)
				var rendered strings.Builder
				require.NoError(t, reader.Convert([]byte(text), &rendered))
				shown := page(rendered.String())
				for _, kind := range []string{"h1, h2, h3, h4, h5, h6", "pre:not(pre pre)"} {
					got := map[string]int{}
					for part := range shown.CSS(kind) {
						got[letters(part)]++
					}
					for part := range res.CSS(manualContent[site.Package][0]).CSS(kind) {
						if want := letters(part); want != "" {
							parts++
							if got[want]--; got[want] < 0 {
								t.Errorf("%s lost %.100s", path, strings.Join(strings.Fields(part.HTML()), " "))
							}
						}
					}
				}
				if menu, ok := res.CSS(manualContent[site.Package][1]).First(); ok && letters(menu) != "" &&
					strings.Contains(letters(shown.Root()), letters(menu)) {
					t.Errorf("%s kept its menu: %.300s", path, text)
				}
				return nil
			}))
			t.Logf("%d pages, %d parts", pages, parts)
			assert.Greater(t, parts, 50)
		})
	}
}

func letters(s spider.Selection) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '¶' {
			return -1
		}
		return r
	}, s.String())
}

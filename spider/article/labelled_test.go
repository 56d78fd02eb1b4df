package article_test

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"codeberg.org/readeck/go-readability/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
)

// A labelled page is one of WCXB, by Murrough Foley.
type labelled struct {
	URL, Type, Title, Author, Published string
	markup                              string
}

// labelledPages returns those whose labels pass a test.
func labelledPages(tb testing.TB, isWanted func(labelled) bool) (pages []labelled) {
	read := func(name string) []byte {
		file, err := os.Open(testenv.Data(tb, "content", name+".gz"))
		require.NoError(tb, err)
		defer file.Close()
		unzipped, err := gzip.NewReader(file)
		require.NoError(tb, err)
		text, err := io.ReadAll(unzipped)
		require.NoError(tb, err)
		return text
	}
	var truth map[string]labelled
	require.NoError(tb, json.Unmarshal(read("truth.json"), &truth))
	for _, name := range slices.Sorted(maps.Keys(truth)) {
		if p := truth[name]; isWanted(p) {
			p.markup = string(read(name + ".html"))
			pages = append(pages, p)
		}
	}
	return pages
}

// isHeldOut picks the third of the sites that no rule was tuned on, as the model's training does.
func (p labelled) isHeldOut() bool {
	address, _ := url.Parse(p.URL)
	site := sha256.Sum256([]byte(strings.TrimPrefix(address.Hostname(), "www.")))
	return binary.BigEndian.Uint32(site[:])%3 == 0
}

// The figures in docs/markdown.md are this test's log.
func TestTitleAuthorAndDateOfRealArticles(t *testing.T) {
	testenv.Large(t)
	t.Parallel()
	plain := func(text string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
	}
	type tally struct{ right, given, labelled float64 }
	tallies := map[string]tally{}
	for _, p := range labelledPages(t, func(p labelled) bool { return everyPage || p.Type == "article" && p.isHeldOut() }) {
		a, err := article.Read(page(p.markup))
		require.NoError(t, err)
		day := ""
		if !a.Published.IsZero() {
			day = a.Published.Format(time.DateOnly)
		}
		for field, pair := range map[string][2]string{
			"title": {a.Title, p.Title}, "author": {a.Byline, p.Author}, "date": {day, p.Published[:min(10, len(p.Published))]},
		} {
			got, want := plain(pair[0]), plain(pair[1])
			for set, isIn := range map[string]bool{
				"all pages": everyPage, "all articles": everyPage && p.Type == "article", "held-out articles": p.Type == "article" && p.isHeldOut(),
			} {
				if n := tallies[set+", "+field]; isIn {
					tallies[set+", "+field] = tally{n.right + one(got == want && got != ""), n.given + one(got != ""), n.labelled + one(want != "")}
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		n := tallies[name]
		t.Logf("%s: precision %.2f, recall %.2f", name, n.right/n.given, n.right/n.labelled)
		assert.Greater(t, n.right/n.given, 0.65, name)
		assert.Greater(t, n.right/n.labelled, 0.5, name)
	}
}

func one(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

// BenchmarkRealPages times the labelled pages, from their bytes, beside the libraries that do the same job.
func BenchmarkRealPages(b *testing.B) {
	pages := labelledPages(b, func(labelled) bool { return true })
	conv := newConverter()
	for _, side := range []struct {
		name string
		read func(*spider.Response)
	}{
		{"tree", func(res *spider.Response) { res.Doc() }},
		{"trawl", func(res *spider.Response) { _, _ = article.Markdown(res) }},
		{"trawl-fields", func(res *spider.Response) { _, _ = article.Read(res) }},
		{"library", func(res *spider.Response) {
			parser := readability.NewParser()
			if found, err := parser.ParseAndMutate(res.Root().Node(), nil); err == nil && found.Node != nil {
				_, _ = conv.ConvertNode(found.Node)
			}
		}},
	} {
		b.Run(side.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, p := range pages {
					side.read(page(p.markup))
				}
			}
		})
	}
}

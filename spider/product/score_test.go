package product_test

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/product"
)

// A labelledPage is a saved real page, with the values that are right for it.
type labelledPage struct {
	file                     string
	URL, Type                string
	Price, SKU, Availability []string
}

func unzip(t testing.TB, path string) []byte {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	return data
}

func labelledPages(t testing.TB, set string) (pages []labelledPage) {
	var byKey map[string]labelledPage
	require.NoError(t, json.Unmarshal(unzip(t, testenv.Data(t, set, "truth.json.gz")), &byKey))
	for key, p := range byKey {
		p.file = testenv.Data(t, set, key+".html.gz")
		pages = append(pages, p)
	}
	return pages
}

func (p labelledPage) load(t testing.TB) *spider.Response {
	return page(p.URL, string(unzip(t, p.file)))
}

// groups returns those that a page is scored in. A third of the sites had no part in choosing the rules.
func (p labelledPage) groups(t testing.TB) []string {
	address, err := url.Parse(p.URL)
	require.NoError(t, err)
	if sha256.Sum256([]byte(strings.TrimPrefix(address.Hostname(), "www.")))[0]%3 == 0 {
		return []string{"all", "held out"}
	}
	return []string{"all", "tuning"}
}

type tally struct{ right, given, wanted float64 }

func (s tally) with(got string, want []string) tally {
	count := map[bool]float64{true: 1}
	return tally{s.right + count[slices.Contains(want, got)], s.given + count[got != ""], s.wanted + count[want != nil]}
}

func (s tally) f1() float64 { return 2 * s.right / (s.given + s.wanted) }

func text[T ~string](value *T) string { return string(*cmp.Or(value, new(T))) }

func TestScoresOnRealShops(t *testing.T) {
	testenv.Large(t)
	t.Parallel()
	scores := map[[2]string]tally{}
	for _, p := range labelledPages(t, "products") {
		got, _ := product.Read(p.load(t))
		for i, price := range p.Price {
			amount, err := strconv.ParseFloat(strings.TrimSpace(price), 64)
			require.NoError(t, err)
			p.Price[i] = strconv.FormatFloat(amount, 'f', -1, 64)
		}
		for _, group := range p.groups(t) {
			add := func(field, got string, want []string) {
				scores[[2]string{field, group}] = scores[[2]string{field, group}].with(got, want)
			}
			add("price", text(got.Price), p.Price)
			add("sku", text(got.SKU), p.SKU)
			add("availability", cmp.Or(text(got.Availability), "InStock"), p.Availability) // as the set's authors do
		}
	}
	for field, least := range map[string]float64{"price": 0.91, "sku": 0.85, "availability": 0.95} {
		for _, group := range []string{"all", "tuning", "held out"} {
			score := scores[[2]string{field, group}]
			t.Logf("%s, %s: F1 %.3f %+v", field, group, score.f1(), score)
		}
		assert.GreaterOrEqual(t, scores[[2]string{field, "all"}].f1(), least, field)
	}
}

// BenchmarkKinds reports how many pages of each kind are taken for a product's. It is too slow for a test.
func BenchmarkKinds(b *testing.B) {
	for b.Loop() {
		taken, all := map[string]int{}, map[string]int{}
		for _, p := range labelledPages(b, "content") {
			_, isProduct := product.Read(p.load(b))
			for _, group := range p.groups(b) {
				if all[p.Type+", "+group]++; isProduct {
					taken[p.Type+", "+group]++
				}
			}
		}
		var lines []string
		for kind, count := range all {
			lines = append(lines, kind+": "+strconv.Itoa(taken[kind])+" of "+strconv.Itoa(count))
		}
		slices.Sort(lines)
		b.Log(strings.Join(lines, "; "))
	}
}

package practice_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
)

// A visitor has a site of its own and keeps its cookies.
type visitor struct {
	t      *testing.T
	origin string
	client *http.Client
}

func visit(t *testing.T) visitor {
	server := httptest.NewServer(practice.New())
	t.Cleanup(server.Close)
	client := server.Client()
	client.Jar, _ = cookiejar.New(nil)
	return visitor{t, server.URL, client}
}

func (v visitor) read(res *http.Response, err error) (status int, body []byte) {
	require.NoError(v.t, err)
	defer res.Body.Close()
	body, err = io.ReadAll(res.Body)
	require.NoError(v.t, err)
	return res.StatusCode, body
}

func (v visitor) get(path string) io.Reader {
	status, body := v.read(v.client.Get(v.origin + path))
	require.Equal(v.t, http.StatusOK, status, path)
	return bytes.NewReader(body)
}

func (v visitor) page(path string) *goquery.Document {
	doc, err := goquery.NewDocumentFromReader(v.get(path))
	require.NoError(v.t, err)
	return doc
}

func TestCatalogue(t *testing.T) {
	books := practice.Books()
	assert.Equal(t, books, practice.Books())
	slugs := map[string]bool{}
	for _, book := range books {
		assert.Equal(t, url.PathEscape(book.Slug), book.Slug)
		slugs[book.Slug] = true
	}
	assert.Len(t, books, 1000)
	assert.Len(t, slugs, 1000)
}

func TestListings(t *testing.T) {
	v := visit(t)
	for path, wanted := range map[string]func(practice.Book) bool{
		"/":                    func(practice.Book) bool { return true },
		"/category/art-design": func(b practice.Book) bool { return b.Category == "Art & Design" },
		"/search?q=CAF%C3%89":  func(b practice.Book) bool { return strings.Contains(b.Title, "Café") },
		"/search?q=otter&category=poetry": func(b practice.Book) bool {
			return strings.Contains(b.Title, "Otter") && b.Category == "Poetry"
		},
	} {
		var want, got []string
		for _, book := range practice.Books() {
			if wanted(book) {
				want = append(want, book.Title)
			}
		}
		for next := path; next != ""; {
			doc := v.page(next)
			for _, title := range doc.Find(".book h2").EachIter() {
				got = append(got, title.Text())
			}
			next = doc.Find("a.next").AttrOr("href", "")
		}
		assert.NotEmpty(t, want, path)
		assert.Equal(t, want, got, path)
	}
}

func TestBookPage(t *testing.T) {
	v := visit(t)
	for _, book := range practice.Books()[:20] {
		doc := v.page(book.Path())
		var linked struct {
			Name   string
			Offers struct{ Price float64 }
		}
		require.NoError(t, json.Unmarshal([]byte(doc.Find(`script[type="application/ld+json"]`).Text()), &linked))
		assert.Equal(t, book.Title, linked.Name)
		assert.Equal(t, book.Price, linked.Offers.Price)
		assert.Equal(t, v.origin+book.Cover(), doc.Find(`meta[property="og:image"]`).AttrOr("content", ""))
		_, err := png.Decode(v.get(book.Cover()))
		assert.NoError(t, err)
	}
}

func TestMissingPages(t *testing.T) {
	v := visit(t)
	for _, path := range []string{
		"/nowhere", "/?page=0", "/?page=51", "/?page=x", "/book/none", "/category/none", "/cover/0.png",
		"/cover/1001.png", "/cover/1.pngx", "/api/books?page=21",
	} {
		status, _ := v.read(v.client.Get(v.origin + path))
		assert.Equal(t, http.StatusNotFound, status, path)
	}
}

func TestAPI(t *testing.T) {
	v := visit(t)
	var got []practice.Book
	for n, last := 1, false; !last; n++ {
		var page struct {
			Last  bool
			Books []practice.Book
		}
		require.NoError(t, json.NewDecoder(v.get(fmt.Sprint("/api/books?page=", n))).Decode(&page))
		got, last = append(got, page.Books...), page.Last
	}
	assert.Equal(t, practice.Books(), got)
}

func TestDiscovery(t *testing.T) {
	v := visit(t)
	robots, _ := io.ReadAll(v.get("/robots.txt"))
	assert.Contains(t, string(robots), "Sitemap: "+v.origin+"/sitemap.xml")

	books, err := gzip.NewReader(v.get("/sitemap-books.xml.gz"))
	require.NoError(t, err)
	var found struct {
		Sitemaps []string `xml:"sitemap>loc"`
		URLs     []string `xml:"url>loc"`
		Items    []string `xml:"channel>item>link"`
	}
	documents := []io.Reader{v.get("/sitemap.xml"), v.get("/sitemap-pages.xml"), books, v.get("/feed.xml")}
	for _, document := range documents {
		require.NoError(t, xml.NewDecoder(document).Decode(&found))
	}
	assert.Equal(t, []string{v.origin + "/sitemap-pages.xml", v.origin + "/sitemap-books.xml.gz"}, found.Sitemaps)
	assert.Len(t, found.URLs, 1+10+1000)
	require.Len(t, found.Items, 20)
	assert.Equal(t, v.origin+practice.Books()[999].Path(), found.Items[0])
}

func TestLogIn(t *testing.T) {
	for _, tc := range []struct {
		name, password, tokenSuffix string
		status, offers              int
	}{
		{"right", practice.Password, "", http.StatusOK, 10},
		{"wrong password", "guess", "", http.StatusForbidden, 0},
		{"wrong token", practice.Password, "x", http.StatusForbidden, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			v := visit(t)
			token := v.page("/members").Find("#login [name=csrf_token]").AttrOr("value", "")
			status, _ := v.read(v.client.PostForm(v.origin+"/login", url.Values{
				"username": {practice.Username}, "password": {tc.password}, "csrf_token": {token + tc.tokenSuffix},
			}))
			assert.Equal(t, tc.status, status)
			assert.Equal(t, tc.offers, v.page("/members").Find(".offer").Length())
		})
	}
}

func TestPicksNeedJavaScript(t *testing.T) {
	assert.Equal(t, 1, visit(t).page("/picks").Find("#picks:empty").Length())
}

// Package practice is the site that "crawl demo", the examples and the tests crawl: a bookshop of 1,000 invented books.
// Apart from its log-in tokens, every answer is the same on every run.
//
//	/?page=N                      the listing, 20 books a page
//	/category/NAME?page=N         the same for one category
//	/search?q=WORDS&category=NAME the same for what the search form finds
//	/book/SLUG                    a book, with a product table, JSON-LD and OpenGraph
//	/cover/ID.png                 its cover
//	/basket                       forbidden by /robots.txt
//	/sitemap.xml                  an index of /sitemap-pages.xml and /sitemap-books.xml.gz
//	/feed.xml                     RSS with the 20 newest books
//	/api/books?page=N             JSON, 50 books a page; the last has "last": true, and later ones answer 404
//	/api/stock?after=CURSOR       JSON, 100 books at a time; "next" is the cursor for those after them, or null
//	/login, /members              a form with a CSRF token, and the page that it opens
//	/picks                        filled by JavaScript
package practice

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"sync"
)

//go:embed pages
var pages embed.FS

type site struct {
	books     []Book
	bySlug    map[string]Book
	templates *template.Template
	session   string // the cookie value of whoever has logged in
}

// New returns the site. It must be served at the root of its host. It is built for its first request, since every
// run of the command makes one.
func New() http.Handler {
	site := sync.OnceValue(build)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { site().ServeHTTP(w, r) })
}

func build() http.Handler {
	s := &site{books: Books(), bySlug: map[string]Book{}, session: rand.Text()}
	for _, book := range s.books {
		s.bySlug[book.Slug] = book
	}
	functions := template.FuncMap{"categories": categories}
	s.templates = template.Must(template.New("").Funcs(functions).ParseFS(pages, "pages/*.html"))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.home)
	mux.HandleFunc("GET /category/{slug}", s.category)
	mux.HandleFunc("GET /search", s.search)
	mux.HandleFunc("GET /book/{slug}", s.book)
	mux.HandleFunc("GET /cover/{file}", s.cover)
	mux.HandleFunc("GET /basket", func(w http.ResponseWriter, _ *http.Request) {
		s.notice(w, http.StatusOK, "Your basket", "Nothing here is for sale, and robots.txt asks crawlers to stay out.")
	})
	mux.HandleFunc("GET /picks", func(w http.ResponseWriter, _ *http.Request) {
		s.render(w, http.StatusOK, "picks.html", nil)
	})
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, pages, "pages/style.css")
	})
	mux.HandleFunc("GET /robots.txt", robots)
	mux.HandleFunc("GET /sitemap.xml", sitemapIndex)
	mux.HandleFunc("GET /sitemap-pages.xml", pagesSitemap)
	mux.HandleFunc("GET /sitemap-books.xml.gz", s.booksSitemap)
	mux.HandleFunc("GET /feed.xml", s.feed)
	mux.HandleFunc("GET /api/books", s.api)
	mux.HandleFunc("GET /api/stock", s.stock)
	mux.HandleFunc("GET /login", s.loginForm)
	mux.HandleFunc("POST /login", s.logIn)
	mux.HandleFunc("GET /members", s.members)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { s.notFound(w) })
	return mux
}

func (s *site) render(w http.ResponseWriter, status int, name string, data any) {
	var page bytes.Buffer
	if err := s.templates.ExecuteTemplate(&page, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	w.Write(page.Bytes())
}

func (s *site) notice(w http.ResponseWriter, status int, title, text string) {
	s.render(w, status, "notice.html", struct{ Title, Text string }{title, text})
}

func (s *site) notFound(w http.ResponseWriter) {
	s.notice(w, http.StatusNotFound, "Not on our shelves", "There is no such page.")
}

// origin is the site's own address as the client sees it, for the formats that need absolute URLs.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

package practice

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	listingSize = 20
	apiSize     = 50
)

// A leaf is one page of a list of books.
type leaf struct {
	Page  int    `json:"page"`
	Pages int    `json:"-"` // the API keeps it back, so that its clients must watch for the last page
	Last  bool   `json:"last"`
	Books []Book `json:"books"`
}

// turnTo returns the page of books that the request asks for, if there is one. An empty list has one page.
func turnTo(r *http.Request, books []Book, size int) (leaf, bool) {
	page, err := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	pages := max(1, (len(books)+size-1)/size)
	if err != nil || page < 1 || page > pages {
		return leaf{}, false
	}
	return leaf{page, pages, page == pages, books[(page-1)*size : min(page*size, len(books))]}, true
}

// pageLink gives the first page no number, so that each page has one URL.
func pageLink(r *http.Request, page int) string {
	link, query := *r.URL, r.URL.Query()
	if query.Del("page"); page > 1 {
		query.Set("page", strconv.Itoa(page))
	}
	link.RawQuery = query.Encode()
	return link.RequestURI()
}

func (s *site) where(keep func(Book) bool) []Book {
	return slices.DeleteFunc(slices.Clone(s.books), func(b Book) bool { return !keep(b) })
}

func (s *site) home(w http.ResponseWriter, r *http.Request) { s.listing(w, r, "All books", s.books) }

func (s *site) category(w http.ResponseWriter, r *http.Request) {
	for _, category := range categories() {
		if category.Slug() == r.PathValue("slug") {
			s.listing(w, r, string(category), s.where(func(b Book) bool { return b.Category == category }))
			return
		}
	}
	s.notFound(w)
}

func (s *site) search(w http.ResponseWriter, r *http.Request) {
	words, category := r.FormValue("q"), r.FormValue("category")
	s.listing(w, r, "Search for “"+words+"”", s.where(func(b Book) bool {
		return strings.Contains(strings.ToLower(b.Title), strings.ToLower(words)) &&
			(category == "" || b.Category.Slug() == category)
	}))
}

func (s *site) listing(w http.ResponseWriter, r *http.Request, title string, books []Book) {
	page, ok := turnTo(r, books, listingSize)
	if !ok {
		s.notFound(w)
		return
	}
	s.render(w, http.StatusOK, "listing.html", struct {
		leaf
		Title, Previous, Next string
		Count                 int
	}{page, title, pageLink(r, page.Page-1), pageLink(r, page.Page+1), len(books)})
}

func (s *site) book(w http.ResponseWriter, r *http.Request) {
	book, ok := s.bySlug[r.PathValue("slug")]
	if !ok {
		s.notFound(w)
		return
	}
	s.render(w, http.StatusOK, "book.html", struct {
		Book
		Origin string
	}{book, origin(r)})
}

func (s *site) api(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	page, ok := turnTo(r, s.books, apiSize)
	if !ok {
		w.WriteHeader(http.StatusNotFound)
		w.Write([]byte(`{"error":"no such page"}` + "\n"))
		return
	}
	_ = json.NewEncoder(w).Encode(page) // fails only if the client has left
}

func (s *site) stock(w http.ResponseWriter, r *http.Request) {
	const size = 100
	after := r.FormValue("after")
	from := slices.IndexFunc(s.books, func(b Book) bool { return b.Slug == after }) + 1
	if from == 0 && after != "" {
		http.Error(w, "no such cursor", http.StatusBadRequest)
		return
	}
	var answer struct {
		Books []Book  `json:"books"`
		Next  *string `json:"next"`
	}
	if answer.Books = s.books[from:min(from+size, len(s.books))]; from+size < len(s.books) {
		answer.Next = &answer.Books[size-1].Slug
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // fails only if the client has left
}

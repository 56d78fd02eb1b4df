// Package bookshop is the spider that "crawl demo" runs, and a model for your own: it pages through a shop's listing
// and reads each book from its own page. To see the shop in a browser, run "crawl demo --serve".
package bookshop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/trawl/trawl/spider"
)

// New returns the spider for the shop at startURL.
func New(startURL string) *spider.Spider[Book] {
	return spider.New("bookshop", Listing{}, Detail{}).StartAt(startURL)
}

// A Book is the spider's item. Its JSON names are also its columns in a table.
type Book struct {
	Title       string  `json:"title"`
	Category    string  `json:"category"`
	Price       float64 `json:"price"`
	Stock       int     `json:"stock"`
	Rating      int     `json:"rating"`
	SKU         string  `json:"sku"`
	Description string  `json:"description"`
	Cover       string  `json:"cover"`
	URL         string  `json:"url"`
}

// Listing is the callback for a page of the catalogue.
type Listing struct{}

// Parse follows the link to each book, and to the next page.
func (Listing) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	for link := range res.Links(".book h2 a") {
		out.Follow(link, Detail{})
	}
	for link := range res.Links("a.next") {
		out.Follow(link, Listing{})
	}
	return nil
}

// Detail is the callback for a book's own page.
type Detail struct{}

// Parse emits the book. If the page is not as expected, the error costs this page only and shows in the summary.
func (Detail) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	price, badPrice := strconv.ParseFloat(strings.TrimPrefix(res.Text(".price"), "£"), 64)
	stock, badStock := strconv.Atoi(cmp.Or(res.Text(".stock .count"), "0")) // a sold-out book has no count
	rating, badRating := strconv.Atoi(res.Attr(".rating", "data-stars"))
	cover, badCover := res.Resolve(res.Attr("img.cover", "src"))
	if err := errors.Join(badPrice, badStock, badRating, badCover); err != nil {
		return fmt.Errorf("read the book: %w", err)
	}
	out.Item(Book{
		Title:       res.Text("h1"),
		Category:    res.Text(".category"),
		Price:       price,
		Stock:       stock,
		Rating:      rating,
		SKU:         res.Text(".sku"),
		Description: res.Text(".description"),
		Cover:       cover,
		URL:         res.URL,
	})
	return nil
}

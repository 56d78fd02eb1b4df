package media_test

import (
	"context"
	"fmt"
	"image"
	"log"
	"net/http/httptest"
	"os"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/scraper/media"
	"github.com/trawl/trawl/spider"
)

type Book struct {
	Covers []string     `json:"covers"`
	Files  []media.File `json:"files"`
}

type Listing struct{}

func (Listing) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	out.Item(Book{Covers: []string{res.Attr(".book img", "src"), "/cover/none.png"}})
	return nil
}

func ExampleDownload() {
	shop := httptest.NewServer(practice.New())
	defer shop.Close()
	dir, _ := os.MkdirTemp("", "covers")
	defer os.RemoveAll(dir)

	books := spider.New("books", Listing{}).StartAt(shop.URL).Pipe(media.Download(
		media.Options{Dir: dir, Thumbnails: []image.Point{{X: 100, Y: 100}}},
		func(b Book) []string { return b.Covers },
		func(b Book, files []media.File) Book { b.Files = files; return b },
	))

	eng, err := engine.New(books, engine.Config{AllowPrivate: true})
	if err != nil {
		log.Fatal(err)
	}
	for book, err := range eng.Items(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		for _, file := range book.Files {
			fmt.Printf("kept: %t, thumbnails: %d, failed: %t\n", file.Path != "", len(file.Thumbnails), file.Error != "")
		}
	}
	// Output:
	// kept: true, thumbnails: 1, failed: false
	// kept: false, thumbnails: 0, failed: true
}

package warc_test

import (
	"context"
	"errors"
	"log"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/examples/bookshop"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/warc"
)

func Example() {
	books := bookshop.New("https://shop.example/")

	archive, err := warc.New("shop.warc.gz")
	if err != nil {
		log.Fatal(err)
	}
	eng, err := engine.New(books, engine.Config{Wire: []middleware.Download{archive.Middleware}})
	if err == nil {
		err = archive.Open()
	}
	if err == nil {
		err = errors.Join(eng.Run(context.Background()), archive.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
}

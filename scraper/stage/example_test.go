package stage_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/examples/bookshop"
	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/scraper/stage"
)

func Example() {
	shop := httptest.NewServer(practice.New())
	defer shop.Close()

	type Book = bookshop.Book
	books := bookshop.New(shop.URL+"/category/cookery").Pipe(
		stage.Validate(func(b Book) error {
			if b.Price <= 0 {
				return errors.New("no price")
			}
			return nil
		}),
		stage.Filter("sold out", func(b Book) bool { return b.Stock > 0 }),
		stage.Batch(50, 100*time.Millisecond, func(_ context.Context, batch []Book) error {
			for i := range batch { // one call to a translator, say
				batch[i].Title = strings.ToUpper(batch[i].Title)
			}
			return nil
		}),
		stage.Unique(func(b Book) string { return b.SKU }),
	)

	eng, err := engine.New(books, engine.Config{AllowPrivate: true})
	if err == nil {
		err = eng.Run(context.Background())
	}
	fmt.Println(eng.Stats().Items, eng.Stats().Dropped, err)
	// Output: 102 map[sold out:7] <nil>
}

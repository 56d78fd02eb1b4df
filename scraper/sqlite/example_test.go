package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/examples/bookshop"
	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/scraper/sqlite"
)

func Example() {
	shop := httptest.NewServer(practice.New())
	defer shop.Close()
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	ctx, path := context.Background(), filepath.Join(dir, "shop.sqlite")
	eng, err := engine.New(bookshop.New(shop.URL), engine.Config{AllowPrivate: true, MaxItems: 30})
	if err != nil {
		log.Fatal(err)
	}

	sink, err := sqlite.New(path, sqlite.Options{Table: "books", Key: []string{"sku"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := eng.Run(ctx, sink); err != nil {
		log.Fatal(err)
	}

	db, _ := sql.Open("sqlite", path)
	defer db.Close()
	var count int
	err = db.QueryRowContext(ctx, "SELECT count(*) FROM books WHERE price > 0").Scan(&count)
	fmt.Println(count, err)
	// Output: 30 <nil>
}

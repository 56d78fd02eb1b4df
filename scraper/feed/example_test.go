package feed_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
)

type Product struct {
	Name  string `json:"name"`
	Price string `json:"price"`
}

type Shelf struct{}

func (Shelf) Parse(_ context.Context, res *spider.Response, out *spider.Out[Product]) error {
	for p := range res.CSS("p") {
		out.Item(Product{Name: p.Text("b"), Price: p.Text("i")})
	}
	return nil
}

func Example() {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html><p><b>Tea</b><i>2.50</i><p><b>Jam, red</b><i>4</i>")
	}))
	defer shop.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "products.csv")
	eng, err := engine.New(spider.New("shop", Shelf{}).StartAt(shop.URL), engine.Config{AllowStartHosts: true})
	if err != nil {
		log.Fatal(err)
	}

	table, err := feed.New(path, feed.Options{Replace: true, Fields: []string{"price", "name"}})
	if err != nil {
		log.Fatal(err)
	}
	meter := fill.New(fill.Options{Require: []fill.Requirement{{Field: "price", Share: 0.9}}})
	if err := eng.Run(context.Background(), table, meter); err != nil {
		log.Fatal(err)
	}

	written, _ := os.ReadFile(path)
	fmt.Print(string(written))
	// Output:
	// price,name
	// 2.50,Tea
	// 4,"Jam, red"
}

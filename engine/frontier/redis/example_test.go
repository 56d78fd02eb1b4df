package redis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/redis"
	"github.com/trawl/trawl/examples/bookshop"
)

// Every process that runs this is one worker of the same job.
func Example() {
	job, err := redis.New("redis://127.0.0.1:6379", redis.Options{Job: "books"})
	if err != nil {
		log.Fatal(err)
	}
	eng, err := engine.New(bookshop.New("http://127.0.0.1:8471/"), engine.Config{Frontier: job, AllowStartHosts: true})
	if err != nil {
		log.Fatal(err)
	}
	for book, err := range eng.Items(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(book.Title)
	}
}

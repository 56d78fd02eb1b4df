package s3_test

import (
	"log"
	"os"

	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/objects/s3"
)

func ExampleNew() {
	bucket, err := s3.New("shop", os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	sink, err := feed.New("{time}/books.jsonl.gz", feed.Options{Bucket: bucket, Staging: "job/uploads"})
	if err != nil {
		log.Fatal(err)
	}
	log.Print(sink.Name()) // a sink for Engine.Run
}

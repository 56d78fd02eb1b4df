package service_test

import (
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

func Example() {
	dir, err := os.MkdirTemp("", "jobs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	token := rand.Text()

	jobs, err := service.New(service.Config{
		Spiders: []spider.Recipe{site.Recipe{}},
		Token:   token,
		Dir:     dir, Frontier: disk.New,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer jobs.Close()
	mux := http.NewServeMux()
	mux.Handle("/crawl/", http.StripPrefix("/crawl", jobs))

	req, res := httptest.NewRequest(http.MethodGet, "/crawl/api/jobs", nil), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	mux.ServeHTTP(res, req)
	fmt.Println(res.Code, res.Body)
	// Output: 200 []
}

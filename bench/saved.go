package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/trawl/trawl/internal/testkit/docsites"
)

const savedCopies = 10 // URLs for each saved page

var (
	refresh  = regexp.MustCompile(`(?i)http-equiv\s*=\s*["']?\s*refresh`) // which would lead to the real site
	noscript = regexp.MustCompile(`(?i)<(/?)noscript`)                    // whose content Trawl parses, and goquery does not
)

// serveSaved serves the news and shop pages of the public test data.
func serveSaved(dir string) (*sites, error) {
	data, root := os.Getenv("TRAWL_TESTDATA"), filepath.Join(dir, "saved")
	news, _ := filepath.Glob(filepath.Join(data, "articles", "*.html.gz"))
	shops, _ := filepath.Glob(filepath.Join(data, "products", "*.html.gz"))
	if len(news) == 0 || len(shops) == 0 {
		return nil, errors.New("set TRAWL_TESTDATA to the folder of the public test data")
	}
	if err := errors.Join(os.MkdirAll(root, 0o700), os.WriteFile(filepath.Join(root, "index.html"), nil, 0o600)); err != nil {
		return nil, err
	}
	var names []string
	for i, file := range append(news, shops...) {
		page, err := gunzip(file)
		if err != nil {
			return nil, err
		}
		page = noscript.ReplaceAll(refresh.ReplaceAll(page, []byte("data-refresh")), []byte("<${1}no-script"))
		names = append(names, fmt.Sprint(i, ".html"))
		// The pages were saved in UTF-8, whatever they declare.
		if err := os.WriteFile(filepath.Join(root, names[i]), page, 0o600); err != nil {
			return nil, err
		}
	}
	served, err := serveByNginx(dir, []docsites.Site{{Package: "saved", Root: root, Charset: "utf-8"}})
	if err != nil {
		return nil, err
	}
	origin := strings.TrimSuffix(served.starts[0], "index.html")
	served.starts = nil
	for n := range savedCopies {
		for _, name := range names {
			served.starts = append(served.starts, fmt.Sprint(origin, name, "?copy=", n))
		}
	}
	return served, nil
}

func gunzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}

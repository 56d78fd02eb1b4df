package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
)

const (
	queueTargetMiB = 256
	lists          = 400
	linksInList    = 5000
)

// fillQueue crawls an index and its lists of links in a job on disk, and stops before the first linked page.
func fillQueue(command []string) (string, error) {
	server := httptest.NewServer(http.HandlerFunc(serveLists))
	defer server.Close()
	job, err := os.MkdirTemp("", "queue")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(job)
	args := []string{"site", server.URL, "--state", job, "--depth", "2", "--max-pages", fmt.Sprint(1 + lists), "-o", job + "/items.jsonl"}
	used, err := measure(command[0], append(args, command[1:]...), io.Discard)
	if err != nil {
		return "", err
	}
	if !strings.Contains(used.summary, "2,000,000") {
		return "", fmt.Errorf("not every link was queued:\n%s", used.summary)
	}
	return used.against(queueTargetMiB), nil
}

func serveLists(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	page := bufio.NewWriter(w)
	defer page.Flush()
	if list, ok := strings.CutPrefix(r.URL.Path, "/list/"); ok {
		for n := range linksInList {
			fmt.Fprintf(page, `<li><a href="/catalogue/shelf-%s/product-%d.html">Product %[2]d</a>`, list, n)
		}
	} else if r.URL.Path == "/" {
		for n := range lists {
			fmt.Fprintf(page, `<li><a href="/list/%d">List %[1]d</a>`, n)
		}
	}
}

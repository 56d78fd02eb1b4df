// Memory runs `crawl site` on many hosts with one large page each, and reports its peak resident memory.
//
//	go build -o crawl ../cmd/crawl
//	go run ./memory ./crawl                               # every case
//	go run ./memory -run gzip/length ./crawl --markdown   # some, with more flags for the crawl
//	go run ./memory -run queue ./crawl                    # not large pages, but two million URLs queued on disk
//
// A case is a coding, whether the length is announced, and whether a page comes at once or trickles. It fails unless
// every page gives its last heading and was asked for once. A crawl that passes 3 GiB or five minutes is killed. It
// needs Linux, and temporary space for all the pages.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

const (
	targetMiB = 768
	pieces    = 200 // in which a page is sent
)

func main() {
	log.SetFlags(0)
	hosts := flag.Int("hosts", 250, "how many hosts")
	size := flag.Int("size", 20_000_000, "the bytes of a page")
	trickle := flag.Duration("trickle", 20*time.Second, "how long a page takes that trickles")
	only := flag.String("run", "", "run only the cases that match this regular expression")
	flag.Parse()
	chosen, err := regexp.Compile(*only)
	if err != nil || flag.NArg() == 0 {
		log.Fatal("usage: memory [-hosts N] [-size BYTES] [-trickle TIME] [-run REGEXP] CRAWL [FLAG...]")
	}
	if chosen.MatchString("queue") {
		result, err := fillQueue(flag.Args())
		if err != nil {
			log.Fatal("queue: ", err)
		}
		fmt.Printf("%-26s %s\n", "queue", result)
	}
	page := listing(*size)
	for _, coding := range []string{"identity", "gzip", "br", "zstd"} {
		body := sync.OnceValue(func() []byte { return compress(coding, page) })
		for _, framing := range []string{"length", "chunked"} {
			for _, pace := range []string{"fast", "trickle"} {
				name := coding + "/" + framing + "/" + pace
				if !chosen.MatchString(name) {
					continue
				}
				s := &site{body: body(), coding: coding, announced: framing == "length"}
				if pace == "trickle" {
					s.pause = *trickle / pieces
				}
				result, err := s.crawl(*hosts, flag.Args())
				if err != nil {
					log.Fatalf("%s: %v", name, err)
				}
				fmt.Printf("%-26s %s\n", name, result)
			}
		}
	}
}

// listing returns a page with a paragraph for each 400 bytes or so, whose heading comes last.
func listing(size int) []byte {
	words := strings.Fields("a crawler reads each page of the site and keeps what its spider asks for in rows")
	page, random := []byte("<!doctype html><title>Large</title>"), rand.New(rand.NewPCG(1, 2))
	for len(page) < size {
		page = fmt.Appendf(page, `<p class="entry"><b>%d</b>`, random.Uint32())
		for range 80 {
			page = append(append(page, ' '), words[random.IntN(len(words))]...)
		}
	}
	return append(page, "<h1>The end</h1>"...)
}

func compress(coding string, page []byte) []byte {
	var packed bytes.Buffer
	var w io.WriteCloser
	var err error
	switch coding {
	case "identity":
		return page
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "br":
		w, err = brotli.NewWriter(&packed, 4)
	case "zstd":
		w, err = zstd.NewWriter(&packed)
	}
	if err == nil {
		_, err = w.Write(page)
		err = errors.Join(err, w.Close())
	}
	if err != nil {
		log.Fatal(err)
	}
	return packed.Bytes()
}

type site struct {
	body      []byte
	coding    string
	announced bool
	pause     time.Duration // after each piece
	asked     atomic.Int64
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" {
		http.NotFound(w, r)
		return
	}
	s.asked.Add(1)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Encoding", s.coding)
	if s.announced {
		w.Header().Set("Content-Length", strconv.Itoa(len(s.body)))
	}
	for piece := range slices.Chunk(s.body, len(s.body)/pieces+1) {
		if _, err := w.Write(piece); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		time.Sleep(s.pause)
	}
}

func (s *site) crawl(hosts int, command []string) (result string, err error) {
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	args := []string{"site", "--field", "end=h1", "-o", "-"}
	for i := range hosts {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.%d.%d:0", 1+i/250, 1+i%250))
		if err != nil {
			return "", err
		}
		go server.Serve(listener) //nolint:errcheck // it ends with Close
		args = append(args, "http://"+listener.Addr().String()+"/")
	}

	var items wholeItems
	used, err := measure(command[0], append(args, command[1:]...), &items)
	if asked := int(s.asked.Load()); err != nil || items.count != hosts || asked != hosts {
		return "", errors.Join(fmt.Errorf("%d items of %d requests", items.count, asked), err)
	}
	return used.against(targetMiB), nil
}

// wholeItems counts the items that have the last heading, and keeps none of them.
type wholeItems struct {
	count int
	tail  []byte
}

func (w *wholeItems) Write(p []byte) (int, error) {
	const field = `"end":"The end"`
	text := append(w.tail, p...)
	w.count += bytes.Count(text, []byte(field))
	w.tail = text[max(len(text)-len(field)+1, 0):]
	return len(p), nil
}

package main

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/maintext"
	"github.com/trawl/trawl/spider/internal/page"
)

// A sample is a page with its labels.
type sample struct {
	*maintext.Page
	root       *html.Node
	name, kind string // the kind is "news" for the set articles
	siteHash   uint32
	truth      []string // the words of the main text

	labels, weights  []float32 // for each block: the share of it that is content, and how much it counts
	noWords, noNames bool
}

func (s *sample) third() int { return 1 + int(s.siteHash%3) }

func (s *sample) weigh(lexicon maintext.Lexicon) {
	if s.noWords {
		lexicon.Words, lexicon.Headings = nil, nil
	}
	if s.noNames {
		lexicon.Names = nil
	}
	s.Weigh(lexicon)
}

func load(dir string) (pages []*sample, err error) {
	for _, set := range []string{"content", "articles"} {
		var truth map[string]struct{ URL, Type, Text, ArticleBody string }
		labels, err := readGzip(filepath.Join(dir, set, "truth.json.gz"))
		if err = cmp.Or(err, json.Unmarshal(labels, &truth)); err != nil {
			return nil, fmt.Errorf("read the labels of %s: %w", set, err)
		}
		for _, name := range slices.Sorted(maps.Keys(truth)) {
			t := truth[name]
			body, readErr := readGzip(filepath.Join(dir, set, name+".html.gz"))
			address, err := url.Parse(t.URL)
			if err = cmp.Or(readErr, err); err != nil {
				return nil, err
			}
			site := sha256.Sum256([]byte(strings.TrimPrefix(address.Hostname(), "www.")))
			s := &sample{
				root: maintext.Settle(page.New(t.URL, "text/html; charset=utf-8", body).Root()).Node(),
				name: name, kind: cmp.Or(t.Type, "news"), siteHash: binary.BigEndian.Uint32(site[:]),
				truth: words(t.Text + t.ArticleBody),
			}
			s.Page = maintext.Segment(s.root, nil)
			s.label()
			pages = append(pages, s)
		}
	}
	return pages, nil
}

func readGzip(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return io.ReadAll(text)
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(text, "\u00ad", "")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '_'
	})
}

// label finds the main text in the blocks by greedy string tiling: the longest common runs of words first, and each
// word once. So of a heading and its entry in a table of contents, only the one beside its text is content.
func (s *sample) label() {
	var text []string
	starts := []int{0}
	for _, b := range s.Blocks {
		text = append(text, words(b.Text)...)
		starts = append(starts, len(text))
	}
	places := map[string][]int{}
	for i, word := range s.truth {
		places[word] = append(places[word], i)
	}
	type run struct{ at, inTruth, length int }
	var runs []run
	for at, word := range text {
		_, startsBlock := slices.BinarySearch(starts, at)
		for _, i := range places[word] {
			if at > 0 && i > 0 && text[at-1] == s.truth[i-1] {
				continue
			}
			n := 1
			for at+n < len(text) && i+n < len(s.truth) && text[at+n] == s.truth[i+n] {
				n++
			}
			if n >= 3 {
				runs = append(runs, run{at, i, n})
			} else if startsBlock {
				if _, endsBlock := slices.BinarySearch(starts, at+n); endsBlock {
					runs = append(runs, run{at, i, n})
				}
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return b.length - a.length })
	matched, used := make([]float32, len(text)), make([]bool, len(s.truth))
	for _, r := range runs {
		for i := range r.length {
			if matched[r.at+i] == 0 && !used[r.inTruth+i] {
				matched[r.at+i], used[r.inTruth+i] = 1, true
			}
		}
	}
	for i := range s.Blocks {
		var found float32
		for _, m := range matched[starts[i]:starts[i+1]] {
			found += m
		}
		count := float32(starts[i+1] - starts[i])
		// Each page counts about as much as any other, and within it each word. News counts double, as there is little.
		weight := min(count, 300) * 100 / float32(len(s.truth)+100)
		if s.kind == "news" {
			weight *= 2
		}
		s.labels, s.weights = append(s.labels, found/max(count, 1)), append(s.weights, weight)
	}
}

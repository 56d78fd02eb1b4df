package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// overlap returns the precision and recall of the kept blocks, as the data sets' authors measure them: by words, and
// for news by runs of four words below the headline.
func (s *sample) overlap() (precision, recall float64) {
	length := 1
	if s.kind == "news" {
		length = 4
	}
	var kept []string
	for _, b := range s.Blocks {
		if b.Kept && (length == 1 || b.Text != s.HeadlineText()) {
			kept = append(kept, words(b.Text)...)
		}
	}
	wanted, common := map[string]int{}, 0.0
	for i := length; i <= len(s.truth); i++ {
		wanted[strings.Join(s.truth[i-length:i], " ")]++
	}
	for i := length; i <= len(kept); i++ {
		if run := strings.Join(kept[i-length:i], " "); wanted[run] > 0 {
			wanted[run]--
			common++
		}
	}
	return common / float64(max(len(kept)-length+1, 1)), common / float64(max(len(s.truth)-length+1, 1))
}

func f1(precision, recall float64) float64 {
	return 2 * precision * recall / max(precision+recall, 1e-9)
}

func printScores(pages []*sample) {
	type total struct{ pages, precision, recall, f1 float64 }
	totals := map[string]total{}
	for _, s := range pages {
		s.Choose()
		precision, recall := s.overlap()
		kinds := []string{s.kind, "all but news"}
		if s.kind == "news" {
			kinds = kinds[:1]
		}
		for _, kind := range kinds {
			t := totals[kind]
			totals[kind] = total{t.pages + 1, t.precision + precision, t.recall + recall, t.f1 + f1(precision, recall)}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(totals)) {
		t := totals[kind]
		if kind == "news" {
			t.f1 = f1(t.precision, t.recall)
		}
		fmt.Fprintf(os.Stderr, "%-14s %3.0f pages  precision %.3f  recall %.3f  F1 %.3f\n",
			kind, t.pages, t.precision/t.pages, t.recall/t.pages, t.f1/t.pages)
	}
}

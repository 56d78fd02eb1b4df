package autorender

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/trawl/trawl/spider"
)

// A Result is a digest of a callback's output. The zero value is empty.
type Result struct {
	items []sign // with the saved values and errors, in order
	links set
}

// Add takes the next output. A request that is skipped does not count.
func (r *Result) Add(output spider.Output, err error) {
	switch req := output.Request; {
	case err != nil:
		r.items = append(r.items, signOf("error", err.Error()))
	case req == nil:
		text, _ := json.Marshal([]any{output.Item, output.Saved}) // an item that cannot be encoded is lost either way
		r.items = append(r.items, signOf(string(text)))
	case output.Skip == "":
		if r.links == nil {
			r.links = set{}
		}
		r.links[signOf(req.Method, req.URL, string(req.Body), req.Trail.Kind, string(req.Trail.Data))] = struct{}{}
	}
}

// Repeat returns the result of another run, which it ends at the first item that differs from r's.
func (r *Result) Repeat(outputs iter.Seq2[spider.Output, error]) (again Result) {
	for output, err := range outputs {
		again.Add(output, err)
		if n := len(again.items); n > len(r.items) || n > 0 && again.items[n-1] != r.items[n-1] {
			break
		}
	}
	return again
}

// equals overlooks the links that the crawl has already, such as those of a menu that a script adds to every page.
func (r *Result) equals(other Result, known set) bool {
	for link := range r.links {
		if !other.links.has(link) && !known.has(link) {
			return false
		}
	}
	return slices.Equal(r.items, other.items) && r.links.hasAll(other.links)
}

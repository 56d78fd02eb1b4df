package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// An item is what every side gives for a page.
type item struct {
	URL    string
	Status int
	Title  string
	H1     string

	Price, Menu, Text string // of a saved page
}

// squeezed takes all white space out of the text. The peers give it as it stands in the markup, while Trawl collapses
// it and adds breaks between blocks; everything else must agree.
func (it item) squeezed() item {
	for _, text := range []*string{&it.Title, &it.H1, &it.Price, &it.Menu, &it.Text} {
		*text = strings.Join(strings.Fields(*text), "")
	}
	return it
}

// items are the result of a crawl, by URL.
type items map[string]item

func readItems(r io.Reader) (items, error) {
	all := items{}
	for decoder := json.NewDecoder(r); ; {
		var it item
		if err := decoder.Decode(&it); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("item %d: %w", len(all)+1, err)
		}
		if _, twice := all[it.URL]; twice {
			return nil, fmt.Errorf("two items for %s", it.URL)
		}
		all[it.URL] = it.squeezed()
	}
	if len(all) == 0 {
		return nil, errors.New("no items")
	}
	return all, nil
}

// match returns an error that lists the first few differences, if there are any.
func (got items) match(want items) error {
	var differences []string
	for url, wanted := range want {
		if it, ok := got[url]; !ok {
			differences = append(differences, url+" is missing")
		} else if it != wanted {
			differences = append(differences, fmt.Sprintf("%+v should be %+v", it, wanted))
		}
	}
	for url := range got {
		if _, ok := want[url]; !ok {
			differences = append(differences, url+" is extra")
		}
	}
	if differences == nil {
		return nil
	}
	slices.Sort(differences)
	return fmt.Errorf("%d items differ from the expected %d:\n    %s",
		len(differences), len(want), strings.Join(differences[:min(len(differences), 10)], "\n    "))
}

package extract

import (
	"cmp"
	"slices"
	"strings"
)

// A Card is how a page describes itself in OpenGraph tags. What it does not say is empty.
type Card struct {
	Title       string   `json:"title"`
	Type        string   `json:"type"`
	URL         string   `json:"url"` // absolute
	Description string   `json:"description"`
	SiteName    string   `json:"site_name"`
	Images      []string `json:"images"` // absolute

	// Properties has every <meta> whose name has a prefix, such as article:tag or twitter:card, by its name in lower
	// case and in the page's order.
	Properties map[string][]string `json:"properties"`
}

// OpenGraph reads a page's OpenGraph tags, also those that say name= for property=. Of repeated tags, the first counts.
func OpenGraph(source Source) Card {
	card := Card{Images: []string{}, Properties: map[string][]string{}}
	for meta := range source.Find("meta[content]") {
		n := peek(meta)
		name := strings.ToLower(cmp.Or(attribute(n, "property"), attribute(n, "name")))
		content := attribute(n, "content")
		if content == "" || !strings.Contains(name, ":") {
			continue
		}
		card.Properties[name] = append(card.Properties[name], content)
		switch name {
		case "og:title":
			card.Title = cmp.Or(card.Title, content)
		case "og:type":
			card.Type = cmp.Or(card.Type, content)
		case "og:description":
			card.Description = cmp.Or(card.Description, content)
		case "og:site_name":
			card.SiteName = cmp.Or(card.SiteName, content)
		case "og:url":
			url, _ := meta.Resolve(content) // one that is invalid stays in Properties
			card.URL = cmp.Or(card.URL, url)
		case "og:image", "og:image:url":
			if url, err := meta.Resolve(content); err == nil {
				card.Images = append(card.Images, url)
			}
		}
	}
	card.Images = slices.Compact(card.Images) // og:image:url repeats its og:image
	return card
}

package pages

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/internal/weburl"
)

// A page is an item as a file.
type page struct {
	url     string
	head    string // the start of content, which tells whose file it is
	content []byte
	digest  uint64 // of its fields but input, which only says by what entry of a list it was reached
	removed bool
}

// readPage heeds the field change in a run that gives only news.
func readPage(item []byte, news bool) (p page, err error) {
	var matter []byte
	var text record.Field
	digest := xxhash.New()
	for field := range record.Fields(item) {
		if string(field.Name) != "input" {
			_, _ = digest.Write(field.Raw) // never fails
		}
		switch name := string(field.Name); {
		case name == "url":
			p.url = field.Text()
		case name == "markdown":
			text = field
		case name == "change" && news:
			p.removed = field.Text() == "removed"
		default:
			matter = fmt.Appendf(matter, "%s: %s\n", yamlKey(name), yamlValue(field.Raw))
		}
	}
	if p.url, err = weburl.Resolve(p.url, ""); err != nil {
		return p, errors.New("the item has no field url with an absolute URL")
	}
	if text.Raw == nil && !p.removed {
		return p, errors.New("the item has no field markdown")
	}
	p.url, p.digest = weburl.Redact(p.url), digest.Sum64()
	p.head = "---\nurl: " + strconv.Quote(p.url) + "\n"
	p.content = fmt.Appendf(nil, "%s%s---\n\n%s\n", p.head, matter, strings.TrimRight(text.Text(), "\n"))
	return p, nil
}

var (
	plainKey   = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	keyword    = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	unreadable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]`)
)

func yamlKey(name string) string {
	if plainKey.MatchString(name) && !keyword.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// yamlValue escapes the few characters that keep JSON from being YAML.
func yamlValue(json []byte) string {
	return unreadable.ReplaceAllStringFunc(string(json), func(char string) string {
		return fmt.Sprintf(`\u%04x`, []rune(char)[0])
	})
}

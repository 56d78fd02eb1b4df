package spider

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"golang.org/x/net/html"
)

// maxAttributes bounds the attributes of one element. Far beyond it, the parser takes quadratic time.
const maxAttributes = 4096

var errTooManyAttributes = fmt.Errorf("an element has more than %d attributes", maxAttributes)

// A watchedReader feeds a page to the parser. To count attributes would slow every page by a third, so it does that
// only for one that is taking long. Time alone never fails a page.
type watchedReader struct {
	source  []byte
	read    int
	started time.Time
	checked bool
}

func newWatchedReader(source []byte) *watchedReader {
	return &watchedReader{source: source, started: time.Now()}
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.read == len(r.source) {
		return 0, io.EOF
	}
	if !r.checked && time.Since(r.started) > 250*time.Millisecond {
		if r.checked = true; hasTooManyAttributes(r.source) {
			return 0, errTooManyAttributes
		}
	}
	n := copy(p[:min(len(p), 4096)], r.source[r.read:])
	r.read += n
	return n, nil
}

func hasTooManyAttributes(source []byte) bool {
	merged := 0 // every <html> and <body> tag adds its attributes to one element
	tokens := html.NewTokenizer(bytes.NewReader(source))
	for tokens.Next() != html.ErrorToken {
		name, more := tokens.TagName()
		count := 0
		for ; more; count++ {
			_, _, more = tokens.TagAttr()
		}
		switch string(name) {
		case "html", "body":
			merged += count
		case "noscript", "title", "style":
			tokens.NextIsNotRawText() // as for the parser in a noscript and in SVG
		}
		if max(count, merged) > maxAttributes {
			return true
		}
	}
	return false
}

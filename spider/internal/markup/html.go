// Package markup builds the trees of HTML and XML. It repairs what the HTML library would refuse, and knows how much
// memory a tree can take before it builds it.
//
// Where HTML nests too deeply, or leaves so many formatting elements open that their copies would swamp the tree,
// elements are closed early, and all text and links are kept. In XML, a bare &, HTML's entities, control characters
// and unclosed elements are forgiven. Entities that the DOCTYPE declares are expanded, but external ones are never
// fetched.
package markup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/net/html"
)

// maxDepth is how deep elements may nest, in browsers as in the HTML library.
const maxDepth = 512

// A Gate runs a step of parsing once there is that much memory for it. The memory of the last step is the tree's.
type Gate func(memory int64, step func() error) error

// A page is measured before it is parsed if its tree may be large. To measure the rest would slow them by a third, so
// that waits until one is taking long, as any does whose tree is far larger than it looks.
const (
	largeTree = 32 << 20
	longParse = 50 * time.Millisecond
)

var (
	errTooDeep  = errors.New("it nests too deeply")
	errOutgrown = errors.New("the tree outgrows its estimate")
)

// ParseHTML builds the tree of a browser that runs no scripts, so the content of <noscript> is markup.
func ParseHTML(ctx context.Context, source []byte, gate Gate) (*html.Node, error) {
	root, err := parseInBounds(ctx, source, gate)
	for _, limit := range []int{maxDepth / 2, 1} {
		if !errors.Is(err, errTooDeep) {
			break
		}
		var flat []byte
		err = gate(workSize(source), func() error {
			flat = flatten(ctx, source, limit)
			return ctx.Err()
		})
		if err == nil {
			root, err = parseInBounds(ctx, flat, gate)
		}
	}
	return root, err
}

// ParseXHTML is [ParseHTML] after [XHTMLToHTML].
func ParseXHTML(ctx context.Context, source []byte, gate Gate) (*html.Node, error) {
	err := gate(workSize(source), func() (err error) {
		if len(source) > 1<<20 {
			_, err = measure(ctx, source) // which refuses a tag that is too large to tokenize
		}
		if err == nil {
			source = XHTMLToHTML(source)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ParseHTML(ctx, source, gate)
}

func parseInBounds(ctx context.Context, source []byte, gate Gate) (root *html.Node, err error) {
	if rough := roughSize(source); rough < largeTree {
		err = gate(rough, func() (err error) {
			root, err = parseWatched(ctx, source, rough)
			return err
		})
		if !errors.Is(err, errOutgrown) {
			return root, err
		}
	}
	if workSize(source) > MaxTree {
		return nil, ErrTooLarge
	}
	var size treeSize
	err = gate(workSize(source), func() (err error) {
		if size, err = measure(ctx, source); err == nil && size.isBloated(len(source)) {
			source = closeFormatting(ctx, source)
			size, err = measure(ctx, source)
		}
		if err == nil && size.isBloated(len(source)) {
			return ErrTooLarge
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = gate(size.total(), func() (err error) {
		root, err = parseFrom(&reader{ctx: ctx, source: source})
		return err
	})
	return root, err
}

// parseWatched gives up on a page that is taking long, if its tree may need more than the room that it has.
func parseWatched(ctx context.Context, source []byte, room int64) (*html.Node, error) {
	started, measured := time.Now(), false
	return parseFrom(&reader{ctx: ctx, source: source, check: func(int) error {
		if measured || time.Since(started) < longParse {
			return nil
		}
		measured = true
		size, err := measure(ctx, source)
		if err == nil && size.total() > room {
			return errOutgrown
		}
		return err
	}})
}

func parseFrom(r *reader) (*html.Node, error) {
	root, err := html.ParseWithOptions(r, html.ParseOptionEnableScripting(false))
	if err != nil && r.err == nil { // the library's one reason of its own
		err = fmt.Errorf("%w: %w", errTooDeep, err)
	}
	return root, err
}

// A reader feeds the library in small pieces, since only a failed read can stop it.
type reader struct {
	ctx    context.Context
	source []byte
	check  func(offset int) error // optional
	offset int
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.offset == len(r.source) {
		return 0, io.EOF
	}
	if r.err = r.ctx.Err(); r.err == nil && r.check != nil {
		r.err = r.check(r.offset)
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p[:min(len(p), 512)], r.source[r.offset:])
	r.offset += n
	return n, nil
}

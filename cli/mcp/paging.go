package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/engine"
)

const (
	pageSize    = 20_000 // bytes of items in an answer: some 6,000 tokens
	keptResults = 32
	readAhead   = 32 // items
)

// A page is a tool's answer. Only the first has what precedes Total.
type page struct {
	SpiderFile string                     `json:"spider_file,omitempty"`
	Args       map[string]json.RawMessage `json:"args,omitempty"`
	Next       string                     `json:"next,omitempty"`

	Pages      int64         `json:"pages,omitempty"`
	Failed     engine.Causes `json:"failed,omitempty"`
	Skipped    engine.Causes `json:"skipped,omitempty"`
	Incomplete string        `json:"incomplete,omitempty"`
	Error      string        `json:"error,omitempty"` // of a job that has failed after it gave items
	Warning    string        `json:"warning,omitempty"`

	Total  int64             `json:"total"`
	Items  []json.RawMessage `json:"items"`
	Cursor string            `json:"cursor,omitempty"` // for the tool "more"
}

// A result is all the items of a call: in a job, or else in memory.
type result struct {
	job   string
	items []json.RawMessage
	count int64
}

// A cursor is a place in a result: an item, and a part of that.
type cursor struct {
	result     string
	item, part int64
}

const cursorFormat = "%8s-%d-%d"

func (s *server) firstPage(ctx context.Context, head page, r *result) (*page, error) {
	head.Error, head.Warning = clip(head.Error), clip(head.Warning)
	return &head, s.fill(ctx, &head, r, cursor{result: rand.Text()[:8]})
}

func (s *server) more(ctx context.Context, args arguments) (*page, error) {
	var at cursor
	_, err := fmt.Sscanf(gjson.ParseBytes(args["cursor"]).Str, cursorFormat, &at.result, &at.item, &at.part)
	r, isKept := s.results.Get(at.result)
	if err != nil || !isKept || at.item < 0 || at.part < 0 {
		return nil, errors.New("this cursor is unknown, or its answer is no longer kept; call the first tool again")
	}
	var answer page
	return &answer, s.fill(ctx, &answer, r, at)
}

// fill gives a page as many items from a cursor on as it has room for, and keeps the result if some are left.
func (s *server) fill(ctx context.Context, p *page, r *result, at cursor) (err error) {
	p.Total, p.Items = r.count, []json.RawMessage{}
	var ahead []json.RawMessage
	for size := 0; at.item < r.count; at.item, at.part, ahead = at.item+1, 0, ahead[1:] {
		if len(ahead) == 0 {
			if ahead, err = s.read(ctx, r, at.item); err != nil {
				return err
			}
		}
		for parts := split(ahead[0]); at.part < int64(len(parts)); at.part++ {
			if size += len(parts[at.part]) + len(","); size > pageSize && len(p.Items) > 0 {
				s.results.Add(at.result, r)
				p.Cursor = fmt.Sprintf(cursorFormat, at.result, at.item, at.part)
				return nil
			}
			p.Items = append(p.Items, parts[at.part])
		}
	}
	return nil
}

// read returns one or more of a result's items.
func (s *server) read(ctx context.Context, r *result, offset int64) (items []json.RawMessage, err error) {
	if r.job == "" {
		return r.items[offset:], nil
	}
	lines, err := s.call(ctx, http.MethodGet, fmt.Sprintf("jobs/%s/items?offset=%d&limit=%d", r.job, offset, readAhead), nil)
	for line := range bytes.Lines(lines) {
		items = append(items, bytes.TrimSpace(line))
	}
	if err == nil && items == nil {
		err = errors.New("the job's items end too soon")
	}
	return items, err
}

// split returns an item in parts that each fit a page, and have the field "part", as in "2/5". Each has a piece of the
// item's longest text, and its other fields. If those are long too, it has a piece of the item's JSON, as "json".
func split(item json.RawMessage) []json.RawMessage {
	if len(item) <= pageSize {
		return []json.RawMessage{item}
	}
	var longest gjson.Result
	if object := gjson.ParseBytes(item); object.IsObject() {
		for _, value := range object.ForEach {
			if len(value.Str) > len(longest.Str) {
				longest = value
			}
		}
	}
	before, text, after := `"json":`, string(item), "}"
	if len(item)-len(longest.Raw) <= pageSize/2 {
		before, text, after = string(item[1:longest.Index]), longest.Str, string(item[longest.Index+len(longest.Raw):])
	}
	pieces := quotedPieces(text, pageSize-len(before)-len(after)-len(`{"part":"99999/99999",`))
	parts := make([]json.RawMessage, len(pieces))
	for i, piece := range pieces {
		parts[i] = fmt.Appendf(nil, `{"part":"%d/%d",%s%s%s`, i+1, len(pieces), before, piece, after)
	}
	return parts
}

// quotedPieces cuts a text between characters into JSON strings of at most size bytes.
func quotedPieces(text string, size int) (pieces [][]byte) {
	for text != "" {
		end, quoted := min(len(text), size), []byte(nil)
		for ; quoted == nil || len(quoted) > size; end = end * 9 / 10 {
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end--
			}
			if quoted, _ = encode(text[:end]); len(quoted) <= size { // a string always encodes
				text = text[end:]
			}
		}
		pieces = append(pieces, quoted)
	}
	return pieces
}

package changes

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
)

// Field is the name of the field that says how an item differs.
const Field = "change"

// ErrFieldTaken is the error of an item that has a field of that name itself.
var ErrFieldTaken = errors.New(`the item has a field "` + Field + `", which --changes needs; rename it`)

var errDamaged = errors.New("the job's record of its items is damaged")

// A stored item is one as a run has last found it.
type stored struct {
	storedHead
	Type string
	JSON []byte
}

type storedHead struct {
	Run      uint32
	Page     pageID
	Slot     frontier.ID // the hash of its type, and its key or URL
	Keyed    bool        // by a key
	IsOfPage bool        // by the URL of its page
}

func (s *stored) encode() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, s.storedHead) // its size is fixed
	return append(append(append(data, s.Type...), 0), s.JSON...)
}

// decodeItem returns nil for no data.
func decodeItem(data []byte) (*stored, error) {
	if data == nil {
		return nil, nil
	}
	s := &stored{}
	n, err := binary.Decode(data, binary.BigEndian, &s.storedHead)
	itemType, item, whole := bytes.Cut(data[n:], []byte{0})
	if err != nil || !whole {
		return nil, errDamaged
	}
	s.Type, s.JSON = string(itemType), item
	return s, nil
}

func idKey(prefix string, id frontier.ID) string { return prefix + string(id[:]) }

// An Item is one that this run has found.
//
// Its record is the one under its slot. But several items can have one URL, as the rows of a listing do, and nothing
// then says which is which: their records are under their content, so they are new or removed and never changed.
type Item struct {
	stored
	digest, content   frontier.ID
	atSlot, atContent *stored
	sharesURL         bool
}

// Identify works out which item this is. page is the request that gave it.
func (t *Tracker) Identify(item scraper.Item, page frontier.Entry) (*Item, error) {
	url := page.FirstURL()
	var key []record.Field
	for field := range record.Fields(item.JSON) {
		switch {
		case string(field.Name) == Field:
			return nil, ErrFieldTaken
		case field.Empty():
		case names(t.key, item.Type, field.Name):
			key = append(key, field)
		case field.Kind == record.String && bytes.EqualFold(field.Name, []byte("url")):
			url = field.Text()
		}
	}
	s := stored{Type: item.Type, JSON: item.JSON}
	s.Page, s.Keyed = pageOf(page.ID), key != nil
	if !s.Keyed {
		key = []record.Field{{Raw: []byte(weburl.StripTracking(url))}}
		s.IsOfPage = url == page.FirstURL() || url == page.Request.URL
	}
	s.Slot = hashFields(item.Type, key)
	return t.itemOf(s), nil
}

func (t *Tracker) itemOf(s stored) *Item {
	it := &Item{stored: s, digest: t.digest(&s)}
	it.Run, it.content = t.run, hash(s.Slot[:], it.digest[:])
	return it
}

// Look loads the records that the item may match.
func (t *Tracker) Look(ctx context.Context, it *Item) (err error) {
	if it.atSlot, err = t.loadItem(ctx, it.Slot); err == nil && !it.Keyed {
		it.atContent, err = t.loadItem(ctx, it.content)
	}
	return err
}

// HasFound reports whether this run has committed a record.
func (t *Tracker) HasFound(ctx context.Context, id frontier.ID) (bool, error) {
	s, err := t.loadItem(ctx, id)
	return s != nil && s.Run == t.run, err
}

func (t *Tracker) loadItem(ctx context.Context, id frontier.ID) (*stored, error) {
	data, err := t.store.Load(ctx, idKey(itemKeys, id))
	if err != nil {
		return nil, err
	}
	return decodeItem(data)
}

// Follows notes that the item has come from its page right after another, which may be nil.
func (it *Item) Follows(before *Item) {
	if before != nil && before.Slot == it.Slot && !it.Keyed {
		before.sharesURL, it.sharesURL = true, true
	}
}

// Forget returns the writes that make the next run give an item again which was written with [Mark].
func (t *Tracker) Forget(marked scraper.Item, page frontier.Entry) Writes {
	end := max(bytes.LastIndex(marked.JSON, []byte(`,"`+Field+`":`)), 1)
	marked.JSON = append(marked.JSON[:end:end], '}')
	it, err := t.Identify(marked, page)
	if err != nil {
		return nil
	}
	return Writes{idKey(itemKeys, it.Slot): nil, idKey(itemKeys, it.content): nil}
}

// Mark returns an item's JSON with the field that says how it differs. One that is no object becomes one.
func Mark(item []byte, kind Kind) []byte {
	fields, isObject := bytes.CutPrefix(item, []byte("{"))
	switch {
	case !isObject:
		return fmt.Appendf(nil, `{%q:%s,%q:%q}`, record.Whole, item, Field, kind)
	case len(fields) == 1:
		return fmt.Appendf(nil, `{%q:%q}`, Field, kind)
	}
	return fmt.Appendf(nil, `%s,%q:%q}`, item[:len(item)-1], Field, kind)
}

// digest hashes the fields that count. One that is null is as one that is missing.
func (t *Tracker) digest(s *stored) frontier.ID {
	var fields []record.Field
	for field := range record.Fields(s.JSON) {
		if field.Kind != record.Null && !names(t.ignore, s.Type, field.Name) {
			fields = append(fields, field)
		}
	}
	return hashFields(s.Type, fields)
}

// names reports whether a list has a field, by itself or as Type.field.
func names(list []string, itemType string, field []byte) bool {
	return slices.ContainsFunc(list, func(name string) bool {
		ofType, bare, _ := strings.Cut(name, ".")
		return name == string(field) || ofType == itemType && bare == string(field)
	})
}

// hashFields does not depend on the fields' order.
func hashFields(itemType string, fields []record.Field) frontier.ID {
	slices.SortStableFunc(fields, func(a, b record.Field) int { return bytes.Compare(a.Name, b.Name) })
	parts := append(make([][]byte, 0, 1+2*len(fields)), []byte(itemType))
	for _, field := range fields {
		parts = append(parts, field.Name, field.Raw)
	}
	return hash(parts...)
}

func hash(parts ...[]byte) frontier.ID {
	sum, length := sha256.New(), make([]byte, 0, sha256.Size)
	for _, part := range parts {
		sum.Write(binary.AppendUvarint(length, uint64(len(part))))
		sum.Write(part)
	}
	return frontier.ID(sum.Sum(length))
}

func (s *stored) item() scraper.Item {
	return scraper.Item{Type: s.Type, JSON: s.JSON, Value: json.RawMessage(s.JSON)}
}

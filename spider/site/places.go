package site

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A keyPath names a value in a spider file. Each key starts with keyMark, and each index in a list with indexMark.
type keyPath string

const keyMark, indexMark = "\x00", "\x01"

func at(keys ...string) keyPath { return keyPath("").at(keys...) }

func (p keyPath) at(keys ...string) keyPath { return p + keyPath(keyMark+strings.Join(keys, keyMark)) }

func (p keyPath) index(i int) keyPath { return p + keyPath(indexMark+strconv.Itoa(i)) }

// String returns the keys as TOML joins them. The line tells which element of a list is meant.
func (p keyPath) String() string {
	keys := strings.Split(string(p), keyMark)[1:]
	for i := range keys {
		keys[i], _, _ = strings.Cut(keys[i], indexMark)
	}
	return strings.Join(keys, ".")
}

// places says where each key and each element of a list is first written.
type places map[keyPath]place

type place struct{ offset, line int }

// placesIn reads a document that is known to be valid.
func placesIn(text []byte) places {
	w := placeWalker{text: text, places: places{}, lengths: map[keyPath]int{}, last: place{line: 1}}
	var parser unstable.Parser
	var table keyPath
	for parser.Reset(text); parser.NextExpression(); {
		if n := parser.Expression(); n.Kind == unstable.KeyValue {
			w.value(w.key(table, n), n.Value())
		} else {
			table = w.key("", n)
		}
	}
	return w.places
}

type placeWalker struct {
	text    []byte
	places  places
	lengths map[keyPath]int // so far, of each list that is written as [[name]]
	last    place
}

// maxPath bounds the work on keys that are nested without end. What lies deeper has the line of its parent.
const maxPath = 1 << 10

func (w *placeWalker) note(p keyPath, n *unstable.Node) {
	for ; w.last.offset < int(n.Raw.Offset); w.last.offset++ {
		if w.text[w.last.offset] == '\n' {
			w.last.line++
		}
	}
	if _, known := w.places[p]; !known {
		w.places[p] = w.last
	}
}

func (w *placeWalker) key(p keyPath, n *unstable.Node) keyPath {
	for keys := n.Key(); keys.Next() && len(p) < maxPath; {
		p = p.at(string(keys.Node().Data))
		w.note(p, keys.Node())
		if n.Kind == unstable.ArrayTable && keys.IsLast() {
			w.lengths[p]++
		}
		if length := w.lengths[p]; length > 0 {
			p = p.index(length - 1)
			w.note(p, keys.Node())
		}
	}
	return p
}

func (w *placeWalker) value(p keyPath, n *unstable.Node) {
	for i, children := 0, n.Children(); children.Next() && len(p) < maxPath; i++ {
		if child := children.Node(); n.Kind == unstable.InlineTable {
			w.value(w.key(p, child), child.Value())
		} else {
			w.note(p.index(i), child)
			w.value(p.index(i), child)
		}
	}
}

// find returns the place of a key or else, as for one that is missing, that of the nearest table around it.
func (ps places) find(p keyPath) place {
	for p != "" {
		if found, ok := ps[p]; ok {
			return found
		}
		p = p[:strings.LastIndexAny(string(p), keyMark+indexMark)]
	}
	return place{line: 1}
}

// inOrder sorts the keys of a table as they are written.
func (ps places) inOrder(table keyPath, keys []string) []string {
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(ps[table.at(a)].offset-ps[table.at(b)].offset, strings.Compare(a, b))
	})
	return keys
}

// fault returns err, unless it is nil, with its key and line. The options of [New] have only the key's last word.
func (f *File) fault(key keyPath, err error) error {
	switch {
	case err == nil:
		return nil
	case f.places != nil:
		return fmt.Errorf("line %d: %s: %w", f.places.find(key).line, key, err)
	}
	name := strings.TrimSuffix(strings.TrimPrefix(key.String(), "page."), ".links")
	if name = strings.Replace(name, "fields.", "field ", 1); !strings.HasPrefix(err.Error(), `"`) {
		name += ":"
	}
	return fmt.Errorf("%s %w", name, err)
}

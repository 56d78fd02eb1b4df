package record

import (
	"encoding/json"
	"fmt"
	"slices"
)

// A Projection keeps some fields of items, in an order of its own. One that an item lacks is null.
type Projection struct {
	index  map[string]int
	keys   [][]byte // as JSON, with a colon
	values [][]byte
	item   []byte
}

// NewProjection returns the projection on fields. With none it keeps all.
func NewProjection(fields []string) (*Projection, error) {
	p := &Projection{index: map[string]int{}, values: make([][]byte, len(fields))}
	for i, name := range fields {
		if name == "" || slices.Contains(fields[:i], name) {
			return nil, fmt.Errorf("the list of fields has %q, which is empty or repeated", name)
		}
		key, err := json.Marshal(name)
		if err != nil {
			return nil, err
		}
		p.index[name], p.keys = i, append(p.keys, append(key, ':'))
	}
	return p, nil
}

// Apply returns what is kept of an item, which is valid until the next call.
func (p *Projection) Apply(item []byte) []byte {
	if len(p.keys) == 0 {
		return item
	}
	clear(p.values)
	for field := range Fields(item) {
		if i, chosen := p.index[string(field.Name)]; chosen {
			p.values[i] = field.Raw
		}
	}
	p.item = append(p.item[:0], '{')
	for i, value := range p.values {
		if value == nil {
			value = []byte("null")
		}
		p.item = append(append(append(p.item, p.keys[i]...), value...), ',')
	}
	p.item[len(p.item)-1] = '}'
	return p.item
}

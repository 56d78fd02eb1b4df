package record

import (
	"fmt"
	"strings"
)

// Columns is a table's header, which grows as items bring new fields. The zero value has no columns.
type Columns struct {
	names []string
	keys  []string // the JSON before each value, as far as the names need no escapes
	exact map[string]int
	loose map[string]int // the first columns, by their folded names

	cells, unplaced []Field
}

// NewColumns returns the header of an existing table. A person may have edited it, so a field that has no column of
// its exact name takes one that differs only in letter case or in the spaces around it.
func NewColumns(names []string) *Columns {
	c := &Columns{loose: make(map[string]int, len(names))}
	for i, name := range names {
		c.add(name)
		c.loose[fold(name)] = i
	}
	return c
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Has reports whether an existing table has a column for the field.
func (c *Columns) Has(field string) bool {
	_, has := c.loose[fold(field)]
	return has
}

func (c *Columns) add(name string) {
	if c.exact == nil {
		c.exact = map[string]int{}
	}
	if _, twice := c.exact[name]; !twice && len(c.keys) == len(c.names) && !strings.ContainsAny(name, `"\`) {
		before := `,"`
		if len(c.keys) == 0 {
			before = `{"`
		}
		c.keys = append(c.keys, before+name+`":`)
	}
	c.exact[name] = len(c.names)
	c.names = append(c.names, name)
	c.cells = append(c.cells, Field{})
}

// Names returns the columns in order. The caller must not change them.
func (c *Columns) Names() []string { return c.names }

// Row returns a cell for each column, which is valid until the next call. If item has fields that there is no column
// for, they are left out and whole is false.
func (c *Columns) Row(item []byte) (cells []Field, whole bool) {
	c.unplaced = c.unplaced[:0]
	if c.readInOrder(item) {
		return c.cells, true
	}
	clear(c.cells)
	i := 0
	for field := range Fields(item) {
		if i >= len(c.names) || c.names[i] != string(field.Name) {
			var known bool
			if i, known = c.exact[string(field.Name)]; !known {
				c.unplaced = append(c.unplaced, field)
				continue
			}
		}
		c.cells[i] = field
		i++
	}
	left := c.unplaced[:0]
	for _, field := range c.unplaced {
		if i, known := c.loose[fold(string(field.Name))]; known && c.cells[i].Raw == nil {
			c.cells[i] = field
		} else {
			left = append(left, field)
		}
	}
	c.unplaced = left
	return c.cells, len(left) == 0
}

// readInOrder is the quick way for a struct's JSON, which has every column in its place.
func (c *Columns) readInOrder(item []byte) bool {
	at := 0
	for i, key := range c.keys {
		if len(item) <= at+len(key) || string(item[at:at+len(key)]) != key || item[at+len(key)] <= ' ' {
			return false
		}
		c.cells[i].Name = item[at+2 : at+len(key)-2]
		at = c.cells[i].read(item, at+len(key))
	}
	return at == len(item)-1 && item[at] == '}' && len(c.keys) == len(c.names)
}

// Grow is like [Columns.Row], but adds the columns that are missing.
func (c *Columns) Grow(item []byte) (cells []Field) {
	c.Row(item)
	for _, field := range c.unplaced {
		if _, twice := c.exact[string(field.Name)]; !twice {
			c.add(string(field.Name))
		}
		c.cells[c.exact[string(field.Name)]] = field
	}
	return c.cells
}

// CheckHeader returns the reason why names, the first row of a table that a person may have edited, is no header.
func CheckHeader(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] && name != "" {
			return fmt.Errorf("its header has the column %q twice", name)
		}
		seen[name] = true
	}
	if len(names) > 1 && strings.Join(names[1:], "") == "" {
		return fmt.Errorf("it starts with the title %q above the header", names[0])
	}
	return nil
}

// WideRow returns the error for a row that has more cells than the first.
func WideRow(number, cells, columns int) error {
	return fmt.Errorf("row %d has %d cells and the first has %d, as if a title stood above the header",
		number, cells, columns)
}

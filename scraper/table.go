package scraper

import "errors"

// ErrUnsafeReplace ends the error of a database sink that refuses [TableOptions.Replace], because data would be lost
// that the crawl does not write again.
var ErrUnsafeReplace = errors.New("update its rows instead, with -o and --key")

// TableOptions tell a database sink which items go to which table, and how.
type TableOptions struct {
	// Table is the table's name, in which {spider}, {time} and {type} are filled in. In PostgreSQL it may begin with a
	// schema, as in shop.books. The default is the spider's name.
	Table string
	// Type, if set, takes only the items whose Go type has this name, so that each type can have a table.
	Type string
	// Except leaves out the items of these types.
	Except []string
	// Fields, if set, are the only ones to write beside the key's.
	Fields []string
	// Key names the fields by which an item updates the row that it already has.
	Key []string
	// Types chooses the type of some new columns.
	Types FieldTypes
	// Replace starts the table anew. The old rows stay until the crawl ends, and also if it fails.
	Replace bool
	// MayBeEmpty lets a crawl with no items replace the table all the same.
	MayBeEmpty bool
}

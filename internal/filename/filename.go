// Package filename spells the names of spiders and item types in those of files.
package filename

import (
	"cmp"
	"strings"
	"unicode"
)

// Part makes a name part of a file's, on any system.
func Part(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
	return cmp.Or(strings.Join(words, "_"), "items")
}

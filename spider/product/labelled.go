package product

import (
	"slices"
	"strings"
	"unicode"
)

// A field is something that shops show after a label.
type field int

const (
	skuField field = iota
	gtinField
	brandField
	fields // how many there are
)

// An entry is a label and its value, as in "SKU: 123" or a row of a table.
type entry struct {
	label string
	value text
}

// findEntries finds the labels of the fields outside the asides. The value is in the same text or the next.
func (l *layout) findEntries() {
	for i, t := range l.texts {
		if len(t.text) > maxLabel || l.elements[t.element].marks&(card|option|link) != 0 {
			continue
		}
		f, label, value := splitLabel(t.text)
		if f == fields || l.isAside(t.element) {
			continue
		}
		for next := i + 1; trimValue(value) == "" && next < min(i+3, len(l.texts)); next++ {
			value = l.texts[next].text
		}
		l.entries[f] = append(l.entries[f], entry{label, text{trimValue(value), t.element, t.at}})
	}
}

// splitLabel returns the field whose label starts a text, or else fields, and the text after the label.
func splitLabel(text string) (f field, label, value string) {
	label = text
	if at := strings.IndexAny(text, ":：#№"); at > 0 {
		label, value = text[:at], text[at:]
	} else if at := strings.LastIndexAny(text, " ."); at >= 0 && hasDigit(text[at:]) {
		label, value = text[:at], text[at:]
		if at = strings.LastIndexByte(label, ' '); at >= 0 && hasDigit(label[at:]) { // the point is in the value
			label, value = text[:at], text[at:]
		}
	}
	if len(label) > maxCode || strings.Count(label, " ") > 3 {
		return fields, "", text
	}
	switch label = normal(label); {
	case gtinLabels.has(label):
		return gtinField, label, value
	case brandLabels.has(label):
		return brandField, label, value
	case isSKULabel(label), strings.HasPrefix(value, "#") && productWords.has(label):
		return skuField, label, value
	}
	return fields, "", text
}

// labelled returns the suitable value of a field that is nearest to the title. A label with three values or more is
// that of a list's entries, and gives none.
func (l *layout) labelled(f field, suits func(string) bool) text {
	var best entry
	values := map[string][]string{} // by label
	for _, e := range l.entries[f] {
		if !suits(e.value.text) {
			continue
		}
		if len(values[e.label]) < 3 && !slices.Contains(values[e.label], e.value.text) {
			values[e.label] = append(values[e.label], e.value.text)
		}
		if best.label == "" || l.nearTitle(e.value.at) > l.nearTitle(best.value.at) {
			best = e
		}
	}
	if len(values[best.label]) == 3 {
		return text{}
	}
	return best.value
}

// trimValue also leaves out a further entry on the same line.
func trimValue(value string) string {
	if at := strings.IndexAny(value, "|•·;"); at >= 0 {
		value = value[:at]
	}
	return strings.TrimFunc(value, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(":：#№.,()", r)
	})
}

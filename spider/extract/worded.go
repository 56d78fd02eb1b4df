package extract

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// This file reads the dates that have words in them, in the locale's language or in English.

// maxWorded is the length in bytes beyond which a text is more than a date.
const maxWorded = 200

var wordOrNumber = regexp.MustCompile(`\d+|[\pL\pM°]+`)

// wordsOf returns the words and numbers in a text, in lower case and without [fillers].
func wordsOf(text string) []string {
	return slices.DeleteFunc(wordOrNumber.FindAllString(strings.ToLower(text), -1), func(word string) bool {
		return isForm(fillers, word)
	})
}

// trimFillers removes what joins a date to its time of day.
func trimFillers(text string) string {
	for {
		text = strings.TrimRight(text, " .,")
		rest, last, found := cutLast(text, " ")
		if !found || !isForm(fillers, strings.ToLower(last)) {
			return text
		}
		text = rest
	}
}

// namedMonth reads a date such as "mardi 5 mars 2024" or "2024. március 5.". One word, the weekday, may be added.
func (v vocabulary) namedMonth(text string, weekdayLast bool) (time.Time, bool) {
	if v.months == "" {
		return time.Time{}, false
	}
	words := wordsOf(strings.ReplaceAll(text, "-feira", ""))
	if len(words) == 4 && !isDigit(firstRune(words[0])) {
		words = words[1:]
	} else if len(words) == 4 && weekdayLast && !isDigit(firstRune(words[3])) {
		words = words[:3]
	}
	for _, order := range [][3]int{{0, 1, 2}, {2, 1, 0}, {1, 0, 2}} { // the places of the day, the month and the year
		if len(words) != 3 || len(words[order[1]]) < 2 {
			continue
		}
		month := strconv.Itoa(entryOf(v.months, words[order[1]]) + 1)
		if date, err := time.Parse("2 1 2006", words[order[0]]+" "+month+" "+words[order[2]]); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}

// namedDay returns how many days ago "today" or "yesterday" is, or -1 for "now".
func (v vocabulary) namedDay(text string) (int, bool) {
	text = strings.ToLower(text)
	i := slices.IndexFunc(strings.Fields(v.days), func(entry string) bool { return isForm(entry, text) })
	return i - 1, i >= 0
}

var spanParts = regexp.MustCompile(`^(?:(\d{1,4}) ?(?:de )?|(\pL+)[ '])?([\pL\pM]+)\.?$`)

// before reads a text such as "3 days ago" or "vor einer Stunde", and returns the time that it names.
func (v vocabulary) before(clock func() time.Time, text string) (time.Time, bool) {
	text = strings.ToLower(text)
	span := text
	for _, mark := range formsOf(v.ago) {
		if span = strings.TrimPrefix(span, mark+" "); unicode.Is(unicode.Lo, firstRune(mark)) { // it needs no space
			span = strings.TrimSpace(strings.TrimSuffix(span, mark))
		}
		span = strings.TrimSuffix(span, " "+mark)
	}
	parts := spanParts.FindStringSubmatch(span)
	if span == text || parts == nil || parts[2] != "" && !isForm(v.one, parts[2]) {
		return time.Time{}, false
	}
	count, err := strconv.Atoi(parts[1])
	if err != nil {
		if count = 1; parts[2] == "" && v.one != "" { // "days ago" names no time, but "час назад" does
			return time.Time{}, false
		}
	}
	switch now, unit := clock(), entryOf(v.units, parts[3]); unit {
	case 0, 1, 2:
		return now.Add(-time.Duration(count) * []time.Duration{time.Second, time.Minute, time.Hour}[unit]), true
	case 3, 4:
		return now.AddDate(0, 0, -count*[]int{1, 7}[unit-3]), true
	case 5, 6:
		then := now.AddDate(0, -count*[]int{1, 12}[unit-5], 0)
		if then.Day() != now.Day() { // that month is shorter
			then = then.AddDate(0, 0, -then.Day())
		}
		return then, then.Year() > 0
	}
	return time.Time{}, false
}

package extract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/spider/internal/page"
)

// ParseTime reads a time as for a field with no layout tag. One that names no zone is in UTC. The locale may be empty.
func ParseTime(text, locale string) (time.Time, error) {
	l, err := localeNamed(locale)
	if err != nil {
		return time.Time{}, err
	}
	t, err := timeParser{zone: time.UTC, locale: l}.parse(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("time %.80q: %w", text, err)
	}
	return t, nil
}

// A timeParser reads the times of one field.
type timeParser struct {
	layout string
	zone   *time.Location // of times that name none
	locale
	page *page.Page // of the text; it may be nil
}

// now is when the page was sent, so that "yesterday" means the same in a copy from the cache.
func (c timeParser) now() time.Time {
	if c.page != nil {
		if sent, err := http.ParseTime(c.page.Date); err == nil {
			return sent.In(c.zone)
		}
	}
	return time.Now().Truncate(time.Second).In(c.zone)
}

func newTimeParser(layout, zone string, l locale) (timeParser, error) {
	location, err := time.LoadLocation(zone)
	if err != nil {
		return timeParser{}, fmt.Errorf("%w; write one such as Europe/Berlin", err)
	}
	if sample := time.Unix(1e9, 0).UTC(); layout != "" && !isUnix(layout) && sample.Format(layout) == layout {
		return timeParser{}, fmt.Errorf("layout %q is not Go's; write how 2 January 2006, 15:04 would look", layout)
	}
	return timeParser{layout: layout, zone: location, locale: l}, nil
}

func isUnix(layout string) bool { return layout == "unix" || layout == "unixmilli" }

var (
	// clockPart splits a text into the date, and the time of day with its zone.
	clockPart = regexp.MustCompile(
		`(?i)^(.*?)(?:T|,? (?:at |- )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)? ?(.*)$`)

	// localClock matches 14h30, 14:30 Uhr and kl. 14.30.
	localClock = regexp.MustCompile(`\b(\d\d?) ?h ?(\d\d)$|\b(\d\d?)[:.](\d\d) ?(?:Uhr|uur|h|hs|ч\.?)$|` +
		`\b(?:kl\.?|klo|pukul) (\d\d?)\.(\d\d)$`)

	oneDigitOffset = regexp.MustCompile(`^([-+])(\d(:\d\d)?)$`)
	numericDate    = regexp.MustCompile(`^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})$`)
	weekday        = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*`)
	ordinal        = regexp.MustCompile(`(?i)(\d)(st|nd|rd|th)\b( of)?`)
	september      = regexp.MustCompile(`(?i)\bsept\b`)

	errNotTime = advisedError{errors.New("not a date in a known form"),
		`add a locale tag for a month's name or a tag such as layout:"02.01.06", or pick it with a re tag`,
		"give the locale for a month's name, or " + selectLess}
)

func (c timeParser) parse(text string) (time.Time, error) {
	switch {
	case isUnix(c.layout):
		return c.parseUnix(text)
	case c.layout != "":
		return c.parseAs(c.layout, text)
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	text = strings.Join(strings.Fields(strings.Map(plainRune, text)), " ")
	if len(text) > maxWorded {
		return time.Time{}, errNotTime
	}
	if c.language != "" && c.language != "en" {
		text = localClock.ReplaceAllString(text, "$1$3$5:$2$4$6")
	}
	parts := clockPart.FindStringSubmatch(text)
	if parts == nil {
		if t, ok := c.relative(text); ok {
			return t, nil
		}
		parts = []string{"", text, "0:00", "", ""}
	}
	date, err := c.parseDate(parts[1])
	if err != nil {
		return date, err
	}
	clock, half, zone := parts[2], strings.ToUpper(parts[3]), parts[4]
	if strings.HasSuffix(text, " "+clock+zone) && len(clock) <= 5 && strings.HasPrefix(zone, "-") {
		return time.Time{}, ambiguous("it may be a range of times", "add a layout or a re tag", selectLess)
	}
	layout := "15:04"
	if half != "" {
		layout = "3:04"
	}
	if strings.Count(clock, ":") == 2 {
		layout += ":05"
	}
	if half != "" {
		layout, clock = layout+"PM", clock+half+"M"
	}
	if strings.HasPrefix(zone, "GMT") || strings.HasPrefix(zone, "UTC") {
		zone = oneDigitOffset.ReplaceAllString(cmp.Or(zone[3:], "Z"), "${1}0$2")
	}
	if zone == "MESZ" { // which the standard library takes for no abbreviation
		zone = "MEST"
	}
	for _, zoneLayout := range []string{"", "Z07:00", "-0700", "-07", "MST"} {
		t, err := c.parseAs(time.DateOnly+" "+layout+" "+zoneLayout, date.Format(time.DateOnly)+" "+clock+" "+zone)
		if err == nil || errors.Is(err, ErrAmbiguous) {
			return t, err
		}
	}
	return time.Time{}, errNotTime
}

// relative reads "now" and "3 days ago".
func (c timeParser) relative(text string) (time.Time, bool) {
	for _, v := range []vocabulary{vocabularyOf(c.language), english} {
		if days, ok := v.namedDay(text); ok && days < 0 {
			return c.now(), true
		}
		if t, ok := v.before(c.now, text); ok {
			return t, true
		}
	}
	return time.Time{}, false
}

func (c timeParser) parseDate(text string) (time.Time, error) {
	text = trimFillers(text)
	for _, v := range []vocabulary{vocabularyOf(c.language), english} {
		if days, ok := v.namedDay(text); ok && days >= 0 {
			year, month, day := c.now().Date()
			return time.Date(year, month, day-days, 0, 0, 0, 0, time.UTC), nil
		}
	}
	if date, ok := vocabularyOf(c.language).namedMonth(text, c.language == "tr" || c.language == "hu"); ok {
		return date, nil
	}
	text = strings.TrimLeft(weekday.ReplaceAllString(text, ""), "., ")
	if parts := numericDate.FindStringSubmatch(text); parts != nil {
		numbers := strings.Join(parts[1:], " ")
		byDay, dayErr := time.Parse("2 1 2006", numbers)
		byMonth, monthErr := time.Parse("1 2 2006", numbers)
		switch {
		case dayErr != nil && monthErr != nil:
			return byDay, errNotTime
		case monthErr != nil, dayErr == nil && (c.dayFirst || byDay.Equal(byMonth)):
			return byDay, nil
		case dayErr != nil, c.monthFirst:
			return byMonth, nil
		}
		return time.Time{}, ambiguous("the day or the month may be first",
			`add a tag such as locale:"en-GB" or layout:"01/02/2006"`, "give a locale, such as en-GB or en-US")
	}
	text = september.ReplaceAllString(ordinal.ReplaceAllString(text, "$1"), "Sep")
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,.-/年月日년월일", r) })
	for _, layout := range []string{"2006 1 2", "2 January 2006", "2 Jan 2006", "January 2 2006", "Jan 2 2006"} {
		if date, err := time.Parse(layout, strings.Join(words, " ")); err == nil {
			return date, nil
		}
	}
	return time.Time{}, errNotTime
}

// zoneHours has the offsets of the abbreviations that name one zone.
var zoneHours = map[string]int{
	"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9,
	"AKDT": -8, "HST": -10, "BRT": -3, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MET": 1, "MEST": 2, "MEZ": 1,
	"EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AWST": 8, "AEST": 10,
	"AEDT": 11, "NZST": 12, "NZDT": 13,
}

// parseAs mends the standard library's way with a zone's abbreviation that it does not know, which is to assume UTC.
func (c timeParser) parseAs(layout, text string) (time.Time, error) {
	t, err := time.ParseInLocation(layout, text, c.zone)
	name, _ := t.Zone()
	if err != nil || t.Location() == c.zone || !strings.Contains(layout, "MST") || strings.Contains(layout, "07") {
		return t, err
	}
	hours, known := zoneHours[name]
	if !known {
		return time.Time{}, ambiguous(name+" is not the name of one zone", `add a tag such as tz:"America/Chicago"`,
			"leave it out of the match to read the time as UTC")
	}
	return time.ParseInLocation(layout, text, time.FixedZone(name, hours*60*60))
}

func (c timeParser) parseUnix(text string) (time.Time, error) {
	count, err := strconv.ParseFloat(text, 64)
	if c.layout == "unix" {
		count *= 1000
	}
	const year10000 = 253402300800e3
	if err != nil || !(-year10000 < count && count < year10000) {
		return time.Time{}, errors.New(`not a Unix time; layout:"unix" counts seconds, and "unixmilli" milliseconds`)
	}
	return time.UnixMicro(int64(math.Round(count * 1000))).In(c.zone), nil
}

var isoDuration = regexp.MustCompile(`^P(?:0+Y)?(?:0+M)?(?:(\d{1,4})D)?(?:T((?:[\d.]+[HMS])+))?$`)

// parseDuration reads ISO 8601's PT1H30M, which JSON-LD uses, and Go's 1h30m.
func parseDuration(text string) (time.Duration, error) {
	if parts := isoDuration.FindStringSubmatch(text); parts != nil && text != "P" {
		days, _ := strconv.Atoi(parts[1])
		text = strconv.Itoa(days*24) + "h" + strings.ToLower(parts[2])
	}
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		return 0, errors.New("not a duration such as PT1H30M or 1h30m")
	}
	return d, nil
}

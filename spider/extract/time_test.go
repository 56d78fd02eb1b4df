package extract

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider/internal/page"
)

var times = []struct{ text, locale, layout, zone, want string }{
	{text: "2024-03-01T10:00:00.5+02:00", want: "2024-03-01T10:00:00.5+02:00"},
	{text: "2024-03-01T10:00+0200", want: "2024-03-01T10:00:00+02:00"},
	{text: "2024-03-01 10:00:00 UTC", zone: "Asia/Tokyo", want: "2024-03-01T10:00:00Z"},
	{text: "2024/3/1", zone: "Europe/Berlin", want: "2024-03-01T00:00:00+01:00"},
	{text: "２０２４年3月1日", want: "2024-03-01T00:00:00Z"},
	{text: "Fri, 01 Mar 2024 10:00:00 GMT", want: "2024-03-01T10:00:00Z"},
	{text: "Fri, 1 Mar 2024 10:00:00 EST", want: "2024-03-01T10:00:00-05:00"},
	{text: "1 Mar 2024 10:00 CST", zone: "America/Chicago", want: "2024-03-01T10:00:00-06:00"},
	{text: "1 Mar 2024 10:00 GMT+2", want: "2024-03-01T10:00:00+02:00"},
	{text: "Friday, MARCH 1st, 2024 at 12:05 a.m.", want: "2024-03-01T00:05:00Z"},
	{text: "Sept. 3, 2024, 3:04PM", want: "2024-09-03T15:04:00Z"},
	{text: "2nd of August 2024", want: "2024-08-02T00:00:00Z"},
	{text: "13/02/2024", want: "2024-02-13T00:00:00Z"},
	{text: "2/13/2024", want: "2024-02-13T00:00:00Z"},
	{text: "02.02.2024", want: "2024-02-02T00:00:00Z"},
	{text: "01/02/2024", locale: "en-US", want: "2024-01-02T00:00:00Z"},
	{text: "01/02/2024", locale: "en_GB", want: "2024-02-01T00:00:00Z"},
	{text: "1. 2. 2024 9:30", locale: "cs", want: "2024-02-01T09:30:00Z"},
	{text: "01.02.24", layout: "02.01.06", want: "2024-02-01T00:00:00Z"},
	{text: "1709287200", layout: "unix", want: "2024-03-01T10:00:00Z"},
	{text: "1709287200123", layout: "unixmilli", want: "2024-03-01T10:00:00.123Z"},

	{text: "Dienstag, 5. März 2024 um 14:30 Uhr", locale: "de", want: "2024-03-05T14:30:00Z"},
	{text: "05.03.2024 um 14:30", locale: "de", want: "2024-03-05T14:30:00Z"},
	{text: "5 March 2024", locale: "de", want: "2024-03-05T00:00:00Z"},
	{text: "mar. 1er août 2023 à 9h05", locale: "fr", want: "2023-08-01T09:05:00Z"},
	{text: "5 de marzo de 2024 a las 14:30", locale: "es-MX", want: "2024-03-05T14:30:00Z"},
	{text: "terça-feira, 5 de março de 2024", locale: "pt-BR", want: "2024-03-05T00:00:00Z"},
	{text: "5 мая 2024 г. в 14:30", locale: "ru", want: "2024-05-05T14:30:00Z"},
	{text: "5 Mart 2024 Salı", locale: "tr", want: "2024-03-05T00:00:00Z"},
	{text: "2024. március 5.", locale: "hu", want: "2024-03-05T00:00:00Z"},
	{text: "5. marts 2024 kl. 14.30", locale: "da", want: "2024-03-05T14:30:00Z"},
	{text: "5 listopada 2024", locale: "pl", want: "2024-11-05T00:00:00Z"},
	{text: "5 listopada 2024", locale: "hr", want: "2024-10-05T00:00:00Z"},

	{text: "3 days ago", want: "2024-03-28T23:30:00Z"},
	{text: "An hour ago", want: "2024-03-31T22:30:00Z"},
	{text: "2w ago", locale: "de", want: "2024-03-17T23:30:00Z"},
	{text: "1 month ago", want: "2024-02-29T23:30:00Z"},
	{text: "just now", want: "2024-03-31T23:30:00Z"},
	{text: "Yesterday", want: "2024-03-30T00:00:00Z"},
	{text: "yesterday at 3:04 pm", zone: "Europe/Berlin", want: "2024-03-31T15:04:00+02:00"},
	{text: "vor einer Stunde", locale: "de", want: "2024-03-31T22:30:00Z"},
	{text: "aujourd’hui à 9h05", locale: "fr", want: "2024-03-31T09:05:00Z"},
	{text: "för 2 år sedan", locale: "sv", want: "2022-03-31T23:30:00Z"},
	{text: "час назад", locale: "ru", want: "2024-03-31T22:30:00Z"},
	{text: "3天前", locale: "zh", want: "2024-03-28T23:30:00Z"},

	{text: "01/02/2024", want: "ambiguous"},
	{text: "01/02/2024", locale: "en", want: "ambiguous"},
	{text: "1 Mar 2024 10:00 IST", want: "ambiguous"},
	{text: "2024-03-01 10:00-12:00", want: "ambiguous"},
	{text: "01.02.24", want: "not a date"},
	{text: "30/02/2024", want: "not a date"},
	{text: "2024-03-01 25:00", want: "not a date"},
	{text: "2024-03-01 10:00 to 12:00", want: "not a date"},
	{text: "5 mars 2024", want: "not a date"},
	{text: "5 jui 2024", locale: "fr", want: "not a date"},
	{text: "5 mars - 7 avril 2024", locale: "fr", want: "not a date"},
	{text: "31 avril 2024", locale: "fr", want: "not a date"},
	{text: "5 मार्च 2024 शाम 3:00", locale: "hi", want: "not a date"},
	{text: "3m ago", want: "not a date"},
	{text: "days ago", want: "not a date"},
	{text: "a few days ago", want: "not a date"},
	{text: "2 decades ago", want: "not a date"},
	{text: "3 days", want: "not a date"},
	{text: "vor 3 Tagen", want: "not a date"},
	{text: "1709287200123", layout: "unix", want: "not a Unix time"},
}

func TestTimes(t *testing.T) {
	for _, c := range times {
		l, err := localeNamed(c.locale)
		require.NoError(t, err)
		timeParser, err := newTimeParser(c.layout, c.zone, l)
		require.NoError(t, err)
		timeParser.page = &page.Page{Date: "Sun, 31 Mar 2024 23:30:00 GMT"}
		if got, err := timeParser.parse(c.text); err != nil {
			assert.ErrorContains(t, err, c.want, c.text)
		} else {
			assert.Equal(t, c.want, got.Format(time.RFC3339Nano), c.text)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"PT1H30M": "1h30m0s", "P1DT0.5S": "24h0m0.5s", "P0Y0M0DT5M": "5m0s", "1h 30m": "1h30m0s", "P1M": "", "P": "",
		"90": "",
	} {
		got, err := parseDuration(text)
		assert.Equal(t, want == "", err != nil, text)
		assert.True(t, err != nil || got.String() == want, text)
	}
}

// FuzzTime checks that a time which was read can go into an item's JSON.
func FuzzTime(f *testing.F) {
	for _, c := range times {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := (timeParser{zone: time.UTC, locale: locale{language: "fr"}}).parse(text); err == nil {
			_, offset := got.Zone()
			_, err = got.MarshalJSON()
			assert.True(t, err == nil || offset >= 24*3600 || offset <= -24*3600, err)
		}
	})
}

package xlsx

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
)

// To Excel a date is a count of days, in a cell whose style shows it as one.

// The built-in number formats, which follow the reader's locale.
const dayFormat, timeFormat = 14, 22

const stylesContent = xml.Header + `<styleSheet xmlns="` + mainSpace + `"><fonts count="1"><font><sz val="11"/>` +
	`<name val="Calibri"/></font></fonts><fills count="2"><fill><patternFill patternType="none"/></fill><fill>` +
	`<patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1">` +
	`<xf/></cellStyleXfs><cellXfs count="1"><xf xfId="0"/></cellXfs><cellStyles count="1">` +
	`<cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`

var (
	cellStyles = regexp.MustCompile(`(?s)<cellXfs[^>/]*>(.*?)</cellXfs>`)
	from1904   = regexp.MustCompile(`date1904="(1|true)"`)
)

// dates makes cells of the date fields of one workbook.
type dates struct {
	types       scraper.FieldTypes
	epoch       time.Time
	formats     []int // of each style
	day, moment int   // the styles
}

// dateStyles returns nil if there are no dates, or no styles that it could add to. The edits are of the styles' part.
func (b *book) dateStyles(types scraper.FieldTypes) (*dates, []edit, error) {
	if !slices.Contains(slices.Collect(maps.Values(types)), scraper.Date) {
		return nil, nil, nil
	}
	d := &dates{types: types, epoch: time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)}
	settings, err := fs.ReadFile(b.zip, bookPart)
	if from1904.Match(settings) {
		d.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	content := []byte(stylesContent)
	if b.stylesPart == "" {
		const kind, part = "styles", "xl/styles.xml"
		b.stylesPart = b.add(newPart{part, stylesContent}, listing(kind, kind, part))
	} else if err == nil {
		content, err = fs.ReadFile(b.zip, b.stylesPart)
	}
	at := cellStyles.FindSubmatchIndex(content)
	if err != nil || at == nil {
		return nil, nil, err
	}
	var listed struct {
		Styles []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"xf"`
	}
	if err := xml.NewDecoder(bytes.NewReader(content[at[0]:])).Decode(&listed); err != nil {
		return nil, nil, err
	}
	for _, style := range listed.Styles {
		d.formats = append(d.formats, style.Format)
	}
	var added strings.Builder
	styleFor := func(format int) int {
		if !slices.Contains(d.formats, format) {
			d.formats = append(d.formats, format)
			fmt.Fprintf(&added, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`, format)
		}
		return slices.Index(d.formats, format)
	}
	d.day, d.moment = styleFor(dayFormat), styleFor(timeFormat)
	return d, []edit{
		insert(span{int64(at[0]), int64(at[2])}, fmt.Sprintf(`<cellXfs count="%d">`, len(d.formats))),
		insert(span{int64(at[3]), int64(at[3])}, added.String()),
	}, nil
}

// place turns a row's dates into numbers, and gives their cells a style unless they have a number format. Times are in
// UTC. A date before March 1900 stays text, for Excel has none or miscounts it.
func (d *dates) place(row *template, values []record.Field) {
	for column := range values {
		if d == nil || d.types[string(values[column].Name)] != scraper.Date {
			continue
		}
		t, isDay, ok := values[column].Time()
		if !ok || t.Before(d.epoch) || t.Before(time.Date(1900, 3, 1, 0, 0, 0, 0, time.UTC)) {
			continue
		}
		days := float64(t.UnixMilli()-d.epoch.UnixMilli()) / float64(24*time.Hour/time.Millisecond)
		values[column] = record.Field{Kind: record.Number, Raw: strconv.AppendFloat(nil, days, 'f', -1, 64)}
		cell := row.cellAt(column)
		if cell.Style > 0 && cell.Style < len(d.formats) && d.formats[cell.Style] != 0 {
			continue
		}
		if cell.Style = d.moment; isDay {
			cell.Style = d.day
		}
	}
}

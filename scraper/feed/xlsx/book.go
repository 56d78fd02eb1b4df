package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
)

// The parts that list a workbook's other parts.
const (
	typesPart = "[Content_Types].xml"
	bookPart  = "xl/workbook.xml"
	linksPart = "xl/_rels/workbook.xml.rels"
)

const (
	schemas      = "http://schemas.openxmlformats.org/"
	mainSpace    = schemas + "spreadsheetml/2006/main"
	linkSpace    = schemas + "officeDocument/2006/relationships"
	linksStart   = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	contentType  = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	sheetStart   = xml.Header + `<worksheet xmlns="` + mainSpace + `"><sheetData>`
	sheetContent = sheetStart + `</sheetData></worksheet>`
)

// A book is a workbook, and the sheet of it that takes items.
type book struct {
	zip    *zip.Reader
	sheet  sheet
	sheets []listedSheet
	tables []table // on that sheet

	stringsPart, stylesPart string
	added                   []newPart
	entries                 map[string]string // that list the added parts, by the part that they go into
}

type listedSheet struct {
	Name   string `xml:"name,attr"`
	Number int    `xml:"sheetId,attr"`
	Link   string `xml:"id,attr"`
}

// listing returns what the listing parts say of a part, whose kind is such as "worksheet".
func listing(kind, link, part string) map[string]string {
	return map[string]string{
		typesPart: `<Override PartName="/` + part + `" ContentType="` + contentType + kind + `+xml"/>`,
		linksPart: `<Relationship Id="` + link + `" Type="` + linkSpace + "/" + kind + `" Target="` +
			strings.TrimPrefix(part, "xl/") + `"/>`,
	}
}

func (s listedSheet) listing(part string) map[string]string {
	entries := listing("worksheet", s.Link, part)
	entries[bookPart] = fmt.Sprintf(`<sheet xmlns:r=%q name=%q sheetId="%d" r:id=%q/>`, linkSpace, s.Name, s.Number, s.Link)
	return entries
}

func blankBook() (*io.SectionReader, error) {
	const sheetPart = "xl/worksheets/sheet1.xml"
	listed := listedSheet{"items", 1, "rId1"}.listing(sheetPart)
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	for _, part := range [][2]string{
		{typesPart, xml.Header + `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/` + bookPart + `" ContentType="` + contentType + `sheet.main+xml"/>` +
			listed[typesPart] + `</Types>`},
		{"_rels/.rels", xml.Header + linksStart +
			`<Relationship Id="rId1" Type="` + linkSpace + `/officeDocument" Target="` + bookPart + `"/></Relationships>`},
		{bookPart, xml.Header + `<workbook xmlns="` + mainSpace + `"><sheets>` + listed[bookPart] + `</sheets></workbook>`},
		{linksPart, xml.Header + linksStart + listed[linksPart] + `</Relationships>`},
		{sheetPart, sheetContent},
	} {
		if err := writePart(out, part[0], opener(part[1]), nil); err != nil {
			return nil, err
		}
	}
	err := out.Close()
	return io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len())), err
}

func opener(content string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
}

func openBook(file *io.SectionReader) (_ *book, err error) {
	if file.Size() == 0 {
		if file, err = blankBook(); err != nil {
			return nil, err
		}
	}
	b := &book{entries: map[string]string{}}
	if b.zip, err = zip.NewReader(file, file.Size()); err != nil {
		return nil, fmt.Errorf("it is no xlsx workbook, or has a password: %w", err)
	}
	var listed struct {
		Sheets []listedSheet `xml:"sheets>sheet"`
	}
	if err := b.decode(bookPart, func(d *xml.Decoder) error { return d.Decode(&listed) }); err != nil {
		return nil, err
	}
	links, err := b.links(bookPart)
	if err != nil {
		return nil, err
	}
	if b.sheets = listed.Sheets; len(b.sheets) == 0 {
		return nil, errors.New("it has no sheet")
	}
	chosen, ours := b.sheets[0], regexp.MustCompile(`^items( \d+)?$`)
	for _, s := range b.sheets {
		if ours.MatchString(s.Name) {
			chosen = s
		}
	}
	var sheetPart string
	for _, link := range links {
		if link.ID == chosen.Link {
			sheetPart = link.Target
		} else if path.Base(link.Type) == "sharedStrings" {
			b.stringsPart = link.Target
		} else if path.Base(link.Type) == "styles" {
			b.stylesPart = link.Target
		}
	}
	if b.sheet, err = b.scanSheet(sheetPart, b.stringsPart); err == nil {
		b.tables, err = b.readTables(b.sheet)
	}
	if err != nil {
		return nil, fmt.Errorf("sheet %q: %w", chosen.Name, err)
	}
	return b, nil
}

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// links returns a part's relationships, with the names of parts as their targets.
func (b *book) links(part string) ([]link, error) {
	var listed struct {
		Links []link `xml:"Relationship"`
	}
	dir, name := path.Split(part)
	err := b.decode(dir+"_rels/"+name+".rels", func(d *xml.Decoder) error { return d.Decode(&listed) })
	for i, link := range listed.Links {
		target, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		listed.Links[i].Target = target
	}
	return listed.Links, err
}

func (b *book) decode(part string, use func(*xml.Decoder) error) error {
	r, err := b.zip.Open(part)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(xml.NewDecoder(r))
}

// A newPart is one that the workbook did not have.
type newPart struct{ name, content string }

func (b *book) add(part newPart, listing map[string]string) string {
	b.added = append(b.added, part)
	for list, entry := range listing {
		b.entries[list] += entry
	}
	return part.name
}

// addSheet returns the part of a new, blank sheet.
func (b *book) addSheet() string {
	for suffix := 2; ; suffix++ {
		s := listedSheet{Name: fmt.Sprint("items ", suffix), Link: fmt.Sprint("items", suffix)}
		part := "xl/worksheets/" + s.Link + ".xml"
		taken := slices.ContainsFunc(b.sheets, func(other listedSheet) bool { return strings.EqualFold(other.Name, s.Name) })
		if _, err := fs.Stat(b.zip, part); err == nil || taken {
			continue
		}
		for _, other := range b.sheets {
			s.Number = max(s.Number, other.Number+1)
		}
		b.sheets = append(b.sheets, s)
		return b.add(newPart{part, sheetContent}, s.listing(part))
	}
}

// sharedStrings returns the table of text, which it adds if there is none.
func (b *book) sharedStrings() (*sharedStrings, error) {
	shared := &sharedStrings{}
	if b.stringsPart != "" {
		return shared, b.decode(b.stringsPart, shared.scan)
	}
	const kind, part = "sharedStrings", "xl/sharedStrings.xml"
	b.stringsPart = b.add(newPart{part, stringsContent}, listing(kind, kind, part))
	return shared, shared.scan(xml.NewDecoder(strings.NewReader(stringsContent)))
}

// listAdded returns the edits that list the new parts, by part.
func (b *book) listAdded() (map[string][]edit, error) {
	edits := map[string][]edit{}
	ends := map[string]string{typesPart: "</Types>", bookPart: "</sheets>", linksPart: "</Relationships>"}
	for part, entries := range b.entries {
		content, err := fs.ReadFile(b.zip, part)
		if err != nil {
			return nil, err
		}
		at := int64(bytes.LastIndex(content, []byte(ends[part])))
		if at < 0 {
			return nil, fmt.Errorf("cannot add a part, for %s has no %s", part, ends[part])
		}
		edits[part] = []edit{insert(span{at, at}, entries)}
	}
	return edits, nil
}

// recalculation returns the edit, if one is needed, that has Excel work out the formulas again with the new rows.
func (b *book) recalculation() ([]edit, error) {
	content, err := fs.ReadFile(b.zip, bookPart)
	before, _, found := bytes.Cut(content, []byte("<calcPr"))
	if !found || bytes.Contains(content, []byte("fullCalcOnLoad")) {
		return nil, err
	}
	at := int64(len(before) + len("<calcPr"))
	return []edit{insert(span{at, at}, ` fullCalcOnLoad="1"`)}, nil
}

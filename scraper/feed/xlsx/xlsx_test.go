package xlsx

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/trawl/trawl/internal/record"
)

func file(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func merge(t *testing.T, old []byte, items ...string) []byte {
	t.Helper()
	var lines [][]byte
	for _, item := range items {
		lines = append(lines, []byte(item))
	}
	var out bytes.Buffer
	require.NoError(t, Format{}.Merge(&out, file(old), nil, slices.Values(lines)))
	return out.Bytes()
}

func read(t *testing.T, data []byte) *excelize.File {
	t.Helper()
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{RawCellValue: true})
	require.NoError(t, err)
	t.Cleanup(func() { book.Close() })
	return book
}

func rows(t *testing.T, data []byte, sheet string) [][]string {
	t.Helper()
	cells, err := read(t, data).GetRows(sheet)
	require.NoError(t, err)
	return cells
}

// saved returns a workbook as another program writes it, with shared strings and with each row at its cell.
func saved(t *testing.T, book *excelize.File, rows map[string][]any) []byte {
	t.Helper()
	for cell, row := range rows {
		require.NoError(t, book.SetSheetRow("Sheet1", cell, &row))
	}
	out, err := book.WriteToBuffer()
	require.NoError(t, err)
	return out.Bytes()
}

func TestCells(t *testing.T) {
	const number, text = excelize.CellTypeUnset, excelize.CellTypeInlineString
	for _, c := range []struct {
		value string
		kind  excelize.CellType
		want  string
	}{
		{`"=HYPERLINK(\"x\")"`, text, `=HYPERLINK("x")`},
		{`"007"`, text, "007"},
		{`" a\r\n\u0001\u0000_x0041_ _x0041\u0002 ]]> "`, text, " a\r\n\x01\x00_x0041_ _x0041\x02 ]]> "},
		{`-123456789012345`, number, "-123456789012345"},
		{`1234567890123456`, text, "1234567890123456"},
		{`0.30000000000000004`, number, "0.30000000000000004"},
		{`0.12345678901234567890123`, text, "0.12345678901234567890123"},
		{`true`, excelize.CellTypeBool, "1"},
		{`{"b":[1]}`, text, `{"b":[1]}`},
	} {
		book := read(t, merge(t, nil, `{"a":`+c.value+`}`))
		kind, err := book.GetCellType("items", "A2")
		require.NoError(t, err)
		value, err := book.GetCellValue("items", "A2")
		require.NoError(t, err)
		assert.Equal(t, []any{c.kind, c.want}, []any{kind, value})
	}
}

func TestAPersonsWorkbookKeepsWhatTheyAdded(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Notes")
	require.NoError(t, err)
	bold, err := book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	require.NoError(t, err)
	require.NoError(t, book.SetCellFormula("Notes", "A1", "SUM(Sheet1!B:B)"))
	require.NoError(t, book.SetCellStyle("Sheet1", "A2", "F9", bold))
	data := saved(t, book, map[string][]any{"A2": {"Title", "price"}, "A3": {"old", 1}})

	data = merge(t, data, `{"price":2,"title":"new","late":"x"}`)
	assert.Equal(t, [][]string{nil, {"Title", "price", "late"}, {"old", "1"}, {"new", "2", "x"}}, rows(t, data, "Sheet1"))
	formula, err := read(t, data).GetCellFormula("Notes", "A1")
	require.NoError(t, err)
	style, err := read(t, data).GetCellStyle("Sheet1", "A3")
	require.NoError(t, err)
	assert.Equal(t, []any{"SUM(Sheet1!B:B)", bold}, []any{formula, style})
	calculation, err := read(t, data).GetCalcProps()
	require.NoError(t, err)
	assert.Equal(t, new(true), calculation.FullCalcOnLoad)
}

func TestATitleAboveTheHeaderIsRefused(t *testing.T) {
	_, err := Format{}.Inspect(file(saved(t, excelize.NewFile(), map[string][]any{"A1": {"Report"}, "A3": {"a", "b"}})))
	assert.ErrorContains(t, err, "title")
}

func TestAFullSheetIsFollowedByAnother(t *testing.T) {
	// The one old row is moved to the end of the sheet, which spares the test a million.
	old, err := openBook(file(nil))
	require.NoError(t, err)
	data := withSheet(t, old, fmt.Sprintf(`<row><c t="str"><v>a</v></c></row><row r="%d"><c><v>1</v></c></row>`, maxRows-1))
	data = merge(t, merge(t, data, `{"a":2}`, `{"a":3}`), `{"b":4}`)
	assert.Equal(t, [][]string{{"a", "b"}, {"3"}, {"", "4"}}, rows(t, data, "items 2"))
	assert.Equal(t, [][]string{{"1"}, {"2"}}, rows(t, data, "items")[maxRows-2:])
}

func withSheet(t testing.TB, b *book, rows string) []byte {
	var data bytes.Buffer
	out := zip.NewWriter(&data)
	for _, part := range b.zip.File {
		var edits []edit
		if part.Name == b.sheet.part {
			edits = append(edits, insert(b.sheet.afterRows, rows))
		}
		require.NoError(t, writePart(out, part.Name, part.Open, edits))
	}
	require.NoError(t, out.Close())
	return data.Bytes()
}

func TestColumnsPastTheLimitGoToAnotherSheet(t *testing.T) {
	fields := map[string]int{}
	for i := range maxColumns {
		fields[fmt.Sprint(i)] = i
	}
	wide, err := json.Marshal(fields)
	require.NoError(t, err)
	require.NoError(t, Format{}.Accept(wide))
	assert.ErrorContains(t, Format{}.Accept(append([]byte(`{"x":1,`), wide[1:]...)), "16384 columns")
	data := merge(t, nil, string(wide), `{"x":1}`)
	assert.Len(t, rows(t, data, "items")[1], maxColumns)
	assert.Equal(t, [][]string{{"x"}, {"1"}}, rows(t, data, "items 2"))
}

func TestTextThatExcelWouldCutIsNotAccepted(t *testing.T) {
	assert.NoError(t, Format{}.Accept([]byte(`{"a":"`+strings.Repeat("é", maxText)+`"}`)))
	assert.ErrorContains(t, Format{}.Accept([]byte(`{"a":"`+strings.Repeat("😀", maxText/2+1)+`"}`)), `"a" is longer`)
}

func FuzzASheetThatIsFitTakesItems(f *testing.F) {
	f.Add(`<row r="2"><c r="B2" t="inlineStr"><is><t>a</t></is></c><c s="1"/></row><row><c><f>1</f></c></row><row/>`)
	f.Add(`<c><v>1</v></c></row>`)
	blank, err := openBook(file(nil))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, rows string) {
		data := withSheet(t, blank, rows)
		if _, err := (Format{}).Inspect(file(data)); err == nil {
			columns, err := Format{}.Inspect(file(merge(t, data, `{"marker":1}`)))
			require.NoError(t, err)
			require.True(t, record.NewColumns(columns).Has("marker"))
		}
	})
}

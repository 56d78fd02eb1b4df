package main

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

type rowItem struct {
	Row string `json:"row" xml:"row" parquet:"row,optional"`
}

// readRows returns the field "row" of the items in all output files in dir, each read by a strict parser.
func readRows(t *testing.T, dir string) (rows []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "rows*"))
	require.NoError(t, err)
	for _, path := range paths {
		for _, item := range readRowItems(t, path) {
			rows = append(rows, item.Row)
		}
	}
	return rows
}

func readRowItems(t *testing.T, path string) (items []rowItem) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	name, compressed := strings.CutSuffix(path, ".gz")
	if compressed {
		plain, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err, path)
		data, err = io.ReadAll(plain)
		require.NoError(t, err, path)
	}
	var table [][]string
	switch extension := filepath.Ext(name); extension {
	case ".jsonl":
		for line := range bytes.Lines(data) {
			items = append(items, rowItem{})
			require.NoError(t, json.Unmarshal(line, &items[len(items)-1]), "%s", line)
		}
	case ".json":
		err = json.Unmarshal(data, &items)
	case ".xml":
		var root struct {
			Items []rowItem `xml:"item"`
		}
		err = xml.Unmarshal(data, &root)
		items = root.Items
		require.Equal(t, 1, bytes.Count(data, []byte("</items>")))
	case ".csv", ".tsv":
		reader := csv.NewReader(bytes.NewReader(data))
		reader.Comma = map[string]rune{".csv": ',', ".tsv": '\t'}[extension]
		table, err = reader.ReadAll()
	case ".xlsx":
		book, unreadable := excelize.OpenReader(bytes.NewReader(data))
		require.NoError(t, unreadable)
		defer book.Close()
		table, err = book.GetRows("items")
	case ".parquet":
		items, err = parquet.Read[rowItem](bytes.NewReader(data), int64(len(data)))
	case ".db":
		db, unreadable := sql.Open("sqlite", path)
		require.NoError(t, unreadable)
		defer db.Close()
		require.NoError(t, db.QueryRow(`SELECT json_group_array(json_object('row', "row")) FROM site`).Scan(&data))
		err = json.Unmarshal(data, &items)
	default:
		t.Fatalf("%s was left behind", path)
	}
	require.NoError(t, err, path)
	for i := 1; i < len(table); i++ {
		items = append(items, rowItem{table[i][slices.Index(table[0], "row")]})
	}
	return items
}

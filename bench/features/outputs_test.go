package features

import (
	"bytes"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	_ "modernc.org/sqlite"

	"github.com/trawl/trawl/bench/features/shop"
)

// readOutput reads back what a side has written.
func readOutput(b *testing.B, output string) (products []shop.Product) {
	if strings.HasPrefix(output, "postgres://") {
		return readTable(b, "pgx", output)
	}
	data, err := os.ReadFile(output)
	require.NoError(b, err)
	var rows [][]string
	switch filepath.Ext(output) {
	case ".sqlite":
		return readTable(b, "sqlite", output)
	case ".jsonl":
		for line := range bytes.Lines(data) {
			products = append(products, shop.Product{})
			require.NoError(b, json.Unmarshal(line, &products[len(products)-1]))
		}
	case ".json":
		err = json.Unmarshal(data, &products)
	case ".xml":
		var root struct {
			Items []shop.Product `xml:"item"`
		}
		err = xml.Unmarshal(data, &root)
		products = root.Items
	case ".parquet":
		products, err = parquet.Read[shop.Product](bytes.NewReader(data), int64(len(data)))
	case ".csv":
		rows, err = csv.NewReader(bytes.NewReader(data)).ReadAll()
	case ".xlsx":
		rows = readWorkbook(b, output)
	}
	require.NoError(b, err)
	for _, row := range rows[min(1, len(rows)):] {
		products = append(products, shop.Product{URL: row[0], Name: row[1], Price: row[2]})
	}
	return products
}

func readWorkbook(b *testing.B, path string) [][]string {
	workbook, err := excelize.OpenFile(path)
	require.NoError(b, err)
	defer workbook.Close()
	rows, err := workbook.GetRows(workbook.GetSheetName(0), excelize.Options{RawCellValue: true})
	require.NoError(b, err)
	return rows
}

func readTable(b *testing.B, driver, address string) (products []shop.Product) {
	db, err := sql.Open(driver, address)
	require.NoError(b, err)
	defer db.Close()
	rows, err := db.Query("SELECT url, name, price FROM shop")
	require.NoError(b, err)
	defer rows.Close()
	for rows.Next() {
		var p shop.Product
		require.NoError(b, rows.Scan(&p.URL, &p.Name, &p.Price))
		products = append(products, p)
	}
	require.NoError(b, rows.Err())
	return products
}

// requireSame is require.ElementsMatch in linear time.
func requireSame(b *testing.B, want, got []shop.Product, side string) {
	missing := make(map[shop.Product]bool, len(want))
	for _, p := range want {
		missing[p] = true
	}
	for _, p := range got {
		if !missing[p] {
			b.Fatalf("%s: %+v is wrong or repeated", side, p)
		}
		delete(missing, p)
	}
	require.Zero(b, len(missing), "%s: items are missing", side)
}

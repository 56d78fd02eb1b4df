package main

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	_ "modernc.org/sqlite"

	"github.com/trawl/trawl/bench/features/shop"
	"github.com/trawl/trawl/bench/sides/peer"
)

type sink struct {
	write func([]shop.Product)
	close func()
}

func oneByOne(write func(shop.Product) error, finish func() error) sink {
	return sink{
		write: func(products []shop.Product) {
			for _, p := range products {
				peer.Check(write(p))
			}
		},
		close: func() { peer.Check(finish()) },
	}
}

// inBatches collects a thousand rows for each transaction.
func inBatches(write func([]shop.Product), finish func() error) sink {
	var batch []shop.Product
	return sink{
		write: func(products []shop.Product) {
			if batch = append(batch, products...); len(batch) >= 1000 {
				write(batch)
				batch = batch[:0]
			}
		},
		close: func() {
			write(batch)
			peer.Check(finish())
		},
	}
}

const createTable = "CREATE TABLE shop (url text, name text, price text)"

func newSink(output string) sink {
	if strings.HasPrefix(output, "postgres://") {
		return toPostgreSQL(output)
	}
	format := filepath.Ext(output)
	if format == ".sqlite" {
		return toSQLite(output)
	}
	file := peer.Must(os.Create(output))
	buffer := bufio.NewWriterSize(file, 64<<10)
	s := map[string]func(io.Writer) sink{
		".jsonl": toLines, ".json": toJSON, ".csv": toCSV, ".xml": toXML, ".xlsx": toWorkbook, ".parquet": toParquet,
	}[format](buffer)
	return sink{s.write, func() {
		s.close()
		peer.Check(errors.Join(buffer.Flush(), file.Sync(), file.Close()))
	}}
}

func toLines(w io.Writer) sink {
	encoder := json.NewEncoder(w)
	return oneByOne(func(p shop.Product) error { return encoder.Encode(p) }, func() error { return nil })
}

func toJSON(w io.Writer) sink {
	encoder, before := json.NewEncoder(w), "["
	put := func(text string) error {
		_, err := io.WriteString(w, text)
		return err
	}
	return oneByOne(func(p shop.Product) error {
		err := errors.Join(put(before), encoder.Encode(p))
		before = ","
		return err
	}, func() error { return put("]") })
}

func toCSV(w io.Writer) sink {
	table := csv.NewWriter(w)
	peer.Check(table.Write([]string{"url", "name", "price"}))
	write := func(p shop.Product) error { return table.Write([]string{p.URL, p.Name, p.Price}) }
	return oneByOne(write, func() error { return table.WriteAll(nil) })
}

func toXML(w io.Writer) sink {
	encoder := xml.NewEncoder(w)
	root, item := xml.StartElement{Name: xml.Name{Local: "items"}}, xml.StartElement{Name: xml.Name{Local: "item"}}
	peer.Check(encoder.EncodeToken(root))
	write := func(p shop.Product) error { return encoder.EncodeElement(p, item) }
	return oneByOne(write, func() error { return errors.Join(encoder.EncodeToken(root.End()), encoder.Close()) })
}

func toWorkbook(w io.Writer) sink {
	workbook, rows := excelize.NewFile(), 1
	sheet := peer.Must(workbook.NewStreamWriter("Sheet1"))
	peer.Check(sheet.SetRow("A1", []any{"url", "name", "price"}))
	return oneByOne(func(p shop.Product) error {
		rows++
		return sheet.SetRow("A"+strconv.Itoa(rows), []any{p.URL, p.Name, p.Price})
	}, func() error { return errors.Join(sheet.Flush(), workbook.Write(w), workbook.Close()) })
}

func toParquet(w io.Writer) sink {
	out := parquet.NewGenericWriter[shop.Product](w, parquet.Compression(&parquet.Snappy))
	return inBatches(func(products []shop.Product) { peer.Must(out.Write(products)) }, out.Close)
}

func toSQLite(path string) sink {
	db := peer.Must(sql.Open("sqlite", path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)"))
	peer.Must(db.Exec(createTable))
	return inBatches(func(products []shop.Product) {
		tx := peer.Must(db.Begin())
		insert := peer.Must(tx.Prepare("INSERT INTO shop VALUES (?, ?, ?)"))
		for _, p := range products {
			peer.Must(insert.Exec(p.URL, p.Name, p.Price))
		}
		peer.Check(tx.Commit())
	}, db.Close)
}

func toPostgreSQL(url string) sink {
	ctx := context.Background()
	conn := peer.Must(pgx.Connect(ctx, url))
	peer.Must(conn.Exec(ctx, createTable))
	return inBatches(func(products []shop.Product) {
		rows := pgx.CopyFromSlice(len(products), func(i int) ([]any, error) {
			return []any{products[i].URL, products[i].Name, products[i].Price}, nil
		})
		peer.Must(conn.CopyFrom(ctx, pgx.Identifier{"shop"}, []string{"url", "name", "price"}, rows))
	}, func() error { return conn.Close(ctx) })
}

package feed

import (
	"fmt"
	"github.com/trawl/trawl/scraper"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// A Format writes whole files of one kind. The text formats are built in; xlsx and Parquet have a package each.
// Items reach a format as JSON, and the content of a file that does not exist is empty.
type Format interface {
	// Extension returns the end of a file's name in lower case, such as "xlsx".
	Extension() string
	// Inspect returns a file's columns, if it has any, or the reason why items cannot be added to it.
	Inspect(file *io.SectionReader) (columns []string, err error)
	// Accept returns the reason why the format cannot hold an item, or nil.
	Accept(item []byte) error
	// Merge writes a file with all that old holds and then the items, over which it may range more than once. If old
	// has no columns, the new file starts with the given ones.
	Merge(w io.Writer, old *io.SectionReader, columns []string, items iter.Seq[[]byte]) error
}

// A TypedFormat is a [Format] whose columns have types. It gets a struct's float fields with a decimal point even when
// they are whole, as in 5.0.
type TypedFormat interface {
	Format
	TypedColumns()
}

// A declarable [Format] can be told the types of some fields.
type declarable interface {
	WithTypes(types scraper.FieldTypes) Format
}

// findFormat returns the format that name ends in.
func findFormat(name string, options Options) (Format, error) {
	name = strings.ToLower(name)
	packing := findCodec(filepath.Ext(name))
	if packing != nil {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	if newSyntax := findSyntax(extension, options.Verbatim); newSyntax != nil {
		return textFormat{extension, newSyntax, packing}, nil
	}
	i := slices.IndexFunc(options.Formats, func(format Format) bool { return format.Extension() == extension })
	switch {
	case i >= 0 && packing != nil:
		return nil, fmt.Errorf("%s files are compressed already; end the name in .%[1]s", extension)
	case i >= 0:
		if format, ok := options.Formats[i].(declarable); ok && len(options.Types) > 0 {
			return format.WithTypes(options.Types), nil
		}
		return options.Formats[i], nil
	case extension == "xlsx" || extension == "parquet":
		return nil, fmt.Errorf("this program is built without %s; import github.com/trawl/trawl/scraper/feed/%[1]s "+
			"and pass %[1]s.Format{} to cli.Formats or in feed.Options", extension)
	}
	known := []string{".jsonl, .json, .csv, .tsv or .xml (then .gz or .zst, if you like)"}
	for _, format := range options.Formats {
		known = append(known, format.Extension())
	}
	return nil, fmt.Errorf("unknown format; end the name in %s", strings.Join(known, ", or ."))
}

func findSyntax(extension string, verbatim bool) func() syntax {
	switch extension {
	case "jsonl", "ndjson", "jl", "jsonlines":
		return func() syntax { return jsonLines{} }
	case "json":
		return func() syntax { return &jsonArray{} }
	case "csv":
		return func() syntax { return newTable(',', verbatim) }
	case "tsv":
		return func() syntax { return newTable('\t', verbatim) }
	case "xml":
		return func() syntax { return xmlItems{} }
	}
	return nil
}

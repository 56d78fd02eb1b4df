package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
)

// kinds is a set of the kinds of value that a column holds.
type kinds uint8

const (
	booleans     kinds = 1 << iota
	integers           // that a double holds too
	longIntegers       // that only an int64 holds
	doubles
	nested
	texts
	days
	moments
)

func kindOfNumber(precision record.Precision) kinds {
	return [...]kinds{
		record.Integer: integers, record.LongInteger: longIntegers, record.Double: doubles, record.Decimal: texts,
	}[precision]
}

func kindOfField(field *record.Field, meant scraper.FieldType) kinds {
	switch field.Kind {
	case record.Null:
		return 0
	case record.Bool:
		return booleans
	case record.Array, record.Object:
		return nested
	case record.Number:
		if kind := kindOfNumber(field.Precision()); kind != integers || meant != scraper.Number {
			return kind
		}
		return doubles
	}
	if meant != scraper.Date {
		return texts
	}
	switch _, isDay, ok := field.Time(); {
	case !ok:
		return texts
	case isDay:
		return days
	}
	return moments
}

// kindsOfChunk goes by the statistics, for an old column's type says little: all its values may be null, or its
// integers may be too large for a double.
func kindsOfChunk(chunk *parquet.FileColumnChunk, declared kinds) kinds {
	switch least, most, known := chunk.Bounds(); {
	case chunk.NullCount() == chunk.NumValues():
		return 0
	case declared != integers:
		return declared
	case !known:
		return longIntegers
	default:
		return kindOfNumber(record.PrecisionOf(least.Int64())) | kindOfNumber(record.PrecisionOf(most.Int64()))
	}
}

func kindOfNode(node parquet.Node) (_ kinds, ok bool) {
	if !node.Leaf() || node.Repeated() {
		return 0, false
	}
	var logical format.LogicalTypeValue
	if annotation := node.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case *format.StringType:
		return texts, true
	case *format.JsonType:
		return nested, true
	case *format.DateType:
		return days, true
	case *format.TimestampType:
		return moments, parquet.EqualTypes(node.Type(), moments.node().Type())
	case *format.IntType:
		return integers, logical.IsSigned && logical.BitWidth == 64
	case nil:
		kind, ok := map[parquet.Kind]kinds{
			parquet.Boolean: booleans, parquet.Int64: integers, parquet.Double: doubles,
		}[node.Type().Kind()]
		return kind, ok
	}
	return 0, false
}

// node returns the narrowest type that holds all of k.
func (k kinds) node() parquet.Node {
	switch k {
	case booleans:
		return parquet.Leaf(parquet.BooleanType)
	case integers, longIntegers, integers | longIntegers:
		return parquet.Int(64)
	case doubles, integers | doubles:
		return parquet.Leaf(parquet.DoubleType)
	case days:
		return parquet.Date()
	case moments, days | moments:
		return parquet.Timestamp(parquet.Microsecond)
	case nested:
		return parquet.JSON()
	}
	return parquet.String()
}

// orderedGroup keeps the order of its fields, which a [parquet.Group] sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (t *table) schema() *parquet.Schema {
	group, place := parquet.Group{}, map[string]int{}
	for column, name := range t.columns.Names() {
		group[name], place[name] = parquet.Optional(t.kinds[column].node()), column
	}
	fields := group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return place[a.Name()] - place[b.Name()] })
	return parquet.NewSchema("item", orderedGroup{group, fields})
}

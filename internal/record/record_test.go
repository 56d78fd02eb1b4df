package record_test

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/record"
)

func TestFields(t *testing.T) {
	type field struct {
		name string
		kind record.Kind
		text string
	}
	for item, want := range map[string][]field{
		`{}`: nil,
		`{"z":"é\n\"\\","a":18446744073709551615,"n":null}`: {
			{"z", record.String, "é\n\"\\"}, {"a", record.Number, "18446744073709551615"}, {"n", record.Null, ""},
		},
		` { "a\tb" : [1, "]"] , "o" : {"k":"}"}, "t" : true } `: {
			{"a\tb", record.Array, `[1, "]"]`}, {"o", record.Object, `{"k":"}"}`}, {"t", record.Bool, "true"},
		},
		`"text"`: {{"value", record.String, "text"}},
		`[1,2]`:  {{"value", record.Array, "[1,2]"}},
		`-1.5`:   {{"value", record.Number, "-1.5"}},
	} {
		var got []field
		for f := range record.Fields([]byte(item)) {
			got = append(got, field{string(f.Name), f.Kind, f.Text()})
		}
		assert.Equal(t, want, got, item)
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		raw                   string
		isInt, isFloat, empty bool
	}{
		{`0`, true, true, false},
		{`-12`, true, true, false},
		{`9007199254740993`, true, false, false},
		{`18446744073709551615`, false, false, false},
		{`0.30000000000000004`, false, true, false},
		{`0.1234567890123456789012`, false, false, false},
		{`1e+21`, false, true, false},
		{`1e999`, false, false, false},
		{`1e-999`, false, false, false},
		{`"12"`, false, false, false},
		{`false`, false, false, false},
		{`" \n\u00a0"`, false, false, true},
		{`""`, false, false, true},
		{`null`, false, false, true},
		{`[ ]`, false, false, true},
		{`{}`, false, false, true},
		{`[0]`, false, false, false},
	} {
		f := slices.Collect(record.Fields([]byte(`{"a":` + c.raw + `}`)))[0]
		_, isInt := f.Int()
		_, isFloat := f.Float()
		assert.Equal(t, []bool{c.isInt, c.isFloat, c.empty}, []bool{isInt, isFloat, f.Empty()}, c.raw)
	}
}

func FuzzFieldsAgreeWithEncodingJSON(f *testing.F) {
	f.Add([]byte(`{"a":"x\\","b\"":[{"c":"]"}], "d" : -1e3,"e":"\ud83d\ude00\ud83d\/"}`))
	f.Add([]byte(`{"url":"https://shop.test/\"p\"/1","n":1e+3,"":null}`))
	f.Add([]byte(`{"a":-0,"b":-0.07,"c":1234567.1234567,"d":1.0,"e":"\b\f\r\t\u00e9\udc00\ud83d\ud83d\ude00"}`))
	f.Fuzz(func(t *testing.T, item []byte) {
		got := slices.Collect(record.Fields(item))
		decoder := json.NewDecoder(bytes.NewReader(item))
		if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid(item) || !utf8.Valid(item) {
			return
		}
		for ; decoder.More(); got = got[1:] {
			name, err := decoder.Token()
			require.NoError(t, err)
			var raw json.RawMessage
			require.NoError(t, decoder.Decode(&raw))
			require.NotEmpty(t, got)
			assert.Equal(t, name, string(got[0].Name))
			assert.Equal(t, string(raw), string(got[0].Raw))
			if text := ""; raw[0] == '"' {
				require.NoError(t, json.Unmarshal(raw, &text))
				assert.Equal(t, text, got[0].Text())
			}
			if x, ok := got[0].Float(); ok {
				want, err := json.Number(raw).Float64()
				require.NoError(t, err)
				assert.Equal(t, math.Float64bits(want), math.Float64bits(x))
			}
			want, err := json.Number(raw).Int64()
			n, ok := got[0].Int()
			assert.True(t, ok == (err == nil) && (!ok || n == want), "%s", raw)
		}
		assert.Empty(t, got)

		var columns record.Columns
		slowly := slices.Clone(columns.Grow(item))
		quickly, whole := columns.Row(item)
		assert.True(t, whole)
		assert.Equal(t, slowly, quickly)
	})
}

func BenchmarkFields(b *testing.B) {
	item := []byte(`{"url":"https://shop.test/p/12345","title":"A Light in the Attic","price":51.77,"stock":22}`)
	b.ReportAllocs()
	b.SetBytes(int64(len(item)))
	for b.Loop() {
		for f := range record.Fields(item) {
			f.Bytes()
		}
	}
}

func TestColumns(t *testing.T) {
	columns := record.NewColumns([]string{" Title", "price"})
	_, whole := columns.Row([]byte(`{"late":1}`))
	assert.False(t, whole)
	for _, c := range []struct{ item, want string }{
		{`{"price":1,"title":2}`, "2|1"},
		{`{"late":3,"Price":4}`, "|4|3"},
		{`{"Price":5,"price":6,"Late":7}`, "|6||5|7"},
	} {
		var cells [][]byte
		for _, cell := range columns.Grow([]byte(c.item)) {
			cells = append(cells, cell.Bytes())
		}
		assert.Equal(t, c.want, string(bytes.Join(cells, []byte("|"))))
	}
	assert.Equal(t, []string{" Title", "price", "late", "Price", "Late"}, columns.Names())
}

package codec_test

import (
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/codec"
	"github.com/trawl/trawl/spider"
)

// fill sets every exported field below v, each with the given chance, to a value that is not zero.
func fill(t *testing.T, v reflect.Value, random *rand.Rand, chance float64) {
	t.Helper()
	part := func(of reflect.Type) reflect.Value {
		value := reflect.New(of).Elem()
		fill(t, value, random, chance)
		return value
	}
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(int64(random.Uint64()) | 1)
	case v.CanUint():
		v.SetUint(random.Uint64() | 1)
	case v.CanFloat():
		v.SetFloat(random.Float64() + 1)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("http://a.test/"[:random.IntN(15)] + string([]byte{0xff, 0, byte(random.Uint32())}))
	case kind == reflect.Pointer:
		v.Set(part(v.Type().Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, part(v.Type().Elem()), part(v.Type().Elem())))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(part(v.Type().Key()), part(v.Type().Elem()))
		v.SetMapIndex(part(v.Type().Key()), part(v.Type().Elem()))
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(random.Int64N(1<<40)-1<<39, random.Int64N(1e9)).UTC()))
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			isResponse := v.Type() == reflect.TypeFor[spider.Response]()
			unstored := isResponse && (field.Name == "Request" || field.Name == "Stream")
			if !field.IsExported() || unstored || random.Float64() >= chance {
				continue
			}
			// A browser's responses lie within the page's, and hold no others.
			inner := &spider.Response{Request: link(), Status: 200, Body: []byte("{}")}
			switch {
			case isResponse && field.Type == reflect.TypeOf(inner):
				value.Set(reflect.ValueOf(inner))
			case field.Type == reflect.TypeFor[[]*spider.Response]():
				value.Set(reflect.ValueOf([]*spider.Response{inner, inner}))
			default:
				fill(t, value, random, chance)
			}
		}
	default:
		t.Fatalf("%s is not plain data, so it cannot be stored", v.Type())
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		chance := []float64{1, 0.5, 0.1}[i%3]
		var req spider.Request
		fill(t, reflect.ValueOf(&req).Elem(), random, chance)
		if i%2 == 0 {
			req.Method = http.MethodGet
		}
		gotRequest, err := codec.Request(codec.AppendRequest([]byte("x"), &req)[1:])
		require.NoError(t, err)
		require.Equal(t, &req, gotRequest)

		var progress frontier.Progress
		fill(t, reflect.ValueOf(&progress).Elem(), random, chance)
		gotProgress, err := codec.ReadProgress(codec.AppendProgress(nil, codec.Progress(progress)))
		require.NoError(t, err)
		require.Equal(t, progress, frontier.Progress(gotProgress))
	}
}

func TestResponseLeavesOutRequestAndStream(t *testing.T) {
	data := codec.AppendResponse(nil, &spider.Response{Request: link(), Stream: http.NoBody, Status: 200})
	res, err := codec.Response(data)
	require.NoError(t, err)
	assert.Equal(t, &spider.Response{Status: 200}, res)
}

func link() *spider.Request {
	return &spider.Request{URL: "https://shop.test/books/7.html", Method: "GET", HTMLOnly: true, Trail: spider.Trail{
		Kind: "Book", Depth: 3, StartOrigin: "https://shop.test", Referer: "https://shop.test/books/",
	}}
}

func TestALinkCostsLittleMoreThanItsURL(t *testing.T) {
	assert.LessOrEqual(t, len(codec.AppendRequest(nil, link())), len(link().URL)+len("Book")+8)
}

func TestCutDataIsRefused(t *testing.T) {
	req := link()
	req.Header = http.Header{"Accept": {strings.Repeat("x", 200)}}
	data := codec.AppendRequest(nil, req)
	for n := range len(data) {
		_, err := codec.Request(data[:n])
		require.ErrorContains(t, err, "damaged", "cut at %d", n)
	}
}

func FuzzRequest(f *testing.F) {
	req := link()
	req.Header, req.Render, req.NotBefore = http.Header{"A": {"b"}}, &spider.Render{WaitFor: "p"}, time.Unix(9, 9)
	f.Add(codec.AppendRequest(nil, req))
	f.Fuzz(func(t *testing.T, data []byte) {
		if req, err := codec.Request(data); err == nil {
			again, err := codec.Request(codec.AppendRequest(nil, req))
			require.NoError(t, err)
			assert.Equal(t, req.URL, again.URL)
		}
	})
}

package spider_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
)

type shopArgs struct {
	Shelf  string `arg:"category,required" help:"the shelf to read"`
	Pages  uint8  `default:"10"`
	Cheap  bool
	Below  float64
	Since  time.Time
	Wait   time.Duration
	IDs    []int `arg:"id"`
	Server netip.Addr
	PIN    int `env:"SHOP_PIN"`
}

func buildShop(given spider.Args) (args shopArgs, err error) {
	_, err = spider.WithArgs("shop", func(a shopArgs) (*spider.Spider[string], error) {
		args = a
		return spider.New("shop", silent{}), nil
	}).Build(given)
	return args, err
}

func TestArgsAreTyped(t *testing.T) {
	got, err := buildShop(spider.Args{
		"category": {" Tea "}, "cheap": {"Yes"}, "below": {"2.5"}, "since": {"2020-02-03"}, "wait": {"2m"},
		"id": {"010", " 7"}, "server": {"127.0.0.1"}, "pin": {"1234"},
	})
	require.NoError(t, err)
	assert.Equal(t, shopArgs{
		Shelf: " Tea ", Pages: 10, Cheap: true, Below: 2.5, Since: time.Date(2020, 2, 3, 0, 0, 0, 0, time.UTC),
		Wait: 2 * time.Minute, IDs: []int{10, 7}, Server: netip.MustParseAddr("127.0.0.1"), PIN: 1234,
	}, got)
}

func TestBadArgsAreNamed(t *testing.T) {
	for want, given := range map[string]spider.Args{
		"argument category: it is required; pass -a category=VALUE":   {"category": {""}},
		"argument category: it is given more than once":               {"category": {"a", "b"}},
		`it has no argument "shelf"; it takes category, pages, cheap`: {"shelf": {"a"}},
		`argument pages: "300" is not valid: give a whole number`:     {"category": {"a"}, "pages": {"300"}},
		`argument since: "01/02/2020" is not valid: give a date`:      {"category": {"a"}, "since": {"01/02/2020"}},
		`argument below: "nan" is not valid: give a number`:           {"category": {"a"}, "below": {"nan"}},
		"argument pin: the value of SHOP_PIN is not a valid int":      {"category": {"a"}, "pin": {"hunter2"}},
	} {
		_, err := buildShop(given)
		require.ErrorContains(t, err, "spider shop: "+want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func buildWith[A any]() error {
	_, err := spider.WithArgs("shop", func(A) (*spider.Spider[string], error) {
		return spider.New("shop", silent{}), nil
	}).Build(nil)
	return err
}

type Paging struct{ Pages int }

func TestMistakesInTheTagsOfArgsAreNamed(t *testing.T) {
	require.ErrorContains(t, buildWith[struct {
		Shelf string `arg:"shelf,require"`
	}](), `argument shelf: its tag has the option "require"`)
	require.ErrorContains(t, buildWith[struct {
		Shelf    string
		Category string `arg:"shelf"`
	}](), "two of its arguments are named shelf")
	require.ErrorContains(t, buildWith[struct{ *Paging }](), "argument pages is behind an embedded pointer")
}

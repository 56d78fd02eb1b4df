package site_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/trawl/trawl/spider/site"
)

const shopFile = `start = ["shop.test"]

[[page]]
name = "listing"
each = ".p"
fields = { z = "b", "a:number" = "i" }
detail = { link = "a", page = "product" }

[[page]]
name = "product"
steps = [{ script = """
one()
two()""" }]
[page.fields]
y = "h1"
b = "h2"
`

func parse(t testing.TB, text string) *site.File {
	t.Helper()
	f, err := site.Parse([]byte(text), func(name string) string { return map[string]string{"PASSWORD": "sesame"}[name] })
	require.NoError(t, err)
	return f
}

func TestAMistakeIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	const two = "\n[[page]]\nname = 'b'"
	for _, tt := range [][2]string{
		{"", "line 1: page: the file has no [[page]]"},
		{"\nstarts = []", "line 2: starts: there is no such key; here they are name, start,"},
		{"[page]\neach = 'p'", "line 1: page: begin each kind of page with [[page]]"},
		{"start = [\n'a.test',\n'b c']\n[[page]]", `line 3: start: "b c"`},
		{"start = 'a.test/{page}'\n[[page]]", "line 1: start: give the first page itself"},
		{"locale = 'xx-!'\n[[page]]", "line 1: locale: unknown locale"},
		{"domains = ['*.a.test']\n[[page]]", "line 1: domains: give a domain"},
		{"[[page]]\n[[page]]", "line 2: page.name: give this kind of page a name"},
		{"[[page]]" + two, `line 3: page.name: nothing leads to the page "b"`},
		{"[[page]]\neach = 3", "line 2: page.each: give text in quotes"},
		{"[[page]]\neach = 'a'\neach = 'b'", "line 3:"},
		{"[[page]]\nstart = 'a.test'", "line 2: page.start: there is no such key"},
		{"[[page]]\nitems = \"\\d\"", "line 2: toml: invalid escape"},
		{"[[page]]\nitems = '('", `line 2: page.items: "("`},
		{"[[page]]\nfields = { a:url = 'a' }", "needs quotes"},
		{"[[page]]\n[page.fields]\na = 'a'\nb = 'b['", `line 4: page.fields.b: invalid selector "b["`},
		{"[[page]]\nfields = { a = 'a', 'a:url' = 'a' }", "line 2: page.fields.a:url: the field a is given twice"},
		{"[[page]]\nfields = { a_currency = 'a', 'a:price' = 'a' }", "the field a_currency is given twice"},
		{"[[page]]\nfields = { a = 'a' }\nrequired = ['b']", `line 3: page.required: this page has no field "b"`},
		{"[[page]]\nfollow = [\n{},\n{ link = 'a' }]", "line 4: page.follow.link: there is no such key"},
		{"[[page]]\n[[page.follow]]\n[[page.follow]]\npage = 'c'", `line 4: page.follow.page: no [[page]] has the name "c"`},
		{"[[page]]\ndetail = { page = 'b' }" + two, "line 2: page.detail: say where the page is"},
		{"[[page]]\ndetail = { url = '/{id}', page = 'b' }" + two, `line 2: page.detail.url: this page has no field "id"`},
		{"[[page]]\nname = 'a'\ndetail = { link = 'a', page = 'a' }", "line 3: page.detail: the details lead back"},
		{"[[page]]\npaging = {}", "line 2: page.paging: say where"},
		{"[[page]]\npaging.url = '/p'", "line 2: page.paging.url: put {page}"},
		{"[[page]]\nauto = 'shop'", "line 2: page.auto: give product or article"},
		{"[[page]]\nmain = 'main'", "add markdown"},
		{"[[page]]\njson = { a = nan }", "line 2: page.json.a: give a finite number"},
		{"[[page]]\nheaders = { 'a b' = 'c' }", "not a valid header"},
		{"[[page]]\nsteps = [{}]", "line 2: page.steps: the step does nothing"},
		{"[[page]]\nsteps = [{ click = 'xpath://a' }]", "line 2: page.steps.click: the browser takes only"},
		{"[[page]]\nheaders = { a = '${KEY}' }", "line 2: page.headers.a: ${KEY} would be stored"},
		{"[settings]\nbearer = '${KEY}'\n[[page]]", "line 2: settings.bearer: ${KEY}: this spider file may not read"},
		{"[[page]]\n[login]\nurl = '/login'", "line 2: login.fields: give what to fill in"},
		{"[[page]]\njson.a = " + strings.Repeat("[", 600) + strings.Repeat("]", 600), "line 2: the keys are too long"},
		{strings.Repeat("[[page]]\n", 101), "at most 100 kinds"},
		{strings.Repeat("#", 300<<10), "at most 256 KiB"},
	} {
		_, err := site.Parse([]byte(tt[0]), nil)
		assert.ErrorContains(t, err, tt[1], "%.100s", tt[0])
	}
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	want := parse(t, shopFile)
	assert.Equal(t, []string{"url", "z", "a", "y", "b"}, want.FieldNames())
	windows := strings.ReplaceAll(shopFile, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{windows, "\ufeff" + windows, utf16} {
		assert.Equal(t, want, parse(t, text))
	}
}

func TestDigestChangesOnlyWithWhatIsCrawled(t *testing.T) {
	t.Parallel()
	digest := parse(t, shopFile).Digest()
	assert.Equal(t, "d20781e540b8e8a8", digest, "jobs store it")
	assert.Equal(t, digest, parse(t, "# mine\nsitemap = false\n"+shopFile+"[settings]\ndelay = 1").Digest())
	for old, edit := range map[string]string{`"h1"`: `"h3"`, "a:number": "a:price", `"a", page`: `"a.b", page`} {
		assert.NotEqual(t, digest, parse(t, strings.Replace(shopFile, old, edit, 1)).Digest(), edit)
	}
	withPassword := func(password string) string {
		return parse(t, shopFile+"[login]\nurl = '/in'\nfields.password = '"+password+"'").Digest()
	}
	assert.Equal(t, withPassword("old"), withPassword("new"))
}

func TestSecretsComeFromTheEnvironment(t *testing.T) {
	t.Parallel()
	f := parse(t, "[settings]\nheader.a = ['x ${PASSWORD}', '$${PASSWORD}', '${name}']\n[[page]]")
	assert.Equal(t, map[string]any{"a": []any{"x sesame", "${PASSWORD}", "${name}"}}, f.Settings["header"])
}

// A schemaNode is the part of JSON Schema that the spider file's uses.
type schemaNode struct {
	Type                 any
	Description          string
	Properties           map[string]*schemaNode
	Items                *schemaNode
	AdditionalProperties any
}

func TestTheSchemaDescribesTheType(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../docs/spider.schema.json")
	require.NoError(t, err)
	var root schemaNode
	require.NoError(t, json.Unmarshal(text, &root))
	manual, err := os.ReadFile("../../docs/nocode.md")
	require.NoError(t, err)

	var check func(node *schemaNode, typ reflect.Type, path string)
	check = func(node *schemaNode, typ reflect.Type, path string) {
		require.NotNil(t, node, path)
		assert.NotEmpty(t, node.Description, path)
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		var want any = map[reflect.Kind]string{
			reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Slice: "array",
			reflect.Map: "object", reflect.Struct: "object",
		}[typ.Kind()]
		switch {
		case typ == reflect.TypeFor[[]string]():
			want = []any{"array", "string"}
		case typ == reflect.TypeFor[[]site.Pair]():
			want = "object"
		case typ.Kind() == reflect.Slice:
			check(node.Items, typ.Elem(), path)
		case typ.Kind() == reflect.Struct:
			var keys []string
			for field := range typ.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); field.IsExported() {
					keys = append(keys, key)
					check(node.Properties[key], field.Type, path+"."+key)
					assert.Regexp(t, "[`[.]"+key+"[`\\]]", string(manual), "the manual lacks %s.%s", path, key)
				}
			}
			assert.ElementsMatch(t, keys, slices.Collect(maps.Keys(node.Properties)), path)
			assert.Equal(t, false, node.AdditionalProperties, path)
		}
		assert.Equal(t, want, node.Type, path)
	}
	check(&root, reflect.TypeFor[site.File](), "")
}

func FuzzParse(f *testing.F) {
	f.Add(shopFile)
	f.Add("[[page]]\n[[page.follow]]\nallow = 'a'\n[page.paging]\nparam = 'a.b'\n[page.json]\na.b = [1, {c = 2020-01-01}]")
	f.Add("[login]\nurl = '/'\nfields.a = 'b'\n[settings]\nheader = { a = '${B}' }\n[[page]]")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := site.Parse([]byte(text), nil)
		if err != nil {
			require.Regexp(t, `^line \d+: `, err.Error())
			return
		}
		s, err := site.Recipe{}.Spider(file, site.Input{URLs: []string{"shop.test"}})
		require.NoError(t, err)
		_, err = s.Build(nil)
		require.NoError(t, err)
	})
}

package form_test

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/form"
)

func page(markup string) *spider.Response {
	return &spider.Response{
		URL: "https://shop.test/dir/page?old=1", Header: http.Header{"Content-Type": {"text/html"}},
		Body: []byte("<!doctype html>" + markup),
	}
}

var boundary = regexp.MustCompile(`----\w*FormBoundary\w+`)

// wire returns a request's target, and for a POST its body.
func wire(req spider.Request) string {
	target := strings.TrimPrefix(req.URL, "https://shop.test")
	return strings.TrimSpace(req.Method + " " + target + " " + boundary.ReplaceAllString(string(req.Body), "B"))
}

// submissions are of the form #f, by the button #go if there is one.
var submissions = []struct{ name, markup, want string }{
	{"GET replaces the query", `<form id=f action="/s?x=1#top"><input name=q value="red shoes~*&">`,
		"/s?q=red+shoes%7E*%26"},
	{"no action is the page", `<base href=/b/><form id=f method=put><input name=q>`, "/dir/page?q="},
	{"action under base", `<base href=/b/><form id=f action=s></form>`, "/b/s?"},
	{"POST keeps the query", `<form id=f method=PoSt><input name=a value=1>`, "POST /dir/page?old=1 a=1"},
	{"repeats keep their order", `<form id=f action=/><input name=b value=1><input name=a><input name=b value=2>`,
		"/?b=1&a=&b=2"},
	{"left out", `<form id=f action=/><input value=1><input name=a disabled><input type=checkbox name=b>
		<input type=reset name=c><input type=button name=d><button type=button name=e></button><output name=o>1</output>
		<template><input name=t></template><input name=r readonly value=1>`, "/?r=1"},
	{"boxes", `<form id=f action=/><input type=CHECKBOX name=a checked><input type=checkbox name=b value="" checked>
		<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked><input type=radio name=s>`,
		"/?a=on&b=&r=2"},
	{"selects", `<form id=f action=/><select name=a><option disabled>x<option> two  words </select>
		<select name=b><option selected>1<option selected value=2>two</select><select name=c size=3><option>1</select>
		<select name=d multiple><option selected>1<option>2<option selected>3
		<optgroup disabled><option selected>4</select>
		<select name=e><option selected disabled>pick<option>1</select><select name=g></select>
		<select name=h multiple><option>1</select>`, "/?a=two+words&b=2&d=1&d=3"},
	{"line breaks", "<form id=f action=/><textarea name=t>\n a\n<b> </textarea><input name=i value='a\nb'>" +
		"<input type=hidden name=h value='a\nb'>", "/?t=+a%0D%0A%3Cb%3E+&i=ab&h=a%0D%0Ab"},
	{"fieldset", `<form id=f action=/><fieldset disabled><legend><input name=a></legend><legend><input name=b></legend>
		<fieldset><legend><input name=c></legend></fieldset></fieldset><input name=d>`, "/?a=&d="},
	{"form attribute", `<input name=a form=f><form id=f action=/><input name=b form=g><input name=c form=none>
		<input name=d></form><form id=g><input name=e form=f></form><input name=z><button id=go form=f name=k value=v>`,
		"/?a=&d=&e=&k=v"},
	{"in a table", `<table><form action=/1><tr><td><input name=a value=1><input name=n></td></tr></form>
		<form id=f action=/2><input type=hidden name=h><tr><td><input name=a value=2><input name=n></td></tr></form>
		<tr><td><input name=after></table>`, "/2?h=&a=2&n="},
	{"beyond its table", `<table><form id=f action=/><tr><td><input name=a></table>
		<input name=b></form><input name=c>`, "/?a=&b="},
	{"closed early by a div", `<div><form id=f action=/><input name=a></div><input name=b></form><input name=c>`,
		"/?a=&b="},
	{"form in a form", `<form id=f action=/><input name=a><form action=/x><input name=b></form><input name=c></form>`,
		"/?a=&b="},
	{"clicked button", `<form id=f action=/><button name=b value=1></button><input name=a>
		<button id=go name=b value=2 formaction=/other formmethod=post></button><input name=z>`,
		"POST /other a=&b=2&z="},
	{"unlabelled button", `<form id=f action=/><input id=go type=submit name=s>`, "/?s=Submit"},
	{"image button", `<form id=f action=/><input id=go type=image name=map>`, "/?map.x=0&map.y=0"},
	{"types", `<form id=f action=/><input type=number name=n value=x><input type=range name=r><input type=color name=c>
		<input type=range name=s min=0 max=1 step=0.1 value=0.33><input type=email name=e value=" a@b ">
		<input type=date name=d value=1/2/2024><input type=datetime-local name=l value="2024-01-02 03:04:00">
		<input type=odd name=o value=1><input type=file name=u>`,
		"/?n=&r=50&c=%23000000&s=0.3&e=a%40b&d=&l=2024-01-02T03%3A04&o=1&u="},
	{"dirname", `<form id=f action=/ dir=rtl><input name=a dirname=a.dir>`, "/?a=&a.dir=rtl"},
	{"the page's charset", "<meta charset=windows-1252><form id=f action=/><input name=q value='\xe9&#26085;'>" +
		"<input type=hidden name=_charset_>", "/?q=%E9%26%2326085%3B&_charset_=windows-1252"},
	{"accept-charset", `<meta charset=utf-8><form id=f action=/ accept-charset="odd sjis"><input name=q value=日>
		<input type=hidden name=_charset_>`, "/?q=%93%FA&_charset_=Shift_JIS"},
	{"plain text", `<form id=f action=/ method=post enctype=text/plain><input name=a value="1 2"><input name=b>`,
		"POST / a=1 2\r\nb="},
	{"multipart", `<form id=f action=/ method=post><input name='a"b' value=1><input type=file name=u>
		<button id=go formenctype=multipart/form-data>`,
		"POST / --B\r\nContent-Disposition: form-data; name=\"a%22b\"\r\n\r\n1\r\n--B\r\n" +
			"Content-Disposition: form-data; name=\"u\"; filename=\"\"\r\nContent-Type: application/octet-stream\r\n\r\n\r\n--B--"},
}

func TestSubmissions(t *testing.T) {
	for _, c := range submissions {
		res := page(c.markup)
		req, err := form.Find(res, "#f").Submit()
		if res.Has("#go") {
			req, err = form.Find(res, "#f").Click("#go")
		}
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, wire(req), c.name)
	}
}

const order = `<form id=search action=/search><input name=q></form>
	<div id=box><form action=/order><input name=user><input name=tag><input name=tag><input name=off disabled>
	<select name=size><option value=s>Small<option value=l>Large<option value=x disabled>Huge</select>
	<input type=hidden name=gift value=0><input type=checkbox name=gift value=1>
	<input type=radio name=post value=slow checked><input type=radio name=post value=fast>
	<button name=do value=buy disabled></button><button name=do value=save></button></form></div>`

func TestFind(t *testing.T) {
	for selector, want := range map[string]string{
		"": "/search", "#box": "/order", "[name=size]": "/order", "xpath:(//form)[2]": "/order", "option": "/order",
	} {
		req, err := form.Find(page(order), selector).Submit()
		require.NoError(t, err)
		assert.Contains(t, req.URL, want+"?", selector)
	}
	box, _ := page(order).CSS("#box").First()
	assert.Equal(t, []string{"s", "l"}, form.Find(box, "").Choices("size"))
}

func TestFilling(t *testing.T) {
	res := page(order)
	before := res.Root().HTML()
	f := form.Find(res, "#box").Set("user", "é").Set("tag", "a", "b").Set("size", "Large").Set("gift", "1").Set("post",
		"fast")
	req, err := f.Submit()
	require.NoError(t, err)
	assert.Equal(t, "/order?user=%C3%A9&tag=a&tag=b&size=l&gift=0&gift=1&post=fast&do=buy", wire(req))

	req, err = f.Set("gift").Override("new", "1", "2").Override("tag").Override("off", "on").Override("size",
		"x").Request()
	require.NoError(t, err)
	assert.Equal(t, "/order?user=%C3%A9&off=on&size=x&gift=0&post=fast&new=1&new=2", wire(req))
	assert.Equal(t, []string{"s"}, f.Set("size", "s").Values()["size"])
	assert.Equal(t, before, res.Root().HTML())
}

func TestMistakes(t *testing.T) {
	find := func() *form.Form { return form.Find(page(order), "#box") }
	upload := page(`<form method=post><input type=file name=u>`)
	for want, f := range map[string]*form.Form{
		`form "#no" on https://shop.test/dir/page?old=1: nothing matches`: form.Find(page(order), "#no").Set("a", "b"),

		`there is no form`: form.Find(page("<p>Hello"), ""),
		`field "usr": the form has only ["user" "tag" "off" "size" "gift" "post"]`: find().Set("usr",
			"secret").Set("x"),
		`field "size": its choices are ["s" "l"]`:  find().Set("size", "x"),
		`field "size": it does not take 2 values`:  find().Set("size", "s", "l"),
		`field "post": it does not take 2 values`:  find().Set("post", "slow", "fast"),
		`field "gift": its choices are ["1"]`:      find().Set("gift", "secret"),
		`field "user": it takes 1 value(s), not 2`: find().Set("user", "secret", "b"),
		`field "off": it is disabled`:              find().Set("off", "secret"),
		`field "do": it is a button`:               find().Set("do", "save"),
		`field "user": it is not a file input`:     find().Attach("user", form.File{}),
		`use Attach`:                               form.Find(upload, "").Set("u", "secret"),
		`not a multipart POST`:                     form.Find(upload, "").Attach("u", form.File{Content: []byte{1}}),
		`its action: not an http`:                  form.Find(page(`<form action="javascript:go()">`), ""),
		`only closes a dialog`:                     form.Find(page(`<form method=dialog>`), ""),
	} {
		_, err := f.Submit()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
	_, err := find().Click("[name=user]")
	assert.ErrorContains(t, err, "none of its submit buttons")
}

func TestErrIsTheFirstMistakeSoFar(t *testing.T) {
	f := form.Find(page(order), "#box").Set("user", "ann")
	require.NoError(t, f.Err())
	require.ErrorContains(t, f.Set("size", "x").Set("usr", "ann").Err(), `field "size"`)

	missing := form.Find(page(order), "#no")
	assert.Empty(t, missing.Choices("size"))
	assert.Empty(t, missing.Values())
	assert.ErrorContains(t, missing.Err(), "nothing matches")
}

func TestFindSeesAChangeToTheTree(t *testing.T) {
	res := page(order)
	assert.Equal(t, url.Values{"q": {""}}, form.Find(res, "").Values())
	res.Doc().Find("#search").AppendHtml("<input name=page value=2>")
	assert.Equal(t, url.Values{"q": {""}, "page": {"2"}}, form.Find(res, "").Values())
}

func TestFindInMarkupWithinThePage(t *testing.T) {
	res := page(order + `<!-- <form><input name=old></form> -->`)
	hidden, _ := res.XPath("//comment()").CSS("form").First()
	assert.Equal(t, url.Values{"q": {""}}, form.Find(res, "").Values())
	assert.Equal(t, url.Values{"old": {""}}, form.Find(hidden, "").Values())
}

func TestOrigin(t *testing.T) {
	for action, want := range map[string]string{
		"/": "https://shop.test", "https://pay.test/": "https://shop.test", "http://pay.test/": "null",
	} {
		req, err := form.Find(page(`<form method=post action="`+action+`">`), "").Submit()
		require.NoError(t, err)
		assert.Equal(t, want, req.Header.Get("Origin"))
	}
}

// FuzzUpload checks that a server reads back what was attached, and that equal forms make equal requests.
func FuzzUpload(f *testing.F) {
	f.Add("a\"\r\nX: y.txt", "text/plain\r\nX: y", []byte("\r\n------FormBoundary--\r\n\xff"))
	f.Fuzz(func(t *testing.T, name, kind string, content []byte) {
		if strings.ContainsFunc(name+kind,
			func(r rune) bool { return r < ' ' && r != '\r' && r != '\n' || r == 0x7f }) {
			t.Skip("browsers send these as they are, and Go's reader refuses them")
		}
		res := page(`<form method=post enctype=multipart/form-data><input type=file name=u>`)
		file := form.File{Name: name, Type: kind, Content: content}
		req, err := form.Find(res, "").Attach("u", file).Submit()
		require.NoError(t, err)
		again, _ := form.Find(res, "").Attach("u", file).Submit()
		assert.Equal(t, req, again)

		_, params, err := mime.ParseMediaType(req.Header.Get("Content-Type"))
		require.NoError(t, err)
		parts := multipart.NewReader(bytes.NewReader(req.Body), params["boundary"])
		part, err := parts.NextRawPart()
		require.NoError(t, err)
		got, _ := io.ReadAll(part)
		assert.Equal(t, string(content), string(got))
		assert.Len(t, part.Header, 2)
		_, err = parts.NextPart()
		assert.Equal(t, io.EOF, err)
	})
}

// FuzzMarkup checks that a GET sends the form's values, whatever the page.
func FuzzMarkup(f *testing.F) {
	for _, c := range submissions {
		f.Add(c.markup)
	}
	f.Fuzz(func(t *testing.T, markup string) {
		found := form.Find(page(markup), "")
		if req, err := found.Request(); err == nil && req.Method == "" {
			_, query, _ := strings.Cut(req.URL, "?")
			sent, err := url.ParseQuery(query)
			require.NoError(t, err)
			assert.Equal(t, count(found.Values()), count(sent))
		}
	})
}

func count(values url.Values) (n int) {
	for _, list := range values {
		n += len(list)
	}
	return n
}

func Example() {
	res := page(`<form id="search" action="/search">
		<input type="hidden" name="token" value="t0k">
		<input name="q">
		<select name="sort"><option value="new">Newest</option><option value="low">Cheapest</option></select>
		<button name="view" value="list">Search</button>
	</form>`)
	req, err := form.Find(res, "#search").Set("q", "red shoes").Set("sort", "Cheapest").Submit()
	fmt.Println(req.URL, err)
	// Output: https://shop.test/search?token=t0k&q=red+shoes&sort=low&view=list <nil>
}

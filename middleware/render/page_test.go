package render_test

import (
	"bytes"
	"context"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

func TestPageIsTakenWhenItIsDone(t *testing.T) {
	t.Parallel()
	const more = `let n = 0; const more = async () => { await get("/data"); show(++n);`
	cases := []struct {
		name, markup string
		how          spider.Render
		want         string
	}{
		{name: "fetch", markup: `<script>get("/data").then(show)</script>`, want: "data"},
		{name: "chain", want: "data",
			markup: `<script>get("/data").then(() => setTimeout(() => get("/moved").then(show), 200))</script>`},
		{name: "post", want: "é=1",
			markup: `<script>get("/echo", {method: "POST", body: "é=1"}).then(show)</script>`},
		{name: "form-data", want: "true", markup: `<script>const body = new FormData();
			body.set("a", new Blob(["inner"]));
			get("/echo", {method: "POST", body}).then(text => show(text.includes("inner")))</script>`},
		{name: "status", markup: `<script>fetch("/missing").then(r => show(r.status))</script>`, want: "404"},
		{name: "written", want: "anew",
			markup: `<script>setTimeout(() => document.write("<p id=out>anew"), 50)</script>`},
		{name: "timer-text", markup: `<script>setTimeout("show('late')", 500)</script>`, want: "late"},
		{name: "blank", want: "late",
			markup: `<script>show(""); setTimeout(() => show("late"), 4000)</script>`},
		{name: "dialogs", markup: `<script>alert(1); show(confirm(2))</script>`, want: "false"},
		{name: "fragment", markup: `<script>show(location.hash)</script>`,
			how: spider.Render{Fragment: "/a"}, want: "#/a"},
		{name: "reload", want: "again",
			markup: `<script>sessionStorage.n++ ? show("again") : (sessionStorage.n = 1, location.reload())</script>`},
		{name: "selector", how: spider.Render{WaitFor: "p.done"}, want: "data",
			markup: `<script>get("/hang"); get("/data").then(text => out.className = (show(text), "done"))</script>`},
		{name: "click", how: spider.Render{Steps: []spider.Step{{Click: "button", Times: 9}}}, want: "3",
			markup: `<button id=b onclick=more()>+</button><script>` + more + `if (n == 3) b.remove() }</script>`},
		{name: "submit", how: spider.Render{Steps: []spider.Step{{Click: "button"}}}, want: "posted",
			markup: `<form method=post action=/result><button>go</button></form>`},
		{name: "search", want: "q=t%C3%A9a&size=l&day=2027-01-04", how: spider.Render{Steps: []spider.Step{
			{Choose: "select", Value: "Large"}, {Fill: "[type=date]", Value: "2027-01-04"},
			{Fill: "[name=q]", Value: "téa", Press: "enter"},
		}}, markup: `<form action=/query><input name=q value=old><select name=size><option>s<option value=l>Large</select>
			<input type=date name=day><button>go</button></form>`},
		{name: "controlled", want: "input tea", how: spider.Render{Steps: []spider.Step{{Fill: "#q", Value: "tea"}}},
			markup: `<input id=q oninput="show(event.type + ' ' + new FormData(f).get('q'))" name=q form=f><form id=f></form>
				<script>Object.defineProperty(q, "value", {set() {}})</script>`},
		{name: "optional click", how: spider.Render{Steps: []spider.Step{{Click: ".none", Optional: true}}}, want: "1",
			markup: `<script>show(1)</script>`},
		{name: "keys", want: "2", how: spider.Render{Steps: []spider.Step{{Press: "ArrowDown", Times: 2}}},
			markup: `<script>let n = 0; onkeydown = e => e.key == "ArrowDown" && show(++n)</script>`},
		{name: "box", how: spider.Render{Steps: []spider.Step{{ScrollBox: "#box", Times: 9}}}, want: "3",
			markup: `<div id=box style="height: 99px; overflow: auto" onscroll="n < 3 && more()">
				<div id=list style="height: 900px"></div></div><script>` + more +
				`list.style.height = 900 * (n + 1) + "px" }</script>`},
		{name: "scroll", how: spider.Render{Steps: []spider.Step{{Scroll: true, Times: 9}}}, want: "3",
			markup: `<div id=list style="height: 3000px"></div><hr id=end><script>` + more +
				`list.style.height = 3000 * (n + 1) + "px" }
				new IntersectionObserver(([e]) => e.isIntersecting && n < 3 && more()).observe(end)</script>`},
	}
	pages := routes{
		"/data": "data", "/hang": hang, "/result": "<p id=out>posted",
		"/moved": http.RedirectHandler("/data", http.StatusFound).ServeHTTP,
		"/query": func(w http.ResponseWriter, r *http.Request) {
			io.WriteString(w, "<p id=out>"+strings.ReplaceAll(r.URL.RawQuery, "&", "&amp;"))
		},
		"/echo": func(w http.ResponseWriter, r *http.Request) { io.Copy(w, r.Body) },
	}
	for _, c := range cases {
		pages["/"+c.name] = page + c.markup
	}
	s := serve(t, pages)
	browse(t, engine.Config{}, func(_ context.Context, get getter) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				res, err := get(s.url+"/"+c.name, c.how)
				require.NoError(t, err)
				assert.Equal(t, c.want, res.Text("#out"))
			})
		}
	})
}

func TestShadowTreesAndFramesAreInTheBody(t *testing.T) {
	t.Parallel()
	other := serve(t, routes{"/": `<p class=stranger>advertisement`})
	s := serve(t, routes{
		"/": page + `<x-card id=card><b slot=name>Ann &amp;lt; Bob</b><i slot=none>spare</i></x-card>
			<div id=declared><template shadowrootmode=open><slot>fallback</slot><img src=a.png></template></div>
			<div id=closed><template shadowrootmode="closed">hidden</template></div>
			<noscript><a href=/plain></a></noscript><script>
			const root = card.attachShadow({mode: "closed"});
			root.innerHTML = "<h2>Name: <slot name=name></slot> &amp;lt; </h2><button></button><x-price></x-price>";
			root.querySelector("button").onclick = () =>
				root.lastChild.attachShadow({mode: "open"}).innerHTML = "<u class=price>7</u>";
			</script><div style="height: 20000px"></div>
			<iframe loading=lazy src=/in/frame></iframe><iframe src=` + other.url + `></iframe>`,
		"/in/frame": `<!doctype html><title>Frame</title><div id=inner><template shadowrootmode=closed><u>inner</u></template></div>
			<a href=next>next</a><p id=late></p>
			<script>if (1 < 2) setTimeout(() => late.textContent = "late", 300)</script>`,
	})
	browse(t, engine.Config{AllowPrivate: true}, func(_ context.Context, get getter) {
		res, err := get(s.url, spider.Render{Steps: []spider.Step{{Click: "button", WaitFor: ".price"}}})
		require.NoError(t, err)
		assert.Equal(t, "Name: Ann &lt; Bob &lt;", res.Text("#card h2"))
		assert.Equal(t, "7", res.Text("#card x-price .price"))
		assert.Equal(t, "spare", res.Text("#card > i"))
		assert.Equal(t, 1, strings.Count(res.Source(), "Ann"))
		assert.Equal(t, "fallback", res.Text("#declared"))
		assert.Equal(t, "hidden", res.Text("#closed"))
		assert.Equal(t, "/plain", res.Attr("noscript a", "href"))
		assert.Equal(t, s.url+"/in/next", res.Attr("iframe + trawl-frame a", "href"))
		assert.Equal(t, "late", res.Text("trawl-frame #late"))
		assert.Equal(t, "inner", res.Text("trawl-frame #inner"))
		assert.False(t, res.Has(".stranger, title"))
	})
}

func TestResponseIsAnOrdinaryOne(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{
		"/latin": func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Content-Type"] = []string{"text/html"}
			w.Header().Set("Etag", `"1"`)
			w.Header().Set("Content-Disposition", "attachment")
			w.WriteHeader(http.StatusGone)
			io.WriteString(w, page+"<meta charset=windows-1252><script>show('caf\xe9 \\u2603')</script>")
		},
		"/json":    `{"a": "<b>"}`,
		"/picture": page + `<body style="background: #00f; height: 2000px"><img src=/a.png><video src=/a.mp4 autoplay>`,
	})
	browse(t, engine.Config{}, func(ctx context.Context, get getter) {
		gone := spider.Request{URL: s.url + "/latin", Render: &spider.Render{}, AcceptStatus: []int{http.StatusGone}}
		res, err := spider.Fetch(ctx, gone)
		require.NoError(t, err)
		assert.Equal(t, http.StatusGone, res.Status)
		assert.Equal(t, "text/html; charset=utf-8", res.Header.Get("Content-Type"))
		assert.Empty(t, res.Header.Get("Etag"))
		assert.Contains(t, string(res.Body), `<p id="out">café ☃</p>`)
		assert.Equal(t, "utf-8", res.Attr("meta", "charset"))
		assert.Len(t, s.requests("/latin"), 1)

		res, err = get(s.url+"/json", spider.Render{})
		require.NoError(t, err)
		assert.Equal(t, `{"a": "<b>"}`, string(res.Body))

		_, err = get(s.url+"/picture", spider.Render{})
		require.NoError(t, err)
		assert.Empty(t, s.requests("/a.png"))

		res, err = get(s.url+"/picture", spider.Render{Screenshot: true})
		require.NoError(t, err)
		assert.Len(t, s.requests("/a.png"), 1)
		assert.Empty(t, s.requests("/a.mp4"))
		assert.Empty(t, s.requests("/favicon.ico"))
		shot, err := png.Decode(bytes.NewReader(res.Screenshot))
		require.NoError(t, err)
		r, _, b, _ := shot.At(600, 1900).RGBA()
		assert.Equal(t, []uint32{0, 0xffff}, []uint32{r, b})
	})
}

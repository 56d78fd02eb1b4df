package render

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"github.com/trawl/trawl/internal/weburl"
)

// The jar alone decides what is sent. The browser's cookies are a copy for scripts to read and change.

// cookiesPerProfile bounds the work of comparing all of them after each page.
const cookiesPerProfile = 1000

type cookieKey struct {
	name, host, path string
	subdomains       bool
}

type cookie struct {
	value            string
	expires          int64 // in Unix time; 0 with the session
	secure, httpOnly bool
}

// reconcile makes the browser and the jar agree on the cookies of url: each takes over what the other has changed.
func (t *tab) reconcile(ctx context.Context, url string) error {
	p := t.profile
	p.mu.Lock()
	defer p.mu.Unlock()
	held, err := t.cookies(ctx, url)
	if err != nil {
		return err
	}
	for key, c := range held {
		if old, ok := p.agreed[key]; !ok || c != old {
			_ = p.keep(url, key.forJar(c)) // what the jar refuses is taken from the browser below
		}
	}
	for key, c := range p.inJar(url) {
		_, kept := held[key]
		if old, ok := p.agreed[key]; ok && c == old && !kept && !c.httpOnly { // a script has deleted it
			c.expires = 1
			_ = p.keep(url, key.forJar(c)) // the jar has taken it before
		}
		delete(p.agreed, key)
	}
	if wanted := p.inJar(url); !maps.Equal(held, wanted) {
		t.replaceCookies(ctx, url, held, wanted)
		if held, err = t.cookies(ctx, url); err != nil { // one that the browser refused must not pass for deleted
			return err
		}
	}
	maps.Copy(p.agreed, held)
	return nil
}

// keep stores a script's cookie. The crawl's own jar can tell those from the spider's, for the sake of the cache.
func (p *profile) keep(url string, c *http.Cookie) error {
	if jar, ok := p.jar.(interface {
		SetByScript(url string, cookies ...*http.Cookie) error
	}); ok {
		return jar.SetByScript(url, c)
	}
	return p.jar.SetCookies(url, c)
}

// collectCookies brings the jar all that scripts have changed, for whichever path.
func (t *tab) collectCookies(ctx context.Context) error {
	changed, err := t.profile.changedCookies(ctx)
	if err != nil {
		return err
	}
	for url := range changed {
		if err := t.reconcile(ctx, url); err != nil {
			return err
		}
	}
	return nil
}

func (p *profile) changedCookies(ctx context.Context) (urls map[string]bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	params := storage.GetCookiesParams{BrowserContextID: p.id}
	all, err := cdp.Call(ctx, p.chromium.session(), storage.GetCookies, params)
	if err != nil {
		return nil, err
	}
	held, urls := fromBrowser(all.Cookies), map[string]bool{}
	for key, c := range held {
		if old, ok := p.agreed[key]; !ok || c != old {
			urls[key.url()] = true
		}
	}
	for key := range p.agreed {
		if _, kept := held[key]; kept {
			continue
		}
		if _, inJar := p.inJar(key.url())[key]; inJar {
			urls[key.url()] = true
		} else {
			delete(p.agreed, key)
		}
	}
	p.full.Store(len(held) > cookiesPerProfile)
	return urls, nil
}

func (t *tab) cookies(ctx context.Context, url string) (map[cookieKey]cookie, error) {
	got, err := cdp.Call(ctx, t.session, network.GetCookies, network.GetCookiesParams{URLs: []string{url}})
	return fromBrowser(got.Cookies), err
}

// replaceCookies leaves it to its caller to see what has come of it.
func (t *tab) replaceCookies(ctx context.Context, url string, held, wanted map[cookieKey]cookie) {
	for key, c := range held {
		if _, ok := wanted[key]; !ok {
			c.expires = 1
			_ = do(ctx, t.session, network.SetCookie, key.forBrowser(url, c))
		}
	}
	for key, c := range wanted {
		if old, ok := held[key]; !ok || c != old {
			_ = do(ctx, t.session, network.SetCookie, key.forBrowser(url, c))
		}
	}
}

func (p *profile) inJar(url string) map[cookieKey]cookie {
	cookies := map[cookieKey]cookie{}
	for _, c := range p.jar.Cookies(url) {
		key := cookieKey{name: c.Name, host: c.Domain, path: c.Path, subdomains: c.Domain != ""}
		if !key.subdomains {
			key.host = weburl.Hostname(url)
		}
		cookies[key] = cookie{value: c.Value, expires: max(c.Expires.Unix(), 0), secure: c.Secure, httpOnly: c.HttpOnly}
	}
	return cookies
}

func fromBrowser(list []*network.Cookie) map[cookieKey]cookie {
	cookies := map[cookieKey]cookie{}
	for _, c := range list {
		host, subdomains := strings.CutPrefix(c.Domain, ".")
		key := cookieKey{name: c.Name, host: strings.Trim(host, "[]"), path: c.Path, subdomains: subdomains}
		cookies[key] = cookie{value: c.Value, expires: max(int64(c.Expires), 0), secure: c.Secure, httpOnly: c.HTTPOnly}
	}
	return cookies
}

// url returns an address that the cookie is sent to.
func (k cookieKey) url() string {
	if strings.Contains(k.host, ":") {
		return "https://[" + k.host + "]" + k.path
	}
	return "https://" + k.host + k.path
}

func (k cookieKey) forJar(c cookie) *http.Cookie {
	out := &http.Cookie{Name: k.name, Value: c.value, Path: k.path, Secure: c.secure, HttpOnly: c.httpOnly}
	if k.subdomains {
		out.Domain = k.host
	}
	if c.expires != 0 {
		out.Expires = time.Unix(c.expires, 0)
	}
	return out
}

func (k cookieKey) forBrowser(url string, c cookie) network.SetCookieParams {
	out := network.SetCookieParams{
		URL: url, Name: k.name, Value: c.value, Path: k.path, Expires: cdp.TimeSinceEpoch(c.expires),
		Secure: &c.secure, HTTPOnly: &c.httpOnly,
	}
	if !c.secure { // or the browser makes it secure
		out.URL = strings.Replace(k.url(), "https", "http", 1)
	}
	if k.subdomains {
		out.Domain = "." + k.host
	}
	return out
}

package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/form"
)

func (p *plan) checkLogin() {
	l, key := p.file.Login, at("login")
	if l == nil {
		return
	}
	if _, err := weburl.Resolve("https://site.test/", l.URL); err != nil || l.URL == "" {
		p.refuse(key.at("url"), errors.New(`give the address of the form's page, such as "/login"`))
	}
	if l.Fields == nil {
		p.refuse(key.at("fields"), errors.New(`give what to fill in, such as { user = "me", password = "${PASSWORD}" }`))
	}
	for _, selector := range []Pair{{"form", l.Form}, {"success", l.Success}, {"logged-out", l.LoggedOut}} {
		p.checkSelector(key.at(selector.Key), selector.Value, false)
	}
}

func addLogin(s *spider.Spider[Item], f *File, start []string) error {
	l, base := *f.Login, ""
	if start = slices.Concat(start, f.Start); len(start) > 0 {
		base, _ = weburl.Typed(start[0]) // the spider refuses one that is invalid
	}
	l.Form = cmp.Or(l.Form, "input[type=password i]")
	var err error
	if l.URL, err = weburl.Resolve(base, l.URL); err != nil {
		return f.fault(at("login", "url"), errors.New("with no start URL to go by, it must be absolute"))
	}
	s.OnOpen(l.logIn).StayLoggedIn(spider.Login{
		LoggedOut: l.isLoggedOut,
		LogIn:     func(ctx context.Context, _ string) error { return l.logIn(ctx) },
	})
	return nil
}

func (l Login) isLoggedOut(res *spider.Response) bool {
	if location := res.Header.Get("Location"); location != "" && res.Status/100 == 3 {
		target, err := weburl.Resolve(res.URL, location)
		return err == nil && l.isAt(target) && !l.isAt(res.URL)
	}
	return res.Status == http.StatusUnauthorized || l.LoggedOut != "" && res.IsHTML() && res.Has(l.LoggedOut)
}

// isAt reports whether a URL is that of the form's page, with any further parameters, such as where to go afterwards.
func (l Login) isAt(link string) bool {
	_, own, _ := strings.Cut(l.URL, "?")
	_, other, _ := strings.Cut(link, "?")
	others := strings.Split(other, "&")
	lacks := func(pair string) bool { return pair != "" && !slices.Contains(others, pair) }
	return strings.TrimSuffix(placeOf(link), "/") == strings.TrimSuffix(placeOf(l.URL), "/") &&
		!slices.ContainsFunc(strings.Split(own, "&"), lacks)
}

func (l Login) logIn(ctx context.Context) error {
	if err := l.submit(ctx); err != nil {
		return fmt.Errorf("log in at %s: %w", weburl.Redact(l.URL), err)
	}
	return nil
}

func (l Login) submit(ctx context.Context) error {
	jar, err := spider.Cookies(ctx, "")
	if err != nil {
		return err
	}
	hadCookies := len(jar.Cookies(l.URL)) > 0
	res, err := spider.Fetch(ctx, spider.Request{URL: l.URL, AcceptStatus: []int{http.StatusUnauthorized}})
	if err != nil {
		return err
	} else if hadCookies && !res.Has(l.Form) { // the session of a resumed job is still good
		return nil
	}
	req, err := l.fill(res).Submit()
	if err != nil {
		return err
	}
	if res, err = spider.Fetch(ctx, req); err != nil {
		return fmt.Errorf("the site refused the form: %w", err)
	}
	return l.hasSucceeded(res)
}

func (l Login) fill(res *spider.Response) *form.Form {
	f := form.Find(res, l.Form)
	for _, pair := range l.Fields {
		f.Set(pair.Key, pair.Value)
	}
	return f
}

func (l Login) hasSucceeded(res *spider.Response) error {
	switch {
	case l.Success != "" && !res.Has(l.Success):
		return fmt.Errorf("the answer has no match of success %q; are the fields right?", l.Success)
	case l.Success == "" && res.IsHTML() && l.fill(res).Err() == nil:
		return errors.New("the site shows the form again; are the fields right? If it always does, give success")
	}
	return nil
}

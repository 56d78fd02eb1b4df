package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpproxy"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/middleware/proxy"
)

// networkTopic is how hosts are reached. Its secrets are checked late, because the error of a flag quotes its value.
type networkTopic struct {
	headers, basic, bearer []string
	proxies                []string
	proxyList              string
	offline, revalidate    bool
}

func (t *networkTopic) define(a *app, flags *pflag.FlagSet) {
	c := &a.config
	secret := func(p *[]string, name, help string) {
		flags.StringArrayVar(p, name, nil, help)
		_ = flags.SetAnnotation(name, "secret", nil) // fails only for an unknown flag
	}
	flags.StringVar(&c.UserAgent, "user-agent", c.UserAgent, "the User-Agent header")
	secret(&t.headers, "header", "send `'NAME: VALUE'` to the start hosts (repeatable)")
	secret(&t.basic, "auth", "basic authentication for one host, as `HOST=USER:PASSWORD` (repeatable)")
	secret(&t.bearer, "bearer", "a bearer token for one host, as `HOST=TOKEN` (repeatable)")
	flags.StringVar(&c.CookieFile, "cookies", c.CookieFile, "start with the cookies in this cookies.txt `FILE`")
	flags.BoolVar(&c.NoCookies, "no-cookies", c.NoCookies, "keep and send no cookies")
	flags.Var(count(&c.Sessions.Size, 0), "sessions",
		"spread the pages over so many sessions, each with its cookies and proxy, and replace those that are blocked")
	flags.Var(count(&c.Sessions.MaxUses, 0), "session-uses", "replace a session after so many pages")

	secret(&t.proxies, "proxy", "an http, https or socks5 proxy's `URL`, or none; several make a pool")
	flags.StringVar(&t.proxyList, "proxy-list", "", "a `FILE` with a proxy for the pool on each line")
	flags.StringVar(&c.HTTP.CAFile, "ca", c.HTTP.CAFile, "also trust the certificate authorities in this PEM `FILE`")
	flags.BoolVar(&c.AllowPrivate, "allow-private", c.AllowPrivate, "reach private addresses besides the start hosts")
	flags.StringArrayVar(&c.HTTP.Allow, "allow-address", c.HTTP.Allow,
		"reach this private `HOST`, host:port or network (repeatable)")

	flags.Var(duration(&c.HTTP.Timeout), "timeout", "the longest that a page may take")
	flags.Var(duration(&c.HTTP.IdleTimeout), "idle-timeout", "the longest wait for a response or its next byte")
	flags.Var(size(&c.MaxSize), "max-size", "the largest page, after decompression")

	flags.StringVar(&c.Cache.Dir, "cache", c.Cache.Dir, "keep responses in `DIR`, and answer from there")
	flags.Var(duration(&c.Cache.Expiry), "cache-expiry", "ask the server again for a page whose copy is this old")
	flags.BoolVar(&t.offline, "offline", c.Cache.Mode == cache.Offline, "answer only from the cache")
	flags.BoolVar(&t.revalidate, "revalidate", c.Cache.Mode == cache.Revalidate,
		"answer from the cache only what the server says is unchanged")
}

func (t *networkTopic) apply(a *app, p *plan) error {
	c := &p.config
	if c.HTTP.Timeout == 0 || c.HTTP.IdleTimeout == 0 {
		return usage(errors.New("--timeout and --idle-timeout cannot be 0; give a long time such as 24h"))
	}
	if c.Sessions.Size == 0 && a.sources["sessions"] != "" { // which turns off the pool of the spider's code
		c.Sessions.MaxUses = 0
	} else if c.Sessions.Size == 0 && c.Sessions.MaxUses > 0 {
		return usage(errors.New("--session-uses is for a pool of sessions; add --sessions N"))
	}
	return usage(cmp.Or(
		a.files.read("--cookies", c.CookieFile), a.files.read("--ca", c.HTTP.CAFile),
		a.files.read("--proxy-list", t.proxyList),
		t.addHeaders(c), t.addCredentials(c), t.chooseProxies(a, c), t.chooseCacheMode(a, c),
	))
}

func (t *networkTopic) addHeaders(c *engine.Config) error {
	given := http.Header{}
	for _, line := range t.headers {
		name, value, found := strings.Cut(line, ":")
		if !found {
			return errors.New("--header needs a colon, as in --header 'Accept-Language: de'")
		}
		given.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	for name, values := range c.Header {
		if name = http.CanonicalHeaderKey(name); given[name] == nil {
			given[name] = values
		}
	}
	c.Header = given
	return nil
}

func (t *networkTopic) addCredentials(c *engine.Config) error {
	var given []middleware.Credential
	for _, text := range t.basic {
		host, secret, _ := strings.Cut(text, "=")
		user, password, found := strings.Cut(secret, ":")
		if !found {
			return errors.New("--auth must name its host, as in --auth shop.test=USER:PASSWORD")
		}
		given = append(given, middleware.Credential{Host: host, User: user, Password: password})
	}
	for _, text := range t.bearer {
		host, token, _ := strings.Cut(text, "=")
		if strings.Trim(token, "= ") == "" { // a token alone may end in padding
			return errors.New("--bearer must name its host, as in --bearer shop.test=TOKEN")
		}
		token = strings.TrimPrefix(strings.TrimSpace(token), "Bearer ")
		given = append(given, middleware.Credential{Host: host, Token: token})
	}
	ofCode := slices.DeleteFunc(slices.Clone(c.Credentials), func(old middleware.Credential) bool {
		return slices.ContainsFunc(given, func(other middleware.Credential) bool {
			return weburl.TypedHost(other.Host) == weburl.TypedHost(old.Host)
		})
	})
	c.Credentials = append(ofCode, given...)
	return nil
}

// chooseProxies takes those of the settings, or else those of the code, or else those of the usual variables.
func (t *networkTopic) chooseProxies(a *app, c *engine.Config) error {
	proxies := t.proxies
	if t.proxyList != "" {
		listed, err := proxy.ReadList(t.proxyList)
		if err != nil {
			return err
		}
		proxies = slices.Concat(proxies, listed)
	}
	switch {
	case slices.Equal(proxies, []string{"none"}):
		c.HTTP.Proxy, c.HTTP.ProxyFor, c.Pool.Proxies = "", nil, nil
	case slices.Contains(proxies, "none"), slices.Contains(proxies, ""):
		return errors.New("--proxy needs a URL, or none and no other proxy")
	case len(proxies) == 1:
		c.HTTP.Proxy, c.Pool.Proxies = proxies[0], nil
	case len(proxies) > 1:
		c.Pool.Proxies = proxies
	case c.HTTP.Proxy == "" && c.HTTP.ProxyFor == nil && c.HTTP.RoundTripper == nil && len(c.Pool.Proxies) == 0:
		plain, plainErr := a.proxyVariable("http_proxy", "all_proxy")
		secure, secureErr := a.proxyVariable("https_proxy", "all_proxy")
		if plain+secure != "" {
			except := cmp.Or(a.getenv("no_proxy"), a.getenv("NO_PROXY"))
			c.HTTP.ProxyFor = (&httpproxy.Config{HTTPProxy: plain, HTTPSProxy: secure, NoProxy: except}).ProxyFunc()
		}
		return cmp.Or(plainErr, secureErr)
	}
	return nil
}

// proxyVariable checks the first of the variables that is set. httpproxy would pass over a bad one and go direct.
func (p *process) proxyVariable(names ...string) (string, error) {
	for _, name := range names {
		for _, name := range []string{name, strings.ToUpper(name)} {
			if text := p.getenv(name); text != "" {
				address, err := proxy.Parse(text)
				if err != nil {
					return "", fmt.Errorf("%s: %w; correct it, or pass --proxy none", name, err)
				}
				return address.String(), nil
			}
		}
	}
	return "", nil
}

func (t *networkTopic) chooseCacheMode(a *app, c *engine.Config) error {
	isOn := func(name string, given bool, mode cache.Mode) bool { // the code's mode may be one spider's own
		return given && a.sources[name] != "" || c.Cache.Mode == mode && a.sources[name] == ""
	}
	offline, revalidate := isOn("offline", t.offline, cache.Offline), isOn("revalidate", t.revalidate, cache.Revalidate)
	switch {
	case (offline || revalidate || a.sources["cache-expiry"] == fromFlag) && c.Cache.Dir == "":
		return errors.New("--offline, --revalidate and --cache-expiry need a cache; name its folder with --cache")
	case schemeOf(c.Cache.Dir) != "":
		return fmt.Errorf("--cache cannot write to %s://; name a folder", schemeOf(c.Cache.Dir))
	case offline && (!revalidate || a.sources["offline"] != ""): // a setting beats the code
		c.Cache.Mode = cache.Offline
	case revalidate:
		c.Cache.Mode = cache.Revalidate
	default:
		c.Cache.Mode = cache.Replay
	}
	return nil
}

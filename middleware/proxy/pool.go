package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

const (
	remembered    = 100_000 // sessions, and pairs of a proxy and a host
	strikesToOut  = 3       // faults in a row that may be the proxy's or the host's
	triesIfBanned = 3       // a page that is forbidden to all must not bench them all
)

// PoolConfig sets up a [Pool]. Only Proxies is needed.
type PoolConfig struct {
	Proxies []string // as for Parse

	// Banned reports whether a response shows that its host refuses the proxy. The default is a status of 403 or 429
	// that the request does not accept. An engine applies it also if there are no Proxies.
	Banned func(*spider.Response) bool
	// LoggedOut exempts a response from that default. An engine sets it to the spider's.
	LoggedOut func(*spider.Response) bool
	// Bench is how long a proxy sits out at first; 30 s. It doubles with each relapse, up to 32 times that.
	Bench time.Duration
	// PinDefault keeps the default session on one proxy too, as a log-in needs.
	PinDefault bool

	Logger *slog.Logger // hears of each benching
}

// A Pool spreads requests over proxies in turn, and keeps each named session on one. A proxy that fails is benched;
// one that a host bans is benched for that host. The request then takes another. It is safe for concurrent use.
type Pool struct {
	config  PoolConfig
	proxies []*url.URL

	mu       sync.Mutex
	turn     int
	sessions *simplelru.LRU[string, pin]
	records  *simplelru.LRU[route, record] // only of routes that have had trouble
}

// A pin is a session's proxy.
type pin struct {
	proxy  int
	served bool // it is of a session pool and has had an answer, so a ban may be meant for its cookies alone
}

// A route is a proxy's way to one host, or with no host to all.
type route struct {
	proxy int
	host  string
}

type record struct {
	strikes, benchings int
	until              time.Time
}

// NewPool checks the addresses and contacts none of them.
func NewPool(config PoolConfig) (*Pool, error) {
	if len(config.Proxies) == 0 {
		return nil, errors.New("a proxy pool needs at least one proxy")
	}
	config.Bench = cmp.Or(config.Bench, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	p := &Pool{config: config}
	for i, text := range config.Proxies {
		proxy, err := Parse(text)
		if err != nil {
			return nil, fmt.Errorf("proxy %d: %w", i+1, err)
		}
		p.proxies = append(p.proxies, proxy)
	}
	// These fail only for a size below 1.
	p.sessions, _ = simplelru.NewLRU[string, pin](remembered, nil)
	p.records, _ = simplelru.NewLRU[route, record](remembered, nil)
	return p, nil
}

// Middleware gives each request a proxy. When none is in good standing it still picks one, and passes on what comes
// back, so that the crawl's retries and pace decide.
func (p *Pool) Middleware(next middleware.Fetch) middleware.Fetch {
	chosen := p.config.Bans(next)
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		if From(ctx) != nil {
			return chosen(ctx, req)
		}
		way, isBest := p.choose(req.Session, weburl.Host(req.URL))
		if !isBest && hint.RetireSession(ctx, req.Session) {
			return nil, &middleware.Requeue{Request: req, Reason: middleware.Held}
		}
		res, err := next(With(ctx, p.proxies[way.proxy]), req)
		failure, _ := errors.AsType[*spider.DownloadError](err)
		switch {
		case failure != nil && failure.Cause == Failed, err == nil && res.Status == http.StatusProxyAuthRequired:
			p.bench(route{proxy: way.proxy}, 0, "it fails")
			// The host has not seen the request, so this costs no try.
			if req.Trail.Refusals < len(p.proxies) && p.hasSpare(way.host) {
				again := req.Clone()
				again.Trail.Refusals++
				return nil, elsewhere(again, res, err)
			}
		case err == nil && p.config.banned(req, res), isBlock(req, failure):
			if !p.hasServed(req.Session) {
				p.bench(way, 0, "it is banned")
			}
			if req.Trail.Tries < triesIfBanned && p.hasSpare(way.host) && !running.IsPooled(req.Session) {
				again := req.Clone()
				again.Trail.Tries++
				return nil, elsewhere(again, res, err)
			}
			if err == nil {
				err = banError(req, res)
			}
		case failure != nil && failure.Transient, err == nil && isGatewayError(res.Status):
			p.bench(way, strikesToOut-1, "it does not get through")
		case err == nil:
			p.clear(way, req.Session)
		}
		return res, err
	}
}

func isGatewayError(status int) bool {
	return http.StatusBadGateway <= status && status <= http.StatusGatewayTimeout
}

func elsewhere(again *spider.Request, res *spider.Response, err error) error {
	if err == nil {
		err = &spider.StatusError{Status: res.Status}
		if res.Stream != nil {
			_ = res.Stream.Close()
		}
	}
	return &middleware.Requeue{Request: again, Reason: middleware.Retried, Err: err}
}

// choose also reports whether no other route stands better. One does only for a session of a session pool, which
// ends with its proxy.
func (p *Pool) choose(session, host string) (_ route, isBest bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept, pinned := p.sessions.Get(session)
	own := kept.proxy
	if pinned && p.standing(own, host) == fit {
		return route{own, host}, true
	}
	best, standing := p.best(host)
	if isBest = p.standing(own, host) == standing; pinned && (isBest || running.IsPooled(session)) {
		return route{own, host}, isBest
	}
	p.turn = best + 1
	if session != "" || p.config.PinDefault {
		p.sessions.Add(session, pin{proxy: best})
	}
	return route{best, host}, true
}

// A standing is lower the better it is.
type standing int

const (
	fit standing = iota
	benchedForHost
	benchedForAll
)

func (p *Pool) standing(proxy int, host string) standing {
	now := time.Now()
	if r, _ := p.records.Peek(route{proxy: proxy}); r.until.After(now) {
		return benchedForAll
	}
	if r, _ := p.records.Peek(route{proxy, host}); r.until.After(now) {
		return benchedForHost
	}
	return fit
}

// best returns the next in turn of the proxies in the best standing.
func (p *Pool) best(host string) (best int, its standing) {
	best, its = p.turn%len(p.proxies), benchedForAll
	for i := 0; i < len(p.proxies) && its != fit; i++ {
		proxy := (p.turn + i) % len(p.proxies)
		if s := p.standing(proxy, host); s < its {
			best, its = proxy, s
		}
	}
	return best, its
}

func (p *Pool) hasSpare(host string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, standing := p.best(host)
	return standing == fit
}

func (p *Pool) hasServed(session string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept, _ := p.sessions.Peek(session)
	return kept.served
}

// bench counts a strike, and takes the route out of use once there are more than forgiven.
func (p *Pool) bench(way route, forgiven int, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r, _ := p.records.Get(way)
	if time.Until(r.until) > 0 { // another request has told the same
		return
	}
	if r.strikes++; r.strikes > forgiven {
		pause := p.config.Bench << min(r.benchings, 5)
		r.until, r.benchings = time.Now().Add(pause), r.benchings+1
		p.config.Logger.Warn("proxy benched", "proxy", p.proxies[way.proxy].Host, "because", why,
			"host", cmp.Or(way.host, "all"), "for", pause)
	}
	p.records.Add(way, r)
}

// clear forgets past trouble. A bench stands, since the good response may be older than its cause.
func (p *Pool) clear(way route, session string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running.IsPooled(session) {
		p.sessions.Add(session, pin{way.proxy, true})
	}
	for _, way := range []route{way, {proxy: way.proxy}} {
		if r, ok := p.records.Peek(way); ok && time.Until(r.until) <= 0 {
			p.records.Remove(way)
		}
	}
}

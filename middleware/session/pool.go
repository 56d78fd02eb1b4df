// Package session spreads the requests of the default session over a pool of sessions, and replaces those that a site
// blocks. A session is only a name here: its jar, its proxy and its log-in are kept under that name by the middleware
// further in.
//
// A new session starts with the cookies of the crawl's file and of the spider's open step. With a spider that stays
// logged in, each logs in for itself instead of sharing the latter. A session also ends when its proxy is benched
// while another is not, which costs its request no try.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/failure"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// CountRetired is the counter, among the spider's in a crawl's stats, of the sessions that were blocked, lost their proxy
// or were retired by the spider.
const CountRetired = "sessions retired"

const (
	// remembered is how many retired sessions a pool knows. A request in one that it has forgotten is blocked once more.
	remembered = 100_000
	// After maxRotations a request retires no more sessions. Each new one may log in, which spends no try.
	maxRotations = 20
)

// Config sets up a [Pool]. The zero value is no pool.
type Config struct {
	Size    int // sessions that take pages in turn
	MaxUses int // pages after which a session is replaced; no limit if 0
}

// A Pool is safe for concurrent use.
type Pool struct {
	config    Config
	begin     func(session string)
	onRetired func()

	mu      sync.Mutex
	inTurn  []member // the next comes first
	retired *simplelru.LRU[string, struct{}]
}

type member struct {
	name string
	uses int
}

// New returns a pool that calls begin with each new session, before its first request.
func New(config Config, begin func(session string), onRetired func()) (*Pool, error) {
	if config.Size < 1 || config.MaxUses < 0 {
		return nil, errors.New("a session pool needs a size of 1 or more, and no negative uses; set --sessions or Sessions.Size")
	}
	retired, _ := simplelru.NewLRU[string, struct{}](remembered, nil) // fails only for a size below 1
	return &Pool{config: config, begin: begin, onRetired: onRetired, retired: retired}, nil
}

// Outside returns a context whose downloads stay out of any pool.
func Outside(ctx context.Context) context.Context { return hint.WithSession(ctx, hint.Session{}) }

// Assign gives a request its session, ahead of all middleware. One that the spider has named stays. So does one of the
// pool's until it is retired, and a download on behalf of another takes that one's.
func (p *Pool) Assign(ctx context.Context, req *spider.Request) (context.Context, *spider.Request) {
	if running.Unpooled(req.Session) != "" {
		return Outside(ctx), req
	}
	own, nested := hint.SessionOf(ctx)
	if own.Retire = nil; !nested {
		if own.Name = p.choose(req); req.Trail.Rotations < maxRotations {
			own.Retire = func() { p.Retire(own.Name) }
		}
	}
	if req.Session != own.Name {
		moved := *req
		moved.Session, moved.Trail.FirstSession = own.Name, cmp.Or(req.Trail.FirstSession, new(""))
		if req.Session != "" {
			moved.Trail.Rotations++
		}
		req = &moved
	}
	return hint.WithSession(ctx, own), req
}

func (p *Pool) choose(req *spider.Request) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.Session != "" && !p.retired.Contains(req.Session) {
		return req.Session
	}
	var next member
	if len(p.inTurn) >= p.config.Size {
		next, p.inTurn = p.inTurn[0], p.inTurn[1:]
	}
	// A further try gets a new session: the others may be about to be blocked too, and would use up its tries.
	if next.name == "" || req.Trail.Tries > 0 {
		next = member{name: running.PoolPrefix + rand.Text()[:16]} // unlike those of other runs and workers
		p.begin(next.name)
	}
	if next.uses++; next.uses != p.config.MaxUses {
		p.inTurn = append(p.inTurn, next)
	}
	return next.name
}

// Retire takes a session out of use, also for the requests that are waiting in it.
func (p *Pool) Retire(session string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.retired.Contains(session) {
		p.retired.Add(session, struct{}{})
		p.inTurn = slices.DeleteFunc(p.inTurn, func(m member) bool { return m.name == session })
		p.onRetired()
	}
}

// Rotate retires the session of a request that is banned, and spends one of its retries on another. It goes inside
// the throttle, which should not slow a host for what only one session has met.
func Rotate(retries int, isBan func(*spider.Request, *spider.Response, error) bool) middleware.Download {
	return func(next middleware.Fetch) middleware.Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			if res == nil || !isBan(req, res, err) || !hint.RetireSession(ctx, req.Session) {
				return res, err
			}
			// A host that names a time, or that refuses a new session too, means the whole crawl.
			if wait, refused := failure.Refusal(res); wait > 0 || refused && req.Trail.Tries > 0 || req.Trail.Tries >= retries {
				return res, err
			}
			if failure.Discard(res); err == nil {
				err = &spider.StatusError{Status: res.Status}
			}
			return nil, middleware.NextTry(req, retries, 0, err)
		}
	}
}

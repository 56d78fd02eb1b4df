package middleware

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

const (
	loginsPerPage = 3                // after so many, a page that still looks logged out fails
	failedLogins  = 3                // in a row, after which a session rests
	futileLogins  = 9                // likewise, for those that report success and help no page
	loginRest     = 10 * time.Minute // meanwhile its logged-out pages fail, and the account is not hammered
)

// Login keeps sessions logged in. The first request to find its session logged out runs LogIn, while the session's
// other requests are held. All that were affected are then repeated. If that does not help, they fail as "logged out".
func Login(login spider.Login) Download {
	l := &logins{Login: login, sessions: map[string]*loginState{}}
	l.redirected, _ = lru.New[loginPage, *spider.Request](10_000) // fails only for a size below 1
	return func(next Fetch) Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			if session, ok := ctx.Value(l).(string); ok { // a fetch of LogIn
				if req.Session != session {
					req = req.Clone()
					req.Session = session
				}
				return next(hint.WithFresh(ctx), req)
			}
			if isRobotsFetch(req) { // LogIn's own fetches may be waiting for it
				return next(ctx, req)
			}
			return l.fetch(ctx, req, next)
		}
	}
}

type logins struct {
	spider.Login
	mu       sync.Mutex
	sessions map[string]*loginState // only those that were ever found logged out

	// redirected has the method and header of first requests that had any, which later hops may have lost.
	redirected *lru.Cache[loginPage, *spider.Request]
}

// A loginPage is the same for all hops of a request.
type loginPage struct{ session, url string }

func pageOf(req *spider.Request) loginPage {
	if len(req.Trail.Redirects) > 0 {
		return loginPage{req.Session, req.Trail.Redirects[0]}
	}
	return loginPage{req.Session, req.URL}
}

type loginState struct {
	round     int       // counts the log-ins that have ended
	running   time.Time // when the log-in under way began
	heldUntil time.Time // the pause after one that failed
	restUntil time.Time

	asked          map[loginPage]int // log-ins that a page has caused, and not yet gained from
	failed, futile int
	err            error // of the last log-in
}

func (l *logins) fetch(ctx context.Context, req *spider.Request, next Fetch) (*spider.Response, error) {
	round, err := l.admit(req)
	if err != nil {
		return nil, err
	}
	res, err := next(ctx, req)
	out := err == nil && !isPartOfPage(ctx, res) && l.LoggedOut(res)
	if out && res.Cached && !res.Unchanged { // that says nothing of the session as it is now
		closeStream(res)
		res, err = next(hint.WithFresh(ctx), req)
		out = err == nil && l.LoggedOut(res)
	}
	if !out {
		if err == nil {
			l.served(req, res, round)
		}
		return res, err
	}
	closeStream(res)
	switch mine, err := l.claim(req, round); {
	case err != nil:
		res.Stream = nil
		return res, &spider.DownloadError{Cause: "logged out", Err: err}
	case mine:
		return nil, l.logIn(ctx, req)
	}
	return nil, &Requeue{Request: l.restart(req), Reason: Held}
}

// restart returns the request to repeat. That is the first of its redirects, as the last may be the log-in page
// itself. A form that was answered with a redirect may have done its work, and is not sent twice.
func (l *logins) restart(req *spider.Request) *spider.Request {
	again := req.Clone()
	if len(req.Trail.Redirects) == 0 {
		return again
	}
	if first, ok := l.redirected.Get(pageOf(req)); ok && first.Method != "" {
		return again
	} else if ok {
		again.Header = first.Header.Clone()
	}
	again.URL, again.Trail.Redirects = req.Trail.Redirects[0], nil
	return again
}

func heldFor(req *spider.Request, wait time.Duration) *Requeue {
	again := req.Clone()
	again.NotBefore = time.Now().Add(wait)
	return &Requeue{Request: again, Reason: Held}
}

// admit returns the round in which req goes out, or holds it.
func (l *logins) admit(req *spider.Request) (round int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sessions[req.Session]
	switch {
	case s == nil:
		return 0, nil
	case !s.running.IsZero():
		return 0, heldFor(req, min(50*time.Millisecond+time.Since(s.running)/2, 5*time.Second))
	case time.Until(s.heldUntil) > 0:
		return 0, heldFor(req, time.Until(s.heldUntil))
	}
	return s.round, nil
}

// served notes a good response. Only that of a page which caused a log-in proves anything, as others may be public.
func (l *logins) served(req *spider.Request, res *spider.Response, round int) {
	if target, _ := destination(req, res); target != "" {
		if len(req.Trail.Redirects) == 0 && (req.Method != "" || len(req.Header) > 0) {
			l.redirected.Add(pageOf(req), &spider.Request{Method: req.Method, Header: req.Header})
		}
		return
	}
	if round == 0 || transient(res.Status) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.sessions[req.Session]; s.asked[pageOf(req)] > 0 {
		delete(s.asked, pageOf(req))
		s.futile = 0
	}
}

// claim reports whether req, which was sent in round and came back logged out, is the one to log in.
func (l *logins) claim(req *spider.Request, round int) (mine bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sessions[req.Session]
	if s == nil {
		s = &loginState{asked: map[loginPage]int{}}
		l.sessions[req.Session] = s
	}
	if !s.running.IsZero() || s.round != round {
		return false, nil
	}
	if s.failed >= failedLogins || s.futile >= futileLogins {
		s.failed, s.futile, s.restUntil = 0, 0, time.Now().Add(loginRest)
	}
	if time.Until(s.restUntil) > 0 || s.asked[pageOf(req)] >= loginsPerPage {
		delete(s.asked, pageOf(req))
		if s.err != nil {
			// Not wrapped: a status or a skip in there is not that of this page.
			return false, fmt.Errorf("the log-in fails: %s", s.err.Error())
		}
		return false, errors.New("logging in does not help; check the account, LogIn and LoggedOut")
	}
	s.asked[pageOf(req)]++
	s.running = time.Now()
	return true, nil
}

// logIn returns what becomes of req.
func (l *logins) logIn(ctx context.Context, req *spider.Request) error {
	err := errors.New("LogIn panicked")
	defer func() { l.ended(req.Session, err, ctx.Err() != nil) }()
	err = l.LogIn(context.WithValue(ctx, l, req.Session), req.Session)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if stop, ok := errors.AsType[*spider.StopError](err); ok {
		return stop
	}
	again := l.restart(req)
	again.Priority++ // it is the test of the log-in, and goes while that is new
	return &Requeue{Request: again, Reason: Held}
}

func (l *logins) ended(session string, err error, cancelled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.sessions[session]
	s.running = time.Time{}
	s.round++
	switch {
	case cancelled:
	case err == nil:
		s.err, s.failed = nil, 0
		s.futile++
	default:
		if s.err, s.failed = err, s.failed+1; s.failed < failedLogins {
			s.heldUntil = time.Now().Add(time.Duration(s.failed) * time.Second)
		}
	}
}

// isPartOfPage reports whether res is a script or the like for a page in a browser, and no refusal. It lacks the
// signs of a log-in that a spider looks for on whole pages.
func isPartOfPage(ctx context.Context, res *spider.Response) bool {
	return hint.Wire(ctx) != nil && res.Status != http.StatusUnauthorized
}

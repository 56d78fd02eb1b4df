package middleware_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// A club is a site for members, behind the redirect and log-in middleware. Each answer takes 100 ms.
type club struct {
	chain     middleware.Fetch
	loggedOut func(*spider.Response) bool
	visits    int   // that a log-in is good for
	logInErr  error // what LogIn returns

	mu     sync.Mutex
	left   map[string]int // visits, by session
	logins int
	asked  []string
}

const clubURL = "https://club.test"

func newClub(visits int) *club {
	c := &club{visits: visits, left: map[string]int{}}
	c.loggedOut = func(res *spider.Response) bool { return res.Header.Get("Location") == "/login" }
	c.chain = middleware.Chain(middleware.Fetch(c.answer), middleware.Redirect(5), middleware.Login(spider.Login{
		LoggedOut: func(res *spider.Response) bool { return c.loggedOut(res) },
		LogIn: func(ctx context.Context, _ string) error {
			_, err := c.obtain(ctx, &spider.Request{URL: clubURL + "/login", Method: http.MethodPost})
			return cmp.Or(err, c.logInErr)
		},
	}))
	return c
}

func (c *club) answer(_ context.Context, req *spider.Request) (*spider.Response, error) {
	time.Sleep(100 * time.Millisecond)
	c.mu.Lock()
	defer c.mu.Unlock()
	path := strings.TrimPrefix(req.URL, clubURL)
	c.asked = append(c.asked, strings.TrimSpace(req.Method+" "+path))
	res := &spider.Response{Request: req, URL: req.URL, Status: http.StatusOK, Body: []byte(path)}
	switch {
	case path == "/login" && req.Method == http.MethodPost:
		c.logins++
		c.left[req.Session] = c.visits
	case path == "/login", path == "/public":
	case c.left[req.Session] == 0 || path == "/staff":
		res.Status, res.Header = http.StatusFound, http.Header{"Location": {"/login"}}
	default:
		c.left[req.Session]--
	}
	return res, nil
}

func (c *club) obtain(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	for {
		res, err := c.chain(ctx, req)
		again, ok := errors.AsType[*middleware.Requeue](err)
		if !ok {
			return res, err
		}
		req = again.Request
		time.Sleep(time.Until(req.NotBefore))
	}
}

func (c *club) visit(t *testing.T, session, path string) error {
	res, err := c.obtain(t.Context(), &spider.Request{URL: clubURL + path, Session: session})
	if err == nil {
		assert.Equal(t, path, string(res.Body))
	}
	return err
}

func TestLoginHappensOncePerSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClub(99)
		var requests sync.WaitGroup
		for i := range 40 {
			requests.Go(func() {
				time.Sleep(time.Duration(i/20) * 150 * time.Millisecond) // half come during the log-in
				assert.NoError(t, c.visit(t, []string{"", "ann"}[i%2], fmt.Sprint("/", i)))
			})
		}
		requests.Wait()
		assert.Equal(t, 2, c.logins)
		assert.Len(t, c.asked, 20+2+40, "the late ones were held, not sent")
	})
}

func TestLoginIsRenewedAsOftenAsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClub(2)
		for i := range 40 {
			require.NoError(t, c.visit(t, "", fmt.Sprint("/", i)))
		}
		assert.Equal(t, 20, c.logins)
	})
}

func TestLoginRepeatsThePageAndNotItsRedirect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClub(1)
		c.loggedOut = func(res *spider.Response) bool { return string(res.Body) == "/login" }
		res, err := c.obtain(t.Context(), &spider.Request{URL: clubURL + "/a"})
		require.NoError(t, err)
		assert.Equal(t, []string{"/a", "/login", "POST /login", "/a"}, c.asked)
		assert.Empty(t, res.Request.Trail.Redirects)

		c.asked = nil
		_, err = c.obtain(t.Context(), &spider.Request{URL: clubURL + "/order", Method: http.MethodPost})
		assert.Equal(t, "logged out", downloadCause(t, err))
		assert.NotContains(t, c.asked, "/order", "a form never turns into a GET")
		assert.NotContains(t, c.asked[1:], "POST /order")
	})
}

func TestLoginGivesUp(t *testing.T) {
	t.Run("on one page", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			c := newClub(1)
			assert.Equal(t, "logged out", downloadCause(t, c.visit(t, "", "/staff")))
			assert.Equal(t, 3, c.logins)
			require.NoError(t, c.visit(t, "", "/a"))
			require.NoError(t, c.visit(t, "", "/b"))
		})
	})
	for want, tt := range map[string]struct {
		err    error
		logins int
	}{"wrong password": {errors.New("wrong password"), 3}, "does not help": {nil, 9}} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newClub(0)
				c.logInErr = tt.err
				for i := range 30 {
					require.ErrorContains(t, c.visit(t, "", fmt.Sprint("/", i)), want)
					require.NoError(t, c.visit(t, "", "/public"))
				}
				assert.Equal(t, tt.logins, c.logins)

				time.Sleep(10 * time.Minute)
				c.visits, c.logInErr = 1, nil
				assert.NoError(t, c.visit(t, "", "/a"))
			})
		})
	}
}

func TestLoginCanStopTheCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClub(1)
		c.logInErr = spider.Stop("account closed")
		assert.Equal(t, c.logInErr, c.visit(t, "", "/a"))
	})
}

package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/middleware/cookies"
	"github.com/trawl/trawl/middleware/session"
)

// newSessionPool returns nil if the crawl has none.
func newSessionPool(c *crawl, jars *cookies.Jars) (*session.Pool, error) {
	config, program := &c.config, c.program
	if config.Sessions == (session.Config{}) {
		return nil, nil
	}
	// What the open steps and a cookies file give to the default session, all sessions need.
	open, closing := program.Open, program.Close
	program.Open = func(ctx context.Context) error { return open(session.Outside(ctx)) }
	program.Close = func(ctx context.Context) error { return closing(session.Outside(ctx)) }
	template := sync.OnceValue(func() func(string) { return jars.Template("") })
	return session.New(config.Sessions, func(name string) {
		if program.Login == nil && program.Scope.LoggedIn || config.CookieFile != "" {
			template()(name)
		}
	}, func() { c.collector.add(frontier.Tally{{Name: countSpider, Cause: session.CountRetired}: 1}) })
}

func (s *services) RetireSession(name string) error {
	if s.fetcher.sessions == nil || !running.IsPooled(name) {
		return errors.New("only a session of a pool can be retired; set --sessions or Config.Sessions")
	}
	s.fetcher.sessions.Retire(name)
	return nil
}

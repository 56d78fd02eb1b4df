package service

import (
	"net/http"
	"slices"
	"strconv"
)

// A listing is the part of the list of jobs that a request asks for.
type listing struct {
	state         State // empty for any
	offset, limit int64
}

func listingOf(r *http.Request) (l listing, err error) {
	if l.state = State(r.URL.Query().Get("state")); l.state != "" && !slices.Contains(states(), l.state) {
		return l, refuse(http.StatusBadRequest, "state must be one of %v", states())
	}
	l.offset, l.limit, err = rangeOf(r)
	return l, err
}

// pick takes jobs oldest first, and returns them newest first.
func (l listing) pick(jobs []*job) []Summary {
	picked := []Summary{}
	if l.state == "" {
		picked = slices.Grow(picked, int(min(l.limit, int64(len(jobs)))))
	}
	for _, j := range slices.Backward(jobs) {
		switch {
		case int64(len(picked)) == l.limit:
			return picked
		case l.state != "" && j.state() != l.state:
		case l.offset > 0:
			l.offset--
		default:
			picked = append(picked, j.summary())
		}
	}
	return picked
}

func (s *Service) listJobs(w http.ResponseWriter, r *http.Request) error {
	l, err := listingOf(r)
	if err != nil {
		return err
	}
	var picked []Summary
	err = s.locked(func() error {
		among := s.queue
		if l.state == "" || l.state.isEnd() {
			among = s.jobs
		}
		picked = l.pick(among)
		return nil
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, picked)
}

// rangeOf returns which part of a list a request asks for.
func rangeOf(r *http.Request) (offset, limit int64, err error) {
	number := func(name string, n int64) int64 {
		if text := r.URL.Query().Get(name); text != "" {
			parsed, invalid := strconv.ParseUint(text, 10, 62)
			if n = int64(parsed); invalid != nil {
				err = refuse(http.StatusBadRequest, "%s must be a whole number of 0 or more", name)
			}
		}
		return n
	}
	offset, limit = number("offset", 0), number("limit", 1<<62)
	return offset, limit, err
}

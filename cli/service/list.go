package service

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// totalHeader has the number of matches, of which offset and limit have chosen a part.
const totalHeader = "X-Total-Count"

// A listing is the part of the list of jobs that a request asks for.
type listing struct {
	state         State // empty for any
	schedule      string
	search        search
	offset, limit int64
}

func listParameters() []string { return []string{"q", "state", "schedule", "offset", "limit"} }

func listingOf(r *http.Request) (l listing, err error) {
	query := r.URL.Query()
	if l.state = State(query.Get("state")); l.state != "" && !slices.Contains(states(), l.state) {
		return l, refuse(http.StatusBadRequest, "state must be one of %v", states())
	}
	l.schedule, l.search = query.Get("schedule"), searchOf(r)
	l.offset, l.limit, err = rangeOf(r)
	return l, err
}

func (l listing) matches(j *job) bool {
	job := j.standing()
	if l.state != "" && job.State != l.state || l.schedule != "" && job.Schedule != l.schedule {
		return false
	}
	return len(l.search) == 0 || l.search.isIn(
		fmt.Appendln(nil, job.ID, job.Name, job.Spider, job.URL, job.Brief, job.State, job.Error))
}

// pick takes jobs oldest first, and returns them newest first, with the number of all matches.
func (l listing) pick(jobs []*job) (picked []Summary, total int64) {
	picked = []Summary{}
	isAll := l.state == "" && l.schedule == "" && len(l.search) == 0
	if isAll {
		picked = slices.Grow(picked, int(min(l.limit, int64(len(jobs)))))
	}
	for _, j := range slices.Backward(jobs) {
		if !l.matches(j) {
			continue
		}
		if total++; total > l.offset && int64(len(picked)) < l.limit {
			picked = append(picked, j.summary())
		} else if total > l.offset && isAll {
			return picked, int64(len(jobs))
		}
	}
	return picked, total
}

func (s *Service) listJobs(w http.ResponseWriter, r *http.Request) error {
	l, err := listingOf(r)
	if err != nil {
		return err
	}
	var picked []Summary
	var total int64
	err = s.locked(func() error {
		among := s.queue
		if l.state == "" || l.state.isEnd() {
			among = s.jobs
		}
		picked, total = l.pick(among)
		return nil
	})
	if err != nil {
		return err
	}
	setTotal(w, total)
	return reply(w, http.StatusOK, picked)
}

func setTotal(w http.ResponseWriter, total int64) {
	w.Header().Set(totalHeader, strconv.FormatInt(total, 10))
}

// A search is the words that a text must all have, in any case.
type search [][]byte

func searchOf(r *http.Request) search {
	return bytes.Fields(bytes.ToLower([]byte(r.URL.Query().Get("q"))))
}

func (s search) isIn(text []byte) bool {
	text = bytes.ToLower(text)
	return !slices.ContainsFunc(s, func(word []byte) bool { return !bytes.Contains(text, word) })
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

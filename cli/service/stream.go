package service

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// stallTime is how long a caller may leave a stream unread.
const stallTime = time.Minute

// streaming returns the call that sends some of a job's lines. With follow, it waits for more until the job has ended.
func (s *Service) streaming(linesOf func(*job) *lines) call {
	return func(w http.ResponseWriter, r *http.Request) error {
		offset, limit, err := rangeOf(r)
		if err != nil {
			return err
		}
		query := r.URL.Query()
		follow, err := strconv.ParseBool(cmp.Or(query.Get("follow"), strconv.FormatBool(query.Has("follow"))))
		if err != nil {
			return refuse(http.StatusBadRequest, "follow must be true or false")
		}
		var source *lines
		if err := s.withJob(r, func(j *job) error { source = linesOf(j); return nil }); err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/x-ndjson")
		w.Header().Set("X-Accel-Buffering", "no") // for nginx
		out := &stream{w: w, control: http.NewResponseController(w)}
		err = s.send(r, out, source, offset, offset+limit, follow)
		if err != nil && out.begun {
			panic(http.ErrAbortHandler) // the only way to tell the caller that this is not all
		}
		return err
	}
}

func (s *Service) send(r *http.Request, out *stream, source *lines, from, to int64, follow bool) error {
	defer out.allow(stallTime) // for the end of the body
	for {
		count, sealed, changed := source.watch()
		if next := min(count, to); next > from {
			if err := source.copy(out, from, next); err != nil {
				return err
			}
			from = next
		}
		if !follow || sealed || from >= to {
			return nil
		}
		if err := out.rest(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return r.Context().Err()
		case <-s.closing:
			return http.ErrServerClosed
		}
	}
}

// A stream is a response that may outlast the server's write time-out, as long as the caller keeps reading.
type stream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	begun   bool
}

// allow does nothing where a wrapper of the response hides its deadline.
func (s *stream) allow(d time.Duration) { _ = s.control.SetWriteDeadline(time.Now().Add(d)) }

func (s *stream) Write(p []byte) (int, error) {
	s.begun = true
	s.allow(stallTime)
	return s.w.Write(p)
}

// rest sends what was written, and lifts the deadline until there is more.
func (s *stream) rest() error {
	s.begun = true
	s.allow(stallTime)
	if err := s.control.Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	_ = s.control.SetWriteDeadline(time.Time{})
	return nil
}

package service

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

// A caller has stallTime to read each piece of a stream.
const (
	stallTime = time.Minute
	pieceSize = 256 << 10
)

func lineParameters() []string { return []string{"q", "offset", "limit", "follow", "format"} }

// streaming returns the call that sends some of a job's lines.
func (s *Service) streaming(linesOf func(*job) *lines) call {
	return func(w http.ResponseWriter, r *http.Request) error {
		d := download{formats: s.config.Formats, closing: s.closing.Done()}
		var typed *record
		err := s.withJob(r, func(j *job) error {
			d.lines, d.name = linesOf(j), cmp.Or(j.standing().Name, j.id)
			if d.lines != j.items || !r.URL.Query().Has("format") {
				return nil
			}
			found, err := s.recordOf(j)
			typed = &found
			return err
		})
		if err != nil {
			return err
		} else if typed != nil {
			d.types = s.config.fieldTypes(&typed.Job)
		}
		return d.serve(w, r)
	}
}

// A download is lines as a call can have them.
type download struct {
	lines   *lines
	name    string // for the file, if a format is asked for
	formats []feed.Format
	types   scraper.FieldTypes
	closing <-chan struct{} // cuts off those who follow
}

// serve answers a call that takes the lineParameters. With follow, it waits for more until the lines are sealed.
func (d download) serve(w http.ResponseWriter, r *http.Request) error {
	offset, limit, err := rangeOf(r)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	follow, err := strconv.ParseBool(cmp.Or(query.Get("follow"), strconv.FormatBool(query.Has("follow"))))
	if err != nil {
		return refuse(http.StatusBadRequest, "follow must be true or false")
	}
	format, words := strings.ToLower(query.Get("format")), searchOf(r)
	if err := d.describe(w.Header(), format); err != nil {
		return err
	}
	out := &stream{w: w, control: http.NewResponseController(w)}
	switch isPlain := len(words) == 0 && (format == "" || format == plainFormat); {
	case isPlain:
		err = d.send(r, out, offset, offset+limit, follow)
	case follow:
		err = refuse(http.StatusBadRequest, "follow goes only with JSON Lines, and with no search")
	default:
		err = d.export(r.Context(), out, &selection{search: words, offset: offset, limit: limit}, format)
	}
	if err != nil && out.begun {
		panic(http.ErrAbortHandler) // the only way to tell the caller that this is not all
	} else if err != nil {
		w.Header().Del("Content-Disposition")
	}
	return err
}

func (d download) send(r *http.Request, out *stream, from, to int64, follow bool) error {
	defer out.renew() // for the end of the body
	for {
		count, sealed, changed := d.lines.watch()
		if !follow {
			setTotal(out.w, count)
		}
		isLast := !follow || sealed || max(from, count) >= to
		if next := min(count, to); next > from {
			if err := out.copy(d.lines, from, next, isLast); err != nil {
				return err
			}
			from = next
		}
		if isLast {
			return nil
		}
		if err := out.rest(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return r.Context().Err()
		case <-d.closing:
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

// renew gives the caller time for the next piece. It does nothing where a wrapper of the response hides its deadline.
func (s *stream) renew() { _ = s.control.SetWriteDeadline(time.Now().Add(stallTime)) }

func (s *stream) Write(data []byte) (n int, err error) {
	for piece := range slices.Chunk(data, pieceSize) {
		s.begun = true
		s.renew()
		written, err := s.w.Write(piece)
		if n += written; err != nil {
			return n, err
		}
	}
	return n, nil
}

// copy sends some lines. If they are the whole answer, its length is stated, which lets the system send the file.
func (s *stream) copy(source *lines, from, to int64, isLast bool) error {
	text, size, err := source.section(from, to)
	if err != nil {
		return err
	}
	defer text.Close()
	if isLast && !s.begun {
		s.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	}
	for s.begun = true; size > 0 && err == nil; size -= pieceSize {
		s.renew()
		_, err = io.CopyN(s.w, text, min(size, pieceSize))
	}
	return err
}

// rest sends what was written, and lifts the deadline until there is more.
func (s *stream) rest() error {
	s.begun = true
	s.renew()
	if err := s.control.Flush(); err != nil && !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	_ = s.control.SetWriteDeadline(time.Time{})
	return nil
}

package spider

import (
	"net/http"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/weburl"
)

// A Request says what to download. Only URL is needed. It is plain data, so that it can wait in a file or on a server.
type Request struct {
	URL    string
	Method string // GET if empty
	Header http.Header
	Body   []byte

	Priority  int       // higher goes first on its host
	NotBefore time.Time // the earliest time to send it
	Session   string    // the cookie session; if empty, that of the page that led here

	// Key, if set, says which requests are duplicates: those of one host and session that have the same. By default it is
	// the method, the body, and the URL without well-known session IDs and tracking parameters.
	Key string

	AllowDuplicate bool  // pass the duplicate filter
	AllowOffsite   bool  // pass the spider's scope
	RetryUnsafe    bool  // retry even a POST that may have arrived
	AcceptStatus   []int // statuses besides 2xx that the callback wants
	HTMLOnly       bool  // skip a response of any other type, without reading its body
	// AlsoTypes are further types to read under HTMLOnly, such as "json" or "pdf": by how their media type ends, or
	// the file's name in Content-Disposition.
	AlsoTypes []string
	// ReportSkip gives the errback a [*SkipError] if the request leaves the queue but never reaches its callback, as when
	// robots.txt forbids it.
	ReportSkip bool

	Stream   bool    // deliver the body as Response.Stream, by way of a temporary file
	SpoolDir string  // the folder for that file; the system's if empty
	MaxSize  int64   // the limit on the body in bytes, in place of the crawl's
	Render   *Render // load the page in a browser

	Revisit  bool      // fetch it in every incremental run, as a listing or a feed needs
	Modified time.Time // when the page last changed, such as a sitemap's lastmod

	// Trail is filled in by the crawl.
	Trail Trail
}

// A Trail is where a request came from and what has happened to it.
type Trail struct {
	Kind string // the name of the callback's type
	Data []byte // the callback's fields, as JSON

	Depth       int    // links followed since the start request, which has 0
	StartOrigin string // the origin of that start request
	Referer     string // the value for the Referer header

	Redirects []string // the URLs that redirected here, first to last
	Tries     int      // failed tries so far
	Refusals  int      // times that the host asked to come back later, which cost no try
	Retried   int      // times that it had failed for good, and its job was told to retry it
	Requeues  int      // times that the crawl's own middleware has queued it again, naming no time
	Rotations int      // times that it has left a retired session of a pool

	// FirstSession is the session that the spider asked for, if middleware has moved this request, or one that led to
	// it, to another. Duplicates go by this one.
	FirstSession *string

	// What [Spider.AvoidTraps] knew of the link, so that it holds after a resume and on other workers.
	SiteParams []string // its parameters that the site also puts on links to other pages
	Trap       string   // the pattern that it continues, from a page that showed nothing new
	ActiveYear int      // in a calendar, the last year on the way here that showed something new
}

// Clone returns a copy whose header and redirects can be changed freely. The body is shared.
func (r *Request) Clone() *Request {
	c := *r
	if c.Header = r.Header.Clone(); c.Header == nil {
		c.Header = http.Header{}
	}
	c.Trail.Redirects = slices.Clone(r.Trail.Redirects)
	return &c
}

// Accepts reports whether the callback wants a response with this status.
func (r *Request) Accepts(status int) bool {
	return status/100 == 2 || slices.Contains(r.AcceptStatus, status)
}

// String returns the URL without credentials, after the method unless that is GET.
func (r *Request) String() string {
	if r.Method == "" || r.Method == http.MethodGet {
		return weburl.Redact(r.URL)
	}
	return r.Method + " " + weburl.Redact(r.URL)
}

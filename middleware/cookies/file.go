package cookies

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/textfile"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/internal/hint"
)

// Load puts the cookies of a cookies.txt, as browsers' add-ons, curl and wget write it, into a session. They count as
// set when the file was saved, so a resumed job keeps any that the site has renewed since.
//
// A file with a bad line, or with only expired cookies, is refused.
func (j *Jars) Load(session, path string) error {
	text, err := textfile.Read(path)
	var info os.FileInfo
	if err == nil {
		info, err = os.Stat(path)
	}
	if err != nil {
		return fmt.Errorf("cookies: %w", err)
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "[") || strings.HasPrefix(start, "{") {
		return fmt.Errorf("cookies: %s is JSON; export them in the Netscape format, as cookies.txt", path)
	}
	live, now, whole := 0, time.Now(), hint.Digest(text)
	for i, line := range strings.Split(text, "\n") {
		c, err := parseLine(line, info.ModTime())
		if err != nil {
			return fmt.Errorf("cookies: %s, line %d: %w", path, i+1, err)
		}
		if c != nil && !c.expired(now) {
			c.session, c.source, c.origin.file = session, fromStore, whole
			j.keep(c)
			live++
		}
	}
	if live == 0 {
		return fmt.Errorf("cookies: %s has none that has not expired; log in and export them again", path)
	}
	return nil
}

func (j *Jars) keep(c *cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.put(c) {
		j.note(c.identity, c)
	}
}

// parseLine returns nil for a line without a cookie. Its errors quote nothing, since any part may be a secret.
func parseLine(line string, saved time.Time) (*cookie, error) {
	line, httpOnly := strings.CutPrefix(strings.TrimLeft(line, " \t"), "#HttpOnly_")
	if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") {
		return nil, nil
	}
	fields := strings.Split(line, "\t")
	if len(fields) < 6 { // the tabs became spaces on their way through a terminal
		fields = strings.Fields(line)
	}
	if len(fields) < 6 {
		return nil, errors.New("expected domain, subdomains, path, secure, expiry, name and value, with tabs between")
	}
	subdomains, err1 := strconv.ParseBool(strings.ToLower(trim(fields[1])))
	secure, err2 := strconv.ParseBool(strings.ToLower(trim(fields[3])))
	if err1 != nil || err2 != nil {
		return nil, errors.New("the second and fourth fields must be TRUE or FALSE")
	}
	given := &http.Cookie{
		Path: trim(fields[2]), Name: trim(fields[5]), Value: trim(strings.Join(fields[6:], " ")),
		Secure: secure, HttpOnly: httpOnly,
	}
	if expiry := trim(fields[4]); expiry != "" {
		seconds, err := strconv.ParseFloat(expiry, 64)
		if err != nil {
			return nil, errors.New("the fifth field must be the expiry in seconds since 1970, or 0")
		}
		if seconds > 0 { // some tools write milliseconds, which read as a far future
			given.Expires = time.Unix(int64(min(seconds, 1e11)), 0)
		}
	}
	if given.Name+given.Value == "" {
		return nil, nil
	}
	c, err := convert(given, saved)
	if err != nil {
		return nil, fmt.Errorf("the cookie is invalid: %w", err)
	}
	domain := strings.TrimPrefix(trim(fields[0]), ".")
	if strings.Count(domain, ":") > 1 && isIP(domain) {
		domain = "[" + domain + "]"
	}
	site, err := weburl.Resolve("", "http://"+domain)
	if err != nil || strings.Contains(domain, "/") {
		return nil, errors.New("the first field must be a domain")
	}
	c.domain = weburl.Hostname(site)
	c.hostOnly = !subdomains || isIP(c.domain)
	if !strings.HasPrefix(c.path, "/") {
		c.path = "/"
	}
	return c, nil
}

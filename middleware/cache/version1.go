package cache

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/trawl/trawl/middleware/internal/hint"
)

// Version 1 stored one copy of a request for each "state": the sum of the digests of some of its cookies. The first
// has the request's name, and the others the state after it. The account of a log-in form went into the name, or into
// the state if LogIn sent it. This file only finds such copies.

// findVersion1 returns the copy whose state takes in the most cookies. Offline, the first copy will do.
func (c *Cache) findVersion1(q *query) *entry {
	const maxCookies = 6 // each doubles the states to try
	v := q.visitor
	k, states := keyOf(q.req, v.Own, v.Given+v.Form), []uint64{0}
	first := c.folder.read(k, k.name(0))
	if first == nil && v.Form != 0 && q.Checked {
		k, states[0] = q.key, v.Form
		first = c.folder.read(k, k.name(0))
	}
	if first.close(); first == nil || first.Run != 0 {
		return nil
	}
	var digests []uint64
	for i, sent := range v.Issued {
		digests = append(digests, sent.Digest)
		for _, state := range states {
			if i >= len(v.Issued)-maxCookies {
				states = append(states, state+sent.Digest)
			}
		}
	}
	if !c.allFrom(0, digests) {
		return nil
	}
	var e *entry
	for i := len(states) - 1; i >= 0 && e == nil && states[i] != first.State; i-- {
		e = c.folder.read(k, fmt.Sprintf("%s-%x", k.name(0), states[i]))
	}
	// Version 1 did not keep the answer to a repeated request.
	if e == nil && (c.config.Mode == Offline || slices.Contains(states, first.State) && (c.take(k, 0) || !q.Next)) {
		e = c.folder.read(k, k.name(0))
	}
	if e != nil && !e.answers(q.req) {
		e.close()
		return nil
	}
	return e
}

var (
	passwordField = regexp.MustCompile(`(passw(or)?d|passphrase|(\b|_|%5b)(pass|pwd))(%5d|])?(=.|"\s*:\s*"[^"])`)
	oneTimeField  = regexp.MustCompile(`token|[cx]srf|nonce|captcha|form_key|__view|__event`)
)

// accountOf returns the account that version 1 saw in a form, or 0.
func accountOf(body []byte) uint64 {
	var fields []string
	hasPassword := false
	for field := range bytes.FieldsFuncSeq(bytes.ToLower(body), func(r rune) bool { return r == '&' || r == ',' }) {
		start := field[:min(len(field), 100)]
		if hasPassword = hasPassword || passwordField.Match(start); !oneTimeField.Match(start) {
			fields = append(fields, string(field))
		}
	}
	if !hasPassword {
		return 0
	}
	return hint.Digest(fields...)
}

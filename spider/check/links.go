package check

import (
	"net/http"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// How links meet their targets. All of this runs under the checker's lock.

// A target is a URL, and all that the frontier takes for its duplicates. Each hop of a redirect is one.
type target struct {
	url         string
	depth, hops int
	asked       bool

	outcome
	settled bool
	anchors anchors
	waiting []link // until it is settled
}

// An outcome is a target's answer.
type outcome struct {
	status    int
	problem   string
	next      *target // where it redirects to
	leftAlone bool
}

// A link is a page's references to one target.
type link struct {
	source, written string
	target          *target
	references      []reference // nil for a start URL
}

func idOf(url string) frontier.ID { return frontier.Fingerprint(&spider.Request{URL: url}) }

func (c *Checker) targetAt(url string, depth int) *target {
	id := idOf(url)
	t := c.targets[id]
	if t == nil {
		t = &target{url: url, depth: depth}
		t.leftAlone = depth > 0 && c.leavesAlone(url)
		t.settled, c.targets[id] = t.leftAlone, t
	}
	t.depth = min(t.depth, depth)
	return t
}

func (c *Checker) targetOf(req *spider.Request) *target {
	if len(req.Trail.Redirects) > 0 {
		return c.targets[idOf(req.Trail.Redirects[0])]
	}
	return c.targets[idOf(req.URL)]
}

// settle judges the links that have waited for a target, and follows those on its page, if it has one.
func (c *Checker) settle(t *target, p *page, o *output) {
	waiting := t.waiting
	if t.settled, t.waiting = true, nil; p == nil || !c.isOwn(p.url) {
		p = &page{}
	}
	t.anchors = p.anchors
	for _, l := range waiting {
		c.totals.Unreached -= int64(len(l.references))
		c.follow(l, o)
	}
	isHTML := p.anchors != nil
	if isHTML && (t.depth > c.maxDepth || t.depth > 0 && len(c.allow) > 0 && !matchesAny(c.allow, p.url)) {
		return
	} else if isHTML {
		c.totals.Pages++
	}
	for _, m := range p.mentions {
		l := link{source: p.url, written: m.url, references: m.links}
		c.totals.Links += int64(len(m.links))
		if m.invalid != nil {
			l.target = &target{settled: true, outcome: outcome{problem: Broken + ": " + m.invalid.Error()}}
		} else {
			l.target = c.targetAt(m.url, t.depth+1)
		}
		c.follow(l, o)
	}
}

// follow judges a link by the end of its redirects, or has it wait for the first target on the way that has not answered.
func (c *Checker) follow(l link, o *output) {
	end := l.target
	for end.settled && end.next != nil {
		end = end.next
	}
	if end.settled {
		c.judge(l, end, o)
		return
	}
	end.waiting = append(end.waiting, l)
	c.totals.Unreached += int64(len(l.references))
	if end.asked { // Until then each link asks again, for the way by one of them may be cut off as a trap.
		return
	}
	req := spider.Request{URL: end.url, HTMLOnly: true, AlsoTypes: []string{"text/css"}}
	if !c.isOwn(end.url) {
		req.Method, req.HTMLOnly, req.AcceptStatus = http.MethodHead, false, []int{500, 501, 502} // The GET is their one retry.
	}
	o.requests = append(o.requests, req)
}

func (c *Checker) judge(l link, end *target, o *output) {
	if end.leftAlone && l.references != nil {
		c.totals.LeftAlone += int64(len(l.references))
		return
	}
	if l.references == nil {
		l.references = []reference{{}}
	}
	for _, ref := range l.references {
		status, problem := end.status, end.problem
		switch {
		case end.leftAlone:
			problem = NotChecked + ": it leads to " + weburl.Redact(end.url) + ", which is to be left alone"
		case problem != "":
		case end.anchors.lack(ref.fragment):
			problem = Broken + ": the page has no such fragment"
		case !c.options.All || l.source == "":
			continue
		case end != l.target:
			status, problem = l.target.status, Redirect+": to "+weburl.Redact(end.url)
		}
		row := Row{Source: l.source, Target: weburl.Redact(l.written), Problem: problem, Text: ref.text}
		if ref.fragment != "" {
			row.Target += "#" + ref.fragment
		}
		if status != 0 {
			row.Status = new(status)
		}
		switch o.rows = append(o.rows, row); row.Kind() {
		case Broken:
			c.totals.Broken++
		case NotChecked:
			c.totals.NotChecked++
		}
	}
}

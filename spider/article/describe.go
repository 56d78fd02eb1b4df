package article

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/internal/maintext"
)

// A description has the places where a page may say what it is.
type description struct {
	whole    spider.Selection
	meta     map[string]string // by name or property, in lower case
	work     spider.Selection  // the article or post in JSON-LD
	headline string
	byline   []spider.Selection // the short blocks around the headline, the nearest first
}

var workType = regexp.MustCompile(`Article|Posting|Report|Recipe|Question|^Review$`)

func describe(whole spider.Selection, blocks *maintext.Page) Article {
	d := description{whole: whole, meta: map[string]string{}}
	for meta := range whole.CSS("meta[content]") {
		name := strings.ToLower(cmp.Or(meta.Attr("", "property"), meta.Attr("", "name"), meta.Attr("", "http-equiv")))
		d.meta[name] = cmp.Or(d.meta[name], clean(meta.Attr("", "content")))
	}
	things, _ := extract.JSONLD(whole, "") // a block beyond repair says nothing
	for thing := range things {
		for _, work := range append([]spider.Selection{thing}, thing.JSON("mainEntity").All()...) {
			if slices.ContainsFunc(work.JSON(`\@type`).Texts(), workType.MatchString) && d.work == (spider.Selection{}) {
				d.work = work
			}
		}
	}
	if n := blocks.Headline(); n != nil {
		d.headline = clean(blocks.HeadlineText())
	}
	for _, n := range blocks.NearHeadline() {
		d.byline = append(d.byline, whole.At(n))
	}
	language := cmp.Or(strings.TrimSpace(whole.Attr("html", "lang")), d.meta["content-language"], d.meta["og:locale"])
	return Article{
		Title: d.title(), Author: d.author(), Published: d.published(), Language: strings.ReplaceAll(language, "_", "-"),
	}
}

func clean(text string) string { return strings.Join(strings.Fields(html.UnescapeString(text)), " ") }

var titleSeparator = regexp.MustCompile(` [-|–—·•»:/]+ `)

// title is the headline, or else the page's title without the site's name.
func (d description) title() string {
	title := cmp.Or(clean(d.work.JSON("headline").Text()), d.meta["og:title"], clean(d.whole.Text("head > title")))
	if d.headline != "" && (title == "" || !strings.EqualFold(d.headline, d.meta["og:site_name"])) {
		return d.headline
	}
	if cuts := titleSeparator.FindAllStringIndex(title, -1); cuts != nil {
		last := cuts[len(cuts)-1]
		if rest := title[last[1]:]; strings.EqualFold(rest, d.meta["og:site_name"]) || len(rest) < last[0] {
			return title[:last[0]]
		}
	}
	return title
}

var (
	byPrefix = regexp.MustCompile(`(?i)^(?:(?:written|posted|published|words|story) )?(?:by|author)\b:? *`)
	// byNames matches "By" and names of two to four capitalised words.
	byNames   = regexp.MustCompile(`(?:^|[^\pL ] |(?i:written|posted|published) )[Bb][Yy]:? (` + name + `(?:(?:, | and | & )` + name + `)*)`)
	notAName  = regexp.MustCompile(`(?i)://|^www\.|\w@\w|^(admin|administrator|author|unknown|none|null)$|^\PL*$`)
	afterName = regexp.MustCompile(` (?:[-|–—·•/]|on|On|Published|Updated|Last) .*`)
)

const isByline = `xpath:self::*[contains(@class, "byline") or contains(@class, "author")]`

const name = `\p{Lu}[\pL.'’-]*(?: \p{Lu}[\pL.'’-]*){1,2}`

func (d description) author() string {
	var names []string
	for author := range d.work.JSON("author") {
		name := author.String()
		if strings.HasPrefix(name, "{") {
			name = d.work.JSON("author.name").Text()
			names = append(names, d.work.JSON("author.name").Texts()...)
		} else {
			names = append(names, name)
		}
	}
	if found := d.joinNames(names...); found != "" {
		return found
	}
	if post, ok := d.whole.CSS(`[itemtype$=Posting], [itemtype$=Article], [itemtype$=Question]`).First(); ok {
		if author, ok := post.CSS("[itemprop~=author]").First(); ok {
			if found := d.joinNames(cmp.Or(author.Attr("[itemprop=name]", "content"), author.Text("[itemprop=name]"),
				author.Attr("", "content"), author.String())); found != "" {
				return found
			}
		}
	}
	for _, block := range d.byline {
		const marked = `[rel~=author], a[href*="/author/"], a[href*="/authors/"], .author-name, .byline, .author`
		if found := d.joinNames(cmp.Or(block.Text(marked), block.Text(isByline))); found != "" {
			return found
		}
		if match := byNames.FindStringSubmatch(block.String()); match != nil {
			return d.joinNames(match[1])
		}
	}
	if d.meta["og:type"] != "article" && d.work == (spider.Selection{}) {
		return "" // on other pages the tag names the site's owner
	}
	return cmp.Or(d.joinNames(d.meta["author"]), d.joinNames(d.meta["article:author"]))
}

// joinNames leaves out what is no name, such as a URL or a sentence.
func (d description) joinNames(texts ...string) string {
	var names []string
	for _, text := range texts[:min(len(texts), 50)] {
		text = afterName.ReplaceAllString(byPrefix.ReplaceAllString(clean(text), ""), "")
		if len(text) < 80 && !notAName.MatchString(text) && !slices.Contains(names, text) {
			names = append(names, text)
		}
	}
	return strings.Join(names, ", ")
}

var (
	writtenDate = regexp.MustCompile(`\d{4}-\d\d-\d\d|\pL{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d?(?:st|nd|rd|th|\.)? \pL{3,9}\.?,? \d{4}`)
	revised     = regexp.MustCompile(`(?i)updated|modified|reviewed|edited`)
)

func (d description) published() time.Time {
	texts := []string{d.work.JSON("datePublished").Text(), d.work.JSON("dateCreated").Text()}
	if marked, ok := d.whole.CSS("[itemprop~=datePublished]").First(); ok && d.whole.Has(`[itemtype$=Posting], [itemtype$=Article], [itemtype$=Question]`) {
		texts = append(texts, cmp.Or(marked.Attr("", "content"), marked.Attr("", "datetime"), marked.String()))
	}
	for _, name := range []string{"article:published_time", "citation_publication_date", "dc.date.issued", "pubdate"} {
		texts = append(texts, d.meta[name])
	}
	for _, block := range d.byline {
		text := block.String()
		if at := revised.FindStringIndex(text); at != nil {
			texts = append(texts, writtenDate.FindString(text[:at[0]]))
		} else {
			texts = append(texts, block.Attr("time", "datetime"), writtenDate.FindString(text))
		}
	}
	for _, text := range texts {
		for _, form := range []string{text, writtenDate.FindString(text)} {
			// Years before the web's are the zero values of sites' own software.
			if t, err := extract.ParseTime(form, ""); err == nil && t.Year() > 1970 {
				return t
			}
		}
	}
	return time.Time{}
}

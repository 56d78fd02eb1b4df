package article

import (
	"cmp"
	"html"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/internal/maintext"
)

// A description has the places where a page may say what it is, from the most trusted.
type description struct {
	work   spider.Selection    // the article or post in JSON-LD
	post   spider.Selection    // the same in microdata
	meta   map[string][]string // by name or property, in lower case
	byline []spider.Selection  // the short blocks around the headline
	isPost bool                // the page is one article or thread, so a name or a date on it is not that of an entry
}

var workType = regexp.MustCompile(`Article|Posting|Report|Recipe|Question|^Review$`)

func describe(whole spider.Selection, blocks *maintext.Page) Article {
	d := description{meta: map[string][]string{}, isPost: blocks.IsPost()}
	for meta := range whole.CSS("meta[content]") {
		name := strings.ToLower(cmp.Or(meta.Attr("", "property"), meta.Attr("", "name"), meta.Attr("", "http-equiv")))
		d.meta[name] = append(d.meta[name], meta.Attr("", "content"))
	}
	things, _ := extract.JSONLD(whole, "") // a block beyond repair says nothing
	var works []spider.Selection
	for thing := range things {
		works = slices.AppendSeq(append(works, thing), iter.Seq[spider.Selection](thing.JSON("mainEntity")))
	}
	isWork := func(s spider.Selection) bool {
		return slices.ContainsFunc(s.JSON(`\@type`).Texts(), workType.MatchString)
	}
	if i := slices.IndexFunc(works, isWork); i >= 0 {
		d.work = works[i]
	}
	if d.isPost {
		d.post, _ = whole.CSS(`[itemtype$=Posting], [itemtype$=Article], [itemtype$=Question]`).First()
		for _, n := range blocks.NearHeadline() {
			d.byline = append(d.byline, whole.At(n))
		}
	}
	language := cmp.Or(clean(whole.Attr("html", "lang")), d.tag("content-language"), d.tag("og:locale"))
	return Article{
		Title:  d.title(clean(whole.Text("title:not(svg title)")), blocks.HeadlineText()),
		Byline: d.author(), Published: d.published(), Language: strings.ReplaceAll(language, "_", "-"),
	}
}

// tag returns the content of the first <meta> with a name.
func (d description) tag(name string) string { return clean(cmp.Or(d.meta[name]...)) }

// clean also undoes the second escaping that templates give to metadata.
func clean(text string) string { return strings.Join(strings.Fields(html.UnescapeString(text)), " ") }

var titleSeparator = regexp.MustCompile(` [-|–—·•»:/]+ `)

// title is the headline, unless that is the site's name, or else the page's title without that name.
func (d description) title(inHead, headline string) string {
	title, site := cmp.Or(clean(d.work.JSON("headline").Text()), d.tag("og:title"), inHead), d.tag("og:site_name")
	if cuts := titleSeparator.FindAllStringIndex(title, -1); cuts != nil {
		first, last := cuts[0], cuts[len(cuts)-1]
		if rest := title[last[1]:]; strings.EqualFold(title[:first[0]], site) {
			title = title[first[1]:]
		} else if strings.EqualFold(rest, site) || len(rest) < last[0] {
			title, site = title[:last[0]], rest
		}
	}
	if title == "" || headline != "" && !strings.EqualFold(headline, site) {
		return headline
	}
	return title
}

const (
	personName = `\p{Lu}[\pL.'’-]*(?: \p{Lu}[\pL.'’-]*){1,2}`
	// markedAuthor matches within a byline, and isAuthor the byline itself.
	markedAuthor = `[rel~=author], a[href*="/author/"], a[href*="/authors/"], .author-name, .byline, .author, .username`
	isAuthor     = `xpath:self::*[contains(@class, "byline") or contains(@class, "author") or contains(@class, "username")]`
)

var (
	byNames = regexp.MustCompile(
		`(?:^|[^\pL ] |(?i:written|posted|published) )[Bb][Yy]:? (` + personName + `(?:(?:, | and | & )` + personName + `)*)`)
	aroundName = regexp.MustCompile(`(?i)^((written|posted|published|words|story) )?(by|author)\b:? *| ([-|–—·•/]|on|published|updated|last) .*`)
	notAName   = regexp.MustCompile(`(?i)://|^www\.|\w@\w|\d,? \d|:$|^(admin|administrator|unknown|undefined|none|null|about the author)$|^\PL*$`)
)

func (d description) author() string {
	marked, _ := d.post.CSS("[itemprop~=author]").First()
	sources := [][]string{
		d.work.JSON("author.name").Texts(),
		slices.DeleteFunc(d.work.JSON("author").Texts(), func(text string) bool { return strings.HasPrefix(text, "{") }),
		d.meta["citation_author"],
		{cmp.Or(marked.Attr("[itemprop=name]", "content"), marked.Text("[itemprop=name]"), marked.Attr("", "content"),
			marked.String())},
	}
	for _, block := range d.byline {
		sources = append(sources, []string{block.Text(markedAuthor)})
		if match := byNames.FindStringSubmatch(block.String()); match != nil {
			sources = append(sources, match[1:])
		}
		sources = append(sources, []string{block.Text(isAuthor)})
	}
	if d.isPost { // on other pages these name the site's owner
		sources = append(sources, d.meta["author"], d.meta["article:author"], d.meta["dc.creator"])
	}
	for _, texts := range sources {
		var names []string
		for _, text := range texts[:min(len(texts), 50)] {
			text = aroundName.ReplaceAllString(clean(text), "")
			if len(text) < 80 && !notAName.MatchString(text) && !slices.Contains(names, text) {
				names = append(names, text)
			}
		}
		if names != nil {
			return strings.Join(names, ", ")
		}
	}
	return ""
}

var (
	writtenDate = regexp.MustCompile(
		`\d{4}-\d\d-\d\d|\pL{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d?(?:st|nd|rd|th|\.)? \pL{3,9}\.?,? \d{4}`)
	revised = regexp.MustCompile(`(?i)updated|modified|reviewed|edited|joined`)
)

// published never takes the date of a revision.
func (d description) published() time.Time {
	marked, _ := d.post.CSS("[itemprop~=datePublished]").First()
	texts := []string{
		d.work.JSON("datePublished").Text(), d.work.JSON("dateCreated").Text(),
		marked.Attr("", "content"), marked.Attr("", "datetime"), marked.String(),
		d.tag("article:published_time"), d.tag("citation_publication_date"), d.tag("dc.date.issued"), d.tag("pubdate"),
	}
	for _, block := range d.byline {
		text := block.String()
		if at := revised.FindStringIndex(text); at != nil {
			texts = append(texts, writtenDate.FindString(text[:at[0]]))
		} else {
			texts = append(texts, block.Attr("", "datetime"), block.Attr("time", "datetime"), writtenDate.FindString(text))
		}
	}
	if d.isPost {
		texts = append(texts, d.tag("date"))
	}
	for _, text := range texts {
		for _, form := range []string{text, writtenDate.FindString(text)} {
			if t, err := extract.ParseTime(form, ""); err == nil && t.Year() > 1970 { // earlier ones are zero values
				return t
			}
		}
	}
	return time.Time{}
}

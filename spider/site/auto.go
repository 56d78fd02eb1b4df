package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/product"
)

const (
	autoProduct   = "product"
	autoArticle   = "article"
	markdownField = "markdown"
)

// autoFields are those after url, and before markdown.
var autoFields = map[string][]string{
	autoProduct: {"name", "price", "currency", "availability", "sku", "gtin", "brand", "image", "description"},
	autoArticle: {"title", "author", "published", "language"},
}

func (k *kind) wantsMarkdown() bool { return k.Markdown || k.Auto == autoArticle }

func (k *kind) readsPDF() bool {
	return k.wantsMarkdown() && k.Auto != autoProduct && k.plan.PDF != nil
}

func (k *kind) checkAuto() {
	p, wholePage := k.plan, errors.New("it is of a whole page, and each gives items for its parts; leave out one")
	switch {
	case k.Auto != "" && autoFields[k.Auto] == nil:
		p.refuse(k.key.at("auto"), errors.New("give product or article"))
	case k.Auto != "" && k.Each != "":
		p.refuse(k.key.at("auto"), wholePage)
	case k.Markdown && k.Each != "":
		p.refuse(k.key.at("markdown"), wholePage)
	case k.Main != "" && !k.wantsMarkdown():
		p.refuse(k.key.at("main"), errors.New("it says where markdown takes the text from; add markdown"))
	case k.Main != "":
		p.checkSelector(k.key.at("main"), k.Main, false)
		k.mainCounter = k.expect(countMain, "main", k.Main, false)
	}
}

// wholePage returns the fields that take no selector, or nil if the page gives no item. Markdown comes last.
func (r *reading) wholePage(res *spider.Response) (Item, error) {
	item := make(Item, 0, 4+len(r.fields))
	switch {
	case !res.IsHTML() && r.fields == nil && r.detail == nil:
		return nil, nil
	case r.Auto == autoProduct:
		found, ok := product.Read(res)
		if !ok {
			return nil, nil
		}
		object, err := json.Marshal(found)
		if err != nil {
			return nil, err
		}
		item = fieldsOf(string(object))[1:] // after its url
	case r.summary:
		item = append(item, Field{"status", res.Status}, Field{"title", res.Text("title")})
	}
	if !r.wantsMarkdown() || !res.IsHTML() {
		return item, nil
	}
	a, err := r.article(res)
	return r.withArticle(item, a), err
}

// article reads no more than is wanted. A page without the main selector's match has no text.
func (r *reading) article(res *spider.Response) (a article.Article, err error) {
	convert := r.plan.Markdown
	if convert == nil {
		convert = article.Markdown
	}
	if r.Main == "" && r.Auto != autoArticle {
		a.Markdown, err = convert(res)
	} else if a, err = article.ReadMain(res, r.Main); errors.Is(err, article.ErrNoMain) {
		return a, nil
	} else if r.Main != "" {
		spider.Count(r.ctx, r.mainCounter)
	}
	if err != nil {
		err = fmt.Errorf("markdown: %w", err)
	}
	return a, err
}

func (k *kind) withArticle(item Item, a article.Article) Item {
	if k.Auto != autoArticle {
		return append(item, Field{markdownField, a.Markdown})
	}
	return append(item, Field{"title", orNull(a.Title)}, Field{"author", orNull(a.Byline)},
		Field{"published", dateOf(a.Published)}, Field{"language", orNull(a.Language)},
		Field{markdownField, orNull(a.Markdown)})
}

// pdf returns the record of a PDF, in which no selector finds anything.
func (r *reading) pdf() (record, error) {
	a, err := r.plan.PDF(r.ctx, r.res)
	var item Item
	if r.summary {
		item = Item{{"status", r.res.Status}, {"title", a.Title}}
	}
	return record{fields: markdownLast(r.withNulls(r.withArticle(item, a), weburl.Redact(r.res.Request.URL)))}, err
}

// markdownLast moves the long text behind the other fields.
func markdownLast(item Item) Item {
	i := item.index(markdownField)
	if i < 0 {
		return item
	}
	text := item[i]
	return append(slices.Delete(item, i, i+1), text)
}

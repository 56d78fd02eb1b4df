package product

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/jsliteral"
)

// A page's state may be megabytes. So the product's name is looked at in only so many places, and only so many objects
// are read, each within so many bytes of the name.
const (
	maxPlaces  = 64
	maxObjects = 6
	maxReach   = 24 << 10
)

// readState returns what is said by the objects in the page's scripts that have the product's name: its state, and what
// it tells its analytics.
func (e *evidence) readState() (claims []claim) {
	name := e.name()
	if name == "" { // a page that only its scripts fill
		name = titleParts.Split(e.documentTitle, 2)[0]
	}
	needle, wanted := unescapedPart(name), wordingOf(name)
	places, objects := 0, 0
	for _, script := range e.scripts {
		if len(needle) < 4 || isJSONLD(script) {
			continue
		}
		code := dom.Text(script)
		for at := 0; places < maxPlaces && objects < maxObjects; places++ {
			next := strings.Index(code[at:], needle)
			if next < 0 {
				break
			}
			at += next + len(needle)
			quote := strings.LastIndexAny(code[max(at-maxTitle, 0):at], `"'`)
			if quote += max(at-maxTitle, 0); quote < 0 || !followsNameKey(code[:quote]) {
				continue
			}
			objects++
			if c := claimOfObject(objectAround(code, quote)); wordingOf(c.name).likeness(wanted) >= 0.7 {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

var titleParts = regexp.MustCompile(` [-|–—·] `)

// unescapedPart returns the start of a name that a script is likely to write as it is.
func unescapedPart(name string) string {
	end := strings.IndexAny(name+"/", `/\"'&<>®™’–`)
	if plain := strings.IndexFunc(name[:end], func(r rune) bool { return r > '~' }); plain >= 8 {
		end = plain
	}
	return name[:min(end, 24)]
}

func followsNameKey(code string) bool {
	tail, found := strings.CutSuffix(strings.TrimSpace(code[max(len(code)-24, 0):]), ":")
	tail = strings.ToLower(strings.TrimRight(tail, `"' `))
	return found && (strings.HasSuffix(tail, "name") || strings.HasSuffix(tail, "title"))
}

// objectAround returns as JSON the object that has a string at some place, or "" if that is no literal.
func objectAround(code string, at int) string {
	start, end := bracketFrom(code, at-1, -1, '}', '{'), bracketFrom(code, at, 1, '{', '}')
	if start < 0 || end < 0 {
		return ""
	}
	object := code[start : end+1]
	if !gjson.Valid(object) {
		object, _ = jsliteral.ToJSON(object)
	}
	return object
}

// bracketFrom steps through code until it leaves the brackets that it is in, and returns where, or -1.
func bracketFrom(code string, from, step int, enter, leave byte) int {
	var quote byte
	for i, depth := from, 0; max(from-maxReach, 0) <= i && i < min(from+maxReach, len(code)); i += step {
		switch c := code[i]; {
		case c == '"' || c == '\'':
			isEscaped := (i-len(strings.TrimRight(code[:i], `\`)))%2 == 1
			if quote == 0 {
				quote = c
			} else if c == quote && !isEscaped {
				quote = 0
			}
		case quote != 0:
		case c == enter:
			depth++
		case c == leave:
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// priceKeys name the price in an object, the likeliest first.
var priceKeys = []string{
	"saleprice", "salesprice", "finalprice", "currentprice", "sellingprice", "specialprice", "price", "productprice",
	"unitprice", "prices",
}

func claimOfObject(object string) claim {
	members := membersOf(gjson.Parse(object))
	text := func(keys ...string) string {
		for _, key := range keys {
			if value := members[key]; value.Type == gjson.String && value.Str != "" || value.Type == gjson.Number {
				return strings.TrimSpace(value.String())
			}
		}
		return ""
	}
	c := claim{
		name:        plain(text("name", "productname", "itemname", "title", "producttitle", "displayname")),
		sku:         text("sku", "productsku", "skucode", "articlenumber", "itemnumber", "productcode"),
		image:       text("image", "imageurl"),
		description: plain(text("description")),
		gtin:        text("gtin", "gtin13", "ean", "upc", "barcode"),
		brand:       plain(cmp.Or(text("brand", "brandname", "itembrand"), members["brand"].Get("name").Str)),
	}
	o := offer{currency: text("currency", "currencycode", "pricecurrency")}
	o.availability = availabilityOf(text("availability"))
	switch cmp.Or(members["instock"].Raw, members["available"].Raw) {
	case "true":
		o.availability = InStock
	case "false":
		o.availability = OutOfStock
	}
	amount := text(priceKeys...)
	i := slices.IndexFunc(priceKeys, func(key string) bool { return members[key].IsObject() })
	if i >= 0 && amount == "" {
		members = membersOf(members[priceKeys[i]])
		amount = cmp.Or(text(priceKeys...), text("current", "value", "amount"))
		o.currency = cmp.Or(text("currency", "currencycode"), o.currency)
	}
	o.amount, o.mayBeCents = amountOf(amount), len(amount) > 2 && !strings.ContainsAny(amount, ".,")
	c.offers = []offer{o}
	return c
}

// membersOf returns an object's members by their names in lower case and without underscores.
func membersOf(object gjson.Result) map[string]gjson.Result {
	members := map[string]gjson.Result{}
	for key, value := range object.ForEach {
		members[strings.ToLower(strings.ReplaceAll(key.Str, "_", ""))] = value
	}
	return members
}

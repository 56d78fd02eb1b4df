package extract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider/internal/currency"
)

// A Price is an amount of money, with the digits that the page had.
type Price struct {
	Amount json.Number `json:"amount"`

	// Currency is an ISO 4217 code. For a sign that several currencies share, such as $ or kr, it is the field's
	// currency tag, or else that sign. It is empty if neither the page nor a tag names one.
	Currency string `json:"currency"`
}

// ParsePrice reads the one amount in a text, such as "1.234,56 €" or "Rs. 499". The locale may be empty.
func ParsePrice(text, locale string) (Price, error) {
	l, err := localeNamed(locale)
	if err != nil {
		return Price{}, err
	}
	var price Price
	n, err := l.parseNumber(text)
	if err == nil {
		price, err = n.price("")
	}
	if err != nil {
		return Price{}, fmt.Errorf("price %.80q: %w", text, err)
	}
	return price, nil
}

// Float returns the nearest float64 to the amount.
func (p Price) Float() float64 {
	x, _ := p.Amount.Float64()
	return x
}

// String returns the amount and the currency, such as "12.50 EUR".
func (p Price) String() string { return strings.TrimSpace(string(p.Amount) + " " + p.Currency) }

// price takes the currency from the words beside the number: a code if there is one, as in "$5 CAD".
func (n number) price(assumed string) (Price, error) {
	before := strings.TrimRight(n.before, " ")
	sign := lastWord(before)
	after := strings.TrimLeft(n.after, " .,-") // as in 499,- kr
	suffix, after, _ := strings.Cut(after, " ")
	suffix, _, _ = strings.Cut(suffix, "/")
	further, _, _ := strings.Cut(after, " ")
	if slices.Contains([]string{"p", "c", "¢", "ct", "cent", "cents", "pence"}, strings.TrimRight(suffix, ".,)")) &&
		!currency.Is(sign) {
		return Price{}, fmt.Errorf("%w: it may be in hundredths; read it as a number", ErrAmbiguous)
	}

	code, shared := currency.Unspaced(before, strings.TrimLeft(n.after, " "))
	for _, words := range [][2]string{{sign, lastWord(before[:len(before)-len(sign)])}, {suffix, further}} {
		nearCode, nearSign := currency.Of(words[0])
		if nearSign != "" {
			nearCode, _ = currency.Of(words[1])
			nearCode = cmp.Or(nearCode, currency.OfSign(words[1]+nearSign)) // US $5
		}
		code, shared = cmp.Or(code, nearCode), cmp.Or(shared, nearSign)
	}
	if shared != "" && strings.Contains("ALL TOP TRY PEN GEL MOP SOS", code) { // beside a sign, those are words
		code = ""
	}
	return Price{Amount: json.Number(n.value), Currency: cmp.Or(code, assumed, shared)}, nil
}

func isSpaceOrCurrencySign(r rune) bool { return r == ' ' || currency.IsSign(r) }

// Package currency knows the signs, names and codes that stand beside an amount of money.
package currency

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// unspacedNames are those of currencies in scripts that put no space between words, each before any that it starts
// with. Several currencies share the one without a code.
var unspacedNames = [][2]string{
	{"元人民币", "CNY"}, {"元人民幣", "CNY"}, {"人民币", "CNY"}, {"人民幣", "CNY"}, {"人民元", "CNY"},
	{"元新台幣", "TWD"}, {"新台幣", "TWD"}, {"新臺幣", "TWD"}, {"新台币", "TWD"}, {"台幣", "TWD"},
	{"元港币", "HKD"}, {"元港幣", "HKD"}, {"港元", "HKD"}, {"港币", "HKD"}, {"港幣", "HKD"},
	{"美元", "USD"}, {"美金", "USD"}, {"米ドル", "USD"}, {"欧元", "EUR"}, {"歐元", "EUR"}, {"ユーロ", "EUR"},
	{"英镑", "GBP"}, {"英鎊", "GBP"}, {"日元", "JPY"}, {"日圓", "JPY"}, {"円", "JPY"},
	{"韩元", "KRW"}, {"韓元", "KRW"}, {"원", "KRW"}, {"澳元", "AUD"}, {"加元", "CAD"}, {"บาท", "THB"},
	{"元", ""}, {"ドル", ""},
}

// Unspaced is [Of] for one of those names right beside a number, as in 售价48元起.
func Unspaced(before, after string) (code, shared string) {
	first, _ := utf8.DecodeRuneInString(after)
	if last, _ := utf8.DecodeLastRuneInString(before); !unicode.Is(unicode.Lo, first) && !unicode.Is(unicode.Lo, last) {
		return "", ""
	}
	for _, name := range unspacedNames {
		if strings.HasPrefix(after, name[0]) || strings.HasSuffix(before, name[0]) {
			if name[1] == "" {
				return "", name[0]
			}
			return name[1], ""
		}
	}
	return "", ""
}

// Of returns the code that a word stands for, or else the sign in it that several currencies share.
func Of(word string) (code, shared string) {
	if word = strings.TrimFunc(word, unicode.IsPunct); word == "" {
		return "", ""
	}
	if code := OfSign(word); code != "" {
		return code, ""
	}
	switch strings.ToLower(word) {
	case "kr", "rs", "fr", "lei", "c$", "dollar", "dollars", "peso", "pesos", "rupee", "rupees":
		return "", word
	}
	letters := strings.TrimFunc(word, IsSign)
	if len(letters) == 3 && letters == strings.ToUpper(letters) && Check(letters) == nil {
		return letters, ""
	}
	if i := strings.IndexFunc(word, IsSign); i >= 0 {
		_, size := utf8.DecodeRuneInString(word[i:])
		sign := word[i : i+size]
		if code := OfSign(sign); code != "" {
			return code, ""
		}
		return "", sign
	}
	return "", ""
}

// signs has the code of each sign or name that only one currency has, in lower case.
var signs = func() map[string]string {
	const list = "€=EUR euro=EUR euros=EUR £=GBP e£=EGP ₹=INR ₽=RUB руб=RUB ₴=UAH грн=UAH ₺=TRY tl=TRY ₩=KRW" +
		" ₪=ILS ₫=VND đ=VND ฿=THB ₱=PHP ₦=NGN ₸=KZT zł=PLN kč=CZK ft=HUF лв=BGN rp=IDR rm=MYR sfr=CHF us$=USD" +
		" $us=USD ca$=CAD cdn$=CAD a$=AUD au$=AUD nz$=NZD hk$=HKD s$=SGD nt$=TWD mx$=MXN r$=BRL cn¥=CNY jp¥=JPY" +
		" rmb=CNY yuan=CNY yen=JPY рубль=RUB рубля=RUB рублей=RUB тг=KZT тенге=KZT сум=UZS ksh=KES vnđ=VND" +
		" ر.س=SAR د.إ=AED د.ك=KWD ر.ق=QAR ج.م=EGP"
	codes := map[string]string{}
	for pair := range strings.FieldsSeq(list) {
		sign, code, _ := strings.Cut(pair, "=")
		codes[sign] = code
	}
	return codes
}()

// OfSign returns the code of a sign that only one currency has, or "".
func OfSign(sign string) string {
	if sign == "ft" { // feet, unlike Ft
		return ""
	}
	return signs[strings.ToLower(sign)]
}

// Is reports whether a word names a currency.
func Is(word string) bool {
	code, shared := Of(word)
	return code != "" || shared != ""
}

// Check refuses a code that is neither empty nor one of ISO 4217.
func Check(code string) error {
	if _, err := currency.ParseISO(code); code != "" && (err != nil || code != strings.ToUpper(code)) {
		return fmt.Errorf("unknown currency %q; write a code such as USD", code)
	}
	return nil
}

// Decimals returns how many decimals the amounts of a currency have, which is 2 for an unknown code.
func Decimals(code string) int {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return 2
	}
	decimals, _ := currency.Standard.Rounding(unit)
	return decimals
}

// IsSign reports whether r is a sign such as $.
func IsSign(r rune) bool { return unicode.Is(unicode.Sc, r) }

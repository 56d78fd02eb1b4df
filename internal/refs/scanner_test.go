package refs

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

// agree compares the tags with those of the library's tokenizer.
func agree(t *testing.T, source string) {
	if strings.ContainsAny(source, "\x00\r") { // which the library respells, and a URL's parser passes over
		return
	}
	var want, got []string
	tokens := html.NewTokenizer(strings.NewReader(source))
	s := scanner{rest: source}
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if token := tokens.Token(); kind == html.EndTagToken {
			want = append(want, "/"+token.Data)
		} else if kind == html.StartTagToken || kind == html.SelfClosingTagToken {
			want = append(want, token.Data+" "+firstValue(token, "b"))
			if token.Data != "style" {
				tokens.NextIsNotRawText()
			}
		}
	}
	for s.rest != "" {
		if s.next(); s.name != "" && s.isEnd {
			got = append(got, "/"+s.name)
		} else if s.name != "" {
			if got = append(got, s.name+" "+s.get("b")); s.name == "style" {
				s.rawText()
			}
		}
	}
	require.Equal(t, want, got, "%q", source)
}

func firstValue(token html.Token, name string) string {
	for _, attribute := range token.Attr {
		if attribute.Key == name {
			return attribute.Val
		}
	}
	return ""
}

func TestTheScannerAgreesWithTheTokenizer(t *testing.T) {
	t.Parallel()
	pieces := strings.Split(`<a|<A b=|<a b="|</a|<|>|>|/| | |=|"|'|b|B=|<!--|-->|--|-|!|<!|<?|</|<style>|</STYLE|&amp;|&copy|&#39;|x`, "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var source strings.Builder
		for range random.IntN(14) {
			source.WriteString(pieces[random.IntN(len(pieces))])
		}
		agree(t, source.String()+"><a b=end>")
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(`<!-- a --!><A B='&amp;&copy=' c/><style></style x=">"></a>`)
	f.Fuzz(agree)
}

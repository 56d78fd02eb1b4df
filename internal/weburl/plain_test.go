package weburl

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// checkPlain reports whether the shortcut took the link, and fails if it then differs from the standard.
func checkPlain(t *testing.T, base, ref string) bool {
	t.Helper()
	base, _ = resolveByStandard("", base)
	got, ok := resolvePlain(base, ref)
	if ok {
		want, err := resolveByStandard(base, ref)
		require.NoError(t, err, "%q on %q", ref, base)
		require.Equal(t, want, got, "%q on %q", ref, base)
	}
	return ok
}

func TestPlainLinksResolveByTheStandard(t *testing.T) {
	pieces := strings.Fields(`http:// https:// // / / / ./ ../ . .. %2e %2E % ? ? # : :80 :443 :081 :8080 @ a a b.test
		A 1 127.0.0.1 1.2.3 0x1 xn-- - _ ' ^ | [ ] \ é c| & =`)
	pieces = append(pieces, " ", "\n", "\xe9")
	random := rand.New(rand.NewPCG(1, 2))
	join := func(most int) (s string) {
		for range random.IntN(most + 1) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	taken := 0
	for range 10000 {
		base := "http://me@shop.test/" + join(5)
		for _, ref := range []string{join(5), pieces[random.IntN(3)] + join(2), pieces[random.IntN(3)] + join(3) + "/" + join(2)} {
			if checkPlain(t, base, ref) {
				taken++
			}
		}
	}
	assert.Greater(t, taken, 4000)
}

func FuzzPlain(f *testing.F) {
	for _, ref := range []string{"../a.html#b", "//a.test:81/b?c", "https://127.0.0.1/", "?a", "./a/b"} {
		f.Add(testBase, ref)
	}
	f.Fuzz(func(t *testing.T, base, ref string) { checkPlain(t, base, ref) })
}

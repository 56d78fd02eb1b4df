package form

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The pieces have no misnested formatting, which moves a control out of its form in browsers as in the tree.
func TestTheTreeSufficesWhereTheSourceIsNotRead(t *testing.T) {
	pieces := strings.Fields(`<form> <form> </form> </form> <input> <input> <div> </div> <table> </table> <tr> <td>
		</td> <p> <li> <button> </button> <span> </span> <h1> </h1> </body> x`)
	random, checked := rand.New(rand.NewPCG(1, 2)), 0
	for range 4000 {
		source := "<!doctype html>"
		for i := range 12 {
			piece := pieces[random.IntN(len(pieces))]
			if i == 3 {
				piece = "<form>"
			}
			if piece == "<form>" || piece == "<input>" || piece == "<button>" {
				piece = fmt.Sprintf("%s id=%d>", piece[:len(piece)-1], i)
			}
			source += piece
		}
		root, err := html.Parse(strings.NewReader(source))
		require.NoError(t, err)
		tags := slices.DeleteFunc(slices.Collect(elements(root)), func(n *html.Node) bool { return !has(n, "id") })
		if slices.ContainsFunc(tags, mayOutlastItsElement) {
			continue
		}
		for n, form := range openAt(tags, source) {
			if form != nil && n.DataAtom != atom.Form {
				checked++
				require.True(t, form == ancestor(n, atom.Form), source)
			}
		}
	}
	assert.Greater(t, checked, 100)
}

package spider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type decodedBook struct {
	Title string
	ID    int64 `json:"book_id"`
}

func decoded[T any](t *testing.T, from interface{ Decode(v any) error }) (value T) {
	t.Helper()
	require.NoError(t, from.Decode(&value))
	return value
}

func TestDecode(t *testing.T) {
	res := typedPage("application/json", `{"books": [{"title": "Dune", "book_id": 9007199254740993}, {"title": "Emma"}],
		"one": [[1, 2]], "code": "007", "sold": true}`)
	books := []decodedBook{{"Dune", 9007199254740993}, {"Emma", 0}}
	assert.Equal(t, books[0], decoded[decodedBook](t, res.JSON("books.0")))
	assert.Equal(t, books, decoded[[]decodedBook](t, res.JSON("books")))
	assert.Equal(t, books, decoded[struct{ Books []decodedBook }](t, res.Root()).Books)
	assert.Equal(t, [][]int{{1, 2}}, decoded[[][]int](t, res.JSON("one")))
	assert.Equal(t, "007", decoded[string](t, res.JSON("code")))
	assert.True(t, decoded[bool](t, res.JSON("sold")))
	assert.Equal(t, []int{}, decoded[[]int](t, res.JSON("none")))

	page := htmlPage(`<script>var books = [{title: 'Emma'}];</script><p data-book='{"title": "Emma"}'>Emma`)
	assert.Equal(t, books[1:], decoded[[]decodedBook](t, page.CSS("script")))
	assert.Equal(t, books[1:], decoded[[]decodedBook](t, page.Find("state:books")))
	assert.Equal(t, books[1], decoded[decodedBook](t, page.CSS("p::attr(data-book)")))

	var book decodedBook
	require.ErrorIs(t, res.JSON("none").Decode(&book), ErrNoMatch)
	require.ErrorContains(t, res.JSON("code").Decode(&book), "decode into *spider.decodedBook: json: cannot unmarshal")
	require.ErrorContains(t, page.CSS("p").Decode(&book), `"Emma" is neither JSON nor`)
	require.ErrorContains(t, res.JSON("books").Decode(book), "non-pointer")
}

package pdf_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/pdf"
	"github.com/trawl/trawl/spider/spidertest"
)

// document returns a PDF whose pages all have the same drawing commands. PDFium rebuilds the table of offsets.
func document(pages int, commands, trailer string) *spider.Response {
	return &spider.Response{URL: "https://docs.test/tides.pdf", Body: fmt.Appendf(nil, `%%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[%s]/Count %d>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length %d>> stream
%s
endstream endobj
5 0 obj <</Title(Tide tables)/Author(Harbour desk)>> endobj
trailer <</Root 1 0 R/Info 5 0 R%s>>
%%%%EOF`, strings.Repeat("3 0 R ", pages), pages, len(commands), commands, trailer)}
}

var reader = pdf.New()

type paper struct{}

func (paper) Parse(ctx context.Context, res *spider.Response, out *spider.Out[string]) error {
	a, err := reader.Read(ctx, res)
	out.Item(a.Markdown)
	return err
}

func TestRead(t *testing.T) {
	testenv.Large(t) // PDFium takes seconds to start
	const text = `BT /F 12 Tf 14 TL 50 700 Td (# Tides) ' (The tide came in at noon, and the boats rose) '
		(from the mud, one after another, till eve-) ' (ning.) ' ET`

	res := document(2, text, "")
	require.True(t, article.IsPDF(res))
	a, err := reader.Read(t.Context(), res)
	require.NoError(t, err)
	const page = "\\# Tides\n\nThe tide came in at noon, and the boats rose\nfrom the mud, one after another, till evening."
	assert.Equal(t, page+"\n\n"+page, a.Markdown)
	assert.Equal(t, []string{res.URL, "Tide tables", "Harbour desk"}, []string{a.URL, a.Title, a.Byline})

	twoBlank := strings.NewReplacer("/Kids[3 0 R ]/Count 1", "/Kids[6 0 R 3 0 R 6 0 R]/Count 3",
		"trailer", "6 0 obj <</Type/Page/Parent 2 0 R>> endobj\ntrailer").Replace(string(document(1, text, "").Body))
	got := spidertest.Parse(t, spider.New("pdf", paper{}), paper{}, res.URL, spidertest.Page(twoBlank))
	assert.Equal(t, []string{page}, got.Items)
	assert.EqualValues(t, 2, got.Stats.Counts["PDF pages with no text"])

	key := strings.Repeat("ab", 32)
	for want, res := range map[error]*spider.Response{
		pdf.ErrScanned: document(1, "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q", ""),
		pdf.ErrLocked:  document(1, text, "/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<"+key+">/U<"+key+">>>"),
		pdf.ErrBroken:  {Body: res.Body[:40]},
	} {
		_, err := reader.Read(t.Context(), res)
		assert.ErrorIs(t, err, want)
	}

	// More than can be read at once, so an instance that was not given back would show.
	for range 3 {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err = reader.Read(ctx, document(5000, strings.Repeat(text+"\n", 50), ""))
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	}
	_, err = reader.Read(t.Context(), res)
	assert.NoError(t, err)
}

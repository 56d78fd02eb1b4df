// Package pdf gives the text of a PDF as Markdown. It runs PDFium as WebAssembly, which needs no cgo and can reach no
// file and no network.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/internal/markdown"
)

// The PDFs that give no text. A callback that returns one of these has the crawl count it as skipped, with that reason.
var (
	ErrScanned = spider.Skip("scanned PDF") // its pages have no text
	ErrLocked  = spider.Skip("locked PDF")  // it needs a password
	ErrBroken  = spider.Skip("broken PDF")
)

// countTextless counts the pages that give no text in a PDF whose other pages do: blank ones, drawings and scans.
const countTextless = "PDF pages with no text"

// The bounds on reading. A PDF that needs more memory is broken.
const (
	maxAtOnce = 2
	maxMemory = 512 << 20
	maxTime   = 2 * time.Minute
)

var errTooSlow = fmt.Errorf("it takes over %v", maxTime)

// A Reader reads PDFs, for any number of goroutines. PDFium takes some seconds and 300 MB to start, so a program should
// have one Reader, which starts it at the first PDF and keeps it.
type Reader struct {
	starting sync.Once
	started  chan struct{}
	pool     pdfium.Pool
	err      error
}

// New returns a Reader that has not started yet.
func New() *Reader { return &Reader{started: make(chan struct{})} }

func (r *Reader) start() {
	defer close(r.started)
	r.pool, r.err = webassembly.Init(webassembly.Config{
		MaxTotal: maxAtOnce, Stdout: io.Discard, Stderr: io.Discard,
		FSConfig: wazero.NewFSConfig(), // the default mounts the whole disk
		RuntimeConfig: wazero.NewRuntimeConfig().WithCloseOnContextDone(true).WithMemoryLimitPages(maxMemory >> 16).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
}

// Read returns the text of a PDF, and the title and author in its properties. It is an [article.PDFFunc].
func (r *Reader) Read(ctx context.Context, res *spider.Response) (article.Article, error) {
	r.starting.Do(func() { go r.start() })
	select {
	case <-ctx.Done():
		return article.Article{}, ctx.Err()
	case <-r.started:
	}
	if r.err != nil {
		return article.Article{}, fmt.Errorf("start PDFium: %w", r.err)
	}
	instance, err := r.pool.GetInstanceWithContext(ctx) // a fresh one, so no PDF can harm the next
	if err != nil {
		return article.Article{}, fmt.Errorf("start PDFium: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTooSlow)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = instance.Kill() }) // it fails only if closed already
	a, err := read(ctx, instance, res.Body)
	if !spare() {
		return article.Article{}, fmt.Errorf("read the PDF: %w", context.Cause(ctx))
	}
	instance.Close()
	a.URL = res.URL
	return a, err
}

func read(ctx context.Context, instance pdfium.Pdfium, body []byte) (a article.Article, err error) {
	file, err := instance.OpenDocument(&requests.OpenDocument{File: &body})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return a, ErrLocked
	} else if err != nil {
		return a, ErrBroken
	}
	pages, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil || pages.PageCount == 0 {
		return a, ErrBroken
	}
	var text []string
	length, textless := 0, 0
	for i := range pages.PageCount {
		page, err := pageText(instance, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}})
		if err != nil {
			return a, ErrBroken
		}
		if length += len(page); length > markdown.MaxLength {
			return a, markdown.ErrTooLong
		}
		before := len(text)
		if text = appendParagraphs(text, page); len(text) == before {
			textless++
		}
	}
	if text == nil {
		return a, ErrScanned
	}
	for range textless {
		spider.Count(ctx, countTextless)
	}
	property := func(name string) string {
		found, err := instance.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: file.Document, Tag: name})
		if err != nil {
			return ""
		}
		return strings.Join(strings.Fields(found.Value), " ")
	}
	return article.Article{Title: property("Title"), Byline: property("Author"), Markdown: strings.Join(text, "\n\n")}, nil
}

// pageText takes the text in one call, where GetPageText makes one for each character.
func pageText(instance pdfium.Pdfium, page requests.Page) (string, error) {
	loaded, err := instance.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	//nolint:errcheck // the instance is thrown away after this PDF
	defer instance.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	chars, err := instance.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil || chars.Count <= 0 {
		return "", err
	}
	text, err := instance.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: chars.Count})
	if err != nil {
		return "", err
	}
	return text.Text, nil
}

// appendParagraphs ends a paragraph at each line that is well short of the page's full lines.
func appendParagraphs(paragraphs []string, page string) []string {
	page = strings.Map(func(r rune) rune {
		if r == '\ufffe' || r < ' ' && r != '\n' && r != '\t' { // U+FFFE stands for a hyphen at the end of a line
			return -1
		}
		return r
	}, page)
	lines := slices.DeleteFunc(strings.Split(page, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) == 0 {
		return paragraphs
	}
	byLength := slices.SortedFunc(slices.Values(lines), func(a, b string) int { return len(a) - len(b) })
	full, start := len(byLength[len(lines)*3/4]), 0
	for i, line := range lines {
		if len(line) < full*3/4 || i == len(lines)-1 {
			paragraphs, start = append(paragraphs, markdown.Paragraph(lines[start:i+1])), i+1
		}
	}
	return paragraphs
}

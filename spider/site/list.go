package site

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider/internal/slicer"
)

// ReadList returns the URLs in a list as people save one: a URL on each line, or a table with a column of them. It
// passes over blank lines, comments after #, titles at the top and rows whose URL is empty. An error names its line,
// and is the last value.
//
// Cells may be separated by commas, semicolons, tabs or bars. The text is UTF-8, or UTF-16 with a byte order mark.
func ReadList(r io.Reader) iter.Seq2[string, error] { return ReadColumn(r, "") }

// ReadColumn is [ReadList] for the column that has this name in the header, or this number from 1. If column is empty,
// the list must leave no doubt about it. A column named url is never in doubt, and one named link or website only if a
// column before it has URLs. Any other is in doubt as soon as a row has a URL in a second column.
func ReadColumn(r io.Reader, column string) iter.Seq2[string, error] {
	return readColumn(r, column, false)
}

// ReadCells is [ReadColumn] with each URL as the list spells it, so that the items' input joins them to its rows.
func ReadCells(r io.Reader, column string) iter.Seq2[string, error] {
	return readColumn(r, column, true)
}

func readColumn(r io.Reader, column string, asWritten bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		text := slicer.Text(r)
		if head, _ := text.Peek(512); slices.Contains(head, 0) {
			yield("", errors.New("this is not text; save it as CSV in UTF-8"))
			return
		}
		l := list{Table: slicer.NewTable(text), asWritten: asWritten}
		if n, err := strconv.ParseUint(column, 10, 16); err == nil && n > 0 {
			l.number = int(n)
		} else {
			l.name = slicer.ColumnKey(column)
		}
		for l.Next() {
			url, err := l.read()
			if err != nil {
				yield("", err)
				return
			}
			if url != "" && !yield(url, nil) {
				return
			}
		}
		if l.name != "" && l.header == nil {
			l.doubt = fmt.Errorf("the list has no column %q", column)
		}
		if err := l.Err(); err != nil || !l.begun {
			yield("", cmp.Or(err, l.doubt, errors.New("the list has no URL")))
		}
	}
}

// A list is read by what stands above its first URL.
type list struct {
	*slicer.Table
	name   string // the key of the column that the caller has named, or else
	number int    // its number; zero if there is neither

	asWritten bool

	begun  bool   // a URL has been found
	titles int    // lines above it
	above  string // the last of them
	doubt  error  // about one of those, which is a title only if a header follows

	separator rune // zero if each line is a URL
	column    int
	header    []string
	rivals    int // a URL in another of the first so many columns makes the choice of column ambiguous
}

// read returns the URL of the current row, or "" if it has none.
func (l *list) read() (string, error) {
	isComment := strings.HasPrefix(strings.TrimLeft(l.Text, " \t\""), "#")
	if !l.begun {
		return l.readTop(isComment)
	}
	isRow := l.column > 0 && strings.ContainsRune(l.Text, l.separator) && !strings.HasPrefix(l.Text, "# ")
	if isComment && !isRow { // in a table, "#12" may be a first cell
		return "", nil
	}
	return l.readRow()
}

// readTop reads a line that may be a title, the header or the first URL.
func (l *list) readTop(isComment bool) (string, error) {
	separator, cells := l.Split(slicer.Separators, l.isHeader)
	switch {
	case cells != nil && (!isComment || cells[0] == "#"):
		return "", l.useHeader(separator, cells)
	case isComment && (l.column == 0 || strings.HasPrefix(l.Text, "# ")), l.name != "" && l.header == nil:
		return "", nil
	}
	url, err := l.readRow()
	if l.separator == 0 && (err != nil || l.isUnderNames() || l.number > 0) {
		url, err = l.findColumn(url, err)
	}
	l.above = l.Text
	switch l.titles++; {
	case url != "":
		l.begun = true
		return url, l.doubt
	case err != nil && (len(l.header) > 1 || l.titles > slicer.MaxTitleLines):
		return "", cmp.Or(l.doubt, err)
	case err != nil && likeURL().MatchString(l.Text):
		l.doubt = cmp.Or(l.doubt, err)
	}
	return "", nil
}

// These are compiled on demand, since every spider's program links them and few read a list.
var (
	likeURL = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)://|\bhttps?\b|\bwww\b|^\W*[\pL\d-]+(\.[\pL\d-]+)*\.\pL{2}|^\S*/\S*$`)
	})

	// columnNames are tried in order, on a name's [slicer.ColumnKey].
	columnNames = sync.OnceValue(func() []*regexp.Regexp {
		return []*regexp.Regexp{
			regexp.MustCompile(`^(url|uri)s?$`),
			regexp.MustCompile(`^((start|seed|page|web|website|site)(url|address)|link|href|loc|website|homepage)s?$`),
			regexp.MustCompile(`urls?$|^url`),
			regexp.MustCompile(`^(domain|domainname|host|hostname|site|web)s?$|links?$`),
		}
	})
)

// urlColumns returns the cells that have the likeliest kind of name for a column of URLs, and the index of that kind.
func (l *list) urlColumns(cells []string) (columns []int, kind int) {
	for kind, pattern := range columnNames() {
		for i, cell := range cells {
			key := slicer.ColumnKey(cell)
			likely := l.name == "" && pattern.MatchString(key) && !strings.ContainsAny(cell, slicer.Separators+"./")
			if likely || l.name != "" && key == l.name {
				columns = append(columns, i)
			}
		}
		if columns != nil {
			return columns, kind
		}
	}
	return nil, 0
}

func (l *list) isHeader(cells []string) bool {
	columns, _ := l.urlColumns(cells)
	return columns != nil && (l.name != "" || !hasURL(cells))
}

func (l *list) useHeader(separator rune, cells []string) error {
	columns, kind := l.urlColumns(cells)
	l.separator, l.column, l.header, l.doubt = separator, columns[0], cells, nil
	switch {
	case l.number > len(cells):
		return l.fault(fmt.Errorf("the header has no column %d", l.number))
	case l.number > 0:
		l.column = l.number - 1
	case len(columns) > 1:
		return l.fault(l.ambiguous(columns[1]))
	case kind == 0: // url yields to no other column
		l.rivals = 0
	case kind == 1: // link yields to those before it
		l.rivals = l.column
	default:
		l.rivals = len(cells)
	}
	if len(cells) == 1 {
		l.separator = 0 // so that a comma can be part of a URL
	}
	return nil
}

func (l *list) ambiguous(other int) error {
	first, second := min(l.column, other), max(l.column, other)
	both := fmt.Sprintf("columns %d and %d", first+1, second+1)
	if l.header != nil {
		both = fmt.Sprintf("%q and %q", l.header[first], l.header[second])
	}
	return fmt.Errorf("%s may both hold the URLs; choose one with --url-column", both)
}

// checkRivals refuses a row that has a URL outside the column that was only guessed to hold them. Beside a URL with a
// slash, a bare domain is taken for a name, such as Shop.com.
func (l *list) checkRivals(cells []string) error {
	hasSlash := l.column < len(cells) && strings.Contains(cells[l.column], "/")
	for i, cell := range cells[:min(l.rivals, len(cells))] {
		if i != l.column && (!hasSlash || strings.Contains(cell, "/")) && isURL(cell) {
			return l.ambiguous(i)
		}
	}
	return nil
}

// isUnderNames reports whether the line above has the shape of a header for this one, in whatever language.
func (l *list) isUnderNames() bool {
	return strings.ContainsFunc(slicer.Separators, func(separator rune) bool {
		names := strings.Split(l.above, string(separator))
		return len(names) > 1 && !slices.Contains(names, "") && len(names) == 1+strings.Count(l.Text, string(separator))
	})
}

// findColumn takes the current row for the first of a table whose header, if it has one, names no URL column.
// If it is no such row, url and err stand.
func (l *list) findColumn(url string, err error) (string, error) {
	separator, cells := l.Split(slicer.Separators, hasURL)
	column := slices.IndexFunc(cells, isURL)
	switch {
	case l.number > max(len(cells), 1) && (url != "" || cells != nil):
		l.doubt = cmp.Or(l.doubt, l.fault(fmt.Errorf("the row has no column %d", l.number)))
		return "", nil
	case len(cells) < 2:
		return url, err
	case l.number > 0:
		column = l.number - 1
	case hasURL(cells[column+1:]):
		several := errors.New("it has several URLs; give each a line, or choose a column with --url-column")
		l.doubt = cmp.Or(l.doubt, l.fault(several))
	default:
		l.rivals = math.MaxInt
	}
	l.separator, l.column, l.header = separator, column, nil
	return l.readRow()
}

func (l *list) readRow() (string, error) {
	text, err := l.cell()
	if err != nil || text == "" {
		return "", l.fault(err)
	}
	url, err := parseURL(text)
	if err != nil {
		return "", l.fault(fmt.Errorf("%.80q: %w", userinfo.ReplaceAllString(text, "$1"), err))
	}
	if l.asWritten {
		return text, nil
	}
	return url, nil
}

var (
	userinfo    = regexp.MustCompile(`(^|//)[^/@\s]*:[^/@\s]*@`)
	lineComment = regexp.MustCompile(`\s+#.*`)
)

// cell returns the text that is to be the row's URL.
func (l *list) cell() (string, error) {
	if l.separator == 0 {
		text := l.Text
		if strings.Contains(text, "#") {
			text = lineComment.ReplaceAllString(text, "")
		}
		text = strings.TrimSpace(strings.Trim(text, " \t,;|")) // a spreadsheet pads with empty cells
		if text == `""` || len(l.header) == 1 && strings.Trim(text, `"`) == l.header[0] {
			return "", nil
		}
		if strings.ContainsFunc(strings.Trim(text, `" `), unicode.IsSpace) {
			return "", errors.New("it has more than a URL; write a space as %20, or name a table's column url")
		}
		return text, nil
	}
	cells, err := l.Row(l.separator, cmp.Or(len(l.header), math.MaxInt))
	switch err = cmp.Or(err, l.checkRivals(cells)); {
	case err != nil:
		return "", err
	case slices.Equal(cells, l.header):
		return "", nil
	case l.column < len(cells):
		return cells[l.column], nil
	case l.Width <= l.column && likeURL().MatchString(l.Text):
		return "", fmt.Errorf("the row has no column %d, where the others have their URL", l.column+1)
	}
	return "", nil
}

func (l *list) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", l.Line, err)
}

// parseURL is stricter than a browser, to which any word or number is a host.
func parseURL(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	url, err := weburl.Typed(text)
	if err != nil {
		return "", err
	}
	name := weburl.Hostname(url)
	authority, _, _ := strings.Cut(text, "/")
	switch hasScheme := strings.Contains(strings.ToLower(authority), "http") && strings.HasSuffix(authority, ":"); {
	case strings.ContainsAny(name, slicer.Separators+`"'`):
	case !hasScheme && strings.Contains(authority, "@") && !strings.Contains(authority, ":"): // an e-mail address
	case hasScheme, isDomain(name), name == "localhost", isIP(name) && strings.Contains(text, name):
		return url, nil
	}
	return "", errors.New("this is not a URL")
}

// isDomain reports whether a host's name has several labels, the last of them a word.
func isDomain(name string) bool {
	name = strings.TrimSuffix(name, ".")
	last := name[strings.LastIndexByte(name, '.')+1:]
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '-' && r != '_'
	}
	return last != name && len(last) > 1 && unicode.IsLetter(rune(last[0])) &&
		name[0] != '.' && !strings.Contains(name, "..") && !strings.ContainsFunc(name, isOdd)
}

func isIP(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

func hasURL(cells []string) bool { return slices.ContainsFunc(cells, isURL) }

func isURL(text string) bool {
	_, err := parseURL(text)
	return err == nil
}

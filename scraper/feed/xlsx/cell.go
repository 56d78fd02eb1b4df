package xlsx

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/record"
)

func appendRowStart(dst []byte, number int) []byte {
	return append(strconv.AppendInt(append(dst, `<row r="`...), int64(number), 10), `">`...)
}

func appendRow(dst []byte, cells []record.Field, number int) []byte {
	dst = appendRowStart(dst, number)
	for column, cell := range cells {
		if cell.Kind == record.Null {
			continue
		}
		switch dst = appendCellStart(dst, column, number); {
		case cell.Kind == record.Bool && cell.Bool():
			dst = append(dst, ` t="b"><v>1</v></c>`...)
		case cell.Kind == record.Bool:
			dst = append(dst, ` t="b"><v>0</v></c>`...)
		case isExact(cell):
			dst = append(append(append(dst, "><v>"...), cell.Raw...), "</v></c>"...)
		default:
			dst = appendText(dst, cell.Bytes())
		}
	}
	return append(dst, "</row>"...)
}

// isExact reports whether cell is a number that Excel keeps whole. It shows zeros for an integer's 16th digit and on.
func isExact(cell record.Field) bool {
	_, ok := cell.Float()
	return ok && (len(bytes.TrimPrefix(cell.Raw, []byte("-"))) <= maxDigits || bytes.ContainsAny(cell.Raw, ".eE"))
}

func appendNames(dst []byte, names []string, from, row int) []byte {
	for column := from; column < len(names); column++ {
		dst = appendText(appendCellStart(dst, column, row), []byte(names[column]))
	}
	return dst
}

func appendCellStart(dst []byte, column, row int) []byte {
	return append(strconv.AppendInt(appendLetters(append(dst, `<c r="`...), column), int64(row), 10), '"')
}

func appendLetters(dst []byte, column int) []byte {
	if column >= 26 {
		dst = appendLetters(dst, column/26-1)
	}
	return append(dst, byte('A'+column%26))
}

// columnOf returns the column of a reference such as "AB12", counted from 0.
func columnOf(reference string) int {
	column := 0
	for i := 0; i < min(len(reference), 4) && 'A' <= reference[i] && reference[i] <= 'Z'; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	return column - 1
}

// appendText ends a cell as text, which is never read as a formula. What XML cannot hold is spelt _xHHHH_.
func appendText(dst, text []byte) []byte {
	dst = append(dst, ` t="inlineStr"><is><t xml:space="preserve">`...)
	for len(text) > 0 {
		r, size := rune(text[0]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text)
		}
		switch {
		case r == '<' || r == '>' || r == '&' || r == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(r), 10), ';')
		case r < ' ' && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF || r == '_' && looksEscaped(text):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		case size == 1:
			dst = append(dst, text[0])
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return append(dst, "</t></is></c>"...)
}

// looksEscaped does not ask for the closing underscore, which the escape of the next character could supply.
func looksEscaped(text []byte) bool {
	return len(text) > 6 && text[1] == 'x' && len(bytes.Trim(text[2:6], "0123456789abcdefABCDEF")) == 0
}

func unescape(names []string) {
	escape := regexp.MustCompile(`_x[[:xdigit:]]{4}_`)
	for i, name := range names {
		names[i] = escape.ReplaceAllStringFunc(name, func(code string) string {
			r, _ := strconv.ParseUint(code[2:6], 16, 16)
			return string(rune(r))
		})
	}
}

func textLen(text []byte) (units int) {
	for _, r := range string(text) {
		units += utf16.RuneLen(r)
	}
	return units
}

package form

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html/charset"
)

const multipartType = "multipart/form-data"

var (
	toCRLF = strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n")

	// likeBrowsers mends the two characters on which Go and the URL standard differ.
	likeBrowsers = strings.NewReplacer("%2A", "*", "~", "%7E")

	inPartHeader = strings.NewReplacer("\n", "%0A", "\r", "%0D", `"`, "%22")
)

// encodeText turns names and values into the bytes of a charset. A character that it lacks becomes &#…;.
func encodeText(entries []entry, name string) []entry {
	encoding, _ := charset.Lookup(name)
	encoder := encoding.NewEncoder()
	for i := range entries {
		for _, text := range []*string{&entries[i].name, &entries[i].value} {
			if strings.ContainsFunc(*text, func(r rune) bool { return r < ' ' || r > '~' }) {
				*text, _ = encoder.String(toCRLF.Replace(strings.ToValidUTF8(*text, "\uFFFD"))) // it never fails
			}
		}
	}
	return entries
}

func encodeBody(entries []entry, enctype string) (body []byte, contentType string) {
	switch enctype {
	case multipartType:
		return multipartBody(entries)
	case "text/plain":
		for _, e := range entries {
			body = fmt.Appendf(body, "%s=%s\r\n", e.name, e.value)
		}
		return body, enctype
	}
	return []byte(urlEncoded(entries)), "application/x-www-form-urlencoded"
}

func urlEncoded(entries []entry) string {
	pairs := make([]string, len(entries))
	for i, e := range entries {
		pairs[i] = url.QueryEscape(e.name) + "=" + url.QueryEscape(e.value)
	}
	return likeBrowsers.Replace(strings.Join(pairs, "&"))
}

// multipartBody takes a hash of the parts for its boundary. Equal forms then make equal requests, as the duplicate
// filter and the cache need, and no part can contain it.
func multipartBody(entries []entry) (body []byte, contentType string) {
	heads, contents, hash := make([]string, len(entries)), make([][]byte, len(entries)), sha256.New()
	for i, e := range entries {
		heads[i] = `Content-Disposition: form-data; name="` + inPartHeader.Replace(e.name) + `"`
		contents[i] = []byte(e.value)
		if e.file != nil {
			heads[i] += `; filename="` + inPartHeader.Replace(e.value) + "\"\r\nContent-Type: " +
				cmp.Or(lineBreaks.Replace(e.file.Type), "application/octet-stream")
			contents[i] = e.file.Content
		}
		hash.Write([]byte(heads[i]))
		hash.Write(contents[i])
	}
	boundary := fmt.Sprintf("----FormBoundary%x", hash.Sum(nil)[:16])
	for i := range entries {
		body = fmt.Appendf(body, "--%s\r\n%s\r\n\r\n%s\r\n", boundary, heads[i], contents[i])
	}
	return fmt.Appendf(body, "--%s--\r\n", boundary), multipartType + "; boundary=" + boundary
}

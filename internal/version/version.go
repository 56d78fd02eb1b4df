// Package version says which Trawl this is.
package version

// Number is the version in the User-Agent and in "crawl version".
const Number = "0.1.0"

// Package features times each feature of Trawl through the Go API, the command and the service, against a bare loop
// of net/http and the feature's own library. ../README.md gives the method.
//
//	go test ./features -run '^$' -bench . -benchtime 3x -timeout 1h
package features

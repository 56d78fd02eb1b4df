// Package redis measures crawls on Redis, with real worker processes and a real server that has an append-only file:
//
//	go test ./redis -bench . -benchtime 5x
//
// The server's own throughput and its memory for each URL are measured beside the frontier, from the repository's root:
//
//	go test ./engine/frontier/redis -run '^$' -bench Throughput -benchtime 500000x
//	go test ./engine/frontier/redis -run '^$' -bench Memory -benchtime 1000000x
package redis

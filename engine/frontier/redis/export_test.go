package redis

import "errors"

// Abandon ends the worker as a kill would: the server hears nothing more of it.
func (f *Frontier) Abandon() {
	f.end(errors.New("killed"))
	f.running.Wait()
	f.close()
}

// Name returns the worker's name on the server.
func (f *Frontier) Name() string { return f.worker }

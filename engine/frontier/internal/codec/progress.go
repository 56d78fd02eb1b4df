package codec

import (
	"encoding/binary"
	"reflect"

	"github.com/trawl/trawl/spider"
)

// Progress has the fields of frontier.Progress, so that each converts to the other.
type Progress struct {
	First    uint64
	Done     uint64
	Response *spider.Response
}

// AppendProgress appends the stored form of p to dst: two numbers, then the response if there is one. To store the
// response only once, leave it out here and use [AppendResponse].
func AppendProgress(dst []byte, p Progress) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, p.First), p.Done)
	if p.Response != nil {
		dst = AppendResponse(dst, p.Response)
	}
	return dst
}

// ReadProgress reads what [AppendProgress] wrote. The result shares no memory with data.
func ReadProgress(data []byte) (p Progress, err error) {
	r := reader{data: data}
	p.First, p.Done = r.uint(), r.uint()
	if r.damaged || len(r.data) == 0 {
		return p, r.end()
	}
	p.Response, err = Response(r.data)
	return p, err
}

// AppendResponse appends the exported fields of res but Request and Stream to dst.
func AppendResponse(dst []byte, res *spider.Response) []byte {
	return appendFields(dst, reflect.ValueOf(res).Elem(), "Request", "Stream")
}

// Response reads what [AppendResponse] wrote. The result shares no memory with data.
func Response(data []byte) (*spider.Response, error) {
	r, res := reader{data: data}, &spider.Response{}
	r.value(reflect.ValueOf(res).Elem())
	if err := r.end(); err != nil {
		return nil, err
	}
	return res, nil
}

package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// walkChunk is how much text of /snmp is gathered before it is written.
const walkChunk = 64 << 10

// A walkWriter is the scratch space for one answer of /snmp.
type walkWriter struct {
	text   []byte
	zipper *gzip.Writer
}

var walkWriters = sync.Pool{New: func() any {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for a bad level
	return &walkWriter{zipper: zipper}
}}

// snmp answers as snmp_exporter does: 400 for a request that it will not run, and 500 for a
// device that it could not read whole. For a shortage of the poller's own it answers 503.
func (s *server) snmp(w http.ResponseWriter, r *http.Request) {
	request, err := s.admitWalk(r.URL.Query())
	if err == nil {
		request.Timeout, err = probeTimeout(r.Header.Get(timeoutHeader), s.TimeoutOffset, 0)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if names := r.URL.Query()["module"]; names != nil && strings.Trim(strings.Join(names, ""), ",") == "" {
		// Nothing would be sent, so the answer is empty, and the target must not be listed as up.
		w.Header().Set("Content-Type", expo.ContentType)
		return
	}
	outcome, err := s.Engine.Ask(r.Context(), request)
	if err == nil && outcome.Reason == probe.Local {
		err = errors.New(outcome.Why())
	}
	switch {
	case err != nil:
		http.Error(w, "the poller could not run the poll: "+err.Error(), http.StatusServiceUnavailable)
	case !outcome.Success():
		http.Error(w, outcome.Reason.String()+": "+outcome.Why(), http.StatusInternalServerError)
	default:
		writer, _ := walkWriters.Get().(*walkWriter)
		defer walkWriters.Put(writer)
		writer.serve(w, outcome.Columns(), acceptsGzip(r))
	}
}

func (s *server) admitWalk(query url.Values) (r engine.Request, err error) {
	r.Target = query.Get("target")
	switch {
	case len(query["target"]) != 1 || r.Target == "":
		return r, errors.New("the target parameter must be there once")
	case len(r.Target) > maxTargetLength:
		return r, fmt.Errorf("the target is longer than %d bytes", maxTargetLength)
	}
	r.Module, err = s.Engine.Table().Config.Export("snmp", r.Target, query)
	return r, err
}

func (ww *walkWriter) serve(w http.ResponseWriter, columns []probe.Column, zipped bool) {
	w.Header().Set("Content-Type", expo.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Vary", "Accept-Encoding")
	if !zipped {
		ww.write(w, columns)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	ww.zipper.Reset(w)
	ww.write(ww.zipper, columns)
	_ = ww.zipper.Close() // the scraper has gone
	ww.zipper.Reset(nil)
}

// write leaves out the times at which counters were read, since the scraper's own is as good.
func (ww *walkWriter) write(out io.Writer, columns []probe.Column) {
	text := ww.text[:0]
	for _, c := range columns {
		text = expo.AppendHeader(text, c.Desc.Name, c.Desc.Help, expo.TypeOf(c.Desc))
		for i, value := range c.Values {
			text = expo.AppendSample(text, c.Desc.Name, "", c.Labels[i], value)
			if len(text) < walkChunk {
				continue
			}
			if _, err := out.Write(text); err != nil {
				return
			}
			text = text[:0]
		}
	}
	_, _ = out.Write(text) // the scraper has gone
	ww.text = text
}

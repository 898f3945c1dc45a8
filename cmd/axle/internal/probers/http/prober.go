package http

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/http1"
)

// Reader takes what it wants from the body of a response that has passed.
type Reader struct {
	// Read may run on the loop or off it. It should return soon after ctx ends.
	Read func(ctx context.Context, report *probe.Report, body []byte) error
	// Cost is about how often Read goes over the body.
	Cost int
}

// prober is a module on one loop.
type prober struct {
	settings     *Settings
	reader       *Reader // may be nil
	tls          *probe.Fresh[*tls.Config]
	requestParts probe.Fresh[*requestParts]
	transport    *http1.Transport
	budget       *budget
}

// requestParts is what a module puts into its requests. It never changes, so all of them share it.
type requestParts struct {
	header http.Header // for the target's host
	public http.Header // for any other
	body   []byte
}

// Prober returns the prober of these settings. reader may be nil.
func (h *Settings) Prober(env *probe.Env, reader *Reader) probe.Prober {
	return &prober{
		settings: h, reader: reader, tls: probe.TLSConfig(&h.Client.TLSConfig), transport: newLoopTransport(env),
		budget: probe.PerProcess(env, func() *budget { return new(budget) }),
		requestParts: probe.Fresh[*requestParts]{
			Load:    func() (*requestParts, error) { return h.loadRequestParts(env.UserAgent) },
			Lasting: h.BodyFile == "" && !client.ReadsFiles(&h.Client),
		},
	}
}

func (h *Settings) loadRequestParts(userAgent string) (*requestParts, error) {
	header, err := client.Header(&h.Client)
	if err != nil {
		return nil, err
	}
	header.Set("User-Agent", userAgent)
	for name, value := range h.Headers {
		switch name {
		case "Host":
		case "Authorization", "User-Agent":
			header.Set(name, value)
		default:
			header[name] = append([]string{value}, header[name]...)
		}
	}
	m := &requestParts{header: header, public: http.Header{}, body: []byte(h.Body)}
	for name, values := range header {
		if !client.IsSecretHeader(&h.Client, name) {
			m.public[name] = values
		}
	}
	if h.BodyFile != "" {
		m.body, err = os.ReadFile(h.BodyFile)
	}
	return m, err
}

// targetMemory is what a target's last probe has shown.
type targetMemory struct {
	loopSuffices bool // no server asked anything of TLS that the loop lacks
}

// Hold implements probe.Holder.
func (*prober) Hold(string) probe.Held { return new(targetMemory) }

// Release implements probe.Held.
func (*targetMemory) Release(bool) {}

// Probe implements probe.Prober.
func (p *prober) Probe(r *probe.Run) error {
	probe.GrowStack()
	x := &exchange{prober: p, Run: r, share: share{budget: p.budget}}
	defer x.share.close()
	r.SetFailedRegex(false)
	err := x.fetch()
	x.addSamples()
	if x.answer.response != nil {
		err = x.judge(err)
	}
	if err != nil {
		x.hideCredentials()
	}
	p.settings.CEL.Report(&r.Report, err)
	if response := x.answer.response; p.settings.CheckRevoked && response != nil && response.TLS != nil {
		revocation.Check(r, response.TLS, &p.settings.Client.ProxyConfig)
	}
	return err
}

package client

import (
	"crypto/tls"
	"net/http"
	"sync"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/oauth2"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// Peer is the transport of a client that talks to one host. It adds the module's credentials to every request, and
// follows changes to their files. A redirect to another host, or out of TLS, gets none.
// Its calls block, and any goroutine may make them.
type Peer struct {
	Settings     *promconfig.HTTPClientConfig
	Options      Options // but for Proxy, which comes from Settings
	Certificates probe.PeerCertificates

	mu        sync.Mutex
	config    *tls.Config // that transport was made from
	transport *Transport
	token     *oauth2.Token
}

// RoundTrip implements http.RoundTripper.
func (p *Peer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	transport, err := p.current()
	if !isTrusted(request) {
		request.Header.Del("Referer") // its query may hold a token
	} else if err == nil {
		err = p.authorize(request)
	}
	if err == nil {
		response, err := transport.RoundTrip(request)
		if err != nil { // It may quote an answer that repeats the request.
			err = probe.Without(err, Secrets(p.Settings, request.Header))
		}
		return response, err
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, err
}

func (p *Peer) current() (*Transport, error) {
	config, err := probe.LoadTLS(&p.Settings.TLSConfig)
	if err != nil {
		return nil, probe.NoSecret(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if config != p.config {
		if p.transport != nil {
			p.transport.CloseIdleConnections()
		}
		o := p.Options
		o.Proxy = p.Settings.ProxyConfig
		p.config, p.transport = config, NewTransport(p.Certificates.Config(config, ""), o)
	}
	return p.transport, nil
}

// authorize leaves a request its own Authorization, unless the module has OAuth 2.
func (p *Peer) authorize(request *http.Request) error {
	header, err := Header(p.Settings)
	if err != nil {
		return err
	}
	for name, values := range header {
		if name != "Authorization" || request.Header.Get(name) == "" {
			request.Header[name] = append(request.Header[name], values...)
		}
	}
	if p.Settings.OAuth2 == nil {
		return nil
	}
	p.mu.Lock()
	token := p.token
	p.mu.Unlock()
	if !token.Valid() {
		token, err = Token(request.Context(), p.Settings.OAuth2, p.Options.Dial, request.UserAgent())
		if err != nil {
			return err
		}
		p.mu.Lock()
		p.token = token
		p.mu.Unlock()
	}
	token.SetAuthHeader(request)
	return nil
}

// CloseIdleConnections closes the connections that no request is using.
func (p *Peer) CloseIdleConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transport != nil {
		p.transport.CloseIdleConnections()
	}
}

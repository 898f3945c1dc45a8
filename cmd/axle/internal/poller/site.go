package poller

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// WebOptions say where and how the routes are served.
type WebOptions struct {
	Flags       *toolkit.FlagConfig
	Listeners   []net.Listener // in place of the addresses of Flags; Run closes them
	ExternalURL string
	RoutePrefix string // empty: the path of ExternalURL
}

// site holds the listeners and the URL prefix.
type site struct {
	flags     *toolkit.FlagConfig
	listeners []net.Listener // none if the toolkit has to open them
	prefix    string
	url       string // of the dashboard; empty if that cannot be known
}

// Validate returns an InputError for options that cannot work.
func (o *WebOptions) Validate() error {
	if o.ExternalURL != "" {
		u, err := url.Parse(o.ExternalURL)
		if err != nil || strings.ContainsAny(o.ExternalURL, `"'`) || u.Host == "" && !strings.HasPrefix(u.Path, "/") {
			return InputError{fmt.Errorf("--web.external-url: %q is not a URL such as https://example.org/axle", setting.DisplayAddress(o.ExternalURL))}
		}
	}
	for _, address := range *o.Flags.WebListenAddresses {
		if _, _, err := net.SplitHostPort(address); err != nil && !isVsock(address) {
			return InputError{fmt.Errorf("--web.listen-address: %q is not an address such as 127.0.0.1:9115 or :9115", address)}
		}
	}
	if err := toolkit.Validate(*o.Flags.WebConfigFile); err != nil {
		return InputError{fmt.Errorf("--web.config.file %s: %w", *o.Flags.WebConfigFile, err)}
	}
	return nil
}

func isVsock(address string) bool { return strings.HasPrefix(address, "vsock://") }

// listen opens the ports itself where it can. A port in use then stops the
// poller before it has probed anything, and port 0 gives an address to print.
func listen(o WebOptions) (*site, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	external, _ := url.Parse(o.ExternalURL) // validated
	s := &site{flags: o.Flags, listeners: o.Listeners, prefix: cmp.Or(o.RoutePrefix, external.Path)}
	if external.Host != "" {
		s.url = strings.TrimRight(external.Redacted(), "/") + "/"
	}
	if s.listeners != nil || *o.Flags.WebSystemdSocket || slices.ContainsFunc(*o.Flags.WebListenAddresses, isVsock) {
		return s, nil
	}
	for _, address := range *o.Flags.WebListenAddresses {
		l, err := net.Listen("tcp", address)
		if err != nil {
			s.close()
			return nil, fmt.Errorf("%w (choose another with --web.listen-address)", err)
		}
		s.listeners = append(s.listeners, l)
	}
	s.url = cmp.Or(s.url, s.localURL())
	return s, nil
}

func (s *site) localURL() string {
	u := url.URL{Scheme: "http", Host: s.listeners[0].Addr().String(), Path: "/"}
	if host, port, _ := net.SplitHostPort(u.Host); net.ParseIP(host).IsUnspecified() {
		u.Host = net.JoinHostPort("localhost", port)
	}
	if prefix := strings.Trim(s.prefix, "/"); prefix != "" {
		u.Path += prefix + "/"
	}
	var settings struct {
		TLS map[string]any `yaml:"tls_server_config"`
	}
	if text, err := os.ReadFile(*s.flags.WebConfigFile); err == nil && yaml.Unmarshal(text, &settings) == nil && len(settings.TLS) > 0 {
		u.Scheme = "https"
	}
	return u.String()
}

func (s *site) serve(server *http.Server, logger *slog.Logger) error {
	server.Handler = refuseWeakClients(server.Handler)
	if len(s.listeners) == 0 {
		return toolkit.ListenAndServe(server, s.flags, logger)
	}
	return toolkit.ServeMultiple(s.listeners, server, s.flags, logger)
}

// refuseWeakClients turns away the client certificates that only the command's GODEBUG settings let through the
// handshake. The toolkit makes the TLS settings itself, and has no hook for that.
func refuseWeakClients(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS != nil {
			if err := probe.RefuseWeakChains(r.TLS.VerifiedChains); err != nil {
				w.Header().Set("Connection", "close")
				http.Error(w, err.Error(), http.StatusForbidden)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (s *site) close() {
	for _, l := range s.listeners {
		l.Close()
	}
}

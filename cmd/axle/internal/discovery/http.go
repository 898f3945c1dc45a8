package discovery

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// maxAnswerSize bounds an HTTP source's answer.
const maxAnswerSize = 128 << 20

// httpConfigs is the Kind of http_sd_configs.
type httpConfigs []*HTTP

func (l *httpConfigs) Settings() any { return l }

func (*httpConfigs) Bind(setting.Block, string, *Check) {}

func (l *httpConfigs) Origins(env Env) (origins []Origin) {
	for _, h := range *l {
		origins = append(origins, h.origin(env))
	}
	return origins
}

// HTTP is an item of http_sd_configs.
type HTTP struct {
	URL      address                     `yaml:"url"`
	Interval time.Duration               `yaml:"refresh_interval"`
	Client   promconfig.HTTPClientConfig `yaml:",inline"`
}

// An address is a URL that may hold a password, or a token in its query.
type address string

func (a address) String() string { return setting.DisplayURL(string(a)) }

// MarshalYAML hides both.
func (a address) MarshalYAML() (any, error) { return a.String(), nil }

// SetDefaults implements setting.Defaulter.
func (h *HTTP) SetDefaults() { h.Interval = time.Minute }

// Verify implements setting.Verifier.
func (h *HTTP) Verify(b setting.Block) {
	b.Require("an item of http_sd_configs", "url")
	if u, err := url.Parse(string(h.URL)); b.Has("url") && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		b.Errorf("url", "url must begin with http:// or https://, and name a host")
	}
	verifyInterval(b, h.Interval)
}

func (h *HTTP) origin(env Env) Origin {
	read := func(ctx context.Context) Update {
		targets, err := h.fetch(ctx, env)
		return Update{Targets: targets, Err: err}
	}
	return Origin{
		Source: refresher{h.Interval, read}, Name: h.URL.String(), Key: string(h.URL), Refresh: h.Interval,
		Meta: probe.Labels("__meta_url", h.URL.String()),
	}
}

// newClient returns a client that treats credentials and certificates as probes do.
func (h *HTTP) newClient(dial client.Dial) *http.Client {
	c := &http.Client{Transport: &client.Peer{Settings: &h.Client, Options: client.Options{Dial: dial, HTTP2: h.Client.EnableHTTP2}}}
	if !h.Client.FollowRedirects {
		c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return c
}

func (h *HTTP) fetch(ctx context.Context, env Env) ([]Target, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(h.URL), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", env.UserAgent)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("X-Prometheus-Refresh-Interval-Seconds", strconv.FormatFloat(h.Interval.Seconds(), 'f', -1, 64))
	response, err := h.newClient(client.Dial(env.Net.DialContext).Until(ctx)).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the URL, whose query may hold a token
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	kind := response.Header.Get("Content-Type")
	switch media, _, _ := mime.ParseMediaType(kind); {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the answer has status %d", response.StatusCode)
	case media != "application/json":
		return nil, fmt.Errorf("the answer has Content-Type %.100q, not application/json", kind)
	}
	targets, err := readGroups(http.MaxBytesReader(nil, response.Body, maxAnswerSize))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxAnswerSize>>20)
	}
	return targets, err
}

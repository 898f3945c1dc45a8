package revocation

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/client"
)

const (
	maxLists    = 8 // for one probe
	maxListSize = 10 << 20
)

// A fetcher gets the lists of one probe. Its client has none of the module's credentials.
type fetcher struct {
	client    http.Client
	userAgent string
	fetched   int
	spent     time.Duration
}

// newFetcher's client verifies an HTTPS server as a module without tls_config does. proxy may be nil.
func newFetcher(dial client.Dial, proxy *promconfig.ProxyConfig, userAgent string) *fetcher {
	peer := &client.Peer{Settings: new(promconfig.HTTPClientConfig), Options: client.Options{Dial: dial}}
	if proxy != nil {
		peer.Settings.ProxyConfig = *proxy
	}
	return &fetcher{client: http.Client{Transport: peer}, userAgent: userAgent}
}

// fetch returns a list that issuer has signed, and that is valid by now.
func (f *fetcher) fetch(ctx context.Context, url string, issuer *x509.Certificate) (*x509.RevocationList, error) {
	if f.fetched == maxLists {
		return nil, fmt.Errorf("a probe fetches at most %d lists", maxLists)
	}
	f.fetched++
	began := time.Now()
	der, err := f.download(ctx, url)
	f.spent += time.Since(began)
	if err != nil {
		return nil, err
	}
	list, err := x509.ParseRevocationList(der)
	if err != nil {
		return nil, err
	}
	if err := list.CheckSignatureFrom(issuer); err != nil {
		return nil, fmt.Errorf("the issuer did not sign it: %w", err)
	}
	if list.ThisUpdate.After(time.Now()) {
		return nil, errors.New("it is not valid yet")
	}
	return list, nil
}

func (f *fetcher) download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", f.userAgent)
	response, err := f.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which the caller has
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	der, err := io.ReadAll(io.LimitReader(response.Body, maxListSize+1))
	if len(der) > maxListSize {
		return nil, fmt.Errorf("it is longer than %d bytes", maxListSize)
	}
	return der, err
}

package revocation

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strconv"
	"strings"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// maxChain bounds the certificates that are reported on.
const maxChain = 10

var lane = &probe.Lane{Name: "revocation checks", Limit: 64}

// Labels are those that the samples have, beyond the ones of TLS.
var Labels = []string{"chain_pos", "crl_url"}

var (
	descAvailable  = &probe.Desc{Name: "probe_ssl_crl_available", Help: "1 if a valid revocation list was fetched for the certificate."}
	descRevoked    = &probe.Desc{Name: "probe_ssl_crl_revoked", Help: "1 if the certificate is on its revocation list."}
	descStale      = &probe.Desc{Name: "probe_ssl_crl_stale", Help: "1 if the revocation list is past its next update."}
	descNextUpdate = &probe.Desc{Name: "probe_ssl_crl_next_update_timestamp_seconds", Help: "Unix time of the revocation list's next update."}
	descFetchTime  = &probe.Desc{Name: "probe_ssl_crl_fetch_time_seconds", Help: "Time spent fetching revocation lists."}
)

// A finding is what is known of one certificate.
type finding struct {
	certificate               *x509.Certificate
	url                       string // of the last list that was tried
	available, revoked, stale bool
	nextUpdate                time.Time
}

// Check adds the samples for the peer's certificates. Call it last in a probe,
// since a slow list may take nearly all the time that is left. proxy may be nil.
func Check(r *probe.Run, state *tls.ConnectionState, proxy *promconfig.ProxyConfig) {
	if len(state.VerifiedChains) == 0 {
		// Anybody can write a certificate that names any URL.
		r.Note("no revocation list is fetched, because the chain is not verified")
		report(&r.Report, findingsFor(state.PeerCertificates), 0)
		return
	}
	chain, network, userAgent := state.VerifiedChains[0], r.Net, r.UserAgent
	limit := r.TimeLeft() * 9 / 10
	err := r.OffLoop(lane, func(ctx context.Context, rep *probe.Report) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		f := newFetcher(client.Dial(network.DialContext).Until(ctx), proxy, userAgent)
		findings := findingsFor(chain)
		for i := range findings {
			findings[i].lookUp(ctx, rep, f, chain[min(i+1, len(chain)-1)])
		}
		report(rep, findings, f.spent)
		return nil
	})
	if err != nil {
		r.Note("revocation was not checked: " + err.Error())
	}
}

func findingsFor(chain []*x509.Certificate) []finding {
	findings := make([]finding, min(len(chain), maxChain))
	for i := range findings {
		findings[i].certificate = chain[i]
	}
	return findings
}

// lookUp takes the first of the certificate's lists that is valid.
func (f *finding) lookUp(ctx context.Context, r *probe.Report, lists *fetcher, issuer *x509.Certificate) {
	for _, f.url = range f.certificate.CRLDistributionPoints {
		list, err := lists.fetch(ctx, f.url, issuer)
		if err != nil {
			r.Note("revocation list " + f.url + ": " + err.Error())
			continue
		}
		f.available, f.nextUpdate = true, list.NextUpdate
		f.stale = !f.nextUpdate.IsZero() && f.nextUpdate.Before(time.Now())
		f.revoked = slices.ContainsFunc(list.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool {
			return e.SerialNumber.Cmp(f.certificate.SerialNumber) == 0
		})
		if f.revoked {
			r.Note("revoked: " + f.certificate.Subject.String())
		}
		return
	}
}

func report(r *probe.Report, findings []finding, spent time.Duration) {
	labels := make([][]probe.Label, len(findings))
	for i, f := range findings {
		own := probe.Labels("chain_pos", strconv.Itoa(i), "crl_url", strings.ToValidUTF8(f.url, "\uFFFD"))
		labels[i] = append(own, probe.CertificateLabels(f.certificate)...)
		r.Add(descAvailable, probe.OneIf(f.available), labels[i]...)
	}
	for i, f := range findings {
		r.Add(descRevoked, probe.OneIf(f.revoked), labels[i]...)
	}
	for i, f := range findings {
		r.Add(descStale, probe.OneIf(f.stale), labels[i]...)
	}
	for i, f := range findings {
		if !f.nextUpdate.IsZero() {
			r.Add(descNextUpdate, float64(f.nextUpdate.Unix()), labels[i]...)
		}
	}
	r.Add(descFetchTime, spent.Seconds())
}

// Metrics are those that a check of revocation adds.
var Metrics = []*probe.Desc{descAvailable, descRevoked, descStale, descNextUpdate, descFetchTime}

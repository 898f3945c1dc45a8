package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/axle/axle/internal/testserver"
)

func init() {
	register(
		row{
			id: "poller/http/scheduled", work: "A scheduled HTTP probe", pinned: true,
			ours: scheduledFetches(plainSites), peers: []peer{{blackboxName, 6, askedFetches(startBlackbox, plainSites)}},
		},
		row{
			id: "poller/http/probe", work: "An HTTP probe through `/probe`", pinned: true,
			ours: askedFetches(startAxle, plainSites), peers: []peer{{blackboxName, 3.5, askedFetches(startBlackbox, plainSites)}},
		},
		row{
			id: "poller/http/tls", work: fmt.Sprintf("A scheduled HTTPS probe over HTTP/2, with a `ca_file` of %d certificates", bundleSize), pinned: true, slices: 8,
			ours: scheduledFetches(secureSites), peers: []peer{{blackboxName, 4, askedFetches(startBlackbox, secureSites)}},
		},
	)
}

// bundleSize is about that of a system's bundle.
const bundleSize = 145

// sites are pages of one nginx, which counts the requests, and a module "web" for them.
type sites struct {
	modules string
	urls    []string
	reached func() int
}

func scheduledFetches(setUp func(*bench) sites) side {
	return func(b *bench) func() sample {
		s := setUp(b)
		return onSchedule(b, s.modules, "web", s.urls, s.reached)
	}
}

func askedFetches(start func(*bench, string) *poller, setUp func(*bench) sites) side {
	return func(b *bench) func() sample {
		s := setUp(b)
		return throughProbe(b, start(b, s.modules), "web", s.urls, s.reached)
	}
}

// plainSites make 2,000 probes a second, on several addresses so that source ports do not run short.
func plainSites(b *bench) sites {
	number := testserver.Port(testserver.ClosedAddr(b))
	var listens, urls []string
	for i := range 400 {
		address := fmt.Sprintf("127.0.0.%d:%s", 1+i%16, number)
		urls = append(urls, fmt.Sprintf("http://%s/index.html?%d", address, i))
		if i < 16 {
			listens = append(listens, "listen "+address+" backlog=4096;")
		}
	}
	_, reached := countingNginx(b, listens...)
	return sites{webModule("{}"), urls, reached}
}

// secureSites make 200 probes a second.
func secureSites(b *bench) sites {
	nginx, reached := countingNginx(b)
	var urls []string
	for i := range 40 {
		urls = append(urls, fmt.Sprintf("https://%s/index.html?%d", nginx.TLSAddr, i))
	}
	return sites{webModule(fmt.Sprintf("{ca_file: %q}", bundleWith(b, nginx.CAFile))), urls, reached}
}

// webModule has a timeout that outlasts a side's pauses.
func webModule(tlsConfig string) string {
	return "modules: {web: {prober: http, timeout: 100s, http: {preferred_ip_protocol: ip4, tls_config: " + tlsConfig + "}}}\n"
}

func countingNginx(b *bench, directives ...string) (nginx *testserver.NginxServer, reached func() int) {
	nginx = testserver.Nginx(b, append(directives, "location /count { stub_status; }")...)
	counter, own := &poller{b: b, addr: nginx.Addr, client: new(http.Client)}, 0
	return nginx, func() int {
		var accepted, handled, requests int
		_, figures, _ := strings.Cut(counter.get("/count"), "requests\n")
		_, err := fmt.Sscan(figures, &accepted, &handled, &requests)
		b.check(err)
		own++
		return requests - own
	}
}

// bundleWith writes a file of bundleSize authorities, the last of them that of caFile.
func bundleWith(b *bench, caFile string) string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	b.check(err)
	var bundle []byte
	for i := range int64(bundleSize - 1) {
		authority := &x509.Certificate{
			SerialNumber: big.NewInt(i + 1), Subject: pkix.Name{Country: []string{"XX"}, Organization: []string{"Bench"}, CommonName: fmt.Sprint("Root ", i)},
			NotAfter: time.Now().AddDate(1, 0, 0), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		}
		der, err := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
		b.check(err)
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	last, err := os.ReadFile(caFile)
	b.check(err)
	path := filepath.Join(scratchFolder(b), "bundle.pem")
	b.check(os.WriteFile(path, append(bundle, last...), 0o644))
	return path
}

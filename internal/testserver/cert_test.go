package testserver_test

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/testserver"
)

func verify(leaf *x509.Certificate, host string) error {
	_, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: testserver.ClientTLS().RootCAs})
	return err
}

func TestCertificateVerifiesOnTheRealAndTheVirtualClock(t *testing.T) {
	test := func(t *testing.T) {
		if err := verify(testserver.ServerTLS("db").Certificates[0].Leaf, "db"); err != nil {
			t.Error(err)
		}
	}
	test(t)
	synctest.Test(t, test)
}

func TestCertificateIsTheSameEachTimeAndInItsFiles(t *testing.T) {
	c := testserver.NewCert(t, testserver.CertOptions{})
	loaded, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	if !loaded.Leaf.Equal(testserver.ServerTLS().Certificates[0].Leaf) {
		t.Error("two certificates made from the same options differ")
	}
}

func TestFaultyCertificatesDoNotVerify(t *testing.T) {
	for name, o := range map[string]testserver.CertOptions{
		"expired":    {NotAfter: time.Now().Add(-time.Hour)},
		"untrusted":  {Untrusted: true},
		"other name": {Hosts: []string{"db"}},
	} {
		if verify(testserver.NewCert(t, o).Leaf, "localhost") == nil {
			t.Errorf("%s: verified", name)
		}
	}
}

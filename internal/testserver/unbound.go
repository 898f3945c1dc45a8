package testserver

import (
	"fmt"
	"strings"
)

// A DNSServer is an Unbound that holds the zone "test." and refuses every
// other name. It asks no other server anything.
type DNSServer struct {
	*Process
	Addr    string // host and port, for UDP and TCP
	TLSAddr string // for DNS over TLS, with the certificate of ServerTLS()
	CAFile  string
}

// DNSSerial is the serial number of the zone.
const DNSSerial = 2024010101

const unboundSettings = `server:
  interface: 127.0.0.1@%[1]s
  interface: 127.0.0.1@%[2]s
  tls-port: %[2]s
  tls-service-pem: %[3]q
  tls-service-key: %[4]q
  so-reuseport: no
  incoming-num-tcp: 200
  do-ip6: no
  username: ""
  chroot: ""
  directory: ""
  pidfile: ""
  use-syslog: no
  rrset-roundrobin: no
  minimal-responses: no
  module-config: iterator
  do-not-query-address: 0.0.0.0/0
  do-not-query-address: ::/0
  local-zone: "." refuse
  local-zone: "test." transparent
auth-zone:
  name: "test."
  zonefile: %[5]q
  for-downstream: yes
  for-upstream: no
`

// Unbound starts a DNS server. Each record is a line of a zone file, such as
// "web.test. A 127.0.0.1". The zone also has an SOA record and the name server
// ns.test, and its records last for 300 seconds.
func Unbound(t T, records ...string) *DNSServer {
	t.Helper()
	program := Program(t, "unbound")
	f := newFolder(t)
	cert := writeCert(f, CertOptions{})
	s := &DNSServer{Addr: ClosedAddr(t), TLSAddr: ClosedAddr(t), CAFile: cert.CAFile}
	settings := fmt.Appendf(nil, unboundSettings, Port(s.Addr), Port(s.TLSAddr), cert.CertFile, cert.KeyFile, writeZone(f, records))
	s.Process = launch(f, serverAccount(t), []string{s.Addr, s.TLSAddr}, program, "-d", "-c", f.write("unbound.conf", settings))
	return s
}

// SetRecords restarts the server with these records in place of those it had.
func (s *DNSServer) SetRecords(records ...string) {
	s.t.Helper()
	s.Stop()
	writeZone(s.folder, records)
	s.Start()
}

func writeZone(f folder, records []string) (path string) {
	f.t.Helper()
	const zone = "$TTL 300\ntest. SOA ns.test. root.test. %d 3600 600 86400 300\ntest. NS ns.test.\nns.test. A 127.0.0.1\n%s\n"
	return f.write("test.zone", fmt.Appendf(nil, zone, DNSSerial, strings.Join(records, "\n")))
}

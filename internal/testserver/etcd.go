package testserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// EtcdOptions describe a cluster. The zero value is one member that asks for nothing.
type EtcdOptions struct {
	Members  int    // 0: one
	TLS      bool   // clients must use TLS, and trust the test authority
	Password string // of the user root; empty: no authentication
}

// An EtcdCluster is etcd servers that form one cluster. It does not sync its files.
type EtcdCluster struct {
	Members []*EtcdMember
	CAFile  string // set with TLS

	t       T
	options EtcdOptions
	client  *http.Client
}

// An EtcdMember is one server of a cluster.
type EtcdMember struct {
	*Process
	Addr string // host and port, for clients
	URL  string // the same with a scheme
}

// Etcd starts a cluster, and waits until every member serves.
func Etcd(t T, o EtcdOptions) *EtcdCluster {
	t.Helper()
	program := Program(t, "etcd")
	c := &EtcdCluster{t: t, options: o, client: &http.Client{
		Timeout:   10 * time.Second,
		Transport: &http.Transport{TLSClientConfig: ClientTLS(), DisableKeepAlives: true},
	}}
	peers := make([]string, max(o.Members, 1))
	for i := range peers {
		peers[i] = fmt.Sprintf("m%d=http://%s", i, ClosedAddr(t))
	}
	for _, peer := range peers {
		c.launch(program, peer, strings.Join(peers, ","))
	}
	c.prepare()
	return c
}

func (c *EtcdCluster) launch(program, peer, peers string) {
	c.t.Helper()
	f, m := newFolder(c.t), &EtcdMember{Addr: ClosedAddr(c.t)}
	name, peerURL, _ := strings.Cut(peer, "=")
	args := []string{
		"--name", name, "--data-dir", f.path("data"), "--unsafe-no-fsync", "--bcrypt-cost", "4", "--logger", "zap",
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", peers,
	}
	m.URL = "http://" + m.Addr
	if c.options.TLS {
		cert := writeCert(f, CertOptions{})
		m.URL, c.CAFile = "https://"+m.Addr, cert.CAFile
		args = append(args, "--cert-file", cert.CertFile, "--key-file", cert.KeyFile)
	}
	args = append(args, "--listen-client-urls", m.URL, "--advertise-client-urls", m.URL)
	m.Process = launch(f, serverAccount(c.t), []string{m.Addr}, program, args...)
	c.Members = append(c.Members, m)
}

// prepare waits until a new cluster serves, and gives it its password.
func (c *EtcdCluster) prepare() {
	c.t.Helper()
	for _, m := range c.Members {
		var err error
		if !eventually(func() bool { err = c.call(m, "kv/range", `{"key": "AA=="}`, &struct{}{}); return err == nil }) {
			c.t.Fatalf("testserver: etcd does not serve: %v; its output:\n%s", err, m.Output())
		}
	}
	if c.options.Password == "" {
		return
	}
	for _, step := range [][2]string{
		{"auth/user/add", fmt.Sprintf(`{"name": "root", "password": %q}`, c.options.Password)},
		{"auth/role/add", `{"name": "root"}`},
		{"auth/user/grant", `{"user": "root", "role": "root"}`},
		{"auth/enable", `{}`},
	} {
		check(c.t, c.call(c.Members[0], step[0], step[1], &struct{}{}))
	}
}

// URLs returns the members' addresses for clients.
func (c *EtcdCluster) URLs() (urls []string) {
	for _, m := range c.Members {
		urls = append(urls, m.URL)
	}
	return urls
}

// Leader waits until a running member leads the cluster, and returns it.
func (c *EtcdCluster) Leader() (leader *EtcdMember) {
	c.t.Helper()
	found := eventually(func() bool {
		for _, leader = range c.Members {
			var status struct {
				Leader string `json:"leader"`
				Header struct {
					Member string `json:"member_id"`
				} `json:"header"`
			}
			if c.call(leader, "maintenance/status", `{}`, &status) == nil && status.Leader == status.Header.Member {
				return true
			}
		}
		return false
	})
	if !found {
		c.t.Fatalf("testserver: etcd has no leader")
	}
	return leader
}

// Stop kills every member.
func (c *EtcdCluster) Stop() {
	c.t.Helper()
	for _, m := range c.Members {
		m.Stop()
	}
}

// StartEmpty replaces the cluster with a new one on the same addresses, as after
// the loss of every disk.
func (c *EtcdCluster) StartEmpty() {
	c.t.Helper()
	c.Stop()
	for _, m := range c.Members {
		check(c.t, os.RemoveAll(m.folder.path("data")))
		m.Start()
	}
	c.prepare()
}

// call uses etcd's JSON gateway, so that this package needs no client library.
func (c *EtcdCluster) call(m *EtcdMember, method, request string, answer any) error {
	response, err := c.client.Post(m.URL+"/v3/"+method, "application/json", strings.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd %s: %s: %s", method, response.Status, bytes.TrimSpace(body))
	}
	return json.Unmarshal(body, answer)
}

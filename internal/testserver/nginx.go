package testserver

import (
	"fmt"
	"strings"
)

// An NginxServer serves one folder in plain text and over TLS.
type NginxServer struct {
	*Process
	Addr    string // host and port for HTTP
	TLSAddr string // host and port for HTTPS, with HTTP/2 on offer
	Root    string // the folder it serves; index.html holds "ok\n"
	CAFile  string // the authority to trust, as ClientTLS does
}

const nginxConfig = `daemon off;
pid nginx.pid;
error_log stderr;
events { worker_connections 8192; }
http {
  access_log off;
  types { text/html html; application/json json; text/plain txt; }
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen %s backlog=4096;
    listen %s backlog=4096 ssl http2;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    ssl_protocols TLSv1.2 TLSv1.3;
    root www;
    index index.html index.json;
    %s
  }
}
`

// Nginx starts an nginx. The directives, such as "location /gone { return
// 410; }", go into its server block.
func Nginx(t T, directives ...string) *NginxServer {
	t.Helper()
	program := Program(t, "nginx")
	f := newFolder(t)
	s := &NginxServer{Addr: ClosedAddr(t), TLSAddr: ClosedAddr(t), Root: f.mkdir("www")}
	s.CAFile = writeCert(f, CertOptions{}).CAFile
	f.write("www/index.html", []byte("ok\n"))
	config := f.write("nginx.conf", fmt.Appendf(nil, nginxConfig, s.Addr, s.TLSAddr, strings.Join(directives, "\n    ")))
	s.Process = launch(f, serverAccount(t), []string{s.Addr, s.TLSAddr}, program,
		"-p", f.dir, "-e", "stderr", "-c", config)
	return s
}

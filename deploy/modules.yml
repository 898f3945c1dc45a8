# The container image's configuration: modules for /probe, and no checks.
modules:
  http_2xx: {prober: http, http: {preferred_ip_protocol: ip4}}
  http_post_2xx: {prober: http, http: {preferred_ip_protocol: ip4, method: POST}}
  tcp_connect: {prober: tcp, tcp: {preferred_ip_protocol: ip4}}
  tls_connect: {prober: tcp, tcp: {preferred_ip_protocol: ip4, tls: true}}
  icmp: {prober: icmp, icmp: {preferred_ip_protocol: ip4}}
  grpc: {prober: grpc, grpc: {preferred_ip_protocol: ip4, tls: true}}
  websocket: {prober: websocket, websocket: {preferred_ip_protocol: ip4}}

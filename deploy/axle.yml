# A first configuration for axle.service. It probes nothing but this machine.
modules:
  http_2xx:
    prober: http
    timeout: 5s
  tcp_connect:
    prober: tcp
    timeout: 5s
  ssh_banner:
    prober: tcp
    timeout: 5s
    tcp:
      query_response:
        - expect: '^SSH-2\.0-'

checks:
  - name: ssh
    module: ssh_banner
    every: 15s
    targets: ['127.0.0.1:22']

modules:
  http_2xx: {prober: http, timeout: 2s}
  tcp_connect: {prober: tcp, timeout: 2s}
  redis_ping:
    prober: tcp
    tcp:
      line_ending: crlf
      query_response:
        - {send: PING}
        - {expect: '^\+PONG', reject: '^-'}
  smtp_hello:
    prober: tcp
    tcp:
      line_ending: crlf
      query_response:
        - {expect: '^220 ', send: EHLO axle.example}
        - {expect: '^250 ', send: QUIT}
        - {expect: '^221 '}
  pop3_login:
    prober: tcp
    tcp:
      line_ending: crlf
      query_response:
        - {expect: '^\+OK', send: USER alice}
        - {expect: '^\+OK', send: PASS demo}
        - {expect: '^\+OK', reject: '^-ERR', send: QUIT}
  queue_depths:
    prober: json
    json:
      values:
        - {metric: queue_depth, each: queues, value: depth, labels: {queue: name}}
  redfish:
    prober: redfish
    timeout: 5s
    redfish: {username: monitor, password: '{{.password}}'}
  switch: {prober: snmp, snmp: {modules: [system, interfaces], auth: public_v2}}
  shop_address:
    prober: dns
    dns:
      query_name: shop.example
      query_type: A
      validate_answer_rrs: {fail_if_none_matches_regexp: ['127\.0\.0\.1$']}
  # {{if .ping}}
  ping: {prober: icmp, icmp: {count: 5}}
  # {{end}}
  hwmon: {prober: hwmon}

checks:
  - {name: demo-healthy, module: redis_ping, every: 1s, targets: ['{{.cache}}']}
  - {name: demo-slow, module: smtp_hello, every: 2s, targets: ['{{.relay}}']}
  - {name: demo-flapping, module: pop3_login, every: 1s, fall: 2, rise: 2, targets: ['{{.mailbox}}']}
  - {name: demo-web, module: http_2xx, every: 2s, targets: ['{{.shop}}/']}
  - {name: demo-dns, module: shop_address, every: 2s, targets: ['{{.names}}']}
  - {name: demo-queues, module: queue_depths, every: 2s, targets: ['{{.shop}}/queues']}
  - {name: demo-switch, module: switch, every: 2s, targets: ['{{.switch}}']}
  - {name: demo-bmc, module: redfish, every: 2s, targets: ['{{.bmc}}']}
  - {name: demo-bmc-failing, module: redfish, every: 2s, targets: ['{{.failing}}']}
  # {{if .ping}}
  - {name: demo-ping, module: ping, every: 2s, targets: ['{{.ping}}']}
  # {{end}}
  # {{if .hwmon}}
  - {name: this-machine, module: hwmon, every: 10s, targets: ['{{.hwmon}}']}
  # {{end}}

# Run with: promtool test rules alerts_fleet_test.yml
rule_files:
  - alerts.yml
evaluation_interval: 30s

tests:
  - name: a down target with no owner for a minute, then two, and then well
    interval: 30s
    input_series:
      - series: 'axle_check_up{axle_fleet="f", instance="a", check="mail", target="m:110"}'
        values: 0 0 0 0 stale _ _ 0 0 stale
      - series: 'axle_check_up{axle_fleet="f", instance="b", check="mail", target="m:110"}'
        values: _ _ _ _ _ _ 0 0 0 0 1
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="CheckDown", alertstate="firing"}[10m])
        eval_time: 5m
        exp_samples: # from 1m to 4m30s without a break
          - labels: '{alertname="CheckDown", alertstate="firing", axle_fleet="f", check="mail", severity="critical", target="m:110"}'
            value: 8
    alert_rule_test:
      - {eval_time: 5m, alertname: CheckDown, exp_alerts: []}

  - name: a down target whose new owner runs it eight minutes later, and one that is removed
    interval: 1m
    input_series:
      - {series: 'axle_check_up{axle_fleet="f", instance="a", target="daily"}', values: 0x4 stale}
      - {series: 'axle_check_up{axle_fleet="f", instance="b", target="daily"}', values: _x13 0x46 1x5}
      - {series: 'axle_check_up{axle_fleet="f", instance="a", target="removed"}', values: 0x4 stale}
    promql_expr_test:
      - expr: sum by (target) (count_over_time(ALERTS{alertname="CheckDown", alertstate="firing"}[57m45s]))
        eval_time: 59m
        exp_samples: [{labels: '{target="daily"}', value: 116}, {labels: '{target="removed"}', value: 27}]
    alert_rule_test:
      - {eval_time: 60m, alertname: CheckDown, exp_alerts: []}

  - name: a target that goes down just after it has changed hands
    interval: 30s
    input_series:
      - series: 'axle_check_up{axle_fleet="f", instance="a", check="mail", target="m:110"}'
        values: 1 1 stale
      - series: 'axle_check_up{axle_fleet="f", instance="b", check="mail", target="m:110"}'
        values: _ _ 0 0 0
      - series: 'axle_check_down_since_timestamp_seconds{axle_fleet="f", instance="b", check="mail", target="m:110", reason="dns"}'
        values: _ _ 60 60 60
    alert_rule_test:
      - eval_time: 2m
        alertname: CheckDown
        exp_alerts:
          - exp_labels: {severity: critical, axle_fleet: f, check: mail, target: 'm:110'}
            exp_annotations:
              summary: 'mail is down on m:110'
              reason: dns

  - name: two pollers that are no fleet keep an alert each
    interval: 1m
    input_series:
      - {series: 'axle_check_up{instance="east", check="mail", target="m:110"}', values: 0x3}
      - {series: 'axle_check_up{instance="west", check="mail", target="m:110"}', values: 0x3}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="CheckDown"})', eval_time: 3m, exp_samples: [{labels: '{}', value: 2}]}

  - name: every other alert on a target outlives a change of hands at 40m
    interval: 1m
    input_series:
      - {series: 'sensor_healthy{axle_fleet="f", instance="a", target="t"}', values: 0x39 stale}
      - {series: 'sensor_healthy{axle_fleet="f", instance="b", target="t"}', values: _x41 0x5}
      - {series: 'probe_ssl_earliest_cert_expiry{axle_fleet="f", instance="a", target="t"}', values: 86400x39 stale}
      - {series: 'probe_ssl_earliest_cert_expiry{axle_fleet="f", instance="b", target="t"}', values: _x41 86400x5}
      - {series: 'axle_check_up{axle_fleet="f", instance="a", target="t"}', values: 1x39 stale}
      - {series: 'axle_check_up{axle_fleet="f", instance="b", target="t"}', values: _x41 1x5}
      - {series: 'axle_check_changes_total{axle_fleet="f", instance="a", target="t"}', values: 0+1x39 stale}
      - {series: 'axle_check_changes_total{axle_fleet="f", instance="b", target="t"}', values: _x41 0+1x5}
    promql_expr_test:
      - expr: count_over_time(ALERTS[9m45s])
        eval_time: 45m
        exp_samples:
          - {value: 20, labels: '{alertname="SensorUnhealthy", alertstate="firing", axle_fleet="f", severity="warning", target="t"}'}
          - {value: 20, labels: '{alertname="CertificateExpiring", alertstate="firing", axle_fleet="f", severity="warning", target="t"}'}
          - {value: 20, labels: '{alertname="CheckFlapping", alertstate="firing", axle_fleet="f", severity="warning", target="t"}'}

  - name: trouble with the fleet and with discovery
    interval: 1m
    input_series:
      - {series: 'axle_cluster_members{axle_fleet="shrank", instance="a"}', values: 3x20 2x20}
      - {series: 'axle_cluster_members{axle_fleet="rolled", instance="b"}', values: 3x20 4 4 3x18}
      - {series: 'axle_cluster_connected{instance="a"}', values: 1x20 0x20}
      - {series: 'axle_cluster_connected{instance="b"}', values: 1x40}
      - {series: 'axle_cluster_name_conflict{instance="a"}', values: 1x40}
      - {series: 'axle_cluster_member_unshared_checks{axle_fleet="f", instance="a", member="b"}', values: 1x40}
      - {series: 'axle_cluster_member_unshared_checks{axle_fleet="f", instance="b", member="a"}', values: 1x40}
      - {series: 'axle_discovery_errors{instance="a", check="web", source="http://sd"}', values: 1x40}
      - {series: 'axle_discovery_errors{instance="b", check="web", source="http://sd"}', values: 0x40}
      - {series: 'axle_discovery_dropped_targets{instance="b", check="web", source="http://sd"}', values: 2x40}
    promql_expr_test:
      - expr: count by (alertname, axle_fleet, instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {value: 1, labels: '{alertname="AxleFleetShrank", axle_fleet="shrank"}'}
          - {value: 1, labels: '{alertname="AxleEtcdLost", instance="a"}'}
          - {value: 1, labels: '{alertname="AxleMemberNameTaken", instance="a"}'}
          - {value: 1, labels: '{alertname="AxleMembersDisagree", axle_fleet="f"}'}
          - {value: 1, labels: '{alertname="AxleDiscoveryFailing", instance="a"}'}
          - {value: 1, labels: '{alertname="AxleDiscoveryDropping", instance="b"}'}

  - name: a restart of a minute resolves no alert on a member
    interval: 15s
    input_series:
      - {series: 'axle_cluster_connected{instance="a"}', values: 0x40 stale _x3 0x10}
      - {series: 'axle_cluster_name_conflict{instance="a"}', values: 1x40 stale _x3 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {value: 1, labels: '{alertname="AxleEtcdLost"}'}
          - {value: 1, labels: '{alertname="AxleMemberNameTaken"}'}

  - name: a roll-out of 90s gives the members new names, and a slow one replaces them one by one
    interval: 15s
    input_series:
      - {series: 'axle_cluster_members{axle_fleet="renamed", instance="old"}', values: 3x239 4x5 stale}
      - {series: 'axle_cluster_members{axle_fleet="renamed", instance="new"}', values: _x240 4x5 3x100}
      - {series: 'axle_cluster_members{axle_fleet="slow", instance="a"}', values: 3x239 2x10 3 2x10 3 2x10 3x80}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertname="AxleFleetShrank", alertstate="firing"}[1h])', eval_time: 85m, exp_samples: []}

  - name: a restart while a source cannot be read, alone and in a fleet, until the source gives a list without the targets
    interval: 1m
    input_series:
      - {series: 'axle_check_up{instance="east", check="found", target="down"}', values: 0x4 stale}
      - {series: 'axle_check_up{instance="east", check="found", target="up"}', values: 1x4 stale}
      - {series: 'axle_check_up{instance="east", check="other", target="removed"}', values: 0x4 stale}
      - {series: 'axle_check_blind{instance="east", check="found", target="blind", reason="secret"}', values: 1x4 stale}
      - {series: 'axle_discovery_targets{instance="east", check="found", source="s"}', values: 3x4 stale _ 0x33 1x20}
      - {series: 'axle_discovery_errors{instance="east", check="found", source="s"}', values: 0x4 stale _ 1x33 0x20}
      - {series: 'axle_check_up{axle_fleet="f", instance="a", check="found", target="shared"}', values: 0x4 stale}
      - {series: 'axle_discovery_targets{axle_fleet="f", instance="a", check="found", source="s"}', values: 1x4 stale _ 0x33 1x20}
      - {series: 'axle_discovery_errors{axle_fleet="f", instance="a", check="found", source="s"}', values: 0x4 stale _ 1x33 0x20}
    promql_expr_test:
      - expr: sum by (target) (count_over_time(ALERTS{alertname=~"CheckDown|CheckBlind", alertstate="firing"}[34m45s]))
        eval_time: 40m
        exp_samples: # without a break since 5m30s, apart from the target that was removed
          - {labels: '{target="down"}', value: 70}
          - {labels: '{target="shared"}', value: 70}
          - {labels: '{target="blind"}', value: 70}
          - {labels: '{target="removed"}', value: 19}
      - {expr: 'axle:check_up{target="up"}', eval_time: 20m, exp_samples: []}
    alert_rule_test:
      - {eval_time: 55m, alertname: CheckDown, exp_alerts: []}
      - {eval_time: 55m, alertname: CheckBlind, exp_alerts: []}

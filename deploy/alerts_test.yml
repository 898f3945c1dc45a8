# Run with: promtool test rules alerts_test.yml
rule_files:
  - alerts.yml

tests:
  - name: a check that goes down and comes back
    interval: 1m
    input_series:
      - series: 'axle_check_up{check="mail", target="m:110"}'
        values: 1 1 0 0 0 1
      - {series: 'axle_check_down_since_timestamp_seconds{check="mail", target="m:110", reason="timeout"}', values: _ _ 120 120 stale}
      - {series: 'axle_check_down_since_timestamp_seconds{check="mail", target="m:110", reason="refused"}', values: _ _ _ _ 120 stale}
    alert_rule_test:
      - {eval_time: 2m, alertname: CheckDown, exp_alerts: []}
      - eval_time: 4m
        alertname: CheckDown
        exp_alerts:
          - exp_labels: {severity: critical, check: mail, target: 'm:110'}
            exp_annotations:
              summary: 'mail is down on m:110'
              reason: refused
      - {eval_time: 5m, alertname: CheckDown, exp_alerts: []}

  - name: a failing probe, but not a check a second time
    interval: 1m
    input_series:
      - series: 'probe_success{instance="db:22"}'
        values: 1 0x5
      - series: 'probe_success{check="mail", target="m:110"}'
        values: 0x6
    alert_rule_test:
      - {eval_time: 2m, alertname: ProbeFailing, exp_alerts: []}
      - eval_time: 4m
        alertname: ProbeFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: 'db:22'}
            exp_annotations:
              summary: 'The probe of db:22 is failing'

  - name: a restart of eight minutes resolves nothing
    interval: 1m
    input_series:
      - {series: 'axle_check_up{target="down"}', values: 0x19 stale _x7 0x10}
      - {series: 'axle_check_blind{target="blind", reason="secret"}', values: 1x19 stale _x7 1x10}
      - {series: 'axle_check_listed_targets{check="empty"}', values: 0x19 stale _x7 0x10}
      - {series: 'probe_success{instance="failing"}', values: 0x19 stale _x7 0x10}
      - {series: 'sensor_healthy{target="fan"}', values: 0x19 stale _x7 0x10}
      - {series: 'sensor_component_healthy{target="drive"}', values: 0x19 stale _x7 0x10}
      - {series: 'probe_resources_failed{target="partial"}', values: 1x19 stale _x7 1x10}
      - {series: 'probe_ssl_earliest_cert_expiry{target="expiring"}', values: 86400x19 stale _x7 86400x10}
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[19m30s]))
        eval_time: 36m
        exp_samples:
          - {value: 20, labels: '{alertname="CheckDown"}'}
          - {value: 20, labels: '{alertname="CheckBlind"}'}
          - {value: 20, labels: '{alertname="CheckHasNoTargets"}'}
          - {value: 20, labels: '{alertname="ProbeFailing"}'}
          - {value: 20, labels: '{alertname="SensorUnhealthy"}'}
          - {value: 20, labels: '{alertname="ComponentUnhealthy"}'}
          - {value: 20, labels: '{alertname="PollPartial"}'}
          - {value: 20, labels: '{alertname="CertificateExpiring"}'}

  - name: one bad sample before a restart or a removal fires nothing, nor does one skipped probe
    interval: 1m
    input_series:
      - {series: 'axle_check_up{target="restarted"}', values: 1 1 0 stale _x4 1x10}
      - {series: 'axle_check_up{target="removed"}', values: 1 1 0 stale}
      - {series: 'axle_check_blind{target="moved", reason="shortage"}', values: _ _ 1 stale}
      - {series: 'probe_success{instance="restarted"}', values: 1 1 0 stale _x4 1x10}
      - {series: 'up{job="axle_probe", instance="restarted"}', values: 1 1 1 0 0 0 1x10}
      - {series: 'axle_probes_skipped_total', values: 0 0 1x16}
      - {series: 'process_start_time_seconds{job="axle"}', values: 0 0 0 100x15}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 16m, exp_samples: []}

  - name: a blind target until its next result, and a removed one for ten minutes
    interval: 1m
    input_series:
      - {series: 'axle_check_blind{check="mail", target="m:110", reason="secret"}', values: 1x15 stale}
      - {series: 'axle_check_up{check="mail", target="m:110"}', values: _x16 1x5}
      - {series: 'axle_check_blind{check="mail", target="removed", reason="no_run"}', values: 1 1 1 stale}
    alert_rule_test:
      - eval_time: 15m
        alertname: CheckBlind
        exp_alerts:
          - exp_labels: {severity: critical, check: mail, target: 'm:110', reason: secret}
            exp_annotations:
              summary: 'mail gets no result from m:110 (secret), so its health is not known'
      - {eval_time: 16m, alertname: CheckBlind, exp_alerts: []}

  - name: a member that cannot probe, beside one that can
    interval: 1m
    input_series:
      - {series: 'axle_check_blind{axle_fleet="f", instance="a", target="t", reason="secret"}', values: 1x10}
      - {series: 'axle_check_up{axle_fleet="f", instance="a", target="t"}', values: 0x10}
      - {series: 'axle_check_up{axle_fleet="f", instance="b", target="t"}', values: 1x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}

  - name: a BMC behind /probe that has a dead fan and fails one poll in five
    interval: 1m
    input_series:
      - {series: 'sensor_healthy{instance="bmc1", sensor="Fan 2"}', values: 0 0 0 0 stale 0 0 0 0 stale 0 0 0 0 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[20m]) > bool 9', eval_time: 14m, exp_samples: [
          {value: 1, labels: '{alertname="SensorUnhealthy", alertstate="firing", instance="bmc1", sensor="Fan 2", severity="warning"}'}]}

  - name: a failing scrape of /probe, a crash loop, and trouble with the store
    interval: 1m
    input_series:
      - {series: 'up{job="axle_probe", instance="db:22"}', values: 0x10}
      - {series: 'up{job="node", instance="db:9100"}', values: 0x10}
      - {series: 'process_start_time_seconds{job="axle", instance="a"}', values: 0+60x10}
      - {series: 'axle_storage_errors{instance="b"}', values: 1x10}
      - {series: 'axle_storage_damaged_files{instance="c"}', values: 1x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: '{alertname="ProbeScrapeFailing", instance="db:22"}'}
          - {value: 1, labels: '{alertname="AxleKeepsRestarting", instance="a"}'}
          - {value: 1, labels: '{alertname="AxleCannotStore", instance="b"}'}
          - {value: 1, labels: '{alertname="AxleStoreDamaged", instance="c"}'}

  - name: a flapping target, but neither a steady one nor one with two outages
    interval: 1m
    input_series:
      - {series: 'axle_check_changes_total{check="mail", target="m:110"}', values: 0+1x10 0+1x20}
      - {series: 'axle_check_changes_total{target="steady"}', values: 0x30}
      - {series: 'axle_check_changes_total{target="twice"}', values: 0x5 1x3 2x5 3 4x20}
    alert_rule_test:
      - eval_time: 30m
        alertname: CheckFlapping
        exp_alerts:
          - exp_labels: {severity: warning, check: mail, target: 'm:110'}
            exp_annotations:
              summary: 'mail keeps going down and up on m:110'

  - name: certificates with one day and with thirty days left
    interval: 1m
    input_series:
      - series: 'probe_ssl_earliest_cert_expiry{instance="soon:443"}'
        values: 86400x20
      - series: 'probe_ssl_earliest_cert_expiry{instance="later:443"}'
        values: 2592000x20
    alert_rule_test:
      - eval_time: 15m
        alertname: CertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'soon:443'}
            exp_annotations:
              summary: 'The certificate of soon:443 has less than 14 days left'

  - name: one bad fan of two
    interval: 1m
    input_series:
      - series: 'sensor_healthy{target="bmc1", sensor="Fan 1"}'
        values: 1x10
      - series: 'sensor_healthy{target="bmc1", sensor="Fan 2"}'
        values: 0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: SensorUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, target: bmc1, sensor: Fan 2}
            exp_annotations:
              summary: 'Fan 2 reports a fault on bmc1'

  - name: a failing drive, and a fan that has an alert already
    interval: 1m
    input_series:
      - series: 'sensor_component_healthy{target="bmc1", device="1", kind="Drive", component="Bay 5", exported_kind="db"}'
        values: 1 0x10
      - series: 'sensor_component_healthy{target="bmc1", device="1", kind="Drive", component="Bay 6", exported_kind="db"}'
        values: 1x11
      - series: 'sensor_component_healthy{target="bmc1", device="1", kind="Fan", component="Fan 2", exported_kind="db"}'
        values: 0x11
      - series: 'sensor_healthy{target="bmc1", device="1", sensor="Fan 2", kind="db"}'
        values: 0x11
      - series: 'sensor_component_healthy{instance="bmc2", device="1", kind="Fan", component="Fan 2"}'
        values: 1 0x10
    alert_rule_test:
      - {eval_time: 5m, alertname: ComponentUnhealthy, exp_alerts: []}
      - eval_time: 7m
        alertname: ComponentUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, target: bmc1, device: '1', kind: Drive, component: Bay 5, exported_kind: db}
            exp_annotations:
              summary: 'Bay 5 (Drive) reports a fault on bmc1'
          - exp_labels: {severity: warning, instance: bmc2, device: '1', kind: Fan, component: Fan 2}
            exp_annotations:
              summary: 'Fan 2 (Fan) reports a fault on bmc2'

  - name: polls that stay partial, and one that was for a moment
    interval: 1m
    input_series:
      - series: 'probe_resources_failed{target="bmc1"}'
        values: 0 2 3 1x20
      - series: 'probe_resources_failed{target="bmc2"}'
        values: 0x10 4 4 0x10
    alert_rule_test:
      - {eval_time: 12m, alertname: PollPartial, exp_alerts: []}
      - eval_time: 17m
        alertname: PollPartial
        exp_alerts:
          - exp_labels: {severity: warning, target: bmc1}
            exp_annotations:
              summary: 'Part of bmc1 cannot be read; its transcript says which'

  - name: a faulty and partly read server changes hands
    interval: 1m
    input_series:
      - series: 'sensor_component_healthy{axle_fleet="f", instance="a", target="bmc1", kind="Drive", component="Bay 5"}'
        values: 0x19 stale
      - series: 'sensor_component_healthy{axle_fleet="f", instance="b", target="bmc1", kind="Drive", component="Bay 5"}'
        values: _x21 0x5 1x3
      - series: 'probe_resources_failed{axle_fleet="f", instance="a", target="bmc1"}'
        values: 1x19 stale
      - series: 'probe_resources_failed{axle_fleet="f", instance="b", target="bmc1"}'
        values: _x21 1x5 0x3
    alert_rule_test:
      - eval_time: 22m
        alertname: ComponentUnhealthy
        exp_alerts:
          - exp_labels: {severity: warning, axle_fleet: f, target: bmc1, kind: Drive, component: Bay 5}
            exp_annotations:
              summary: 'Bay 5 (Drive) reports a fault on bmc1'
      - eval_time: 22m
        alertname: PollPartial
        exp_alerts:
          - exp_labels: {severity: warning, axle_fleet: f, target: bmc1}
            exp_annotations:
              summary: 'Part of bmc1 cannot be read; its transcript says which'
      - {eval_time: 27m, alertname: ComponentUnhealthy, exp_alerts: []}
      - {eval_time: 27m, alertname: PollPartial, exp_alerts: []}

  - name: axle stops answering
    interval: 1m
    input_series:
      - series: 'up{job="axle", instance="a:9115"}'
        values: 1 0x5
    alert_rule_test:
      - {eval_time: 2m, alertname: AxleDown, exp_alerts: []}
      - eval_time: 4m
        alertname: AxleDown
        exp_alerts:
          - exp_labels: {severity: critical, job: axle, instance: 'a:9115'}
            exp_annotations:
              summary: 'axle on a:9115 does not answer, so its checks are blind'

  - name: a bad reload and a bad target file
    interval: 1m
    input_series:
      - series: 'axle_config_last_reload_successful{instance="a:9115"}'
        values: 1 0x10
      - series: 'axle_target_file_errors{instance="a:9115", check="mail"}'
        values: 0 1x10
    alert_rule_test:
      - {eval_time: 3m, alertname: AxleReloadFailed, exp_alerts: []}
      - eval_time: 7m
        alertname: AxleReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'a:9115'}
            exp_annotations:
              summary: 'axle on a:9115 refused its new configuration and runs the old one'
      - {eval_time: 3m, alertname: AxleTargetFileUnreadable, exp_alerts: []}
      - eval_time: 7m
        alertname: AxleTargetFileUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'a:9115', check: mail}
            exp_annotations:
              summary: 'axle on a:9115 cannot read a target file of mail and keeps its old targets'

  - name: an overloaded poller
    interval: 1m
    input_series:
      - series: 'axle_probes_skipped_total{instance="a:9115"}'
        values: 0 0 0 0+50x20
      - series: 'axle_scheduler_accuracy_ratio{instance="a:9115"}'
        values: 1 1 1 0.8x20
      - series: 'axle_scheduler_evictions_total{instance="a:9115"}'
        values: 0 0 0 1x20
    alert_rule_test:
      - {eval_time: 2m, alertname: AxleShortOfResources, exp_alerts: []}
      - eval_time: 11m
        alertname: AxleShortOfResources
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'a:9115'}
            exp_annotations:
              summary: 'axle on a:9115 skips probes for a shortage of its own; its log says which'
      - {eval_time: 6m, alertname: AxleFallingBehind, exp_alerts: []}
      - eval_time: 15m
        alertname: AxleFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'a:9115'}
            exp_annotations:
              summary: 'axle on a:9115 runs its checks less often than configured'
      - eval_time: 6m
        alertname: AxleEvictingChecks
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'a:9115'}
            exp_annotations:
              summary: 'axle on a:9115 gave up on a run that outlived its deadline'
      - {eval_time: 20m, alertname: AxleEvictingChecks, exp_alerts: []}

  - name: a disabled module that is asked for
    interval: 1m
    input_series:
      - {series: 'axle_disabled_module_requests_total{instance="a:9115", module="ping"}', values: '0 0 0 4 8'}
      - {series: 'axle_disabled_module_requests_total{instance="a:9115", module="unused"}', values: '0x4'}
    alert_rule_test:
      - {eval_time: 2m, alertname: AxleModuleDisabled, exp_alerts: []}
      - eval_time: 4m
        alertname: AxleModuleDisabled
        exp_alerts:
          - exp_labels: {severity: warning, instance: 'a:9115', module: ping}
            exp_annotations:
              summary: 'axle on a:9115 is asked for the module ping, which is disabled; its log says why'

groups:
  - name: axle-targets
    rules:
      # axle_check_up has already waited for the check's `fall` failures.
      - alert: CheckDown
        expr: axle_check_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.check }} is down on {{ $labels.target }}'

      # For targets that Prometheus asks for through /probe.
      - alert: ProbeFailing
        expr: probe_success{check=""} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The probe of {{ $labels.instance }} is failing'

      # The counters see the failures that fall between two scrapes.
      - alert: CheckFlapping
        expr: |
          sum without (result) (rate(axle_check_runs_total{result="failure"}[15m]))
            / sum without (result) (rate(axle_check_runs_total[15m])) > 0.1
          and avg_over_time(axle_check_up[15m]) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.check }} fails more than one run in ten on {{ $labels.target }}'

      - alert: CertificateExpiring
        expr: probe_ssl_earliest_cert_expiry - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The certificate of {{ or $labels.target $labels.instance }} has less than 14 days left'

      - alert: SensorUnhealthy
        expr: sensor_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.sensor }} reports a fault on {{ or $labels.target $labels.instance }}'

  - name: axle-itself
    rules:
      - alert: AxleDown
        expr: up{job="axle"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'axle on {{ $labels.instance }} does not answer, so its checks are blind'

      - alert: AxleReloadFailed
        expr: axle_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} refused its new configuration and runs the old one'

      - alert: AxleTargetFileUnreadable
        expr: axle_target_file_errors > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot read a target file of {{ $labels.check }} and keeps its old targets'

      - alert: AxleShortOfResources
        expr: increase(axle_probes_skipped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} skips probes for a shortage of its own; its log says which'

      - alert: AxleFallingBehind
        expr: axle_scheduler_accuracy_ratio < 0.95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} runs its checks less often than configured'

      - alert: AxleEvictingChecks
        expr: increase(axle_scheduler_evictions_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} gave up on a run that outlived its deadline'

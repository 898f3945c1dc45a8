# /api/v1/members gives a fleet's series the label axle_fleet. Alerts on their
# targets leave out `instance`, and go by the last sample of three minutes while
# nobody has a newer one. So they neither double nor resolve when a target changes hands.
groups:
  - name: axle-targets
    rules:
      # axle_check_up has already waited for the check's `fall` failures. The last part keeps
      # it firing while a new owner has yet to run the check, as on a schedule.
      - alert: CheckDown
        expr: |
          axle_check_up{axle_fleet=""} == 0
          or (min without (instance) (last_over_time(axle_check_up{axle_fleet!=""}[3m])) == 0
            unless ignoring (instance) axle_check_up{axle_fleet!=""} == 1)
          or (max without (alertname, alertstate, severity) (ALERTS{alertname="CheckDown", alertstate="firing", axle_fleet!=""})
            and ignoring (instance, result) axle_check_runs_total{axle_fleet!="", result="success"}
            unless ignoring (instance) axle_check_up{axle_fleet!=""})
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
          sum without (result) (rate(axle_check_runs_total{axle_fleet="", result="failure"}[15m]))
            / sum without (result) (rate(axle_check_runs_total{axle_fleet=""}[15m])) > 0.1
          and avg_over_time(axle_check_up{axle_fleet=""}[15m]) > 0.5
          or
          sum without (instance, result) (rate(axle_check_runs_total{axle_fleet!="", result="failure"}[15m]))
            / sum without (instance, result) (rate(axle_check_runs_total{axle_fleet!=""}[15m])) > 0.1
          and sum without (instance) (sum_over_time(axle_check_up{axle_fleet!=""}[15m]))
            / sum without (instance) (count_over_time(axle_check_up{axle_fleet!=""}[15m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.check }} fails more than one run in ten on {{ $labels.target }}'

      - alert: CertificateExpiring
        expr: |
          (
            probe_ssl_earliest_cert_expiry{axle_fleet=""}
            or max without (instance) (last_over_time(probe_ssl_earliest_cert_expiry{axle_fleet!=""}[3m]))
          ) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The certificate of {{ or $labels.target $labels.instance }} has less than 14 days left'

      - alert: SensorUnhealthy
        expr: |
          sensor_healthy{axle_fleet=""} == 0
          or (min without (instance) (last_over_time(sensor_healthy{axle_fleet!=""}[3m])) == 0
            unless ignoring (instance) sensor_healthy{axle_fleet!=""} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.sensor }} reports a fault on {{ or $labels.target $labels.instance }}'

      # A fan or a supply that SensorUnhealthy covers is left to that.
      - alert: ComponentUnhealthy
        expr: |
          (sensor_component_healthy{axle_fleet=""} == 0
            unless ignoring (kind, sensor, exported_kind, exported_component)
            label_replace(sensor_healthy == 0, "component", "$1", "sensor", "(.*)"))
          or (min without (instance) (last_over_time(sensor_component_healthy{axle_fleet!=""}[3m])) == 0
            unless ignoring (instance) sensor_component_healthy{axle_fleet!=""} == 1
            unless ignoring (instance, kind, sensor, exported_kind, exported_component)
            label_replace(sensor_healthy == 0, "component", "$1", "sensor", "(.*)"))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.component }} ({{ $labels.kind }}) reports a fault on {{ or $labels.target $labels.instance }}'

      # A fault may hide in what was not read.
      - alert: PollPartial
        expr: |
          probe_resources_failed{axle_fleet=""} > 0
          or (max without (instance) (last_over_time(probe_resources_failed{axle_fleet!=""}[3m])) > 0
            unless ignoring (instance) probe_resources_failed{axle_fleet!=""} == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Part of {{ or $labels.target $labels.instance }} cannot be read; its transcript says which'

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

      - alert: AxleModuleDisabled
        expr: increase(axle_disabled_module_requests_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} is asked for the module {{ $labels.module }}, which is disabled; its log says why'

      - alert: AxleTargetFileUnreadable
        expr: axle_target_file_errors > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot read a target file of {{ $labels.check }} and keeps its old targets'

      - alert: AxleDiscoveryFailing
        expr: axle_discovery_errors > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot read {{ $labels.source }} for {{ $labels.check }} and keeps its old targets'

      - alert: AxleDiscoveryDropping
        expr: axle_discovery_dropped_targets > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} does not poll some targets of {{ $labels.source }} for {{ $labels.check }}; its log says why'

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

  - name: axle-fleet
    rules:
      # A member that dies leaves /api/v1/members, so AxleDown does not see it. The fleet's usual size
      # is the median of two hours, which a roll-out does not move, whatever its members are called.
      - alert: AxleFleetShrank
        expr: |
          max without (instance) (max_over_time(axle_cluster_members[4m]))
            < quantile_over_time(0.5, (max without (instance) (axle_cluster_members))[2h:1m])
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The fleet {{ $labels.axle_fleet }} has lost a member, and the others poll its targets'

      - alert: AxleEtcdLost
        expr: axle_cluster_connected == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot use etcd, so it would not take over from a member that dies'

      - alert: AxleMemberNameTaken
        expr: axle_cluster_name_conflict == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} has the name of another member, so both poll the same targets'

      - alert: AxleMembersDisagree
        expr: |
          max without (instance, member) (axle_cluster_member_unshared_checks) > 0
          or max without (instance) (axle_cluster_records_skipped) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'Members of the fleet {{ $labels.axle_fleet }} differ in their files, lists or versions, so some targets are polled twice'

# Series have gaps: while axle restarts, and while a target changes hands in a fleet. So these
# rules go by the last sample of ten minutes. Good news resolves an alert at once, and silence
# only after that time, as when a target has been removed.
groups:
  - name: axle-targets
    rules:
      # After a restart, a source that cannot be read has no old targets to keep. They are unseen and
      # not removed, so the next two rules keep those that were down or blind.
      - record: axle:list_missing
        expr: |
          (axle_discovery_targets{axle_fleet=""} == 0 and axle_discovery_errors == 1)
          or max without (instance) (axle_discovery_targets{axle_fleet!=""} == 0 and axle_discovery_errors == 1)

      # These make one series of a target, whichever member of a fleet polls it. /api/v1/members
      # sets axle_fleet. Good news from any member wins, because axle lets good news expire.
      - record: axle:check_up
        expr: |
          axle_check_up{axle_fleet=""} or max without (instance) (axle_check_up{axle_fleet!=""})
          or last_over_time(axle:check_up[10m]) == 0 and on (check, instance, axle_fleet) axle:list_missing
      - record: axle:check_blind
        expr: |
          axle_check_blind{axle_fleet=""} or max without (instance) (axle_check_blind{axle_fleet!=""})
          or ignoring (reason) (last_over_time(axle:check_blind[10m]) and on (check, instance, axle_fleet) axle:list_missing
            unless ignoring (reason) axle:check_up)
      - record: axle:sensor_healthy
        expr: sensor_healthy{axle_fleet=""} or max without (instance) (sensor_healthy{axle_fleet!=""})
      - record: axle:component_healthy
        expr: sensor_component_healthy{axle_fleet=""} or max without (instance) (sensor_component_healthy{axle_fleet!=""})
      - record: axle:resources_failed
        expr: probe_resources_failed{axle_fleet=""} or min without (instance) (probe_resources_failed{axle_fleet!=""})
      - record: axle:certificate_expiry
        expr: probe_ssl_earliest_cert_expiry{axle_fleet=""} or max without (instance) (probe_ssl_earliest_cert_expiry{axle_fleet!=""})

      # Down now, or last seen down and firing already. The reason is no label, since a new one would resolve the alert.
      - alert: CheckDown
        expr: |
          axle:check_up == 0
          or last_over_time(axle:check_up[10m]) == 0
            and ignoring (alertname, alertstate, severity) ALERTS{alertname="CheckDown", alertstate="firing"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.check }} is down on {{ $labels.target }}'
          reason: >-
            {{- $down := printf "axle_check_down_since_timestamp_seconds{check=%q, target=%q, %s=%q}" $labels.check $labels.target
            (or (and $labels.axle_fleet "axle_fleet") "instance") (or $labels.axle_fleet $labels.instance) -}}
            {{- with printf "%s or last_over_time(%[1]s[10m])" $down | query }}{{ first . | label "reason" }}{{ end -}}

      # Blind now and up on no other member, or last seen blind, firing already and still without a result.
      - alert: CheckBlind
        expr: |
          (axle:check_blind unless ignoring (reason) axle:check_up == 1)
          or (last_over_time(axle:check_blind[10m]) unless ignoring (reason) axle:check_up)
            and ignoring (alertname, alertstate, severity) ALERTS{alertname="CheckBlind", alertstate="firing"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.check }} gets no result from {{ $labels.target }} ({{ $labels.reason }}), so its health is not known'

      # The dashboard marks a target as flapping by the same figures.
      - alert: CheckFlapping
        expr: |
          increase(axle_check_changes_total{axle_fleet=""}[30m]) >= 5
          or sum without (instance) (increase(axle_check_changes_total{axle_fleet!=""}[30m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.check }} keeps going down and up on {{ $labels.target }}'

      - alert: CheckHasNoTargets
        expr: last_over_time(axle_check_listed_targets[10m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The list of targets of {{ $labels.check }} is empty on {{ $labels.instance }}'

      # For targets that Prometheus asks for through /probe.
      - alert: ProbeFailing
        expr: |
          probe_success{check=""} == 0
          or last_over_time(probe_success{check=""}[10m]) == 0
            and ignoring (alertname, alertstate, severity) ALERTS{alertname="ProbeFailing", alertstate="firing"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The probe of {{ $labels.instance }} is failing'

      # axle refused the probe, could not make it, or did not answer. Begin the name of each such job with axle_.
      - alert: ProbeScrapeFailing
        expr: up{job=~"axle_.+"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Prometheus gets no result for {{ $labels.instance }} in the job {{ $labels.job }}, so its health is not known'

      - alert: CertificateExpiring
        expr: last_over_time(axle:certificate_expiry[10m]) - time() < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The certificate of {{ or $labels.target $labels.instance }} has less than 14 days left'

      - alert: SensorUnhealthy
        expr: last_over_time(axle:sensor_healthy[10m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.sensor }} reports a fault on {{ or $labels.target $labels.instance }}'

      # A fan or a supply that SensorUnhealthy covers is left to that.
      - alert: ComponentUnhealthy
        expr: |
          last_over_time(axle:component_healthy[10m]) == 0
          unless ignoring (kind, sensor, exported_kind, exported_component)
            label_replace(last_over_time(axle:sensor_healthy[10m]) == 0, "component", "$1", "sensor", "(.*)")
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.component }} ({{ $labels.kind }}) reports a fault on {{ or $labels.target $labels.instance }}'

      # A fault may hide in what was not read.
      - alert: PollPartial
        expr: last_over_time(axle:resources_failed[10m]) > 0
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

      # Between its crashes a poller may answer often enough for AxleDown, and too briefly for the alerts on its targets.
      - alert: AxleKeepsRestarting
        expr: changes(process_start_time_seconds{job="axle"}[15m]) > 3
        labels: {severity: critical}
        annotations:
          summary: 'axle on {{ $labels.instance }} keeps restarting'

      - alert: AxleCannotStore
        expr: last_over_time(axle_storage_errors[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot write its store, so a restart would forget its targets'' health'

      - alert: AxleStoreDamaged
        expr: last_over_time(axle_storage_damaged_files[3m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} has set a damaged store aside; check the disk, and remove that file'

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
        expr: last_over_time(axle_target_file_errors[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot read a target file of {{ $labels.check }} and keeps its old targets'

      - alert: AxleDiscoveryFailing
        expr: last_over_time(axle_discovery_errors[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot read {{ $labels.source }} for {{ $labels.check }} and keeps its old targets'

      - alert: AxleDiscoveryDropping
        expr: last_over_time(axle_discovery_dropped_targets[3m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} does not poll some targets of {{ $labels.source }} for {{ $labels.check }}; its log says why'

      - alert: AxleShortOfResources
        expr: increase(axle_probes_skipped_total[5m]) > 0
        for: 6m # longer than one skipped probe counts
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
        expr: |
          axle_cluster_connected == 0
          or last_over_time(axle_cluster_connected[3m]) == 0
            and ignoring (alertname, alertstate, severity) ALERTS{alertname="AxleEtcdLost", alertstate="firing"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'axle on {{ $labels.instance }} cannot use etcd, so it would not take over from a member that dies'

      - alert: AxleMemberNameTaken
        expr: last_over_time(axle_cluster_name_conflict[3m]) == 1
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

# Prometheus rules for the metrics of geolash status --prometheus.
groups:
  - name: geolash
    rules:
      - alert: GeolashUnhealthy
        expr: geolash_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The subnet manager on {{ $labels.instance }} does not vouch for the routes; see geolash status.
      - alert: GeolashMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*geolash.prom"} > 300
        labels: {severity: warning}
        annotations:
          summary: geolash-metrics.timer has stopped on {{ $labels.instance }}.
      - alert: GeolashSwitchLost
        expr: geolash_lost_host_ports >= 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Switch {{ $labels.switch }} is lost, with {{ $value }} host ports.
      - alert: GeolashCableLost
        expr: geolash_lost_cable_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The cable from {{ $labels.switch }}[{{ $labels.port }}] to {{ $labels.peer }} is lost.
      # Long enough for a reboot.  Drop it if Slurm powers idle nodes down.
      - alert: GeolashHostPortLost
        expr: geolash_lost_port_info
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.peer }} on {{ $labels.switch }}[{{ $labels.port }}] is lost."
      - alert: GeolashLinkSlower
        expr: geolash_slower_link_ratio
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.switch }}[{{ $labels.port }}] to {{ $labels.peer }} runs at {{ $value | humanizePercentage }} of its rate.
      - alert: GeolashCableFlapping
        expr: geolash_safe_to_unplug{reason="flapping"} >= 0
        labels: {severity: warning}
        annotations:
          summary: The cable in {{ $labels.switch }}[{{ $labels.port }}] keeps failing, and is drained.
      - alert: GeolashTablesChanged
        expr: delta(geolash_audit_differences[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A switch held other tables than it was given; see OpenSM's log on {{ $labels.instance }}.
      - alert: GeolashWarnings
        expr: geolash_warnings > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: geolash status on {{ $labels.instance }} has {{ $value }} warnings, each with its remedy.

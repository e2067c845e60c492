# Prometheus rules for Firebreak's /metrics. Name this file under `rule_files`.
groups:
  - name: firebreak
    rules:
      - alert: AgentDuplicateWrites
        # The second half catches a series whose first sample is already above zero, which has no increase.
        expr: |
          sum by (agent, tool, certainty) (increase(firebreak_repeated_writes_total{source="live"}[10m])) > 0
          or
          sum by (agent, tool, certainty) (
            firebreak_repeated_writes_total{source="live"} > 0
            unless firebreak_repeated_writes_total{source="live"} offset 10m
          )
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.agent }} {{ if eq $labels.certainty "possible" }}may have done{{ else }}did{{ end }} the same {{ $labels.tool }} more than once'
          description: Run `firebreak traces diagnose --agent {{ $labels.agent }} --since 1h` to see which.

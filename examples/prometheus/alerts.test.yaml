# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a new repeat pages for ten minutes, and one from an import never does
    interval: 1m
    input_series:
      - series: firebreak_repeated_writes_total{agent="bot", tool="refund", source="live", certainty="certain"}
        values: 0x14 1x30
      - series: firebreak_repeated_writes_total{agent="bot", tool="mail", source="import", certainty="certain"}
        values: 0+1x45
    alert_rule_test:
      - { alertname: AgentDuplicateWrites, eval_time: 14m, exp_alerts: [] }
      - alertname: AgentDuplicateWrites
        eval_time: 16m
        exp_alerts: &paged
          - exp_labels: { agent: bot, tool: refund, certainty: certain, severity: page }
            exp_annotations:
              summary: bot did the same refund more than once
              description: Run `firebreak traces diagnose --agent bot --since 1h` to see which.
      - { alertname: AgentDuplicateWrites, eval_time: 30m, exp_alerts: [] }
  - name: a series that begins above zero pages too
    interval: 1m
    input_series:
      - series: firebreak_repeated_writes_total{agent="bot", tool="refund", source="live", certainty="certain"}
        values: _x15 1x5
    alert_rule_test:
      - { alertname: AgentDuplicateWrites, eval_time: 16m, exp_alerts: *paged }
  - name: a retry after a lost reply pages as a possible repeat
    interval: 1m
    input_series:
      - series: firebreak_repeated_writes_total{agent="bot", tool="refund", source="live", certainty="certain"}
        values: 0x20
      - series: firebreak_repeated_writes_total{agent="bot", tool="refund", source="live", certainty="possible"}
        values: 0x14 1x5
    alert_rule_test:
      - alertname: AgentDuplicateWrites
        eval_time: 16m
        exp_alerts:
          - exp_labels: { agent: bot, tool: refund, certainty: possible, severity: page }
            exp_annotations:
              summary: bot may have done the same refund more than once
              description: Run `firebreak traces diagnose --agent bot --since 1h` to see which.

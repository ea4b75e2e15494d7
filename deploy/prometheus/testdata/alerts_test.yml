rule_files:
  - ../alerts.yml

# In each test the instance "bad" must fire, and no other unless it is named.
tests:
  - interval: 1m
    input_series:
      - series: up{job="consul-join", instance="bad"}
        values: 0x10
      - series: up{job="consul-join", instance="good"}
        values: 1x10
      - series: up{job="other", instance="other"}
        values: 0x10
    alert_rule_test:
      - alertname: ConsulJoinDown
        eval_time: 4m
      - alertname: ConsulJoinDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, job: consul-join}
            exp_annotations:
              summary: consul-join is down at bad, so nothing keeps that agent joined
              description: Prometheus can't scrape consul-join. It stops when the agent does, so check that both are running.

  - interval: 1m
    input_series:
      - series: consul_join_joined{instance="bad"}
        values: 0x10
      - series: consul_join_joined{instance="blip"}
        values: 0 0 1 1 0 0 0
    alert_rule_test:
      - alertname: ConsulAgentNotJoined
        eval_time: 4m
      - alertname: ConsulAgentNotJoined
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The Consul agent at bad is not joined
              description: Run consul-join explain on that host, which says why.

  - interval: 1m
    input_series:
      - series: consul_join_rounds_total{instance="bad", reason="would_merge"}
        values: 1+6x5
      - series: consul_join_joined{instance="bad"}
        values: 0x5
      - series: consul_join_rounds_total{instance="waiting", reason="not_joined"}
        values: 1+6x5
      - series: consul_join_joined{instance="waiting"}
        values: 0x5
      - series: consul_join_rounds_total{instance="mended", reason="would_merge"}
        values: 1 7 13 14
      - series: consul_join_joined{instance="mended"}
        values: 0 0 0 1
    alert_rule_test:
      - alertname: ConsulJoinRefused
        eval_time: 0m
      - alertname: ConsulJoinRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, reason: would_merge}
            exp_annotations:
              summary: The join at bad is refused (would_merge)
              description: The join would be harmful or can't work. Run consul-join explain on that host, and don't force the join before you know why.

  - interval: 1m
    input_series:
      - series: consul_join_joins_total{instance="bad", result="success"}
        values: 0+1x10
      - series: consul_join_joins_total{instance="good", result="success"}
        values: 0 1x9
      - series: consul_join_joins_total{instance="good", result="failure"}
        values: 0+3x10
    alert_rule_test:
      - alertname: ConsulAgentKeepsRejoining
        eval_time: 2m
      - alertname: ConsulAgentKeepsRejoining
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, result: success}
            exp_annotations:
              summary: The Consul agent at bad keeps dropping out
              description: It had to be joined more than five times in 30 minutes. Run consul-join doctor on that host, which tests the gossip port in both directions.

  - interval: 1m
    input_series:
      - series: consul_join_resolve_errors_total{instance="bad"}
        values: 0+6x20
      - series: consul_join_resolve_errors_total{instance="blip"}
        values: 0 6x19
    alert_rule_test:
      - alertname: ConsulJoinTargetUnresolved
        eval_time: 10m
      - alertname: ConsulJoinTargetUnresolved
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: A join target at bad does not resolve
              description: The agent may be joined now, but may fail to rejoin. Run consul-join resolve --verbose TARGET on that host.

  - interval: 1m
    input_series:
      - series: consul_join_last_success_timestamp_seconds{instance="bad"}
        values: 1x15
      - series: consul_join_joined{instance="bad"}
        values: 1x15
      - series: consul_join_last_success_timestamp_seconds{instance="good"}
        values: 0+60x15
      - series: consul_join_joined{instance="good"}
        values: 1x15
      - series: consul_join_last_success_timestamp_seconds{instance="never"}
        values: 0x15
      - series: consul_join_joined{instance="never"}
        values: 0x15
    alert_rule_test:
      - alertname: ConsulJoinStalled
        eval_time: 9m
      - alertname: ConsulJoinStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: consul-join at bad has stopped checking the agent
              description: Its last successful check is over ten minutes old. Restart consul-join.

  - interval: 1m
    input_series:
      - series: consul_join_ready{instance="bad"}
        values: 0x10
      - series: consul_join_joined{instance="bad"}
        values: 1x10
      - series: consul_join_findings{instance="bad", code="quorum_lost", severity="error"}
        values: 1x10
      - series: consul_join_ready{instance="election"}
        values: 1 0 1 1 1 1 0 1
      - series: consul_join_joined{instance="election"}
        values: 1x10
      - series: consul_join_findings{instance="election", code="no_leader", severity="error"}
        values: _ 1 stale _ _ _ 1 stale
      - series: consul_join_ready{instance="unjoined"}
        values: 0x10
      - series: consul_join_joined{instance="unjoined"}
        values: 0x10
      - series: consul_join_findings{instance="unjoined", code="not_joined", severity="error"}
        values: 1x10
    alert_rule_test:
      - alertname: ConsulAgentHasNoLeader
        eval_time: 1m
      - alertname: ConsulAgentHasNoLeader
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The Consul agent at bad has no working leader
              description: The agent can't serve requests. Run consul-join doctor on that host.
          - exp_labels: {instance: unjoined, severity: critical}
            exp_annotations:
              summary: The Consul agent at unjoined has no working leader
              description: The agent can't serve requests. Run consul-join doctor on that host.
      - alertname: ConsulJoinFinding
        eval_time: 4m
      - alertname: ConsulJoinFinding
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, code: quorum_lost}
            exp_annotations:
              summary: consul-join at bad finds quorum_lost
              description: Run consul-join doctor on that host, for the cause and the fix.

  # A server dies at minutes 1, 10 and 15, and the watcher at 22. All are back at 30.
  - interval: 1m
    input_series:
      - series: up{job="consul-join", instance="bad"}
        values: 1x21 0x7 1x5
      - series: consul_join_joined{job="consul-join", instance="bad"}
        values: 1x14 0x6 stale _x7 1x5
      - series: consul_join_ready{job="consul-join", instance="bad"}
        values: 1x9 0x11 stale _x7 1x5
      - series: consul_join_findings{job="consul-join", instance="bad", code="no_redundancy", severity="warning"}
        values: _ 1x8 stale
      - series: consul_join_findings{job="consul-join", instance="restart", code="no_redundancy", severity="warning"}
        values: _ 1 1 stale
    alert_rule_test:
      - {alertname: ConsulNoRedundancy, eval_time: 2m}
      - alertname: ConsulNoRedundancy
        eval_time: 7m
        exp_alerts: &no_redundancy
          - exp_labels: {job: consul-join, instance: bad, severity: warning}
            exp_annotations:
              summary: The Consul cluster of bad can't lose another server
              description: Losing one more server would cause an outage. Start or replace the missing server; consul-join doctor on that host names it.
      - {alertname: ConsulJoinFinding, eval_time: 7m}
      - {alertname: ConsulAgentHasNoLeader, eval_time: 11m}
      - alertname: ConsulAgentHasNoLeader
        eval_time: 12m
        exp_alerts: &no_leader
          - exp_labels: {job: consul-join, instance: bad, severity: critical}
            exp_annotations:
              summary: The Consul agent at bad has no working leader
              description: The agent can't serve requests. Run consul-join doctor on that host.
      - {alertname: ConsulNoRedundancy, eval_time: 10m, exp_alerts: *no_redundancy}
      - {alertname: ConsulNoRedundancy, eval_time: 29m, exp_alerts: *no_redundancy}
      - {alertname: ConsulAgentHasNoLeader, eval_time: 15m, exp_alerts: *no_leader}
      - {alertname: ConsulAgentHasNoLeader, eval_time: 22m, exp_alerts: *no_leader}
      - {alertname: ConsulAgentHasNoLeader, eval_time: 29m, exp_alerts: *no_leader}
      - alertname: ConsulAgentNotJoined
        eval_time: 29m
        exp_alerts:
          - exp_labels: {job: consul-join, instance: bad, severity: critical}
            exp_annotations:
              summary: The Consul agent at bad is not joined
              description: Run consul-join explain on that host, which says why.
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m}

  # Neither fault lasts as long as the alert's "for" at a time.
  - interval: 15s
    input_series:
      - series: consul_join_ready{instance="bad"}
        values: 1 0 0 1 0 1 1 0 0 1 0 1 0 0 1 1 0 1 0 0 1 0 1 1 0 1 1x12
      - series: consul_join_joined{instance="bad"}
        values: 1x40
      - series: consul_join_findings{instance="bad", code="no_leader", severity="error"}
        values: _ 1 1 stale 1 stale _ 1 1 stale 1 stale 1 1 stale _ 1 stale 1 1 stale 1 stale _ 1 stale
      - series: consul_join_ready{instance="elections"}
        values: 1 0 1 1 1 0 1 1 1 0 1x30
    alert_rule_test:
      - alertname: ConsulAgentHasNoLeader
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The Consul agent at bad has no working leader
              description: The agent can't serve requests. Run consul-join doctor on that host.
      - alertname: ConsulJoinFinding
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, code: no_leader}
            exp_annotations:
              summary: consul-join at bad finds no_leader
              description: Run consul-join doctor on that host, for the cause and the fix.
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m}

  - interval: 1m
    input_series:
      - series: consul_join_doctor_healthy{instance="bad"}
        values: 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1
      - series: consul_join_doctor_healthy{instance="restart"}
        values: 1x9 0 0 1x10
      - series: consul_join_doctor_findings{instance="bad", code="certificate_expiring", severity="warning", muted="false"}
        values: 1x20
      - series: consul_join_doctor_findings{instance="muted", code="dns_denied", severity="warning", muted="true"}
        values: 1x20
      - series: consul_join_doctor_last_run_timestamp_seconds{instance="bad"}
        values: 1x40
      - series: consul_join_doctor_last_run_timestamp_seconds{instance="good"}
        values: 0+60x40
    alert_rule_test:
      - alertname: ConsulDoctorError
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations:
              summary: The Consul agent at bad does not work
              description: Run consul-join doctor on that host.
      - alertname: ConsulDoctorWarning
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, code: certificate_expiring}
            exp_annotations:
              summary: consul-join doctor at bad finds certificate_expiring
              description: Run consul-join doctor on that host, for the cause and the fix.
      - alertname: ConsulDoctorStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: consul-join doctor has stopped running at bad
              description: Its result is over half an hour old. Look at the timer that runs it.

# Example alerts for `consul-join watch --listen` and `consul-join run --listen`,
# scraped by a job named consul-join, and for `consul-join doctor --format prometheus`.
groups:
  - name: consul-join
    rules:
      # An alert's own evidence can vanish because things got worse. These are held until they get better.
      - record: consul_join:held
        expr: >-
          max without (alertstate, severity) (
            ALERTS{alertstate="firing"} and on (job, instance) up{job="consul-join"} == 0
            or ALERTS{alertstate="firing", alertname!="ConsulJoinStalled"} and on (job, instance) consul_join_joined == 0
            or ALERTS{alertstate="firing", alertname=~"ConsulNoRedundancy|ConsulJoinFinding"} and on (job, instance) consul_join_ready == 0
          )

      # A good moment would restart an alert's "for". So once a gauge has dropped to 0 three times
      # in five minutes, it counts as 0 until it has been 1 for a whole minute.
      - record: consul_join:not_joined
        expr: >-
          consul_join_joined == 0
          or min_over_time(consul_join_joined[1m]) == 0 and resets(consul_join_joined[5m]) >= 3
      - record: consul_join:not_ready
        expr: >-
          consul_join_ready == 0
          or min_over_time(consul_join_ready[1m]) == 0 and resets(consul_join_ready[5m]) >= 3

      - alert: ConsulJoinDown
        expr: up{job="consul-join"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: consul-join is down at {{ $labels.instance }}, so nothing keeps that agent joined
          description: Prometheus can't scrape consul-join. It stops when the agent does, so check that both are running.

      - alert: ConsulAgentNotJoined
        expr: >-
          consul_join:not_joined
          or max without (alertname) (consul_join:held{alertname="ConsulAgentNotJoined"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The Consul agent at {{ $labels.instance }} is not joined
          description: Run consul-join explain on that host, which says why.

      - alert: ConsulAgentHasNoLeader
        # Beside a server, that includes a leader that can't commit, and leaders that keep changing.
        expr: >-
          consul_join:not_ready
          or max without (alertname) (consul_join:held{alertname="ConsulAgentHasNoLeader"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The Consul agent at {{ $labels.instance }} has no working leader
          description: The agent can't serve requests. Run consul-join doctor on that host.

      - alert: ConsulNoRedundancy
        # The finding comes only where bootstrap_expect promised a server to spare.
        expr: >-
          max without (code, severity) (consul_join_findings{code="no_redundancy"}) > 0
          or max without (alertname) (consul_join:held{alertname="ConsulNoRedundancy"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The Consul cluster of {{ $labels.instance }} can't lose another server
          description: Losing one more server would cause an outage. Start or replace the missing server; consul-join doctor on that host names it.

      - alert: ConsulJoinFinding
        # What keeps an agent from joining has alerts of its own. The finding's
        # severity, error or warning, is replaced by the alert's. One that comes
        # and goes counts for a minute after it was last seen.
        expr: >-
          max without (severity) (max_over_time(consul_join_findings{code!="no_redundancy"}[1m])) > 0
          and ignoring (code) consul_join_joined == 1
          or max without (alertname) (consul_join:held{alertname="ConsulJoinFinding"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: consul-join at {{ $labels.instance }} finds {{ $labels.code }}
          description: Run consul-join doctor on that host, for the cause and the fix.

      - alert: ConsulJoinRefused
        # Waiting mends none of these.
        expr: >-
          rate(consul_join_rounds_total{reason=~"would_merge|wrong_datacenter|wrong_gossip_key|wrong_pool|not_gossip_port|wan_unavailable"}[2m]) > 0
          and ignoring (reason) consul_join_joined == 0
          or max without (alertname) (consul_join:held{alertname="ConsulJoinRefused"})
        labels:
          severity: critical
        annotations:
          summary: The join at {{ $labels.instance }} is refused ({{ $labels.reason }})
          description: The join would be harmful or can't work. Run consul-join explain on that host, and don't force the join before you know why.

      - alert: ConsulAgentKeepsRejoining
        expr: >-
          increase(consul_join_joins_total{result="success"}[30m]) > 5
          or max without (alertname) (consul_join:held{alertname="ConsulAgentKeepsRejoining"})
        labels:
          severity: warning
        annotations:
          summary: The Consul agent at {{ $labels.instance }} keeps dropping out
          description: It had to be joined more than five times in 30 minutes. Run consul-join doctor on that host, which tests the gossip port in both directions.

      - alert: ConsulJoinTargetUnresolved
        expr: >-
          rate(consul_join_resolve_errors_total[5m]) > 0
          or max without (alertname) (consul_join:held{alertname="ConsulJoinTargetUnresolved"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A join target at {{ $labels.instance }} does not resolve
          description: The agent may be joined now, but may fail to rejoin. Run consul-join resolve --verbose TARGET on that host.

      - alert: ConsulJoinStalled
        # Raise the limit if --interval is more than a few minutes.
        expr: >-
          time() - consul_join_last_success_timestamp_seconds > 600 and consul_join_joined == 1
          or max without (alertname) (consul_join:held{alertname="ConsulJoinStalled"})
        labels:
          severity: warning
        annotations:
          summary: consul-join at {{ $labels.instance }} has stopped checking the agent
          description: Its last successful check is over ten minutes old. Restart consul-join.

  # For a doctor that a timer runs every minute or so, into node_exporter's textfile directory.
  - name: consul-join-doctor
    rules:
      - alert: ConsulDoctorError
        # More than half of the time, so that a fault which flaps counts.
        expr: avg_over_time(consul_join_doctor_healthy[10m]) < 0.5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The Consul agent at {{ $labels.instance }} does not work
          description: Run consul-join doctor on that host.

      - alert: ConsulDoctorWarning
        # Such as certificate_expiring, disk_full or cannot_start.
        expr: max without (muted, severity) (max_over_time(consul_join_doctor_findings{severity="warning", muted="false"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: consul-join doctor at {{ $labels.instance }} finds {{ $labels.code }}
          description: Run consul-join doctor on that host, for the cause and the fix.

      - alert: ConsulDoctorStalled
        expr: time() - consul_join_doctor_last_run_timestamp_seconds > 1800
        labels:
          severity: warning
        annotations:
          summary: consul-join doctor has stopped running at {{ $labels.instance }}
          description: Its result is over half an hour old. Look at the timer that runs it.

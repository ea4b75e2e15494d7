- series: consul_join_confirmed{job="consul-join",instance="client"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_confirmed{job="consul-join",instance="s1"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_confirmed{job="consul-join",instance="s2"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_confirmed{job="consul-join",instance="s3"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_failure_tolerance{job="consul-join",instance="client"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_failure_tolerance{job="consul-join",instance="s1"}
  values: 1 1 1 1 1 1 1 1 1 1 1 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_failure_tolerance{job="consul-join",instance="s2"}
  values: 1 1 1 1 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_failure_tolerance{job="consul-join",instance="s3"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_findings{job="consul-join",instance="s1",code="no_leader",severity="error"}
  values: stale stale stale stale stale stale stale stale stale stale stale 1 stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale
- series: consul_join_findings{job="consul-join",instance="s2",code="no_leader",severity="error"}
  values: stale stale stale stale 1 stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale
- series: consul_join_joined{job="consul-join",instance="client"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_joined{job="consul-join",instance="s1"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_joined{job="consul-join",instance="s2"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_joined{job="consul-join",instance="s3"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_joins_total{job="consul-join",instance="client",result="failure"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="client",result="refused"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="client",result="success"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s1",result="failure"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s1",result="refused"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s1",result="success"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s2",result="failure"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s2",result="refused"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s2",result="success"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s3",result="failure"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s3",result="refused"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_joins_total{job="consul-join",instance="s3",result="success"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_ready{job="consul-join",instance="client"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_ready{job="consul-join",instance="s1"}
  values: 1 1 1 1 1 1 1 1 1 1 1 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_ready{job="consul-join",instance="s2"}
  values: 1 1 1 1 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_ready{job="consul-join",instance="s3"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_resolve_errors_total{job="consul-join",instance="client"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="s1"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="s2"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="s3"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_rounds_total{job="consul-join",instance="client",reason="joined"}
  values: 1 1 1 1 2 2 2 3 3 3 4 4 4 4 5 5 5 6 6 6 6 7 7 7 8 8 8 9 9
- series: consul_join_rounds_total{job="consul-join",instance="s1",reason="agent_unreachable"}
  values: stale stale stale 1 1 1 5 5 9 9 12 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16
- series: consul_join_rounds_total{job="consul-join",instance="s1",reason="joined"}
  values: 1 1 1 10 10 12 18 18 25 25 32 34 48 48 48 48 49 49 49 50 50 50 51 51 51 52 52 52 53
- series: consul_join_rounds_total{job="consul-join",instance="s2",reason="agent_unreachable"}
  values: stale stale stale stale 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3
- series: consul_join_rounds_total{job="consul-join",instance="s2",reason="joined"}
  values: 1 1 1 3 8 10 11 11 13 13 14 14 17 17 17 18 18 18 18 19 19 19 20 20 20 21 21 21 22
- series: consul_join_rounds_total{job="consul-join",instance="s3",reason="joined"}
  values: 1 1 1 2 2 4 5 5 7 7 8 8 11 11 11 12 12 12 13 13 13 13 14 14 14 15 15 15 16

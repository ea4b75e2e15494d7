- series: consul_join_confirmed{job="consul-join",instance="client"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_confirmed{job="consul-join",instance="s1"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_confirmed{job="consul-join",instance="s2"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_confirmed{job="consul-join",instance="s3"}
  values: 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1
- series: consul_join_failure_tolerance{job="consul-join",instance="client"}
  values: 1 1 1 1 1 1 1 0 1 1 1 1 0 0 0 0 0 0 0 1 1 1 1 1 1 1 1 1 0
- series: consul_join_failure_tolerance{job="consul-join",instance="s1"}
  values: 1 1 1 0 1 1 0 1 0 1 1 1 0 1 0 1 0 0 0 0 0 0 0 0 1 1 1 0 1
- series: consul_join_failure_tolerance{job="consul-join",instance="s2"}
  values: 1 1 1 1 0 1 1 1 1 0 0 0 0 1 1 0 0 0 0 1 0 1 0 0 0 0 0 0 0
- series: consul_join_failure_tolerance{job="consul-join",instance="s3"}
  values: 1 1 1 1 1 0 1 0 0 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 1 1
- series: consul_join_findings{job="consul-join",instance="client",code="no_leader",severity="error"}
  values: stale stale stale stale stale stale stale 1 stale stale stale stale 1 1 1 1 1 1 1 stale stale stale stale stale stale stale stale stale 1
- series: consul_join_findings{job="consul-join",instance="s1",code="leader_unstable",severity="error"}
  values: stale stale stale stale stale stale stale stale stale stale stale 1 1 1 1 1 1 1 stale 1 1 1 1 1 1 1 1 1 1
- series: consul_join_findings{job="consul-join",instance="s1",code="no_leader",severity="error"}
  values: stale stale stale 1 stale stale 1 stale 1 stale stale stale 1 stale 1 stale 1 1 1 1 1 1 1 1 stale stale stale 1 stale
- series: consul_join_findings{job="consul-join",instance="s1",code="rpc_unreachable",severity="error"}
  values: stale stale stale stale 1 1 stale 1 stale 1 1 1 stale 1 stale 1 stale stale stale stale stale stale stale stale 1 1 1 stale 1
- series: consul_join_findings{job="consul-join",instance="s2",code="leader_unstable",severity="error"}
  values: stale stale stale stale stale stale stale stale stale 1 1 stale 1 1 1 1 1 1 1 1 1 1 1 1 1 1 stale stale stale
- series: consul_join_findings{job="consul-join",instance="s2",code="no_leader",severity="error"}
  values: stale stale stale stale 1 stale stale stale stale 1 1 1 1 stale stale 1 1 1 1 stale 1 stale 1 1 1 1 1 1 1
- series: consul_join_findings{job="consul-join",instance="s2",code="rpc_unreachable",severity="error"}
  values: stale stale stale 1 stale 1 1 1 1 stale stale stale stale 1 1 stale stale stale stale 1 stale 1 stale stale stale stale stale stale stale
- series: consul_join_findings{job="consul-join",instance="s3",code="leader_unstable",severity="error"}
  values: stale stale stale stale stale stale stale stale stale 1 1 1 stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale
- series: consul_join_findings{job="consul-join",instance="s3",code="no_leader",severity="error"}
  values: stale stale stale stale stale 1 stale 1 1 stale 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 stale 1 stale stale
- series: consul_join_findings{job="consul-join",instance="s3",code="rpc_unreachable",severity="error"}
  values: stale stale stale 1 1 stale 1 stale stale 1 stale stale stale stale stale stale stale stale stale stale stale stale stale stale stale 1 stale 1 1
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
  values: 1 1 1 1 1 1 1 0 1 1 1 1 0 0 0 0 0 0 0 1 1 1 1 1 1 1 1 1 0
- series: consul_join_ready{job="consul-join",instance="s1"}
  values: 1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_ready{job="consul-join",instance="s2"}
  values: 1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_ready{job="consul-join",instance="s3"}
  values: 1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="client"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="s1"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="s2"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_resolve_errors_total{job="consul-join",instance="s3"}
  values: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
- series: consul_join_rounds_total{job="consul-join",instance="client",reason="joined"}
  values: 1 1 1 1 3 3 3 4 7 7 7 7 9 11 14 17 20 23 24 25 25 25 27 27 27 28 28 28 30
- series: consul_join_rounds_total{job="consul-join",instance="s1",reason="joined"}
  values: 1 1 1 9 15 21 45 52 62 77 83 93 104 117 132 146 161 183 202 212 229 250 264 272 285 291 299 308 315
- series: consul_join_rounds_total{job="consul-join",instance="s2",reason="joined"}
  values: 1 1 1 2 15 28 34 40 46 58 78 96 106 113 121 137 145 166 178 190 207 220 240 255 265 284 297 314 331
- series: consul_join_rounds_total{job="consul-join",instance="s3",reason="joined"}
  values: 1 1 1 12 22 35 41 55 72 79 90 110 124 143 161 180 197 222 238 248 267 282 304 321 341 348 367 373 379

# A client with ACLs, TLS and gossip encryption.
datacenter = "dc1"
data_dir   = "/opt/données"
encrypt    = "gossip-key"
retry_join = ["192.0.2.1", "consul.example.test"]

ports {
  http     = -1
  https    = 8501
  serf_lan = 9301
}

tls {
  defaults {
    ca_file = "/etc/consul.d/ca.pem"
  }
}

acl {
  enabled = true
  tokens {
    agent_recovery = "recovery-token"
  }
}

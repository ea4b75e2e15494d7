disable_update_check = true
disable_coordinates  = true
encrypt              = "dGhpcnR5LXR3byBieXRlcywgZm9yIHRlc3Rpbmc9PT0="

# On a slow machine the agent gives up on starting its DNS server.
ports {
  dns = -1
}

# An emulated processor on a busy host is slow to answer a probe.
gossip_lan {
  probe_interval  = "10s"
  probe_timeout   = "5s"
  gossip_interval = "100ms"
}

performance {
  raft_multiplier  = 1
  leave_drain_time = "10ms"
}

disable_update_check = true
disable_coordinates  = true
encrypt              = "dGhpcnR5LXR3byBieXRlcywgZm9yIHRlc3Rpbmc9PT0="

ports {
  dns = -1
}

gossip_lan {
  gossip_interval = "50ms"
}

performance {
  raft_multiplier  = 1
  leave_drain_time = "10ms"
}

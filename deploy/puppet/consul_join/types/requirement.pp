# @summary What a joined agent's gossip pool must have: any target, all of them, any live server, or that many targets.
type Consul_join::Requirement = Variant[Enum['any', 'all', 'server'], Integer[1]]

# @summary An absolute path on the node.
type Consul_join::Path = Pattern[/\A\//]

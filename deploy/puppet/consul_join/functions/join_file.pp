# @summary Says where preflight writes the agent's retry_join.
# @api private
# @return A file in Consul's configuration directory.
function consul_join::join_file() >> Consul_join::Path {
  $directory = $consul_join::config_dir.lest || { getvar('consul::config_dir', '/etc/consul.d') }
  "${directory.regsubst(/\/+\z/, '')}/consul-join-preflight.hcl"
}

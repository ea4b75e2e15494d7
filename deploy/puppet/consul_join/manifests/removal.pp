# @summary Stops the watcher, and removes what the set-up made.
# @api private
define consul_join::removal {
  $watcher = $consul_join::watcher
  $files   = [
    "${consul_join::agent_drop_ins}/consul-type-exec.conf",
    "${consul_join::agent_drop_ins}/consul-preflight.conf",
    "${consul_join::agent_drop_ins}/consul-join-restarted.conf",
    "${consul_join::watcher_drop_ins}/puppet.conf",
    '/etc/default/consul-join',
    consul_join::join_file(),
    $consul_join::restart_due,
    $consul_join::restarted_unit,
  ]

  Exec { path => $consul_join::path }

  # A service resource would take a watcher that is still waiting for its join for stopped.
  exec { 'consul-join: stop the watcher':
    command => ['systemctl', 'disable', '--now', $watcher],
    onlyif  => [['systemctl', 'is-enabled', $watcher]],
  }
  -> exec { 'consul-join: stop watching for refusals':
    command => ['systemctl', 'stop', 'consul-join-refused.path'],
    onlyif  => [['systemctl', 'is-active', 'consul-join-refused.path']],
  }
  -> file { $files: ensure => absent }
  ~> exec { 'consul-join: reload systemd':
    command     => ['systemctl', 'daemon-reload'],
    refreshonly => true,
  }

  file { $consul_join::state_dir:
    ensure  => absent,
    force   => true,
    backup  => false,
    require => File[$files],
  }

  File[$files] -> Package <| title == 'consul-join' |> ~> Exec['consul-join: reload systemd']
  Exec['consul-join: reload systemd'] -> Service <| title == 'consul' |>
}

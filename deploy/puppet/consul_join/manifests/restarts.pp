# @summary Restarts the watcher and the agent when they need it.
# @api private
# @param join_timeout Seconds to wait for the join.
define consul_join::restarts (Integer[1] $join_timeout) {
  $watcher = $consul_join::watcher
  $states  = $facts['consul_join_units'].lest || { Hash([]) }

  Exec {
    path    => $consul_join::path,
    require => Service[$watcher],
    before  => Exec['consul-join: start the watcher, and wait for the join'],
  }

  # A service's refresh would pass over a watcher that is still waiting for its join, with the old settings.
  if $states[$watcher] in ['active', 'activating'] {
    exec { 'consul-join: restart the watcher':
      command     => ['systemctl', 'restart', '--no-block', $watcher],
      refreshonly => true,
      subscribe   => File['consul-join user', '/etc/default/consul-join'],
    }
    Package <| title == 'consul-join' |> ~> Exec['consul-join: restart the watcher'] -> Service <| title == 'consul' |>
  }

  $restart_flags = {
    'config-dir' => $consul_join::config_dir,
    'token-file' => $consul_join::restart_token_file,
  }.filter |$flag, $value| { $value }
  $variables = consul_join::variables($consul_join::settings - 'wan' + $restart_flags).map |$variable, $value| { "${variable}=${value}" }
  $locks     = $consul_join::gate_restart and $consul_join::restart_lock

  # A start that began under Type=notify goes on waiting for a join, until systemd kills the agent.
  # That agent may be a voter all the same, if others joined it.
  if $states['consul.service'] == 'activating' {
    exec {
      default:
        unless      => [['systemctl', 'is-active', 'consul.service']],
        refreshonly => true,
        subscribe   => File['consul-join Type=exec'];
      'consul-join: restart an agent that is still starting, in a working cluster':
        command     => ['consul-join', 'restart', "--lock=${locks}", "--timeout=${join_timeout}s"],
        onlyif      => [['consul-join', 'wait', '--leader', '--timeout=5s']],
        environment => $variables,
        timeout     => $join_timeout + 120;
      # consul-join restart would wait for a leader, which the first server of a cluster does not get.
      'consul-join: restart an agent that is still starting':
        command => ['systemctl', 'restart', '--no-block', 'consul.service'],
        require => Exec['consul-join: restart an agent that is still starting, in a working cluster'];
    }
    Exec['consul-join: restart an agent that is still starting'] -> Service <| title == 'consul' |>
  }

  if $consul_join::gate_restart {
    # Puppet never repeats a refresh that failed. So a refresh only leaves a file, which the agent's next start removes.
    $due     = $consul_join::restart_due
    $timeout = $consul_join::timeout.lest || { 300 }
    Service <| title == 'consul' |> { restart => "touch ${due}" }
    exec { 'consul-join: restart the agent, once the cluster can spare it':
      command     => ['consul-join', 'restart', "--lock=${locks}", "--timeout=${timeout}s"],
      onlyif      => [['test', '-e', $due]],
      environment => $variables,
      timeout     => $timeout + 120,
    }
    Service <| title == 'consul' |> -> Exec['consul-join: restart the agent, once the cluster can spare it']
  }
}

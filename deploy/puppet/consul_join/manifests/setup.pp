# @summary Writes the settings and the drop-ins, and starts the watcher.
# @api private
define consul_join::setup {
  $watcher   = $consul_join::watcher
  $user      = $consul_join::user.lest || { getvar('consul::user', 'consul') }
  $join_file = consul_join::join_file()
  $timeout   = $consul_join::timeout.lest || { 60 }

  # Starting the watcher would start the agent too.
  $service_ensure = if defined(Service['consul']) { Service['consul']['ensure'] } else { getvar('consul::service_ensure') }
  $agent_runs     = !($service_ensure in ['stopped', false, 'false']) # lint:ignore:quoted_booleans

  Exec { path => $consul_join::path }

  $flags = $consul_join::flags + { 'write' => if $consul_join::write_retry_join { $join_file } }
  $lines = consul_join::variables($flags.filter |$flag, $value| { $value } + $consul_join::settings).map |$variable, $value| {
    $escaped = $value.regsubst(/["\\$`]/, '\\\\\0', 'G')
    "${variable}=\"${escaped}\"\n"
  }

  # Not file resources, which another module may declare.
  [$consul_join::agent_drop_ins, $consul_join::watcher_drop_ins].each |$directory| {
    exec { "consul-join: make ${directory}":
      command => ['install', '-d', $directory],
      creates => $directory,
      before  => File['consul-join Type=exec', 'consul-join preflight', 'consul-join restarted', 'consul-join user'],
    }
  }

  file {
    default:
      owner  => 'root',
      group  => 'root',
      notify => Exec['consul-join: reload systemd'];
    'consul-join Type=exec':
      ensure => link,
      path   => "${consul_join::agent_drop_ins}/consul-type-exec.conf",
      target => '/usr/share/consul-join/consul-type-exec.conf';
    'consul-join preflight':
      ensure => if $consul_join::preflight { link } else { absent },
      path   => "${consul_join::agent_drop_ins}/consul-preflight.conf",
      target => if $consul_join::preflight { '/usr/share/consul-join/consul-preflight.conf' };
    'consul-join user':
      ensure  => file,
      path    => "${consul_join::watcher_drop_ins}/puppet.conf",
      mode    => '0644',
      content => "# Managed by Puppet.\n[Service]\nUser=${user}\n";
    $consul_join::restarted_unit:
      ensure  => if $consul_join::gate_restart { file } else { absent },
      mode    => '0644',
      content => file('consul_join/consul-join-restarted.service');
    'consul-join restarted':
      ensure  => if $consul_join::gate_restart { file } else { absent },
      path    => "${consul_join::agent_drop_ins}/consul-join-restarted.conf",
      mode    => '0644',
      content => "# Managed by Puppet.\n[Unit]\nWants=consul-join-restarted.service\n";
    '/etc/default/consul-join':
      ensure    => file,
      mode      => '0600',
      show_diff => false,
      content   => "# Managed by Puppet.\n${lines.join}";
  }

  if !$consul_join::write_retry_join {
    file { $join_file: ensure => absent }
  } elsif getvar('consul::config_owner', $user) in [$user, undef] {
    # Naming it keeps it from being purged with the rest of its directory.
    file { $join_file: }
  } else {
    # Preflight runs as the agent's user, who can't write to Consul's configuration.
    $writable_file = "${consul_join::state_dir}/retry-join.hcl"
    file {
      $consul_join::state_dir: ensure => directory, owner => $user;
      $writable_file:          ensure => file, owner => $user;
      $join_file:              ensure => link, target => $writable_file;
    }
  }

  exec { 'consul-join: reload systemd':
    command     => ['systemctl', 'daemon-reload'],
    refreshonly => true,
    require     => File[$join_file],
  }

  # Only enabled, so that it starts with the agent. A service's own start would wait for the join without limit.
  -> service { $watcher:
    enable   => true,
    provider => 'systemd',
  }

  Service[$watcher] -> Service <| title == 'consul' |>
  Package <| title == 'consul-join' |> -> File['consul-join Type=exec', 'consul-join preflight', '/etc/default/consul-join']
  Package <| title == 'consul-join' |> ~> Exec['consul-join: reload systemd']

  if $agent_runs {
    exec { 'consul-join: start the watcher, and wait for the join':
      command => ['consul-join', 'start', "--timeout=${timeout}s"],
      unless  => [['systemctl', 'is-active', $watcher]],
      timeout => $timeout + 30,
      require => Service[$watcher],
    }
    Service <| title == 'consul' |> -> Exec['consul-join: start the watcher, and wait for the join']

    consul_join::restarts { 'consul-join': join_timeout => $timeout }
  }
}

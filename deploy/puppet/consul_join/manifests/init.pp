# @summary Installs consul-join, and has systemd keep the local Consul agent joined.
#
# Consul's own package, configuration and service stay yours. If the catalog has
# Service['consul'], it comes after the drop-ins and before the watcher.
#
# @example
#   include consul_join
#
# @param targets
#   What to join. With none, retry_join from Consul's configuration.
# @param preflight
#   Keep the agent from starting where its joins would do harm, as on a cloned host.
# @param write_retry_join
#   Before each start, give the agent the targets' addresses as retry_join. auto_encrypt needs that.
# @param ready
#   Count the watcher as started only once a leader answers. Not for the servers of a new cluster.
# @param allow_alone
#   Count this agent as joined if it is a target and nobody else can be joined, as on the first server.
# @param requirement
#   What must match for the agent to count as joined.
# @param follow
#   Whom a client joins once its servers are gone. 'any' can merge two clusters.
# @param gate_restart
#   Have Service['consul'] restart a server only once the cluster would keep its quorum without it.
# @param listen
#   Where to serve health and metrics, as HOST:PORT.
# @param config_dir
#   Consul's configuration, in place of what is found. write_retry_join writes there, or else to /etc/consul.d.
# @param user
#   The user that the agent runs as. The watcher does too, to read its keyring.
# @param settings
#   More flags, by name and without the dashes, such as { 'dns-server' => ['192.0.2.53'] }.
# @param timeout
#   Seconds that Puppet waits for the join, or at the gate, before it fails. The watcher carries on.
# @param manage_package
#   Install the package. Turn it off if something else does.
# @param package_ensure
#   The package's state or version.
# @param package_source
#   The path of a deb or an rpm on the node, in place of a repository.
class consul_join (
  Array[String[1]]                                            $targets          = [],
  Boolean                                                     $preflight        = true,
  Boolean                                                     $write_retry_join = false,
  Boolean                                                     $ready            = false,
  Boolean                                                     $allow_alone      = false,
  Optional[Variant[Enum['any', 'all', 'server'], Integer[1]]] $requirement      = undef,
  Optional[Enum['replacement', 'any']]                        $follow           = undef,
  Boolean                                                     $gate_restart     = false,
  Optional[String[1]]                                         $listen           = undef,
  Optional[Pattern[/\A\/[^,]*\z/]]                            $config_dir       = undef,
  Pattern[/\A\w[\w.-]*\z/]                                    $user             = 'consul',
  Hash[
    Pattern[/\A[a-z]+(-[a-z]+)*\z/],
    Variant[String[1], Integer, Boolean, Array[String[1]]]
  ]                                                           $settings         = {},
  Integer[1]                                                  $timeout          = 60,
  Boolean                                                     $manage_package   = true,
  String[1]                                                   $package_ensure   = 'installed',
  Optional[Pattern[/\A\/.*\.(deb|rpm)\z/]]                    $package_source   = undef,
) {
  $watcher   = 'consul-join-watch.service'
  $units     = '/etc/systemd/system'
  $join_file = "${config_dir.lest || { '/etc/consul.d' }}/consul-join-preflight.hcl"
  $path      = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin']

  $flags = {
    # An exec= or provider= target ends only with its line.
    'targets'     => unless $targets.empty { $targets.join("\n") },
    'write'       => if $write_retry_join { $join_file },
    'ready'       => $ready,
    'allow-alone' => $allow_alone,
    'require'     => $requirement,
    'follow'      => $follow,
    'listen'      => $listen,
    'config-dir'  => $config_dir,
  }

  # These messages leave out the value, which may be a secret.
  if $targets.any |$target| { $target =~ /\A-/ } {
    fail("consul_join: a target can't start with a dash; flags go in settings")
  }
  if 'token' in $settings {
    fail("consul_join: a token in settings would reach the catalog and the agent's environment; the watcher reads it from Consul's configuration")
  }
  $settings.keys.filter |$flag| { $flag in $flags }.each |$flag| {
    fail("consul_join: settings can't hold '${flag}', which has a parameter of its own")
  }
  if $write_retry_join and (!$preflight or $targets.empty) {
    fail('consul_join: write_retry_join needs targets and preflight; give targets, and leave preflight on')
  }
  if $package_ensure in ['absent', 'purged'] {
    fail("consul_join: package_ensure can't remove the package, which the rest of this class needs")
  }

  if $manage_package {
    package { 'consul-join':
      ensure   => $package_ensure,
      source   => $package_source,
      provider => $package_source ? { /\.deb\z/ => 'dpkg', /\.rpm\z/ => 'rpm', default => undef },
    }
  }

  $variables = ($flags.filter |$flag, $value| { $value } + $settings).map |$flag, $value| {
    $escaped = [$value].flatten.join(',').regsubst(/["\\$`]/, '\\\\\0', 'G')
    "CONSUL_JOIN_${flag.upcase.regsubst('-', '_', 'G')}=\"${escaped}\"\n"
  }

  # Not file resources, which another module may have declared.
  $directories = ["${units}/consul.service.d", "${units}/${watcher}.d"]
  $directories.each |$directory| {
    exec { "consul-join: make ${directory}":
      command => ['install', '-d', $directory],
      creates => $directory,
      path    => $path,
      before  => File['consul-join Type=exec', 'consul-join preflight', 'consul-join user'],
    }
  }

  file {
    default:
      owner  => 'root',
      group  => 'root',
      notify => Exec['consul-join: reload systemd'];
    'consul-join Type=exec':
      ensure => link,
      path   => "${units}/consul.service.d/consul-type-exec.conf",
      target => '/usr/share/consul-join/consul-type-exec.conf';
    'consul-join preflight':
      ensure => if $preflight { link } else { absent },
      path   => "${units}/consul.service.d/consul-preflight.conf",
      target => if $preflight { '/usr/share/consul-join/consul-preflight.conf' };
    'consul-join user':
      ensure  => file,
      path    => "${units}/${watcher}.d/puppet.conf",
      mode    => '0644',
      content => "# Managed by Puppet.\n[Service]\nUser=${user}\n";
    '/etc/default/consul-join':
      ensure    => file,
      mode      => '0600',
      show_diff => false,
      content   => "# Managed by Puppet.\n${variables.join}";
  }

  # Naming it keeps it from being purged with the rest of its directory.
  file { $join_file:
    ensure => unless $write_retry_join { absent },
    before => Exec['consul-join: reload systemd'],
  }

  # Not systemctl status, which shows command lines, and so perhaps a secret.
  $show_logs = "journalctl --sync; journalctl -o cat -n 20 -u consul.service; journalctl -o cat -n 20 -u ${watcher}"

  # An agent that crashes takes the watcher's start with it. Wait again only if systemd brings the agent
  # back and the watcher has not failed: a new start would undo a refusal by preflight.
  $start = @("SHELL"/L$)
    until systemctl start ${watcher}; do sleep 1; \
    systemctl is-active consul.service | grep -Eqx "active|activating" && \
    systemctl show -p Result ${watcher} | grep -qx Result=success || exit 1; done
    |- SHELL

  # An agent that is down (69), or sees no second server (1), has no quorum to keep, and could never pass.
  $wait = 'consul-join wait --wan=false'
  $gate = @("SHELL"/L$)
    (set -a; . /etc/default/consul-join; ${wait} --servers=2 --timeout=3s >/dev/null 2>&1; \
    case \$? in 1|69) ;; *) ${wait} --safe-to-stop --quiet --timeout=${timeout}s;; esac)
    |- SHELL

  if $gate_restart {
    # Puppet never repeats a refresh that failed, nor shows what it printed. So that only leaves a note.
    $due = '/run/consul-join-restart-due'
    Service <| title == 'consul' |> { restart => "touch ${due}" }
    exec { 'consul-join: restart the agent, once the cluster can spare it':
      command  => "${gate} && systemctl restart consul.service && rm ${due}",
      onlyif   => "test -e ${due}",
      provider => 'shell',
      path     => $path,
      timeout  => $timeout + 300,
      require  => Exec['consul-join: reload systemd'],
      before   => Service[$watcher],
    }
    Service <| title == 'consul' |> -> Exec['consul-join: restart the agent, once the cluster can spare it']
  }

  exec { 'consul-join: reload systemd':
    command     => ['systemctl', 'daemon-reload'],
    refreshonly => true,
    path        => $path,
  }

  # A start under Type=notify goes on waiting for a join. An agent that has started is never restarted.
  # One that has not may still be a voter, if it rejoined from its snapshot.
  -> exec { 'consul-join: restart an agent that is still starting':
    command     => "${gate} && systemctl restart --no-block consul.service",
    provider    => 'shell',
    timeout     => $timeout + 30,
    onlyif      => 'systemctl is-active consul.service | grep -qx activating',
    refreshonly => true,
    subscribe   => File['consul-join Type=exec'],
    path        => $path,
  }

  # A service's own start would wait for the join without limit, and its
  # refresh would pass over a watcher that is still waiting with the old settings.
  -> service { $watcher:
    enable   => true,
    provider => 'systemd',
  }

  -> exec { 'consul-join: restart the watcher':
    command     => ['systemctl', 'restart', '--no-block', $watcher],
    onlyif      => "systemctl is-active ${watcher} | grep -Eqx 'active|activating'",
    refreshonly => true,
    subscribe   => File['consul-join user', '/etc/default/consul-join'],
    path        => $path,
  }

  -> exec { 'consul-join: start the watcher, and wait for the join':
    command => "timeout ${timeout} sh -c '${start}' || { ${show_logs}; exit 1; }",
    unless  => [['systemctl', 'is-active', $watcher]],
    path    => $path,
    timeout => $timeout + 30,
  }

  Exec['consul-join: restart an agent that is still starting'] -> Service <| title == 'consul' |> -> Service[$watcher]
  Package <| title == 'consul-join' |> -> File['consul-join Type=exec', 'consul-join preflight', '/etc/default/consul-join']
  Package <| title == 'consul-join' |> ~> Exec['consul-join: reload systemd', 'consul-join: restart the watcher']
}

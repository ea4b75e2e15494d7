# @summary Installs consul-join, and has systemd keep this node's Consul agent in its cluster.
#
# It does not install or configure Consul. Use it beside voxpupuli/puppet-consul, or beside whatever
# else gives the node a consul.service. If the catalog has Service['consul'], the class orders itself
# around that, so declare no order between this class and Consul's.
#
# @example Join whatever the agent's retry_join names
#   include consul_join
#
# @example Name the servers, and restart a server only when the cluster can spare it
#   class { 'consul_join':
#     targets      => ['consul.example.com'],
#     gate_restart => true,
#   }
#
# @param ensure
#   'absent' stops the watcher, and removes the package and the files that this class made. Consul keeps running.
# @param targets
#   The names or addresses to join. With none, the agent's retry_join is used.
# @param preflight
#   Check each start of the agent, and refuse one that would do harm, as on a cloned host.
# @param write_retry_join
#   Before each start, write the targets' addresses to Consul's configuration as retry_join.
#   A client that uses auto_encrypt needs this if it has no retry_join of its own.
# @param ready
#   Wait until a leader answers through the agent, not only until it has joined.
#   Leave it off on the servers of a new cluster, which has no leader until its last server has joined.
# @param allow_alone
#   Succeed if this agent is one of the targets and no other can be joined. Turn it on for servers.
# @param requirement
#   What must be in the agent's gossip pool for it to count as joined. consul-join's default is 'any'.
# @param follow
#   Which cluster a client may join once its servers have failed. consul-join's default is 'replacement'.
#   'any' can merge two clusters if the old servers come back.
# @param gate_restart
#   When Service['consul'] is notified, restart the agent with `consul-join restart`. That checks the new
#   configuration first, and takes the servers one at a time, each only when the cluster can spare it.
# @param restart_token_file
#   For gate_restart: a file on the node that holds an ACL token which may take the restart lock.
#   Without it, the agent's own token (acl.tokens.agent) is tried.
# @param restart_lock
#   For gate_restart: turn it off to take no lock, if Puppet never runs on two servers at once.
# @param listen
#   Where the watcher serves health checks and metrics, as HOST:PORT.
# @param config_dir
#   Consul's configuration directory. consul-join usually finds it. Without this parameter,
#   write_retry_join writes to the config_dir of the class consul, or else to /etc/consul.d.
# @param user
#   The user that the agent runs as. The watcher runs as that user too, to read the gossip keyring.
#   The default is the user of the class consul, or else 'consul'.
# @param settings
#   More flags for the watcher, such as { 'dns-server' => ['192.0.2.53'] }.
# @param timeout
#   Seconds that Puppet waits for the join (default 60), and for a restart (default 300), before it fails.
#   The watcher keeps trying after that.
# @param manage_package
#   Install and remove the package. Turn it off if something else does.
# @param package_ensure
#   'installed', 'latest', or a version of the package.
# @param package_source
#   The path of a deb or an rpm on the node. Without it, one of the node's repositories must have consul-join.
class consul_join (
  Enum['present', 'absent']                $ensure             = 'present',
  Array[String[1]]                         $targets            = [],
  Boolean                                  $preflight          = true,
  Boolean                                  $write_retry_join   = false,
  Boolean                                  $ready              = false,
  Boolean                                  $allow_alone        = false,
  Optional[Consul_join::Requirement]       $requirement        = undef,
  Optional[Consul_join::Follow]            $follow             = undef,
  Boolean                                  $gate_restart       = false,
  Optional[Consul_join::Path]              $restart_token_file = undef,
  Boolean                                  $restart_lock       = true,
  Optional[String[1]]                      $listen             = undef,
  Optional[Pattern[/\A\/[^,]*\z/]]         $config_dir         = undef,
  Optional[Pattern[/\A\w[\w.-]*\z/]]       $user               = undef,
  Consul_join::Settings                    $settings           = {},
  Optional[Integer[1]]                     $timeout            = undef,
  Boolean                                  $manage_package     = true,
  String[1]                                $package_ensure     = 'installed',
  Optional[Pattern[/\A\/.*\.(deb|rpm)\z/]] $package_source     = undef,
) {
  $watcher = 'consul-join-watch.service'
  $path    = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin']

  $agent_drop_ins   = '/etc/systemd/system/consul.service.d'
  $watcher_drop_ins = "/etc/systemd/system/${watcher}.d"
  $state_dir        = '/var/lib/consul-join'
  $restart_due      = '/run/consul-join-restart-due'
  $restarted_unit   = '/etc/systemd/system/consul-join-restarted.service'

  $flags = {
    # An exec= or provider= target ends only with its line.
    'targets'     => unless $targets.empty { $targets.join("\n") },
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
    fail("consul_join: a token in settings would reach the catalog; leave it out, and the watcher reads it from Consul's configuration")
  }
  $settings.keys.filter |$flag| { $flag in ($flags.keys + ['write', 'lock']) }.each |$flag| {
    fail("consul_join: settings can't hold '${flag}', which has a parameter of its own")
  }
  if $write_retry_join and (!$preflight or $targets.empty) {
    fail('consul_join: write_retry_join needs targets and preflight; give targets, and leave preflight on')
  }
  if $package_ensure in ['absent', 'purged'] {
    fail("consul_join: package_ensure can't remove the package; set ensure => absent to remove consul-join")
  }

  if $manage_package {
    $provider = $package_source ? { /\.deb\z/ => 'dpkg', /\.rpm\z/ => 'rpm', default => undef }
    package { 'consul-join':
      ensure   => if $ensure == 'present' { $package_ensure } else { 'absent' },
      source   => $package_source,
      provider => $provider,
    }
  }

  # These are defined types because Puppet evaluates those after the classes. So they see the
  # class consul and its service, whether that is declared before this class or after it.
  if $ensure == 'present' {
    consul_join::setup { 'consul-join': }
  } else {
    consul_join::removal { 'consul-join': }
  }
}

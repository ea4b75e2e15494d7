# @summary Joins this node's Consul agent to a gossip pool in each Puppet run, unless it is joined already.
#
# It needs no systemd, and does not install consul-join.
#
# @example
#   consul_join::pool { 'lan':
#     targets => ['consul.example.com'],
#     require => Service['consul'],
#   }
#
# @param targets
#   The names or addresses to join. With none, the agent's retry_join is used.
# @param wan
#   Join the WAN pool, which links the servers of several datacenters.
# @param http_addr
#   The address of the agent's API. It is needed only if the node has several agents.
# @param token_file
#   A file that holds the ACL token, in place of the agent's recovery token. Only its path enters the catalog.
# @param config_dir
#   Consul's configuration directory. consul-join usually finds it.
# @param gossip_key_file
#   A file that holds the gossip key, in place of the agent's keyring.
# @param requirement
#   What must be in the agent's gossip pool for it to count as joined. consul-join's default is 'any'.
# @param follow
#   Which cluster a client may join once its servers have failed. consul-join's default is 'replacement'.
#   'any' can merge two clusters if the old servers come back.
# @param allow_alone
#   Succeed if this agent is one of the targets and no other can be joined. Turn it on for servers.
# @param ready
#   Succeed only once a leader answers through the agent. Leave it off on the servers of a new cluster.
# @param timeout
#   Seconds after which consul-join gives up.
# @param binary
#   consul-join's path, or its name in /usr/local/bin or /usr/bin.
# @param extra_args
#   More flags, for both `consul-join check` and `consul-join ensure`. Not --token, --timeout or --.
define consul_join::pool (
  Array[String[1]]                   $targets         = [],
  Boolean                            $wan             = false,
  Optional[String[1]]                $http_addr       = undef,
  Optional[Consul_join::Path]        $token_file      = undef,
  Optional[Consul_join::Path]        $config_dir      = undef,
  Optional[Consul_join::Path]        $gossip_key_file = undef,
  Optional[Consul_join::Requirement] $requirement     = undef,
  Optional[Consul_join::Follow]      $follow          = undef,
  Boolean                            $allow_alone     = false,
  Boolean                            $ready           = false,
  Integer[1]                         $timeout         = 60,
  String[1]                          $binary          = 'consul-join',
  Array[String[1]]                   $extra_args      = [],
) {
  # These messages leave out the value, which may be a secret.
  if $targets.any |$target| { $target =~ /\A-/ } {
    fail("consul_join::pool '${title}': a target can't start with a dash; flags go in extra_args")
  }
  if $extra_args.any |$arg| { $arg =~ /\A--?token(=|\s|\z)/ } {
    fail("consul_join::pool '${title}': --token would put the token in the catalog and the log; use token_file")
  }
  if $extra_args.any |$arg| { $arg =~ /\A--?timeout(=|\s|\z)/ } {
    fail("consul_join::pool '${title}': --timeout could outlast Puppet's own limit; use the timeout parameter")
  }
  if '--' in $extra_args {
    fail("consul_join::pool '${title}': extra_args can't hold --; run a program with an exec that requires this resource")
  }

  $flags = {
    'wan'             => $wan,
    'http-addr'       => $http_addr,
    'token-file'      => $token_file,
    'config-dir'      => $config_dir,
    'gossip-key-file' => $gossip_key_file,
    'require'         => $requirement,
    'follow'          => $follow,
    'allow-alone'     => $allow_alone,
    'ready'           => $ready,
    'timeout'         => "${timeout}s",
  }.filter |$flag, $value| { $value }.map |$flag, $value| { "--${flag}=${value}" }

  $arguments = $flags + $targets + $extra_args
  $path      = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin']

  # Puppet fails on a guard whose program is missing, even under --noop, when the package is only about
  # to be installed. So the first exec, which has no such guard, stands in while there is no binary.
  $places  = if $binary =~ Consul_join::Path { [$binary] } else { $path.map |$directory| { "${directory}/${binary}" } }
  $missing = ['test'] + $places.map |$place| { ['-a', '!', '-e', $place] }.flatten[1, -1]

  exec { "consul-join ${title}, not installed yet":
    command => [$binary, 'ensure'] + $arguments,
    creates => $places,
    path    => $path,
  }

  exec { "consul-join ${title}":
    command   => [$binary, 'ensure'] + $arguments,
    unless    => [$missing, [$binary, 'check'] + $arguments],
    path      => $path,
    # Puppet's limit must come second: it discards the diagnosis, and takes a guard that hangs for a pass.
    timeout   => $timeout + 30,
    logoutput => true,
  }
}

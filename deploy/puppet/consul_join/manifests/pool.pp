# @summary Joins the local Consul agent to a pool, unless it is joined already.
#
# @example
#   consul_join::pool { 'lan':
#     targets => ['consul.example.com'],
#     require => Service['consul'],
#   }
#
# @param targets
#   What to join. With none, the agent's retry_join.
# @param wan
#   Join the WAN pool, between datacenters.
# @param http_addr
#   The agent's API, where the host has several agents.
# @param token_file
#   A file that holds the ACL token. Only its path enters the catalog.
# @param config_dir
#   Consul's configuration, in place of what is found.
# @param gossip_key_file
#   A file that holds the gossip key.
# @param requirement
#   What must match for the agent to count as joined.
# @param follow
#   Whom a client joins once its servers are gone. 'any' can merge two clusters.
# @param allow_alone
#   Succeed if this agent is a target and nobody else can be joined, as on the first server.
# @param ready
#   Succeed only once a leader answers through the agent. Not for the servers of a new cluster.
# @param timeout
#   Seconds after which consul-join gives up.
# @param binary
#   consul-join's path, or its name in /usr/local/bin or /usr/bin.
# @param extra_args
#   More flags, for both check and ensure.
define consul_join::pool (
  Array[String[1]]                                            $targets         = [],
  Boolean                                                     $wan             = false,
  Optional[String[1]]                                         $http_addr       = undef,
  Optional[Pattern[/\A\//]]                                   $token_file      = undef,
  Optional[Pattern[/\A\//]]                                   $config_dir      = undef,
  Optional[Pattern[/\A\//]]                                   $gossip_key_file = undef,
  Optional[Variant[Enum['any', 'all', 'server'], Integer[1]]] $requirement     = undef,
  Optional[Enum['replacement', 'any']]                        $follow          = undef,
  Boolean                                                     $allow_alone     = false,
  Boolean                                                     $ready           = false,
  Integer[1]                                                  $timeout         = 60,
  String[1]                                                   $binary          = 'consul-join',
  Array[String[1]]                                            $extra_args      = [],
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

  # Puppet fails on a guard that is not installed, even under --noop, when the
  # package is only about to be. This script answers "not joined" instead.
  $if_installed = ['/bin/sh', '-c', 'command -v "$1" >/dev/null || exit 1; exec "$@"', 'sh']

  exec { "consul-join ${title}":
    command   => [$binary, 'ensure'] + $arguments,
    unless    => [$if_installed + [$binary, 'check'] + $arguments],
    path      => ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin'],
    # Puppet's limit must come second: it discards the diagnosis, and takes a guard that hangs for a pass.
    timeout   => $timeout + 30,
    logoutput => true,
  }
}

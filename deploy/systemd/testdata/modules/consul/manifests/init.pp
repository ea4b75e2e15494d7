# Stands in for voxpupuli/puppet-consul. It has those of its parameters that the tests use, and lays
# a node out in the same way: a purged /etc/consul, a unit of its own, and a service that they notify.
class consul (
  Hash                       $config_hash     = {},
  Hash                       $config_defaults = {},
  String                     $config_dir      = '/etc/consul',
  Optional[String]           $config_owner    = undef,
  String                     $user            = 'consul',
  Enum['running', 'stopped'] $service_ensure  = 'running',
) {
  $owner = $config_owner.lest || { $user }
  file {
    $config_dir:
      ensure  => directory,
      owner   => $owner,
      recurse => true,
      purge   => true;
    "${config_dir}/config.json":
      owner   => $owner,
      content => Sensitive(inline_template('<%= @config_defaults.merge(@config_hash).to_json %>'));
    '/etc/systemd/system/consul.service':
      content => "[Service]\nType=notify\nUser=${user}\nExecStart=/usr/bin/consul agent -config-dir ${config_dir}\n[Install]\nWantedBy=multi-user.target\n";
  }
  ~> service { 'consul':
    ensure => $service_ensure,
    enable => true,
  }
}

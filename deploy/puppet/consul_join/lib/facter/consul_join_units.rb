# frozen_string_literal: true

# @summary
#   The state of Consul's and the watcher's systemd units, such as "active" or "activating".
Facter.add(:consul_join_units) do
  confine { File.directory?('/run/systemd/system') }
  setcode do
    units = ['consul.service', 'consul-join-watch.service']
    states = Facter::Core::Execution.execute("systemctl is-active #{units.join(' ')}", on_fail: '')
    units.zip(states.split).to_h.compact
  end
end

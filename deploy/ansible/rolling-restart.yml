# Restarts the Consul servers of one datacenter without losing their quorum:
#
#   ansible-playbook -i INVENTORY rolling-restart.yml
#
# Each server needs consul-join. Set these with -e:
#   consul_restart_hosts    the servers (default: the group consul_servers)
#   consul_restart_command  a list (default: [systemctl, restart, consul])
#   consul_restart_timeout  for each wait (default: 5m)
- name: Restart the Consul servers
  hosts: "{{ consul_restart_hosts | default('consul_servers') }}"
  # Two gates that pass at the same instant would stop two servers.
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  become: true
  vars:
    consul_join_wait: [consul-join, wait, "--timeout={{ consul_restart_timeout | default('5m') }}"]
  tasks:
    # To upgrade, install the new Consul here, with nothing that restarts it.

    # One task, so that no time passes between the gate and the stop.
    - name: Restart this server once the others have a quorum without it
      ansible.builtin.command:
        argv: "{{ consul_join_wait + ['--safe-to-stop', '--'] + consul_restart_command | default(['systemctl', 'restart', 'consul']) }}"
      changed_when: true

    # Otherwise a change that breaks servers would spread for as long as there is one to spare.
    - name: Wait until it votes and is level with the leader
      ansible.builtin.command:
        argv: "{{ consul_join_wait + ['--caught-up'] }}"
      changed_when: false

# Restarts the Consul servers of one datacenter without losing their quorum:
#
#   ansible-playbook -i INVENTORY rolling-restart.yml
#
# Each server needs consul-join. Set these with -e:
#   consul_restart_hosts    the servers (default: the group consul_servers)
#   consul_restart_command  a list (default: [systemctl, restart, consul])
#   consul_restart_timeout  for each wait (default: 5m)
- name: Find the leader
  hosts: "{{ consul_restart_hosts | default('consul_servers') }}"
  any_errors_fatal: true
  gather_facts: false
  become: true
  tasks:
    # This only sets the order. A server that can't say is left to the gate.
    - name: Ask who leads
      ansible.builtin.command:
        argv: [consul-join, wait, --leader, --json, --timeout=5s]
      register: consul_join_leader
      check_mode: false
      changed_when: false
      failed_when: false

    - name: Set the leader apart
      vars:
        agent: "{{ (consul_join_leader.stdout | from_json).agent }}"
        leads: "{{ consul_join_leader.rc == 0 and agent and agent.leader.rsplit(':', 1)[0] == agent.address.rsplit(':', 1)[0] }}"
      ansible.builtin.group_by:
        key: "consul_restart_{{ 'leader' if leads else 'followers' }}"
      changed_when: false

# Were the leader not last, a server that is yet to restart could succeed it, and cost another election.
- name: Restart the Consul servers
  hosts: consul_restart_followers:consul_restart_leader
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

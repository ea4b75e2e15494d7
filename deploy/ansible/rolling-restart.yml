# Restarts the Consul servers of one datacenter without losing their quorum:
#
#   ansible-playbook -i INVENTORY rolling-restart.yml
#
# Each server needs consul-join. Set these with -e:
#   consul_restart_hosts       the servers (default: the group consul_servers)
#   consul_restart_command     a list (default: systemctl restart, of the agent's unit)
#   consul_restart_timeout     for each server (default: 5m)
#   consul_restart_token_file  a file on each server, with a token that may hand over leadership and take the lock
#   consul_restart_lock        true if something else may restart a server meanwhile (default: false)
- name: Find the leader
  hosts: "{{ consul_restart_hosts | default('consul_servers') }}"
  any_errors_fatal: true
  gather_facts: false
  become: true
  tasks:
    # This only sets the order. A server that can't say is left to the restart.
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

# Where leadership can't be handed over, each restart of a leader costs an election. With the leader last, that is one.
- name: Restart the Consul servers
  hosts: consul_restart_followers:consul_restart_leader
  serial: 1
  any_errors_fatal: true
  gather_facts: false
  become: true
  tasks:
    # To upgrade, install the new Consul here, with nothing that restarts it.

    - name: Restart this server once the cluster can spare it, and wait until it has caught up
      vars:
        command:
          - consul-join
          - restart
          - "--timeout={{ consul_restart_timeout | default('5m') }}"
          - "--lock={{ consul_restart_lock | default(false) | bool | lower }}"
        token: "{{ ['--token-file', consul_restart_token_file] if consul_restart_token_file is defined else [] }}"
        program: "{{ ['--'] + consul_restart_command if consul_restart_command is defined else [] }}"
      ansible.builtin.command:
        argv: "{{ command + token + program }}"
      changed_when: true

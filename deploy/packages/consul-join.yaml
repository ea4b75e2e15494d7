# For nfpm. Sources are named as in the Linux archive.
name: consul-join
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: net
maintainer: The consul-join project
license: No licence has been chosen yet
rpm:
  buildhost: localhost
description: |-
  Get a Consul agent into its cluster and keep it there
  It runs beside the agent, joins only when a join is needed, and says why
  when it can't. Its systemd units are installed but not enabled.

# There are no scripts: installing this starts and changes nothing.
contents:
  - {src: consul-join, dst: /usr/bin/consul-join}
  - {src: systemd/consul-join.env, dst: /etc/default/consul-join, type: config|noreplace}
  - {src: systemd/consul-join.service, dst: /usr/lib/systemd/system/consul-join.service}
  - {src: systemd/consul-join-watch.service, dst: /usr/lib/systemd/system/consul-join-watch.service}
  - {src: systemd/consul-join-refused.path, dst: /usr/lib/systemd/system/consul-join-refused.path}
  - {src: systemd/consul-join-refused.service, dst: /usr/lib/systemd/system/consul-join-refused.service}
  - {dst: /usr/share/consul-join, type: dir}
  - {src: systemd/consul-type-exec.conf, dst: /usr/share/consul-join/consul-type-exec.conf}
  - {src: systemd/consul-preflight.conf, dst: /usr/share/consul-join/consul-preflight.conf}

  - {src: man/consul-join.1.gz, dst: /usr/share/man/man1/consul-join.1.gz}
  - {src: completions/consul-join.bash, dst: /usr/share/bash-completion/completions/consul-join}
  - {src: completions/consul-join.fish, dst: /usr/share/fish/vendor_completions.d/consul-join.fish}
  - {src: completions/_consul-join, dst: /usr/share/zsh/vendor-completions/_consul-join, packager: deb}
  - {src: completions/_consul-join, dst: /usr/share/zsh/site-functions/_consul-join, packager: rpm}

  - {dst: /usr/share/doc/consul-join, type: dir}
  - {dst: /usr/share/doc/consul-join/docs, type: dir}
  - {src: README.md, dst: /usr/share/doc/consul-join/README.md}
  - {src: CHANGELOG.md, dst: /usr/share/doc/consul-join/CHANGELOG.md}
  - {src: CONTRIBUTING.md, dst: /usr/share/doc/consul-join/CONTRIBUTING.md}
  - {src: docs/*, dst: /usr/share/doc/consul-join/docs/}

  - {src: NOTICES.txt, dst: /usr/share/doc/consul-join/copyright, packager: deb}
  - {dst: /usr/share/licenses/consul-join, type: dir, packager: rpm}
  - {src: NOTICES.txt, dst: /usr/share/licenses/consul-join/NOTICES.txt, type: license, packager: rpm}

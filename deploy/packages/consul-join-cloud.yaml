# For nfpm. Sources are named as in the Linux archive.
name: consul-join-cloud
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
  Cloud auto-join for consul-join
  The helper that consul-join runs to resolve provider= targets.
depends: [consul-join]

contents:
  - {src: consul-join-cloud, dst: /usr/bin/consul-join-cloud}
  - {src: NOTICES.txt, dst: /usr/share/doc/consul-join-cloud/copyright, packager: deb}
  - {dst: /usr/share/licenses/consul-join-cloud, type: dir, packager: rpm}
  - {src: NOTICES.txt, dst: /usr/share/licenses/consul-join-cloud/NOTICES.txt, type: license, packager: rpm}

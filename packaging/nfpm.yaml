# Paths are relative to the tree that packaging/build lays out.
name: jtop
version: ${VERSION}
arch: ${ARCH}
section: devel
maintainer: The jtop authors
license: MIT
description: |-
  top for the JVM
  Shows the hot methods, threads, locks and heap of any running Java program,
  with no JVM flag, no restart and no JDK.
umask: 0o022
contents:
  - {src: bin/jtop, dst: /usr/bin/jtop}
  - {src: lib/systemd/system/jtop-push.service, dst: /usr/lib/systemd/system/jtop-push.service}
  - {src: share/java/jtop.jar, dst: /usr/share/java/jtop.jar}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/doc/jtop, dst: /usr/share/doc/jtop, type: tree}
  - {src: share/doc/jtop/LICENSE, dst: /usr/share/doc/jtop/copyright, packager: deb}
  - {src: share/bash-completion/completions/jtop, dst: /usr/share/bash-completion/completions/jtop}
  - {src: share/fish/vendor_completions.d/jtop.fish, dst: /usr/share/fish/vendor_completions.d/jtop.fish}
  - {src: share/zsh/site-functions/_jtop, dst: /usr/share/zsh/vendor-completions/_jtop, packager: deb}
  - {src: share/zsh/site-functions/_jtop, dst: /usr/share/zsh/site-functions/_jtop, packager: rpm}

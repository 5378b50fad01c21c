version: 2
project_name: waltide

builds:
  - main: ./cmd/waltide
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

before:
  hooks:
    - scripts/write-completions bin/completions

archives:
  - files:
      - LICENSE
      - README.md
      - docs
      - {src: bin/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    description: Streams PostgreSQL tables into ClickHouse, with exact rollups and a live dashboard
    maintainer: The waltide authors
    homepage: https://github.com/waltide/waltide
    license: Apache-2.0
    section: database
    recommends: [ca-certificates]
    contents:
      - {src: deploy/systemd/waltide.service, dst: /usr/lib/systemd/system/waltide.service}
      - {src: deploy/systemd/environment, dst: /etc/waltide/environment, type: config|noreplace, file_info: {mode: 0600}}
      - {src: bin/completions/waltide.bash, dst: /usr/share/bash-completion/completions/waltide}
      - {src: bin/completions/waltide.zsh, dst: /usr/share/zsh/vendor-completions/_waltide}
      - {src: bin/completions/waltide.fish, dst: /usr/share/fish/vendor_completions.d/waltide.fish}
      - {src: LICENSE, dst: /usr/share/doc/waltide/copyright}
    scripts:
      postinstall: deploy/debian/postinst
      preremove: deploy/debian/prerm

release:
  github: {owner: waltide, name: waltide}

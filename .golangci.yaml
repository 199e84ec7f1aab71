version: "2"
linters:
  enable: [depguard, errorlint, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    depguard:
      # The layers of docs/architecture.md, lowest first. Each lists what it may not import of those above it.
      rules:
        known:
          files: ["**/internal/known/**"]
          deny:
            - {pkg: jtop/, desc: known is data and imports nothing of jtop}
        profile:
          files: ["**/internal/profile/**", "!$test"]
          list-mode: strict
          allow: [$gostd, jtop/internal/known, jtop/internal/profile, jtop/internal/text]
        helpers:
          files: ["**/internal/text/**", "**/internal/secret/**", "**/internal/source/**", "**/internal/sudo/**", "!$test"]
          list-mode: lax
          deny: [{pkg: jtop/, desc: a helper knows only the model}]
          allow: [jtop/internal/known, jtop/internal/profile]
        analysis:
          files: ["**/internal/analysis/**", "!$test"]
          list-mode: lax
          deny: [{pkg: jtop/, desc: an analysis is a pure function of a recording or a heap}]
          allow: [jtop/internal/known, jtop/internal/profile, jtop/internal/analysis, jtop/internal/text, jtop/internal/secret]
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          deny: [{pkg: jtop/, desc: a report knows neither files nor a live JVM}]
          allow: [jtop/internal/known, jtop/internal/profile, jtop/internal/analysis, jtop/internal/text, jtop/internal/secret]
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          deny: [{pkg: jtop/, desc: a file format knows no live JVM}]
          allow: [jtop/internal/known, jtop/internal/profile, jtop/internal/analysis, jtop/internal/report, jtop/internal/format,
                  jtop/internal/text, jtop/internal/secret, jtop/internal/sudo]
        jvm:
          files: ["**/internal/jvm/**", "**/bpf/**", "**/sampler/**", "**/symbols/**", "**/jvmattach/**", "!$test"]
          deny:
            - {pkg: jtop/internal/monitor, desc: the monitor calls the readers}
            - {pkg: jtop/internal/control, desc: it lies above}
            - {pkg: jtop/internal/push, desc: it lies above}
            - {pkg: jtop/internal/cli, desc: it lies above}
            - {pkg: jtop/ui, desc: it lies above}
        monitor:
          files: ["**/internal/monitor/**", "!$test"]
          deny:
            - {pkg: jtop/internal/control, desc: it lies above}
            - {pkg: jtop/internal/push, desc: it lies above}
            - {pkg: jtop/internal/cli, desc: it lies above}
            - {pkg: jtop/ui, desc: it lies above}
        collectors:
          files: ["**/internal/monitor/collect/**", "!$test"]
          deny:
            - {pkg: jtop/internal/monitor/collect/, desc: a collector imports no other}
            - {pkg: jtop/internal/monitor$, desc: the monitor gives a collector what it needs}
            - {pkg: jtop/internal/monitor/commands$, desc: the table of commands calls the collectors}
        services:
          files: ["**/internal/control/**", "**/internal/push/**", "!$test"]
          deny:
            - {pkg: jtop/internal/cli, desc: it lies above}
            - {pkg: jtop/ui, desc: it lies above}
        dashboard:
          files: ["**/ui/**", "!$test"]
          deny:
            - {pkg: jtop/internal/jvm, desc: the dashboard draws recordings and runs commands}
            - {pkg: jtop/internal/monitor$, desc: the dashboard draws recordings and runs commands}
            - {pkg: jtop/internal/monitor/collect, desc: the dashboard draws recordings and runs commands}
            - {pkg: jtop/internal/cli, desc: it lies above}
        terminal:
          files: ["$all", "!**/ui/**"]
          deny:
            - {pkg: github.com/rivo/tview, desc: only ui draws}
            - {pkg: github.com/gdamore/tcell, desc: only ui draws}
        product:
          files: ["!$test", "!**/internal/testing/**"]
          deny:
            - {pkg: jtop/internal/testing, desc: only tests use it}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
run:
  allow-serial-runners: true

version: "2"
linters:
  enable: [depguard, errorlint, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    depguard:
      rules:
        terminal:
          files: ["$all", "!**/ui/**"]
          deny:
            - {pkg: github.com/rivo/tview, desc: only ui draws}
            - {pkg: github.com/gdamore/tcell, desc: only ui draws}
        leaf:
          files: ["**/internal/profile/**"]
          deny:
            - {pkg: jtop/, desc: the data model imports no other package of jtop}
        collectors:
          files: ["**/internal/monitor/collect/**", "!$test"]
          deny:
            - {pkg: jtop/internal/monitor/collect/, desc: a collector imports no other}
            - {pkg: jtop/internal/monitor, desc: the monitor gives a collector what it needs}
            - {pkg: jtop/internal/monitor/commands, desc: the table of commands calls the collectors}
        pure:
          files: ["**/internal/analysis/verdict/**", "!$test"]
          deny:
            - {pkg: jtop/internal/jvm/hotspot, desc: a rule reads only the recording}
            - {pkg: jtop/internal/jvm/proc$, desc: a rule reads only the recording}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
run:
  allow-serial-runners: true

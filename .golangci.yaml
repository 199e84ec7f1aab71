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
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
run:
  allow-serial-runners: true

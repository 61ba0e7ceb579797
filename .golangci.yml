version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    # The import graph of docs/architecture.md. The compiler refuses the reverse of each import that exists.
    depguard:
      rules:
        inputs:
          files: ["**/internal/artifact/*.go", "**/internal/settings/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/evidence
        plan:
          files: ["**/internal/plan/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/host
            - pkg: github.com/lazysync/lazysync/internal/chrome
            - pkg: github.com/lazysync/lazysync/internal/artifact
            - pkg: github.com/lazysync/lazysync/internal/command
            - pkg: github.com/lazysync/lazysync/browser
            - pkg: github.com/lazysync/lazysync/wasmhost
        layers:
          files: ["**/internal/check/*.go", "**/internal/suite/*.go", "**/internal/command/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/report
            - pkg: github.com/lazysync/lazysync/browser
            - pkg: github.com/lazysync/lazysync/wasmhost
        command:
          files: ["**/internal/command/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/check
            - pkg: github.com/lazysync/lazysync/internal/suite
        fuzz:
          files: ["**/internal/fuzz/*.go", "**/internal/exhaustive/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/suite
            - pkg: github.com/lazysync/lazysync/internal/runner
        results:
          files: ["**/internal/golden/*.go", "**/internal/publish/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/report
        stored:
          files: ["**/internal/evidence/*.go", "**/internal/report/*.go", "**/internal/golden/*.go", "**/internal/publish/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/plan
            - pkg: github.com/lazysync/lazysync/internal/check
            - pkg: github.com/lazysync/lazysync/internal/suite
            - pkg: github.com/lazysync/lazysync/internal/command
        entry-points:
          files: ["**/cmd/lazysync/*.go", "!$test"]
          deny:
            - pkg: github.com/lazysync/lazysync/internal/command
            - pkg: github.com/lazysync/lazysync/internal/host
            - pkg: github.com/lazysync/lazysync/browser
            - pkg: github.com/lazysync/lazysync/wasmhost
    govet:
      disable: [composites]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: unused-parameter
        - name: receiver-naming
        - name: error-return
  exclusions:
    presets: [common-false-positives]
    paths: [node_modules]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

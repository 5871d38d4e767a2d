version: "2"

run:
  timeout: 20m
  build-tags: [e2e]

linters:
  default: none
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errcheck
    - errorlint
    - ginkgolinter # also finds Gomega assertions that assert nothing
    - gocritic
    - godot
    - gosec
    - govet
    - ineffassign
    - intrange
    - loggercheck
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - nosprintfhostport
    - predeclared
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
    - usestdlibvars
    - usetesting
    - whitespace
  settings:
    godot:
      exclude:
        - '^ ?\+' # controller-gen markers
    gocritic:
      enabled-tags: [diagnostic]
      # It does not see through client.IgnoreNotFound(err).
      disabled-checks: [uncheckedInlineErr]
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/gomega]
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - path: (_test\.go$|^test/e2e/)
        linters: [revive]
        text: "^dot-imports:"
      # Test code writes and runs programs and opens files at paths that it chose itself,
      # holds made-up passwords, and wants seeded random numbers.
      - path: (_test\.go$|^test/)
        linters: [gosec]
        text: "^G(101|204|304|306|404|702|703):"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/powerhost-dev/cluster-api-provider-powerhost]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

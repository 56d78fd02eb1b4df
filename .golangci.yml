version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # A test's or demo's server can do nothing about a client that has left.
        - (net/http.ResponseWriter).Write
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks:
        - all
        - -QF* # an editor's suggestions, not faults
        - -ST1005 # an error may start with a Go name, such as Config.Delay, or end with an example
        # Off by default as well: naming and the form of comments.
        - -ST1000
        - -ST1003
        - -ST1016
        - -ST1020
        - -ST1021
        - -ST1022
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and the Print family
    rules:
      # An errback's signature is fixed by an interface that the program never names.
      - linters: [unparam]
        text: '\.Fail - result 0'
      # A test's helper keeps a parameter for the reader's sake, and its servers write without checking.
      - path: _test\.go
        linters: [unparam]
      - path: _test\.go
        linters: [errcheck]
        text: Error return value of `(io\.(WriteString|Copy)|.*\.Write(String)?)` is not checked

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

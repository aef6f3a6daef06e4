version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      locale: ""

version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      locale: ""
    staticcheck:
      dot-import-whitelist: # so that a page reads like its HTML
        - maragu.dev/gomponents
        - maragu.dev/gomponents/components
        - maragu.dev/gomponents/html

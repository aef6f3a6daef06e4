package detect

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Tools find these files by name, in any directory, so no command shows that
// they matter. Each pattern is in lower case, and matches the end of a path.
const (
	// checkConfigs configure test runners, linters, formatters, type checkers and task runners.
	checkConfigs = `
		{jest,vitest,vite,playwright,cypress,ava,karma,wdio,web-test-runner,nyc,stryker,babel}{,.*,-*}.{config,conf,workspace,projects}{,.*}.{js,cjs,mjs,ts,cts,mts,json}
		{jest,vitest}{.,-}{setup,preset}{,.*} setuptests.* jest-*.json jasmine.json mocha.opts .{mocha,nyc,c8,tap,babel,swc}rc{,.*}
		{eslint,prettier,stylelint,commitlint,lint-staged,oxlint,knip,xo}.config.* .{eslint,prettier,stylelint,oxlint,jshint,lintstaged,commitlint}{rc,ignore}{,.*}
		{biome,knip,turbo,nx,lerna,angular,tslint,dprint}.json{,c} .flowconfig .markdownlint* .yamllint* .shellcheckrc
		conftest.py {,.}pytest.{ini,toml} tox.{ini,toml} noxfile.py {,.}mypy.ini {,.}ruff.toml ty.toml hatch.toml pyrightconfig.json
		.flake8 {,.}pylintrc .coveragerc .isort.cfg .bandit
		.golangci.* staticcheck.conf revive.toml {,.}{clippy,rustfmt,deny,tarpaulin}.toml nextest.toml
		.rspec .rubocop*.yml .standard.yml .simplecov {spec,rails}_helper.rb test_helper.{rb,exs} .credo.exs .formatter.exs
		{phpunit,phpcs,psalm}.xml{,.dist} phpunit.dist.xml phpstan*.neon{,.dist} {checkstyle,spotbugs,pmd,testng}*.xml detekt.yml junit-platform.properties
		*.runsettings .swiftlint.yml .clang-tidy analysis_options.yaml {,.}codecov.{yml,yaml} sonar-project.properties .bazelrc
		{,gnu}makefile *.mk {,.}justfile *.just taskfile{,.*}.{yml,yaml} rakefile magefile.go makefile.toml {gulpfile,gruntfile}.*`

	// hooks run code, or choose where code comes from, at each install, commit or run of CI.
	hooks = `
		.npmrc .yarnrc .yarnrc.yml .yarn/{plugins,releases}/** {,.}pnpmfile.{js,cjs,mjs} bunfig.toml binding.gyp
		pip.{conf,ini} {uv,poetry,pdm}.toml {site,user}customize.py .cargo/config{,.toml} .bundle/config nuget.config
		{gradlew,mvnw}{,.bat,.cmd} gradle-wrapper.jar .mvn/**
		.husky/** .githooks/** .pre-commit-config.{yml,yaml} {,.}lefthook.{yml,yaml,toml} action.{yml,yaml}`
)

func isCheckConfig(file string) bool { return endsLike(file, checkConfigs) }
func isHook(file string) bool        { return endsLike(file, hooks) }

func endsLike(file, patterns string) bool {
	file = strings.ToLower(file)
	for pattern := range strings.FieldsSeq(patterns) {
		subject := path.Base(file)
		if strings.Contains(pattern, "/") {
			pattern, subject = "**/"+pattern, file
		}
		if doublestar.MatchUnvalidated(pattern, subject) {
			return true
		}
	}
	return false
}

// inertDirs hold other people's packages and the inputs of tests, where a name configures nothing.
const inertDirs = "node_modules vendor third_party testdata fixtures __fixtures__"

// inDirNamed reports whether any directory above the file has one of the names.
func inDirNamed(file, names string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool { return oneOf(dir, names) })
}

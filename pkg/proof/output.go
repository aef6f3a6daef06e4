package proof

import (
	"regexp"

	"bureau/pkg/text"
)

// This file reads why tests failed, as far as the common toolchains say.

var (
	loadError = text.LazyRegexp(`\[(?:build|setup) failed\]|could not compile|COMPILATION ERROR|Compilation (?:failed|error)|error (?:TS|CS)\d+|:\d+:\d+: (?:fatal )?error:` +
		`|\b(?:Syntax|Indentation|Tab|Import|ModuleNotFound|Name|UnboundLocal|Reference|Load|NoMethod|Compile)Error\b|errors? during collection|has no attribute|unexpected keyword argument` +
		`|MODULE_NOT_FOUND|Cannot find (?:module|package)|does not provide an export|is not a (?:function|constructor)|Transform failed|Failed to (?:load|parse|resolve)|Test suite failed to run` +
		`|(?i:syntax error|parse error)|(?m:: (?:command )?not found$)`)
	crash = text.LazyRegexp(`panic: |fatal error: |\b(?:Type|Range|Attribute|Index|Key|ZeroDivision|Recursion|Value)Error\b|NullPointerException|Segmentation fault|attempt to \w+ with overflow|index out of bounds`)
)

// failsToLoad reports whether the code did not compile or lacked a name, so that the tests had no say.
func (p *prover) failsToLoad(failure Outcome) bool { return p.shows(failure, loadError()) }

// failsACheck reports whether a test looked at a result and refused it. A test that asserts nothing can still crash or hang.
func (p *prover) failsACheck(failure Outcome) bool {
	return !failure.Passed && !failure.Hung && !p.failsToLoad(failure) && !p.shows(failure, crash())
}

// shows discounts what a passing run prints too, such as the names of tests.
func (p *prover) shows(failure Outcome, words *regexp.Regexp) bool {
	return len(words.FindAllString(failure.Output, -1)) > len(words.FindAllString(p.green, -1))
}

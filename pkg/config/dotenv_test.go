package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"bureau/pkg/text"
)

const needsA = `{"repo": {"env": ["A"]}}`

func TestDotenvValues(t *testing.T) {
	for file, want := range map[string]string{
		"A=Corner Shop  # the name":           "Corner Shop",
		"A=Corner Shop\t# the name":           "Corner Shop",
		"A: Corner Shop":                      "Corner Shop",
		"\u00a0 export a = b ":                "b",
		"A= # nothing":                        "",
		"A=#fff":                              "#fff",
		"A=it's":                              "it's",
		`A='it'\''s'`:                         "it's",
		`A='it\'s'`:                           "it's",
		"A='a'\\''\nB=1'":                     "a'\nB=1",
		`A='C:\'` + "\nB=the dogs'":           `C:\`,
		`A=C:\Users\ada`:                      `C:\Users\ada`,
		"A=one\\\ntwo":                        "onetwo",
		`A="a\nb"`:                            `a\nb`,
		`A=$'a\nb'`:                           "a\nb",
		`A="-----BEGIN K-----\nab\n-----END"`: "-----BEGIN K-----\nab\n-----END",
		`A={"a":["b",1]}`:                     `{"a":["b",1]}`,
		"A=https://h/?a=1&b=2":                "https://h/?a=1&b=2",
		"A=Server=db;Database=shop":           "Server=db;Database=shop",
		"B=1; A=2;":                           "2",
		"A=<your key>":                        "<your key>",
		"A=$2b$10$9x":                         "$2b$10$9x",
		"A='$(x) `y` $z'":                     "$(x) `y` $z",
		"A=caf\xe9 noir":                      "caf\xe9 noir",
		"B=x y\nA=$B and ${C:-z}":             "x y and z",
		"B=x/\nA=${B%/}\nA+=y":                "xy",
		"A=$(later)\nA=wins":                  "wins",
		"B=\"one\nA=inside\nthree\"":          "",
		"B='one\r\nA=inside\r\nthree' # note": "",
		"B=`one\nA=inside\n`":                 "",
		"B=\"open\nA=1\nTLS_KEY=\"\nQUJD\n\"": "1",
		"A=1\nB=\"\nA=$(inside)\n\"":          "1",
	} {
		c, err := LoadOrDefaults(checkout(t, ".bureau.json", needsA, ".env", file+"\n"))
		if err != nil {
			t.Errorf("%q: %v", file, err)
		} else if got := c.Getenv("A"); got != want {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}

func TestDotenvLinesOfOthersChangeNothing(t *testing.T) {
	others := []string{
		"X=Corner Shop", "X=pa$$w$ord", "x.y-z: 1", "X=`id`", "X=$(id", "X=$(id)", "X=${NOT_SET_ANYWHERE:?set it}", "X=${", "X=${X@Z}",
		"X=\"open", "X='open", "X=`open", "X=it's", `X=C:\dir\`, `X={"a": 'b}`, "X={\n\"a\": {\n}\n}", "X=\xff\xfe", "X=\x00", "X=<<EOF", "X=(",
		"source other.env", "set -a", "if [ -f x ]; then\nX=1\nfi", "if you can, don't edit this", "f() {\nX=1\n}", "[section]", "=", "'", "\"",
		"echo \"A=$A\"", "// A=old", "IFS=$(id)", "X=\"-----BEGIN KEY-----\nQUJD=\n-----END KEY-----\"",
		"X=x\n" + strings.Repeat("X=$X$X\n", 60), "X=" + strings.Repeat("y", 100<<10) + strings.Repeat("\nY=$X", 400),
		"X=" + strings.Repeat("$(", 100_000), "X=a " + strings.Repeat("${Y:-", 20_000),
	}
	for _, other := range others {
		for _, line := range []string{"A=one$B", `A="one$B"`, "A='onetwo'"} {
			c, err := LoadOrDefaults(checkout(t, ".bureau.json", needsA, ".env", strings.Join([]string{other, "B=two", line, "BUREAU_DRY_RUN=1", "# it's the end"}, "\n")))
			if err != nil {
				t.Errorf("%.40q: %v", other, err)
			} else if c.Getenv("A") != "onetwo" || !c.DryRun {
				t.Errorf("after %.40q, %s gave %q and dry run is %v", other, line, c.Getenv("A"), c.DryRun)
			}
		}
	}
}

func TestDotenvLinesAroundANeededOneChangeNothing(t *testing.T) {
	befores := []string{
		"for local use only", "if in doubt, ask", "while testing\ndo not edit", "case matters in here", "Settings {",
		"X={\n\"a\": {\n},\n\"b\": {\n},\n\"c\": 1\n}", "X=[\n{\n},\n{\n}]", "X=" + strings.Repeat("A", 2<<20),
	}
	afters := []string{"Y={\n\"a\": 1\n}", "done", "fi", "esac", "if x; then\nY=1\nfi", "for y in 1 2\ndo\nY=1\ndone", "f() {\nY=1\n}"}
	for _, before := range befores {
		for _, after := range afters {
			if a := parseDotenv(before + "\nA=1\n" + after)["A"]; a.value != "1" {
				t.Errorf("between %.40q and %q: %+v", before, after, a)
			}
		}
	}
}

func TestDotenvRefusesALineInShellCode(t *testing.T) {
	for _, file := range []string{
		"if x\nthen\nA=1\nelif y; then\nB=1\nfi", "if x; then\nif y; then B=1; fi\nA=1\nfi", "if x; then\nA=1\nif y; then\nB=1\nfi\nfi",
		"for x in y; do\nA=1\ndone", "while x\ndo\nA=1\ndone <y", "case $X in\nx)\nA=1\n;;\nesac",
		"f() {\nA=1\n}", "f()\n{\nA=1\n}", "function f {\nA=1\n}", "[ -f x ] && {\nA=1\n}",
	} {
		_, err := LoadOrDefaults(checkout(t, ".bureau.json", needsA, ".env", file))
		refused(t, err, "A "+errShellCode.Error())
	}
}

func TestDotenvLineInsideQuotesNeverLooksUnset(t *testing.T) {
	const cause = "stands inside the quotes that open on line 2"
	for _, file := range []string{
		"\nX='tis the season\nA=1\nY=the Smiths'", "A=0\nX=\"open\nA=1\nY=a pipe of 3\"", "\nX='tis\nA=1\n# for the Smiths'",
	} {
		_, err := LoadOrDefaults(checkout(t, ".bureau.json", needsA, ".env", file))
		refused(t, err, ".env:3: A "+cause)
		equal(t, load(t, checkout(t, ".env", file)).Warnings, []string(nil))
		equal(t, load(t, checkout(t, ".bureau.json", needsA, ".env", file+"\nA=2")).Getenv("A"), "2")
	}
	for _, file := range []string{"\nX='one\nA=1\nthree'", "\nX='one\nA=1'", "\nX=\"\nA=1\nY=2\""} {
		c := load(t, checkout(t, ".bureau.json", needsA, ".env", file))
		equal(t, strings.Contains(strings.Join(c.Warnings, ""), ".env:3: A is not set, since it "+cause), true)
	}
}

func TestDotenvRefusesANeededLineThatItCannotRead(t *testing.T) {
	const config = `{"repo": {"env": ["A"]}, "agents": {"pass_env": ["PASSED"]}, "service_profiles": {"b": {"github_token_env": "BOT"}}}`
	for line, want := range map[string]error{
		"%s=$(echo hush)": errCommand, "%s=`echo hush`": errCommand, "%s=<(echo hush)": errCommand, `%s="$(hush "x")"`: errCommand,
		"%s=hush $(hush)": errCommand, "Z=1 %s=$(hush)": errCommand, "%s='hush": errQuote, `%s="hush" hush`: errQuote,
		"%s=${NOT_SET_ANYWHERE?hush}": errExpansion, "%s=${hush": errExpansion, "%s=${HOME//?/hush}": errExpansion, "%s=$BROKEN": errReference,
		"%s={\n\"hush\": 1\n}": errUnquoted, "%s=hush\x00": errNUL, "%s hush": errShellCode, "unset %s": errShellCode,
		"[ -f hush ] && export %s=1": errShellCode, "if hush; then %s=1; fi": errShellCode, ": ${%s:=hush}": errShellCode,
	} {
		for _, name := range []string{"A", "PASSED", "BOT", "LINEAR_API_KEY", "BUREAU_DRY_RUN", "BUREAU_MODEL_QA", "BUREAU_STATE_QA"} {
			_, err := LoadOrDefaults(checkout(t, ".bureau.json", config, ".env", name+"=1\nBROKEN=$(x)\n"+fmt.Sprintf(line, name)+"\nLAST=1\n"))
			if refused(t, err, fmt.Sprintf(".env:3: %s %v", name, want)); strings.Contains(fmt.Sprint(err), "hush") {
				t.Errorf("%v quotes the line", err)
			}
		}
	}
	for file, want := range map[string]string{
		"A=x\n" + strings.Repeat("A=$A$A\n", 60):      "A would expand to more",
		"if true; then\n  bureau_dry_run=1\nfi\n":     ".env:2: BUREAU_DRY_RUN is not on a plain",
		"X='two\nlines'\nBUREAU_DRY_RUN=\"1\nB=\"2\"": ".env:3: BUREAU_DRY_RUN has a quote",
	} {
		_, err := LoadOrDefaults(checkout(t, ".bureau.json", needsA, ".env", file))
		refused(t, err, want)
	}
}

func TestDotenvLineIsNotNeededIfTheEnvironmentBeatsIt(t *testing.T) {
	const file = "GH_TOKEN=\"left-open-in-the-file\n"
	root, copying := checkout(t, ".env", file), checkout(t, ".env", file, ".bureau.json", `{"repo": {"copy_files": [".env"]}}`)
	t.Setenv("GITHUB_TOKEN", "process")
	equal(t, load(t, root).GitHubToken.Reveal(), "process")
	equal(t, text.Redact("left-open-in-the-file"), "[redacted]")
	_, err := LoadOrDefaults(copying)
	refused(t, err, "holds GH_TOKEN")
}

func TestDotenvDollarInAPassword(t *testing.T) {
	c := load(t, checkout(t, ".bureau.json", needsA, ".env", "A=pa$word\nDB_PASSWORD=k7$Tq9zLw2"))
	equal(t, len(c.Warnings), 1)
	equal(t, strings.Contains(c.Warnings[0], ".env:1: A has a $NAME that is not set"), true)
	equal(t, text.Redact("k7$Tq9zLw2"), "[redacted]")
}

func TestDotenvMayBeAVirtualenv(t *testing.T) {
	c := load(t, checkout(t, ".env/pyvenv.cfg", ""))
	refused(t, c.SaveEnv(map[string]string{"A": "b"}), "is a directory")
}

func TestSavedValuesReadBack(t *testing.T) {
	pieces := []string{"'", `"`, "`", `\`, "$", "$B", "$(", "${", "}", "\n", "\r", "\t", " ", "#", "~", ";", "=", "A=", "%s", "n", "é", "\u00a0", "\ufffd", "\xff", "!", "0"}
	random := rand.New(rand.NewPCG(1, 2))
	values := map[string]string{}
	for i := range 3000 {
		value := ""
		for range random.IntN(7) {
			value += pieces[random.IntN(len(pieces))]
		}
		values[fmt.Sprint("V.", i)] = value
	}
	root := checkout(t, ".env", "OTHER=$(command)\nB=b")
	if err := load(t, root).SaveEnv(values); err != nil {
		t.Fatal(err)
	}
	c := load(t, root)
	_, detached := c.Detached()
	copied := parseDotenv(string(detached))
	for name, want := range values {
		equal(t, []string{c.dotenv[name].value, copied[name].value}, []string{want, want})
	}

	before := sample(t, c.EnvPath())
	refused(t, c.SaveEnv(map[string]string{"A": "a\x00"}), "would not read back")
	after, _ := os.ReadFile(c.EnvPath())
	equal(t, string(after) == before, true)
}

func TestOwnCredentialsAreHiddenWhateverTheyLookLike(t *testing.T) {
	load(t, checkout(t, ".env", "BUREAU_BOARD_TOKEN=marmalade\nLINEAR_CLIENT_ID=abc\nSHOP_PASSWORD=gooseberry"))
	equal(t, text.Redact("marmalade gooseberry abc LINEAR_CLIENT_ID=abc"), "[redacted] gooseberry abc LINEAR_CLIENT_ID=[redacted]")
}

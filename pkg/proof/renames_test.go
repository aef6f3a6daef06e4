package proof

import "testing"

func TestTheBasesTestsFollowAPrivateRename(t *testing.T) {
	calc := func(name, operator string) string {
		return "def " + name + "(a, b):\n    return a " + operator + " b\n"
	}
	pins := func(name, sum string) string { return "import calc\nassert calc." + name + "(2, 3) == " + sum + "\n" }
	const file = "tests/test_calc.py"
	for name, e := range map[string]example{
		"renamed":            {edits: project{"calc.py": calc("_plus", "+"), file: pins("_plus", "5")}},
		"renamed and broken": {edits: project{"calc.py": calc("_plus", "*"), file: pins("_plus", "6")}, broken: file},
		"a public name": {
			base:  project{"calc.py": calc("add", "+"), file: pins("add", "5")},
			edits: project{"calc.py": calc("plus", "+"), file: pins("plus", "5")}, broken: file,
		},
		"the tests turn to a copy": {
			edits: project{"calc.py": calc("_add", "*") + calc("_plus", "+"), file: pins("_plus", "5")}, broken: file,
		},
	} {
		t.Run(name, func(t *testing.T) {
			needsPython(t)
			e.check(t, project{"calc.py": calc("_add", "+"), file: pins("_add", "5")}, "PYTHONPATH=. python3 -B "+file)
		})
	}
}

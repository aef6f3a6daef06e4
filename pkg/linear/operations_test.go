package linear

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"bureau/pkg/linear/schema"
	"bureau/pkg/ticket"
)

func TestOperationsFitOurSchema(t *testing.T) { checkOperations(t, schema.SDL) }

func TestOperationsFitTheOfficialSchema(t *testing.T) {
	path := os.Getenv("BUREAU_LINEAR_SCHEMA")
	if path == "" {
		t.Skip("BUREAU_LINEAR_SCHEMA names no copy of Linear's schema")
	}
	checkOperations(t, readFile(t, path))
}

func TestBoardAsksForEveryCommandWord(t *testing.T) {
	for word := range ticket.CommandWords {
		if n := strings.Count(readBoard_Operation, "containsIgnoreCase:"+strconv.Quote(word)); n != 2 {
			t.Errorf("the board's filter has %q %d times, want it for descriptions and for comments", word, n)
		}
	}
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func checkOperations(t *testing.T, sdl string) {
	types := gqlparser.MustLoadSchema(&ast.Source{Input: sdl})
	doc, errs := gqlparser.LoadQueryWithRules(types, readFile(t, "operations.graphql"), nil)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	check := func(op *ast.OperationDefinition, sizes map[string]float64) {
		cost := audit{t, op, sizes}.cost(op.SelectionSet)
		if t.Logf("%s %v costs %.0f", op.Name, sizes, cost); cost > maxCost {
			t.Errorf("%s is too near the complexity limit; ask for smaller pages", op.Name)
		}
	}
	for _, op := range doc.Operations {
		check(op, nil)
	}
	check(doc.Operations.ForName("readBoard"), map[string]float64{"size": shallowPage, "labels": 1, "comments": 1, "links": shallowLinks})
	check(doc.Operations.ForName("readTicket"), map[string]float64{"labels": 50, "comments": 250, "links": 100})
}

// maxCost leaves a tenth of Linear's limit, since a query over it is refused for good.
const maxCost = 9_000

type audit struct {
	*testing.T
	op    *ast.OperationDefinition
	sizes map[string]float64 // the variables that replace a default page size
}

// cost takes the strictest reading of Linear's formula: skipped fields count, and so
// does pageInfo once for each row. It checks each field on the way.
func (a audit) cost(set ast.SelectionSet) (total float64) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.FragmentSpread:
			total += a.cost(s.Definition.SelectionSet)
		case *ast.InlineFragment:
			total += a.cost(s.SelectionSet)
		case *ast.Field:
			a.public(s.Name, s.Definition.Description, s.Definition.Directives)
			size := 0.0
			for _, arg := range s.Arguments {
				definition := s.Definition.Arguments.ForName(arg.Name)
				a.public(arg.Name, definition.Description, definition.Directives)
				a.input(arg.Value)
				if value := arg.Value; arg.Name == "first" || arg.Name == "last" {
					if value.Kind == ast.Variable {
						value = a.op.VariableDefinitions.ForName(value.Raw).DefaultValue
					}
					size, _ = strconv.ParseFloat(value.Raw, 64)
					size = cmp.Or(a.sizes[arg.Value.Raw], size)
				}
			}
			switch {
			case len(s.SelectionSet) == 0:
				total += 0.1
			case !strings.HasSuffix(s.Definition.Type.Name(), "Connection"):
				total += 1 + a.cost(s.SelectionSet)
			case size < 1 || size > 250:
				a.Errorf("%s: %s needs a page size from 1 to 250", a.op.Name, s.Name)
			default:
				total += 1 + size*a.cost(s.SelectionSet)
			}
		}
	}
	return total
}

func (a audit) input(value *ast.Value) {
	for _, child := range value.Children {
		if value.Kind == ast.ObjectValue {
			definition := value.Definition.Fields.ForName(child.Name)
			a.public(child.Name, definition.Description, definition.Directives)
		}
		a.input(child.Value)
	}
}

func (a audit) public(name, description string, directives ast.DirectiveList) {
	if strings.Contains(strings.ToLower(description), "[internal]") || directives.ForName("deprecated") != nil {
		a.Errorf("%s uses %s, which is internal or deprecated", a.op.Name, name)
	}
}

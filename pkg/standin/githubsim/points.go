package githubsim

import (
	"cmp"

	"github.com/vektah/gqlparser/v2/ast"
)

// Points is what GitHub would have charged for all GraphQL requests so far.
func (s *Server) Points() int {
	defer s.lock()()
	return s.points
}

// points is one for every hundred lists that the operation reads if each page is full, and at least one.
func points(doc *ast.QueryDocument) int {
	return max(1, (lists(doc, doc.Operations[0].SelectionSet)+50)/100)
}

func lists(doc *ast.QueryDocument, set ast.SelectionSet) (total int) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.FragmentSpread:
			total += lists(doc, doc.Fragments.ForName(s.Name).SelectionSet)
		case *ast.InlineFragment:
			total += lists(doc, s.SelectionSet)
		case *ast.Field:
			inner := lists(doc, s.SelectionSet)
			if size := cmp.Or(s.Arguments.ForName("first"), s.Arguments.ForName("last")); size != nil {
				inner = 1 + int(integer(size.Value.Raw))*inner
			}
			total += inner
		}
	}
	return total
}

package linearsim

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"
)

type connection struct {
	Nodes    any
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// page cuts one page from rows. It filters no more rows than it must, so that
// reading a long list takes linear time.
func (e *execution) page(rows reflect.Value, f field) connection {
	size := f.pageSize()
	require(size >= 1 && size <= 250, badArgument)
	require(!e.quirks.RefuseSessions || !strings.HasPrefix(f.Name, "agent"), badInput("agent sessions disabled"))
	size = min(size, cmp.Or(e.quirks.PageSize, size))
	// Lists come newest first, except stateHistory. "last" takes from the other end.
	last := f.args["last"] != nil
	at, step := rows.Len()-1, -1
	if (f.Name == "stateHistory" && !e.quirks.NewestVisit) != last {
		at, step = 0, 1
	}
	if f.args["orderBy"] == "updatedAt" && f.Name == "agentSessions" {
		rows = reflect.ValueOf(slices.SortedFunc(slices.Values(e.root.AgentSessions), func(a, b *session) int { return a.UpdatedAt.Compare(b.UpdatedAt) }))
	}
	if f.args["orderBy"] == "updatedAt" && f.Name == "issues" {
		rows = reflect.ValueOf(slices.SortedStableFunc(slices.Values(e.root.Issues), func(a, b *issue) int { return a.UpdatedAt.Compare(b.UpdatedAt) }))
	}
	inside := func() bool { return at >= 0 && at < rows.Len() }
	if after, ok := f.args["after"].(string); ok {
		for inside() && get(rows.Index(at), "id").String() != after {
			at += step
		}
		require(inside(), badArgument)
		at += step
	}

	var page connection
	nodes := reflect.MakeSlice(rows.Type(), 0, 0)
	filter, _ := f.args["filter"].(object)
	for ; inside() && !page.PageInfo.HasNextPage; at += step {
		row := rows.Index(at)
		archived := get(row, "archivedAt")
		isHidden := archived.IsValid() && !archived.IsZero() && f.args["includeArchived"] != true
		if isHidden || !e.matches(row, filter) {
			continue
		}
		page.PageInfo.HasNextPage = nodes.Len() == size
		if !page.PageInfo.HasNextPage {
			nodes, page.PageInfo.EndCursor = reflect.Append(nodes, row), get(row, "id").String()
		}
	}
	for i, j := 0, nodes.Len()-1; last && i < j; i, j = i+1, j-1 {
		reflect.Swapper(nodes.Interface())(i, j)
	}
	page.Nodes = nodes.Interface()
	return page
}

// matches applies a filter or a comparator. Sibling clauses must all hold.
func (e *execution) matches(v reflect.Value, filter object) bool {
	for name, want := range filter {
		if !e.holds(v, name, want) {
			return false
		}
	}
	return true
}

func (e *execution) holds(v reflect.Value, name string, want any) bool {
	inner, _ := want.(object)
	switch name {
	case "and", "or":
		for _, clause := range want.([]any) {
			if e.matches(v, clause.(object)) == (name == "or") {
				return name == "or"
			}
		}
		return name == "and"
	case "some", "every":
		for i := range v.Len() {
			if e.matches(v.Index(i), inner) == (name == "some") {
				return name == "some"
			}
		}
		return name == "every"
	case "null":
		return v.IsZero() == want
	case "isMe":
		return !v.IsNil() && e.matches(reflect.ValueOf(v.Interface() == e.root.Viewer), inner)
	}
	if inner != nil {
		return !v.IsZero() && e.matches(get(v, name), inner)
	}
	return compare(v.Interface(), name, want)
}

func compare(have any, comparator string, want any) bool {
	haveText, _ := have.(string)
	wantText, _ := want.(string)
	switch comparator {
	case "eq":
		return have == want
	case "in", "nin":
		list, _ := want.([]any)
		return slices.Contains(list, have) == (comparator == "in")
	case "eqIgnoreCase":
		return wantText == "" || strings.EqualFold(haveText, wantText)
	case "contains", "notContains":
		return strings.Contains(haveText, wantText) == (comparator == "contains")
	case "containsIgnoreCase":
		return strings.Contains(strings.ToLower(haveText), strings.ToLower(wantText))
	case "gte":
		if ago, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(wantText, "-PT"))); err == nil {
			return time.Since(have.(time.Time)) <= ago
		}
		if since, err := time.Parse(time.RFC3339, wantText); err == nil {
			return !have.(time.Time).Before(since)
		}
	}
	panic(badArgument)
}

package githubsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// resolver is a field that takes arguments or does work. It may give a graphError.
type resolver = func(args object) any

type graphError struct {
	Type    string   `json:"type,omitempty"`
	Message string   `json:"message"`
	Path    []string `json:"path,omitempty"`
}

// execution picks the fields that one operation asks for.
type execution struct {
	variables object
	fragments ast.FragmentDefinitionList
	unknown   []string
	errors    []graphError
	asApp     bool
}

func (s *Server) graphQL(c call) any {
	var req struct {
		Query     string
		Variables object
	}
	if !c.decode(&req) {
		return errBadJSON
	}
	doc, err := parser.ParseQuery(&ast.Source{Input: req.Query})
	if err != nil || len(doc.Operations) != 1 {
		return object{"errors": []graphError{{Message: fmt.Sprint("expected one operation: ", err)}}}
	}
	root := object{"repository": s.repositoryNode, "node": s.threadByID, "viewer": object{"login": Viewer}}
	if doc.Operations[0].Operation == ast.Mutation {
		root = object{
			"markPullRequestReadyForReview": s.mutation(s.markReady), "enqueuePullRequest": s.mutation(s.enqueue), "dequeuePullRequest": s.dequeue,
			"addComment": s.addComment,
		}
	}
	s.points += points(doc)
	run := execution{variables: req.Variables, fragments: doc.Fragments, unknown: s.quirks.UnknownFields, asApp: c.user() == AppBot}
	answer := object{"data": run.pick(root, doc.Operations[0].SelectionSet, nil)}
	if run.errors != nil {
		answer["errors"] = run.errors
	}
	return answer
}

func (e *execution) pick(value any, selections ast.SelectionSet, path []string) any {
	switch value := value.(type) {
	case graphError:
		value.Path = append(value.Path, path...)
		e.errors = append(e.errors, value)
		return nil
	case []object:
		return each(value, func(item object) any { return e.pick(item, selections, path) })
	case object:
		picked := object{}
		e.fill(picked, value, selections, path)
		return picked
	}
	return value
}

func (e *execution) fill(picked, from object, selections ast.SelectionSet, path []string) {
	for _, selection := range selections {
		switch selection := selection.(type) {
		case *ast.FragmentSpread:
			if fragment := e.fragments.ForName(selection.Name); fragment.TypeCondition == from["__typename"] {
				e.fill(picked, from, fragment.SelectionSet, path)
			}
		case *ast.InlineFragment:
			if selection.TypeCondition == from["__typename"] {
				e.fill(picked, from, selection.SelectionSet, path)
			}
		case *ast.Field:
			value, known := from[selection.Name]
			if !known || slices.Contains(e.unknown, selection.Name) {
				value = graphError{Message: fmt.Sprintf("Field '%s' doesn't exist", selection.Name)}
			}
			if selection.Name == "viewerDidAuthor" && e.asApp {
				value = false // GitHub does not say what an App gets, so this is the worse case
			}
			if resolve, ok := value.(resolver); ok {
				args := object{}
				for _, arg := range selection.Arguments {
					args[arg.Name], _ = arg.Value.Value(e.variables)
				}
				value = resolve(args)
			}
			picked[selection.Alias] = e.pick(value, selection.SelectionSet, append(path, selection.Alias))
		}
	}
}

// integer reads a number, alone or at the end of an id.
func integer(value any) int64 {
	s := fmt.Sprint(value)
	n, _ := strconv.ParseInt(s[strings.LastIndex(s, "_")+1:], 10, 64)
	return n
}

func connection[T any](items []T, node func(T) object) resolver {
	return func(args object) any {
		first := int(integer(args["first"]))
		if first < 1 || first > 100 {
			return graphError{Type: "EXCESSIVE_PAGINATION", Message: "first must be between 1 and 100"}
		}
		start := min(int(integer(args["after"])), len(items))
		end := min(start+first, len(items))
		return object{
			"totalCount": len(items), "nodes": each(items[start:end], node),
			"pageInfo": object{"hasNextPage": end < len(items), "endCursor": fmt.Sprint("cursor_", end)},
		}
	}
}

func (s *Server) repositoryNode(args object) any {
	if name := fmt.Sprint(args["owner"], "/", args["name"]); !strings.EqualFold(name, s.fullName()) {
		return graphError{Type: "NOT_FOUND", Message: fmt.Sprintf("Could not resolve to a Repository with the name '%s'.", name)}
	}
	allows := func(method string) bool { return s.protection.Ruleset || s.protection.allows(method) }
	return object{
		"ref":                s.refRulesNode,
		"defaultBranchRef":   object{"name": s.repo.trunk},
		"squashMergeAllowed": allows("squash"), "mergeCommitAllowed": allows("merge"), "rebaseMergeAllowed": allows("rebase"),
		"issue": func(args object) any {
			if issue := s.findIssue(integer(args["number"])); issue != nil && issue.Number >= firstIssue {
				return issueNode(issue)
			}
			return graphError{Type: "NOT_FOUND", Message: fmt.Sprintf("Could not resolve to an Issue with the number of %v.", args["number"])}
		},
		"pullRequest": func(args object) any {
			if pr := s.find(integer(args["number"])); pr != nil {
				return s.prNode(pr)
			}
			return graphError{Type: "NOT_FOUND", Message: fmt.Sprintf("Could not resolve to a PullRequest with the number of %v.", args["number"])}
		},
	}
}

func (s *Server) prNode(pr *PR) object {
	state := s.mergeState(pr) // first, as it may let go of the lock
	node := object{
		"id": fmt.Sprint("PR_", pr.Number), "number": pr.Number, "url": s.url(pr), "title": pr.Title, "body": pr.Body,
		"author": actorNode(pr.User),
		"state":  pr.State, "isDraft": pr.Draft, "isCrossRepository": pr.Fork, "createdAt": pr.CreatedAt,
		"baseRefName": pr.Base, "baseRefOid": pr.baseOid, "headRefName": pr.Branch, "headRefOid": pr.Head,
		"mergeStateStatus": state, "reviewDecision": orNull(s.reviewDecision(pr)), "mergeCommit": nil, "mergeQueueEntry": nil,
		"labels":         connection(pr.Labels, func(name string) object { return object{"name": name} }),
		"reviews":        connection(slices.DeleteFunc(slices.Clone(pr.Reviews), Comment.hidden), commentNode),
		"comments":       connection(pr.Comments, commentNode),
		"reviewThreads":  connection(slices.DeleteFunc(slices.Clone(pr.Threads), func(t Thread) bool { return t.Comments[0].hidden() }), threadNode),
		"headRepository": object{"pushedAt": cmp.Or(pr.pushedAt, pr.CreatedAt.Add(-time.Minute))}, "isMergeQueueEnabled": s.rules(pr).Queue,
	}
	maps.Copy(node, issueNode(pr))
	s.addLiveFields(node, pr)
	if pr.MergeCommit != "" {
		node["mergeCommit"] = object{"oid": pr.MergeCommit}
	}
	if pr.Queued {
		node["mergeQueueEntry"] = object{"id": fmt.Sprint("MQE_", pr.Number)}
	}
	return node
}

// timelineItems has only the events of drafts, new titles, and removals from the merge queue.
func (pr *PR) timelineItems(args object) any {
	types, _ := args["itemTypes"].([]any)
	events := slices.DeleteFunc(slices.Clone(pr.timeline), func(event object) bool {
		return !slices.ContainsFunc(types, func(name any) bool {
			return strings.EqualFold(strings.ReplaceAll(fmt.Sprint(name), "_", ""), fmt.Sprint(event["__typename"]))
		})
	})
	return object{"nodes": events[max(0, len(events)-int(integer(args["last"]))):]}
}

// actorNode names a bot without its suffix, as GraphQL does and REST does not.
func actorNode(user string) object {
	if login, bot := strings.CutSuffix(user, "[bot]"); bot {
		return object{"__typename": "Bot", "login": login}
	}
	return object{"__typename": "User", "login": user}
}

func commentNode(c Comment) object {
	return object{
		"id": fmt.Sprint("C_", c.ID), "databaseId": c.ID, "fullDatabaseId": fmt.Sprint(c.ID), "body": c.Body, "state": cmp.Or(c.State, "SUBMITTED"), "publishedAt": c.at,
		"author": actorNode(c.User), "viewerDidAuthor": c.User == Viewer,
	}
}

func threadNode(t Thread) object {
	return object{
		"__typename": "PullRequestReviewThread", "id": fmt.Sprint("PRRT_", t.ID),
		"isResolved": t.Resolved, "path": t.Path, "line": t.Line, "comments": connection(t.Comments, commentNode),
	}
}

var errNoNode = graphError{Type: "NOT_FOUND", Message: "Could not resolve to a node with that global id."}

func (s *Server) threadByID(args object) any {
	for _, pr := range s.prs {
		if t := pr.thread(integer(args["id"])); t != nil {
			return threadNode(*t)
		}
	}
	return errNoNode
}

func (s *Server) mutation(apply func(pr *PR, input object) any) resolver {
	return func(args object) any {
		input, _ := args["input"].(object)
		if pr := s.find(integer(input["pullRequestId"])); pr != nil {
			return apply(pr, input)
		}
		return errNoNode
	}
}

func (s *Server) markReady(pr *PR, _ object) any {
	pr.setDraft(false)
	return object{"pullRequest": s.prNode(pr)}
}

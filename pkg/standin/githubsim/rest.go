package githubsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// call is one request. A handler gives its JSON answer, a created or a refusal.
type call struct {
	*http.Request
	w http.ResponseWriter
}

type created object

func (s *Server) route() {
	repo := "/repos/" + cmp.Or(s.opts.Owner, "-") + "/" + cmp.Or(s.opts.Name, "-")
	for pattern, handler := range map[string]func(call) any{
		"POST /graphql":         s.graphQL,
		"GET /signed/{id}":      s.getLog,
		"/":                     func(call) any { return errNotFound },
		"GET ~":                 s.getRepo,
		"GET ~/branches/{b...}": s.getBranch,

		"GET /user":           getViewer,
		"GET /users/{user}":   getUser,
		"GET ~/collaborators": s.listCollaborators,
		"GET ~/installation":  s.onApp(s.getInstallation),
		"POST /app/installations/99/access_tokens": s.onApp(s.createAppToken),

		"GET ~/rules/branches/{b...}":           s.getRules,
		"GET ~/collaborators/{user}/permission": s.getPermission,
		"GET ~/git/ref/heads/{b...}":            s.getRef,
		"GET ~/git/commits/{sha}":               s.getCommit,
		"GET ~/commits":                         s.listCommits,
		"GET ~/activity":                        s.listActivity,
		"GET ~/compare/{range}":                 s.getComparison,

		"GET ~/pulls":                            s.listPulls,
		"POST ~/pulls":                           s.createPull,
		"GET ~/pulls/{n}":                        s.onPull(func(_ call, pr *PR) any { return s.pull(pr) }),
		"PATCH ~/pulls/{n}":                      s.onPull(s.editPull),
		"POST ~/pulls/{n}/requested_reviewers":   s.onPull(s.requestReviewers),
		"GET ~/pulls/{n}/reviews":                s.onPull(listReviews),
		"PUT ~/pulls/{n}/merge":                  s.onPull(s.mergePull),
		"POST ~/pulls/{n}/comments/{id}/replies": s.onPull(s.createComment),

		"GET ~/issues":               s.listIssues,
		"GET ~/issues/{n}":           s.onIssue(func(_ call, issue *PR) any { return s.issue(issue) }),
		"GET ~/issues/{n}/events":    s.onIssue(listIssueEvents),
		"GET ~/issues/{n}/comments":  s.onIssue(listIssueComments),
		"POST ~/issues/{n}/comments": s.onIssue(s.createComment),

		"GET ~/commits/{sha}/check-runs":    s.listChecks,
		"GET ~/commits/{sha}/status":        s.listStatuses,
		"GET ~/check-runs/{id}/annotations": s.listAnnotations,
		"GET ~/actions/workflows":           s.listWorkflows,
		"GET ~/actions/runs":                s.listRuns,
		"GET ~/actions/runs/{id}":           s.onRun,
		"POST ~/actions/runs/{id}/rerun":    s.onRun,
		"GET ~/actions/jobs/{id}/logs":      redirectToLog,
	} {
		s.mux.HandleFunc(strings.Replace(pattern, "~", repo, 1), func(w http.ResponseWriter, r *http.Request) {
			defer s.lock()()
			write(w, handler(call{r, w}))
		})
	}
}

func (c call) number(name string) int64 {
	n, _ := strconv.ParseInt(cmp.Or(c.PathValue(name), c.URL.Query().Get(name)), 10, 64)
	return n
}

func (c call) decode(into any) bool { return json.NewDecoder(c.Body).Decode(into) == nil }

var errBadJSON = &refusal{http.StatusBadRequest, "Problems parsing JSON"}

// origin is the server's address as the client sees it, with any prefix that a wrapper stripped.
func (c call) origin() string {
	prefix, _, _ := strings.Cut(c.RequestURI, "/repos/")
	return "http://" + c.Host + prefix
}

// page cuts the asked page from items, and links to the next.
func (c call) page(items []object) []object {
	size, page := int(min(max(cmp.Or(c.number("per_page"), 30), 1), 100)), int(max(c.number("page"), 1))
	if page*size < len(items) {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(page+1))
		c.w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.origin(), c.URL.Path, query.Encode()))
	}
	return items[min((page-1)*size, len(items)):min(page*size, len(items))]
}

func (s *Server) fullName() string { return s.opts.Owner + "/" + s.opts.Name }

func (s *Server) url(pr *PR) string {
	return fmt.Sprintf("https://github.example/%s/pull/%d", s.fullName(), pr.Number)
}

func (s *Server) getRepo(c call) any {
	mayPush := s.permissions[Viewer] != "read" && c.user() != AppBot // never true for an App, whatever it may do
	return object{"full_name": s.fullName(), "default_branch": s.repo.trunk, "permissions": object{"push": mayPush}}
}

func (s *Server) getBranch(c call) any {
	name, checks := c.PathValue("b"), []string{}
	if s.repo.tip(name) == "" {
		return &refusal{404, "Branch not found"}
	}
	if name == s.repo.trunk && !s.protection.Ruleset {
		checks = append(checks, s.protection.Checks...)
	}
	return object{"name": name, "commit": object{"sha": s.repo.tip(name)}, "protection": object{"required_status_checks": object{
		"contexts": checks, "checks": each(checks, func(name string) object { return object{"context": name, "app_id": nil} }),
	}}}
}

func (s *Server) getRules(c call) any {
	p, rules := s.rules(&PR{Base: c.PathValue("b")}), []object{}
	if p.Ruleset {
		rules = append(rules,
			object{"type": "pull_request", "parameters": object{"required_approving_review_count": p.Reviews, "require_code_owner_review": p.CodeOwners, "allowed_merge_methods": p.Methods}},
			object{"type": "required_status_checks", "parameters": object{
				"strict_required_status_checks_policy": p.Strict,
				"required_status_checks":               each(p.Checks, func(name string) object { return object{"context": name} }),
			}})
	}
	if p.Queue && p.Ruleset {
		rules = append(rules, object{"type": "merge_queue"})
	}
	return c.page(rules)
}

func (s *Server) getPermission(c call) any {
	return object{"permission": cmp.Or(s.permissions[c.PathValue("user")], "read")}
}

func (s *Server) getRef(c call) any {
	if tip := s.repo.tip(c.PathValue("b")); tip != "" {
		return object{"ref": "refs/heads/" + c.PathValue("b"), "object": object{"sha": tip}}
	}
	return errNotFound
}

// listForcePushes is the repository's activity, of the one type that the model can filter by.
func (s *Server) listForcePushes(c call) any {
	if c.FormValue("activity_type") != "force_push" {
		return &refusal{422, "the stand-in lists only force_push"}
	}
	branch, pushes := strings.TrimPrefix(c.FormValue("ref"), "refs/heads/"), []object{}
	tips := s.repo.pushesSince(branch, "")
	for i := len(tips) - 1; i > 0; i-- {
		if before, after := tips[i-1], tips[i]; !s.repo.contains(after, before) {
			pushes = append(pushes, object{"before": before, "after": after, "ref": "refs/heads/" + branch, "activity_type": "force_push"})
		}
	}
	return c.page(pushes)
}

func (s *Server) getCommit(c call) any {
	tree, date, message, parents := s.repo.commit(c.PathValue("sha"))
	if tree == "" {
		return errNotFound
	}
	bySHA := func(sha string) object { return object{"sha": sha} }
	return object{"sha": c.PathValue("sha"), "message": message, "committer": object{"date": date}, "tree": bySHA(tree), "parents": each(parents, bySHA)}
}

func (s *Server) getComparison(c call) any {
	var behind, ahead int
	counts, _ := s.repo.git("rev-list", "--left-right", "--count", "--end-of-options", c.PathValue("range"))
	if _, err := fmt.Sscan(counts, &behind, &ahead); err != nil {
		return errNotFound
	}
	status := []string{"identical", "ahead", "behind", "diverged"}[min(ahead, 1)+2*min(behind, 1)]
	return s.changes(object{"status": status, "ahead_by": ahead, "behind_by": behind}, c.PathValue("range"))
}

func (s *Server) pull(pr *PR) object {
	home, state := s.fullName(), "closed"
	if pr.Fork {
		home = "stranger/" + s.opts.Name
	}
	if pr.State == "OPEN" {
		state = "open"
	}
	pull := object{
		"number": pr.Number, "node_id": fmt.Sprint("PR_", pr.Number), "html_url": s.url(pr), "title": pr.Title, "body": pr.Body,
		"state": state, "draft": pr.Draft, "created_at": pr.CreatedAt, "updated_at": pr.updatedAt, "merged_at": nil,
		"merge_commit_sha": cmp.Or(pr.MergeCommit, strings.Repeat("7", 40)), // a trial commit until it is merged
		"head":             object{"ref": pr.Branch, "sha": pr.Head, "repo": object{"full_name": home}},
		"base":             object{"ref": pr.Base, "sha": pr.baseOid, "repo": object{"full_name": s.fullName()}},
	}
	if pr.State == "MERGED" {
		pull["merged_at"] = pr.CreatedAt
	}
	return pull
}

func (s *Server) listPulls(c call) any {
	// Without an owner, the filter is ignored.
	owner, branch, filtered := strings.Cut(c.FormValue("head"), ":")
	state, pulls := cmp.Or(c.FormValue("state"), "open"), []object{}
	for _, pr := range c.ordered(s.prs) {
		if pr.Base != cmp.Or(c.FormValue("base"), pr.Base) {
			continue
		}
		hasHead := pr.Branch == branch && pr.Fork != (owner == s.opts.Owner)
		if pull := s.pull(pr); (state == "all" || state == pull["state"]) && (!filtered || hasHead) {
			pulls = append(pulls, pull)
		}
	}
	return c.page(pulls)
}

func (s *Server) createPull(c call) any {
	var req struct {
		Head, Base, Title, Body string
		Draft                   bool
	}
	if !c.decode(&req) {
		return errBadJSON
	}
	if s.pullRefusal != nil {
		return s.pullRefusal
	}
	pr, refused := s.open(PR{User: c.user(), Branch: req.Head, Base: req.Base, Title: req.Title, Body: req.Body, Draft: req.Draft})
	if refused != nil {
		return refused
	}
	return created(s.pull(pr))
}

func (s *Server) find(number int64) *PR {
	if number < 1 || number > int64(len(s.prs)) {
		return nil
	}
	return s.prs[number-1]
}

func (s *Server) onPull(handler func(call, *PR) any) func(call) any {
	return func(c call) any {
		if pr := s.find(c.number("n")); pr != nil {
			return handler(c, pr)
		}
		return errNotFound
	}
}

func (s *Server) mergePull(c call, pr *PR) any {
	var req mergeRequest
	if !c.decode(&req) {
		return errBadJSON
	}
	sha, refused := s.merge(pr, req)
	if refused != nil {
		return refused
	}
	return object{"merged": true, "sha": sha, "message": "Pull Request successfully merged"}
}

func (s *Server) createComment(c call, pr *PR) any {
	var req struct{ Body string }
	if !c.decode(&req) {
		return errBadJSON
	}
	if req.Body == "" || len(req.Body) > 262144 {
		return &refusal{422, "body is empty or too long"}
	}
	comments := &pr.Comments
	if c.PathValue("id") != "" {
		thread := pr.thread(c.number("id"))
		if thread == nil {
			return errNotFound
		}
		if slices.ContainsFunc(pr.Reviews, pendingBy(c.user())) {
			return &refusal{422, "user_id can only have one pending review per pull request"}
		}
		comments = &thread.Comments
	}
	*comments = append(*comments, s.comment(c.user(), req.Body))
	return created{"id": s.lastID, "body": req.Body}
}

func listReviews(c call, pr *PR) any {
	reviews := []object{}
	for _, r := range pr.Reviews {
		kind := map[bool]string{true: "Bot", false: "User"}[strings.HasSuffix(r.User, "[bot]")]
		reviews = append(reviews, object{"id": r.ID, "state": r.State, "commit_id": r.commit, "user": object{"login": r.User, "type": kind}})
	}
	return c.page(reviews)
}

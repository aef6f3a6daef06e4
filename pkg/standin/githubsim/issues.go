package githubsim

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// firstIssue keeps the numbers of issues apart from those of pull requests, with which they share one series.
const firstIssue = 1001

// Issue is an issue. Its User, and whoever labels it, is a bot if the name ends in [bot].
type Issue struct {
	User        string // who opens it; the Viewer if empty
	Title, Body string
	Labels      []string // given as it is opened, as a template does
	CreatedAt   time.Time
}

// labeling is one act of putting a label on.
type labeling struct {
	id          int64
	user, label string
	at          time.Time
}

// now is as coarse as GitHub's times are.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// OpenIssue opens an issue, and gives its number.
func (s *Server) OpenIssue(in Issue) int {
	defer s.lock()()
	// To GitHub, a pull request is an issue with more fields.
	issue := &PR{
		Number: firstIssue + len(s.issues), User: cmp.Or(in.User, Viewer), Title: in.Title, Body: in.Body,
		State: "OPEN", Labels: slices.Clone(in.Labels), CreatedAt: cmp.Or(in.CreatedAt, now()),
	}
	s.noteOpening(issue)
	s.issues = append(s.issues, issue)
	return issue.Number
}

func (s *Server) noteOpening(pr *PR) {
	pr.updatedAt = pr.CreatedAt
	for _, label := range pr.Labels {
		pr.labelings = append(pr.labelings, labeling{s.id(), pr.User, label, pr.CreatedAt})
	}
}

// LabelAs is a user putting a label on an issue or a pull request.
func (s *Server) LabelAs(n int, user, label string) {
	defer s.lock()()
	issue := s.findIssue(int64(n))
	if !slices.Contains(issue.Labels, label) {
		issue.Labels = append(issue.Labels, label)
	}
	issue.labelings, issue.updatedAt = append(issue.labelings, labeling{s.id(), user, label, now()}), now()
}

// EditIssue is the author of an issue or a pull request replacing its title and body.
func (s *Server) EditIssue(n int, title, body string) {
	defer s.lock()()
	issue := s.findIssue(int64(n))
	if title != issue.Title {
		issue.timeline = append(issue.timeline, object{"__typename": "RenamedTitleEvent", "createdAt": now(), "actor": actorNode(issue.User)})
	}
	if body != issue.Body {
		issue.editedAt = now()
	}
	issue.Title, issue.Body, issue.updatedAt = title, body, now()
}

// CloseIssue closes an issue.
func (s *Server) CloseIssue(n int) {
	defer s.lock()()
	s.close(s.findIssue(int64(n)))
}

// CommentsOn gives the conversation of an issue or a pull request.
func (s *Server) CommentsOn(n int) []Comment {
	defer s.lock()()
	return slices.Clone(s.findIssue(int64(n)).Comments)
}

// NotModified counts the conditional requests that were answered with 304, which cost no allowance.
func (s *Server) NotModified() int {
	defer s.lock()()
	return s.notModified
}

func (s *Server) findIssue(number int64) *PR {
	if i := number - firstIssue; i >= 0 && i < int64(len(s.issues)) {
		return s.issues[i]
	}
	return s.find(number)
}

func (s *Server) onIssue(handler func(call, *PR) any) func(call) any {
	return func(c call) any {
		if issue := s.findIssue(c.number("n")); issue != nil {
			return handler(c, issue)
		}
		return errNotFound
	}
}

func account(login string) object {
	if strings.HasSuffix(login, "[bot]") {
		return object{"login": login, "type": "Bot"}
	}
	return object{"login": login, "type": "User"}
}

func named(name string) object { return object{"name": name} }

func (s *Server) issue(pr *PR) object {
	issue := object{
		"number": pr.Number, "title": pr.Title, "body": orNull(pr.Body), "state": "closed", "user": account(pr.User),
		"labels": each(pr.Labels, named), "created_at": pr.CreatedAt, "updated_at": pr.updatedAt,
	}
	if pr.State == "OPEN" {
		issue["state"] = "open"
	}
	if pr.Number < firstIssue {
		issue["pull_request"] = object{"html_url": s.url(pr)}
	}
	return issue
}

// ordered gives the newest first, by the time that the request sorts by.
func (c call) ordered(all []*PR) []*PR {
	all = slices.Clone(all)
	slices.Reverse(all)
	if c.FormValue("sort") == "updated" {
		slices.SortStableFunc(all, func(a, b *PR) int { return b.updatedAt.Compare(a.updatedAt) })
	}
	return all
}

func (s *Server) listIssues(c call) any {
	issues, state := each(c.ordered(slices.Concat(s.prs, s.issues)), s.issue), cmp.Or(c.FormValue("state"), "open")
	return s.unlessKnown(c, c.page(slices.DeleteFunc(issues, func(issue object) bool { return state != "all" && state != issue["state"] })))
}

// unlessKnown tags a page, and answers 304 to a client that has it.
func (s *Server) unlessKnown(c call, page []object) any {
	data, _ := json.Marshal(page)
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(data))
	c.w.Header().Set("ETag", tag)
	if c.Header.Get("If-None-Match") != tag {
		return page
	}
	s.notModified++
	c.w.WriteHeader(http.StatusNotModified)
	return nil
}

func listIssueEvents(c call, issue *PR) any {
	return c.page(each(issue.labelings, func(l labeling) object {
		return object{"id": l.id, "event": "labeled", "actor": account(l.user), "label": named(l.label), "created_at": l.at}
	}))
}

func listIssueComments(c call, issue *PR) any {
	return c.page(each(issue.Comments, func(comment Comment) object {
		return object{"id": comment.ID, "body": comment.Body, "user": account(comment.User), "updated_at": comment.at.UTC().Truncate(time.Second)}
	}))
}

// issueNode has the fields that say when an issue or a pull request was changed.
func issueNode(issue *PR) object {
	node := object{"lastEditedAt": nil, "editor": nil, "timelineItems": issue.timelineItems}
	if !issue.editedAt.IsZero() {
		node["lastEditedAt"], node["editor"] = issue.editedAt, actorNode(issue.User)
	}
	return node
}

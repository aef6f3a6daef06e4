package githubsim

import (
	"maps"
	"slices"
	"strings"
)

// addLiveFields adds the fields of a pull request that look beyond it: the live tips, and CI on its head.
func (s *Server) addLiveFields(node object, pr *PR) {
	node["__typename"] = "PullRequest"
	node["updatedAt"] = pr.CreatedAt // GitHub does not say which changes move it, so here none does
	node["baseRef"], node["headRef"] = s.refNode(pr.Base), s.refNode(pr.Branch)
	node["commits"] = func(object) any { // only ever the last
		return object{"nodes": []object{{"commit": commitNode(s.tested(pr.Head))}}}
	}
}

func (s *Server) refNode(branch string) any {
	tip := s.repo.tip(branch)
	if tip == "" {
		return nil
	}
	return object{"name": branch, "target": object{"oid": tip}}
}

func commitNode(res *results) object {
	node := object{"status": nil, "statusCheckRollup": nil, "checkSuites": connection(res.suites, func(suite Suite) object {
		return object{"databaseId": suite.id, "status": strings.ToUpper(suite.Status), "conclusion": orNull(strings.ToUpper(suite.Conclusion))}
	})}
	if len(res.statuses) > 0 {
		node["status"] = object{"contexts": each(res.newestStatuses(), func(st Status) object {
			return object{"context": st.Context, "state": strings.ToUpper(st.State)}
		})}
	}
	if len(res.checks)+len(res.statuses) > 0 {
		node["statusCheckRollup"] = object{"state": res.rollup()}
	}
	return node
}

// rollup is GitHub's one word for a commit's results.
func (res *results) rollup() string {
	passed := res.outcomes()
	for _, c := range res.checks {
		passed[c.Name] = passed[c.Name] || c.Conclusion == ""
	}
	for _, st := range res.newestStatuses() {
		passed[st.Context] = passed[st.Context] || st.State == "pending"
	}
	switch {
	case slices.Contains(slices.Collect(maps.Values(passed)), false):
		return "FAILURE"
	case !res.passing():
		return "PENDING"
	}
	return "SUCCESS"
}

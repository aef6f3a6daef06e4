package stages

import "testing"

func TestNewsLeavesOutWhatWasTold(t *testing.T) {
	const tricky = "one\n\n## Title\n\n```\ntwo\n```"
	before := "# Ticket\n\n" + section("Description", tricky) + section("Comments", "first")
	conflicts := section("Conflicts", "a.go")
	task := Task{
		Resume:  "Go on.\n\n" + conflicts,
		Message: "# Ticket\n\n" + section("Description", tricky) + section("Comments", "first", tricky, "third") + conflicts,
	}
	want := task.Resume + section("Comments", tricky, "third")
	if got := task.News(Digests(before + conflicts)); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

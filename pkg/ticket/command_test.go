package ticket

import "testing"

func TestCommands(t *testing.T) {
	for reply, want := range map[string]Command{
		"merge": MergeIt, " Merge.\n": MergeIt, "Ship it!": DeployIt, "make  it live": DeployIt,
		"test it": "", "don't deploy yet": "", "> deploy": "", `"deploy"`: "", "`merge`": "", "deploy?": "", "merge\ndeploy": "",
	} {
		if got := ParseCommand(reply); got != want {
			t.Errorf("reply %q: %q, want %q", reply, got, want)
		}
	}
	for description, want := range map[string]Command{
		"Fix it.\r\n\r\nDeploy\r\n": DeployIt, "deploy\nmerge": DeployIt, "merge": MergeIt, "then deploy": "",
		"```\ndeploy\n```": "", "````\n```\ndeploy\n````": "", "> They said:\ndeploy": "", "    deploy": "",
		"- deploy": "", "<!--\ndeploy\n-->": "", "```\nx\n```\nship it": DeployIt,
		"- it greets\nmerge": MergeIt,
		// Markdown shows these as code.
		"- ```\n  deploy\n  ```": "", "```\n```sh\ndeploy\n```": "", "```\n    ```\nmerge\n```": "",
		// Markdown shows these as text, though the writer seems to have set them aside.
		"Later: <!--\n\ndeploy\n\n-->": "", "1. Run:\n   ```\ndeploy\n   ```": "", ">\ndeploy": "", "Run:\n    deploy": "",
	} {
		if got := DescribedCommand(description); got != want {
			t.Errorf("description %q: %q, want %q", description, got, want)
		}
	}
}

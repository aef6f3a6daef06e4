package ticket

import (
	"slices"
	"strings"

	"bureau/pkg/markdown"
)

// Command is what a trusted person can ask for in so many words.
type Command string

// Deploying implies merging.
const (
	MergeIt  Command = "merge"
	DeployIt Command = "deploy"
)

// CommandWords lists every way to say a command.
var CommandWords = map[string]Command{"merge": MergeIt, "deploy": DeployIt, "ship it": DeployIt, "make it live": DeployIt}

// ParseCommand reads a reply that is a command and nothing else.
func ParseCommand(reply string) Command {
	if len(reply) > 100 {
		return ""
	}
	return CommandWords[strings.ToLower(strings.Join(strings.Fields(strings.TrimRight(strings.TrimSpace(reply), ".!")), " "))]
}

// DescribedCommand finds a command on a line of its own in a description,
// outside code blocks, quotations and HTML comments.
func DescribedCommand(description string) (command Command) {
	candidates := unquotedCommands(description)
	if len(candidates) == 0 {
		return "" // every ticket is read at each pick, and few need to be parsed
	}
	for _, line := range markdown.Lines(description) {
		if found := candidates[line.Number]; found != "" && !line.InCode() && command != DeployIt {
			command = found
		}
	}
	return command
}

// unquotedCommands gives, by line number, the commands that the writer does not
// seem to have set aside. It doubts more than Markdown does, because a command
// merges code: a mistyped fence or comment still hides the lines below it.
func unquotedCommands(description string) map[int]Command {
	commands := map[int]Command{}
	closer, quoted := "", false
	for i, line := range slices.Collect(strings.Lines(description)) {
		trimmed := strings.TrimSpace(line)
		indented := strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
		switch {
		case closer == "-->":
			if strings.Contains(line, closer) {
				closer = ""
			}
		case closer != "":
			if strings.HasPrefix(trimmed, closer) {
				closer = ""
			}
		case strings.HasPrefix(trimmed, "```"), strings.HasPrefix(trimmed, "~~~"):
			closer = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
		case strings.Contains(line, "<!--") && !strings.Contains(line, "-->"):
			closer = "-->"
		case trimmed == "" || trimmed[0] == '>':
			quoted = trimmed != "" // a quotation runs on to the next blank line
		case !quoted && !indented && ParseCommand(line) != "":
			commands[i+1] = ParseCommand(line)
		}
	}
	return commands
}

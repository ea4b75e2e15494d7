package agent

import "strings"

// wholeEntries takes lines, newest first, and puts an error that runs over several onto its first.
func wholeEntries(lines []string) (entries []string) {
	var rest string
	for _, line := range lines {
		text := strings.TrimSpace(line)
		switch {
		case text == "":
		case continuesAnEntry(text):
			rest = strings.TrimSpace(strings.TrimPrefix(text, "|")) + " " + rest
			rest = rest[:min(len(rest), maxEntryBytes)]
		case rest != "":
			entries, rest = append(entries, text+" "+strings.TrimSpace(rest)), ""
		default:
			entries = append(entries, line)
		}
	}
	return entries
}

// maxEntryBytes is far more than is quoted, so that no secret is shown in half.
const maxEntryBytes = 16 * maxLineBytes

// continuesAnEntry knows a list of errors, the quote that ends it, and the form that newer versions give to both.
func continuesAnEntry(text string) bool {
	return text == `"` || text == "error=" || strings.HasPrefix(text, "* ") || strings.HasPrefix(text, "|")
}

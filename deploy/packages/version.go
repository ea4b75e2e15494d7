package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	versionText = regexp.MustCompile(`^[\w.+/-]+$`)
	// A tag, its pre-release, and what git describe adds.
	described  = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)(?:-([\w.-]+?))??((?:-\d+-g[0-9a-f]+)?(?:-dirty)?)$`)
	separators = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// packageVersion turns the output of git describe into a version that deb and
// rpm both accept, and sort in the order of the commits.
func packageVersion(version string, date time.Time) (string, error) {
	if !versionText.MatchString(version) {
		return "", fmt.Errorf("the version %q may hold only letters, digits and . + - _ /", version)
	}
	suffix := func(mark, text string) string {
		text = strings.Trim(separators.ReplaceAllString(text, "."), ".")
		if text == "" {
			return ""
		}
		return mark + text
	}
	parts := described.FindStringSubmatch(version)
	if parts == nil {
		return "0.0.0~" + date.UTC().Format("20060102150405") + suffix(".", version), nil
	}
	since := parts[3]
	if since == "-dirty" {
		since = "0" + since // or deb would sort it after every later commit
	}
	return parts[1] + suffix("~", parts[2]) + suffix("+", since), nil
}

// releaseDate is the time on every file: SOURCE_DATE_EPOCH, else that of the commit.
func releaseDate() (time.Time, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		out, err := command{args: []string{"git", "log", "-1", "--no-show-signature", "--format=%ct"}}.output()
		if err != nil {
			return time.Time{}, fmt.Errorf("with no commit to take the date from, set SOURCE_DATE_EPOCH: %w", err)
		}
		text = strings.TrimSpace(string(out))
	}
	seconds, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, want a number of seconds since 1970", text)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

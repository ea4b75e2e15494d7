package agent

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
	"github.com/mattn/go-shellwords"
)

// unitDirs are where systemd looks for units. An earlier one hides a later.
var unitDirs = []string{
	"/etc/systemd/system.control", "/run/systemd/transient", "/etc/systemd/system", "/run/systemd/system",
	"/run/systemd/generator", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
}

// readUnitFiles gives what systemd has after a daemon-reload.
func readUnitFiles(name string) (s service) {
	prefix, instance, isInstance := strings.Cut(strings.TrimSuffix(name, ".service"), "@")
	host, _ := os.Hostname()
	specifiers := strings.NewReplacer("%%", "%", "%n", name, "%N", strings.TrimSuffix(name, ".service"), "%p", prefix,
		"%i", instance, "%I", instance, "%H", host, "%E", "/etc", "%S", "/var/lib", "%L", "/var/log", "%t", "/run")
	names := []string{name}
	if isInstance {
		names = append(names, prefix+"@.service")
	}
	for _, file := range unitFiles(names) {
		text, _ := os.ReadFile(file)
		options, _ := unit.DeserializeOptions(bytes.NewReader(text))
		for _, option := range options {
			if option.Section == "Service" {
				s.set(option.Name, specifiers.Replace(strings.ReplaceAll(option.Value, "\\\n", " ")))
			}
		}
	}
	return s
}

// unitFiles gives the unit's own file, and then its drop-ins in the order of their names.
func unitFiles(names []string) (files []string) {
	dropIns := map[string]string{}
	for _, name := range slices.Backward(names) {
		for _, dir := range slices.Backward(unitDirs) {
			if own := matching(filepath.Join(dir, name)); own != nil {
				files = own
			}
			for _, dropIn := range matching(filepath.Join(dir, name+".d", "*.conf")) {
				dropIns[filepath.Base(dropIn)] = dropIn
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}

func matching(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		names = append(names, found...)
	}
	return names
}

// set takes one line. An empty value clears a list.
func (s *service) set(name, value string) {
	extend := func(list *[]string, words ...string) {
		*list = append(*list, words...)
		if value == "" {
			*list = nil
		}
	}
	switch name {
	case "User":
		s.user = value
	case "Group":
		s.group = value
	case "SupplementaryGroups":
		extend(&s.groups, strings.Fields(value)...)
	case "WorkingDirectory":
		s.dir = value
	case "EnvironmentFile":
		extend(&s.envFiles, strings.TrimPrefix(value, "-"))
	case "Environment":
		extend(&s.env, splitWords(value)...)
	case "ExecStart":
		command := strings.TrimLeft(value, "-@:+!")
		s.argv = splitWords(command)
		if strings.Contains(value[:len(value)-len(command)], "@") && len(s.argv) > 1 {
			s.argv = slices.Delete(s.argv, 1, 2) // the name that it runs under
		}
	}
}

func splitWords(text string) []string {
	words, _ := new(shellwords.Parser).Parse(text)
	return words
}

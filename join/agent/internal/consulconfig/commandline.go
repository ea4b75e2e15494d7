package consulconfig

import (
	"cmp"
	"net"
	"path/filepath"
	"slices"
	"strings"
)

const (
	commandLine = "the agent's command line"
	entrypoint  = "docker-entrypoint.sh"
)

// given is configuration that is in no file.
type given struct {
	settings []assignment
	text     string // in HCL or JSON
}

type agentFlag struct{ name, value string }

// AgentAt gives the place of the word "agent" in a command line that starts Consul's agent, or 0.
func AgentAt(argv []string) int {
	for at := 1; at < len(argv); at++ {
		if argv[at] == "agent" && startsConsul(argv[at-1]) {
			return at
		}
	}
	return 0
}

// CommandLine gives the sources of configuration of a program that starts a
// Consul agent, in Consul's order. It gives none for any other program. Relative
// paths start at dir, unless it is empty. Behind the official image's
// entrypoint, getenv supplies what that script reads.
func CommandLine(dir string, argv []string, getenv func(string) string) []Path {
	at := AgentAt(argv)
	if at == 0 {
		return nil
	}
	imageConfig, args := cmp.Or(getenv("CONSUL_CONFIG_DIR"), "/consul/config"), argv[at+1:]
	if isEntrypoint(argv[at-1]) {
		args = slices.Concat(
			[]string{"-data-dir=" + cmp.Or(getenv("CONSUL_DATA_DIR"), "/consul/data"), "-config-dir=" + imageConfig},
			interfaceFlag("-bind=", "CONSUL_BIND", getenv), interfaceFlag("-client=", "CONSUL_CLIENT", getenv), args)
	}

	paths := sourcesOf(splitFlags(args))
	for i := range paths {
		paths[i].workDir = dir
		if paths[i].IsFile() {
			paths[i].Name = Within(dir, paths[i].Name)
		}
	}
	if local := getenv("CONSUL_LOCAL_CONFIG"); local != "" && slices.ContainsFunc(argv[:at], isEntrypoint) {
		for i := range paths {
			if filepath.Clean(paths[i].Name) == filepath.Clean(imageConfig) {
				paths[i].local = &given{text: local}
			}
		}
	}
	return paths
}

// Within starts a relative name at dir, unless that is empty.
func Within(dir, name string) string {
	if dir == "" || name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func isEntrypoint(program string) bool { return filepath.Base(program) == entrypoint }

func startsConsul(program string) bool {
	return isEntrypoint(program) || strings.Contains(filepath.Base(program), "consul")
}

// interfaceFlag is the flag in a variable, or one for the first IPv4 address of the interface in VARIABLE_INTERFACE.
func interfaceFlag(flag, variable string, getenv func(string) string) []string {
	if whole := getenv(variable); whole != "" {
		return strings.Fields(whole)
	}
	device, err := net.InterfaceByName(getenv(variable + "_INTERFACE"))
	if err != nil {
		return nil
	}
	addrs, _ := device.Addrs()
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok && network.IP.To4() != nil {
			return []string{flag + network.IP.String()}
		}
	}
	return nil
}

// splitFlags needs no list of the switches: the agent takes no operands, so a
// word that follows a flag, and is no flag, is its value.
func splitFlags(args []string) (flags []agentFlag) {
	isFlag := func(word string) bool { return strings.HasPrefix(word, "-") && word != "-1" }
	for i, word := range args {
		if !isFlag(word) {
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if !hasValue {
			value = "true"
			if i+1 < len(args) && !isFlag(args[i+1]) {
				value = args[i+1]
			}
		}
		flags = append(flags, agentFlag{name, value})
	}
	return flags
}

// sourcesOf puts the flags' lists before the files, and their other values after.
func sourcesOf(flags []agentFlag) []Path {
	var before, after given
	var files, fragments []Path
	set := func(into *given, k Key, text string) {
		into.settings = append(into.settings, assignment{place: place{file: commandLine}, key: k, shape: shapeString, text: text})
	}
	anyName := slices.ContainsFunc(flags, func(f agentFlag) bool { return f.name == "config-format" && f.value != "" })
	for _, f := range flags {
		k := flagKeys[f.name]
		switch {
		case f.name == "config-dir" || f.name == "config-file":
			files = append(files, Path{Name: f.value, anyName: anyName})
		case f.name == "hcl":
			fragments = append(fragments, Path{Name: "the agent's -hcl", given: &given{text: f.value}})
		case f.name == "dev" && Setting{Value: f.value}.On():
			set(&after, Dev, "true")
			set(&before, Server, "true")
			set(&before, BindAddr, "127.0.0.1")
			set(&before, NoKeyringFile, "true")
		case k == RetryJoin || k == RetryJoinWAN:
			set(&before, k, f.value)
		case k != "":
			set(&after, k, f.value)
		}
	}
	return slices.Concat([]Path{{Name: commandLine, given: &before}}, files, []Path{{Name: commandLine, given: &after}}, fragments)
}

package agent

import (
	"fmt"

	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

// Profile says who an agent is, and how it is set up. [Find] makes one, and so
// can a program that knows the settings. It shows no secret when it is printed or marshalled.
type Profile struct {
	Settings
	// Coverage says how much of the configuration the settings come from. A diagnosis and a preflight
	// take them for the agent's only from [AllFiles] on.
	Coverage Coverage

	// Source is where the agent was found. Whatever that does not tell is zero.
	Source Source
	PID    int
	Unit   string // systemd's name for it
	Binary string
	Owner  *Owner // the user that it runs as
	// Starting is set where systemd runs this process just before the agent.
	Starting bool
	// Paths are the configuration files and directories, in the order in which they are read.
	Paths []string
	// Unread says why files that were found, and not named, are missing from the settings.
	Unread []error
	// PassedOver has the processes, units and files that were not used.
	PassedOver []PassedOver
	// Rivals are the running agents, where there are several and nothing chooses one.
	Rivals []string

	*found // nil unless Find made the profile
}

// found is what Find keeps to itself, since it holds secrets or serves only to look again.
type found struct {
	options Options
	// wrapped is set where another program starts the binary, as sudo does, maybe as another user than the owner.
	wrapped bool
	args    []string // the words after "agent"
	dir     string

	own, paths  []consulconfig.Path // without and with those that the caller named
	config      *consulconfig.Settings
	listeners   []listener
	fingerprint string // of the paths, before they were read
	stored      storedTokens

	lastSearch
}

// Source is where an agent was found.
type Source string

// The sources, in the order in which they are tried.
const (
	Nowhere     Source = ""
	Program     Source = "program" // [Options.Program]
	Process     Source = "process"
	Unit        Source = "unit"
	UsualPlaces Source = "usual_places"
)

// Coverage says how much of an agent's configuration was read.
type Coverage int

// Each includes those before it.
const (
	NoFiles   Coverage = iota
	SomeFiles          // one could not be read, and may override the rest
	AllFiles           // the agent's flags were not seen, and may override them
	Complete           // its flags too, so Consul's defaults hold for what is not set
)

// Owner is a Unix user and group.
type Owner struct {
	UID, GID int
	// Groups are those that the process has, or its unit adds, whether or not the user is a member.
	Groups []uint32
}

// PassedOver is a process, a unit or a file that was not used.
type PassedOver struct {
	What, Why string
	// Lost is set where it may have been this agent's, so that evidence is missing.
	Lost bool
}

func (p PassedOver) String() string { return p.What + " was not used: " + p.Why }

// String says where the agent was found.
func (p Profile) String() string {
	switch p.Source {
	case Program:
		return "the program's command line"
	case Process:
		return fmt.Sprintf("the running agent, process %d", p.PID)
	case Unit:
		return "the unit " + p.Unit
	case UsualPlaces:
		return "Consul's usual places"
	default:
		return "no agent"
	}
}

// Known reports whether the settings can be taken for the agent's: all its files were read, and it is the agent
// whose API is in use.
func (p *Profile) Known() bool { return p.Coverage >= AllFiles && !p.API.Foreign }

// Lost says what evidence is missing.
func (p *Profile) Lost() (sentences []string) {
	for _, passed := range p.PassedOver {
		if passed.Lost {
			sentences = append(sentences, passed.String())
		}
	}
	return sentences
}

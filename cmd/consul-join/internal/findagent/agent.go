// Package findagent answers which Consul agent a command is about, and how it
// is set up. What it finds is trusted no further than its owner.
package findagent

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/internal/account"
)

// Source is where an agent was found.
type Source string

// The sources, in the order in which they are tried.
const (
	Nowhere     Source = ""
	Program     Source = "program" // that the command is to start
	Process     Source = "process"
	Unit        Source = "unit"
	UsualPlaces Source = "usual_places"
)

// Agent is what was found. Whatever its source does not tell is zero.
type Agent struct {
	Source Source
	PID    int
	Unit   string
	// API is the address that the configuration gives, or empty for the usual one.
	API    string
	Binary string
	// Wrapped is set where another program starts Binary, as sudo does, maybe as another user than Owner.
	Wrapped bool
	// Args are the words after "agent". They can hold secrets.
	Args []string
	Dir  string
	// Owner is the user that it runs as.
	Owner *Owner
	// Starting is set where systemd runs this process just before the agent.
	Starting bool

	// Paths are all sources of configuration, found and named, and Config is what they say.
	Paths  []consulconfig.Path
	Config consulconfig.Config
	// NoAPI says why the configuration gives no address.
	NoAPI error

	PassedOver []PassedOver
	// Rivals are the running agents, where there are several and nothing chooses.
	Rivals []string

	process     process   // where Source is Process
	beside      []process // the other agents that were seen
	aliveAt     atomic.Uint64
	fingerprint string
	own         []consulconfig.Path
	remote      bool // the API is on another host
	request     Request
}

// Owner is a Unix user and group.
type Owner struct{ UID, GID int }

// PassedOver is a process, a unit or a file that was not used.
type PassedOver struct {
	What, Why string
	// Lost is set where it may have been this agent's, so that evidence is missing.
	Lost bool
}

func (p PassedOver) String() string { return p.What + " was not used: " + p.Why }

// String says what was found, and shows no argument.
func (a *Agent) String() string {
	switch a.Source {
	case Program:
		return "the program's command line"
	case Process:
		return fmt.Sprintf("the running agent, process %d", a.PID)
	case Unit:
		return "the unit " + a.Unit
	case UsualPlaces:
		return "Consul's usual places"
	default:
		return "no agent"
	}
}

// Files names the configuration files and directories, in the order in which they are read.
func (a *Agent) Files() (names []string) {
	for _, path := range a.Paths {
		if path.IsFile() && !slices.Contains(names, path.Name) {
			names = append(names, path.Name)
		}
	}
	return names
}

// Complete reports whether the agent's flags and all its files were read, so
// that Consul's defaults hold for what they leave out.
func (a *Agent) Complete() bool {
	return a.Source != Nowhere && a.Source != UsualPlaces && len(a.Config.Unread) == 0
}

// Lose records that something of the agent's could not be used.
func (a *Agent) Lose(what string, why error) {
	a.PassedOver = append(a.PassedOver, PassedOver{What: what, Why: why.Error(), Lost: true})
}

// Author gives the user who decides what a Value's File holds.
func (a *Agent) Author(file string) int {
	if uid, isFile := a.Config.Authors[file]; isFile {
		return uid
	}
	if a.Owner == nil {
		return account.Anyone
	}
	return a.Owner.UID
}

// Lost says what evidence is missing.
func (a *Agent) Lost() (sentences []string) {
	for _, p := range a.PassedOver {
		if p.Lost {
			sentences = append(sentences, p.String())
		}
	}
	return sentences
}

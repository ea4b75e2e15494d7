package agent

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"

	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/agent/internal/consulconfig"
)

const (
	systemdPatience    = time.Second
	maxEnvironmentFile = 1 << 20
)

// service is what matters of a unit.
type service struct {
	argv      []string // of its ExecStart, with the program's path first
	env       []string
	envFiles  []string
	dir, user string
	group     string
	groups    []string // its SupplementaryGroups
}

func (s service) workingDirectory() string { return cmp.Or(strings.TrimLeft(s.dir, "!-"), "/") }

// owner is nil if the unit's user does not exist.
func (s service) owner() *Owner {
	owner := ownerNamed(cmp.Or(s.user, "0"))
	if owner == nil {
		return nil
	}
	if gids := account.GroupIDs(strings.Fields(s.group)); len(gids) > 0 {
		owner.GID = int(gids[0])
	}
	owner.Groups = account.GroupIDs(s.groups)
	return owner
}

// loadService gives an empty service where there is no systemd, or no such unit.
func loadService(ctx context.Context, name string) service {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return service{}
	}
	patient, cancel := context.WithTimeout(ctx, systemdPatience)
	defer cancel()
	s, err := uninterruptible.Do(patient, "unit "+name, func() (service, error) { return askSystemd(patient, name) })
	if err != nil {
		return readUnitFiles(name) // on a host without D-Bus, only root can ask
	}
	return s
}

func askSystemd(ctx context.Context, name string) (service, error) {
	conn, err := systemd.NewWithContext(ctx)
	if err != nil {
		return service{}, err
	}
	defer conn.Close()
	all, err := conn.GetUnitTypePropertiesContext(ctx, name, "Service")
	if err != nil {
		return service{}, err
	}
	var s service
	s.env, _ = all["Environment"].([]string)
	s.dir, _ = all["WorkingDirectory"].(string)
	s.user, _ = all["User"].(string)
	s.group, _ = all["Group"].(string)
	s.groups, _ = all["SupplementaryGroups"].([]string)
	if starts, _ := all["ExecStart"].([][]any); len(starts) > 0 {
		path, _ := starts[0][0].(string)
		argv, _ := starts[0][1].([]string)
		s.argv = slices.Concat([]string{path}, argv[min(1, len(argv)):])
	}
	files, _ := all["EnvironmentFiles"].([][]any)
	for _, file := range files {
		path, _ := file[0].(string)
		s.envFiles = append(s.envFiles, path)
	}
	return s, nil
}

func unitUser(ctx context.Context) string { return loadService(ctx, usualUnit).user }

// ownUnit is for a process that systemd runs in the agent's unit, whatever its
// name. The agent is nil if that is consul.service, and hides its flags in a script.
func (s *search) ownUnit(ctx context.Context) *Profile {
	name := unitOf(os.Getpid())
	if name == "" || s.Getenv("INVOCATION_ID") == "" {
		return nil
	}
	for p := range processes(true) {
		if unitOf(p.pid) == name {
			return nil // it has started, and this is one of its scripts
		}
	}
	passed := s.passed
	agent := s.unit(ctx, name)
	s.starting, s.passed = agent != nil || name == usualUnit, passed
	return agent
}

func (s *search) unit(ctx context.Context, name string) *Profile {
	unit := loadService(ctx, name)
	if len(unit.argv) == 0 {
		return nil
	}
	// Within the unit, systemd has already read the files, which may be closed to its user.
	env, inside := os.Environ(), unitOf(os.Getpid()) == name
	if !inside {
		env = s.environment(ctx, unit)
	}
	// Root in the unit need not be its user: PermissionsStartOnly= and the prefix + run a command as root.
	owner := caller()
	if !inside || owner.UID == 0 {
		owner = unit.owner()
	}
	argv := expand(unit.argv, getenvOf(env))
	agent := fromCommandLine(Unit, argv, unit.workingDirectory(), getenvOf(env))
	if agent == nil || slices.ContainsFunc(argv[:consulconfig.AgentAt(argv)], isEngine) {
		s.passOver("the unit "+name, "its ExecStart is not consul agent")
		return nil
	}
	agent.Unit, agent.Owner = name, owner
	return agent
}

// isEngine is true for what starts a container, whose paths are not this host's.
func isEngine(program string) bool {
	return slices.ContainsFunc([]string{"/docker", "/podman", "/nerdctl"}, func(end string) bool {
		return strings.HasSuffix(program, end)
	})
}

func (s *search) environment(ctx context.Context, unit service) []string {
	env := slices.Clone(unit.env)
	for _, name := range matching(unit.envFiles...) {
		file, err := textfile.Read(ctx, name, maxEnvironmentFile)
		if err != nil && !os.IsNotExist(err) {
			s.lose(name, "%v", err)
		}
		env = append(env, parseEnvironment(file.Text)...)
	}
	return env
}

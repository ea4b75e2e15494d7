package findagent

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/internal/uninterruptible"
)

const (
	systemdPatience    = time.Second
	maxEnvironmentFile = 1 << 20
)

// service is what systemd has loaded for a unit.
type service struct {
	ExecStart []struct {
		Path                       string
		Argv                       []string
		MayFail                    bool
		Start, StartMono, End, Now uint64
		PID                        uint32
		Code, Status               int32
	}
	Environment      []string
	EnvironmentFiles []struct {
		Path     string
		Optional bool
	}
	WorkingDirectory, User, Group string
	MainPID                       uint32
}

// loadService gives an empty service where there is no systemd, or no such unit.
func loadService(ctx context.Context, name string) (service, error) {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return service{}, nil //nolint:nilerr // no systemd
	}
	ctx, cancel := context.WithTimeout(ctx, systemdPatience)
	defer cancel()
	return uninterruptible.Do(ctx, "unit "+name, func() (s service, err error) {
		conn, err := systemd.NewWithContext(ctx)
		if err != nil {
			return s, err
		}
		defer conn.Close()
		all, err := conn.GetUnitTypePropertiesContext(ctx, name, "Service")
		if err != nil {
			return s, err
		}
		var values []any
		names := "ExecStart Environment EnvironmentFiles WorkingDirectory User Group MainPID"
		for name := range strings.FieldsSeq(names) {
			values = append(values, all[name])
		}
		return s, dbus.Store([]any{values}, &s)
	})
}

func unitUser(ctx context.Context) string {
	s, _ := loadService(ctx, usualUnit)
	return s.User
}

// ownUnit gives the agent of the unit that this process is in, whatever its name.
func (s *search) ownUnit(ctx context.Context) (*Agent, []consulconfig.Path) {
	name := unitOf(os.Getpid())
	if name == "" || s.Getenv("INVOCATION_ID") == "" {
		return nil, nil
	}
	return s.unit(ctx, name)
}

func (s *search) unit(ctx context.Context, name string) (*Agent, []consulconfig.Path) {
	unit, err := loadService(ctx, name)
	if err != nil {
		s.lose("the unit "+name, "systemd could not be asked: %v", err)
	}
	if len(unit.ExecStart) == 0 {
		return nil, nil
	}
	// Within the unit, systemd has already read the files, which may be closed to its user.
	env, inside := os.Environ(), unitOf(os.Getpid()) == name
	if !inside {
		env = s.environment(ctx, unit)
	}
	start := unit.ExecStart[0]
	argv := expand(slices.Concat([]string{start.Path}, start.Argv[min(1, len(start.Argv)):]), getenvOf(env))
	dir := cmp.Or(strings.TrimLeft(unit.WorkingDirectory, "!-"), "/")
	agent, paths := fromCommandLine(Unit, argv, dir, getenvOf(env))
	if agent == nil || slices.ContainsFunc(argv[:consulconfig.AgentAt(argv)], isEngine) {
		s.passOver("the unit "+name, "its ExecStart is not consul agent")
		return nil, nil
	}
	agent.Unit, agent.Env, agent.Starting = name, env, inside && unit.MainPID == 0
	if agent.Owner = ownerNamed(cmp.Or(unit.User, "0")); inside {
		agent.Owner = caller()
	}
	return agent, paths
}

// isEngine is true for what starts a container, whose paths are not this host's.
func isEngine(program string) bool {
	return slices.ContainsFunc([]string{"/docker", "/podman", "/nerdctl"}, func(end string) bool {
		return strings.HasSuffix(program, end)
	})
}

func (s *search) environment(ctx context.Context, unit service) []string {
	env := unit.Environment
	for _, f := range unit.EnvironmentFiles {
		file, err := textfile.Read(ctx, f.Path, maxEnvironmentFile)
		if err != nil && !os.IsNotExist(err) {
			s.lose(f.Path, "%v", err)
		}
		env = append(env, parseEnvironment(file.Text)...)
	}
	return env
}

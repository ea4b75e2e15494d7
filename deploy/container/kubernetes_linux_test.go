package container

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

// object has the fields of the example's objects that a cluster would act on, and Podman does not.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		PublishNotReadyAddresses bool
		MaxUnavailable, Replicas int
		PodManagementPolicy      string
		UpdateStrategy           struct{ Type string }
		Selector                 struct{ MatchLabels map[string]string }
		VolumeClaimTemplates     []object
		Template                 struct {
			Metadata struct{ Labels map[string]string }
			Spec     json.RawMessage
		}
	}
}

type podContainer struct {
	Name  string
	Ports []struct {
		Name          string
		ContainerPort uint16
	}
	LivenessProbe  struct{ HTTPGet struct{ Path, Port string } }
	ReadinessProbe struct {
		Exec                            struct{ Command []string }
		PeriodSeconds, FailureThreshold int
	}
}

type fields = map[string]any

// statefulSet plays the example's pods as its controller would make them.
type statefulSet struct {
	t              *testing.T
	objects        map[string]object
	secret         fields
	dir            string // has a file for each pod
	agent, sidecar podContainer
}

func readStatefulSet(t *testing.T) statefulSet {
	t.Helper()
	s := statefulSet{t: t, objects: map[string]object{}, secret: makeSecret(t), dir: t.TempDir()}
	for _, o := range deploytest.YAML[object](t, deploytest.ReadFile(t, "kubernetes.yaml")) {
		s.objects[o.Kind] = o
	}
	set, budget := s.objects["StatefulSet"].Spec, s.objects["PodDisruptionBudget"].Spec
	if !s.objects["Service"].Spec.PublishNotReadyAddresses || set.PodManagementPolicy != "Parallel" {
		t.Fatal("the first pod is not ready alone, so the others must start and find it regardless")
	}
	if budget.MaxUnavailable != 1 || fmt.Sprint(budget.Selector.MatchLabels) != fmt.Sprint(set.Template.Metadata.Labels) {
		t.Fatal("the budget must let a drain take one of these pods, and no more")
	}
	if set.UpdateStrategy.Type != "OnDelete" {
		t.Fatal("a rolling update would take a pod without asking whether the others have a quorum")
	}
	var pod struct{ Containers []podContainer }
	deploytest.Must(t, json.Unmarshal(set.Template.Spec, &pod))
	s.agent, s.sidecar = pod.Containers[0], pod.Containers[1]
	s.objects["ConfigMap"].Data["test.hcl"] = testSettings
	return s
}

// makeSecret runs the documented command, and takes what kubectl would.
func makeSecret(t *testing.T) fields {
	t.Helper()
	const kubectl = `kubectl() { file=${5#--from-file=}; echo "$4" "${file%=*}"; cat "${file#*=}"; }` + "\n"
	lines, _, _ := strings.Cut(deploytest.Example(t, "kubernetes.md", "kubectl create secret"), "kubectl apply")
	head, text, _ := strings.Cut(shell(t, ".", kubectl+lines), "\n")
	name, file, _ := strings.Cut(head, " ")
	return configMap(name, map[string]string{file: text})
}

func configMap(name string, files map[string]string) fields {
	return fields{"apiVersion": "v1", "kind": "ConfigMap", "metadata": fields{"name": name}, "data": files}
}

// podSpec is the template, with a claim, and less the two things that Podman 4.3 gets wrong: it
// publishes a container's ports on the host, and mounts a Secret without decoding it.
func (s statefulSet) podSpec(name string) (spec fields) {
	set := s.objects["StatefulSet"].Spec
	text := strings.NewReplacer(`"ports":`, `"unpublished":`, `"secret":{"secretName":`, `"configMap":{"name":`).
		Replace(string(set.Template.Spec))
	deploytest.Must(s.t, json.Unmarshal([]byte(text), &spec))
	claim := set.VolumeClaimTemplates[0].Metadata.Name
	spec["volumes"] = append(spec["volumes"].([]any),
		fields{"name": claim, "persistentVolumeClaim": fields{"claimName": claim + "-" + name}})
	return spec
}

type pod struct {
	set            statefulSet
	name           string
	agent, sidecar container
}

// start makes a pod, with the volume of its number.
func (s statefulSet) start(number int) pod {
	s.t.Helper()
	name := fmt.Sprint(s.objects["StatefulSet"].Metadata.Name, "-", number)
	return s.play(name, s.podSpec(name))
}

// network puts a pod under the headless Service's name.
func (s statefulSet) network() string { return "pods:alias=" + s.objects["Service"].Metadata.Name }

func (s statefulSet) play(name string, spec fields) pod {
	s.t.Helper()
	config := s.objects["ConfigMap"]
	var documents string
	for _, o := range []fields{
		configMap(config.Metadata.Name, config.Data), s.secret,
		{"apiVersion": "v1", "kind": "Pod", "metadata": fields{"name": name}, "spec": spec},
	} {
		text, err := json.Marshal(o)
		deploytest.Must(s.t, err)
		documents += "---\n" + string(text) + "\n"
	}
	path := filepath.Join(s.dir, name+".yaml")
	deploytest.Must(s.t, os.WriteFile(path, []byte(documents), 0o600))
	p := pod{s, name, named(s.t, name+"-"+s.agent.Name), named(s.t, name+"-"+s.sidecar.Name)}
	podman(s.t, "kube", "play", "--network", s.network(), path)
	return p
}

// kubectl runs lines from the docs, with testdata/kubectl.sh in place of kubectl and the controller.
func (s statefulSet) kubectl(lines string) deploytest.Result {
	s.t.Helper()
	cmd := exec.Command("sh", "-c", deploytest.ReadFile(s.t, "testdata/kubectl.sh")+lines)
	cmd.Env = append(os.Environ(), "PODS="+s.dir, "NETWORK="+s.network(),
		"READINESS_PROBE="+strings.Join(s.sidecar.ReadinessProbe.Exec.Command, " "))
	return deploytest.Exec(s.t, cmd)
}

// wantCloneRefused starts a pod that has the node name of a live one.
func (s statefulSet) wantCloneRefused(original pod) {
	s.t.Helper()
	spec := s.podSpec("clone")
	spec["hostname"], spec["restartPolicy"] = original.name, "Never"
	clone := s.play("clone", spec)
	clone.agent.wantExit(78)
	deploytest.Exec(s.t, exec.Command("podman", "logs", clone.agent.name)).Want(s.t, 0, "name_conflict")
	clone.delete()
}

func (p pod) delete() {
	p.set.t.Helper()
	podman(p.set.t, "pod", "rm", "--force", p.name)
}

func (p pod) probeReadiness() deploytest.Result {
	p.set.t.Helper()
	return p.sidecar.exec(p.set.sidecar.ReadinessProbe.Exec.Command...)
}

func (p pod) awaitReady() {
	p.set.t.Helper()
	p.sidecar.await(0, "", p.set.sidecar.ReadinessProbe.Exec.Command...)
	if restarts := p.agent.inspect("{{.RestartCount}}") + p.sidecar.inspect("{{.RestartCount}}"); restarts != "00" {
		p.set.t.Fatalf("a container of %s has been restarted", p.name)
	}
}

// wantStillReady probes at the kubelet's pace, and gives up when it would.
func (p pod) wantStillReady() {
	p.set.t.Helper()
	probe := p.set.sidecar.ReadinessProbe
	period := time.Tick(time.Duration(probe.PeriodSeconds) * time.Second)
	for failures := 1; ; failures++ {
		got := p.probeReadiness()
		if got.Code == 0 {
			return
		} else if failures >= probe.FailureThreshold {
			p.set.t.Fatalf("%s is no longer ready:\n%s", p.name, got.Output)
		}
		<-period
	}
}

// awaitLive asks from outside the pod, as the kubelet does.
func (p pod) awaitLive() {
	p.set.t.Helper()
	var port uint16
	probe := p.set.sidecar.LivenessProbe.HTTPGet
	for _, declared := range p.set.sidecar.Ports {
		if declared.Name == probe.Port {
			port = declared.ContainerPort
		}
	}
	url := fmt.Sprintf("http://%s%s", netip.AddrPortFrom(p.sidecar.ip(), port), probe.Path)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // and no proxy
	eventually(p.set.t, func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s gave %s", url, response.Status)
		}
		return nil
	})
}

func kubernetes(t *testing.T) {
	set := readStatefulSet(t)
	podman(t, "network", "create", "--subnet=10.99.4.0/24", "pods")

	// A cold start. Joined is not ready: two of three have no leader yet.
	pods := []pod{set.start(0), set.start(1)}
	pods[0].agent.await(0, `^2\n`, "sh", "-c", "consul members | grep -c alive")
	pods[0].awaitLive()
	pods[0].probeReadiness().Want(t, 1)
	pods = append(pods, set.start(2))
	for _, p := range pods {
		p.awaitReady()
	}
	pods[0].agent.wantEncrypted()
	pods[0].agent.exec("consul", "kv", "put", "kept", "through restarts").Want(t, 0)
	pods[0].sidecar.awaitNoFinding()
	set.kubectl(deploytest.Example(t, "kubernetes.md", "consul-join doctor")).Want(t, 0)
	set.wantCloneRefused(pods[0])

	loop := deploytest.Example(t, "kubernetes.md", "for pod in")
	set.kubectl(loop).Want(t, 0, "deleted "+pods[0].name, "deleted "+pods[1].name, "deleted "+pods[2].name)

	// The leader's death leaves the others ready, though neither may stop.
	leader := pods[0].agent.exec("wget", "-qO-", "http://127.0.0.1:8500/v1/status/leader").Output
	dead := slices.IndexFunc(pods, func(p pod) bool { return strings.Contains(leader, p.agent.ip().String()+":") })
	if dead < 0 {
		t.Fatalf("no pod is the leader %s", leader)
	}
	podman(t, "stop", "--time=0", pods[dead].agent.name)
	others := slices.Delete(slices.Clone(pods), dead, dead+1)
	for _, p := range others {
		p.wantStillReady()
	}
	others[0].sidecar.exec("consul-join", "wait", "--safe-to-stop", "--timeout=1s").Want(t, 1)
	stopped := set.kubectl(strings.ReplaceAll(loop, "--timeout=5m", "--timeout=1s"))
	if stopped.Code == 0 || strings.Contains(stopped.Output, "deleted ") {
		t.Fatalf("with a server down, the loop exited %d:\n%s", stopped.Code, stopped.Output)
	}
	pods[dead].awaitLive()
	pods[dead].probeReadiness().Want(t, 69)

	// Once its replacement is ready, at a new address, the next is safe to stop.
	pods[dead].delete()
	pods[dead] = set.start(dead)
	pods[dead].awaitReady()
	others[0].sidecar.exec("consul-join", "wait", "--safe-to-stop", "--timeout=4s").Want(t, 0)

	// A full restart, after which every pod has a new address. Past the grace period they would give 137.
	podman(t, "pod", "stop", "--time=30", pods[0].name, pods[1].name, pods[2].name)
	for _, p := range pods {
		p.agent.wantExit(1)
		p.sidecar.wantExit(0)
		p.delete()
	}
	for number := range pods {
		pods[number] = set.start(number)
	}
	for _, p := range pods {
		p.awaitReady()
	}
	pods[2].agent.await(0, "through restarts", "consul", "kv", "get", "kept")
}

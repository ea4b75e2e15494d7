package container

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// object has the fields of a Service and of a StatefulSet that the test acts on.
type object struct {
	Metadata struct{ Name string }
	Spec     struct {
		PublishNotReadyAddresses bool
		Replicas                 int
		PodManagementPolicy      string
		Template                 struct {
			Spec struct{ Containers []podContainer }
		}
	}
}

type podContainer struct {
	Command, Args []string
	Ports         []struct {
		Name          string
		ContainerPort uint16
	}
	LivenessProbe, ReadinessProbe probe
	SecurityContext               struct {
		RunAsUser              int
		ReadOnlyRootFilesystem bool
	}
}

type probe struct {
	HTTPGet struct{ Path, Port string }
}

func (c podContainer) start(pod host, from image) *container {
	s := spec{entrypoint: c.Command, user: c.SecurityContext.RunAsUser, readOnly: c.SecurityContext.ReadOnlyRootFilesystem}
	for _, arg := range c.Args {
		s.args = append(s.args, strings.ReplaceAll(arg, "$(POD_IP)", pod.ip.String()))
	}
	return pod.start(from, s)
}

// awaitProbe asks from outside the pod, as the kubelet does.
func (c podContainer) awaitProbe(pod host, p probe, wantStatus int) {
	pod.t.Helper()
	var port uint16
	for _, declared := range c.Ports {
		if declared.Name == p.HTTPGet.Port {
			port = declared.ContainerPort
		}
	}
	url := fmt.Sprintf("http://%s%s", netip.AddrPortFrom(pod.ip, port), p.HTTPGet.Path)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // and no proxy
	consultest.Eventually(pod.t, func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != wantStatus {
			return fmt.Errorf("%s gave %s, want %d", url, response.Status, wantStatus)
		}
		return nil
	})
}

func kubernetes(t *testing.T, built image) {
	objects := deploytest.YAML[object](t, deploytest.ReadFile(t, "kubernetes.yaml"))
	service, set := objects[0], objects[1]
	if !service.Spec.PublishNotReadyAddresses || set.Spec.PodManagementPolicy != "Parallel" {
		t.Fatal("the first pod is not ready alone, so the others must start and find it regardless")
	}
	agent, sidecar := set.Spec.Template.Spec.Containers[0], set.Spec.Template.Spec.Containers[1]

	n := newNetwork(t, 3, "search default.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5")
	var pods []host
	var addresses []netip.Addr
	var agents []*container
	for i := range set.Spec.Replicas {
		pod := n.addHost(fmt.Sprintf("%s-%d", set.Metadata.Name, i))
		pods, addresses = append(pods, pod), append(addresses, pod.ip)
		n.dns.SetAddrs(service.Metadata.Name+".default.svc.cluster.local", addresses...)
		running := sidecar.start(pod, built)
		agents = append(agents, agent.start(pod, officialImage(t)))
		if i == 0 {
			running.await(0, `"state":"self"`, "wget", "-qO-", "http://127.0.0.1:9377/status")
			sidecar.awaitProbe(pod, sidecar.LivenessProbe, http.StatusOK)
			sidecar.awaitProbe(pod, sidecar.ReadinessProbe, http.StatusServiceUnavailable)
		}
	}
	for i, pod := range pods {
		sidecar.awaitProbe(pod, sidecar.ReadinessProbe, http.StatusOK)
		agents[i].awaitCluster(len(pods))
	}

	deploytest.Must(t, agents[0].cmd.Process.Kill())
	sidecar.awaitProbe(pods[0], sidecar.ReadinessProbe, http.StatusServiceUnavailable)
	sidecar.awaitProbe(pods[0], sidecar.LivenessProbe, http.StatusOK)
}

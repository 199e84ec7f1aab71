package push

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jtop/internal/push/otlp"
)

func TestFindsServiceContainerAndPod(t *testing.T) {
	const uid = "1b2c3d4e-0a1b-2c3d-4e5f-6a7b8c9d0e1f"
	id, environment := strings.Repeat("9f", 32), []string{"HOSTNAME=shop-7d9", "OTEL_SERVICE_NAME=shop", "PASSWORD=hunter2"}
	inPod := otlp.Attributes{"service.name": "shop", "container.id": id, "k8s.pod.uid": uid, "k8s.pod.name": "shop-7d9"}
	inContainer := otlp.Attributes{"service.name": "shop", "container.id": id}
	for cgroups, want := range map[string]otlp.Attributes{
		"0::/kubepods.slice/kubepods-burstable-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + id + ".scope\n": inPod,
		"4:memory:/kubepods/besteffort/pod" + uid + "/" + id + "\n1:cpu:/\n":                                                         inPod,
		"0::/machine.slice/libpod-" + id + ".scope/container\n":                                                                      inContainer,
		"0::/system.slice/shop.service\n":                                                                                            {"service.name": "shop"},
	} {
		if diff := cmp.Diff(want, identify([]string{"-Dspring.application.name=other"}, environment, cgroups)); diff != "" {
			t.Errorf("%s%s", cgroups, diff)
		}
	}
}

func TestTheServiceMayBeAmongTheResourceAttributes(t *testing.T) {
	list := "OTEL_RESOURCE_ATTRIBUTES=team=" + strings.Repeat("x", 300) + ",service.name=my%20shop"
	if got := identify([]string{"-Dspring.application.name=other"}, []string{list}, ""); len(got) != 1 || got["service.name"] != "my shop" {
		t.Errorf("got %v", got)
	}
}

package host

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestWaitForAProviderIDNamesTheSettingOfTheK3sProvider(t *testing.T) {
	g := NewWithT(t)
	after := func(waited time.Duration) Step {
		host := wakingFor(waited)
		host.Stored.State, host.Stored.Stay = infrav1.StateAwake, nil
		host.Node, host.Kubelet = Node{Exists: true, Ready: true, AwaitsCloudController: true}, drained().Kubelet
		return Next(host, noon)
	}
	const setting = "serverConfig.disableCloudController: false"
	g.Expect(after(time.Second).Conditions.Ready.Message).To(And(HavePrefix("Waiting for a cloud controller"), ContainSubstring(setting)))
	g.Expect(after(50 * time.Minute).Record.Failure).To(HaveField("Message", And(HavePrefix("No cloud controller"), ContainSubstring(setting))))
}

package doctor

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

func TestLimits(t *testing.T) {
	reports := func(conditions []metav1.Condition) func(*world) {
		return func(w *world) {
			w.add(&infrav1.PowerLimit{
				ObjectMeta: metav1.ObjectMeta{Namespace: w.pool.Namespace, Name: "ups"}, Status: infrav1.PowerLimitStatus{Conditions: conditions},
			})
		}
	}
	run(t, []scenario{
		{"its signal is lost", reports(notReady(infrav1.SignalLostReason)), results{"power-limit": failed}, "PowerLimit lab/ups"},
		{"its ceiling cannot be met", reports(says(infrav1.MetCondition, "False", infrav1.ObstructedReason)), results{"power-limit": failed}, "describe powerlimit ups"},
		{"hosts on their way down are no fault", reports(says(infrav1.MetCondition, "False", infrav1.SheddingReason)), nil, ""},
	})
}

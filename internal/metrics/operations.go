package metrics

import (
	"time"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

var methods = []infrav1.PowerMethod{
	infrav1.MethodRedfish, infrav1.MethodIPMI, infrav1.MethodHetznerRobot, infrav1.MethodHTTP,
	infrav1.MethodWakeOnLAN, infrav1.MethodSSH, infrav1.MethodNodePod, infrav1.MethodJob,
}

// startOperations starts every series at 0, since rate() would miss the call that gave birth to one.
func (c *Collector) startOperations() {
	for _, method := range methods {
		c.operationDuration.WithLabelValues(string(method))
		for _, operation := range power.Operations {
			c.operations.WithLabelValues(string(method), string(operation), success)
			c.operations.WithLabelValues(string(method), string(operation), failure)
		}
	}
}

// Ended implements power.Tally.
func (c *Collector) Ended(method infrav1.PowerMethod, operation power.Operation, succeeded bool) {
	result := failure
	if succeeded {
		result = success
	}
	c.operations.WithLabelValues(string(method), string(operation), result).Inc()
}

// Took implements power.Tally.
func (c *Collector) Took(method infrav1.PowerMethod, duration time.Duration) {
	c.operationDuration.WithLabelValues(string(method)).Observe(duration.Seconds())
}

// Package metrics holds the manager's Prometheus metrics. This file declares
// every one. Their names and labels are a public interface, as the API is.
package metrics

import "github.com/prometheus/client_golang/prometheus"

// The state of the manager, its pools and its hosts, read at each scrape.
var (
	buildInfo = gauge("powerhost_build_info",
		"Always 1, with the manager's version.", "version")
	leader = gauge("powerhost_leader",
		"1 while this manager acts on hosts, and 0 while it stands by. Only the leader reports hosts and pools.")

	hostCount = gauge("powerhost_hosts",
		"Hosts by pool and state. Each host is counted once.", "namespace", "pool", "state")
	poolTargetSize = gauge("powerhost_pool_target_size",
		"The replicas that a pool should have.", "namespace", "pool")
	poolCurrentSize = gauge("powerhost_pool_current_size",
		"A pool's Machines that have a Node and are not being deleted.", "namespace", "pool")
	poolCondition = gauge("powerhost_pool_condition",
		"1 if a condition of a PowerPool is true, and otherwise 0.", "namespace", "pool", "powerpool", "condition", "reason")

	limitCondition = gauge("powerhost_limit_condition",
		"1 if a condition of a PowerLimit is true, and otherwise 0.", "namespace", "limit", "condition", "reason")
	limitAwakeHosts = gauge("powerhost_limit_awake_hosts",
		"The hosts of a PowerLimit that have power.", "namespace", "limit")
	limitMaxAwakeHosts = gauge("powerhost_limit_max_awake_hosts",
		"A PowerLimit's maxAwakeHosts, whether or not it holds.", "namespace", "limit")
	limitWatts = gauge("powerhost_limit_watts",
		"What the hosts with power count for under a PowerLimit's maxWatts.", "namespace", "limit")
	limitMaxWatts = gauge("powerhost_limit_max_watts",
		"A PowerLimit's maxWatts, whether or not it holds.", "namespace", "limit")

	// No other series of a host has its pool, so that a change of pool starts no counter again.
	hostInfo = gauge("powerhost_host_info",
		"Always 1, with a host's pool, Cluster, Node and mode.", "namespace", "host", "pool", "cluster_name", "node", "mode")
	hostState = gauge("powerhost_host_state",
		"Always 1, with the state that a host is in.", "namespace", "host", "state")
	hostCondition = gauge("powerhost_host_condition",
		"1 if a condition of a host is true, and otherwise 0.", "namespace", "host", "condition", "reason")
	hostPower = gauge("powerhost_host_power_watts",
		"What a host draws: its meter's last reading, or else its declared draw when idle or asleep.", "namespace", "host", "source")
	hostPowerSaved = gauge("powerhost_host_power_saved_watts",
		"A host's idle draw less its draw asleep while it sleeps, and otherwise 0.", "namespace", "host", "source")
	hostAsleep = counter("powerhost_host_asleep_seconds_total",
		"The time that a host has slept. It outlives the manager.", "namespace", "host")
	hostCycles = counter("powerhost_host_power_cycles_total",
		"The times that the provider has put a host to sleep. It outlives the manager.", "namespace", "host")
	hostEnergySaved = counter("powerhost_host_energy_saved_joules_total",
		"The time that a host has slept, multiplied by its idle draw less its draw asleep. It outlives the manager.", "namespace", "host", "source")

	stateMetrics = []metric{buildInfo, leader, hostCount, poolTargetSize, poolCurrentSize, poolCondition,
		limitCondition, limitAwakeHosts, limitMaxAwakeHosts, limitWatts, limitMaxWatts,
		hostInfo, hostState, hostCondition, hostPower, hostPowerSaved, hostAsleep, hostCycles, hostEnergySaved}
)

// events count what has happened since the manager started.
type events struct {
	wakeDuration, sleepDuration, operationDuration *prometheus.HistogramVec
	operations                                     *prometheus.CounterVec
}

func newEvents() events {
	return events{
		wakeDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "powerhost_wake_duration_seconds", Help: "The time from the first wake signal to a Ready Node.",
			Buckets: []float64{2.5, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 450, 600, 900, 1800},
		}, []string{"namespace", "pool"}),
		sleepDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "powerhost_sleep_duration_seconds", Help: "The time from the request to sleep to its confirmation.",
			Buckets: []float64{2.5, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 600},
		}, []string{"namespace", "pool"}),
		operations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "powerhost_operations_total", Help: "Calls of power methods, by what they asked and how they ended.",
		}, []string{"method", "operation", "result"}),
		operationDuration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "powerhost_operation_duration_seconds", Help: "How long a power method's device, host or pod took over a call.",
			Buckets: []float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 45, 90, 300},
		}, []string{"method"}),
	}
}

func (e events) all() []prometheus.Collector {
	return []prometheus.Collector{e.wakeDuration, e.sleepDuration, e.operations, e.operationDuration}
}

// The values of the label result.
const (
	success = "Success"
	failure = "Failure"
)

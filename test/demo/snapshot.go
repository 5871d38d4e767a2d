package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/sim"
)

// row sets a host's simulated hardware beside what the provider and Cluster API say of it.
type row struct {
	host     string
	hardware sim.State
	state    infrav1.HostState
	machine  string
	phase    clusterv1.MachinePhase
}

var heading = row{host: "HOST", hardware: "HARDWARE", state: "POWERHOST", machine: "MACHINE", phase: "PHASE"}

// String has fixed columns, so that lines printed at different times align.
func (r row) String() string {
	return fmt.Sprintf("%-8s %-13s %-10s %-20s %s",
		r.host, r.hardware, cmp.Or(r.state, "-"), cmp.Or(r.machine, "-"), cmp.Or(r.phase, "-"))
}

func (r row) working() bool {
	return r.hardware == sim.Up && r.state == infrav1.StateAwake && r.phase == clusterv1.MachinePhaseRunning
}

func (r row) asleep() bool {
	return r.hardware == sim.Off && r.state == infrav1.StateAsleep && r.machine == ""
}

// snapshot is the state of the demo at one moment.
type snapshot struct {
	rows      []row
	machines  int
	connected bool
	// complaints are the conditions that may explain why a step does not finish.
	complaints []string
}

// lacks says what keeps the pool from being settled at a size, or returns nil.
func (s snapshot) lacks(replicas int) error {
	if !s.connected {
		return errors.New("the Cluster is not connected to its control plane")
	}
	var working, asleep int
	for _, r := range s.rows {
		switch {
		case r.working():
			working++
		case r.asleep():
			asleep++
		}
	}
	if s.machines != replicas || working != replicas || asleep != len(s.rows)-replicas {
		return fmt.Errorf("want %d Machines on as many awake hosts and %d hosts asleep, have %d Machines, %d hosts running one and %d asleep",
			replicas, len(s.rows)-replicas, s.machines, working, asleep)
	}
	return nil
}

func (s snapshot) printTable(out io.Writer) {
	fmt.Fprintf(out, "\n%8s %s\n", "", heading)
	for _, r := range s.rows {
		fmt.Fprintf(out, "%8s %s\n", "", r)
	}
}

package main

import (
	"context"
	"fmt"
	"io"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab"
)

const gpuPod = `apiVersion: v1
kind: Pod
metadata: {name: train, namespace: default}
spec:
  restartPolicy: Never
  containers:
  - {name: train, image: none, resources: {limits: {nvidia.com/gpu: 1}}}
`

// web has pods of which no two fit one host.
const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: none, resources: {requests: {cpu: 3}}}
`

var stepTimeoutFlag = "--timeout=" + stepTimeout.String()

// stage is where the stories play. Each begins with every host asleep.
type stage struct {
	lab     *lab.Lab
	watcher *watcher
	out     io.Writer
}

func (s stage) kubectl(ctx context.Context, args ...string) (string, error) {
	return s.lab.Kubectl(ctx, "", args...)
}

// followPod shows a pod waking the one host that it fits, which sleeps again once the pod has ended.
func (s stage) followPod(ctx context.Context, endPod func()) error {
	fmt.Fprintln(s.out, "\n== A pod appears that asks for a GPU")
	if err := s.lab.Apply(ctx, gpuPod); err != nil {
		return err
	}
	if err := s.watcher.await(ctx, 1); err != nil {
		return err
	}
	if err := s.awaitPod(ctx, corev1.PodRunning); err != nil {
		return err
	}

	fmt.Fprintln(s.out, "\n== The pod ends")
	endPod()
	if err := s.awaitPod(ctx, corev1.PodSucceeded); err != nil {
		return err
	}
	return s.watcher.await(ctx, 0)
}

func (s stage) awaitPod(ctx context.Context, phase corev1.PodPhase) error {
	node, err := s.kubectl(ctx, "--namespace=default", "wait", "pod/train", "--for=jsonpath={.status.phase}="+string(phase),
		stepTimeoutFlag, "--output=jsonpath={.spec.nodeName}")
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\nPod train is %s on %s\n", phase, node)
	return nil
}

func (s stage) scaleByHand(ctx context.Context) error {
	fmt.Fprintln(s.out, "\n== With scaling: Manual, the replicas are yours to set")
	if _, err := s.kubectl(ctx, "--namespace="+namespace, "patch", "powerpool", poolName, "--type=merge",
		`--patch={"spec":{"scaling":"Manual","unneededSeconds":null}}`); err != nil {
		return err
	}
	// Until the provider has seen that, it could undo the first step. kubectl waits for a condition of the new generation.
	if _, err := s.kubectl(ctx, "--namespace="+namespace, "wait", "powerpool/"+poolName, "--for=condition=Ready", stepTimeoutFlag); err != nil {
		return err
	}
	for _, replicas := range []int{4, 1, 0} {
		scale := "--replicas=" + strconv.Itoa(replicas)
		fmt.Fprintf(s.out, "\n== kubectl scale machinedeployment %s %s\n", poolName, scale)
		if _, err := s.kubectl(ctx, "--namespace="+namespace, "scale", "machinedeployment", poolName, scale); err != nil {
			return err
		}
		if err := s.watcher.await(ctx, replicas); err != nil {
			return err
		}
	}
	return nil
}

// pose takes the picture once each host has been timed, and while pods keep some awake.
func (s stage) pose(ctx context.Context, folder string) error {
	for _, replicas := range []int{hostCount, 2} {
		fmt.Fprintf(s.out, "\n== A Deployment has %d pods that each fill a host\n", replicas)
		if err := s.lab.Apply(ctx, fmt.Sprintf(web, replicas)); err != nil {
			return err
		}
		if err := s.watcher.await(ctx, replicas); err != nil {
			return err
		}
	}
	return takePicture(ctx, s.lab, s.out, folder)
}

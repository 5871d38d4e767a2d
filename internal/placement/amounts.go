package placement

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Size is millicores and bytes.
type Size struct{ CPU, Memory int64 }

func (s Size) plus(other Size) Size { return Size{s.CPU + other.CPU, s.Memory + other.Memory} }

// Amounts is a ResourceList that is quick to add up. Its map is never changed, so copies may share it.
type Amounts struct {
	Size
	Pods  int64
	Other map[corev1.ResourceName]int64
}

const devicePrefix = "devices/"

// DeviceResource stands for the devices of a DRA driver.
func DeviceResource(driver string) corev1.ResourceName {
	return corev1.ResourceName(devicePrefix + driver)
}

func isDevice(name corev1.ResourceName) bool { return strings.HasPrefix(string(name), devicePrefix) }

func devicesAmong(list corev1.ResourceList) Amounts {
	devices := amountsOf(list).Other
	maps.DeleteFunc(devices, func(name corev1.ResourceName, _ int64) bool { return !isDevice(name) })
	return Amounts{Other: devices}
}

func amountsOf(list corev1.ResourceList) (a Amounts) {
	for name, amount := range list {
		switch {
		case name == corev1.ResourceCPU:
			a.CPU = amount.MilliValue()
		case name == corev1.ResourceMemory:
			a.Memory = amount.Value()
		case name == corev1.ResourcePods:
			a.Pods = amount.Value()
		case amount.Sign() > 0:
			a = a.plus(Amounts{Other: map[corev1.ResourceName]int64{name: amount.Value()}})
		}
	}
	return a
}

func (a Amounts) plus(b Amounts) Amounts {
	sum := Amounts{Size: a.Size.plus(b.Size), Pods: a.Pods + b.Pods, Other: a.Other}
	if len(b.Other) > 0 {
		sum.Other = maps.Clone(b.Other)
		for name, amount := range a.Other {
			sum.Other[name] += amount
		}
	}
	return sum
}

// Of returns one of the amounts.
func (a Amounts) Of(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return a.CPU
	case corev1.ResourceMemory:
		return a.Memory
	case corev1.ResourcePods:
		return a.Pods
	default:
		return a.Other[name]
	}
}

// All yields those that are not zero, always in the same order.
func (a Amounts) All() iter.Seq2[corev1.ResourceName, int64] {
	return func(yield func(corev1.ResourceName, int64) bool) {
		names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
		if len(a.Other) > 0 {
			names = append(names, slices.Sorted(maps.Keys(a.Other))...)
		}
		for _, name := range names {
			if amount := a.Of(name); amount > 0 && !yield(name, amount) {
				return
			}
		}
	}
}

// over reports whether a request does not fit. A Node that is overfull still takes a pod that asks for nothing.
func over(request, taken, capacity int64) bool { return request > 0 && taken+request > capacity }

// holds reports whether a request fits beside what is taken.
func (a *Amounts) holds(request, taken *Amounts) bool {
	if over(request.CPU, taken.CPU, a.CPU) || over(request.Memory, taken.Memory, a.Memory) || over(request.Pods, taken.Pods, a.Pods) {
		return false
	}
	for name, amount := range request.Other {
		if over(amount, taken.Other[name], a.Other[name]) {
			return false
		}
	}
	return true
}

func quantity(name corev1.ResourceName, amount int64) string {
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	}
	return resource.NewQuantity(amount, resource.BinarySI).String()
}

// The share of a Node, in percent, that pods are packed into where some headroom is to be left.
const (
	CPULimit    = 75
	MemoryLimit = 85
)

func withHeadroom(capacity Size) Size {
	return Size{capacity.CPU * CPULimit / 100, capacity.Memory * MemoryLimit / 100}
}

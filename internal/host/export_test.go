package host

import (
	"slices"
	"testing"
)

// Safeguards names each check of the gate, and each hazard of the guard.
func Safeguards() (names []string) {
	for _, c := range gate {
		names = append(names, c.name)
	}
	for _, h := range hazards {
		names = append(names, h.name)
	}
	return names
}

// Remove takes a safeguard out of the product until the test ends.
func Remove(t *testing.T, name string) {
	t.Helper()
	allChecks, allHazards := gate, hazards
	t.Cleanup(func() { gate, hazards = allChecks, allHazards })
	gate = slices.DeleteFunc(slices.Clone(gate), func(c check) bool { return c.name == name })
	hazards = slices.DeleteFunc(slices.Clone(hazards), func(h hazard) bool { return h.name == name })
}

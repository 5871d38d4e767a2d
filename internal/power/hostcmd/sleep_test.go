package hostcmd

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestSystemdsRefusalsAreToldFromPassingOnes(t *testing.T) {
	for said, unsupported := range map[string]bool{
		"Failed to suspend system via logind: Sleep verb not supported":                                                       true,
		"Call to Suspend failed: Sleep verb 'suspend' is disabled by config":                                                  true,
		"Call to Hibernate failed: Not enough suitable swap space for hibernation available":                                  true,
		"Call to Hibernate failed: Specified resume device is missing or is not an active swap device":                        true,
		"Call to Hibernate failed: Invalid resume config: resume= is not populated yet resume_offset= is":                     true,
		"Call to Hibernate failed: Not running on EFI and resume= is not set. No available method to resume from hibernation": true,
		"Call to Suspend failed: Interactive authentication required.":                                                        false,
		`Operation inhibited by "backup" (PID 4242 "restic", user root)`:                                                      false,
	} {
		NewWithT(t).Expect(Unsupported(said)).To(Equal(unsupported), said)
	}
}

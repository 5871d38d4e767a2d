package v1alpha1

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestOverrideDecidesTheModeUntilItEnds(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		override, until string
		want            HostMode
		invalid         bool
	}{
		"none":                   {want: ModeAlwaysOff},
		"only an end":            {until: "soon", want: ModeAlwaysOff},
		"as typed in a hurry":    {override: " alwayson\n", want: ModeAlwaysOn},
		"not yet over":           {override: "Auto", until: "2030-01-01T13:00:01+01:00", want: ModeAuto},
		"just over":              {override: "Auto", until: "2030-01-01T13:00:00+01:00", want: ModeAlwaysOff},
		"a mode that is not":     {override: "On", want: ModeUnmanaged, invalid: true},
		"a time without a zone":  {override: "Auto", until: "2030-01-01 18:00", want: ModeUnmanaged, invalid: true},
		"a bad mode that's over": {override: "On", until: "2029-01-01T00:00:00Z", want: ModeAlwaysOff},
	} {
		t.Run(name, func(t *testing.T) {
			host := &PowerHost{Spec: PowerHostSpec{Mode: ModeAlwaysOff}}
			host.Annotations = map[string]string{OverrideAnnotation: test.override, OverrideUntilAnnotation: test.until}
			mode, _, err := host.Mode(noon)
			g := NewWithT(t)
			g.Expect(mode).To(Equal(test.want))
			g.Expect(err != nil).To(Equal(test.invalid))
		})
	}
}

package sheet

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestEachNotationReadsOnlyItsOwnNumbers(t *testing.T) {
	const none = -1
	for text, want := range map[string][]float64{
		"60": {60, 60}, "0.450": {0.45, none}, "0,450": {none, 0.45}, ".5": {0.5, none}, "1.200": {1.2, 1200}, "1,200.5": {1200.5, none},
		"1\u202f200,5": {none, 1200.5}, "1'200": {1200, 1200}, "1,5E+03": {none, 1500}, "12,34,5": {none, none}, "0x10": {none, none}, "Inf": {none, none}, "": {none, none},
	} {
		var got []float64
		for _, notation := range Notations {
			number, is := notation.Read(text)
			if !is {
				number = none
			}
			got = append(got, number)
		}
		NewWithT(t).Expect(got).To(Equal(want), text)
	}
}

package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestPictureKeepsColumnsAndColoursAndEscapesText(t *testing.T) {
	NewWithT(t).Expect(renderSVG("a b  \x1b[32mAwake\x1b[0m  <0.01 Wh\n")).To(ContainSubstring(`<text x="18" y="33">a b</text>
<text x="63" y="33" fill="#3fb950">Awake</text>
<text x="126" y="33">&lt;0.01 Wh</text>
`))
}

package power

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestLoginIsReadAsEditorsSaveItAndNeverPrinted(t *testing.T) {
	g := NewWithT(t)
	for _, saved := range []string{" pa ss ", " pa ss \n", " pa ss \r\n", "\ufeff pa ss \r\n\r\n"} {
		login, err := ParseLogin("bmc", map[string][]byte{"username": []byte("admin \n"), "password": []byte(saved)})
		g.Expect(login, err).To(And(HaveField("Username", "admin"), HaveField("Password", " pa ss ")))
		g.Expect(fmt.Sprintf("%v %+v %#v", login, login, login)).NotTo(ContainSubstring("pa ss"))
	}
	g.Expect(ParseLogin("bmc", map[string][]byte{"username": nil})).Error().To(MatchError(ContainSubstring(`no key "password"`)))
	for _, saved := range []string{"two\nlines", "\xff\xfep\x00w\x00"} {
		g.Expect(ParseLogin("bmc", map[string][]byte{"username": nil, "password": []byte(saved)})).Error().To(MatchError(ContainSubstring("one line of UTF-8")))
	}
}

package report

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/ledger"
)

// slept is at a saving of 100 W.
func slept(hours, cycles int64) infrav1.Saved {
	return infrav1.Saved{AsleepSeconds: 3600 * hours, Cycles: cycles, DeclaredJoules: 100 * 3600 * hours}
}

// account has slept 10 hours in January, 20 in February, and so many before months were counted.
func account(host, pool string, earlier int64) ledger.Account {
	a := ledger.Account{Namespace: "power", PowerHostArchiveSpec: infrav1.PowerHostArchiveSpec{HostName: host, ClusterName: "home", Pool: pool, Total: slept(30+earlier, 3)}}
	a.Months = []infrav1.MonthSaved{{Month: "2030-01", Saved: slept(10, 1)}, {Month: "2030-02", Saved: slept(20, 2)}}
	return a
}

func priced(currency string) map[types.NamespacedName]*infrav1.Price {
	home := infrav1.PowerCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "power", Name: "home"}}
	home.Spec.Price = &infrav1.Price{PerKilowattHour: resource.MustParse("0.30"), Currency: currency}
	return options{}.prices(nil, []infrav1.PowerCluster{home})
}

func TestReportSumsByHostPoolAndMonthWithDeletedHostsAndEarlierSavings(t *testing.T) {
	accounts := []ledger.Account{account("a", "gpu", 100), account("b", "gpu", 0), account("c", "small", 0)}
	accounts[1].Deleted = true
	g, all := NewWithT(t), newReport(accounts, priced("EUR"), "")
	var lines []string
	for line := range strings.Lines(all.text(plugin.Page{}, false)) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	g.Expect(lines).To(Equal([]string{
		"HOST POOL HOURS-ASLEEP CYCLES KWH MONEY", "a gpu 130.0 3 13.00 declared 3.90 EUR", "b (deleted) gpu 30.0 3 3.00 declared 0.90 EUR", "c small 30.0 3 3.00 declared 0.90 EUR", "",
		"POOL HOURS-ASLEEP CYCLES KWH MONEY", "gpu 160.0 6 16.00 declared 4.80 EUR", "small 30.0 3 3.00 declared 0.90 EUR", "",
		"MONTH HOURS-ASLEEP CYCLES KWH MONEY", "(earlier) 100.0 0 10.00 declared 3.00 EUR", "2030-01 30.0 3 3.00 declared 0.90 EUR", "2030-02 60.0 6 6.00 declared 1.80 EUR",
		"total 190.0 9 19.00 declared 5.70 EUR",
	}))

	january, february := newReport(accounts, priced("EUR"), "2030-01"), newReport(accounts, priced("EUR"), "2030-02")
	g.Expect(february.Total).To(And(HaveField("HoursAsleep", 60.), HaveField("Money", HaveValue(Equal(1.8)))))
	g.Expect(february.Notes).To(BeEmpty())
	g.Expect(january.Notes).To(ConsistOf(ContainSubstring("is in no month")))
}

func TestWhatIsUnknownIsAbsentAndNamed(t *testing.T) {
	g, unmetered := NewWithT(t), ledger.Account{PowerHostArchiveSpec: infrav1.PowerHostArchiveSpec{HostName: "b", Total: infrav1.Saved{AsleepSeconds: 3600}}}
	accounts := []ledger.Account{unmetered, account("a", "gpu", 0)}
	r := newReport(accounts, nil, "")
	g.Expect(r.Hosts).To(HaveExactElements(HaveField("KilowattHours", BeNil()), HaveField("Money", BeNil())))
	g.Expect(r.Notes).To(HaveExactElements(ContainSubstring("sleep of b. Set spec.watts"), ContainSubstring("No money is counted for a.")))
	g.Expect(newReport(accounts, options{price: new(2.)}.prices(accounts, nil), "").Total.Money).To(HaveValue(Equal(6.)))
}

func TestCurrenciesAreNotAddedUp(t *testing.T) {
	abroad, prices := account("b", "gpu", 0), priced("EUR")
	abroad.Namespace = "abroad"
	prices[types.NamespacedName{Namespace: "abroad", Name: "home"}] = &infrav1.Price{PerKilowattHour: resource.MustParse("30"), Currency: "JPY"}
	r := newReport([]ledger.Account{account("a", "gpu", 0), abroad}, prices, "")
	NewWithT(t).Expect(r).To(And(HaveField("Total.Money", BeNil()), HaveField("Notes", ConsistOf(ContainSubstring("EUR")))))
}

func TestTextInTheCSVCannotBecomeAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"EUR": "EUR", "=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "a;=1": "a;'=1", `a,"b`: `a,"b`,
	} {
		g, r := NewWithT(t), newReport([]ledger.Account{account(text, "gpu", 0)}, priced(text), "2030-01")
		var out strings.Builder
		g.Expect(r.writeCSV(&out)).To(Succeed())
		g.Expect(csv.NewReader(strings.NewReader(out.String())).ReadAll()).To(HaveExactElements(
			HaveLen(12), []string{"2030-01", "power", "home", "gpu", want, "false", "10", "1", "1", "Declared", "0.3", want}))
	}
	for _, text := range []string{"\t=1", "\r=1", "\n=1", " =1"} {
		NewWithT(t).Expect(inert(text)).NotTo(MatchRegexp(`^\s*=|[\t\r\n]`))
	}
}

func TestABadMonthIsRefused(t *testing.T) {
	now := time.Date(2030, 2, 10, 0, 0, 0, 0, time.UTC)
	for month, want := range map[string]OmegaMatcher{
		"2030-02": Succeed(), "2030-03": MatchError(ContainSubstring("has not begun")), "02/2030": MatchError(ContainSubstring("such as 2030-02")), "": HaveOccurred(),
	} {
		NewWithT(t).Expect(options{month: month}.check(true, now)).To(want, month)
	}
}

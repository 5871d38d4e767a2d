package ledger

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/fleet"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

var newYearsEve = time.Date(2027, 12, 31, 23, 0, 0, 0, time.UTC)

// sleeper has slept since New Year's Eve, and for 100 s before months were counted.
func sleeper(name string) survey.Host {
	return survey.Host{Host: fleet.Host{
		PowerHost: &infrav1.PowerHost{ObjectMeta: metav1.ObjectMeta{Namespace: "power", Name: name}},
		Record: &infrav1.PowerHostRecord{Spec: infrav1.PowerHostRecordSpec{
			Ledger: Open(infrav1.Ledger{}, newYearsEve),
			Savings: infrav1.Savings{
				AsleepSeconds: 100, DeclaredJoules: new(int64(900)), Since: metav1.NewTime(newYearsEve.In(time.FixedZone("", 7200))),
				Watts: new(resource.MustParse("10")), Source: infrav1.WattsMeasured,
			},
		}},
	}}
}

func TestSleepIsSplitAtEachMonthOfUTCAndWhatCameBeforeIsKept(t *testing.T) {
	g := NewWithT(t)
	account := Accounts([]survey.Host{sleeper("a")}, nil, time.Date(2028, 3, 1, 0, 0, 30, 0, time.UTC))[0]
	month := func(name string, seconds int64) infrav1.MonthSaved {
		return infrav1.MonthSaved{Month: name, Saved: infrav1.Saved{AsleepSeconds: seconds, MeasuredJoules: 10 * seconds}}
	}
	g.Expect(account.Months).To(HaveExactElements(month("2027-12", 3600), month("2028-01", 31*86400), month("2028-02", 29*86400), month("2028-03", 30)))
	g.Expect(account.Earlier()).To(Equal(infrav1.Saved{AsleepSeconds: 100, DeclaredJoules: 900}))
}

func TestMonthsThatAreDroppedStayInTheTotal(t *testing.T) {
	g := NewWithT(t)
	now := newYearsEve.AddDate(3, 0, 0)
	account := Accounts([]survey.Host{sleeper("a")}, nil, now)[0]
	g.Expect(account.Months).To(And(HaveLen(MonthsKept), ContainElement(HaveField("Month", "2028-12"))))
	g.Expect(account.Total.AsleepSeconds).To(BeEquivalentTo(100 + now.Sub(newYearsEve).Seconds()))
}

func TestHostThatIsBackFromABackupCountsOnceAndLosesNothing(t *testing.T) {
	g := NewWithT(t)
	deleted := newYearsEve.Add(10 * time.Hour)
	archives := []infrav1.PowerHostArchive{*Archive(sleeper("a"), deleted)}
	restored := sleeper("a")
	restored.Record.Spec.Savings.Since = metav1.NewTime(newYearsEve.AddDate(0, 0, 40))
	accounts := Accounts([]survey.Host{restored}, archives, newYearsEve.AddDate(0, 0, 40).Add(time.Hour))
	g.Expect(accounts).To(ConsistOf(And(HaveField("Deleted", false), HaveField("PowerHostArchiveSpec.Total.AsleepSeconds", BeNumerically(">=", 11*3600)))))

	another := sleeper("a")
	another.Record.Spec.Ledger.Opened = metav1.NewTime(deleted)
	g.Expect(Accounts([]survey.Host{another}, archives, deleted)).To(HaveExactElements(HaveField("Deleted", false), HaveField("Deleted", true)))
}

func TestArchiveOfAnyHostHasAValidName(t *testing.T) {
	for _, name := range []string{"a", strings.Repeat("a.", 126) + "a", strings.Repeat("a-", 126) + "a", "a" + strings.Repeat("a.", 125) + "aa"} {
		NewWithT(t).Expect(validation.IsDNS1123Subdomain(Archive(sleeper(name), newYearsEve).Name)).To(BeEmpty())
	}
}

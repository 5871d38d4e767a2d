package ledger

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/survey"
)

// Archive returns what is to be kept of a host, if it were deleted now.
func Archive(host survey.Host, now time.Time) *infrav1.PowerHostArchive {
	spec := infrav1.PowerHostArchiveSpec{HostName: host.Name, ClusterName: host.ClusterName()}
	if host.Pool != nil {
		spec.Pool = host.Pool.GetName()
	}
	if record := host.Record; record != nil {
		savings, ledger := Settle(record.Spec.Savings, record.Spec.Ledger, now)
		spec.Total, spec.Ledger = totals(savings), Open(ledger, record.CreationTimestamp.Time)
		spec.Total.Cycles = record.Spec.Cycles.Total
	}
	suffix := fmt.Sprintf("-%.5x", sha256.Sum256(fmt.Append(nil, host.Name, " ", spec.Opened.Unix())))
	name := strings.TrimRight(host.Name[:min(len(host.Name), validation.DNS1123SubdomainMaxLength-len(suffix))], ".") + suffix
	return &infrav1.PowerHostArchive{ObjectMeta: metav1.ObjectMeta{Namespace: host.Namespace, Name: name}, Spec: spec}
}

// Merge adds to one what an older copy of the same ledger has beyond it. There are two
// while a host is being deleted, and once a backup has brought back a host that was.
func Merge(into, older *infrav1.PowerHostArchiveSpec) {
	into.Total, into.Months = greater(into.Total, older.Total), slices.Clone(into.Months)
	for _, month := range older.Months {
		into.Months = change(into.Months, month, greater)
	}
	var booked infrav1.Saved
	for _, month := range into.Months {
		booked = Sum(booked, month.Saved)
	}
	into.Total = greater(into.Total, booked)
}

// Account is what one host has saved up to some moment.
type Account struct {
	Namespace string
	infrav1.PowerHostArchiveSpec
	Deleted bool
}

// Accounts returns those of the hosts, and after them those of the hosts that have been deleted. Nothing is in two.
func Accounts(hosts []survey.Host, archives []infrav1.PowerHostArchive, now time.Time) []Account {
	var accounts []Account
	live := map[types.NamespacedName]int{}
	for i, host := range hosts {
		archive := Archive(host, now)
		live[types.NamespacedName{Namespace: archive.Namespace, Name: archive.Name}] = i
		accounts = append(accounts, Account{Namespace: host.Namespace, PowerHostArchiveSpec: archive.Spec})
	}
	for i := range archives {
		archive := &archives[i]
		if same, found := live[types.NamespacedName{Namespace: archive.Namespace, Name: archive.Name}]; found {
			Merge(&accounts[same].PowerHostArchiveSpec, &archive.Spec)
		} else {
			accounts = append(accounts, Account{Namespace: archive.Namespace, PowerHostArchiveSpec: archive.Spec, Deleted: true})
		}
	}
	return accounts
}

// Earlier returns what is in no month: it was saved before months were counted, or before those that are kept.
func (a *Account) Earlier() infrav1.Saved {
	earlier := a.Total
	for _, month := range a.Months {
		earlier = Less(earlier, month.Saved)
	}
	return earlier
}

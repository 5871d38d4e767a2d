package inventory

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
)

// poolLabel is the label that the templates select hosts by.
const poolLabel = "pool"

// inventory is what was read from one file.
type inventory struct {
	options
	report
	entries []*entry
	owners  map[string]*entry
	// pools holds the first spelling of each pool, by its lower case.
	pools map[string]value
	// logins holds what Servers have said of each SSH Secret.
	logins map[string]*login
}

// entry is one host. A field at fault stays empty, so that the others can still be compared.
type entry struct {
	line   int
	host   infrav1.PowerHost
	secret *corev1.Secret
	// remarks go above the host. They name no line, so that the output does not depend on the file's layout.
	remarks []string
}

// value is a piece of the file, with the column or field that holds it.
type value struct {
	line        int
	field, text string
}

func newInventory(o options) *inventory {
	return &inventory{
		options: o, report: report{noted: sets.New[string]()},
		owners: map[string]*entry{}, pools: map[string]value{}, logins: map[string]*login{},
	}
}

// need returns a value as clean spells it, or reports why it cannot and returns "".
func (i *inventory) need(v value, clean func(string) (string, error)) string {
	if v.text == "" {
		i.fault(v.line, "%s is missing", v.field)
		return ""
	}
	text, err := clean(v.text)
	if err != nil {
		i.fault(v.line, "%s %v", v.field, err)
		return ""
	}
	return text
}

// may is need for an optional value.
func (i *inventory) may(v value, clean func(string) (string, error)) string {
	if v.text == "" {
		return ""
	}
	return i.need(v, clean)
}

func (i *inventory) add(e *entry, pool value) {
	if name := cmp.Or(i.may(pool, cleanLabel), i.pool); name == "" {
		i.note("Hosts that name no pool get no label " + poolLabel + ", so a pool that selects by it will not claim them. Pass --pool to give them one.")
	} else {
		i.setPool(e, value{pool.line, pool.field, name})
	}
	i.refuseDuplicates(e)
	i.entries = append(i.entries, e)
}

func (i *inventory) setPool(e *entry, pool value) {
	key := strings.ToLower(pool.text)
	if first, seen := i.pools[key]; !seen {
		i.pools[key] = pool
	} else if first.text != pool.text {
		i.fault(pool.line, "pool %s differs only in case from %s on line %d, and would be another pool; spell them alike", quote(pool.text), quote(first.text), first.line)
	}
	if e.host.Labels == nil {
		e.host.Labels = map[string]string{}
	}
	e.host.Labels[poolLabel] = pool.text
}

// sharedBMCLogin is for a BMC whose password is not in the file.
func (i *inventory) sharedBMCLogin() infrav1.SecretReference {
	i.note("BMCs are logged in to with the keys username and password of the Secret " + i.bmcSecret + ". Create it, or name another with --bmc-secret.")
	return infrav1.SecretReference{Name: i.bmcSecret}
}

// sshLogin leaves the Secret's name to lookUp if neither the file nor a flag has it.
func (i *inventory) sshLogin(secret string) *infrav1.SSH {
	return &infrav1.SSH{CredentialsRef: infrav1.SecretReference{Name: cmp.Or(secret, i.sshSecret)}}
}

// documents puts each Secret before its host, which then never finds it missing.
func (i *inventory) documents() []manifest.Document {
	documents := make([]manifest.Document, 0, len(i.entries))
	for _, e := range i.entries {
		e.host.Namespace, e.host.Spec.ClusterName = i.namespace, i.cluster
		if ssh := e.host.Spec.Power.SSH; ssh != nil && ssh.CredentialsRef.Name == "" {
			ssh.CredentialsRef.Name = i.sshSecret
		}
		if e.secret != nil {
			e.secret.Namespace = i.namespace
			documents = append(documents, manifest.Document{Object: e.secret})
		}
		documents = append(documents, manifest.Document{Comment: strings.Join(e.remarks, "\n"), Object: &e.host})
	}
	return documents
}

// remark is for the reader of the YAML and, since that may be kubectl, for the terminal.
func (i *inventory) remark(e *entry, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	e.remarks = append(e.remarks, text)
	i.note(text)
}

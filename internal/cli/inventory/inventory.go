package inventory

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"iter"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/manifest"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

// poolLabel is the label that the templates select hosts by.
const poolLabel = "pool"

var apiVersionKey = regexp.MustCompile(`apiVersion["']?\s*:`)

// inventory is one pass over a file. It keeps no host, since a file may have a million.
type inventory struct {
	options
	sheet.Report
	// each is given every host, and hosts counts them.
	each  func(*inventory, *entry)
	hosts int
	// owners has the line of the first host with each identity, by its hash.
	owners map[uint64]int32
	seed   maphash.Seed
	// secrets are the names of those that are to be printed.
	secrets []value
	// strangers name the rows that are of no Node.
	strangers []string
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

func newInventory(o options, each func(*inventory, *entry)) *inventory {
	return &inventory{options: o, each: each, owners: map[uint64]int32{}, seed: maphash.MakeSeed(), pools: map[string]value{}, logins: map[string]*login{}}
}

// parse goes by content, since standard input has no extension.
func parse(text string, o options, each func(*inventory, *entry)) *inventory {
	found := newInventory(o, each)
	if apiVersionKey.MatchString(text) {
		found.readObjects(text)
	} else {
		found.readTable(text)
	}
	found.owners = nil
	return found
}

// need returns a value as clean spells it, or reports why it cannot and returns "".
func (i *inventory) need(v value, clean func(string) (string, error)) string {
	if v.text == "" {
		i.Fault(v.line, "%s is missing", v.field)
		return ""
	}
	text, err := clean(v.text)
	if err != nil {
		i.Fault(v.line, "%s %v", v.field, err)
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
	if name := cmp.Or(i.may(pool, cleanLabel), i.pool); name != "" {
		i.setPool(e, value{pool.line, pool.field, name})
	} else if i.nodeOf == nil {
		i.Note("Hosts that name no pool get no label " + poolLabel + ", so a pool that selects by it will not claim them. Pass --pool to give them one.")
	}
	if i.hosts++; e.secret != nil {
		i.secrets = append(i.secrets, value{line: e.line, text: e.secret.Name})
	}
	i.each(i, e)
}

func (i *inventory) setPool(e *entry, pool value) {
	key := strings.ToLower(pool.text)
	if first, seen := i.pools[key]; !seen {
		i.pools[key] = pool
	} else if first.text != pool.text {
		i.Fault(pool.line, "pool %s differs only in case from %s on line %d, and would be another pool; spell them alike", sheet.Quote(pool.text), sheet.Quote(first.text), first.line)
	}
	metav1.SetMetaDataLabel(&e.host.ObjectMeta, poolLabel, pool.text)
}

// sharedBMCLogin is for a BMC whose password is not in the file.
func (i *inventory) sharedBMCLogin() infrav1.SecretReference {
	i.Note("BMCs are logged in to with the keys username and password of the Secret " + i.bmcSecret + ". Create it, or name another with --bmc-secret.")
	return infrav1.SecretReference{Name: i.bmcSecret}
}

// sshLogin leaves the Secret's name to lookUp if neither the file nor a flag has it.
func (i *inventory) sshLogin(secret string) *infrav1.SSH {
	return &infrav1.SSH{CredentialsRef: infrav1.SecretReference{Name: cmp.Or(secret, i.sshSecret)}}
}

// documents puts each Secret before its host, which then never finds it missing.
func documents(text string, o options) iter.Seq[manifest.Document] {
	return func(yield func(manifest.Document) bool) {
		more := true
		parse(text, o, func(_ *inventory, e *entry) {
			e.host.Namespace, e.host.Spec.ClusterName = o.namespace, o.cluster
			if ssh := e.host.Spec.Power.SSH; ssh != nil && ssh.CredentialsRef.Name == "" {
				ssh.CredentialsRef.Name = o.foundSSHSecret
			}
			if e.secret != nil {
				e.secret.Namespace = o.namespace
				more = more && yield(manifest.Document{Object: e.secret})
			}
			more = more && yield(manifest.Document{Comment: strings.Join(e.remarks, "\n"), Object: &e.host})
		})
	}
}

// remark is for the reader of the YAML and, since that may be kubectl, for the terminal.
func (i *inventory) remark(e *entry, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	e.remarks = append(e.remarks, text)
	i.Note(text)
}

package inventory

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

var (
	ipmiFields = []string{"address", "username", "password"}
	// ownerLabel would have the tool that deployed the Server take the PowerHost for its own, and prune it.
	ownerLabel = regexp.MustCompile(`(^|\.)(app\.kubernetes\.io|applyset\.kubernetes\.io|fluxcd\.io|argoproj\.io|helm\.sh)/`)
)

// login is what Servers have said of one SSH Secret.
type login struct {
	user, namespace value
}

func (i *inventory) readServer(object mapping) {
	e := &entry{line: object.line}
	metadata := i.child(object, "metadata")
	e.host.Name = i.need(i.text(metadata, "name"), cleanName)
	pool := i.readLabels(e, i.child(metadata, "labels"))

	spec := i.child(object, "spec", "powerState", "type", "control")
	i.readPowerState(e, i.text(spec, "powerState"))
	control := i.child(spec, "control", "wol", "ipmi")
	wol := i.child(control, "wol", "address", "macAddress", "broadcastAddress", "port", "user", "sshSecretRef")
	bmc := i.child(control, "ipmi", ipmiFields...)
	hasWOL, hasIPMI := len(wol.fields) > 0, len(bmc.fields) > 0

	// The block that type does not name was never used, so nothing shows that it belongs to this machine.
	method := i.text(spec, "type")
	switch kind := strings.ToLower(method.text); {
	case kind == "" && hasWOL && hasIPMI:
		i.Fault(method.line, "spec.type is missing, and spec.control has both wol and ipmi; name one")
	case kind == "" && !hasWOL && !hasIPMI:
		i.Fault(method.line, "spec.control has neither wol nor ipmi, so the host could not be woken")
	case kind == "wol" || (kind == "" && hasWOL):
		i.readWOL(e, wol)
		if hasIPMI {
			i.remark(e, "Where spec.type is wol, spec.control.ipmi was not in use and is left out.")
		}
	case kind == "ipmi" || kind == "":
		i.readIPMI(e, bmc)
		i.addressBesideIPMI(e, wol)
	default:
		i.Fault(method.line, "spec.type %s is neither wol nor ipmi", sheet.Quote(method.text))
	}
	i.add(e, pool)
}

func (i *inventory) readLabels(e *entry, labels mapping) (pool value) {
	e.host.Labels = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(labels.fields)) {
		switch {
		case len(content.IsLabelKey(key)) > 0:
			i.Fault(labels.fields[key].Line, "metadata.labels has the key %s, which no label can have", sheet.Quote(key))
		case ownerLabel.MatchString(key):
			i.Note("The label " + key + " is left out: it says which tool owns the Server.")
		case key != poolLabel:
			e.host.Labels[key] = i.may(i.text(labels, key), cleanLabel)
		}
	}
	return i.text(labels, poolLabel)
}

// readPowerState leaves the mode at Auto. The autoscaler writes powerState, so it is a moment's
// wish, and AlwaysOn or AlwaysOff would switch the host on apply and pin it there.
func (i *inventory) readPowerState(e *entry, state value) {
	// A tool that follows YAML 1.1 rewrites on and off as booleans.
	spellings := map[string]string{"on": "on", "true": "on", "off": "off", "false": "off"}
	if word := spellings[strings.ToLower(state.text)]; word != "" {
		i.remark(e, "spec.powerState %q is not carried over: a PowerHost stays as it is until a Machine claims it.", word)
	} else if state.text != "" {
		i.Fault(state.line, "spec.powerState %s is neither on nor off", sheet.Quote(state.text))
	}
}

func (i *inventory) readWOL(e *entry, wol mapping) {
	power := &e.host.Spec.Power
	power.WakeOnLAN = &infrav1.WakeOnLAN{
		MACAddress:       i.need(i.text(wol, "macAddress"), cleanMAC),
		BroadcastAddress: i.may(i.text(wol, "broadcastAddress"), cleanIP),
		Port:             i.port(i.text(wol, "port")),
	}
	ref := i.child(wol, "sshSecretRef", "name", "namespace")
	var secret string
	if ref.fields != nil {
		secret = i.need(i.text(ref, "name"), cleanName)
	}
	power.SSH = i.sshLogin(secret)
	e.host.Spec.Address, power.SSH.Port = i.hostAndPort(i.text(wol, "address"))
	i.readLogin(e, i.text(wol, "user"), i.text(ref, "namespace"))
}

// hostAndPort allows for the port that bare-metal-controller needs in order to dial SSH.
func (i *inventory) hostAndPort(address value) (string, int32) {
	port := value{line: address.line, field: address.field + "'s port"}
	if host, digits, err := net.SplitHostPort(address.text); err == nil && !strings.Contains(address.text, "@") {
		address.text, port.text = host, digits
	}
	return i.need(address, cleanAddress), i.port(port)
}

// port is 0 for the default, there as here.
func (i *inventory) port(v value) int32 {
	port, _ := strconv.ParseInt(i.may(v, cleanPort), 10, 32)
	return int32(port)
}

// readLogin explains what a PowerHost has no field for: its Secret is in its own namespace, and holds the user's name.
func (i *inventory) readLogin(e *entry, user, namespace value) {
	name := e.host.Spec.Power.SSH.CredentialsRef.Name
	known := i.logins[name]
	if known == nil {
		known = &login{}
		i.logins[name] = known
	}
	subject := "The SSH Secret"
	if name != "" {
		subject = "The Secret " + name
	}
	agree := func(first *value, next value) {
		if *first = cmp.Or(*first, next); first.text != next.text {
			i.Fault(next.line, "%s %s differs from %s on line %d, but both hosts would use one Secret; give this one an sshSecretRef of another name",
				next.field, sheet.Quote(next.text), sheet.Quote(first.text), first.line)
		}
	}
	if namespace.text != "" {
		agree(&known.namespace, namespace)
		if namespace.text != i.namespace {
			i.remark(e, "%s must be in the namespace of the PowerHosts. Copy it from %s, unless that is the same.", subject, sheet.Quote(namespace.text))
		}
	}
	if user.text != "" {
		agree(&known.user, user)
		i.remark(e, "%s needs the key username with the value %q, in place of spec.control.wol.user.", subject, user.text)
	}
}

func (i *inventory) readIPMI(e *entry, bmc mapping) {
	method := &infrav1.IPMI{Address: i.need(i.text(bmc, "address"), cleanIPMI)}
	e.host.Spec.Power.IPMI = method
	username, password := i.text(bmc, "username"), i.verbatim(bmc, "password")
	password.text = strings.TrimRight(password.text, "\r\n")
	if password.text == "" {
		method.CredentialsRef = i.sharedBMCLogin()
		if username.text != "" {
			i.remark(e, "The Secret %s needs the key username with the value %q, in place of spec.control.ipmi.username.", i.bmcSecret, username.text)
		}
		return
	}
	method.CredentialsRef.Name = e.host.Name + "-ipmi"
	if len(method.CredentialsRef.Name) > content.DNS1123SubdomainMaxLength {
		i.Fault(e.line, "metadata.name is too long to name a Secret after it; shorten it")
	}
	e.secret = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: method.CredentialsRef.Name},
		Data:       map[string][]byte{"username": []byte(i.need(username, cleanCredential)), "password": []byte(i.need(password, cleanCredential))},
	}
	i.Note("The output holds Secrets with BMC passwords. Encrypt them before they go into git.")
}

// addressBesideIPMI finds what a Server of type ipmi need not have: the address of its operating system.
func (i *inventory) addressBesideIPMI(e *entry, wol mapping) {
	if len(wol.fields) > 0 {
		i.remark(e, "Where spec.type is ipmi, spec.control.wol was not in use and is left out, but for its address.")
	}
	if address := i.text(wol, "address"); address.text != "" {
		e.host.Spec.Address, _ = i.hostAndPort(address)
		return
	}
	e.host.Spec.Address = i.may(value{e.line, "spec.control.wol.address is missing, and the name", e.host.Name}, cleanAddress)
	i.remark(e, "A Server of type ipmi has no address for its operating system, so spec.address is its name. Correct that if it does not resolve.")
}

// checkSecretNames keeps a printed Secret from replacing one that hosts share.
func (i *inventory) checkSecretNames() {
	for _, name := range i.secrets {
		if name.text == i.bmcSecret || name.text == i.sshSecret || i.logins[name.text] != nil {
			i.Fault(name.line, "the password would go into the Secret %s, which is also named as a shared login; give that another name", name.text)
		}
	}
}

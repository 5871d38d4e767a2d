package inventory

import (
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

const (
	nameColumn, addressColumn, macColumn      = "name", "address", "mac"
	bmcColumn, fingerprintColumn              = "bmc", "fingerprint"
	poolColumn, rackColumn                    = poolLabel, "rack"
	idleColumn, asleepColumn, peakWattsColumn = "watts", "asleep watts", "peak watts"
)

var columns = []sheet.Column{
	{Name: nameColumn, Synonyms: [][]string{{"hostname", "nodename"}, {"node", "host", "device", "devicename"}}},
	{Name: addressColumn, Synonyms: [][]string{{"ip", "ipaddress"}, {"primaryip", "primaryipaddress"}, {"ipv4", "ipv4address", "primaryip4", "primaryipv4"}}},
	{Name: macColumn, Synonyms: [][]string{{"macaddress"}}},
	{Name: bmcColumn, Synonyms: [][]string{{"bmcaddress", "bmcip"}, {"bmcurl", "oobip", "oobipaddress", "outofbandip", "ipmi", "ipmiaddress", "ipmiip"}}},
	{Name: fingerprintColumn, Synonyms: [][]string{{"bmcfingerprint", "tlsfingerprint"}}},
	{Name: poolColumn},
	{Name: rackColumn, Synonyms: [][]string{{"rackname"}}},
	{Name: idleColumn, Synonyms: [][]string{{"idlewatts", "wattsidle"}}},
	{Name: asleepColumn, Synonyms: [][]string{{"wattsasleep", "sleepwatts"}}},
	{Name: peakWattsColumn, Synonyms: [][]string{{"wattspeak"}}},
}

func (i *inventory) readTable(text string) {
	table := (&sheet.Layout{Noun: "host", Columns: columns, Lacks: i.lacks, Resembles: i.resemblesHost}).Find(text)
	if table == nil {
		i.Fault(1, "found neither a header nor Server objects; start an inventory with a row such as name,address,mac,bmc,pool")
		return
	}
	for r := range table.Rows(&i.Report) {
		// Some programs leave out empty cells at the end, but a person may have left out one in the middle.
		if bmc := r.Cell(bmcColumn); (r.EndsBefore(poolColumn) && bmc != "" && !strings.ContainsAny(bmc, ".:")) || (r.EndsBefore(bmcColumn) && strings.Contains(r.Cell(poolColumn), ".")) {
			i.Fault(r.Line, "the row has %d cells and the header %d, so a cell could be its bmc or its pool; add a %q for each empty cell", r.Width(), len(table.Titles), table.Separator)
		} else {
			i.readRow(r)
		}
	}
}

// lacks asks of a table for adopt only the names: the Nodes tell the rest.
func (i *inventory) lacks(t *sheet.Table) (faults []string) {
	if !t.Has(nameColumn) {
		faults = append(faults, "the header has no column name; add it")
	}
	if i.nodeOf == nil && !t.Has(addressColumn) {
		faults = append(faults, "the header has no column address; add it")
	}
	if i.nodeOf == nil && !t.Has(macColumn) && !t.Has(bmcColumn) {
		faults = append(faults, "the header has no column mac or bmc, so no host could be woken; add one")
	}
	return faults
}

// resemblesHost tells a host, even with a fault, from a title or a note that mentions one address.
func (i *inventory) resemblesHost(r sheet.Row) bool {
	address, mac, bmc := r.Cell(addressColumn), r.Cell(macColumn), r.Cell(bmcColumn)
	if i.nodeOf != nil && i.nodeOf(r.Cell(nameColumn)) != "" {
		return true
	}
	if address == "" || mac+bmc == "" {
		return false
	}
	_, badIP := netip.ParseAddr(withoutPrefix(address))
	_, badBMC := cleanBMC(bmc)
	return badIP == nil || macDigits(mac) != "" || (badBMC == nil && strings.ContainsAny(bmc, ".:"))
}

func cell(r sheet.Row, column string) value { return value{r.Line, column, r.Cell(column)} }

func (i *inventory) readRow(r sheet.Row) {
	e := &entry{line: r.Line}
	if i.nodeOf == nil {
		i.readNewcomer(e, r)
	} else if e.host.Name = i.nodeOf(r.Cell(nameColumn)); e.host.Name != "" {
		e.host.Spec.Address = i.may(cell(r, addressColumn), cleanAddress)
	} else {
		// An export has switches and the machines of other clusters too.
		i.strangers = append(i.strangers, sheet.Quote(r.Cell(nameColumn)))
		return
	}
	if address := i.may(cell(r, macColumn), cleanMAC); address != "" {
		e.host.Spec.Power.WakeOnLAN = &infrav1.WakeOnLAN{MACAddress: address}
	}
	i.readBMC(e, r)
	if rack := i.may(cell(r, rackColumn), cleanRack); rack != "" {
		metav1.SetMetaDataLabel(&e.host.ObjectMeta, rackColumn, rack)
	}
	i.readWatts(e, r)
	i.add(e, cell(r, poolColumn))
}

// readNewcomer is for a host of which nothing else is known.
func (i *inventory) readNewcomer(e *entry, r sheet.Row) {
	e.host.Name, e.host.Spec.Address = i.need(cell(r, nameColumn), cleanName), i.need(cell(r, addressColumn), cleanAddress)
	if r.Cell(macColumn) == "" && r.Cell(bmcColumn) == "" {
		i.Fault(r.Line, "mac and bmc are both missing, so the host could not be woken; give one")
	}
	// A BMC can shut its host down, so such a host is no reason to look for a Secret.
	if r.Cell(bmcColumn) == "" || i.sshSecret != "" {
		e.host.Spec.Power.SSH = i.sshLogin("")
	}
}

func (i *inventory) readBMC(e *entry, r sheet.Row) {
	bmc, fingerprint := cell(r, bmcColumn), i.may(cell(r, fingerprintColumn), cleanFingerprint)
	if fingerprint != "" && bmc.text != "" && !strings.Contains(bmc.text, "://") {
		if bmc.text = withoutPrefix(bmc.text); strings.Count(bmc.text, ":") > 1 && !strings.Contains(bmc.text, "[") {
			bmc.text = "[" + bmc.text + "]"
		}
		bmc.text = "https://" + bmc.text
	}
	switch address, power := i.may(bmc, cleanBMC), &e.host.Spec.Power; {
	case isRedfish(address):
		power.Redfish = &infrav1.Redfish{Address: address, CredentialsRef: i.sharedBMCLogin(), TLS: infrav1.TLS{Fingerprint: fingerprint}}
		if fingerprint == "" {
			i.Note("A Redfish BMC with a self-signed certificate reports TLSFailed, with the value to put in the column fingerprint.")
		}
	case fingerprint != "" && (address != "" || bmc.text == ""):
		i.Fault(r.Line, "fingerprint is given, but no Redfish BMC, which alone has a certificate; remove it, or give bmc an address")
	case address != "":
		power.IPMI = &infrav1.IPMI{Address: address, CredentialsRef: i.sharedBMCLogin()}
		i.Note("A BMC without a scheme or a fingerprint is spoken to by IPMI. For Redfish, start its address with https://.")
	}
}

func (i *inventory) readWatts(e *entry, r sheet.Row) {
	read := func(column string) *resource.Quantity {
		if text := i.may(cell(r, column), cleanWatts); text != "" {
			return new(resource.MustParse(text))
		}
		return nil
	}
	watts := infrav1.HostWatts{Idle: read(idleColumn), Asleep: read(asleepColumn), Peak: read(peakWattsColumn)}
	switch idle := watts.Idle; {
	case (idle != nil && idle.IsZero()) || (watts.Peak != nil && watts.Peak.IsZero()):
		i.Fault(r.Line, "a running host cannot draw 0 watts; leave the cell empty if the figure is not known")
	case idle == nil:
	case watts.Asleep != nil && watts.Asleep.Cmp(*idle) > 0, watts.Peak != nil && watts.Peak.Cmp(*idle) < 0:
		i.Fault(r.Line, "watts must lie between asleep watts and peak watts; check the order of the columns")
	case watts.Asleep == nil:
		i.Note(`Unless a device measures a host asleep, its saving is counted only with the column "asleep watts" too.`)
	}
	e.host.Spec.Watts = watts
}

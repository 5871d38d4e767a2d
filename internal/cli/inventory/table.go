package inventory

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (i *inventory) readTable(text string) {
	text = lineEnds.Replace(text)
	h := findHeader(text)
	if h == nil {
		i.fault(1, "found neither a header nor Server objects; start an inventory with a row such as name,address,mac,bmc,pool")
		return
	}
	if !i.checkHeader(h) {
		return
	}
	// Titles are left behind as blank lines, so that their quotes do no harm and lines keep their numbers.
	text = tidy(text, h.separator)
	reader := newReader(strings.Repeat("\n", strings.Count(text[:h.offset], "\n"))+text[h.offset:], h.separator)
	unnamed := unnamedColumns(h)
	for !i.full() {
		cells, err := reader.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			i.fault(bad.StartLine, `a quote is not closed, or stands inside a cell; put the whole cell in quotes, and double those within it`)
			continue
		} else if err != nil {
			break
		}
		line, _ := reader.FieldPos(0)
		if h.swallowsHost(cells) {
			i.fault(line, "a quote is closed only on a later line, which would make one row of several hosts; remove the quotes")
			continue
		}
		width := len(cells)
		r := row{line, trimRow(cells)}
		if line == h.line || len(r.cells) == 0 || !i.checkShape(h, r, width) {
			continue
		}
		for _, at := range unnamed {
			if at >= len(r.cells) {
				break
			}
			if r.cells[at] != "" {
				i.note(fmt.Sprintf("Column %d has no title, and is not read.", at+1))
			}
		}
		i.readRow(h, r)
	}
	if len(i.entries) == 0 && len(i.faults) == 0 {
		i.fault(h.line, "no host follows the header")
	}
}

func unnamedColumns(h *header) []int {
	var unnamed []int
	for at, title := range h.titles {
		if title == "" {
			unnamed = append(unnamed, at)
		}
	}
	return unnamed
}

// checkHeader reports whether rows can be read under it.
func (i *inventory) checkHeader(h *header) bool {
	unread := slices.Clone(h.titles)
	for _, c := range columns {
		switch places := h.places[c]; {
		case len(places) > 1:
			i.fault(h.line, "duplicate column %s: columns %d and %d both name it; remove or rename one", c, places[0]+1, places[1]+1)
		case len(places) == 1:
			unread[places[0]] = ""
		case c == nameColumn || c == addressColumn:
			i.fault(h.line, "the header has no column %s; add it", c)
		}
	}
	if !h.has(macColumn) && !h.has(bmcColumn) {
		i.fault(h.line, "the header has no column mac or bmc, so no host could be woken; add one")
	}
	usable := len(i.faults) == 0
	for _, title := range unread {
		if title != "" {
			i.note(fmt.Sprintf("The column %s is not read: it is none of name, address, mac, bmc and pool.", quote(title)))
		}
	}
	// Sorting a sheet together with its header moves hosts to where a title would be.
	for _, r := range h.above {
		if h.resemblesHost(r) {
			i.fault(r.line, "a host stands above the header, which is on line %d; move the header to the top", h.line)
		}
	}
	return usable
}

// resemblesHost tells a host, even with a fault, from a title or a note that mentions one address.
func (h *header) resemblesHost(r row) bool {
	address, mac, bmc := h.cell(r, addressColumn).text, h.cell(r, macColumn).text, h.cell(r, bmcColumn).text
	if address == "" || mac+bmc == "" {
		return false
	}
	_, badIP := netip.ParseAddr(address)
	_, badBMC := cleanBMC(bmc)
	return badIP == nil || macDigits(mac) != "" || (badBMC == nil && strings.ContainsAny(bmc, ".:"))
}

// swallowsHost reports whether two stray quotes, such as ditto marks, have made one cell of the lines between them.
func (h *header) swallowsHost(cells []string) bool {
	text, hosts := strings.Join(cells, string(h.separator)), 0
	if !strings.Contains(text, "\n") {
		return false
	}
	for line := range strings.Lines(text) {
		if h.resemblesHost(row{cells: trimRow(strings.Split(line, string(h.separator)))}) {
			hosts++
		}
	}
	return hosts > 1
}

// checkShape reports whether it is certain which column each cell is in. Width counts the empty cells too.
func (i *inventory) checkShape(h *header, r row, width int) bool {
	lacks := func(c column) bool { return h.has(c) && h.places[c][0] >= width }
	bmc, pool := h.cell(r, bmcColumn).text, h.cell(r, poolColumn).text
	switch {
	case strings.EqualFold(h.cell(r, nameColumn).text, h.titles[h.places[nameColumn][0]]) && len(placesIn(r.cells)) >= 2:
		i.fault(r.line, "duplicate header: the first is on line %d; remove this one, or import each table by itself", h.line)
	case len(r.cells) > len(h.titles):
		i.fault(r.line, "the row has %d cells and the header %d; remove the extra %q, or give the column a title", len(r.cells), len(h.titles), h.separator)
	case width == 1:
		i.fault(r.line, "the row is one cell, without the header's separator %q; separate its cells by that, or remove it", h.separator)
	// Some programs leave out empty cells at the end, but a person may have left out one in the middle.
	case lacks(poolColumn) && bmc != "" && !strings.ContainsAny(bmc, ".:"), lacks(bmcColumn) && strings.Contains(pool, "."):
		i.fault(r.line, "the row has %d cells and the header %d, so a cell could be its bmc or its pool; add a %q for each empty cell", width, len(h.titles), h.separator)
	default:
		return true
	}
	return false
}

func (i *inventory) readRow(h *header, r row) {
	e := &entry{line: r.line}
	e.host.Name = i.need(h.cell(r, nameColumn), cleanName)
	e.host.Spec.Address = i.need(h.cell(r, addressColumn), cleanAddress)

	power := &e.host.Spec.Power
	mac, bmc := h.cell(r, macColumn), h.cell(r, bmcColumn)
	if mac.text == "" && bmc.text == "" {
		i.fault(r.line, "mac and bmc are both missing, so the host could not be woken; give one")
	}
	if address := i.may(mac, cleanMAC); address != "" {
		power.WakeOnLAN = &infrav1.WakeOnLAN{MACAddress: address}
	}
	switch address := i.may(bmc, cleanBMC); {
	case isRedfish(address):
		power.Redfish = &infrav1.Redfish{Address: address, CredentialsRef: i.sharedBMCLogin()}
		i.note("A Redfish BMC with a self-signed certificate reports TLSFailed, with the value to put in spec.power.redfish.tls.fingerprint.")
	case address != "":
		power.IPMI = &infrav1.IPMI{Address: address, CredentialsRef: i.sharedBMCLogin()}
	}
	// A BMC can shut its host down, so such a host is no reason to look for a Secret.
	if bmc.text == "" || i.sshSecret != "" {
		power.SSH = i.sshLogin("")
	}
	i.add(e, h.cell(r, poolColumn))
}

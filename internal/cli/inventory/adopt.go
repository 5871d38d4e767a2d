package inventory

import (
	"fmt"
	"io"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/plugin"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/cli/sheet"
)

// ReadRows returns what a table says of each Node, as part of a PowerHost, and what the user should know.
// nodeOf returns the Node that a name stands for, or nothing.
func ReadRows(path string, stdin io.Reader, bmcSecret string, nodeOf func(name string) string) (rows map[string]*infrav1.PowerHost, notes []string, err error) {
	source, text, err := sheet.Read(path, stdin)
	if err != nil {
		return nil, nil, err
	}
	rows = map[string]*infrav1.PowerHost{}
	found := newInventory(options{bmcSecret: bmcSecret, nodeOf: nodeOf}, func(i *inventory, e *entry) {
		i.refuseDuplicates(e)
		rows[e.host.Name] = &e.host
	})
	if found.readTable(text); len(rows) == 0 && !found.Faulty() {
		found.Fault(0, "no row has the name of a Node; see: kubectl get nodes")
	}
	if len(found.strangers) > 0 {
		found.Note(fmt.Sprintf("Left out, since no Node has the name: %s. For a member that is off, use kubectl powerhost import.", plugin.Some(found.strangers, 20)))
	}
	return rows, found.Notes, found.Err("nothing was adopted from " + source)
}

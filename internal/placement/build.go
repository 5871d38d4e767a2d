package placement

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// builder makes a Layout.
type builder struct {
	*Cluster
	Layout
	claims       map[types.NamespacedName]*corev1.PersistentVolumeClaim
	deviceClaims map[types.NamespacedName]*resourcev1.ResourceClaim
	volumes      map[string]*corev1.PersistentVolume

	// smallest fits into every room.
	smallest Size
	rules    map[string]*rules
	// reaches are by their rooms, and asked by what was asked for.
	reaches map[string]*Reach
	asked   map[question]*Reach
	// pods are those that would move.
	pods map[*corev1.Pod]*Pod
}

type question struct {
	rules *rules
	size  Size
	other string
}

// Layout returns that of the cluster. A Node that takes no pods, or is missing, is taken as it is
// expected to be once its host has woken. The Nodes that are leaving take none, and their pods are ahead of others.
func (c *Cluster) Layout(expected []corev1.Node, leaving []string) *Layout {
	b := c.build(expected)
	going := sets.New(leaving...)
	own := make([][]*corev1.Pod, len(b.Rooms))
	var ahead []*corev1.Pod
	for _, pod := range c.podsByName() {
		switch p := b.pods[pod]; {
		case p == nil:
		case going.Has(pod.Spec.NodeName), p.home < 0 && !MayWait(pod):
			if ahead = append(ahead, pod); !p.lost {
				b.Ahead = append(b.Ahead, p)
			}
		case p.home >= 0:
			own[p.home] = append(own[p.home], pod)
		}
	}
	slices.SortFunc(b.Ahead, hardestFirst)

	budgets := indexBudgets(c.Budgets)
	for i := range b.Rooms {
		room := &b.Rooms[i]
		room.Open = room.Open && !going.Has(room.Name)
		room.Obstacle = cmp.Or(room.Obstacle, b.firstPinned(own[i]), overBudget(budgets.of(own[i]), own[i], ahead))
		room.addDemand()
	}
	b.sumDemands(slices.SortedFunc(maps.Values(b.reaches), func(a, b *Reach) int { return slices.Compare(a.rooms, b.rooms) }))
	layout := b.Layout
	return &layout
}

func (b *builder) firstPinned(pods []*corev1.Pod) string {
	for _, pod := range pods {
		if why := pinned(pod); why != "" {
			return why
		}
		if p := b.pods[pod]; p.Hopeless != "" && !p.lost {
			return fmt.Sprintf("Pod %s could not start elsewhere. %s", p.Name, p.Hopeless)
		}
	}
	return ""
}

func (c *Cluster) build(expected []corev1.Node) *builder {
	b := &builder{
		Cluster: c, claims: byKey(c.Claims), deviceClaims: byKey(c.DeviceClaims), volumes: make(map[string]*corev1.PersistentVolume, len(c.Volumes)),
		rules: map[string]*rules{}, reaches: map[string]*Reach{}, asked: map[question]*Reach{}, pods: make(map[*corev1.Pod]*Pod, len(c.Pods)),
	}
	for i := range c.Volumes {
		b.volumes[c.Volumes[i].Name] = &c.Volumes[i]
	}
	imagined := b.addRooms(expected)
	b.addDaemons(imagined)
	for i := range c.Pods {
		if pod := &c.Pods[i]; !finished(pod) {
			b.addPod(pod, imagined)
		}
	}
	slices.SortFunc(b.Waiting, hardestFirst)
	for i := range b.Rooms {
		slices.SortFunc(b.Rooms[i].Pods, hardestFirst)
	}
	return b
}

// addRooms returns those that are not as their Nodes are now.
func (b *builder) addRooms(expected []corev1.Node) (imagined sets.Set[int]) {
	live, remembered := byKey(b.Nodes), byKey(expected)
	b.byName, b.smallest, imagined = map[string]int{}, Size{math.MaxInt64, math.MaxInt64}, sets.New[int]()
	for i, key := range slices.SortedFunc(maps.Keys(sets.KeySet(live).Union(sets.KeySet(remembered))), func(a, b types.NamespacedName) int { return cmp.Compare(a.Name, b.Name) }) {
		node := live[key]
		room := Room{Name: key.Name, Open: node != nil && takesPods(node), Obstacle: inOtherHands(key.Name, node)}
		if other := remembered[key]; other != nil && (!room.Open || fallsShort(node, other)) {
			node, room.Open, room.Starting = other, false, room.Open
			imagined.Insert(i)
		}
		room.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}, Spec: corev1.NodeSpec{Taints: node.Spec.Taints}}
		room.Capacity = amountsOf(node.Status.Allocatable)
		if other := remembered[key]; other != nil && other != node {
			room.Capacity = room.Capacity.plus(devicesAmong(other.Status.Allocatable))
		}
		room.limit, b.smallest = withHeadroom(room.Capacity.Size), Size{min(b.smallest.CPU, room.Capacity.CPU), min(b.smallest.Memory, room.Capacity.Memory)}
		b.Rooms, b.byName[key.Name] = append(b.Rooms, room), i
	}
	return imagined
}

func inOtherHands(name string, node *corev1.Node) string {
	switch {
	case node == nil:
		return fmt.Sprintf("Node %s is not in the cluster, so its pods are unknown.", name)
	case !isReady(node):
		return fmt.Sprintf("Node %s is not Ready, so it could not be drained.", name)
	case node.Spec.Unschedulable:
		return fmt.Sprintf("Node %s is cordoned, so someone may be working on it.", name)
	case node.Annotations[ScaleDownDisabled] == "true":
		return fmt.Sprintf("Node %s has the annotation %s=true.", name, ScaleDownDisabled)
	}
	return ""
}

// addDaemons gives the imagined rooms the pods that DaemonSets would put there.
func (b *builder) addDaemons(imagined sets.Set[int]) {
	for i := range b.DaemonSets {
		pod := &corev1.Pod{Spec: b.DaemonSets[i].Spec.Template.Spec}
		f, asks := footprintOf(pod, Size{}), newRules(pod, nil)
		for room := range imagined {
			if r := &b.Rooms[room]; asks.refusal(r.node) == "" {
				r.fix(&f)
			}
		}
	}
}

func (r *Room) fix(f *footprint) {
	counted := f.requests
	counted.Size = f.size
	r.own, r.fixed, r.fixedUse = r.own.with(f), r.fixed.plus(counted), r.fixedUse.plus(f.use)
}

func (b *builder) addPod(pod *corev1.Pod, imagined sets.Set[int]) {
	home, placed := b.byName[pod.Spec.NodeName]
	use, measured := b.Usage[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
	f := footprintOf(pod, use)
	if !moves(pod) {
		if placed && (!imagined.Has(home) || !ofDaemonSet(pod)) {
			b.Rooms[home].fix(&f)
		}
		return
	}

	bonds, hopeless := b.volumeBonds(pod)
	devices, deviceBonds, noDevices := b.devicesOf(pod)
	f.requests, bonds = f.requests.plus(devices), append(bonds, deviceBonds...)
	p := &Pod{
		Name: nameOf(pod), Workload: workloadOf(pod), Created: pod.CreationTimestamp.Time, Hopeless: cmp.Or(hopeless, noDevices), footprint: f, home: -1,
		Unsized: !measured && (f.size == Size{} || b.UsageFails), labels: pod.Labels, avoids: avoidedBy(pod, anyTerm),
	}
	asks, waits := pod, MayWait(pod) && (pod.Spec.NodeName == "" || (placed && imagined.Has(home) && !b.Rooms[home].Starting))
	if pod.Spec.NodeName != "" && (waits || namesItsNode(pod)) {
		// Only the scheduler heeds the taints that do not evict.
		asks, bonds = pod.DeepCopy(), append(bonds, bondTo(pod.Spec.NodeName, "its nodeName is another"))
		asks.Spec.Tolerations = append(asks.Spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	p.rules = b.rulesOf(asks, bonds)
	p.Reach = b.reachOf(p)

	switch {
	case waits:
		p.Ignored, b.Waiting = ignored(pod), append(b.Waiting, p)
	case placed:
		room := &b.Rooms[home]
		p.home, p.lost, room.Pods = home, metav1.GetControllerOfNoCopy(pod) == nil && Work(pod) == "", append(room.Pods, p)
		if p.Reach.Count > 1 {
			room.own = room.own.with(&f)
		} else {
			room.fix(&f)
		}
	case pod.Spec.NodeName != "":
		// Its Node has gone, and so will the pod.
		return
	}
	b.pods[pod] = p
}

// namesItsNode reports whether a pod was made with its nodeName, as its successor will be. A scheduler's binding leaves no field manager.
func namesItsNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}

func (b *builder) rulesOf(pod *corev1.Pod, bonds []bond) *rules {
	key := rulesKey(&pod.Spec, bonds)
	if b.rules[key] == nil {
		r := newRules(pod, bonds)
		r.key, r.rooms = key, newRoomSet(b.Rooms, func(room int) bool { return r.refusal(b.Rooms[room].node) == "" })
		b.rules[key] = r
	}
	return b.rules[key]
}

func (b *builder) reachOf(p *Pod) *Reach {
	q := question{rules: p.rules}
	if size := p.requests.Size; size.CPU > b.smallest.CPU || size.Memory > b.smallest.Memory {
		q.size = size
	}
	if len(p.requests.Other) > 0 {
		q.other = fmt.Sprint(p.requests.Other)
	}
	if b.asked[q] == nil {
		rooms := newRoomSet(b.Rooms, func(room int) bool {
			return p.rules.rooms.has(room) && b.Rooms[room].Capacity.holds(&p.requests, &Amounts{})
		})
		if b.reaches[string(rooms)] == nil {
			b.reaches[string(rooms)] = newReach(rooms)
		}
		b.asked[q] = b.reaches[string(rooms)]
	}
	return b.asked[q]
}

func byKey[T any, P interface {
	*T
	metav1.Object
}](items []T) map[types.NamespacedName]P {
	index := make(map[types.NamespacedName]P, len(items))
	for i := range items {
		item := P(&items[i])
		index[types.NamespacedName{Namespace: item.GetNamespace(), Name: item.GetName()}] = item
	}
	return index
}

package kube

// objectName names an object of any namespace.
type objectName struct{ kind, name string }

type heldChange struct {
	feed *feed
	Change
}

// FreezeObject holds the watch events of one object. Unlike Freeze, it leaves the rest of a site to work as usual.
func (l *Link) FreezeObject(kind, name string) {
	if l.objects == nil {
		l.objects = map[objectName][]heldChange{}
	}
	if _, frozen := l.objects[objectName{kind, name}]; !frozen {
		l.objects[objectName{kind, name}] = nil
		l.changed()
	}
}

// StepObject lets the oldest change of a frozen object through.
func (l *Link) StepObject(kind, name string) {
	key := objectName{kind, name}
	if held := l.objects[key]; len(held) > 0 {
		n := 1
		for n < len(held) && held[n].version == held[0].version {
			n++
		}
		delete(l.objects, key)
		release(held[:n])
		l.objects[key] = held[n:]
	}
}

// ThawObject undoes FreezeObject.
func (l *Link) ThawObject(kind, name string) {
	held := l.objects[objectName{kind, name}]
	delete(l.objects, objectName{kind, name})
	release(held)
	l.changed()
}

func release(held []heldChange) {
	for _, one := range held {
		one.feed.push(one.Change)
	}
}

// holdsBack keeps a change if its object is frozen.
func (f *feed) holdsBack(change Change) bool {
	key := objectName{f.kind.Kind, change.Object().GetName()}
	held, frozen := f.link.objects[key]
	if frozen {
		f.link.objects[key] = append(held, heldChange{f, change})
	}
	return frozen
}

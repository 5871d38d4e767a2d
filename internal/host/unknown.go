package host

// enrolled handles a host that has no state yet.
func enrolled(*facts, goal) move { return leave(firstSeen) }

// unknown handles a host of which nothing tells whether it has power. If it is dark,
// it is woken when it is wanted, like one that sleeps: the signal harms no host that runs.
func unknown(f *facts, g goal) move {
	switch {
	case f.alive, f.seesCluster && f.hasPower():
		return leave(showsLife)
	case f.off:
		return leave(foundOff)
	case g.aim == beAwake && f.dark:
		return f.start()
	}
	return f.signalInDoubt(g)
}

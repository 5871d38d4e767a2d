package kube

import "time"

// Trace is a hash of a history.
type Trace uint64

// Note adds something that happens now. The words must hold no name with a random suffix.
func (t *Trace) Note(words ...string) {
	sum := mix(uint64(*t), uint64(time.Now().UnixNano()))
	for _, word := range words {
		sum = mixString(sum, word)
	}
	*t = Trace(sum)
}

// mix is the finalizer of SplitMix64.
func mix(sum, value uint64) uint64 {
	sum = (sum ^ value) + 0x9e3779b97f4a7c15
	sum = (sum ^ sum>>30) * 0xbf58476d1ce4e5b9
	sum = (sum ^ sum>>27) * 0x94d049bb133111eb
	return sum ^ sum>>31
}

// mixString is FNV-1a.
func mixString(sum uint64, text string) uint64 {
	for i := range len(text) {
		sum = (sum ^ uint64(text[i])) * 0x100000001b3
	}
	return sum
}

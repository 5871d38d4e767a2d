package kube

import utilruntime "k8s.io/apimachinery/pkg/util/runtime"

// The second handler spaces errors out by the real clock's start, which in a bubble is decades ahead: a reflector would sleep until then.
func init() { utilruntime.ErrorHandlers = utilruntime.ErrorHandlers[:1] }

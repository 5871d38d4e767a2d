apiVersion: v2
name: powerhost
description: A Cluster API provider that wakes and shuts down installed hosts
type: application
# make chart replaces both versions with that of the release.
version: 0.1.0
appVersion: v0.1.0
# The -0 admits the suffixes that distributions put on their versions.
kubeVersion: ">=1.33.0-0"
home: https://github.com/powerhost-dev/cluster-api-provider-powerhost
keywords: [cluster-api, autoscaling, wake-on-lan]

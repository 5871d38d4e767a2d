# Runs a command as the first process of new namespaces, so that its end is the end of all it started.
# Cgroups belong to no namespace: this script stays outside to remove them.
set -u
export POWERHOST_E2E_SANDBOX=powerhost-e2e-$$

setpriv --pdeathsig KILL \
  unshare --mount --net --pid --uts --ipc --fork --kill-child --mount-proc \
  setpriv --bounding-set -sys_boot --inh-caps -sys_boot "$@" &
sandbox=$!
trap 'kill -KILL $sandbox' TERM
# When the test has been killed, nobody reads our output.
trap '' PIPE
wait $sandbox
status=$?

# A cgroup is busy until the last of its processes has died.
for _ in {1..100}; do
  find /sys/fs/cgroup -depth -type d -path "*/$POWERHOST_E2E_SANDBOX-*" -delete 2>/dev/null && break
  sleep 0.1
done
exit $status

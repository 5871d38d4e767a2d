package join

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// bootSystemd has systemctl list the jobs in /jobs.
func (b *box) bootSystemd(jobs ...string) {
	b.write("/run/systemd/system/present", "")
	b.fake("systemd-run", "exit 1")
	b.fake("systemctl", `[ "$1" != list-jobs ] || cat /jobs`)
	b.queue(jobs...)
}

func (b *box) queue(jobs ...string) {
	b.write("/jobs.new", strings.Join(jobs, "\n")+"\n")
	b.sh("mv /jobs.new /jobs")
}

func TestJoinWaitsForWhatCloudInitWaitsForAndSaysSo(t *testing.T) {
	for _, unit := range []string{"network-online.target", "time-sync.target", "multi-user.target", "cloud-final.service"} {
		t.Run(unit, func(t *testing.T) {
			b := newBox(t)
			b.bootSystemd("  7 "+unit+"   start waiting", " 90 slow.service start running", "112 later.service start waiting")
			run := b.bootstrap("1", runcmd(succeed)+"bootcmd: [touch /began]")
			b.Eventually(b.advance(run)).Should(have(Running,
				"^The join waits up to 180 s for the host's boot to reach "+unit+`\. systemd is still starting slow.service\.$`))
			b.Expect(b.read("/calls")).To(ContainSubstring("systemctl start --no-block network-online.target\n"))
			b.Expect(b.path("/began")).NotTo(BeAnExistingFile())

			b.queue("200 apt-daily.service start running")
			b.Expect(b.finish(run)).To(haveSucceeded())
			b.Expect(b.path("/began")).To(BeAnExistingFile())
		})
	}
}

func TestBootThatNeverEndsTakesOnlyPartOfTheJoinsTime(t *testing.T) {
	b := newBox(t)
	b.bootSystemd("1 multi-user.target start waiting")
	run := b.bootstrap("1", runcmd(wait, succeed))
	run.Timeout = 9 * time.Second
	began := time.Now()
	b.Expect(b.advance(run)()).To(HaveField("Phase", Running))
	b.Eventually(b.path).WithArguments("/waiting").Should(BeAnExistingFile())
	b.Expect(time.Since(began)).To(BeNumerically(">=", 2*time.Second))
	b.Expect(b.advance(run)()).To(have(Running, "^$"))
	b.write("/go", "")
	b.Expect(b.finish(run)).To(haveSucceeded())
}

func TestJoinWaitsOnlyForASystemdThatAnswers(t *testing.T) {
	t.Run("no systemd", func(t *testing.T) {
		b := newBox(t)
		b.fake("systemctl", "echo 1 multi-user.target start waiting")
		b.Expect(b.finish(b.bootstrap("1", runcmd(succeed)))).To(haveSucceeded())
		b.Expect(b.read("/calls")).To(BeEmpty())
	})
	t.Run("no answer", func(t *testing.T) {
		b := newBox(t)
		b.bootSystemd()
		b.fake("systemctl", "echo Failed to connect to bus >&2; exit 1")
		b.Expect(b.finish(b.bootstrap("1", runcmd(succeed)))).To(haveSucceeded())
	})
}

func TestHostThatItsOwnBootJoinsIsLeftAlone(t *testing.T) {
	b := newBox(t)
	b.bootSystemd("1 cloud-final.service start running")
	run := b.bootstrap("1", runcmd("touch /began", succeed))
	b.Eventually(b.advance(run)).Should(have(Running, `cloud-final.service\.$`))
	b.write("/etc/kubernetes/kubelet.conf", "theirs")
	b.queue()
	b.Expect(b.finish(run)).To(have(Refused, "kubelet.conf"))
	b.Expect(b.path("/began")).NotTo(BeAnExistingFile())
}

// The service that a reset stops may be the one that holds the boot up.
func TestResetWaitsForNoBootAndEndsAJoinThatDoes(t *testing.T) {
	b := newBox(t)
	b.bootSystemd("1 multi-user.target start waiting", "2 k3s-agent.service start running")
	run := b.bootstrap("1", runcmd("touch /began", succeed))
	b.Eventually(b.advance(run)).Should(have(Running, "k3s-agent"))
	b.Expect(b.finish(reset("2"))).To(haveSucceeded())
	b.Expect(b.finish(run)).To(have(Failed, "ended by a later reset"))
	b.Expect(b.sh("find /run/powerhost /began -name '1.*' -o -name began 2>/dev/null; true")).To(BeEmpty())
}

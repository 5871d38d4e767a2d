package join

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/userdata"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/join/wire"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power/ssh/kubeletcert"
)

var (
	//go:embed scripts/host.sh
	hostFunctions string
	//go:embed scripts/report.sh
	reportFunctions string
	//go:embed scripts/launch.sh
	launchFunctions string
	//go:embed scripts/files.sh
	fileFunctions string
	//go:embed scripts/runner.sh
	runnerFunctions string
	//go:embed scripts/boot.sh
	bootFunctions string
	//go:embed scripts/bootstrap.sh
	bootstrapMain string
	//go:embed scripts/reset.sh
	resetMain string
	//go:embed scripts/default-reset.sh
	defaultReset string
)

// part is a file of a run's working directory.
type part struct{ name, content string }

// script is one compound command, so that sh runs nothing of one that was cut short.
func script(verb wire.Verb, run Run, body ...string) []byte {
	header := wire.Header{Verb: verb, Kind: string(run.Kind), ID: run.ID, Owner: run.Owner}
	return []byte(header.String() + "{\n" + preamble(run) + strings.Join(body, "\n") + wire.Trailer)
}

func preamble(run Run) string {
	tag := sha256.Sum256([]byte(run.Owner))
	return fmt.Sprintf("id=%s kind=%s owner=%s tag=%x\n%s", run.ID, run.Kind, userdata.Quote(run.Owner), tag[:8], hostFunctions)
}

func pollScript(run Run) []byte { return script(wire.Poll, run, reportFunctions, "report") }

func settleScript(run Run, message string) []byte {
	return script(wire.Settle, run, reportFunctions, fileFunctions, "settle "+base64.StdEncoding.EncodeToString([]byte(message)), "report")
}

func inspectScript() []byte {
	return script(wire.Inspect, Run{}, kubeletcert.Script, reportFunctions, "report_membership")
}

func resetScript(run Run) []byte {
	return startScript(run, resetMain, []part{{"command", cmp.Or(run.ResetCommand, defaultReset) + "\n"}})
}

func bootstrapScript(run Run, config userdata.Config) []byte {
	var (
		parts []part
		plan  strings.Builder
		// Any data may have had kubeadm's configuration written here.
		spent = []string{"/run/kubeadm/kubeadm-join-config.yaml", "/run/kubeadm/kubeadm.yaml"}
	)
	addCommands := func(step wire.Cause, commands []string) {
		for i, command := range commands {
			parts = append(parts, part{fmt.Sprintf("%s.%d", step, i+1), command + "\n"})
		}
		fmt.Fprintf(&plan, "run_commands %s %d\n", step, len(commands))
	}

	addCommands(wire.BootCmd, config.BootCmd)
	for i, file := range config.Files {
		_, tokens := userdata.WithoutTokens(file.Path, file.Content)
		// What is under /run would not outlive a boot, so no service can depend on it.
		// But k0s first reads its token after the command that starts it has returned.
		if len(tokens) > 0 && !file.Append && strings.HasPrefix(file.Path, "/run/") && !userdata.IsK0sTokenFile(file.Path) {
			spent = append(spent, file.Path)
		}
		secret := len(tokens) > 0 || strings.Contains(file.Content, "PRIVATE KEY-----")
		parts = append(parts, part{fmt.Sprintf("file.%d", i+1), file.Content})
		fmt.Fprintf(&plan, "step file %[1]d write_file %[1]d %s %05o %s %t %t\n",
			i+1, userdata.Quote(file.Path), file.Mode, userdata.Quote(file.Owner), file.Append, secret)
	}
	addCommands(wire.RunCmd, config.RunCmd)
	if config.Script != "" {
		parts = append(parts, part{"script", config.Script})
		// /run is often mounted noexec.
		plan.WriteString("step script 0")
		for _, word := range config.Interpreter() {
			plan.WriteString(" " + userdata.Quote(word))
		}
		plan.WriteString(` "$work/script"` + "\n")
	}
	main := fmt.Sprintf("boot_wait=%d\n", run.bootWaitSeconds()) + bootFunctions + bootstrapMain
	return startScript(run, main, append(parts, part{"plan", plan.String()}, part{"spent", strings.Join(spent, "\n") + "\n"}))
}

// startScript sends the parts in here-documents, which are in no command line.
func startScript(run Run, main string, parts []part) []byte {
	runner := part{"runner", preamble(run) + fileFunctions + runnerFunctions + main}
	var unpack strings.Builder
	unpack.WriteString("unpack() {\n")
	for _, p := range append(parts, runner) {
		fmt.Fprintf(&unpack, "base64 -d >\"$work/%s\" <<'.' || return\n", p.name)
		for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(p.content))), 76) {
			unpack.Write(line)
			unpack.WriteByte('\n')
		}
		unpack.WriteString(".\n")
	}
	unpack.WriteString("}")
	return script(wire.Start, run, reportFunctions, launchFunctions, unpack.String(), "launch", "report")
}

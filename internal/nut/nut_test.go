package nut_test

import (
	"bufio"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/nut"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
	labnut "github.com/powerhost-dev/cluster-api-provider-powerhost/test/lab/nut"
)

var login = &power.Login{Username: "mon user", Password: `s3cret #"\ word`}

func TestRealServerTellsBatteryFromMainsAndSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	g, server := NewWithT(t), labnut.Start(t)
	ups := infrav1.UPS{Address: server.Address, Name: labnut.Name}
	for status, onBattery := range map[string]bool{"OL CHRG": false, "OB DISCHRG": true, "OB LB": true, "OL LB": false, "OB CAL": false, "OB CAL LB": true, "FSD OL": true} {
		server.Set(status)
		g.Expect(nut.Read(t.Context(), ups, nil)).To(Equal(onBattery), status)
		g.Expect(nut.Read(t.Context(), ups, login)).To(Equal(onBattery), status)
	}
	failure := func(ups infrav1.UPS) error {
		_, err := nut.Read(t.Context(), ups, nil)
		return err
	}
	server.Set("OFF")
	g.Expect(failure(ups)).To(MatchError(ContainSubstring("says neither")))
	g.Expect(failure(infrav1.UPS{Address: server.Address, Name: "other"})).To(MatchError(ContainSubstring("knows no UPS named other. Correct spec.when.ups.name")))
	server.StopDriver()
	g.Eventually(failure, 10*time.Second).WithArguments(ups).Should(MatchError(ContainSubstring("has no fresh status")))
}

func serve(t *testing.T, handle func(net.Conn)) infrav1.UPS {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			handle(conn)
		}
	}()
	return infrav1.UPS{Address: listener.Addr().String(), Name: "ups"}
}

func TestServerThatMisbehavesCostsLittleAndIsNotQuoted(t *testing.T) {
	answer := func(reply func(line string) string) func(net.Conn) {
		return func(conn net.Conn) {
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				_, _ = io.WriteString(conn, reply(lines.Text()))
			}
		}
	}
	repeat := func(text string, pause time.Duration) func(net.Conn) {
		return func(conn net.Conn) {
			for chunk, err := []byte(text), error(nil); err == nil; time.Sleep(pause) {
				_, err = conn.Write(chunk)
			}
		}
	}
	for name, test := range map[string]struct {
		handle func(net.Conn)
		says   string
	}{
		"hangs":            {func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }, "timed out"},
		"drips":            {repeat("O", 100*time.Millisecond), "timed out"},
		"floods":           {repeat(strings.Repeat("\xff", 1<<16), 0), "does not answer as one"},
		"hangs up":         {func(net.Conn) {}, "the connection broke"},
		"is a web server":  {answer(func(string) string { return "HTTP/1.1 400 Bad Request\r\n" }), "does not answer as one"},
		"echoes its input": {answer(func(line string) string { return "ERR " + line + "\n" }), "does not answer as one"},
		"refuses":          {answer(func(string) string { return "ERR ACCESS-DENIED\n" }), "spec.when.ups.credentialsRef"},
	} {
		t.Run(name, func(t *testing.T) {
			g, ups, began := NewWithT(t), serve(t, test.handle), time.Now()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := nut.Read(t.Context(), ups, login)
			runtime.ReadMemStats(&after)
			g.Expect(err).To(MatchError(And(ContainSubstring(test.says), Not(ContainSubstring("s3cret")), Not(ContainSubstring("mon user")))))
			g.Expect(time.Since(began)).To(BeNumerically("<", 2*nut.Timeout))
			g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 1<<20))
		})
	}
}

func TestLoginIsSentAsOneWordEach(t *testing.T) {
	heard := make(chan []string, 1)
	ups := serve(t, func(conn net.Conn) {
		var all []string
		lines := bufio.NewScanner(conn)
		for _, reply := range []string{"OK\n", "OK\n", "VAR ups ups.status \"OB\"\r\n"} {
			lines.Scan()
			all = append(all, lines.Text())
			_, _ = io.WriteString(conn, reply)
		}
		heard <- all
	})
	g := NewWithT(t)
	g.Expect(nut.Read(t.Context(), ups, login)).To(BeTrue())
	g.Expect(<-heard).To(HaveExactElements(`USERNAME "mon user"`, `PASSWORD "s3cret \#\"\\ word"`, `GET VAR ups ups.status`))
}

package sim

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"
)

var errDenied = errors.New("permission denied")

// freePort picks a port below the ephemeral range, so that the kernel does not give it to anyone else
// while the host is off. It is below the lab's too, where Cluster API's webhook listens on every address.
func freePort(address string) (int, error) {
	var err error
	for range 20 {
		port := 11000 + int(binary.BigEndian.Uint16(randomBytes(2)))%8000
		var listener net.Listener
		if listener, err = listenTCP(address, port); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("finding a port for sshd: %w", err)
}

func listenTCP(address string, port int) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp4", net.JoinHostPort(address, strconv.Itoa(port)))
}

// startSSHD needs h.mu to be held.
func (h *Host) startSSHD() error {
	err := h.listen()
	h.sshdRuns = err == nil
	return err
}

// listen needs h.mu to be held.
func (h *Host) listen() error {
	if h.listener != nil || h.silent() {
		return nil
	}
	listener, err := listenTCP(h.address, h.sshPort)
	if err != nil {
		return err
	}
	h.listener = listener
	h.workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			h.workers.Go(func() { h.serve(listener, freezable{conn, h, h.Stats().Resumes}) })
		}
	})
	return nil
}

// stopSSHD needs h.mu to be held. Open connections live on.
func (h *Host) stopSSHD() {
	h.sshdRuns = false
	h.stopListening()
}

// stopListening needs h.mu to be held.
func (h *Host) stopListening() {
	if h.listener != nil {
		_ = h.listener.Close()
		h.listener = nil
	}
}

func (h *Host) serve(listener net.Listener, conn net.Conn) {
	defer func() {
		_ = conn.Close()
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.conns, conn)
	}()

	h.mu.Lock()
	h.conns[conn] = struct{}{}
	running, bootID, config := h.listener == listener, h.bootID, h.serverConfig()
	h.mu.Unlock()
	if !running {
		return
	}

	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	h.workers.Go(func() { ssh.DiscardRequests(requests) })
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.UnknownChannelType, "only sessions are simulated")
			continue
		}
		h.count(&h.stats.Sessions)
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		h.workers.Go(func() { h.serveSession(conn, bootID, channel, requests) })
	}
}

func (h *Host) serveSession(conn net.Conn, bootID string, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	for request := range requests {
		var exec struct{ Command string }
		if request.Type != "exec" || ssh.Unmarshal(request.Payload, &exec) != nil {
			_ = request.Reply(false, nil)
			continue
		}
		_ = request.Reply(true, nil)

		var result result
		if isScript(exec.Command) && h.options.ForcedCommand == "" {
			stdin, _ := io.ReadAll(channel)
			result = h.executeScript(bootID, exec.Command, string(stdin))
		} else {
			result = h.execute(bootID, exec.Command)
		}
		if result.drop {
			_ = conn.Close()
			return
		}
		_, _ = io.WriteString(channel, result.stdout)
		_, _ = io.WriteString(channel.Stderr(), result.stderr)
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{result.status}))
		if result.then != nil {
			_ = channel.Close()
			result.then()
		}
		return
	}
}

// serverConfig needs h.mu to be held.
func (h *Host) serverConfig() *ssh.ServerConfig {
	options := h.options
	verdict := func(meta ssh.ConnMetadata, matches bool) (*ssh.Permissions, error) {
		if !matches || meta.User() != options.User {
			return nil, errDenied
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return verdict(meta, options.AuthorizedKey != nil && bytes.Equal(key.Marshal(), options.AuthorizedKey.Marshal()))
		},
		AuthLogCallback: func(_ ssh.ConnMetadata, method string, err error) {
			if err == nil {
				h.count(&h.stats.Logins)
			} else if method != "none" {
				h.count(&h.stats.FailedLogins)
			}
		},
	}
	if options.Password != "" {
		config.KeyboardInteractiveCallback = func(meta ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			return verdict(meta, err == nil && answers[0] == options.Password)
		}
		if !options.KeyboardInteractiveOnly {
			config.PasswordCallback = func(meta ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
				return verdict(meta, string(password) == options.Password)
			}
		}
	}
	for _, key := range h.hostKeys {
		config.AddHostKey(key)
	}
	return config
}

func (h *Host) count(counter *int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*counter++
}

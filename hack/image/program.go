package main

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
)

// architectureOf reads the architecture from a program itself, so that an image cannot be mislabelled.
func architectureOf(program []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return "", fmt.Errorf("not a Linux program: %w", err)
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			return "", errors.New("dynamically linked, and the image has no C library; build it with CGO_ENABLED=0")
		}
	}
	switch file.Machine {
	case elf.EM_X86_64:
		return "amd64", nil
	case elf.EM_AARCH64:
		return "arm64", nil
	default:
		return "", fmt.Errorf("built for %s, which is neither amd64 nor arm64", file.Machine)
	}
}

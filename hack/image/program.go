package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"strings"
)

// needs are what a program must find where it runs.
type needs struct {
	architecture string
	// loader is the path of the dynamic loader, or empty.
	loader string
}

// needsOf reads them from the program itself, so that an image cannot be mislabelled.
func needsOf(program []byte) (needs, error) {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return needs{}, fmt.Errorf("not a Linux program: %w", err)
	}
	var result needs
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := io.ReadAll(segment.Open())
			if err != nil {
				return needs{}, err
			}
			result.loader = strings.TrimRight(string(path), "\x00")
		}
	}
	switch file.Machine {
	case elf.EM_X86_64:
		result.architecture = "amd64"
	case elf.EM_AARCH64:
		result.architecture = "arm64"
	default:
		return needs{}, fmt.Errorf("built for %s, which is neither amd64 nor arm64", file.Machine)
	}
	return result, nil
}

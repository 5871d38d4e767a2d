// Command image makes a container image of one static program, without a container engine.
// The same program and flags always give the same bytes.
//
//	image -tag example.com/app:v1 -path /app -output app.tar bin/app
//	image -tag example.com/app:v1 -path /app -push amd64/app arm64/app
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

type options struct {
	recipe   recipe
	tag      string
	output   string
	push     bool
	programs []string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, parseFlags())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	o := options{recipe: recipe{labels: map[string]string{}}}
	flag.StringVar(&o.tag, "tag", "", "the name of the image, with its registry and tag")
	flag.StringVar(&o.recipe.path, "path", "", "the absolute path of the program in the image, which is also the entrypoint")
	flag.StringVar(&o.recipe.user, "user", "65532:65532", "the user and group that the program runs as")
	flag.BoolVar(&o.recipe.loader, "loader", false, "add this machine's dynamic loader, for a program that needs that but no library")
	flag.Func("label", "a label of the image, as `key=value`; may be repeated", func(label string) error {
		key, value, ok := strings.Cut(label, "=")
		if !ok || key == "" {
			return errors.New("want key=value")
		}
		o.recipe.labels[key] = value
		return nil
	})
	flag.StringVar(&o.output, "output", "", "write the image of one program to this file, for docker load or ctr images import")
	flag.BoolVar(&o.push, "push", false, "push an index with an image for each program, using the credentials of docker login")
	flag.Parse()
	o.programs = flag.Args()
	return o
}

func (o options) validate() error {
	switch {
	case !path.IsAbs(o.recipe.path) || path.Clean(o.recipe.path) != o.recipe.path || o.recipe.path == "/":
		return fmt.Errorf("-path must be the absolute path of a file, such as /manager, not %q", o.recipe.path)
	case o.push == (o.output != ""):
		return errors.New("pass either -output or -push")
	case len(o.programs) == 0:
		return errors.New("name a program after the flags")
	case !o.push && len(o.programs) > 1:
		return errors.New("-output takes one program; only -push takes one for each architecture")
	}
	return nil
}

func run(ctx context.Context, o options) error {
	if err := o.validate(); err != nil {
		return err
	}
	// Strict, so that a forgotten registry does not mean Docker Hub.
	tag, err := name.NewTag(o.tag, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("-tag must have the form registry/repository:tag: %w", err)
	}
	var images []v1.Image
	for _, program := range o.programs {
		image, err := o.recipe.build(program)
		if err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
		images = append(images, image)
	}
	if !o.push {
		return save(o.output, tag, images[0])
	}
	digest, err := push(ctx, tag, images)
	if err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	fmt.Printf("%s@%s\n", tag, digest)
	return nil
}

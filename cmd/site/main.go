// Command site builds the static site and, if asked, serves it.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/btfull/btfull/internal/site"
)

func main() {
	dir := flag.String("o", "dist", "write the site into `directory`")
	address := flag.String("serve", "", "then serve it on `host:port`")
	flag.Parse()
	if err := run(context.Background(), *dir, *address); err != nil {
		fmt.Fprintln(os.Stderr, "site:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir, address string) error {
	if err := site.Build(ctx, dir); err != nil || address == "" {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("btfull is at http://%s/\n", listener.Addr())
	server := http.Server{Handler: http.FileServer(http.Dir(dir)), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}

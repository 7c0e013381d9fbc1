package main

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
)

// ownerOnly is the mode of the archive and of all that is in it.
const ownerOnly = 0o600

func (o *options) checkPack() error {
	switch {
	case o.pack && o.archive == "":
		return errors.New("pack needs -o and the name of the archive")
	case !o.pack && o.archive != "":
		return errors.New("-o goes with pack")
	case o.pack && (o.full || o.json || o.shares()):
		return errors.New("pack writes an archive, and no report")
	default:
		return nil
	}
}

// writePack gathers the dump and its files in one archive.
func (o *options) writePack(ctx context.Context, session *analysis.Session, tell func(any)) error {
	if old, err := os.Lstat(o.archive); err == nil {
		if !old.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file, and is not replaced", o.archive)
		}
		for _, path := range o.paths {
			if input, err := os.Stat(path); err == nil && os.SameFile(old, input) {
				return fmt.Errorf("%s is one of the files to pack, and is not replaced", o.archive)
			}
		}
	}
	r, err := o.crashReport(ctx, session, tell)
	if err != nil {
		return err
	}
	for _, notice := range r.Notices {
		tell(notice)
	}
	files, err := session.Needed(ctx)
	if err != nil {
		return err
	}
	// A new file is its owner's alone from the start, whatever the rights of the one it replaces.
	out, err := os.CreateTemp(filepath.Dir(o.archive), filepath.Base(o.archive)+".part-")
	if err != nil {
		return err
	}
	if err = errors.Join(writeArchive(out, files), out.Close()); err == nil {
		err = os.Rename(out.Name(), o.archive)
	}
	if err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	tell(fmt.Sprintf("wrote %s: the dump and %d files. It holds the process's memory, with any passwords and keys in it; only you can read it.",
		o.archive, len(files)-1))
	return nil
}

func writeArchive(w io.Writer, files []intake.File) error {
	compressed, err := zstd.NewWriter(w)
	if err != nil {
		return err
	}
	archive, buf := tar.NewWriter(compressed), make([]byte, 1<<20)
	for _, f := range files {
		if err = archive.WriteHeader(&tar.Header{Name: f.Name, Size: f.Data.Size(), Mode: ownerOnly, ModTime: time.Now()}); err == nil {
			_, err = io.CopyBuffer(archive, blob.Stream(f.Data), buf)
		}
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", f.Name, err), compressed.Close())
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

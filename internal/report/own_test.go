package report

import "testing"

func TestOwnCode(t *testing.T) {
	frames := []Frame{
		{Function: "inflate", Module: "libz.so.1"},
		{Function: "memcpy", Module: "app"},
		{Function: "operator()", Module: "app", File: "/opt/gcc/include/c++/12/bits/stl_function.h"},
		{Function: "load", Module: "app", File: "/usr/src/app/load.cc"},
		{Function: "hook", Module: "plugin.so"},
	}
	system := []Module{{Name: "app", Path: "/usr/bin/app", Main: true}, {Name: "libz.so.1", Path: "/lib/libz.so.1"}}
	withPlugin := append([]Module{{Name: "plugin.so", Path: "/srv/plugin.so"}}, system...)
	for name, test := range map[string]struct {
		modules []Module
		choices map[string]bool
		first   int
	}{
		"the executable, for want of another": {system, nil, 3},
		"outside system paths":                {withPlugin, nil, 4},
		"switched in":                         {system, map[string]bool{"libz.so.1": true}, 0},
		"switched out":                        {system, map[string]bool{"app": false}, -1},
	} {
		r := Report{Modules: test.modules, Threads: []Thread{{Frames: frames}}}
		if got := r.OwnCode().With(test.choices).First(frames); got != test.first {
			t.Errorf("%s: the first own frame is %d, want %d", name, got, test.first)
		}
	}
}

func TestLibrariesInTheExecutableAreNotOwnCode(t *testing.T) {
	for _, test := range []struct {
		function, dir, file string
		own                 bool
	}{
		{"panic_abort::__rust_start_panic", "/rustc/5980", "library/panic_abort/src/lib.rs", false},
		{"tokio::runtime::park", "/home/ana/.cargo/registry/src/index/tokio-1.24.2", "src/runtime/park.rs", false},
		{"syn::visit", "", "/usr/share/cargo/registry/syn-1.0.107/src/visit.rs", false},
		{"indexer::main", "/home/ana/indexer", "src/main.rs", true},
		{"net/http.(*conn).serve", "", "net/http/server.go", false},
		{"sync.(*Mutex).Lock", "", "/opt/go/src/sync/mutex.go", false},
		{"example.org/mux.(*Router).Serve", "", "example.org/mux@v1.8.1/mux.go", false},
		{"shop/internal/log.Print", "", "shop/internal/log/log.go", true},
		{"main.main", "", "/home/ana/shop/main.go", true},
		{"handle", "", "/srv/app/node_modules/express/lib/layer.js", false},
		{"time.part.0", "", "clock.c", true},
	} {
		f := Frame{Function: test.function, Module: "app", Dir: test.dir, File: test.file}
		r := Report{Modules: []Module{{Name: "app", Path: "/srv/app", Main: true}}, Threads: []Thread{{Frames: []Frame{f}}}}
		live := r.OwnCode().Frame(&f)
		f.Dir = f.LibraryDir()
		if shared := r.OwnCode().Frame(&f); live != test.own || shared != test.own {
			t.Errorf("%s is own code: %v, and in a link: %v", test.function, live, shared)
		}
	}
}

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

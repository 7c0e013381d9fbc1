# The static site. Building it needs only Go.
.PHONY: generate check-generated dist serve release

ADDRESS ?= 127.0.0.1:8080
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

generate:
	go tool templ generate -path web

check-generated:
	go tool templ generate -path web -check

dist:
	rm -rf dist
	go run -trimpath ./cmd/site -o dist

serve:
	rm -rf dist
	go run -trimpath ./cmd/site -o dist -serve $(ADDRESS)

release: dist
	rm -rf release
	mkdir release
	cp dist/btfull.html release/
	cp -R dist release/btfull-site
	set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} \
			go build -trimpath -ldflags='-s -w' -o release/btfull-$$platform/ ./cmd/btfull; \
	done
	set -e; cd release; for name in site $(PLATFORMS); do \
		cp ../LICENSE btfull-$$name/; \
		tar -czf btfull-$$name.tar.gz btfull-$$name; \
		rm -r btfull-$$name; \
	done

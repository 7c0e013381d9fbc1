# The static site. Building it needs only Go.
.PHONY: generate check-generated dist serve

ADDRESS ?= 127.0.0.1:8080

generate:
	go tool templ generate -path web

check-generated:
	go tool templ generate -path web -check

dist:
	rm -rf dist
	go run ./cmd/site -o dist

serve:
	go run ./cmd/site -o dist -serve $(ADDRESS)

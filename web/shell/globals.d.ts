/** The worker's bundled script, which internal/site fills in. */
declare const WORKER_SOURCE: string;

/** The service worker's release: its directory, and the digest of each file by path. From internal/site. */
declare const RELEASE: { directory: string; digests: Record<string, string> };

/** From Go's wasm_exec.js. */
declare class Go {
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

/** Defined by Serve in wasm/bridge.go. */
declare function handleRequest(request: Request): Promise<Response>;


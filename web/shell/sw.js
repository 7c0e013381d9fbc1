// The service worker. It keeps one release whole, and stores nothing else.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const { scope } = worker.registration;
/** A cache is named by the address of its release's directory, and so is the lock that its tabs hold. */
const ownCache = `${scope}${RELEASE.directory}/`;

worker.addEventListener("install", (event) => event.waitUntil(install()));
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim().then(dropUnusedReleases)));
worker.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const address = origin + pathname;
  if (event.request.method !== "GET" || !address.startsWith(scope)) return;
  const path = address.slice(scope.length).replace(/^index\.html$/, "");
  if (Object.hasOwn(RELEASE.digests, path)) event.respondWith(answer(event.request, scope + path, ownCache));
  else if (isRelease(releaseOf(path))) event.respondWith(answer(event.request, address, releaseOf(path)));
  if (path === "") event.waitUntil(dropUnusedReleases());
});

/** Stores every file or none. The digests refuse a host that is half-way through a deploy. */
async function install() {
  const requests = Object.entries(RELEASE.digests).map(
    ([path, integrity]) => new Request(scope + path, { integrity, cache: "no-cache" }),
  );
  await (await caches.open(ownCache)).addAll(requests);
  await worker.skipWaiting();
}

/**
 * @param {Request} request
 * @param {string} address
 * @param {string} cacheName
 */
async function answer(request, address, cacheName) {
  return (await caches.match(address, { cacheName, ignoreVary: true })) ?? fetch(request);
}

/** @param {string} path */
function releaseOf(path) {
  return scope + path.slice(0, path.indexOf("/") + 1);
}

/**
 * Tells this copy's releases from those of a copy at another path, even one below this.
 * @param {string} name
 */
function isRelease(name) {
  return name.startsWith(scope) && /^release-[0-9a-f]+\/$/.test(name.slice(scope.length));
}

async function dropUnusedReleases() {
  const names = await caches.keys();
  const { held = [] } = await navigator.locks.query();
  // The cache of a release that is on its way in is not a leftover.
  if (worker.registration.installing || worker.registration.waiting) return;
  const unused = names.filter(
    (name) => isRelease(name) && name !== ownCache && !held.some((lock) => lock.name === name),
  );
  await Promise.all(unused.map((name) => caches.delete(name)));
}

// Aborts while librados waits to read its configuration from a pipe, so that it
// never connects to anything.
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

// Declared here, as the headers are a package of their own.
int rados_create(void **cluster, const char *id);
int rados_conf_read_file(void *cluster, const char *path);

static pthread_t reader;

static void *interrupt(void *unused) {
  sleep(1);
  unlink("ceph.conf");
  pthread_kill(reader, SIGABRT);
  return unused;
}

int main(void) {
  const char *path = "ceph.conf";
  void *cluster;
  pthread_t thread;
  if (mkfifo(path, 0600) != 0 || rados_create(&cluster, NULL) != 0)
    return 1;
  reader = pthread_self();
  pthread_create(&thread, NULL, interrupt, NULL);
  return rados_conf_read_file(cluster, path);
}

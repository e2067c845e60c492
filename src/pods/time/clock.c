// Preloaded into a pod's processes. Their clocks read the real time plus what Firebreak has skipped, and each
// wait says when it will end. Firebreak decides when to skip (see shortened-clock.ts): this file only follows.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL
#define SECOND (1000 * MS)
#define WAKE (SIGRTMAX - 3)
// A thread that is frozen just before it sleeps misses its signal, so none sleeps for longer than this at once.
#define MAX_SLICE (250 * MS)
#define REAL(name) ({ static void *found; (__typeof__(&name))(found ?: (found = dlsym(RTLD_NEXT, #name))); })

// The file that page.ts shares with us. Times are in nanoseconds.
enum { WAITS = 256, SKIPS = 32768 };
static struct page {
  _Atomic int64_t skipped, skips;
  _Atomic int64_t holds;             // While this is above 0, time does not skip.
  _Atomic int64_t wasNoticed;        // After a skip, the pod may have read a clock that did not move.
  _Atomic int64_t deadlines[WAITS];  // On the pod's monotonic clock. 0 is a free place.
  struct { int64_t at, skipped; } log[SKIPS];
} *page;
static char fifo[4096];

// A fork server has no clock, and each of its children finds one in its environment.
__attribute__((constructor)) static void attach(void) {
  const char *path = page ? NULL : getenv("FIREBREAK_CLOCK");
  if (!path) return;
  int error = errno, file = open(path, O_RDWR | O_CLOEXEC);
  snprintf(fifo, sizeof fifo, "%s.wake", path);
  mkfifo(fifo, 0600);
  void *mapped = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) page = mapped;
  close(file);
  errno = error;
}

// ---- Clocks

static int64_t skipped(void) { attach(); return page ? page->skipped : 0; }
static void hold(int more) { if (page) page->holds += more; }
static struct timespec spec(int64_t ns) { return (struct timespec){ns / SECOND, ns % SECOND}; }
static int64_t nanos(const struct timespec *time) {
  return time->tv_sec > 4000000000 ? 4000000000 * SECOND : time->tv_sec * SECOND + time->tv_nsec;
}
static int64_t now(clockid_t clock) { struct timespec time; clock_gettime(clock, &time); return nanos(&time); }

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = REAL(clock_gettime)(clock, time);
  int countsWork = clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  if (result == 0 && !countsWork) *time = spec(nanos(time) + skipped());
  return result;
}
int gettimeofday(struct timeval *time, void *zone) {
  int result = REAL(gettimeofday)(time, zone);
  int64_t ns = now(CLOCK_REALTIME);
  *time = (struct timeval){ns / SECOND, ns % SECOND / 1000};
  return result;
}
time_t time(time_t *copy) { time_t seconds = now(CLOCK_REALTIME) / SECOND; return copy ? *copy = seconds : seconds; }
int timespec_get(struct timespec *time, int base) { return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, time) ? base : 0; }
clock_t times(struct tms *work) { return REAL(times)(work) + skipped() / (SECOND / sysconf(_SC_CLK_TCK)); }
int sysinfo(struct sysinfo *about) {
  int result = REAL(sysinfo)(about);
  if (result == 0) about->uptime += skipped() / SECOND;
  return result;
}

// ---- Clocks that cannot be moved. A run that may have read one after a skip is made again, in real time.

static void notice(void) { if (skipped()) page->wasNoticed = 1; }
static void opening(const char *path) { if (!strcmp(path, "/proc/uptime")) notice(); }

#define MODE(flags) ({                                                                           \
  va_list rest;                                                                                  \
  va_start(rest, flags);                                                                         \
  mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;                             \
  va_end(rest);                                                                                  \
  mode;                                                                                          \
})
#define OPENS(size)                                                                                                    \
  int open##size(const char *path, int flags, ...) { opening(path); return REAL(open##size)(path, flags, MODE(flags)); } \
  int __open##size##_2(const char *path, int flags) { return open##size(path, flags, 0); }                             \
  FILE *fopen##size(const char *path, const char *how) { opening(path); return REAL(fopen##size)(path, how); }
OPENS()
OPENS(64)

static int hasOurVariables(char *const env[]) {
  int hasPage = 0, hasLibrary = 0;
  for (; env && *env; env++) {
    hasPage |= !strncmp(*env, "FIREBREAK_CLOCK=", 16);
    hasLibrary |= !strncmp(*env, "LD_PRELOAD=", 11) && strstr(*env, "/clock-");
  }
  return hasPage && hasLibrary;
}

// A static program does not load this library, and one written in Go asks the kernel for the time.
static int keepsOwnTime(const char *path) {
  union { ElfW(Ehdr) elf; char bytes[4096]; } head = {};
  int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), isDynamic = 0;
  ssize_t size = read(file, &head, sizeof head);
  close(file);
  if (size <= 0 || memcmp(head.bytes, ELFMAG, SELFMAG)) return 0;
  for (size_t part = 0, at = head.elf.e_phoff; part < head.elf.e_phnum && at <= sizeof head - sizeof(ElfW(Phdr)); part++, at += sizeof(ElfW(Phdr)))
    isDynamic |= ((ElfW(Phdr) *)(head.bytes + at))->p_type == PT_INTERP;
  return !isDynamic || memmem(&head, size, "\4\0\0\0Go\0\0", 8);
}

// `folders` is a PATH, for a call that looks its program up.
static void starting(const char *program, const char *folders, char *const env[]) {
  if (!skipped()) return;
  char found[4096];
  for (const char *name = program; folders && !strchr(name, '/');) {
    int length = strcspn(folders, ":");
    snprintf(found, sizeof found, "%.*s%s%s", length, folders, length ? "/" : "", name);
    if (!access(found, X_OK)) program = found;
    folders = program == name && folders[length] ? folders + length + 1 : NULL;
  }
  if (!hasOurVariables(env) || keepsOwnTime(program)) notice();
}

#define FOLDERS (getenv("PATH") ?: "/bin:/usr/bin")
#define START(name, folders, env, parameters, arguments) int name parameters { starting(program, folders, env); return REAL(name) arguments; }
#define SPAWN(name, folders)                                                                                           \
  START(name, folders, env, (pid_t *pid, const char *program, const posix_spawn_file_actions_t *files,                 \
        const posix_spawnattr_t *how, char *const argv[], char *const env[]), (pid, program, files, how, argv, env))
START(execv, NULL, environ, (const char *program, char *const argv[]), (program, argv))
START(execvp, FOLDERS, environ, (const char *program, char *const argv[]), (program, argv))
START(execve, NULL, env, (const char *program, char *const argv[], char *const env[]), (program, argv, env))
START(execvpe, FOLDERS, env, (const char *program, char *const argv[], char *const env[]), (program, argv, env))
SPAWN(posix_spawn, NULL)
SPAWN(posix_spawnp, FOLDERS)
int system(const char *command) { starting("/bin/sh", NULL, environ); return REAL(system)(command); }

// ---- Waits that a skip cuts short

struct wait { int64_t deadline; int place, fifo; sigset_t mask; };
static __thread __attribute__((tls_model("initial-exec"))) volatile sig_atomic_t wasWoken;
static void onWake(int signal) { (void)signal; wasWoken = 1; }

// After a skip Firebreak opens and closes the FIFO, and the kernel then signals each thread that is listening.
static struct wait begin(int64_t ns) {
  struct wait wait = {.deadline = now(CLOCK_MONOTONIC) + ns, .place = -1};
  sigset_t wake;
  sigemptyset(&wake);
  sigaddset(&wake, WAKE);
  sigaction(WAKE, &(struct sigaction){.sa_handler = onWake, .sa_flags = SA_RESTART}, NULL);
  pthread_sigmask(SIG_UNBLOCK, &wake, &wait.mask);
  wait.fifo = open(fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  int isListening = !fcntl(wait.fifo, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, syscall(SYS_gettid)}) &&
                    !fcntl(wait.fifo, F_SETSIG, WAKE) && !fcntl(wait.fifo, F_SETFL, O_ASYNC | O_NONBLOCK);
  for (int place = 0; isListening && wait.place < 0 && place < WAITS; place++)
    if (atomic_compare_exchange_strong(&page->deadlines[place], &(int64_t){0}, wait.deadline)) wait.place = place;
  if (wait.place < 0) hold(1);
  return wait;
}

static int64_t left(int64_t deadline) { int64_t ns = deadline - now(CLOCK_MONOTONIC); return ns > 0 ? ns : 0; }

static void end(struct wait *wait) {
  int error = errno;
  if (wait->place < 0) hold(-1);
  else page->deadlines[wait->place] = 0;
  fcntl(wait->fifo, F_SETFL, 0);
  close(wait->fifo);
  pthread_sigmask(SIG_SETMASK, &wait->mask, NULL);
  errno = error;
}

// Makes the real call, for `slice` nanoseconds at a time, until it has a result or `ns` have passed for the pod.
#define WAIT(ns, call, hasTimedOut) ({                                                           \
  struct wait wait = begin(ns);                                                                  \
  int64_t slice;                                                                                 \
  int result, isLast;                                                                            \
  do {                                                                                           \
    wasWoken = 0;                                                                                \
    slice = left(wait.deadline);                                                                 \
    if (!(isLast = slice <= MAX_SLICE)) slice = MAX_SLICE;                                       \
    result = (call);                                                                             \
  } while (result < 0 && errno == EINTR ? wasWoken : (hasTimedOut) && !isLast);                  \
  end(&wait);                                                                                    \
  result;                                                                                        \
})
#define SLICE (&(struct timespec){slice / SECOND, slice % SECOND})
#define SLICE_MS ((int)((slice + MS - 1) / MS))

static int isTimed(const struct timespec *timeout) { attach(); return page && timeout && nanos(timeout) > 0; }

// A call that is given a signal mask sleeps under that one.
static const sigset_t *waking(const sigset_t *mask, sigset_t *copy) {
  if (mask) *copy = *mask, sigdelset(copy, WAKE);
  return mask ? copy : NULL;
}

int nanosleep(const struct timespec *time, struct timespec *rest) {
  if (!isTimed(time)) return REAL(nanosleep)(time, rest);
  int64_t deadline = now(CLOCK_MONOTONIC) + nanos(time);
  int slept = WAIT(nanos(time), REAL(nanosleep)(SLICE, NULL), result == 0);
  if (slept < 0 && rest) *rest = spec(left(deadline));
  return slept;
}
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *rest) {
  if (!isTimed(time)) return REAL(clock_nanosleep)(clock, flags, time, rest);
  int64_t ns = nanos(time) - (flags & TIMER_ABSTIME ? now(clock) : 0);
  struct timespec duration = spec(ns > 0 ? ns : 0);
  return nanosleep(&duration, flags & TIMER_ABSTIME ? NULL : rest) ? errno : 0;
}
int usleep(useconds_t micros) { struct timespec time = spec(micros * 1000LL); return nanosleep(&time, NULL); }
unsigned sleep(unsigned seconds) { struct timespec time = {seconds, 0}; return nanosleep(&time, &time) ? time.tv_sec : 0; }

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
  if (!isTimed(timeout)) return REAL(ppoll)(files, count, timeout, mask);
  // Python polls before each use of a socket, and most of them are ready.
  int ready = REAL(ppoll)(files, count, &(struct timespec){}, mask);
  return ready ?: WAIT(nanos(timeout), REAL(ppoll)(files, count, SLICE, waking(mask, &(sigset_t){})), result == 0);
}
int poll(struct pollfd *files, nfds_t count, int ms) {
  struct timespec timeout = spec(ms * MS);
  return ppoll(files, count, ms < 0 ? NULL : &timeout, NULL);
}
int __poll_chk(struct pollfd *files, nfds_t count, int ms, size_t size) { (void)size; return poll(files, count, ms); }

int epoll_pwait(int file, struct epoll_event *events, int most, int ms, const sigset_t *mask) {
  if (!isTimed(&(struct timespec){0, ms > 0})) return REAL(epoll_pwait)(file, events, most, ms, mask);
  return WAIT(ms * MS, REAL(epoll_pwait)(file, events, most, SLICE_MS, waking(mask, &(sigset_t){})), result == 0);
}
int epoll_wait(int file, struct epoll_event *events, int most, int ms) { return epoll_pwait(file, events, most, ms, NULL); }

int pselect(int count, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *timeout, const sigset_t *mask) {
  if (!isTimed(timeout)) return REAL(pselect)(count, in, out, odd, timeout, mask);
  fd_set *sets[] = {in, out, odd}, asked[3];
  for (int set = 0; set < 3; set++) if (sets[set]) asked[set] = *sets[set];
  return WAIT(nanos(timeout), ({
    for (int set = 0; set < 3; set++) if (sets[set]) *sets[set] = asked[set];
    REAL(pselect)(count, in, out, odd, SLICE, waking(mask, &(sigset_t){}));
  }), result == 0);
}
int select(int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *timeout) {
  return pselect(count, in, out, odd, timeout ? &(struct timespec){timeout->tv_sec, timeout->tv_usec * 1000} : NULL, NULL);
}

// Python's locks, events and queues.
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until) {
  if (!isTimed(until)) return REAL(sem_clockwait)(semaphore, clock, until);
  return WAIT(nanos(until) - now(clock), ({
    struct timespec real = spec(now(clock) - skipped() + slice);
    REAL(sem_clockwait)(semaphore, clock, &real);
  }), result < 0 && errno == ETIMEDOUT);
}
int sem_timedwait(sem_t *semaphore, const struct timespec *until) { return sem_clockwait(semaphore, CLOCK_REALTIME, until); }

// ---- Waits that a signal cannot cut short. Time is real while one lasts.

#define HOLDING(until, call) ({ struct timespec real = spec(nanos(until) - skipped()); hold(1); long result = (call); hold(-1); result; })

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until) {
  // On x86, dlsym may give an older function of this name, which is for another pthread_cond_t.
  static __typeof__(&pthread_cond_timedwait) found;
  found = found ?: dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2") ?: REAL(pthread_cond_timedwait);
  return HOLDING(until, found(condition, mutex, &real));
}
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until) {
  return HOLDING(until, REAL(pthread_cond_clockwait)(condition, mutex, clock, &real));
}

// ---- Timers that the kernel keeps. Time is real for the rest of a run that sets one.

#define HOLD_IF(condition, name, parameters, arguments) name parameters { hold(!!(condition)); return REAL(name) arguments; }
unsigned HOLD_IF(seconds, alarm, (unsigned seconds), (seconds))
int HOLD_IF(1, setitimer, (__itimer_which_t which, const struct itimerval *to, struct itimerval *from), (which, to, from))
int HOLD_IF(1, timerfd_create, (int clock, int flags), (clock, flags))
int HOLD_IF(1, sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *timeout), (set, info, timeout))
int HOLD_IF(level == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO), setsockopt,
            (int file, int level, int option, const void *value, socklen_t size), (file, level, option, value, size))

// Nagle's algorithm is a timer too. A request that it held back would look like a wait for a reply.
int socket(int domain, int type, int protocol) {
  int file = REAL(socket)(domain, type, protocol), error = errno;
  if (domain == AF_INET || domain == AF_INET6) setsockopt(file, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  errno = error;
  return file;
}

// ---- Files. The kernel stamps them with the real time, which would make a lock or a heartbeat look old.

static int64_t onPodsClock(int64_t stamp) {
  for (int64_t skip = page ? page->skips : 0; skip-- > 0;)
    if (stamp > page->log[skip].at) return stamp + page->log[skip].skipped;
  return stamp;
}

#define STAMP(time) (time.tv_sec * SECOND + time.tv_nsec)
#define MOVE(time) ({                                                                            \
  int64_t moved = onPodsClock(STAMP(time));                                                      \
  if (moved > 0) time.tv_sec = moved / SECOND, time.tv_nsec = moved % SECOND;                    \
})
// A time of writing that is later than the last change of any kind was set by the pod, from its own clock.
#define RESTAMP(read, written, changed) ({                                                       \
  int isOwn = STAMP(written) > STAMP(changed);                                                   \
  if (!isOwn || STAMP(read) != STAMP(written)) MOVE(read);                                       \
  if (!isOwn) MOVE(written);                                                                     \
  MOVE(changed);                                                                                 \
})
#define STAT(name, parameters, arguments)                                                        \
  int name parameters {                                                                          \
    int result = REAL(name) arguments;                                                           \
    if (result == 0) RESTAMP(about->st_atim, about->st_mtim, about->st_ctim);                    \
    return result;                                                                               \
  }
#define STATS(size)                                                                                                    \
  STAT(stat##size, (const char *path, struct stat##size *about), (path, about))                                        \
  STAT(lstat##size, (const char *path, struct stat##size *about), (path, about))                                       \
  STAT(fstat##size, (int file, struct stat##size *about), (file, about))                                               \
  STAT(fstatat##size, (int at, const char *path, struct stat##size *about, int flags), (at, path, about, flags))       \
  STAT(__xstat##size, (int version, const char *path, struct stat##size *about), (version, path, about))               \
  STAT(__lxstat##size, (int version, const char *path, struct stat##size *about), (version, path, about))              \
  STAT(__fxstat##size, (int version, int file, struct stat##size *about), (version, file, about))
// The last three are for programs that were built for a glibc older than 2.33.
STATS()
STATS(64)

int statx(int at, const char *path, int flags, unsigned mask, struct statx *about) {
  return syscall(SYS_statx, at, path, flags, mask, about);
}

// Node reads a file's times this way, and Rust and C++ wait this way.
long syscall(long number, ...) {
  long word[6];
  va_list words;
  va_start(words, number);
  for (int at = 0; at < 6; at++) word[at] = va_arg(words, long);
  va_end(words);
#define CALL(fourth) REAL(syscall)(number, word[0], word[1], word[2], fourth, word[4], word[5])
  int futex = number == SYS_futex && word[3] ? word[1] & FUTEX_CMD_MASK : -1;
  if (futex == FUTEX_WAIT_BITSET) return HOLDING((struct timespec *)word[3], CALL(&real));
  if (futex == FUTEX_WAIT) return HOLDING((struct timespec *)word[3], ((void)real, CALL(word[3])));
  long result = CALL(word[3]);
  struct statx *about = (struct statx *)word[4];
  if (number == SYS_statx && result == 0) RESTAMP(about->stx_atime, about->stx_mtime, about->stx_ctime), MOVE(about->stx_btime);
  return result;
}

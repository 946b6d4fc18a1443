/* The host part of a profiled program: the hooks that woven kernels call, and the file that they
 * count in. Compile it with MAPS defined as the quoted path of the woven modules' maps.
 *
 * Counters live in a shared mapping of the file, so whatever ends the process, they are on disk.
 * Each thread takes chunks of the file for itself and fills them with records; nothing is merged
 * until the file is read. docs/profile.md has the layout, which records.rs and map.rs share. */

#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n.balign 8\n"
        "spirv_annotate_maps: .incbin \"" MAPS "\"\n"
        "spirv_annotate_maps_end:\n.popsection");
extern const char spirv_annotate_maps[] __attribute__((visibility("hidden")));
extern const char spirv_annotate_maps_end[] __attribute__((visibility("hidden")));

typedef uint64_t u64;

enum { VERSION = 2, PAGE = 4096, CHUNK_BYTES = 1 << 16, FIRST_CELLS = 1 << 10 };
enum { TRACE_LIMIT = 250000, STRAY_LIMIT = 1 << 16, UNSIZED_BYTES = 1 << 24 };
enum { USERS = 128, OUT_OF_THE_WAY = 200, MOST_TASK_NUMBER = 255 };
enum { CHUNK = 0x5350410, MAP, TOTALS, COUNTS, LAUNCH, CALL, TALLY };
static const u64 OFFSET_NOT_KEPT = INT64_MAX;

/* ---- The file ---- */

/* A process, which stays the same through an exec. */
struct user { u64 id, start_time; };
struct header {
  char magic[16];
  u64 version, bytes, is_incomplete;
  _Atomic u64 traced_launches, traced_calls;
  pthread_mutex_t growing;
  _Atomic u64 user_count;
  struct user latest_users[USERS];
};
struct record { u64 kind, bytes; };
struct chunk { struct record head; _Atomic u64 used; u64 process, thread; };
struct totals { struct record head; u64 map, stage, launches, finished, total, min, max, calls[]; };
struct event { struct record head; u64 map, index, lane, start, end; };

/* counts[i] accesses of `size` bytes started `offset + i * step` bytes into the object. A tally has only a site.
 * That is a probe or tally in its low half, and in its high half the user's line that has called a library. */
struct key { u64 site, object, size, offset, step; };
struct counts { struct record head; u64 map, stage; struct key key; u64 counts[]; };

/* A map goes on with its probes, their candidates and the kernels' names. `*_at` count bytes from its start. */
struct candidate { u64 object, slot, bytes; };
struct probe { u64 is_direct, is_exclusive, candidates_at, candidates; };
struct map {
  struct record head;
  u64 checksum, id, page, functions, slots, shortcuts, names_at, text_at, tables_bytes, report_bytes;
  struct probe probes[];
};

/* ---- What woven code sees ---- */

/* Lets a probe count without a call: if its offset is cell `i < cells`, it adds 1 to counts[i]. */
struct shortcut { u64 cells, *counts, slot, bytes, site; };

/* One work-item or task while it runs. `bases` has the address of each live object, by slot. */
struct seat {
  struct shortcut *shortcuts;
  u64 is_entering, lane;
  struct station *station;
  struct ledger *ledger;
  struct seat *next_free;
  struct task *tasks;
  u64 bases[];
};

/* A request is one of these, then its arguments. The answer takes the place of the first. */
enum { ENTER, LEAVE, BEGIN_CALL, END_CALL, COUNT, OPEN_TALLY, CREATE_TASK, START_TASK, RELEASE_TASK };
union word { u64 number, *counters; struct seat *seat; struct event *call; struct shortcut *shortcut; };

/* ---- The host's own ---- */

struct launch { struct launch *next; struct event *event; u64 map, kernel, groups, begun, ended, number, start; };

/* A hash table of records of counts. If the runtime has vectorised a kernel, work-items that add to one
 * counter in lockstep would count as one. So each place in a vector has a ledger of its own. */
struct ledger {
  struct ledger *next;
  struct counts **table;
  u64 capacity, filled, strays;
  struct shortcut shortcuts[];
};

/* A task_sequence object. Its calls run in turn, so one seat serves them all. `address` is 0 once it is gone. */
struct task { struct task *next; struct seat *seat; u64 address, caller; };

/* One thread's state for one kernel, or that of one task. A stage is a kernel, with any task in its high half. */
struct station {
  struct station *next;
  const struct map *map;
  struct totals *totals;
  struct seat *free_seats, *last_seat;
  struct ledger *ledgers;
  struct launch *launch;
  u64 stage, items_left;
};

static struct header unsaved_header, *header = &unsaved_header;
static int file = -1;
static char full_path[PATH_MAX];
static struct stat own_file, first_stderr;
static bool is_logging;
static u64 trace_limit = TRACE_LIMIT, launches_begun;
static _Atomic u64 lanes;
static struct launch *open_launches;
static pthread_mutex_t launching = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct chunk *chunk;
static _Thread_local struct station *stations;

/* The program may close any descriptor, and get its number again for a file of its own. */
static bool is_open_on(int descriptor, const struct stat *expected) {
  struct stat found;
  return fstat(descriptor, &found) == 0 && found.st_dev == expected->st_dev && found.st_ino == expected->st_ino;
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (is_open_on(STDERR_FILENO, &first_stderr)) (void)vdprintf(STDERR_FILENO, format, arguments);
  va_end(arguments);
}

static void complain(const char *what, const char *subject, int cause) {
  say("spirv-annotate: %s%s: %s\n", what, subject, strerror(cause));
}

static void *zeroed(u64 bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) {
    complain("cannot go on counting", "", ENOMEM);
    abort();
  }
  return memory;
}

static u64 now(void) {
  struct timespec time;
  (void)clock_gettime(CLOCK_MONOTONIC, &time);
  return (u64)time.tv_sec * 1000000000 + (u64)time.tv_nsec;
}

/* Never as a standard stream that happens to be closed, and seldom where a shell's redirection would land. */
static int open_out_of_the_way(const char *path, int flags, mode_t mode) {
  int low = open(path, O_RDWR | O_CLOEXEC | flags, mode);
  if (low < 0) return -1;
  int high = fcntl(low, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
  if (high < 0) high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(low);
  return high;
}

/* Opens the profile again if its descriptor has been taken from us. The header's mapping keeps our lock meanwhile. */
static bool has_file(void) {
  if (is_open_on(file, &own_file)) return true;
  file = open_out_of_the_way(full_path, 0, 0);
  if (file < 0) return false;
  if (is_open_on(file, &own_file)) return true;
  close(file);
  file = -1;
  errno = ESTALE;
  return false;
}

static void *map_file(u64 offset, u64 bytes) {
  if (!has_file()) return NULL;
  /* To ask for more than the limit would end the program with SIGXFSZ. */
  struct rlimit limit;
  bool is_too_large = getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur;
  errno = is_too_large ? EFBIG : posix_fallocate(file, (off_t)offset, (off_t)bytes);
  void *mapped = errno ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
  return mapped == MAP_FAILED ? NULL : mapped;
}

/* If the file cannot grow, the program runs on, and the profile says that it is incomplete. */
static struct chunk *new_chunk(u64 bytes) {
  struct chunk head = {{CHUNK, bytes}, sizeof head, (u64)getpid(), (u64)syscall(SYS_gettid)}, *fresh = NULL;
  if (header != &unsaved_header) {
    if (pthread_mutex_lock(&header->growing) == EOWNERDEAD) pthread_mutex_consistent(&header->growing);
    fresh = map_file(header->bytes, bytes);
    if (fresh) {
      *fresh = head;
      atomic_thread_fence(memory_order_release);
      header->bytes += bytes;
    } else if (!header->is_incomplete) {
      header->is_incomplete = 1;
      complain("the profile will be incomplete", "", errno);
    }
    pthread_mutex_unlock(&header->growing);
  }
  if (!fresh) {
    fresh = zeroed(bytes);
    *fresh = head;
  }
  return fresh;
}

/* Adds a record: `start`, and then zeros up to its size. A reader sees it whole or not at all. */
static void *append(const struct record *start, u64 start_bytes) {
  if (!chunk || chunk->head.bytes - chunk->used < start->bytes)
    chunk = new_chunk((sizeof *chunk + start->bytes + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES);
  void *record = memcpy((char *)chunk + chunk->used, start, start_bytes);
  chunk->used += start->bytes;
  return record;
}

/* The start time is field 22 of proc_pid_stat(5), and the last bracket ends field 2. It is 0 without /proc. */
static struct user this_process(void) {
  char text[1024] = "";
  int source = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  const char *at = source >= 0 && read(source, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
  if (source >= 0) close(source);
  for (int field = 2; at && field < 22; field++) at = strchr(at + 1, ' ');
  return (struct user){(u64)getpid(), at ? strtoull(at, NULL, 10) : 0};
}

static void add_user(void) { header->latest_users[header->user_count++ % USERS] = this_process(); }

/* An exec gives up the lock, but is no new run. */
static bool was_ours_before_exec(void) {
  struct user self = this_process();
  struct header stored;
  if (!self.start_time || pread(file, &stored, sizeof stored, 0) != (ssize_t)sizeof stored) return false;
  for (const struct user *each = stored.latest_users; each < stored.latest_users + USERS; each++)
    if (each->id == self.id && each->start_time == self.start_time) return true;
  return false;
}

/* A profile holds the design's names and lines, so it is no more readable than the program. */
static mode_t profile_mode(void) {
  struct stat program;
  if (stat("/proc/self/exe", &program)) return 0600;
  return 0600 | (program.st_mode & S_IRGRP ? 0060 : 0) | (program.st_mode & S_IROTH ? 0006 : 0);
}

/* The first process to use a file empties it. While it lives, others add to it. */
static bool open_profile(const char *path) {
  struct flock lock = {.l_type = F_WRLCK};
  file = open_out_of_the_way(path, O_CREAT, profile_mode());
  if (file < 0 || fstat(file, &own_file)) return false;
  if (!realpath(path, full_path)) full_path[0] = 0;
  bool is_first = fcntl(file, F_OFD_SETLK, &lock) == 0 && !was_ours_before_exec();
  lock.l_type = F_RDLCK;
  if (is_first ? ftruncate(file, 0) : fcntl(file, F_OFD_SETLKW, &lock)) return false;
  struct header *mapped = map_file(0, PAGE);
  if (!mapped) return false;
  if (is_first) {
    *mapped = (struct header){.magic = "spirv-annotate\n", .version = VERSION, .bytes = PAGE};
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mapped->growing, &shared);
    fcntl(file, F_OFD_SETLK, &lock);
  }
  header = mapped;
  return true;
}

/* ---- Launches and calls ---- */

/* NULL once the trace is full. The totals count on. */
static struct event *trace(u64 kind, _Atomic u64 *traced, const struct seat *seat, u64 index) {
  /* Looking first spares the threads a shared write for each event that is dropped. */
  if (*traced >= trace_limit || atomic_fetch_add(traced, 1) >= trace_limit) return NULL;
  struct event event = {{kind, sizeof event}, seat->station->map->id, index, seat->lane, now(), 0};
  return append(&event.head, sizeof event);
}

static void log_launch(const struct station *station, const char *what) {
  if (!is_logging) return;
  const char *map = (const char *)station->map;
  const u64 *names = (const u64 *)(map + station->map->names_at);
  say("spirv-annotate: launch %" PRIu64 " %s: %s\n", station->launch->number, what, map + names[station->stage]);
}

/* A launch begins with its first work-group and ends with its last, whichever threads run them. */
static void begin_group(const struct seat *seat, u64 groups) {
  struct station *station = seat->station;
  pthread_mutex_lock(&launching);
  struct launch *launch = open_launches;
  while (launch && !(launch->map == station->map->id && launch->kernel == station->stage &&
                     launch->groups == groups && launch->begun < groups))
    launch = launch->next;
  station->launch = launch ? launch : zeroed(sizeof *launch);
  if (!launch) {
    station->totals->launches++;
    struct event *event = trace(LAUNCH, &header->traced_launches, seat, station->stage);
    *station->launch = (struct launch){open_launches, event, station->map->id, station->stage, groups, 0, 0,
                                       ++launches_begun, event ? event->start : now()};
    open_launches = station->launch;
    log_launch(station, "starts");
  }
  station->launch->begun++;
  pthread_mutex_unlock(&launching);
}

static void end_group(struct station *station) {
  struct launch *launch = station->launch, **link = &open_launches;
  struct totals *totals = station->totals;
  pthread_mutex_lock(&launching);
  if (++launch->ended == launch->groups) {
    u64 end = now(), time = end - launch->start;
    if (launch->event) launch->event->end = end;
    if (!totals->finished || time < totals->min) totals->min = time;
    if (time > totals->max) totals->max = time;
    totals->total += time;
    totals->finished++;
    log_launch(station, "ends");
    while (*link != launch) link = &(*link)->next;
    *link = launch->next;
    free(launch);
  }
  pthread_mutex_unlock(&launching);
}

static struct station *new_station(const struct map *map, u64 stage) {
  struct station *station = zeroed(sizeof *station);
  struct totals totals = {{TOTALS, sizeof totals + map->functions * sizeof(u64)}, .map = map->id, .stage = stage};
  *station = (struct station){.map = map, .totals = append(&totals.head, sizeof totals), .stage = stage};
  return station;
}

static struct station *station_for(const struct map *map, u64 kernel) {
  for (struct station *known = stations; known; known = known->next)
    if (known->map == map && known->stage == kernel) return known;
  struct station *station = new_station(map, kernel);
  station->next = stations;
  return stations = station;
}

static struct ledger *new_ledger(const struct map *map) {
  return zeroed(sizeof(struct ledger) + map->shortcuts * sizeof(struct shortcut));
}

static struct seat *new_seat(struct station *station) {
  struct seat *seat = zeroed(sizeof *seat + station->map->slots * sizeof(u64));
  *seat = (struct seat){.lane = ++lanes, .station = station};
  return seat;
}

/* A work-item starts, in a launch of `groups` groups of `items`. A function that is called through a
 * pointer gives 0 for both. */
static struct seat *enter(const struct map *map, u64 kernel, u64 items, u64 groups) {
  /* Several kernels may call it. */
  for (const struct station *each = stations; each && !items; each = each->next)
    if (each->map == map && each->items_left) kernel = each->stage;
  struct station *station = station_for(map, kernel);
  /* Woven code clears `is_entering` at once. If it has not, this work-item is the next in a vector. */
  const struct seat *last = station->last_seat;
  struct ledger **ledger = last && last->is_entering ? &last->ledger->next : &station->ledgers;
  if (!*ledger) *ledger = new_ledger(map);
  struct seat *seat = station->free_seats ? station->free_seats : new_seat(station);
  station->free_seats = seat->next_free;
  station->last_seat = seat;
  seat->ledger = *ledger;
  seat->shortcuts = seat->ledger->shortcuts;
  seat->is_entering = 1;
  if (items && !station->items_left) {
    station->items_left = items;
    begin_group(seat, groups);
  }
  return seat;
}

static void leave(struct seat *seat, u64 is_work_item) {
  struct station *station = seat->station;
  seat->next_free = station->free_seats;
  station->free_seats = seat;
  if (is_work_item && !--station->items_left) end_group(station);
}

static struct event *begin_call(const struct seat *seat, u64 function) {
  seat->station->totals->calls[function]++;
  return trace(CALL, &header->traced_calls, seat, function);
}

static void end_call(struct event *call) {
  if (call) call->end = now();
}

/* ---- Tasks ---- */

/* An object that is made again, as in a loop or a later launch, is the same task. Those that one caller
 * makes to live at once are numbered. */
static struct task *create_task(struct seat *owner, u64 address, u64 caller) {
  const struct map *map = owner->station->map;
  struct task **link = &owner->tasks;
  u64 number = 1;
  for (; *link && ((*link)->caller != caller || (*link)->address); link = &(*link)->next)
    number += (*link)->caller == caller && number < MOST_TASK_NUMBER;
  if (!*link) {
    struct seat *seat = new_seat(new_station(map, (uint32_t)owner->station->stage | number << 32 | caller << 40));
    seat->ledger = new_ledger(map);
    seat->shortcuts = seat->ledger->shortcuts;
    *link = zeroed(sizeof **link);
    **link = (struct task){.seat = seat, .caller = caller};
  }
  /* Only the kernel has told where the globals are. */
  memcpy((*link)->seat->bases, owner->bases, map->slots * sizeof(u64));
  (*link)->address = address;
  return *link;
}

static struct task *task_at(const struct seat *owner, u64 address) {
  struct task *task = owner->tasks;
  while (task && task->address != address) task = task->next;
  return task;
}

static struct seat *start_task(struct seat *owner, u64 address) {
  struct task *task = task_at(owner, address);
  if (!task) task = create_task(owner, address, 0);
  task->seat->station->totals->launches++;
  return task->seat;
}

static void release_task(const struct seat *owner, u64 address) {
  struct task *task = task_at(owner, address);
  if (task) task->address = 0;
}

/* ---- Accesses and tallies ---- */

static struct counts **place_of(const struct ledger *ledger, const struct key *key) {
  u64 hash = (((key->site + (key->site >> 23)) * 31 + key->object) * 1021 + key->size + (key->offset << 12)) * 0x9e3779b97f4a7c15;
  for (u64 at = hash >> 32;; at++) {
    struct counts **place = &ledger->table[at & (ledger->capacity - 1)];
    if (!*place || !memcmp(&(*place)->key, key, sizeof *key)) return place;
  }
}

static u64 cells_of(const struct counts *counts) { return (counts->head.bytes - sizeof *counts) / sizeof(u64); }

/* A record with this key that has cell `cell`. A new one has `cells`; one that was too short stays in the file. */
static struct counts *counts_for(const struct seat *seat, struct key key, u64 cell, u64 cells) {
  struct ledger *ledger = seat->ledger;
  if (ledger->filled * 2 >= ledger->capacity) {
    struct counts **old = ledger->table;
    u64 old_capacity = ledger->capacity;
    ledger->capacity = old_capacity ? old_capacity * 2 : 64;
    ledger->table = (struct counts **)zeroed(ledger->capacity * sizeof(void *));
    for (u64 at = 0; at < old_capacity; at++)
      if (old[at]) *place_of(ledger, &old[at]->key) = old[at];
    free((void *)old);
  }
  struct counts **place = place_of(ledger, &key);
  if (*place && cell < cells_of(*place)) return *place;
  ledger->filled += !*place;
  struct record head = {key.size ? COUNTS : TALLY, sizeof(struct counts) + cells * sizeof(u64)};
  struct counts fresh = {head, seat->station->map->id, seat->station->stage, key};
  return *place = append(&fresh.head, sizeof fresh);
}

/* The live candidate that starts nearest below `address`, and holds it. */
static const struct candidate *holder(const struct seat *seat, const struct candidate *all, u64 count, u64 address) {
  const struct candidate *found = NULL;
  for (const struct candidate *each = all; each < all + count; each++) {
    u64 base = seat->bases[each->slot];
    if (base && address - base < (each->bytes ? each->bytes : UNSIZED_BYTES) &&
        (!found || base > seat->bases[found->slot]))
      found = each;
  }
  return found;
}

static const struct candidate *nearest(const struct seat *seat, const struct candidate *all, u64 count, u64 address) {
  const struct candidate *found = NULL;
  u64 least = UINT64_MAX;
  for (const struct candidate *each = all; each < all + count; each++) {
    u64 base = seat->bases[each->slot], distance = address < base ? base - address : address - base - each->bytes;
    if (base && distance < least) {
      least = distance;
      found = each;
    }
  }
  return found;
}

/* The object that an access was meant for. `root` is its pointer before any index was added. */
static const struct candidate *object_of(const struct seat *seat, const struct probe *probe, u64 root, u64 address) {
  const struct candidate *all = (const void *)((const char *)seat->station->map + probe->candidates_at);
  if (probe->is_direct) return all;
  /* A pointer to the end of one array is also one to the start of the next. */
  const struct candidate *found = address < root ? holder(seat, all, probe->candidates, root - 1) : NULL;
  if (!found) found = holder(seat, all, probe->candidates, root);
  if (!found) found = holder(seat, all, probe->candidates, address);
  return found || !probe->is_exclusive ? found : nearest(seat, all, probe->candidates, address);
}

/* Counts an access that took no shortcut, and opens one for the next. A direct probe gives its offset
 * as `address`. One whose size varies, or that has a table in a tally, has no shortcut. */
static void count(const struct seat *seat, u64 site, u64 root, u64 address, u64 size, struct shortcut *shortcut) {
  struct ledger *ledger = seat->ledger;
  const struct probe *probe = &seat->station->map->probes[(uint32_t)site];
  const struct candidate *object = size ? object_of(seat, probe, root, address) : NULL;
  if (!object) return;
  u64 offset = probe->is_direct ? address : address - seat->bases[object->slot];
  u64 bytes = object->bytes ? object->bytes : UNSIZED_BYTES;
  bool is_inside = size <= bytes && offset <= bytes - size;
  u64 step = size & -size;
  if (!is_inside || !shortcut || offset & (step - 1)) {
    struct key key = {site, object->object, size, offset, 0};
    if (!is_inside && ledger->strays >= STRAY_LIMIT && !*place_of(ledger, &key)) key.offset = OFFSET_NOT_KEPT;
    u64 before = counts_for(seat, key, 0, 1)->counts[0]++;
    ledger->strays += !is_inside && !before;
    return;
  }
  int shift = __builtin_ctzll(step);
  u64 cell = offset >> shift, most = ((bytes - size) >> shift) + 1, cells = FIRST_CELLS;
  while (cells <= cell) cells *= 8;
  struct key key = {site, object->object, size, 0, step};
  struct counts *counts = counts_for(seat, key, cell, cells < most ? cells : most);
  counts->counts[cell]++;
  /* Where an object of unknown size ends, only the start of another can say. */
  if (object->bytes || probe->candidates == 1)
    *shortcut = (struct shortcut){cells_of(counts), counts->counts, object->slot, bytes, site};
}

/* Gives a function its tally, and opens a shortcut to them for its next call. */
static u64 *open_tally(const struct seat *seat, u64 site, u64 counters, struct shortcut *shortcut) {
  struct counts *tally = counts_for(seat, (struct key){.site = site}, 0, counters);
  *shortcut = (struct shortcut){.cells = counters, .counts = tally->counts, .site = site};
  return tally->counts;
}

/* Woven code calls this as the comparison of a bsearch; hooks.rs says why. */
static int answer(union word *request, const struct map *map) {
  const union word *given = request + 1;
  switch (request->number) {
  case ENTER: request->seat = enter(map, given[0].number, given[1].number, given[2].number); break;
  case LEAVE: leave(given[0].seat, given[1].number); break;
  case BEGIN_CALL: request->call = begin_call(given[0].seat, given[1].number); break;
  case END_CALL: end_call(given[0].call); break;
  case OPEN_TALLY: request->counters = open_tally(given[0].seat, given[1].number, given[2].number, given[3].shortcut); break;
  case CREATE_TASK: create_task(given[0].seat, given[1].number, given[2].number); break;
  case START_TASK: request->seat = start_task(given[0].seat, given[1].number); break;
  case RELEASE_TASK: release_task(given[0].seat, given[1].number); break;
  default: count(given[0].seat, given[1].number, given[2].number, given[3].number, given[4].number, given[5].shortcut);
  }
  return 0;
}

/* ---- Starting ---- */

/* The parent goes on counting in the chunks that a child inherits. */
static void after_fork(void) {
  chunk = NULL;
  stations = NULL;
  open_launches = NULL;
  pthread_mutex_init(&launching, NULL);
  add_user();
}

/* Woven code finds its hook and its map at the address that weaving chose. */
static void serve(const struct map *map) {
  const u64 words[] = {(u64)answer, (u64)map};
  void *page = (void *)map->page; /* NOLINT(performance-no-int-to-ptr) */
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  /* It exists if the module was linked twice. */
  if (mmap(page, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) != page && errno != EEXIST) {
    complain("cannot place the hooks of a kernel", "", errno);
    abort();
  }
  memcpy(page, words, sizeof words);
  append(&map->head, map->head.bytes);
}

/* Before the program's own constructors, which may launch kernels. */
__attribute__((constructor(101))) static void start(void) {
  const char *path = getenv("SPIRV_ANNOTATE_PROFILE"), *log = getenv("SPIRV_ANNOTATE_LOG");
  const char *limit = getenv("SPIRV_ANNOTATE_TRACE_LIMIT");
  char own_path[256], *rest = NULL;
  is_logging = log && *log && strcmp(log, "0") != 0;
  (void)fstat(STDERR_FILENO, &first_stderr);
  if (limit && *limit) {
    u64 number = strtoull(limit, &rest, 10);
    if (*rest || strchr(limit, '-')) complain("ignoring SPIRV_ANNOTATE_TRACE_LIMIT=", limit, EINVAL);
    else trace_limit = number;
  }
  if (!path || !*path) {
    (void)snprintf(own_path, sizeof own_path, "%.200s.%d.profile", program_invocation_short_name, getpid());
    path = own_path;
  }
  if (!open_profile(path)) {
    complain("running without a profile: cannot write ", path, errno);
    if (file >= 0) close(file);
  }
  add_user();
  pthread_atfork(NULL, NULL, after_fork);
  for (const char *at = spirv_annotate_maps; at != spirv_annotate_maps_end; at += ((const struct record *)at)->bytes)
    serve((const struct map *)at);
  errno = 0;
}

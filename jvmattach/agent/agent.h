// The JVMTI agent that jtop loads into a JVM. It links to no libc, so one build serves glibc and musl.
//
// A message, either way, is a u32 payload length, a u32 kind and the payload. Numbers are little-endian,
// and a string is a u32 length and its bytes. Every command but the heartbeat gets one reply, in order.
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MAX_MESSAGE (16u << 20)
#define MAX_CONNECTIONS 8

// These two lists are repeated in protocol.go. Method timing numbers its own from 64.
enum op {
    OP_HEARTBEAT,
    OP_HELLO,
    OP_WATCH_CODE,
    OP_WATCH_CLASSES,
    OP_RETRANSFORM,
    OP_START_ALLOCATIONS,
    OP_STOP_ALLOCATIONS,
    OP_SWEEP_LIVE,
    OP_REPORT_METHODS,
};

enum kind {
    KIND_REPLY,
    KIND_FAILURE,
    KIND_DROPPED,
    KIND_CODE_LOAD,
    KIND_CODE_UNLOAD,
    KIND_STUB,
    KIND_CLASS_LOAD,
    KIND_METHOD,
    KIND_ALLOCATION,
};

struct header {
    u32 length, kind;
};

// system.c

long system_call(long number, long a, long b, long c, long d, long e, long f);
// sys(SYS_close, fd) returns what the kernel does: a negative errno on failure.
#define sys(...) sys_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define sys_padded(n, a, b, c, d, e, f, ...) \
    system_call(n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *text);
u64 monotonic_nanos(void);
// map_pages gives zeroed memory that costs nothing until it is touched, or NULL.
void *map_pages(size_t size);
void unmap_pages(void *pages, size_t size);

// message.c

// A reader takes a command apart. Past the end it gives zeros, and sets failed.
struct reader {
    const u8 *data;
    u32 left;
    bool failed;
};

u32 get_u32(struct reader *);
u64 get_u64(struct reader *);
// get_bytes points into the command. No NUL follows the bytes.
const u8 *get_bytes(struct reader *, u32 *length);

// A writer builds a message. Begin with writer_init, and end with writer_free.
struct writer {
    u8 *data;
    u32 size, capacity;
    bool failed;     // out of memory, or past MAX_MESSAGE
    bool is_failure; // the reply is an error text
    u8 small[1024];
};

void writer_init(struct writer *);
void writer_free(struct writer *);
void put_raw(struct writer *, const void *data, size_t size);
void put_u32(struct writer *, u32);
void put_u64(struct writer *, u64);
void put_bytes(struct writer *, const void *data, u32 length);
void put_string(struct writer *, const char *text_or_null);
// fail replaces a reply by an error, which names a JVMTI error unless that is JVMTI_ERROR_NONE.
void fail(struct writer *reply, const char *what, jvmtiError);
// succeeded calls fail if there is an error.
bool succeeded(struct writer *reply, const char *what, jvmtiError);

// names.c

// release frees what JVMTI has allocated. It accepts NULL.
void release(jvmtiEnv *, void *memory);
// put_class writes a class's signature.
void put_class(struct writer *, jvmtiEnv *, jclass);
// put_method writes the class signature, source file, name, descriptor and line table of a method, which
// must be running or otherwise safe from unloading.
void put_method(struct writer *, jvmtiEnv *, JNIEnv *, jmethodID);

// outbox.c

// An outbox holds messages until the listener can send them.
struct outbox {
    u8 *ring;
    u64 sent, written;
    u64 dropped;
    bool locked;
};

bool outbox_open(struct outbox *);
void outbox_close(struct outbox *);
bool outbox_add(struct outbox *, u32 kind, const struct writer *);
bool outbox_is_empty(struct outbox *);
// outbox_flush sends what the socket takes at once, and returns false if the peer is gone.
bool outbox_flush(struct outbox *, int socket);

// connection.c

enum connection_state { FREE, OPEN, CLOSING };

// A connection is one jtop. Its JVMTI environment is its own, so what it turns on touches no other. The
// environment passes to a later connection, because disposing of one races with its callbacks.
struct connection {
    jvmtiEnv *jvmti;
    enum connection_state state;
    int callbacks_running;
    int socket;
    u64 last_heard;
    u8 *inbox;
    u32 received;
    struct outbox outbox;
};

extern struct connection connections[MAX_CONNECTIONS];

// enter begins a callback. It returns NULL if the connection has ended; otherwise leave must follow.
struct connection *enter(jvmtiEnv *);
void leave(struct connection *);
// emit queues an event, or drops and counts it. It never waits for jtop.
bool emit(struct connection *, u32 kind, const struct writer *);
// set_event turns an event on or off for all threads. The end of the connection turns all off.
jvmtiError set_event(struct connection *, jvmtiEvent, bool on);

void connection_open(int socket);
void connection_serve(struct connection *, JNIEnv *);

// A part is one feature of the agent. Any of its functions may be NULL.
struct part {
    void (*set_callbacks)(jvmtiEventCallbacks *);
    // command runs on the listener thread, in a JNI local frame. It returns false if op is not its own.
    bool (*command)(struct connection *, JNIEnv *, u32 op, struct reader *request, struct writer *reply);
    // closing lets go of whatever could keep a callback from ending. It is called until none is running.
    void (*closing)(struct connection *, JNIEnv *);
    // closed undoes what the connection did. Its events are off, and none of its callbacks is running.
    void (*closed)(struct connection *, JNIEnv *);
};

extern const struct part code_part, classes_part, allocations_part, timing_part;

// agent.c

extern JavaVM *java_vm;
// agent_name holds the build's hash, and is both the socket's address and the answer to a hello.
extern char agent_name[];

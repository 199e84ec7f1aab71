// The life of a connection, and the dispatch of its commands. All but enter, leave and emit runs on the
// listener thread.
#include "agent.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define SILENCE_LIMIT_NANOS 5000000000
#define INBOX_SIZE (sizeof(struct header) + MAX_MESSAGE)
#define LOCAL_REFERENCES 64
// A peer that never pauses must not keep the listener from the others.
#define READS_PER_TURN 64

static const struct part *const parts[] = {&code_part, &classes_part, &allocations_part, &timing_part};

struct connection connections[MAX_CONNECTIONS];

struct connection *enter(jvmtiEnv *jvmti) {
    for (struct connection *c = connections; c < connections + MAX_CONNECTIONS; c++) {
        if (c->jvmti != jvmti) continue;
        __atomic_add_fetch(&c->callbacks_running, 1, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&c->state, __ATOMIC_SEQ_CST) == OPEN) return c;
        leave(c);
    }
    return NULL;
}

void leave(struct connection *c) { __atomic_sub_fetch(&c->callbacks_running, 1, __ATOMIC_SEQ_CST); }

bool emit(struct connection *c, u32 kind, const struct writer *event) { return outbox_add(&c->outbox, kind, event); }

// One bit for each event that a connection has on, counted from JVMTI_MIN_EVENT_TYPE_VAL.
static u64 events_on[MAX_CONNECTIONS];

jvmtiError set_event(struct connection *c, jvmtiEvent event, bool on) {
    jvmtiError error = (*c->jvmti)->SetEventNotificationMode(c->jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
    u64 bit = 1ull << (event - JVMTI_MIN_EVENT_TYPE_VAL), *events = &events_on[c - connections];
    if (!error) *events = on ? *events | bit : *events & ~bit;
    return error;
}

static bool create_environment(struct connection *c) {
    // The struct grows from JDK to JDK. A fixed size makes the build the same with the headers of any.
    union {
        jvmtiEventCallbacks callbacks;
        void *slots[64];
    } table = {.slots = {0}};
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (parts[i]->set_callbacks) parts[i]->set_callbacks(&table.callbacks);
    }
    jvmtiEnv *jvmti;
    if ((*java_vm)->GetEnv(java_vm, (void **)&jvmti, JVMTI_VERSION_1_2)) return false;
    (*jvmti)->SetEventCallbacks(jvmti, &table.callbacks, sizeof table);
    (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_get_source_file_name = 1, .can_get_line_numbers = 1});
    c->jvmti = jvmti;
    return true;
}

static void free_buffers(struct connection *c) {
    unmap_pages(c->inbox, INBOX_SIZE);
    c->inbox = NULL;
    outbox_close(&c->outbox);
}

void connection_open(int socket) {
    struct connection *c = connections;
    while (c < connections + MAX_CONNECTIONS && c->state != FREE) c++;
    if (c < connections + MAX_CONNECTIONS) {
        if ((c->jvmti || create_environment(c)) && (c->inbox = map_pages(INBOX_SIZE)) && outbox_open(&c->outbox)) {
            c->socket = socket;
            c->received = 0;
            c->last_heard = monotonic_nanos();
            __atomic_store_n(&c->state, OPEN, __ATOMIC_SEQ_CST);
            return;
        }
        free_buffers(c);
    }
    sys(SYS_close, socket);
}

static void connection_close(struct connection *c) {
    __atomic_store_n(&c->state, CLOSING, __ATOMIC_SEQ_CST);
    for (int bit = 0; bit < 64; bit++) {
        if (events_on[c - connections] >> bit & 1) set_event(c, JVMTI_MIN_EVENT_TYPE_VAL + bit, false);
    }
}

// The socket stays open to the last, so that its end tells the peer that all has been undone.
static void finish_closing(struct connection *c, JNIEnv *jni) {
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (parts[i]->closing) parts[i]->closing(c, jni);
    }
    if (__atomic_load_n(&c->callbacks_running, __ATOMIC_SEQ_CST) > 0) return;
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (parts[i]->closed) parts[i]->closed(c, jni);
    }
    connection_close(c); // a part may have needed an event to undo its work
    free_buffers(c);
    sys(SYS_close, c->socket);
    __atomic_store_n(&c->state, FREE, __ATOMIC_SEQ_CST);
}

static void dispatch(struct connection *c, JNIEnv *jni, u32 op, struct reader *request, struct writer *reply) {
    if (op == OP_HELLO) {
        put_string(reply, agent_name);
        return;
    }
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (parts[i]->command && parts[i]->command(c, jni, op, request, reply)) return;
    }
    fail(reply, "unknown command", JVMTI_ERROR_NONE);
}

static bool push_frame(JNIEnv *jni) {
    if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK) return true;
    (*jni)->ExceptionClear(jni);
    return false;
}

// The frame goes first: -Xcheck:jni warns at any other call while it holds all loaded classes.
static void pop_frame(JNIEnv *jni) {
    (*jni)->PopLocalFrame(jni, NULL);
    (*jni)->ExceptionClear(jni);
}

static bool answer(struct connection *c, JNIEnv *jni, const struct header *command) {
    if (command->kind == OP_HEARTBEAT) return true;
    if (!push_frame(jni)) return false;
    struct reader request = {.data = (const u8 *)(command + 1), .left = command->length};
    struct writer reply;
    writer_init(&reply);
    dispatch(c, jni, command->kind, &request, &reply);
    pop_frame(jni);
    if (request.failed) fail(&reply, "malformed command", JVMTI_ERROR_NONE);
    if (reply.failed) fail(&reply, "the answer is too large", JVMTI_ERROR_NONE);
    bool queued = outbox_add(&c->outbox, reply.is_failure ? KIND_FAILURE : KIND_REPLY, &reply);
    writer_free(&reply);
    return queued;
}

// receive answers the commands that have arrived, and returns false when the connection is over.
static bool receive(struct connection *c, JNIEnv *jni) {
    const struct header *header = (const struct header *)c->inbox;
    for (int reads = 0; reads < READS_PER_TURN; reads++) {
        size_t wanted = sizeof *header + (c->received < sizeof *header ? 0 : header->length);
        long got = sys(SYS_recvfrom, c->socket, c->inbox + c->received, wanted - c->received, MSG_DONTWAIT);
        if (got == -EAGAIN || got == -EINTR) return monotonic_nanos() - c->last_heard < SILENCE_LIMIT_NANOS;
        if (got <= 0) return false;
        c->received += got;
        if (c->received >= sizeof *header) {
            if (header->length > MAX_MESSAGE) return false;
            if (c->received == sizeof *header + header->length) {
                c->received = 0;
                if (!answer(c, jni, header)) return false;
            }
        }
        c->last_heard = monotonic_nanos();
    }
    return true;
}

void connection_serve(struct connection *c, JNIEnv *jni) {
    if (c->state == OPEN && !(receive(c, jni) && outbox_flush(&c->outbox, c->socket))) connection_close(c);
    if (c->state == CLOSING && push_frame(jni)) {
        finish_closing(c, jni);
        pop_frame(jni);
    }
}

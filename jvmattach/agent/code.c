// Reports of compiled methods and stubs.
#include "agent.h"

#include <sys/syscall.h>

// A replay runs on the listener thread, which must send as it goes or overflow the outbox.
#define REPLAYED_PER_FLUSH 64
static long replaying_thread;
static u32 replayed;

static bool is_replay(void) {
    long thread = __atomic_load_n(&replaying_thread, __ATOMIC_RELAXED);
    return thread && thread == sys(SYS_gettid);
}

static void begin_record(struct writer *w, const void *address) {
    writer_init(w);
    put_u64(w, monotonic_nanos());
    put_u64(w, (u64)address);
}

static void finish_record(struct connection *c, u32 kind, struct writer *w) {
    emit(c, kind, w);
    writer_free(w);
    if (is_replay() && ++replayed % REPLAYED_PER_FLUSH == 0) outbox_flush(&c->outbox, c->socket);
    leave(c);
}

// put_locations leaves out an entry whose successor has the same bytecode index: an entry describes the
// code that ends at its address.
static void put_locations(struct writer *w, const void *code, const jvmtiAddrLocationMap *map, jint length) {
    for (jint i = 0; map && i < length; i++) {
        if (i + 1 < length && map[i + 1].location == map[i].location) continue;
        put_u32(w, (const u8 *)map[i].start_address - (const u8 *)code);
        put_u32(w, map[i].location);
    }
}

static void JNICALL on_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code, jint map_length,
                            const jvmtiAddrLocationMap *map, const void *compile_info) {
    (void)compile_info;
    struct connection *c = enter(jvmti);
    if (!c) return;
    struct writer w;
    begin_record(&w, code);
    put_u32(&w, size);
    put_u32(&w, is_replay());
    put_method(&w, jvmti, NULL, method);
    put_locations(&w, code, map, map_length);
    finish_record(c, KIND_CODE_LOAD, &w);
}

// The method's class may be gone, so its id must not be used.
static void JNICALL on_unload(jvmtiEnv *jvmti, jmethodID method, const void *code) {
    (void)method;
    struct connection *c = enter(jvmti);
    if (!c) return;
    struct writer w;
    begin_record(&w, code);
    finish_record(c, KIND_CODE_UNLOAD, &w);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size) {
    struct connection *c = enter(jvmti);
    if (!c) return;
    struct writer w;
    begin_record(&w, code);
    put_u32(&w, size);
    put_string(&w, name);
    finish_record(c, KIND_STUB, &w);
}

static jvmtiError report_methods(struct connection *c, bool on) {
    jvmtiError error = set_event(c, JVMTI_EVENT_COMPILED_METHOD_UNLOAD, on);
    return error ? error : set_event(c, JVMTI_EVENT_COMPILED_METHOD_LOAD, on);
}

static jvmtiError watch_code(struct connection *c, bool replay_methods) {
    jvmtiEnv *jvmti = c->jvmti;
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_generate_compiled_method_load_events = 1});
    if (!error) error = report_methods(c, true);
    if (!error) error = set_event(c, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, true);
    __atomic_store_n(&replaying_thread, sys(SYS_gettid), __ATOMIC_RELAXED);
    if (!error) error = (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    if (!error && replay_methods) error = (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    __atomic_store_n(&replaying_thread, 0, __ATOMIC_RELAXED);
    return error;
}

static bool command(struct connection *c, JNIEnv *jni, u32 op, struct reader *request, struct writer *reply) {
    (void)jni;
    if (op != OP_WATCH_CODE && op != OP_REPORT_METHODS) return false;
    bool on = get_u32(request);
    if (!request->failed) succeeded(reply, "watch compiled code", op == OP_WATCH_CODE ? watch_code(c, on) : report_methods(c, on));
    return true;
}

static void set_callbacks(jvmtiEventCallbacks *callbacks) {
    callbacks->CompiledMethodLoad = on_load;
    callbacks->CompiledMethodUnload = on_unload;
    callbacks->DynamicCodeGenerated = on_stub;
}

const struct part code_part = {.set_callbacks = set_callbacks, .command = command};

// Sampled allocations, and which of the sampled objects are still alive.
#include "timing.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#define MAX_FRAMES 2048
#define FRAMES_ON_STACK 128
#define DESCRIBED_BITS 15
#define PROBES 4
#define MAX_TRACKED 65536

struct tracked {
    jweak object; // NULL if free, TAKEN while it is being filled
    u64 serial;
};
#define TAKEN ((jweak)-1)

// The JVM lets one environment sample at a time, so one state serves all connections.
static struct {
    struct connection *owner;
    u32 interval, jvm_interval;
    u64 draws;
    bool tracking;
    u64 last_serial;
    u32 tracked_count, next_place;
    struct tables {
        jmethodID described[1 << DESCRIBED_BITS];
        struct tracked tracked[MAX_TRACKED];
    } *tables;
} sampling;

static const jvmtiCapabilities capability = {.can_generate_sampled_object_alloc_events = 1};

// describe names a method the first time that a stack holds it. Later its class might have been unloaded,
// and the JVM can crash on the id of such a method.
static void describe(struct connection *c, JNIEnv *jni, jmethodID method) {
    jmethodID *described = sampling.tables->described;
    u64 home = (u64)method * 0x9E3779B97F4A7C15 >> (64 - DESCRIBED_BITS), place = home;
    for (u64 probe = 0; probe < PROBES; probe++) {
        jmethodID known = __atomic_load_n(&described[home ^ probe], __ATOMIC_ACQUIRE);
        if (known == method) return;
        if (!known) place = home ^ probe;
    }
    struct writer w;
    writer_init(&w);
    put_u64(&w, (u64)method);
    put_method(&w, c->jvmti, jni, method);
    if (emit(c, KIND_METHOD, &w)) __atomic_store_n(&described[place], method, __ATOMIC_RELEASE);
    writer_free(&w);
}

// track returns the serial number under which a sweep will report the object's death, or 0.
static u64 track(JNIEnv *jni, jobject object) {
    jweak weak = NULL;
    if (__atomic_add_fetch(&sampling.tracked_count, 1, __ATOMIC_ACQUIRE) <= MAX_TRACKED) {
        weak = (*jni)->NewWeakGlobalRef(jni, object);
        if (!weak) (*jni)->ExceptionClear(jni);
    }
    if (!weak) {
        __atomic_sub_fetch(&sampling.tracked_count, 1, __ATOMIC_RELEASE);
        return 0;
    }
    // The count has reserved a place, so the search ends.
    struct tracked *place;
    do {
        place = &sampling.tables->tracked[__atomic_fetch_add(&sampling.next_place, 1, __ATOMIC_RELAXED) % MAX_TRACKED];
    } while (!__sync_bool_compare_and_swap(&place->object, NULL, TAKEN));
    u64 serial = place->serial = __atomic_add_fetch(&sampling.last_serial, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&place->object, weak, __ATOMIC_RELEASE);
    return serial;
}

// sweep lets go of the dead objects, or of all if dead is NULL.
static void sweep(JNIEnv *jni, struct writer *dead) {
    for (struct tracked *place = sampling.tables->tracked; place < sampling.tables->tracked + MAX_TRACKED; place++) {
        jweak object = __atomic_load_n(&place->object, __ATOMIC_ACQUIRE);
        if (!object || object == TAKEN || (dead && !(*jni)->IsSameObject(jni, object, NULL))) continue;
        if (dead) put_u64(dead, place->serial);
        (*jni)->DeleteWeakGlobalRef(jni, object);
        __atomic_store_n(&place->object, NULL, __ATOMIC_RELEASE);
        __atomic_sub_fetch(&sampling.tracked_count, 1, __ATOMIC_RELEASE);
    }
}

// The death of a decoy shows that a collection has looked at all older objects, even if all survived it.
static void plant_decoy(JNIEnv *jni) {
    jobject decoy = (*jni)->NewByteArray(jni, 0);
    if (decoy) track(jni, decoy);
}

// is_virtual calls IsVirtualThread, which the headers of older JDKs lack.
static bool is_virtual(JNIEnv *jni, jthread thread) {
    const int version_21 = 0x150000, slot = 234;
    typedef jboolean(JNICALL * test)(JNIEnv *, jobject);
    return thread && (*jni)->GetVersion(jni) >= version_21 && ((const test *)*jni)[slot](jni, thread);
}

// The kernel's name serves if the thread has ended by the time that jtop reads the sample. A virtual thread has
// the id 0 and its own name.
static void put_thread(struct writer *w, jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    jvmtiThreadInfo info;
    if (is_virtual(jni, thread) && !(*jvmti)->GetThreadInfo(jvmti, thread, &info)) {
        put_u32(w, 0);
        put_string(w, info.name);
        release(jvmti, info.name);
        return;
    }
    char name[16] = {0};
    sys(SYS_prctl, PR_GET_NAME, name);
    put_u32(w, sys(SYS_gettid));
    put_string(w, name);
}

// is_kept thins the JVM's samples to the interval that was asked for, before their dear stacks are taken.
static bool is_kept(u64 size, u64 interval, u64 jvm_interval) {
    u64 draw = __atomic_add_fetch(&sampling.draws, 0x9E3779B97F4A7C15, __ATOMIC_RELAXED) >> 32;
    return draw * interval >> 32 < size + jvm_interval;
}

// The thread may be near the end of its stack, so only a shallow trace is kept there.
static void put_stack(struct writer *w, struct connection *c, JNIEnv *jni) {
    jvmtiEnv *jvmti = c->jvmti;
    jvmtiFrameInfo shallow[FRAMES_ON_STACK], *frames = shallow;
    jint count = 0, room = FRAMES_ON_STACK;
    jvmtiError error = (*jvmti)->GetStackTrace(jvmti, NULL, 0, room, frames, &count);
    u8 *deep = NULL;
    if (!error && count == room && !(*jvmti)->Allocate(jvmti, MAX_FRAMES * sizeof *frames, &deep)) {
        frames = (jvmtiFrameInfo *)deep;
        room = MAX_FRAMES;
        error = (*jvmti)->GetStackTrace(jvmti, NULL, 0, room, frames, &count);
    }
    put_u32(w, error || count == room);
    for (jint i = 0; !error && i < count; i++) {
        describe(c, jni, frames[i].method);
        put_u64(w, (u64)frames[i].method);
        put_u32(w, frames[i].location);
    }
    release(jvmti, deep);
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size) {
    struct connection *c = enter(jvmti);
    if (!c) return;
    u32 interval = __atomic_load_n(&sampling.interval, __ATOMIC_RELAXED);
    u32 jvm_interval = __atomic_load_n(&sampling.jvm_interval, __ATOMIC_RELAXED);
    if (__atomic_load_n(&sampling.owner, __ATOMIC_ACQUIRE) == c && is_kept(size, interval, jvm_interval)) {
        bool tracking = __atomic_load_n(&sampling.tracking, __ATOMIC_RELAXED);
        struct writer w;
        writer_init(&w);
        put_u64(&w, size);
        put_u32(&w, interval);
        put_u32(&w, jvm_interval);
        put_u64(&w, tracking ? track(jni, object) : 0);
        put_class(&w, jvmti, class);
        put_thread(&w, jvmti, jni, thread);
        put_stack(&w, c, jni);
        emit(c, KIND_ALLOCATION, &w);
        writer_free(&w);
    }
    leave(c);
}

// The tables are never unmapped: a callback of the connection that stopped sampling may still be running.
static bool take_ownership(struct connection *c, struct writer *reply) {
    if (!sampling.tables && !(sampling.tables = map_pages(sizeof *sampling.tables))) {
        fail(reply, "the JVM is out of memory", JVMTI_ERROR_NONE);
        return false;
    }
    if ((*c->jvmti)->AddCapabilities(c->jvmti, &capability)) {
        fail(reply, "another profiler is sampling this JVM's allocations: stop it first", JVMTI_ERROR_NONE);
        return false;
    }
    memset(sampling.tables->described, 0, sizeof sampling.tables->described);
    __atomic_store_n(&sampling.owner, c, __ATOMIC_RELEASE);
    return true;
}

// start also changes the settings of sampling that is under way.
static void start(struct connection *c, JNIEnv *jni, struct reader *request, struct writer *reply) {
    u32 interval = get_u32(request);
    u32 jvm_interval = get_u32(request);
    bool tracking = get_u32(request);
    if (request->failed || (sampling.owner != c && !take_ownership(c, reply))) return;
    __atomic_store_n(&sampling.interval, interval, __ATOMIC_RELAXED);
    __atomic_store_n(&sampling.jvm_interval, jvm_interval, __ATOMIC_RELAXED);
    __atomic_store_n(&sampling.tracking, tracking, __ATOMIC_RELAXED);
    if (!tracking) sweep(jni, NULL);
    jvmtiError error = (*c->jvmti)->SetHeapSamplingInterval(c->jvmti, jvm_interval);
    if (!error) error = set_event(c, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
    succeeded(reply, "sample allocations", error);
}

static void stop(struct connection *c, JNIEnv *jni) {
    if (sampling.owner == c) {
        set_event(c, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
        (*c->jvmti)->RelinquishCapabilities(c->jvmti, &capability);
        __atomic_store_n(&sampling.owner, NULL, __ATOMIC_RELEASE);
    }
    if (sampling.tables && !sampling.owner) sweep(jni, NULL);
}

static bool command(struct connection *c, JNIEnv *jni, u32 op, struct reader *request, struct writer *reply) {
    switch (op) {
    case OP_START_ALLOCATIONS:
        start(c, jni, request, reply);
        return true;
    case OP_STOP_ALLOCATIONS:
        stop(c, jni);
        return true;
    case OP_SWEEP_LIVE:
        if (sampling.owner != c) return true;
        sweep(jni, reply);
        if (!any_thread_suspended()) plant_decoy(jni);
        return true;
    }
    return false;
}

static void set_callbacks(jvmtiEventCallbacks *callbacks) { callbacks->SampledObjectAlloc = on_allocation; }

const struct part allocations_part = {.set_callbacks = set_callbacks, .command = command, .closed = stop};

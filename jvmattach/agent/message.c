// Reading and building messages.
#include "agent.h"

static const u8 *take(struct reader *r, u32 size) {
    if (r->failed || size > r->left) {
        r->failed = true;
        return NULL;
    }
    const u8 *start = r->data;
    r->data += size;
    r->left -= size;
    return start;
}

static u64 get_number(struct reader *r, u32 size) {
    u64 number = 0;
    const u8 *bytes = take(r, size);
    if (bytes) memcpy(&number, bytes, size);
    return number;
}

u32 get_u32(struct reader *r) { return get_number(r, sizeof(u32)); }

u64 get_u64(struct reader *r) { return get_number(r, sizeof(u64)); }

const u8 *get_bytes(struct reader *r, u32 *length) {
    *length = get_u32(r);
    const u8 *bytes = take(r, *length);
    if (!bytes) *length = 0;
    return bytes;
}

void writer_init(struct writer *w) {
    w->data = w->small;
    w->size = 0;
    w->capacity = sizeof w->small;
    w->failed = w->is_failure = false;
}

void writer_free(struct writer *w) {
    if (w->data != w->small) release(connections[0].jvmti, w->data);
    writer_init(w);
}

// The JVM's allocator stands in for malloc. Any environment will do, and the first always exists by now.
static bool make_room(struct writer *w, size_t size) {
    if (size <= w->capacity - w->size) return true;
    if (size > MAX_MESSAGE - w->size) return false;
    u32 capacity = w->capacity;
    while (capacity < w->size + size) capacity *= 2;
    jvmtiEnv *jvmti = connections[0].jvmti;
    u8 *larger;
    if ((*jvmti)->Allocate(jvmti, capacity, &larger)) return false;
    memcpy(larger, w->data, w->size);
    if (w->data != w->small) release(jvmti, w->data);
    w->data = larger;
    w->capacity = capacity;
    return true;
}

void put_raw(struct writer *w, const void *data, size_t size) {
    if (w->failed || !make_room(w, size)) {
        w->failed = true;
        return;
    }
    memcpy(w->data + w->size, data, size);
    w->size += size;
}

void put_u32(struct writer *w, u32 number) { put_raw(w, &number, sizeof number); }

void put_u64(struct writer *w, u64 number) { put_raw(w, &number, sizeof number); }

void put_bytes(struct writer *w, const void *data, u32 length) {
    put_u32(w, length);
    put_raw(w, data, length);
}

void put_string(struct writer *w, const char *text) { put_bytes(w, text, text ? strlen(text) : 0); }

void fail(struct writer *reply, const char *what, jvmtiError error) {
    jvmtiEnv *jvmti = connections[0].jvmti;
    char *name = NULL;
    if (error) (*jvmti)->GetErrorName(jvmti, error, &name);
    writer_free(reply);
    reply->is_failure = true;
    put_string(reply, what);
    put_string(reply, name);
    release(jvmti, name);
}

bool succeeded(struct writer *reply, const char *what, jvmtiError error) {
    if (error) fail(reply, what, error);
    return !error;
}

// Reports of loaded classes, and retransformation that changes nothing but discards compiled code.
#include "timing.h"

static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class) {
    (void)jni, (void)thread;
    struct connection *c = enter(jvmti);
    if (!c) return;
    struct writer w;
    writer_init(&w);
    put_class(&w, jvmti, class);
    emit(c, KIND_CLASS_LOAD, &w);
    writer_free(&w);
    leave(c);
}

// is_listed looks among Java class names. A signature is such a name between L and ;, with slashes for dots.
static bool is_listed(struct reader names, char *signature) {
    size_t length = strlen(signature);
    for (size_t i = 0; i < length; i++) {
        if (signature[i] == '/') signature[i] = '.';
    }
    while (names.left > 0 && !names.failed) {
        u32 name_length;
        const u8 *name = get_bytes(&names, &name_length);
        if (name_length + 2 == length && memcmp(name, signature + 1, name_length) == 0) return true;
    }
    return false;
}

static bool is_wanted(jvmtiEnv *jvmti, const struct reader *names, jclass class) {
    jboolean modifiable;
    jint status;
    char *signature;
    if ((*jvmti)->IsModifiableClass(jvmti, class, &modifiable) || !modifiable) return false;
    // A class that is not linked has no compiled code, and retransforming it would link it.
    if ((*jvmti)->GetClassStatus(jvmti, class, &status) || !(status & JVMTI_CLASS_STATUS_PREPARED)) return false;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL)) return false;
    bool listed = is_listed(*names, signature);
    release(jvmti, signature);
    return listed;
}

static void retransform(jvmtiEnv *jvmti, JNIEnv *jni, const struct reader *names, struct writer *reply) {
    if (any_thread_suspended()) {
        fail(reply, "no code can be discarded while jtop holds a thread suspended: resume it", JVMTI_ERROR_NONE);
        return;
    }
    jint loaded, chosen = 0;
    jclass *classes;
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_retransform_classes = 1});
    if (!error) error = (*jvmti)->GetLoadedClasses(jvmti, &loaded, &classes);
    if (!succeeded(reply, "list classes", error)) return;
    // Other agents' hooks run on this thread, and -Xcheck:jni would blame them for these references.
    (*jni)->EnsureLocalCapacity(jni, loaded);
    for (jint i = 0; i < loaded; i++) {
        if (is_wanted(jvmti, names, classes[i])) {
            classes[chosen++] = classes[i];
        } else {
            (*jni)->DeleteLocalRef(jni, classes[i]);
        }
    }
    if (chosen > 0) error = (*jvmti)->RetransformClasses(jvmti, chosen, classes);
    release(jvmti, classes);
    if (succeeded(reply, "retransform classes", error)) put_u32(reply, chosen);
}

static bool command(struct connection *c, JNIEnv *jni, u32 op, struct reader *request, struct writer *reply) {
    switch (op) {
    case OP_WATCH_CLASSES:
        succeeded(reply, "watch classes", set_event(c, JVMTI_EVENT_CLASS_LOAD, true));
        return true;
    case OP_RETRANSFORM:
        retransform(c->jvmti, jni, request, reply);
        return true;
    }
    return false;
}

static void set_callbacks(jvmtiEventCallbacks *callbacks) { callbacks->ClassLoad = on_class_load; }

const struct part classes_part = {.set_callbacks = set_callbacks, .command = command};

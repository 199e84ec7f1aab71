// Suspending threads for as long as a connection lasts. All of it runs on the listener thread.
#include "timing.h"

#define MAX_SUSPENDED 64

// Only one environment in a JVM can hold the capability, so the connections share this one, and it gives the
// capability back as soon as it can.
static jvmtiEnv *jvmti;
static const jvmtiCapabilities capability = {.can_suspend = 1};

static struct suspension {
    struct connection *owner; // NULL if unused
    u64 id;
    jthread thread;
} suspensions[MAX_SUSPENDED];

bool any_thread_suspended(void) {
    for (size_t i = 0; i < MAX_SUSPENDED; i++) {
        if (suspensions[i].owner) return true;
    }
    return false;
}

static void give_back_capability(void) {
    if (!any_thread_suspended()) (*jvmti)->RelinquishCapabilities(jvmti, &capability);
}

// find_thread reads a field, since Thread.getId could be the application's code.
static jthread find_thread(JNIEnv *jni, u64 id) {
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    jfieldID field = class ? (*jni)->GetFieldID(jni, class, "tid", "J") : NULL;
    jint count;
    jthread *threads, found = NULL;
    if (!field || (*jvmti)->GetAllThreads(jvmti, &count, &threads)) return NULL;
    (*jni)->EnsureLocalCapacity(jni, count); // for -Xcheck:jni
    for (jint i = 0; i < count && !found; i++) {
        if ((u64)(*jni)->GetLongField(jni, threads[i], field) == id) found = threads[i];
    }
    release(jvmti, threads);
    return found;
}

// try_suspend returns why it could not, or NULL.
static const char *try_suspend(struct suspension *s, JNIEnv *jni) {
    jthread listener, thread = find_thread(jni, s->id);
    if (!thread) return "the thread has ended, or is one of the JVM's own";
    if ((*jvmti)->GetCurrentThread(jvmti, &listener) || (*jni)->IsSameObject(jni, thread, listener)) {
        return "that is the thread that would resume it";
    }
    if ((*jvmti)->AddCapabilities(jvmti, &capability)) return "a debugger or another agent has the right to suspend";
    if (!(s->thread = (*jni)->NewGlobalRef(jni, thread))) return "the JVM is out of memory";
    jvmtiError error = (*jvmti)->SuspendThread(jvmti, thread);
    if (!error) return NULL;
    (*jni)->DeleteGlobalRef(jni, s->thread);
    return error == JVMTI_ERROR_THREAD_SUSPENDED ? "the thread is suspended already" : "the thread is ending";
}

static void suspend(struct connection *c, JNIEnv *jni, u64 id, struct writer *reply) {
    struct suspension *s = suspensions;
    while (s < suspensions + MAX_SUSPENDED && s->owner) s++;
    if (s == suspensions + MAX_SUSPENDED) {
        fail(reply, "64 threads are suspended, which is the limit: resume one", JVMTI_ERROR_NONE);
        return;
    }
    if (!jvmti && (*java_vm)->GetEnv(java_vm, (void **)&jvmti, JVMTI_VERSION_1_2)) {
        fail(reply, "the JVM gives no JVMTI environment", JVMTI_ERROR_NONE);
        return;
    }
    s->id = id;
    const char *problem = try_suspend(s, jni);
    if (problem) {
        fail(reply, problem, JVMTI_ERROR_NONE);
        give_back_capability();
    } else {
        s->owner = c;
    }
}

// An error means that the thread runs already: the application can call Thread.resume.
static void resume(struct suspension *s, JNIEnv *jni) {
    (*jvmti)->ResumeThread(jvmti, s->thread);
    (*jni)->DeleteGlobalRef(jni, s->thread);
    s->owner = NULL;
    give_back_capability();
}

void resume_all(struct connection *c, JNIEnv *jni) {
    for (struct suspension *s = suspensions; s < suspensions + MAX_SUSPENDED; s++) {
        if (s->owner == c) resume(s, jni);
    }
}

bool suspension_command(struct connection *c, JNIEnv *jni, u32 op, struct reader *request, struct writer *reply) {
    if (op != OP_SUSPEND && op != OP_RESUME) return false;
    u64 id = get_u64(request);
    if (request->failed) return true;
    if (op == OP_SUSPEND) {
        suspend(c, jni, id, reply);
        return true;
    }
    for (struct suspension *s = suspensions; s < suspensions + MAX_SUSPENDED; s++) {
        if (s->owner == c && s->id == id) {
            resume(s, jni);
            return true;
        }
    }
    fail(reply, "this jtop has not suspended the thread", JVMTI_ERROR_NONE);
    return true;
}

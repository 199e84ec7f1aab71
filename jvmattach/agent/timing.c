// Exact method timing. The work is done in Java, by the classes of internal/jvm/probes. This file defines them,
// hands them jtop's requests and every retransformed class, and lends them three JVMTI functions.
#include "timing.h"

// The names of the probes' classes begin with CLASS_PREFIX, which the build defines.
#define JOIN(a, b, c) a##b##c
#define JOINED(a, b, c) JOIN(a, b, c)
#define NATIVE(method) JOINED(Java_java_lang_, CLASS_PREFIX, Agent_##method)
#define QUOTE(word) #word
#define QUOTED(word) QUOTE(word)
#define CLASS(name) "java/lang/" QUOTED(CLASS_PREFIX) name

// One environment serves all connections, so that a class is rewritten in one place.
static jvmtiEnv *jvmti;

// Set once, before the hook is first turned on.
static struct {
    jclass agent, method;
    jmethodID serve, close, transform, new_method;
} java;

static u32 classes_defined;
static bool installed;
// A bit for each connection: those that have timed, and those that have ended with their probes still in.
static u32 timing, ended;

static bool threw(JNIEnv *jni) {
    bool pending = (*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return pending;
}

static jbyteArray to_java(JNIEnv *jni, const u8 *bytes, jint length) {
    jbyteArray array = (*jni)->NewByteArray(jni, length);
    if (threw(jni)) return NULL;
    (*jni)->SetByteArrayRegion(jni, array, 0, length, (const jbyte *)bytes);
    return threw(jni) ? NULL : array;
}

// from_java returns memory of JVMTI's, or NULL.
static u8 *from_java(JNIEnv *jni, jbyteArray array, jint *length) {
    u8 *bytes;
    *length = (*jni)->GetArrayLength(jni, array);
    if ((*jvmti)->Allocate(jvmti, *length, &bytes)) return NULL;
    (*jni)->GetByteArrayRegion(jni, array, 0, *length, (jbyte *)bytes);
    threw(jni);
    return bytes;
}

// Whatever fails here leaves the class as it is.
static void JNICALL on_class_file(jvmtiEnv *env, JNIEnv *jni, jclass redefined, jobject loader, const char *name,
                                  jobject domain, jint length, const u8 *bytes, jint *new_length, u8 **new_bytes) {
    (void)env, (void)loader, (void)name, (void)domain;
    if (!redefined) return;
    (*jni)->EnsureLocalCapacity(jni, 2); // -Xcheck:jni counts the references of whoever retransforms
    jbyteArray original = to_java(jni, bytes, length);
    if (!original) return;
    jbyteArray rewritten = (*jni)->CallStaticObjectMethod(jni, java.agent, java.transform, redefined, original);
    if (!threw(jni) && rewritten) *new_bytes = from_java(jni, rewritten, new_length);
}

// The natives of JtopAgent leave an exception pending for their caller. The JVM finds them by name: it would
// print a warning if a class of java.lang got its natives from RegisterNatives.

JNIEXPORT jobjectArray JNICALL NATIVE(loadedClasses)(JNIEnv *jni, jclass agent) {
    jclass element = (*jni)->GetObjectClass(jni, agent), *classes = NULL;
    jint count = 0;
    (*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
    (*jni)->EnsureLocalCapacity(jni, count); // for -Xcheck:jni
    jobjectArray array = (*jni)->NewObjectArray(jni, count, element, NULL);
    for (jint i = 0; i < count && !(*jni)->ExceptionCheck(jni); i++) {
        (*jni)->SetObjectArrayElement(jni, array, i, classes[i]);
    }
    release(jvmti, classes);
    return array;
}

static jobject describe_method(JNIEnv *jni, jclass class, jmethodID id) {
    char *name = NULL, *descriptor = NULL;
    jint modifiers = 0;
    (*jvmti)->GetMethodName(jvmti, id, &name, &descriptor, NULL);
    (*jvmti)->GetMethodModifiers(jvmti, id, &modifiers);
    jstring java_name = (*jni)->NewStringUTF(jni, name ? name : "");
    jstring java_descriptor = java_name ? (*jni)->NewStringUTF(jni, descriptor ? descriptor : "") : NULL;
    release(jvmti, name);
    release(jvmti, descriptor);
    if (!java_descriptor) return NULL;
    return (*jni)->NewObject(jni, java.method, java.new_method, class, java_name, java_descriptor, modifiers);
}

JNIEXPORT jobjectArray JNICALL NATIVE(declaredMethods)(JNIEnv *jni, jclass agent, jclass class) {
    (void)agent;
    jint count = 0;
    jmethodID *ids = NULL;
    (*jvmti)->GetClassMethods(jvmti, class, &count, &ids);
    jobjectArray array = (*jni)->NewObjectArray(jni, count, java.method, NULL);
    for (jint i = 0; i < count && !(*jni)->ExceptionCheck(jni) && (*jni)->PushLocalFrame(jni, 3) == JNI_OK; i++) {
        jobject method = describe_method(jni, class, ids[i]);
        if (method) (*jni)->SetObjectArrayElement(jni, array, i, method);
        (*jni)->PopLocalFrame(jni, NULL);
    }
    release(jvmti, ids);
    return array;
}

JNIEXPORT jint JNICALL NATIVE(retransform)(JNIEnv *jni, jclass agent, jobjectArray array) {
    (void)agent;
    jint count = (*jni)->GetArrayLength(jni, array);
    jclass *classes;
    jvmtiError error = (*jvmti)->Allocate(jvmti, count * sizeof *classes, (u8 **)&classes);
    if (error) return error;
    // With many local references, -Xcheck:jni would warn in the hooks of other agents.
    for (jint i = 0; i < count; i++) {
        jclass class = (*jni)->GetObjectArrayElement(jni, array, i);
        classes[i] = threw(jni) ? NULL : (*jni)->NewGlobalRef(jni, class);
        (*jni)->DeleteLocalRef(jni, class);
    }
    error = (*jvmti)->RetransformClasses(jvmti, count, classes);
    for (jint i = 0; i < count; i++) (*jni)->DeleteGlobalRef(jni, classes[i]);
    release(jvmti, classes);
    return error;
}

static bool create_environment(struct writer *reply) {
    if (!jvmti && (*java_vm)->GetEnv(java_vm, (void **)&jvmti, JVMTI_VERSION_1_2)) {
        fail(reply, "the JVM gives no JVMTI environment", JVMTI_ERROR_NONE);
        return false;
    }
    void *callbacks[] = {[JVMTI_EVENT_CLASS_FILE_LOAD_HOOK - JVMTI_MIN_EVENT_TYPE_VAL] = on_class_file};
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_retransform_classes = 1});
    if (!error) error = (*jvmti)->SetEventCallbacks(jvmti, (jvmtiEventCallbacks *)callbacks, sizeof callbacks);
    return succeeded(reply, "the JVM lets no class be retransformed", error);
}

// define_classes goes on where an earlier try has failed, since no class can be defined twice.
static bool define_classes(JNIEnv *jni, struct reader *files) {
    for (u32 index = 0; files->left > 0; index++) {
        u32 length;
        const u8 *bytes = get_bytes(files, &length);
        if (files->failed) return false;
        if (index < classes_defined) continue;
        jclass class = (*jni)->DefineClass(jni, NULL, NULL, (const jbyte *)bytes, length);
        if (threw(jni)) return false;
        (*jni)->DeleteLocalRef(jni, class);
        classes_defined++;
    }
    return true;
}

static bool keep_class(JNIEnv *jni, jclass *kept, const char *name) {
    jclass class = (*jni)->FindClass(jni, name);
    return !threw(jni) && (*kept || (*kept = (*jni)->NewGlobalRef(jni, class)));
}

static bool bind_classes(JNIEnv *jni) {
    const char *constructor = "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;I)V";
    return keep_class(jni, &java.agent, CLASS("Agent")) &&
           keep_class(jni, &java.method, CLASS("Method")) &&
           (java.new_method = (*jni)->GetMethodID(jni, java.method, "<init>", constructor)) &&
           (java.serve = (*jni)->GetStaticMethodID(jni, java.agent, "serve", "(I[B)[B")) &&
           (java.close = (*jni)->GetStaticMethodID(jni, java.agent, "close", "(I)Z")) &&
           (java.transform = (*jni)->GetStaticMethodID(jni, java.agent, "transform", "(Ljava/lang/Class;[B)[B"));
}

static void install(JNIEnv *jni, struct reader *request, struct writer *reply) {
    if (installed || !create_environment(reply)) return;
    installed = define_classes(jni, request) && bind_classes(jni);
    if (!installed) fail(reply, "the JVM is out of memory", JVMTI_ERROR_NONE);
}

static jvmtiError set_hook(bool on) {
    jvmtiEventMode mode = on ? JVMTI_ENABLE : JVMTI_DISABLE;
    return (*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}

// If remove_ended_probes cannot do its work now, the next command or the end of any connection tries again.
static void remove_ended_probes(JNIEnv *jni) {
    if (!ended || any_thread_suspended()) return;
    bool sessions_left = (*jni)->CallStaticBooleanMethod(jni, java.agent, java.close, (jint)ended);
    if (threw(jni)) return;
    ended = 0;
    if (!sessions_left) set_hook(false);
}

static void serve(struct connection *c, JNIEnv *jni, const struct reader *request, struct writer *reply) {
    jint index = c - connections, length;
    remove_ended_probes(jni);
    if (!installed || ended >> index & 1) {
        fail(reply, "the probes are not ready: the JVM may be out of memory", JVMTI_ERROR_NONE);
        return;
    }
    if (!succeeded(reply, "watch retransformations", set_hook(true))) return;
    timing |= 1u << index;
    jbyteArray question = to_java(jni, request->data, request->left);
    jbyteArray answer = question ? (*jni)->CallStaticObjectMethod(jni, java.agent, java.serve, index, question) : NULL;
    u8 *bytes = !threw(jni) && answer ? from_java(jni, answer, &length) : NULL;
    if (!bytes) {
        fail(reply, "the JVM is out of memory", JVMTI_ERROR_NONE);
        return;
    }
    put_raw(reply, bytes, length);
    release(jvmti, bytes);
}

static bool command(struct connection *c, JNIEnv *jni, u32 op, struct reader *request, struct writer *reply) {
    if (suspension_command(c, jni, op, request, reply)) {
        threw(jni);
        remove_ended_probes(jni);
    } else if (op != OP_INSTALL_PROBES && op != OP_TIMING) {
        return false;
    } else if (any_thread_suspended()) {
        fail(reply, "timing cannot be read or changed while jtop holds a thread suspended: resume it", JVMTI_ERROR_NONE);
    } else if (op == OP_INSTALL_PROBES) {
        install(jni, request, reply);
    } else {
        serve(c, jni, request, reply);
    }
    return true;
}

static void closed(struct connection *c, JNIEnv *jni) {
    u32 bit = 1u << (c - connections);
    ended |= timing & bit;
    timing &= ~bit;
    remove_ended_probes(jni);
}

// A thread can be suspended inside a callback.
const struct part timing_part = {.command = command, .closing = resume_all, .closed = closed};

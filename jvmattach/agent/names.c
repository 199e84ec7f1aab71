// Describing classes and methods. What the JVM does not know is left empty.
#include "agent.h"

void release(jvmtiEnv *jvmti, void *memory) {
    if (memory) (*jvmti)->Deallocate(jvmti, memory);
}

static void put_and_release(struct writer *w, jvmtiEnv *jvmti, char *text) {
    put_string(w, text);
    release(jvmti, text);
}

void put_class(struct writer *w, jvmtiEnv *jvmti, jclass class) {
    char *signature = NULL;
    if (class) (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    put_and_release(w, jvmti, signature);
}

static void put_lines(struct writer *w, jvmtiEnv *jvmti, jmethodID method) {
    jint count = 0;
    jvmtiLineNumberEntry *lines = NULL;
    if ((*jvmti)->GetLineNumberTable(jvmti, method, &count, &lines)) count = 0;
    put_u32(w, count);
    for (jint i = 0; i < count; i++) {
        put_u32(w, lines[i].start_location);
        put_u32(w, lines[i].line_number);
    }
    release(jvmti, lines);
}

void put_method(struct writer *w, jvmtiEnv *jvmti, JNIEnv *jni, jmethodID method) {
    jclass class = NULL;
    char *file = NULL, *name = NULL, *descriptor = NULL;
    if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class)) {
        (*jvmti)->GetSourceFileName(jvmti, class, &file);
        (*jvmti)->GetMethodName(jvmti, method, &name, &descriptor, NULL);
    }
    put_class(w, jvmti, class);
    put_and_release(w, jvmti, file);
    put_and_release(w, jvmti, name);
    put_and_release(w, jvmti, descriptor);
    put_lines(w, jvmti, method);
    if (jni && class) (*jni)->DeleteLocalRef(jni, class);
}
